/* movement.c: the primitives that put elements in other places. */
#include "ref/jobs/gather.h"
#include "ref/jobs/sum.h"
#include "ref/primitives.h"

#include <inttypes.h>
#include <stdlib.h>

static bool has_any_bounds(const Evaluation *e) {
    for (int i = 0; i < e->node->operands.count; i++)
        if (e->operands[i].store->has_bounds)
            return true;
    return false;
}

Store *evaluate_cat(const Evaluation *e) {
    int dim = (int)e->node->args[1].size.value;
    ScopedArray result = result_array(e, e->context->engine, has_any_bounds(e));
    Array part = result;
    for (int i = 0; result.store && i < e->node->operands.count; i++) {
        part.layout.shape[dim] = e->operands[i].layout.shape[dim];
        if (!array_assign(&part, &e->operands[i], NULL, e->diag))
            return NULL;
        part.layout.offset += part.layout.shape[dim] * part.layout.strides[dim];
    }
    return result.store ? store_share(result.store) : NULL;
}

static bool check_index(int64_t index, int64_t size, Diag *d) {
    return (index >= 0 && index < size) ||
           diag_fail(d, "index %" PRId64 " is out of range for a dim of size %" PRId64, index,
                     size);
}

/* Fails with the first index that is out of range. */
static bool name_bad_index(const Evaluation *e, const Array *indices) {
    const Layout *within = &e->operands[0].layout;
    for (int dim = 0; dim < within->rank; dim++) {
        ScopedTensor *own = array_read(&indices[dim], e->diag);
        for (int64_t i = 0; own && i < own->count; i++)
            if (!check_index(tensor_get(own, i).integer, within->shape[dim], e->diag))
                return false;
    }
    return false;
}

static void gather_part(const Evaluation *e, const Array *arrays, const Array *result, int part,
                        Memory failure) {
    Engine *engine = e->context->engine;
    Array source = array_part(&arrays[0], part), to = array_part(result, part);
    Gather job = {.span = engine->kind->span,
                  .rank = source.layout.rank,
                  .source = array_view(&source, &source.layout),
                  .result = array_view(&to, &e->shape),
                  .is_bool = e->dtype == BOOL,
                  .has_failed = (int64_t *)failure.start};
    int64_t *strides[MAX_RANK + 1] = {job.result.strides};
    for (int dim = 0; dim < job.rank; dim++) {
        job.shape[dim] = source.layout.shape[dim];
        job.indices[dim] = array_view(&arrays[1 + dim], &e->shape);
        strides[1 + dim] = job.indices[dim].strides;
    }
    job.space = space_of(&e->shape, strides, 1 + job.rank);
    engine_run(engine, (Job){JOB_GATHER, &job, sizeof job, divided_up(job.space.count, job.span),
                             job.space.count});
}

static bool gather_into(const Evaluation *e, const Array *arrays, const Array *result) {
    Engine *engine = e->context->engine;
    int64_t bad = 0;
    Memory failure = engine_allocate(engine, 1, sizeof bad, e->diag);
    bool ok =
        failure.start && engine->kind->upload(engine, failure.start, &bad, sizeof bad, e->diag);
    for (int part = 0; ok && part < dtype_parts(e->dtype); part++)
        gather_part(e, arrays, result, part, failure);
    ok = ok && engine->kind->download(engine, &bad, failure.start, sizeof bad, e->diag);
    engine_release(engine, &failure);
    return ok && (!bad || name_bad_index(e, arrays + 1));
}

Store *evaluate_gather(const Evaluation *e) {
    Array arrays[MAX_RANK + 1] = {0};
    ScopedArray result = {0};
    bool ok = true;
    for (int i = 0; ok && i < e->node->operands.count; i++)
        ok = (arrays[i] = array_resolved(&e->operands[i], e->diag)).store != NULL;
    if (ok)
        result = result_array(e, e->context->engine, has_any_bounds(e));
    ok = result.store && gather_into(e, arrays, &result);
    for (int i = 0; i < e->node->operands.count; i++)
        array_release(&arrays[i]);
    return ok ? store_share(result.store) : NULL;
}

typedef struct Written {
    int64_t cell;
    Fold fold;
} Written;

/* One fold for each cell that is written to. */
typedef struct Targets {
    const Array *result;
    int64_t *slot; /* by cell: one more than its place in `written` */
    Written *written;
    int64_t count;
    bool is_in_doubt; /* some index is */
} Targets;

static bool locate(const Evaluation *e, const Walk *walk, Targets *targets, int64_t *at) {
    const Layout *within = &targets->result->layout;
    *at = 0;
    for (int dim = 0; dim < within->rank; dim++) {
        Estimate index = store_get(e->operands[1 + dim].store, walk->at[dim]);
        if (!check_index(index.value.integer, within->shape[dim], e->diag))
            return false;
        *at += index.value.integer * within->strides[dim];
        targets->is_in_doubt |= index.bound > 0;
    }
    return true;
}

static void combine_into(const Evaluation *e, Targets *targets, int64_t cell, Estimate x) {
    ErrorModel *model = &e->context->model;
    if (!targets->slot[cell]) {
        Written *own = &targets->written[targets->count++];
        *own = (Written){cell, fold_start(node_combiner(e->node), dtype_part(e->dtype))};
        if (own->fold.combiner != P_COPY)
            fold_add(model, &own->fold, store_get(targets->result->store, cell));
        targets->slot[cell] = targets->count;
    }
    fold_add(model, &targets->written[targets->slot[cell] - 1].fold, x);
}

/* `layouts` are those of the indices and then of the source, broadcast against each other. */
static bool scatter_all(const Evaluation *e, const Layout *layouts, int count, Targets *targets) {
    int parts = dtype_parts(e->dtype);
    Store *result = targets->result->store;
    WALK(walk, layouts, count) {
        int64_t at;
        if (!locate(e, &walk, targets, &at))
            return false;
        for (int part = 0; part < parts; part++)
            combine_into(e, targets, at * parts + part,
                         store_get(e->operands[count].store, walk.at[count - 1] * parts + part));
    }
    for (const Written *own = targets->written; own < targets->written + targets->count; own++)
        store_set(result, own->cell, fold_result(&e->context->model, &own->fold));
    for (int64_t cell = 0; targets->is_in_doubt && cell < result->count; cell++)
        store_set(result, cell,
                  (Estimate){store_get(result, cell).value, e->dtype == BOOL ? 1 : INFINITY});
    return true;
}

bool evaluate_scatter(const Evaluation *e, const Array *result) {
    Shape shape = node_index_shape(e->node);
    int64_t sizes[MAX_RANK];
    shape_values(&shape, sizes);
    Layout layouts[MAX_WALKED];
    int count = e->node->operands.count - 1;
    for (int i = 0; i < count; i++)
        layouts[i] = layout_broadcast(&e->operands[1 + i].layout, shape.rank, sizes);
    if (!array_assign(result, &e->operands[0], NULL, e->diag))
        return false;
    int64_t cells = result->store->count, written = layout_count(layouts) * dtype_parts(e->dtype);
    Targets targets = {result, mem_try_alloc((size_t)cells, sizeof(int64_t)),
                       mem_try_alloc((size_t)(written < cells ? written : cells), sizeof(Written))};
    bool ok = targets.slot && targets.written ? scatter_all(e, layouts, count, &targets)
                                              : diag_fail(e->diag, "not enough memory to scatter");
    free(targets.slot);
    free(targets.written);
    return ok;
}
