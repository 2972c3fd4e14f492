/* form_pytorch.c: a graph as PyTorch source, with its views and writes. */
#include "target/python/job.h"

#include "format/python/history.h"
#include "format/python/python.h"
#include "ir/region.h"
#include "target/reference.h"
#include <math.h>

/* A graph's options are for its own target, on either device. */
static bool options_apply(const Graph *graph, const Target *target) {
    Target own;
    return target->kind->takes_options &&
           (!graph->target ||
            (target_find(graph->target, &own, &(Diag){0}) && own.kind == target->kind));
}

static void add_storage(Text *out, const Value *storage, void *context) {
    Job *job = context;
    text_printf(out, "load(%d, %s)", job->data.count, python_device(storage));
    VEC_PUSH(&job->arena, job->data, tensor_share(storage->node->input->data.tensor));
    json_array_append_new(json_object_get(job->header, "storage_ids"), json_integer(storage->id));
}

static json_t *option_value(Arg value) {
    if (value.kind == ARG_BOOL || value.kind == ARG_INT)
        return value.kind == ARG_BOOL ? json_boolean(value.flag) : json_integer(value.size.value);
    if (value.kind == ARG_FLOAT && isfinite(value.re))
        return json_real(value.re);
    json_t *string = value.kind == ARG_STRING ? json_string(value.string) : NULL;
    return string ? string : value.kind == ARG_NONE ? json_null() : json_array();
}

static json_t *options_of(const Job *job) {
    json_t *options = json_object();
    VEC_EACH(option, job->graph->options)
        if (options_apply(job->graph, job->target) && !option_is_history(option))
            json_object_set_new(options, option->name, option_value(option->value));
    return options;
}

/* A value of a region has a star in the place of the number of a run. */
static json_t *describe_value(Job *job, const Value *value) {
    const Region *region = value->graph->region;
    const char *name = region
                           ? arena_printf(&job->arena, "%s.*.%s", region->stem, value_name(value))
                           : value_name(value);
    if (value->name && !region)
        job_name_value(job, value->name, value);
    json_t *shape = json_array();
    for (int dim = 0; dim < value->rank; dim++)
        json_array_append_new(shape, json_integer(value->shape[dim].value));
    return json_pack("[sso]", name, dtype_name(value->dtype), shape);
}

/* What the worker needs to tell which value a buffer holds. */
static json_t *describe_nodes(Job *job) {
    json_t *nodes = json_array();
    NodeList all = graph_all_nodes(job->graph, &job->arena);
    VEC_EACH(node, all) {
        json_t *results = json_array();
        VEC_EACH(result, (*node)->results)
            if (request_shows(&(Request){.captures = true}, *result) && !(*result)->is_scalar)
                json_array_append_new(results, describe_value(job, *result));
        json_array_append_new(
            nodes, json_pack("{s:s, s:o}", "name", node_name(*node), "results", results));
    }
    return nodes;
}

/* Those that the program returns besides its outputs. The draws of random ops always are. */
static const bool *shown_values(Job *job) {
    const bool *is_comparable = job_comparable_values(job);
    bool *shown = ARENA_NEW(&job->arena, bool, job->graph->values.count);
    VEC_EACH(value, job->graph->values) {
        Request request = job->request;
        request.captures &= !job->target->kind->hides_values && is_comparable[(*value)->id];
        shown[(*value)->id] = request_shows(&request, *value) || value_is_drawn(*value);
    }
    return shown;
}

/* Gives the places of the storages that the graph writes to, whose contents come last. */
static json_t *expect_results(Job *job, const bool *shown) {
    const bool *is_mutated = graph_mutated_inputs(job->graph, &job->arena);
    for (int i = 0; i < job->graph->outputs.count; i++)
        job_expect(job, "output", i);
    for (int id = 0; id < job->graph->values.count; id++)
        if (shown[id])
            job_expect(job, "value", id);
    json_t *written = json_array(), *id;
    size_t place;
    json_array_foreach(json_object_get(job->header, "storage_ids"), place, id) {
        if (is_mutated[json_integer_value(id)]) {
            job_expect(job, "final", (int)json_integer_value(id));
            json_array_append_new(written, json_integer((json_int_t)place));
        }
    }
    return written;
}

static bool list_opaque_ops(const Host *host, const Graph *graph, json_t *ops, Diag *d) {
    ScopedArena arena = {0};
    NodeList all = graph_all_nodes(graph, &arena);
    VEC_EACH(node, all) {
        const Op *op = (*node)->op;
        if (op_is_custom(op) && !bridge_has_custom_ops(host))
            return diag_fail_as(
                d, FAIL_UNAVAILABLE,
                "the custom op %s needs --load-python FILE, with a file that defines it", op->name);
        ScopedText path = {0};
        op_print_python_path(&path, op);
        if (op->prim == P_OPAQUE)
            json_array_append_new(ops, json_string(path.chars));
    }
    return true;
}

/* The control ops that its compiler will not see, though no look inside them was asked for. */
static json_t *opened_unasked(Job *job) {
    const Graph *graph = job->graph;
    bool *is_drawn = ARENA_NEW(&job->arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        is_drawn[(*value)->id] = value_is_drawn(*value);
    const bool *is_opened = python_opened(graph, is_drawn, &job->arena);
    json_t *names = json_array();
    VEC_EACH(node, graph->nodes)
        if (is_opened[(*node)->id] && !(*node)->run)
            json_array_append_new(names,
                                  json_sprintf("the %s %s", (*node)->op->name, node_name(*node)));
    return names;
}

bool job_add_pytorch(Host *host, Job *job, Diag *d) {
    const bool *shown = shown_values(job);
    ScopedText source = {0};
    json_t *ops = json_array();
    json_object_set_new(job->header, "storage_ids", json_array());
    text_puts(&source, "import torch\naten = torch.ops.aten\n");
    bool ok =
        python_print(&source, job->graph, &(PythonOptions){shown, add_storage, job, true}, d) &&
        list_opaque_ops(host, job->graph, ops, d);
    json_object_set_new(job->header, "pytorch",
                        json_pack("{s:o, s:o, s:o, s:o, s:o}", "text",
                                  json_string_nocheck(source.chars), "options", options_of(job),
                                  "opaque_ops", ops, "written", expect_results(job, shown), "nodes",
                                  describe_nodes(job)));
    json_object_set_new(json_object_get(job->header, "pytorch"), "opened", opened_unasked(job));
    return ok;
}
