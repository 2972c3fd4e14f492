/* region_apply.c: a region on many elements at once, as vmap would run it. */
#include "ir/define.h"
#include "ir/region.h"

typedef struct Batch {
    const Call *c;
    const Region *region;
    int rank;
    Value **map;      /* by the id of a value of the region */
    bool *is_batched; /* likewise */
    const Node *node; /* at work */
} Batch;

static _Noreturn void fail_to_batch(const Batch *b) {
    graph_unsupported(b->c->graph, "tgdb cannot apply %s in the region %s to many elements at once",
                      b->node->op->name, b->region->name);
}

static Value *mapped(Value *old, void *context) {
    return ((const Batch *)context)->map[old->id];
}

/* So that it broadcasts against the node's result. A tensor of rank 0 gets the batch's dims too, or
 * else it would count for less in type promotion than those that have them. */
static Value *aligned(Value *old, void *context) {
    const Batch *b = context;
    Value *x = b->map[old->id];
    int rank = node_result(b->node)->rank;
    if (!b->is_batched[old->id])
        return rank == 0 && !old->is_scalar ? t_append_dims(x, b->rank) : x;
    for (int dim = old->rank; dim < rank; dim++)
        x = t_unsqueeze(x, b->rank);
    return x;
}

static ValueList defined(Batch *b, const Arg *args) {
    return define_op(b->c->graph, b->node->op, args, b->c->found);
}

static bool is_elementwise(const Op *op) {
    return op->flags & OP_ELEMENTWISE ||
           str_is_listed(" clone alias detach _to_copy prims.convert_element_type masked_fill "
                         "zeros_like ones_like full_like ",
                         op->name);
}

/* The dims that are indexed go first, after any of the batch, which then index themselves. */
static ValueList indexed(Batch *b) {
    const Value *self = b->node->args[0].value;
    Arg given = b->node->args[1], indices[MAX_RANK];
    Value *x = b->map[self->id];
    int first = b->is_batched[self->id] ? b->rank : 0, count = 0;
    for (; count < first; count++)
        indices[count] =
            arg_value(t_append_dims(t_iota(b->c->graph, x->shape[count]), first - count - 1));
    for (int dim = 0; dim < given.count; dim++) {
        if (given.items[dim].kind == ARG_NONE)
            continue;
        const Value *index = given.items[dim].value;
        if (index->rank > 0 || index->dtype == BOOL)
            fail_to_batch(b);
        x = t_move_dim(x, first + dim, count);
        indices[count++] = arg_value(b->map[index->id]);
    }
    return T_CALL_ALL(b->c, "index", arg_value(x), arg_list(indices, count));
}

static ValueList reshaped(Batch *b, bool expands) {
    Value *old = b->node->args[0].value, *x = expands ? aligned(old, b) : b->map[old->id];
    const Value *result = node_result(b->node);
    Shape shape = shape_from(x->shape, b->rank);
    require(b->c, b->rank + result->rank <= MAX_RANK, "a tensor has at most %d dims", MAX_RANK);
    for (int dim = 0; dim < result->rank; dim++)
        shape.dim[shape.rank++] = result->shape[dim];
    ValueList results = {0};
    VEC_PUSH(&b->c->graph->arena, results, expands ? t_expand(x, &shape) : t_reshape(x, &shape));
    return results;
}

/* Its results have the batch's dims, unless it clears `are_batched`. */
static ValueList apply_node(Batch *b, bool *are_batched) {
    const Node *node = b->node;
    const char *name = node->op->name;
    Graph *graph = b->c->graph;
    if (node_prim(node) != COMPOSITE || node->op->functional || node->op->type_region ||
        node->op->flags & OP_RANDOM || node->found_sizes.count)
        fail_to_batch(b);
    Arg *args = node_copy_args(graph, node, mapped, b);
    *are_batched &= !str_starts_with(name, "new_") && !str_equal(name, "zeros_and_scatter");
    if (!*are_batched)
        return defined(b, args);
    if (is_elementwise(node->op))
        return defined(b, node_copy_args(graph, node, aligned, b));
    if (str_is_listed(" index _unsafe_index ", name))
        return indexed(b);
    if (str_is_listed(" view reshape _unsafe_view squeeze unsqueeze expand ", name))
        return reshaped(b, str_equal(name, "expand"));
    if (!str_is_listed(" select slice ", name))
        fail_to_batch(b);
    if (args[1].size.value >= 0)
        args[1].size = size_offset(args[1].size, b->rank);
    return defined(b, args);
}

ValueList t_apply(const Call *c, const Region *region, ValueList arguments, int batched,
                  int batch_rank) {
    const Graph *from = region->graph;
    Arena *arena = &c->graph->arena;
    Batch b = {c, region, batch_rank, ARENA_NEW(arena, Value *, from->values.count),
               ARENA_NEW(arena, bool, from->values.count)};
    for (int i = 0; i < arguments.count; i++) {
        b.map[i] = arguments.items[i];
        b.is_batched[i] = i < batched;
    }
    for (int id = arguments.count; id < from->nodes.count; id++) {
        b.node = from->nodes.items[id];
        bool are_batched = false;
        VEC_EACH(operand, b.node->operands)
            are_batched |= b.is_batched[(*operand)->id];
        ValueList results = apply_node(&b, &are_batched);
        for (int i = 0; i < b.node->results.count; i++) {
            const Value *old = b.node->results.items[i];
            if (old->is_found)
                fail_to_batch(&b);
            Value *value = t_cast(results.items[i], old->dtype);
            b.map[old->id] = old->is_scalar ? t_as_scalar(value) : t_as_tensor(value);
            b.is_batched[old->id] = are_batched;
        }
    }
    ValueList results = {0};
    VEC_EACH(output, from->outputs)
        VEC_PUSH(arena, results, *output ? t_as_tensor(b.map[(*output)->id]) : NULL);
    return results;
}

void t_add_arguments(const Call *c, ValueList *arguments, Arg list) {
    for (const Arg *item = list.items; item && item < list.items + list.count; item++)
        VEC_PUSH(
            &c->graph->arena, *arguments,
            item->kind == ARG_VALUE
                ? item->value
                : t_as_scalar(t_const(c->graph, *item, dtype_of_scalar(arg_number(*item).kind))));
}
