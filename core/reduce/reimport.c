#include "reduce/reimport.h"

#include "format/python/graph_json.h"
#include "format/tg/tg.h"
#include "ir/original.h"
#include "ir/parameters.h"
#include "target/python/job.h"
#include "target/reference.h"
#include <string.h>

/* The importer gets the data of the inputs and then of the cut values, and refers to it by place.
 */
typedef struct Reimport {
    const Graph *from;
    Arena arena;
    ValueList inputs;
    VEC(Tensor *) data;
    json_t *edit;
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

static Reimport reimport_start(const Graph *graph) {
    Reimport r = {graph, .edit = json_object()};
    r.inputs = original_inputs(graph, &r.arena);
    return r;
}

static bool add_data(Reimport *r, Tensor *tensor) {
    if (tensor)
        VEC_PUSH(&r->arena, r->data, tensor);
    return tensor != NULL;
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

static Graph *ask_importer(Host *host, Reimport *r, ValueList outputs, Diag *d) {
    const Graph *from = r->from;
    json_t *request =
        json_pack("{s:s, s:s, s:o, s:O}", "job", "reimport", "adapter", graph_language(from),
                  "graph", originals_as_json(from, &r->inputs, &outputs), "edit", r->edit);
    Reply reply;
    bool ok = bridge_call(host, request, r->data.items, r->data.count, &reply, d);
    const char *text = ok ? reply_text(&reply, "text") : NULL;
    if (ok && !text)
        diag_fail(d, "the importer failed on the edited model");
    ReadOptions options = {from->oracle, .lent = r->data.items, .lent_count = r->data.count};
    Graph *graph = text ? tg_parse(text, strlen(text), "the edited model", &options, d) : NULL;
    reply_free(&reply);
    if (graph) {
        graph->path = arena_strdup(&graph->arena, from->path);
        graph->target = arena_strdup(&graph->arena, from->target);
        restore_spelling_of_data(graph, from);
    }
    return graph;
}

/* What the importer cannot hold is an edit that is not valid. */
static Graph *reimport_finish(Host *host, Reimport *r, bool ok, const ValueList *outputs, Diag *d) {
    ValueList same = {r->from->outputs.items, r->from->outputs.count};
    Graph *graph = ok ? ask_importer(host, r, outputs ? *outputs : same, d) : NULL;
    if (ok && !graph && d->failure == FAIL_UNAVAILABLE)
        d->failure = FAIL_INPUT;
    VEC_EACH(tensor, r->data)
        tensor_release(*tensor);
    json_decref(r->edit);
    arena_release(&r->arena);
    return graph;
}

static bool add_cuts(Host *host, Reimport *r, const Edit *edit, Diag *d) {
    json_t *names = json_array();
    json_object_set_new(r->edit, "cut", names);
    ScopedRecording own = {0};
    const Recording *recorded = edit->recorded;
    for (int id = 0; edit->is_cut && id < r->from->values.count; id++) {
        if (!edit->is_cut[id])
            continue;
        if (!recorded &&
            !reference_run(r->from, &(Request){.probed = edit->is_cut},
                           &(RefOptions){.skips_outputs = true, .opaque = &host->opaque}, &own, d))
            return false;
        recorded = recorded ? recorded : &own;
        json_array_append_new(names, json_string_nocheck(r->from->values.items[id]->name));
        add_data(r, tensor_share(recorded->values[id].tensor));
    }
    return true;
}

Graph *originals_edit(Host *host, const Graph *graph, const Edit *edit, Diag *d) {
    if (!edit_check_bypasses(graph, edit, d))
        return NULL;
    Reimport r = reimport_start(graph);
    json_t *bypass = json_object();
    json_object_set_new(r.edit, "bypass", bypass);
    for (int id = 0; edit->bypass && id < graph->values.count; id++)
        if (edit->bypass[id])
            json_object_set_new(bypass, graph->values.items[id]->name,
                                json_string_nocheck(edit->bypass[id]->name));
    bool ok = true;
    VEC_EACH(input, r.inputs)
        ok = ok && add_data(&r, parameter_data(*input, d));
    return reimport_finish(host, &r, ok && add_cuts(host, &r, edit, d), edit->outputs, d);
}

Graph *originals_shrink(Host *host, const Graph *graph, const Shrink *shrink, Diag *d) {
    Reimport r = reimport_start(graph);
    json_object_update_new(r.edit,
                           json_pack("{s:[II], s:b}", "resize", (json_int_t)shrink->old_size,
                                     (json_int_t)shrink->new_size, "static", shrink->makes_static));
    bool ok = true;
    VEC_EACH(input, r.inputs) {
        ScopedTensor *old = ok ? parameter_data(*input, d) : NULL;
        const InputChange *change = shrink->inputs[(*input)->id];
        ok = old && add_data(&r, change ? input_changed_data(old, change, d) : tensor_share(old));
    }
    return reimport_finish(host, &r, ok, NULL, d);
}
