#include "target/python/torch.h"

#include "target/python/inquiry.h"
#include "target/python/shipment.h"
#include "target/reference.h"

static bool is_drawn(const Value *value) {
    return value->node->op->flags & OP_RANDOM && value == VEC_LAST(value->node->results);
}

static void note_draws(const Graph *graph, Recording *run) {
    run->draws = ARENA_NEW(&run->arena, Tensor *, graph->nodes.count);
    VEC_EACH(value, graph->values)
        if (is_drawn(*value))
            run->draws[(*value)->node->id] = run->values[(*value)->id].tensor;
}

typedef VEC(Tensor **) Places;

static json_int_t integer_at(const json_t *list, size_t place) {
    return json_integer_value(json_array_get(list, place));
}

static void place_finals(Shipment *s, Recording *run, Places *places) {
    const bool *is_mutated = graph_mutated_inputs(s->graph, &s->arena);
    const json_t *changed = json_object_get(s->reply.header, "changed");
    VEC_EACH(storage, s->storages)
        if (is_mutated[(*storage)->id])
            VEC_PUSH(&s->arena, *places, &run->finals[(*storage)->id]);
    if (json_array_size(changed) > 0 && integer_at(changed, 0) < s->storages.count) {
        run->stray = (StrayWrite){true, s->storages.items[integer_at(changed, 0)]->id, -1};
        VEC_PUSH(&s->arena, *places, &run->finals[run->stray.value]);
    }
}

/* A value that was asked for is sure, so a buffer that holds it adds only its kernel. */
static void place_captured(Shipment *s, Recording *run, Places *places) {
    size_t place;
    json_t *entry;
    json_array_foreach(json_object_get(s->reply.header, "captured"), place, entry) {
        json_int_t id = integer_at(entry, 0);
        run->values[id].kernel =
            arena_strdup(&run->arena, json_string_value(json_array_get(entry, 1)));
        run->values[id].is_guessed = !s->shown[id];
        VEC_PUSH(&s->arena, *places, s->shown[id] ? NULL : &run->values[id].tensor);
    }
    json_array_foreach(json_object_get(s->reply.header, "nearly_stored"), place, entry) {
        run->values[json_integer_value(entry)].is_nearly_stored = true;
    }
}

static bool unpack(Shipment *s, Recording *run, Diag *d) {
    const Graph *graph = s->graph;
    Places places = {0};
    recording_init(run, graph->outputs.count, graph->values.count);
    run->owners = ARENA_NEW(&run->arena, int, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++) {
        json_int_t owner = integer_at(json_object_get(s->reply.header, "owners"), (size_t)i);
        run->owners[i] =
            owner >= 0 && owner < s->storages.count ? s->storages.items[owner]->id : (int)owner;
        VEC_PUSH(&s->arena, places, &run->outputs[i]);
    }
    for (int id = 0; id < graph->values.count; id++)
        if (s->shown[id])
            VEC_PUSH(&s->arena, places, &run->values[id].tensor);
    place_finals(s, run, &places);
    place_captured(s, run, &places);
    if (places.count != s->reply.count)
        return diag_fail(
            d, "PyTorch gives %d results where the graph has %d; are the opaque ops' types right?",
            s->reply.count, places.count);
    for (int i = 0; i < places.count; i++)
        if (places.items[i])
            *places.items[i] = tensor_share(s->reply.tensors[i]);
    return true;
}

/* TF32 cuts each factor to 11 bits, and "medium" also allows bf16, with 8. */
static double product_error_of(const Graph *graph, const Target *target) {
    const Arg *precision = graph_option(graph, "float32_matmul_precision");
    const Arg *in_cudnn = graph_option(graph, "cudnn_allow_tf32");
    const char *word = precision && precision->kind == ARG_STRING ? precision->string : "";
    if (!graph_options_apply(graph, target))
        return 0;
    if (str_equal(word, "medium"))
        return 0x1.02p-6;
    return str_equal(word, "high") || (in_cudnn && arg_is(*in_cudnn, 1)) ? 0x1.02p-9 : 0;
}

static void describe_run(const Shipment *s, Recording *run) {
    const json_t *varies = json_object_get(s->reply.header, "varies");
    run->steadiness = !varies ? NOT_REPEATED : json_is_true(varies) ? VARIES : STEADY;
    run->rules = arena_strdup(&run->arena, reply_text(&s->reply, "rules"));
    run->product_error = product_error_of(s->graph, s->target);
    for (int id = 0; id < run->value_count; id++)
        run->values[id].is_read_as_stored = s->target->kind == &eager_target;
    if (graph_is_random(s->graph))
        note_draws(s->graph, run);
}

/* What an op saves for a backward pass differs from device to device, so it counts only if used. */
static bool *values_to_show(const Graph *graph, const Target *target, const Request *request,
                            Arena *arena) {
    bool *is_used = ARENA_NEW(arena, bool, graph->values.count);
    bool *shown = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes) {
        is_used[node_result(*node)->id] = true;
        VEC_EACH(operand, (*node)->operands)
            is_used[(*operand)->id] = true;
    }
    VEC_EACH(output, graph->outputs)
        if (*output)
            is_used[(*output)->id] = true;
    VEC_EACH(value, graph->values) {
        bool captures = request->captures && !target->kind->hides_values && is_used[(*value)->id];
        shown[(*value)->id] =
            request_shows(&(Request){captures, request->probed}, *value) || is_drawn(*value);
    }
    return shown;
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *result, Diag *d) {
    Shipment s = {graph, target, .captures = request->captures};
    s.shown = values_to_show(graph, target, request, &s.arena);
    bool ok = shipment_send(host, &s, "run", NULL, d);
    if (ok && !shipment_has_crashed(host, &s, result) && (ok = unpack(&s, result, d)))
        describe_run(&s, result);
    shipment_free(&s);
    return ok;
}

static bool accepts_device(const char *variant, Diag *d) {
    return str_equal(variant, "cuda") || str_equal(variant, "cpu") ||
           diag_fail(d, "there is no device '%s'; write :cuda, or nothing for the CPU", variant);
}

const TargetKind eager_target = {"eager",
                                 "PyTorch, op by op; eager:cuda on the GPU",
                                 accepts_device,
                                 run,
                                 inquire_version,
                                 .pack = torch_pack,
                                 .starts_slowly = true};
const TargetKind inductor_target = {"inductor",
                                    "torch.compile; inductor:cuda on the GPU",
                                    accepts_device,
                                    run,
                                    inquire_version,
                                    .pack = torch_pack,
                                    .hides_values = true,
                                    .starts_slowly = true,
                                    .compiles_slowly = true,
                                    .caches_compiles = true,
                                    .second_opinion = "eager",
                                    .generate = inquire_code,
                                    .record_stages = inquire_stages,
                                    .stage_value = inquire_stage_value,
                                    .list_layers = inquire_layers,
                                    .spell_switch = inquire_setting};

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
static Target eager_at_home(const Graph *graph) {
    Target own;
    Diag ignored = {0};
    bool is_on_gpu = graph->target && target_find(graph->target, &own, &ignored) &&
                     str_equal(target_variant(&own), "cuda");
    target_find(is_on_gpu ? "eager:cuda" : "eager", &own, &ignored);
    return own;
}

static bool run_opaque(const Node *node, Tensor *const *operands, Tensor **results, void *host,
                       Diag *d) {
    Graph *graph = graph_new();
    Target eager = eager_at_home(node_result(node)->graph);
    Shipment s = {graph, &eager};
    bool ok = graph_try(graph, isolate, &(Isolation){node, operands, graph}, d) &&
              shipment_send(host, &s, "run_opaque", NULL, d);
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
