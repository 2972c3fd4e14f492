/* rows.c: the primitives that run along dims: reductions, scans and sorting. */
#include "ref/array.h"

#include <math.h>
#include <stdlib.h>

/* The operand and the result, split into the dims that are run along and the rest. */
typedef struct Rows {
    Layout starts[2], along[2];
} Rows;

static Rows rows_of(const Evaluation *e) {
    DimSet dims = node_dims(e->node);
    const Layout *whole[] = {&e->operands[0].layout, &e->result.layout};
    Rows rows = {0};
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

bool evaluate_reduce(const Evaluation *e) {
    Rows rows = rows_of(e);
    Fold empty = fold_start(node_combiner(e->node), e->result.dtype);
    WALK(row, rows.starts, 2) {
        Fold fold = empty;
        WALK(walk, rows.along, 1)
            fold_add(e->model, &fold, store_get(e->operands[0].store, row.at[0] + walk.at[0]));
        store_set(e->result.store, row.at[1], fold_result(e->model, &fold));
    }
    return true;
}

bool evaluate_scan(const Evaluation *e) {
    Rows rows = rows_of(e);
    Fold empty = fold_start(node_combiner(e->node), e->result.dtype);
    WALK(row, rows.starts, 2) {
        Fold fold = empty;
        WALK(walk, rows.along, 2) {
            fold_add(e->model, &fold, store_get(e->operands[0].store, row.at[0] + walk.at[0]));
            store_set(e->result.store, row.at[1] + walk.at[1], fold_result(e->model, &fold));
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

static Key key_at(const Evaluation *e, const Rows *rows, int64_t start, int64_t place) {
    Estimate x = store_get(e->operands[0].store, start + place * rows->along[0].strides[0]);
    bool is_integral = dtype_is_integral(e->operands[0].dtype);
    return (Key){is_integral ? (long double)x.value.integer : x.value.real, x.bound, place};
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

bool evaluate_argmax(const Evaluation *e) {
    Rows rows = rows_of(e);
    int64_t length = rows.along[0].shape[0];
    WALK(row, rows.starts, 2) {
        Key best = key_at(e, &rows, row.at[0], 0);
        for (int64_t place = 1; place < length; place++) {
            Key next = key_at(e, &rows, row.at[0], place);
            best = compare_values(&next, &best) > 0 ? next : best;
        }
        Estimate result = {{.integer = best.place}};
        for (int64_t place = 0; place < length; place++) {
            Key rival = key_at(e, &rows, row.at[0], place);
            if (may_swap(&rival, &best))
                result.bound = fmax(result.bound, (double)llabs(place - best.place));
        }
        store_set(e->result.store, row.at[1], result);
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

bool evaluate_argsort(const Evaluation *e) {
    Rows rows = rows_of(e);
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
            store_set(e->result.store, row.at[1] + i * rows.along[1].strides[0],
                      (Estimate){{.integer = keys[i].place}, is_in_doubt ? INFINITY : 0});
        }
    }
    free(keys);
    return true;
}
