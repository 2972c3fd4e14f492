#include "target/torch.h"

#include "format/python.h"
#include "target/bridge.h"
#include "target/reference.h"
#include <math.h>
#include <string.h>

/* A graph on its way to the worker. */
typedef struct Shipment {
    Arena arena;
    const Graph *graph;
    bool *shown;
    VEC(Tensor *) data;
    VEC(const Value *) storages; /* whose data that is */
    Reply reply;
} Shipment;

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

/* Options are for the file's own target, on either device. */
static json_t *options_of(const Graph *graph) {
    json_t *options = json_object();
    VEC_EACH(option, graph->options)
        if (!graph->target || str_starts_with(graph->target, inductor_target.name))
            json_object_set_new(options, option->name, option_value(option->value));
    return options;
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

static bool ship(Host *host, Shipment *s, const char *job, const char *device, bool compiles,
                 Diag *d) {
    Text source = {0};
    json_t *ops = json_array(), *written = json_array();
    text_puts(&source, "import torch\naten = torch.ops.aten\n");
    bool ok = python_print(&source, s->graph, &(PythonOptions){s->shown, ship_storage, s}, d) &&
              list_opaque_ops(host, s->graph, ops, d);
    const bool *is_mutated = graph_mutated_inputs(s->graph, &s->arena);
    for (int place = 0; place < s->storages.count; place++)
        if (is_mutated[s->storages.items[place]->id])
            json_array_append_new(written, json_integer(place));
    json_t *request =
        json_pack("{s:s, s:o, s:s, s:b, s:o, s:o, s:o}", "job", job, "source",
                  json_string_nocheck(source.chars), "device", device ? device : "cpu", "compiles",
                  compiles, "options", options_of(s->graph), "ops", ops, "written", written);
    text_free(&source);
    if (ok)
        return bridge_call(host, request, s->data.items, s->data.count, &s->reply, d);
    json_decref(request);
    return false;
}

static void shipment_free(Shipment *s) {
    reply_free(&s->reply);
    arena_release(&s->arena);
}

/* An error of CUDA's spoils the process for good. */
static bool has_crashed(Host *host, const Reply *reply, Run *run) {
    const char *cause = "", *detail = "";
    if (!reply->header) {
        run->crash = reply->crash;
    } else if (json_unpack(reply->header, "{s:{s:s, s:s}}", "crash", "cause", &cause, "detail",
                           &detail) == 0) {
        run_crash(run, -1, "", cause, detail);
        run->crash.is_exception = true;
        if (strstr(detail, "CUDA"))
            bridge_restart(host);
    }
    return run->crash.kind != NO_CRASH;
}

static bool is_drawn(const Value *value) {
    return value->node->op->flags & OP_RANDOM && value == VEC_LAST(value->node->results);
}

static void note_draws(const Graph *graph, Run *run) {
    run->draws = ARENA_NEW(&run->arena, Tensor *, graph->nodes.count);
    VEC_EACH(value, graph->values)
        if (is_drawn(*value))
            run->draws[(*value)->node->id] = run->values[(*value)->id].tensor;
}

static bool unpack(Shipment *s, Run *run, Diag *d) {
    const Graph *graph = s->graph;
    const bool *is_mutated = graph_mutated_inputs(graph, &s->arena);
    VEC(Tensor **) places = {0};
    run_init(run, graph->outputs.count, graph->values.count);
    run->owners = ARENA_NEW(&run->arena, int, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++) {
        json_int_t owner = json_integer_value(
            json_array_get(json_object_get(s->reply.header, "owners"), (size_t)i));
        run->owners[i] =
            owner >= 0 && owner < s->storages.count ? s->storages.items[owner]->id : (int)owner;
        VEC_PUSH(&s->arena, places, &run->outputs[i]);
    }
    for (int id = 0; id < graph->values.count; id++)
        if (s->shown[id])
            VEC_PUSH(&s->arena, places, &run->values[id].tensor);
    VEC_EACH(storage, s->storages)
        if (is_mutated[(*storage)->id])
            VEC_PUSH(&s->arena, places, &run->finals[(*storage)->id]);
    if (places.count != s->reply.count)
        return diag_fail(
            d, "PyTorch gives %d results where the graph has %d; are the opaque ops' types right?",
            s->reply.count, places.count);
    for (int i = 0; i < places.count; i++)
        *places.items[i] = tensor_share(s->reply.tensors[i]);
    if (graph_is_random(graph))
        note_draws(graph, run);
    return true;
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request, Run *result,
                Diag *d) {
    Shipment s = {.graph = graph};
    Request shown = {request->captures && !target->kind->hides_values, request->probed};
    s.shown = ARENA_NEW(&s.arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        s.shown[(*value)->id] = request_shows(&shown, *value) || is_drawn(*value);
    bool ok = ship(host, &s, "run", target_variant(target), target->kind == &inductor_target, d) &&
              (has_crashed(host, &s.reply, result) || unpack(&s, result, d));
    shipment_free(&s);
    return ok;
}

static bool generate(Host *host, const Target *target, Graph *graph, Text *code, Diag *d) {
    Shipment s = {.graph = graph};
    Run failed = {0};
    bool ok = ship(host, &s, "generated_code", target_variant(target), true, d) &&
              (!has_crashed(host, &s.reply, &failed) ||
               diag_fail_as(d, FAIL_UNAVAILABLE, "%s crashed, and left no code: %s\n%s",
                            target->name, failed.crash.cause, failed.crash.detail));
    if (ok)
        text_puts(code, reply_text(&s.reply, "code"));
    shipment_free(&s);
    return ok;
}

static bool accepts_device(const char *variant, Diag *d) {
    return str_equal(variant, "cuda") || str_equal(variant, "cpu") ||
           diag_fail(d, "there is no device '%s'; write :cuda, or nothing for the CPU", variant);
}

static bool check(Host *host, const Target *target, Text *found, Diag *d) {
    const char *device = target_variant(target);
    Reply reply;
    bool ok = bridge_ask(
        host, json_pack("{s:s, s:s}", "job", "describe", "device", device ? device : "cpu"),
        "loading PyTorch", &reply, d);
    if (ok)
        text_puts(found, reply_text(&reply, "found"));
    reply_free(&reply);
    return ok;
}

const TargetKind eager_target = {"eager", "PyTorch, op by op; eager:cuda on the GPU",
                                 accepts_device, run, check};
const TargetKind inductor_target = {"inductor",
                                    "torch.compile; inductor:cuda on the GPU",
                                    accepts_device,
                                    run,
                                    check,
                                    .hides_values = true,
                                    .second_opinion = "eager",
                                    .generate = generate};

/* An opaque node alone in a graph, with its operands as inputs that keep their strides. */
typedef struct Isolation {
    const Node *node;
    Tensor *const *operands;
    Graph *graph;
    int next;
} Isolation;

static Value *input_for_operand(Value *operand, void *context) {
    Isolation *isolation = context;
    Input input = {operand->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                   .data.tensor = isolation->operands[isolation->next++]};
    ResultType type = {operand->dtype, operand->is_scalar, {operand->rank}};
    Placement placement = {.strides = {operand->rank}};
    for (int dim = 0; dim < operand->rank; dim++) {
        type.shape.dim[dim] = size_of(operand->shape[dim].value);
        placement.strides.dim[dim] = size_of(operand->strides[dim].value);
    }
    return graph_add_input(isolation->graph, &input, &type,
                           operand->rank > 1 && value_is_dense(operand) ? &placement : NULL);
}

static void isolate(Graph *graph, void *context) {
    Isolation *isolation = context;
    graph->is_lowered = true; /* so that the copy takes found sizes as they are */
    Node *copy = graph_copy_node(graph, isolation->node, input_for_operand, isolation);
    VEC_EACH(result, copy->results)
        VEC_PUSH(&graph->arena, graph->outputs, *result);
}

/* Some ops exist only on the device that a graph was traced on, or give other dtypes elsewhere. */
static const char *home_device(const Node *node) {
    const char *target = node->results.count ? node->results.items[0]->graph->target : NULL;
    return target && str_ends_with(target, ":cuda") ? "cuda" : "cpu";
}

static bool run_opaque(const Node *node, Tensor *const *operands, Tensor **results, void *host,
                       Diag *d) {
    Graph *graph = graph_new();
    Shipment s = {.graph = graph};
    bool ok = graph_try(graph, isolate, &(Isolation){node, operands, graph}, d) &&
              ship(host, &s, "run_opaque", home_device(node), false, d);
    if (ok && !s.reply.header)
        ok = diag_fail_as(d, FAIL_UNAVAILABLE, "eager ended with %s", s.reply.crash.cause);
    for (int i = 0; ok && i < node->results.count && i < s.reply.count; i++)
        results[i] = tensor_share(s.reply.tensors[i]);
    if (ok && json_is_true(json_object_get(s.reply.header, "is_undetermined")))
        bridge_note_undetermined(host, node->op);
    shipment_free(&s);
    graph_release(graph);
    return ok || diag_prefix(d, "the opaque op %s: ", node->op->name);
}

static bool is_undetermined(const Node *node, void *host) {
    return bridge_is_undetermined(host, node->op);
}

OpaqueRunner torch_opaque_runner(Host *host) {
    return (OpaqueRunner){run_opaque, is_undetermined, host};
}
