#include "reduce/edit.h"

#include "ir/analysis.h"
#include "ir/control.h"
#include "target/reference.h"

typedef struct Surgeon {
    const Graph *from;
    const Edit *edit;
    ValueList outputs;
    bool *is_needed, *is_memory_needed, *is_node_kept, *is_recorded;
    Value **map;
    bool *is_opened; /* by node id */
    Recording recorded;
} Surgeon;

static Value *after_bypass(const Surgeon *s, Value *value) {
    while (s->edit->bypass && s->edit->bypass[value->id])
        value = s->edit->bypass[value->id];
    return value;
}

static bool is_cut(const Surgeon *s, const Value *value) {
    return s->edit->is_cut && s->edit->is_cut[value->id];
}

static void need(Surgeon *s, Value *value) {
    value = after_bypass(s, value);
    s->is_needed[value->id] = true;
    s->is_recorded[value->id] = is_cut(s, value);
    s->is_memory_needed[value->root->id] |= !is_cut(s, value);
}

static bool is_needed_write(const Surgeon *s, Value *result) {
    const Value *root = result->root;
    return result->node->op->functional && !is_cut(s, result) &&
           after_bypass(s, result) == result &&
           (s->is_memory_needed[root->id] ||
            ((!s->edit->outputs || s->edit->keeps_writes) && root->node->input));
}

static void find_opened_nodes(Surgeon *s) {
    const Edit *edit = s->edit;
    VEC_EACH(output, s->outputs)
        if (*output)
            control_mark_holders((*output)->node, s->is_opened);
    VEC_EACH(value, s->from->values) {
        const Node *node = (*value)->node, *other = after_bypass(s, *value)->node;
        bool is_asked = edit->is_opened && edit->is_opened[node->id];
        s->is_opened[node->id] |= is_asked && node_is_control(node);
        if (is_asked || is_cut(s, *value) || other != node) {
            control_mark_holders(node, s->is_opened);
            control_mark_holders(other, s->is_opened);
        }
    }
}

static bool holds_needed_write(const Surgeon *s, const Node *holder) {
    for (int id = holder->id - 1; id >= 0 && control_holds(holder, s->from->nodes.items[id]); id--)
        if (is_needed_write(s, node_result(s->from->nodes.items[id])))
            return true;
    return false;
}

static bool is_wanted(const Surgeon *s, const Value *value) {
    return s->is_needed[value->id] && !is_cut(s, value);
}

static void keep_if_needed(Surgeon *s, const Node *node) {
    bool is_control = node_is_control(node), *is_kept = &s->is_node_kept[node->id];
    *is_kept = is_control && holds_needed_write(s, node);
    VEC_EACH(result, node->results)
        *is_kept |= is_wanted(s, *result) || is_needed_write(s, *result);
    int count = is_control ? control_given_operands(node) : node->operands.count;
    for (int i = 0; *is_kept && i < count; i++)
        need(s, node->operands.items[i]);
}

static void find_kept_nodes(Surgeon *s) {
    find_opened_nodes(s);
    VEC_EACH(output, s->outputs)
        if (*output)
            need(s, *output);
    for (int id = s->from->nodes.count - 1; id >= 0; id--) {
        const Node *node = s->from->nodes.items[id];
        for (int i = 0; s->is_opened[id] && i < node->results.count; i++)
            if (is_wanted(s, node->results.items[i]))
                need(s, control_yield(node, i));
        if (!s->is_opened[id] && (!node->run || s->is_opened[node_holder(node)->id]))
            keep_if_needed(s, node);
    }
}

static Value *mapped(Value *old, void *context) {
    const Surgeon *s = context;
    return s->map[after_bypass(s, old)->id];
}

Data edit_seeded_data(const Value *value, Diag *d) {
    Layout layout = value_layout(value);
    Data data = {dtype_is_integral(value->dtype) ? DATA_ZEROS : DATA_RANDN, .seed = value->id};
    data.tensor = data_generate(&data, value->dtype, layout.rank, layout.shape, d);
    return data;
}

static Data seeded_like(Graph *graph, const Value *value) {
    Data data = edit_seeded_data(value, graph->diag);
    graph_own(graph, data.tensor);
    return data;
}

static Value *add_recorded_input(Surgeon *s, Graph *to, const Value *old) {
    Input input = {old->is_scalar ? ROLE_SCALAR : ROLE_INPUT,
                   .is_on_host = !old->is_scalar && old->node->is_on_host};
    Tensor *recorded =
        (s->edit->recorded ? s->edit->recorded : &s->recorded)->values[old->id].tensor;
    input.data = recorded ? data_of_tensor(recorded) : seeded_like(to, old);
    Layout layout = value_layout(old);
    Placement placement = {.strides = shape_from(old->strides, old->rank)};
    bool keeps_strides = !s->edit->makes_cuts_dense && !layout_is_row_major(&layout);
    Value *value =
        graph_add_input(to, &input, &(ResultType){old->dtype, old->is_scalar, value_shape(old)},
                        keeps_strides ? &placement : NULL);
    value_copy_identity(value, old);
    return value;
}

/* A control node's result is a copy, which matters only if something writes to either. */
static Value *opened_result(Surgeon *s, Graph *to, const Value *old, Value *yielded) {
    Value *value = mapped(yielded, s);
    VEC_EACH(other, s->from->values) {
        const Value *root = (*other)->root;
        if ((*other)->node->op->functional && other - s->from->values.items > old->id &&
            (root == old || root == yielded->root)) {
            value = GRAPH_CALL(to, "clone", arg_value(value));
            value_copy_identity(value, old);
            break;
        }
    }
    return value;
}

static void rebuild(Graph *to, void *context) {
    Surgeon *s = context;
    VEC_EACH(item, s->from->nodes) {
        const Node *node = *item;
        Node *copy = s->is_node_kept[node->id] ? graph_copy_node(to, node, mapped, s) : NULL;
        for (int i = 0; i < node->results.count; i++) {
            const Value *old = node->results.items[i];
            s->map[old->id] = copy ? copy->results.items[i] : NULL;
            if (s->is_opened[node->id] && is_wanted(s, old))
                s->map[old->id] = opened_result(s, to, old, control_yield(node, i));
            if (s->is_recorded[old->id] && copy)
                copy->results.items[i]->name = NULL;
            if (s->is_recorded[old->id])
                s->map[old->id] = add_recorded_input(s, to, old);
        }
    }
    VEC_EACH(output, s->outputs) {
        Value *value = *output ? mapped(*output, s) : NULL;
        if (value && !value->name)
            value_set_serial_name(value, "value");
        VEC_PUSH(&to->arena, to->outputs, value);
    }
    graph_require(to, graph_count_races(to) <= graph_count_races(s->from),
                  "a write would overlap what it reads, which leaves its result open");
}

bool edit_check_bypasses(const Graph *graph, const Edit *edit, Diag *d) {
    for (int id = 0; edit->bypass && id < graph->values.count; id++) {
        const Value *value = graph->values.items[id], *other = edit->bypass[id];
        if (other && (other->id >= id || !other->name || !value_same_type(value, other) ||
                      value->is_scalar != other->is_scalar))
            return diag_fail(d, "'%s' cannot stand for '%s': it must come earlier and be %s",
                             value_name(other), value_name(value), value_type_text(value));
    }
    return true;
}

bool edit_record(Host *host, const Graph *graph, const bool *is_cut, Recording *recorded, Diag *d) {
    Diag why = {0};
    RefOptions options = {.skips_outputs = true, .opaque = &host->opaque};
    if (reference_run(graph, &(Request){.probed = is_cut}, &options, recorded, &why))
        return true;
    const bool *is_behind = graph_nodes_behind(graph, is_cut, &recorded->arena);
    VEC_EACH(node, graph->nodes)
        if (is_behind[(*node)->id] && node_prim(*node) == P_OPAQUE &&
            why.failure <= FAIL_UNAVAILABLE)
            return true;
    *d = why;
    return false;
}

Graph *graph_edit(Host *host, const Graph *graph, const Edit *edit, Diag *d) {
    if (!edit_check_bypasses(graph, edit, d))
        return NULL;
    Arena arena = {0};
    int count = graph->values.count;
    Surgeon s = {graph,
                 edit,
                 edit->outputs ? *edit->outputs
                               : (ValueList){graph->outputs.items, graph->outputs.count},
                 ARENA_NEW(&arena, bool, count),
                 ARENA_NEW(&arena, bool, count),
                 ARENA_NEW(&arena, bool, graph->nodes.count),
                 ARENA_NEW(&arena, bool, count),
                 ARENA_NEW(&arena, Value *, count),
                 ARENA_NEW(&arena, bool, graph->nodes.count)};
    find_kept_nodes(&s);
    Graph *edited = graph_new_like(graph);
    edited->nesting.change = edit->in_regions;
    bool ok = (edit->recorded || edit_record(host, graph, s.is_recorded, &s.recorded, d)) &&
              graph_try(edited, rebuild, &s, d);
    edited->nesting.change = NULL;
    recording_free(&s.recorded);
    arena_release(&arena);
    if (ok)
        return edited;
    graph_release(edited);
    return NULL;
}
