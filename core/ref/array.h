/* array.h: the reference's arrays. Private to ref/.
 *
 * The result of an elementwise step is only a recipe, until something needs its elements. Then it
 * is computed in one job, together with the recipes behind it. */
#pragma once
#include "ref/engine.h"
#include "ref/jobs/formula.h"

/* What all the arrays of one walk share. */
typedef struct Context {
    Engine *engine, *host; /* the same, unless the first is remote */
    ErrorModel model;
    bool tracks_bounds;
} Context;

typedef struct Recipe Recipe;

/* One storage. A complex element takes two cells. */
typedef struct Store {
    int references;
    Context *context;
    Engine *engine;
    int64_t count; /* of cells */
    DType format;  /* real. Between the steps of an op, floats are held as f64 */
    bool has_bounds;
    bool holds_doubts; /* its values are a target's, and its bounds those of STEP_ADOPT */
    char *values;      /* NULL while it is a recipe */
    Memory own, bounds;
    Tensor *tensor; /* unless NULL, the values lie in it, until they are written */
    struct Store *next_borrower;
    Recipe *recipe;
} Store;

typedef struct Array {
    DType dtype;
    Layout layout;
    Store *store;
} Array;

/* array.c. What gives a Store gives a new reference, or NULL on failure. */

/* Its contents are undefined. */
Store *store_new(Context *context, Engine *engine, int64_t count, DType format, bool has_bounds,
                 Diag *d);
Store *store_from_tensor(Context *context, Engine *engine, const Tensor *tensor, Diag *d);
Store *store_moved(Store *store, Engine *engine,
                   Diag *d); /* takes over a computed store, or NULL */
bool store_make_writable(Store *store, bool needs_bounds, Diag *d);
void store_drop_bounds(Store *store);
Store *store_share(Store *store);
void store_release(Store *store); /* accepts NULL */

void array_release(Array *array);
#define ScopedArray RELEASED_BY(array_release) Array

Array array_dense(DType dtype, const Layout *shape, Store *store);
Array array_of_tensor(Context *context, const Tensor *tensor, Diag *d); /* holds a new reference */
Array array_part(const Array *array, int part);                         /* as a real array */
bool array_fills_its_store(const Array *array);                         /* in row-major order */
/* Of a real array whose store is computed, broadcast to `shape`. */
View array_view(const Array *array, const Layout *shape);
DType wide_format(DType dtype); /* for the result of a step */

/* Merges the dims of `shape` that all the strides run through evenly, and changes those to match.
 */
Space space_of(const Layout *shape, int64_t *const *strides, int count);

/* For the primitives that only the host has. The store is a computed one of the host's. */
static inline Estimate store_get(const Store *store, int64_t at) {
    return view_get(&(View){store->values, (double *)store->bounds.start, store->format}, at);
}
static inline void store_set(Store *store, int64_t at, Estimate x) {
    view_set(&(View){store->values, (double *)store->bounds.start, store->format}, at, x);
}

/* recipe.c */

/* The dense result of a step on real operands, which broadcast to `shape`. A STEP_LOAD without
 * operands counts from 0. */
Store *store_of_step(Context *context, const Action *action, const Layout *shape,
                     const Array *operands, int count, Diag *d);
Store *store_of_constant(Context *context, DType dtype, const Layout *shape, Estimate x, Diag *d);
Layout store_shape(const Store *store); /* dense; that of its recipe, if it has one */
bool store_compute(Store *store, Diag *d);
void recipe_free(Recipe *recipe);

/* The same elements in a computed store, with a reference to it. That is NULL on failure. */
Array array_resolved(const Array *array, Diag *d);
/* For a factor of a product. If the array's last step is only that it may have been rounded, takes
 * the relative error of that out of the bounds, and gives it in `roundings`. */
Array array_before_roundings(const Array *array, Leeway *roundings, Diag *d);

/* Writes `from`, broadcast, to a writable array. Where the two share a store, they must lie alike.
 * Unless `last` is NULL, that step is applied first, to `from` and to what `to` holds. */
bool array_assign(const Array *to, const Array *from, const Action *last, Diag *d);
/* A dense copy in `format`, with a reference to its store. That is NULL on failure. */
Array array_copied(const Array *array, DType format, Diag *d);
Array array_on_host(const Array *array,
                    Diag *d); /* as array_resolved, with a store of the host's */
Tensor *array_read(const Array *array, Diag *d);
Tensor *array_read_bounds(const Array *array, Diag *d);
