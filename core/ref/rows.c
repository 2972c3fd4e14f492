/* rows.c: the primitives that run along dims: reductions, scans and sorting. */
#include "ref/jobs/row.h"
#include "ref/primitives.h"

#include <stdlib.h>

Rows rows_along(const Array *array, DimSet dims) {
    Layout parts[2] = {0};
    for (int dim = 0; dim < array->layout.rank; dim++) {
        Layout *part = &parts[dims_have(dims, dim)];
        part->shape[part->rank] = array->layout.shape[dim];
        part->strides[part->rank++] = array->layout.strides[dim];
    }
    Rows rows = {.view = array_view(array, &array->layout)};
    memcpy(rows.start_strides, parts[0].strides, sizeof rows.start_strides);
    memcpy(rows.view.strides, parts[1].strides, sizeof rows.view.strides);
    rows.starts = space_of(&parts[0], (int64_t *[]){rows.start_strides}, 1);
    rows.along = space_of(&parts[1], (int64_t *[]){rows.view.strides}, 1);
    return rows;
}

/* Several dims may be run through in another order, which gathers other terms in a partial sum. */
static double mixing_of(const Layout *layout, DimSet dims) {
    int count = 0;
    for (int dim = 0; dim < layout->rank; dim++)
        count += dims_have(dims, dim) && layout->shape[dim] > 1;
    return count > 1 ? 1.0 / 32 : 1.0 / 512;
}

Store *evaluate_reduce(const Evaluation *e) {
    ScopedArray x = array_resolved(&e->operands[0], e->diag);
    if (!x.store)
        return NULL;
    Array result =
        result_array(e, e->context->engine, x.store->has_bounds || dtype_is_float(e->dtype));
    if (!result.store)
        return NULL;
    DimSet dims = node_dims(e->node);
    Reduce job = {rows_along(&x, dims),       e->context->model,
                  node_combiner(e->node),     e->dtype,
                  mixing_of(&x.layout, dims), array_view(&result, &e->shape)};
    int64_t elements = layout_count(&x.layout);
    e->context->model.draws += (uint64_t)(elements + job.rows.starts.count);
    engine_run(e->context->engine,
               (Job){JOB_REDUCE, &job, sizeof job, job.rows.starts.count, elements});
    return result.store;
}

/* The operand and the result, split into the dims that are run along and the rest. */
typedef struct Runs {
    Layout starts[2], along[2];
} Runs;

static Runs runs_of(const Evaluation *e, const Array *result) {
    DimSet dims = node_dims(e->node);
    const Layout *whole[] = {&e->operands[0].layout, &result->layout};
    Runs rows = {0};
    for (int k = 0; k < 2; k++) {
        rows.starts[k].offset = whole[k]->offset;
        for (int dim = 0; dim < whole[k]->rank; dim++) {
            Layout *part = dims_have(dims, dim) ? &rows.along[k] : &rows.starts[k];
            part->shape[part->rank] = whole[k]->shape[dim];
            part->strides[part->rank++] = whole[k]->strides[dim];
        }
    }
    return rows;
}

bool evaluate_scan(const Evaluation *e, const Array *result) {
    Runs rows = runs_of(e, result);
    Fold empty = fold_start(node_combiner(e->node), e->dtype);
    WALK(row, rows.starts, 2) {
        Fold fold = empty;
        WALK(walk, rows.along, 2) {
            fold_add(&e->context->model, &fold,
                     store_get(e->operands[0].store, row.at[0] + walk.at[0]));
            store_set(result->store, row.at[1] + walk.at[1],
                      fold_result(&e->context->model, &fold));
        }
    }
    return true;
}

/* An element in a form that orders every real dtype exactly. */
typedef struct Key {
    long double value;
    double bound;
    int64_t place;
} Key;

static Key key_at(const Evaluation *e, const Runs *rows, int64_t start, int64_t place) {
    Estimate x = store_get(e->operands[0].store, start + place * rows->along[0].strides[0]);
    DType dtype = e->operands[0].dtype;
    return (Key){dtype == U64               ? (long double)(uint64_t)x.value.integer
                 : dtype_is_integral(dtype) ? (long double)x.value.integer
                                            : x.value.real,
                 x.bound, place};
}

static int compare_values(const Key *a, const Key *b) {
    if (isnan(a->value) || isnan(b->value))
        return !!isnan(a->value) - !!isnan(b->value);
    return (a->value > b->value) - (a->value < b->value);
}

static bool may_swap(const Key *a, const Key *b) {
    double slack = a->bound + b->bound;
    return slack > 2 * SIGN_OPEN && (isinf(slack) || fabsl(a->value - b->value) <= slack);
}

bool evaluate_argmax(const Evaluation *e, const Array *result) {
    Runs rows = runs_of(e, result);
    int64_t length = rows.along[0].shape[0];
    WALK(row, rows.starts, 2) {
        Key best = key_at(e, &rows, row.at[0], 0);
        for (int64_t place = 1; place < length; place++) {
            Key next = key_at(e, &rows, row.at[0], place);
            best = compare_values(&next, &best) > 0 ? next : best;
        }
        Estimate found = {{.integer = best.place}};
        for (int64_t place = 0; place < length; place++) {
            Key rival = key_at(e, &rows, row.at[0], place);
            if (may_swap(&rival, &best))
                found.bound = fmax(found.bound, (double)llabs(place - best.place));
        }
        store_set(result->store, row.at[1], found);
    }
    return true;
}

static int compare_keys(const void *first, const void *second, void *is_descending) {
    const Key *a = first, *b = second;
    int order = compare_values(a, b) * (*(bool *)is_descending ? -1 : 1);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static bool is_order_open(const Evaluation *e, const Key *a, const Key *b) {
    return may_swap(a, b) ||
           (node_result(e->node)->leeway.has_open_ties && compare_values(a, b) == 0);
}

bool evaluate_argsort(const Evaluation *e, const Array *result) {
    Runs rows = runs_of(e, result);
    int64_t length = rows.along[0].shape[0];
    bool is_descending = e->node->args[1].flag;
    Key *keys = mem_try_alloc((size_t)length, sizeof *keys);
    if (!keys)
        return diag_fail(e->diag, "not enough memory to sort");
    WALK(row, rows.starts, 2) {
        double widest = 0;
        for (int64_t place = 0; place < length; place++) {
            keys[place] = key_at(e, &rows, row.at[0], place);
            widest = fmax(widest, keys[place].bound);
        }
        qsort_r(keys, (size_t)length, sizeof *keys, compare_keys, &is_descending);
        for (int64_t i = 0; i < length; i++) {
            Key loose = {keys[i].value, keys[i].bound + widest};
            bool is_in_doubt = (i > 0 && is_order_open(e, &loose, &keys[i - 1])) ||
                               (i + 1 < length && is_order_open(e, &loose, &keys[i + 1]));
            store_set(result->store, row.at[1] + i * rows.along[1].strides[0],
                      (Estimate){{.integer = keys[i].place}, is_in_doubt ? INFINITY : 0});
        }
    }
    free(keys);
    return true;
}
