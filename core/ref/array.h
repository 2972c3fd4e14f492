/* array.h: the reference's memory, and the primitives' view of it. Private to ref/. */
#pragma once
#include "ref/bound.h"

/* One storage in wide arithmetic. A complex element takes two cells. */
typedef struct Store {
    int references;
    Cell *cells;
    Tensor
        *tensor; /* in place of cells: a large input is read where it lies, until it is written */
    double *bounds; /* NULL when bounds are not tracked, or all are 0 */
    int64_t count;  /* of cells */
} Store;

Store *store_new(int64_t count, bool has_bounds, Diag *d);
Store *store_from_tensor(Tensor *tensor, Diag *d);
bool store_make_writable(Store *store, bool has_bounds, Diag *d);
Store *store_share(Store *store);
void store_release(Store *store); /* accepts NULL */

Cell tensor_cell(const Tensor *tensor, int64_t at);

static inline Cell store_cell(const Store *store, int64_t at) {
    return store->cells ? store->cells[at] : tensor_cell(store->tensor, at);
}
static inline Estimate store_get(const Store *store, int64_t at) {
    return (Estimate){store_cell(store, at), store->bounds ? store->bounds[at] : 0};
}
static inline void store_set(Store *store, int64_t at, Estimate x) {
    store->cells[at] = x.value;
    if (store->bounds && store->bounds[at] != x.bound) /* pages of zeros then take no memory */
        store->bounds[at] = x.bound;
}

typedef struct Array {
    DType dtype;
    Layout layout;
    Store *store;
} Array;

/* Copies one element, of any dtype. */
static inline void array_move(const Array *to, int64_t to_at, const Array *from, int64_t from_at) {
    for (int parts = dtype_parts(to->dtype), part = 0; part < parts; part++)
        store_set(to->store, to_at * parts + part, store_get(from->store, from_at * parts + part));
}
bool array_fills_its_store(const Array *array);      /* in row-major order */
void array_copy(const Array *to, const Array *from); /* broadcasts `from` */
void array_mark_open(const Array *array, int64_t at);

bool array_is_within_an_ulp(const Array *array); /* by its bounds */
/* Gives bounds to a whole storage that tgdb did not compute: open ones, or a generous guess. */
void array_bound_opaque(const Array *array, bool is_open, ErrorModel *model);

/* One primitive at work. The result is new, zeroed and row-major. */
typedef struct Evaluation {
    const Node *node;
    const Array *operands;
    Array result;
    ErrorModel *model;
    Diag *diag;
} Evaluation;

typedef bool Evaluator(const Evaluation *e);

Evaluator evaluate_arithmetic, evaluate_cast, evaluate_where, evaluate_check, evaluate_complex,
    evaluate_part, evaluate_const, evaluate_iota;
Evaluator evaluate_copy, evaluate_cat, evaluate_gather, evaluate_scatter;
Evaluator evaluate_reduce, evaluate_scan, evaluate_argmax, evaluate_argsort;
Evaluator evaluate_matmul;
