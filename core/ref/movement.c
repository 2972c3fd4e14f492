/* movement.c: the primitives that put elements in other places. */
#include "ref/array.h"

#include <inttypes.h>
#include <stdlib.h>

/* Also a reshape that cannot be a view: both keep the row-major order. */
bool evaluate_copy(const Evaluation *e) {
    int64_t next = 0;
    WALK(walk, &e->operands[0].layout, 1)
        array_move(&e->result, next++, &e->operands[0], walk.at[0]);
    return true;
}

bool evaluate_cat(const Evaluation *e) {
    int dim = (int)e->node->args[1].size.value;
    Array part = e->result;
    for (int i = 0; i < e->node->operands.count; i++) {
        part.layout.shape[dim] = e->operands[i].layout.shape[dim];
        array_copy(&part, &e->operands[i]);
        part.layout.offset += part.layout.shape[dim] * part.layout.strides[dim];
    }
    return true;
}

/* The layouts of the operands after the first, as broadcast against each other, and a dense one. */
static int line_up_indices(const Evaluation *e, Layout *layouts) {
    Shape shape = node_index_shape(e->node);
    int64_t sizes[MAX_RANK];
    shape_values(&shape, sizes);
    layouts[0] = layout_dense(shape.rank, sizes);
    for (int i = 1; i < e->node->operands.count; i++)
        layouts[i] = layout_broadcast(&e->operands[i].layout, shape.rank, sizes);
    return e->node->operands.count;
}

static bool locate(const Evaluation *e, const Walk *walk, const Layout *within, int64_t *at,
                   bool *is_in_doubt) {
    *at = within->offset;
    for (int dim = 0; dim < within->rank; dim++) {
        Estimate index = store_get(e->operands[1 + dim].store, walk->at[1 + dim]);
        if (index.value.integer < 0 || index.value.integer >= within->shape[dim])
            return diag_fail(e->diag,
                             "index %" PRId64 " is out of range for a dim of size %" PRId64,
                             index.value.integer, within->shape[dim]);
        *at += index.value.integer * within->strides[dim];
        *is_in_doubt |= index.bound > 0;
    }
    return true;
}

bool evaluate_gather(const Evaluation *e) {
    Layout layouts[MAX_WALKED];
    int count = line_up_indices(e, layouts);
    WALK(walk, layouts, count) {
        int64_t at;
        bool is_in_doubt = false;
        if (!locate(e, &walk, &e->operands[0].layout, &at, &is_in_doubt))
            return false;
        array_move(&e->result, walk.at[0], &e->operands[0], at);
        if (is_in_doubt)
            array_mark_open(&e->result, walk.at[0]);
    }
    return true;
}

/* One fold for each cell that is written to. */
typedef struct Targets {
    int64_t *slot; /* by cell: one more than the place of its fold */
    Fold *folds;
    int64_t count;
} Targets;

static void combine_into(const Evaluation *e, Targets *targets, int64_t cell, Estimate x) {
    if (!targets->slot[cell]) {
        Fold *fold = &targets->folds[targets->count++];
        *fold = fold_start(node_combiner(e->node), dtype_part(e->result.dtype));
        if (fold->combiner != P_COPY)
            fold_add(e->model, fold, store_get(e->result.store, cell));
        targets->slot[cell] = targets->count;
    }
    fold_add(e->model, &targets->folds[targets->slot[cell] - 1], x);
}

static bool scatter_all(const Evaluation *e, const Layout *layouts, int count, Targets *targets) {
    int parts = dtype_parts(e->result.dtype);
    bool is_in_doubt = false;
    WALK(walk, layouts, count) {
        int64_t at;
        if (!locate(e, &walk, &e->result.layout, &at, &is_in_doubt))
            return false;
        for (int part = 0; part < parts; part++)
            combine_into(
                e, targets, at * parts + part,
                store_get(e->operands[count - 1].store, walk.at[count - 1] * parts + part));
    }
    for (int64_t cell = 0; cell < e->result.store->count; cell++) {
        if (targets->slot[cell])
            store_set(e->result.store, cell,
                      fold_result(e->model, &targets->folds[targets->slot[cell] - 1]));
        if (is_in_doubt)
            array_mark_open(&e->result, cell / parts);
    }
    return true;
}

bool evaluate_scatter(const Evaluation *e) {
    Layout layouts[MAX_WALKED];
    int count = line_up_indices(e, layouts);
    array_copy(&e->result, &e->operands[0]);
    int64_t cells = e->result.store->count;
    int64_t written = layout_count(&layouts[0]) * dtype_parts(e->result.dtype);
    Targets targets = {mem_try_alloc((size_t)cells, sizeof(int64_t)),
                       mem_try_alloc((size_t)(written < cells ? written : cells), sizeof(Fold))};
    bool ok = targets.slot && targets.folds ? scatter_all(e, layouts, count, &targets)
                                            : diag_fail(e->diag, "not enough memory to scatter");
    free(targets.slot);
    free(targets.folds);
    return ok;
}
