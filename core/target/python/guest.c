#include "target/python/guest.h"

#include "format/mlir/mlir.h"
#include "format/python/graph_json.h"
#include "ir/parameters.h"
#include "lower/portable.h"
#include "target/python/inquiry.h"
#include "target/python/shipment.h"

static const double seconds_for_an_op = 0.25; /* that a compile gets, besides the usual timeout */

/* tgdb's definition of a random op draws what the reference does, and no other would. */
static bool *declined_nodes(const Graph *graph, const json_t *choice, Arena *arena) {
    bool *is_declined = ARENA_NEW(arena, bool, graph->nodes.count);
    bool reads_mlir = json_is_true(json_object_get(choice, "reads_mlir"));
    VEC_EACH(node, graph->nodes)
        is_declined[(*node)->id] =
            !node_gives_just_sizes(*node) &&
            ((*node)->op->flags & OP_RANDOM || (reads_mlir && !mlir_has_op_for(*node)));
    size_t place;
    json_t *id;
    json_array_foreach(json_object_get(choice, "declined"), place, id) {
        if (json_integer_value(id) >= 0 && json_integer_value(id) < graph->nodes.count)
            is_declined[json_integer_value(id)] = true;
    }
    return is_declined;
}

static bool spell_for_guest(Host *host, Shipment *s, bool *reads_mlir, Diag *d) {
    const Graph *graph = s->portable->graph;
    ValueList parameters = graph_parameters(graph, &s->arena);
    json_t *request =
        json_pack("{s:s, s:o, s:o}", "job", "choose", "guest", json_string_nocheck(s->target->name),
                  "graph", graph_as_json(graph, &parameters));
    Reply choice;
    bool ok = bridge_ask(host, request, "choosing ops", &choice, d);
    const bool *is_declined = declined_nodes(graph, choice.header, &s->arena);
    s->is_respelt = ARENA_NEW(&s->arena, bool, s->graph->nodes.count);
    VEC_EACH(node, graph->nodes)
        s->is_respelt[(*node)->source->id] |= is_declined[(*node)->id];
    ok = ok && portable_expand(s->portable, is_declined, d);
    *reads_mlir = json_is_true(json_object_get(choice.header, "reads_mlir"));
    reply_free(&choice);
    return ok;
}

static bool add_mlir(const Graph *graph, json_t *request, Diag *d) {
    Text text = {0};
    bool ok = mlir_print(&text, graph, MLIR_TO_RUN, d);
    json_object_set_new(request, "mlir", json_string_nocheck(text_str(&text)));
    text_free(&text);
    return ok;
}

/* A strided input has a storage that the user never named. */
static const char *name_for_user(const Graph *source, const Value *storage) {
    VEC_EACH(value, source->values)
        if (storage->node->input->is_implicit && (*value)->root == storage && *value != storage &&
            (*value)->node->input)
            return (*value)->name;
    return storage->name;
}

static json_t *written_inputs(const Graph *source, Arena *arena) {
    const bool *is_mutated = graph_mutated_inputs(source, arena);
    json_t *names = json_array();
    VEC_EACH(value, source->values)
        if (is_mutated[(*value)->id])
            json_array_append_new(names, json_string_nocheck(name_for_user(source, *value)));
    return names;
}

static bool pack(Host *host, Shipment *s, json_t *request, Diag *d) {
    bool reads_mlir;
    s->portable = portable_begin((Graph *)s->graph, s->shown, d);
    if (!s->portable || !spell_for_guest(host, s, &reads_mlir, d))
        return false;
    Graph *graph = s->portable->graph;
    ValueList parameters = graph_parameters(graph, &s->arena);
    VEC_EACH(parameter, parameters) {
        Tensor *data = parameter_data(*parameter, d);
        if (!data)
            return false;
        VEC_PUSH(&graph->arena, graph->tensors, data);
        VEC_PUSH(&s->arena, s->data, data);
    }
    double allowed =
        host->timeout + (host->has_own_timeout ? 0 : graph->nodes.count * seconds_for_an_op);
    json_object_update_new(
        request,
        json_pack("{s:o, s:f}", "graph", graph_as_json(graph, &parameters), "timeout", allowed));
    json_object_set_new(request, "written", written_inputs(s->graph, &s->arena));
    return !reads_mlir || add_mlir(graph, request, d);
}

static void unpack(Shipment *s, Recording *run) {
    const Graph *graph = s->graph;
    const bool *is_mutated = graph_mutated_inputs(graph, &s->arena);
    Tensor **next = s->reply.tensors;
    recording_init(run, graph->outputs.count, graph->values.count);
    for (int i = 0; i < graph->outputs.count; i++)
        run->outputs[i] = graph->outputs.items[i] ? tensor_share(*next++) : NULL;
    for (int id = 0; s->shown && id < graph->values.count; id++)
        run->values[id].tensor = s->shown[id] ? tensor_share(*next++) : NULL;
    for (int id = 0; id < graph->values.count; id++)
        run->finals[id] = is_mutated[id] ? tensor_share(*next++) : NULL;
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *result, Diag *d) {
    Shipment s = {graph, target, request->probed};
    bool ok = shipment_send(host, &s, "run", NULL, d);
    if (ok && !shipment_has_crashed(host, &s, result)) {
        int wanted = s.portable->graph->outputs.count;
        ok = s.reply.count == wanted || diag_fail(d, "%s gives %d results where the graph has %d",
                                                  target->name, s.reply.count, wanted);
        if (ok)
            unpack(&s, result);
    }
    if (ok)
        result->is_respelt =
            arena_copy(&result->arena, s.is_respelt, (size_t)graph->nodes.count, sizeof(bool));
    shipment_free(&s);
    return ok;
}

/* The guest itself knows its variants. */
static bool accepts_any(const char *variant, Diag *d) {
    return *variant || diag_fail(d, "something must follow the colon in a target's name");
}

#define GUEST(name, summary)                                                                       \
    name, summary, accepts_any, run, inquire_version,                                              \
        .hides_values = true, .starts_slowly = true, .is_guest = true, .pack = pack,               \
        .generate = inquire_code, .record_stages = inquire_stages,                                 \
        .stage_value = inquire_stage_value, .list_layers = inquire_layers,                         \
        .spell_switch = inquire_setting

const TargetKind torch_mlir_target = {GUEST("torch-mlir", "torch-mlir, through linalg to the CPU"),
                                      .compiles_slowly = true};
const TargetKind iree_target = {GUEST("iree", "IREE, on the CPU"), .compiles_slowly = true};
const TargetKind onnxruntime_target = {GUEST("onnxruntime", "ONNX Runtime, on the CPU")};
const TargetKind python_target = {GUEST("python", "python:FILE.py is a compiler of your own"),
                                  .runs_named_file = true};

bool guest_write(Host *host, const char *format, Graph *graph, const char *path, Text *data_file,
                 Diag *d) {
    Target writer = {&python_target};
    snprintf(writer.name, sizeof writer.name, "%s", format);
    Shipment s = {graph, &writer};
    json_t *where = json_pack("{s:o}", "path", json_string_nocheck(path));
    bool ok = shipment_ask(host, &s, "write", where, "writing", d);
    if (ok && data_file && reply_text(&s.reply, "data"))
        text_puts(data_file, reply_text(&s.reply, "data"));
    shipment_free(&s);
    return ok;
}
