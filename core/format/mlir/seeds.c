/* seeds.c: data for the values that the text has none for. */
#include "format/mlir/reader.h"

enum { LARGEST_INTEGER = 9, LEAST_LIMIT = 2 };

Data seeded_data(Reader *r, const char *name, DType dtype) {
    const int64_t *limit = map_get(&r->guess->index_limits, name);
    Data data = {dtype_is_integral(dtype) ? DATA_RANDINT : DATA_RANDN, .seed = ++r->seeds};
    data.low = limit || dtype == BOOL ? 0 : 1;
    data.high = limit ? *limit : LARGEST_INTEGER + 1;
    if (dtype_is_integral(dtype) && data.high > dtypes[dtype].max)
        data.high = dtypes[dtype].max + 1;
    return data;
}

/* No dim of what is indexed is shorter than this, but for those of size 1. */
static int64_t limit_for(const Node *node) {
    const Value *table = node->operands.items[0];
    int64_t limit = INT64_MAX;
    for (int dim = 0; dim < (str_equal(node->op->name, "embedding") ? 1 : table->rank); dim++)
        if (dim < table->rank && table->shape[dim].value > 1 && table->shape[dim].value < limit)
            limit = table->shape[dim].value;
    return limit == INT64_MAX ? 1 : limit;
}

static void lower_limits(int64_t *limits, Arg arg, int64_t limit) {
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        lower_limits(limits, arg.items[i], limit);
    int64_t *own = arg.kind == ARG_VALUE ? &limits[arg.value->id] : NULL;
    if (own && dtype_kind(arg.value->dtype) == KIND_INT && (*own == 0 || limit < *own))
        *own = limit;
}

/* Through arithmetic, only the smallest values are likely to stay in range. */
void note_index_limits(Reader *r) {
    const Graph *graph = r->graph;
    int64_t *limits = ARENA_NEW(&r->guess->arena, int64_t, graph->values.count);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        int64_t *own = &limits[node_result(node)->id];
        if (node->input && *own)
            map_put(&r->guess->index_limits, &r->guess->arena, node_name(node), own);
        bool computes = node->op->flags & OP_ELEMENTWISE && node->op->flags & OP_PROMOTES;
        for (int i = 0; i < node->op->params.count && node->operands.count; i++) {
            const char *name = node->op->params.items[i].name;
            if (name && str_is_listed(" index indices target ", name))
                lower_limits(limits, node->args[i], limit_for(node));
            else if (*own)
                lower_limits(limits, node->args[i],
                             computes && *own > LEAST_LIMIT ? LEAST_LIMIT : *own);
        }
    }
}
