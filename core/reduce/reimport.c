#include "reduce/reimport.h"

#include "format/mlir/mlir.h"
#include "format/python/graph_json.h"
#include "format/tg/tg.h"
#include "ir/original.h"
#include "ir/parameters.h"
#include "target/python/job.h"
#include <string.h>

typedef struct Reimport {
    const Graph *from;
    Edit edit;
    Shrink shrink;
    Arena arena;
    ValueList inputs;
    Tensor **data; /* by value id: of the inputs, and of the cut values */
} Reimport;

bool edit_suits_originals(const Graph *graph, const Edit *edit) {
    ScopedArena arena = {0};
    const bool *is_seen = graph_original_values(graph, &arena);
    bool suits = graph_language(graph) != NULL;
    for (int id = 0; id < graph->values.count; id++) {
        const Value *other = edit->bypass ? edit->bypass[id] : NULL;
        suits &= is_seen[id] || !(other || (edit->is_cut && edit->is_cut[id]));
        suits &= !other || is_seen[other->id];
    }
    for (int i = 0; edit->outputs && i < edit->outputs->count; i++)
        suits &= is_seen[edit->outputs->items[i]->id];
    return suits;
}

/* Generated data is written as its generator again. */
static void restore_spelling_of_data(Graph *graph, const Graph *from) {
    VEC_EACH(node, graph->nodes) {
        Input *input = (Input *)(*node)->input;
        if (!input || !input->data.tensor || node_result(*node)->is_scalar)
            continue;
        const Value *old = graph_find(from, node_name(*node));
        const Input *before = old ? old->node->input : NULL;
        bool is_same = before && before->data.tensor == input->data.tensor;
        input->data =
            is_same ? graph_copy_data(graph, before->data) : data_of_tensor(input->data.tensor);
    }
}

/* The text of an original names no file. The ops that spell one come right before it. */
static void restore_origins(Graph *graph, const Graph *from) {
    const Node *model = NULL;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        Node *node = graph->nodes.items[id];
        const Value *old = node->original ? graph_find(from, node_name(node)) : NULL;
        model = node->original ? old ? old->node : NULL : model;
        if (model && model->origin.file && !node->input && !node->origin.file) {
            node->origin = model->origin;
            node->origin.file = arena_strdup(&graph->arena, model->origin.file);
        }
    }
}

static ValueList outputs_after(const Reimport *r) {
    return r->edit.outputs ? *r->edit.outputs
                           : (ValueList){r->from->outputs.items, r->from->outputs.count};
}

static bool is_cut(const Reimport *r, const Value *value) {
    return r->edit.is_cut && r->edit.is_cut[value->id];
}

static json_t *edit_as_json(const Reimport *r) {
    json_t *cut = json_array(), *bypass = json_object();
    VEC_EACH(value, r->from->values) {
        const Value *other = r->edit.bypass ? r->edit.bypass[(*value)->id] : NULL;
        if (is_cut(r, *value))
            json_array_append_new(cut, json_string_nocheck((*value)->name));
        if (other)
            json_object_set_new(bypass, (*value)->name, json_string_nocheck(other->name));
    }
    return json_pack("{s:o, s:o, s:[II], s:b}", "cut", cut, "bypass", bypass, "resize",
                     (json_int_t)r->shrink.old_size, (json_int_t)r->shrink.new_size, "static",
                     r->shrink.makes_static);
}

/* It gets the data of the inputs and then of the cut values, and refers to that by place. */
static Graph *ask_python(Host *host, Reimport *r, Diag *d) {
    const Graph *from = r->from;
    ValueList outputs = outputs_after(r);
    VEC(Tensor *) lent = {0};
    VEC_EACH(input, r->inputs)
        VEC_PUSH(&r->arena, lent, r->data[(*input)->id]);
    VEC_EACH(value, from->values)
        if (is_cut(r, *value))
            VEC_PUSH(&r->arena, lent, r->data[(*value)->id]);
    json_t *request =
        json_pack("{s:s, s:s, s:o, s:o}", "job", "reimport", "adapter", graph_language(from),
                  "graph", originals_as_json(from, &r->inputs, &outputs), "edit", edit_as_json(r));
    Reply reply;
    bool ok = bridge_call(host, request, lent.items, lent.count, &reply, d);
    const char *text = ok ? reply_text(&reply, "text") : NULL;
    if (ok && !text)
        diag_fail(d, "the importer failed on the edited model");
    ReadOptions options = {from->oracle, .lent = lent.items, .lent_count = lent.count};
    Graph *graph = text ? tg_parse(text, strlen(text), "the edited model", &options, d) : NULL;
    reply_free(&reply);
    if (graph) {
        restore_spelling_of_data(graph, from);
        restore_origins(graph, from);
    }
    return graph;
}

static Graph *read_mlir_anew(const Reimport *r, Diag *d) {
    ScopedText text = {0}, notes = {0};
    MlirEdit edit = {r->edit.outputs, r->edit.is_cut, r->edit.bypass, r->data, .prunes = true};
    if (!mlir_print_original(&text, r->from, MLIR_TO_KEEP, &edit, d))
        return NULL;
    MlirText *mlir = mlir_open(text.chars, text.length, "the edited function");
    Graph *graph = mlir_read(mlir, 0, &(ReadOptions){r->from->oracle}, &notes, d);
    mlir_close(mlir);
    return graph;
}

static bool gather_inputs(Reimport *r, Diag *d) {
    VEC_EACH(input, r->inputs) {
        ScopedTensor *old = parameter_data(*input, d);
        const InputChange *change = r->shrink.inputs ? r->shrink.inputs[(*input)->id] : NULL;
        Tensor **data = &r->data[(*input)->id];
        if (!old || !(*data = change ? input_changed_data(old, change, d) : tensor_share(old)))
            return false;
    }
    return true;
}

static bool gather_cuts(Host *host, Reimport *r, Diag *d) {
    ScopedRecording own = {0};
    const Recording *recorded = r->edit.recorded;
    VEC_EACH(value, r->from->values) {
        Tensor **data = &r->data[(*value)->id];
        if (!is_cut(r, *value) || *data)
            continue;
        if (!recorded && !edit_record(host, r->from, r->edit.is_cut, &own, d))
            return false;
        recorded = recorded ? recorded : &own;
        Tensor *found = recorded->values[(*value)->id].tensor;
        if (!(*data = found ? tensor_share(found) : edit_seeded_data(*value, d).tensor))
            return false;
    }
    return true;
}

/* What the importer cannot hold is an edit that is not valid. */
static Graph *reimport(Host *host, Reimport r, Diag *d) {
    const Graph *from = r.from;
    r.inputs = original_inputs(from, &r.arena);
    r.data = ARENA_NEW(&r.arena, Tensor *, from->values.count);
    bool has_data = gather_inputs(&r, d) && gather_cuts(host, &r, d);
    Graph *graph = NULL;
    if (has_data)
        graph = str_equal(graph_language(from), "mlir") ? read_mlir_anew(&r, d)
                                                        : ask_python(host, &r, d);
    if (graph) {
        graph->path = arena_strdup(&graph->arena, from->path);
        graph->target = arena_strdup(&graph->arena, from->target);
    } else if (has_data && d->failure == FAIL_UNAVAILABLE) {
        d->failure = FAIL_INPUT;
    }
    for (int id = 0; id < from->values.count; id++)
        tensor_release(r.data[id]);
    arena_release(&r.arena);
    return graph;
}

Graph *originals_edit(Host *host, const Graph *graph, const Edit *edit, Diag *d) {
    return edit_check_bypasses(graph, edit, d) ? reimport(host, (Reimport){graph, *edit}, d) : NULL;
}

Graph *originals_shrink(Host *host, const Graph *graph, const Shrink *shrink, Diag *d) {
    return reimport(host, (Reimport){graph, .shrink = *shrink}, d);
}
