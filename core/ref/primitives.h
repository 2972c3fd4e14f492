/* primitives.h: what each primitive computes. Private to ref/. */
#pragma once
#include "ir/prim.h"
#include "ref/array.h"
#include "ref/ref.h"

/* One primitive at work. */
typedef struct Evaluation {
    const Node *node;
    const Array *operands;
    DType dtype;  /* of the result */
    Layout shape; /* of the result, row-major */
    Context *context;
    const RefOptions *options;
    const Node *op; /* the node of the graph that it is a step of */
    Diag *diag;
} Evaluation;

/* Gives the result's store, or NULL on failure. */
typedef Store *Evaluator(const Evaluation *e);

Evaluator evaluate_primitive; /* any of those below */
Evaluator evaluate_arithmetic, evaluate_cast, evaluate_where, evaluate_check, evaluate_complex,
    evaluate_part, evaluate_const, evaluate_iota;
Evaluator evaluate_copy, evaluate_cat, evaluate_gather, evaluate_reduce, evaluate_matmul;

/* These run on the host alone. Their operands are there, and `result` is to be filled. */
typedef bool HostEvaluator(const Evaluation *e, const Array *result);

HostEvaluator evaluate_scatter, evaluate_scan, evaluate_argmax, evaluate_argsort,
    evaluate_integer_matmul;

/* A new store for the result, on `engine`. */
static inline Array result_array(const Evaluation *e, Engine *engine, bool has_bounds) {
    int64_t cells = layout_count(&e->shape) * dtype_parts(e->dtype);
    return (Array){
        e->dtype, e->shape,
        store_new(e->context, engine, cells, wide_format(e->dtype), has_bounds, e->diag)};
}

/* The rows of a real, computed array that run along `dims`. */
struct Rows rows_along(const Array *array, DimSet dims);

/* Runs an opaque node, and sets `results` to a store for each of its results. */
bool evaluate_opaque(const Evaluation *e, Store **results);
