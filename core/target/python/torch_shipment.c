/* torch_shipment.c: a graph as the PyTorch worker gets it. */
#include "target/python/shipment.h"

#include "format/python/python.h"
#include "target/python/torch.h"
#include "target/reference.h"
#include <math.h>

const char *torch_device(const Target *target) {
    return target_variant(target) ? target_variant(target) : "cpu";
}

bool graph_options_apply(const Graph *graph, const Target *target) {
    Target own;
    Diag ignored = {0};
    return target->kind == &inductor_target &&
           (!graph->target ||
            (target_find(graph->target, &own, &ignored) && own.kind == target->kind));
}

static void ship_storage(Text *out, const Value *storage, void *context) {
    Shipment *s = context;
    text_printf(out, "load(%d, %s)", s->data.count, python_device(storage));
    VEC_PUSH(&s->arena, s->data, storage->node->input->data.tensor);
    VEC_PUSH(&s->arena, s->storages, storage);
}

static json_t *option_value(Arg value) {
    if (value.kind == ARG_BOOL || value.kind == ARG_INT)
        return value.kind == ARG_BOOL ? json_boolean(value.flag) : json_integer(value.size.value);
    if (value.kind == ARG_FLOAT && isfinite(value.re))
        return json_real(value.re);
    json_t *string = value.kind == ARG_STRING ? json_string(value.string) : NULL;
    return string ? string : value.kind == ARG_NONE ? json_null() : json_array();
}

static json_t *options_of(const Shipment *s) {
    json_t *options = json_object();
    VEC_EACH(option, s->graph->options)
        if (graph_options_apply(s->graph, s->target))
            json_object_set_new(options, option->name, option_value(option->value));
    return options;
}

static json_t *describe_value(const Value *value) {
    json_t *shape = json_array();
    for (int dim = 0; dim < value->rank; dim++)
        json_array_append_new(shape, json_integer(value->shape[dim].value));
    return json_pack("[iso]", value->id, dtype_name(value->dtype), shape);
}

/* What the worker needs to tell which value a buffer holds. */
static json_t *describe_nodes(const Graph *graph) {
    json_t *nodes = json_array();
    VEC_EACH(node, graph->nodes) {
        json_t *results = json_array();
        VEC_EACH(result, (*node)->results)
            if (request_shows(&(Request){.captures = true}, *result) && !(*result)->is_scalar)
                json_array_append_new(results, describe_value(*result));
        json_array_append_new(
            nodes, json_pack("{s:s, s:o}", "name", node_name(*node), "results", results));
    }
    return nodes;
}

static json_t *written_storages(Shipment *s) {
    json_t *written = json_array();
    const bool *is_mutated = graph_mutated_inputs(s->graph, &s->arena);
    for (int place = 0; place < s->storages.count; place++)
        if (is_mutated[s->storages.items[place]->id])
            json_array_append_new(written, json_integer(place));
    return written;
}

static bool list_opaque_ops(const Host *host, const Graph *graph, json_t *ops, Diag *d) {
    VEC_EACH(node, graph->nodes) {
        const Op *op = (*node)->op;
        if (op_is_custom(op) && !bridge_has_custom_ops(host))
            return diag_fail_as(
                d, FAIL_UNAVAILABLE,
                "the custom op %s needs --load-python FILE, with a file that defines it", op->name);
        Text path = {0};
        op_print_python_path(&path, op);
        if (op->prim == P_OPAQUE)
            json_array_append_new(ops, json_string(path.chars));
        text_free(&path);
    }
    return true;
}

bool torch_pack(Host *host, Shipment *s, json_t *request, Diag *d) {
    bool compiles = s->target->kind == &inductor_target;
    Text source = {0};
    json_t *ops = json_array();
    text_puts(&source, "import torch\naten = torch.ops.aten\n");
    bool ok =
        python_print(&source, s->graph, &(PythonOptions){s->shown, ship_storage, s, compiles}, d) &&
        list_opaque_ops(host, s->graph, ops, d);
    json_object_update_missing_new(
        request, json_pack("{s:o, s:s, s:b, s:b, s:o, s:o, s:o, s:o}", "source",
                           json_string_nocheck(source.chars), "device", torch_device(s->target),
                           "compiles", compiles, "captures", s->captures, "options", options_of(s),
                           "ops", ops, "written", written_storages(s), "nodes",
                           compiles ? describe_nodes(s->graph) : json_null()));
    text_free(&source);
    return ok;
}
