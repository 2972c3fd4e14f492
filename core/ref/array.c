#include "ref/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool fail_memory(int64_t count, Diag *d) {
    return diag_fail(d, "not enough memory for the reference to hold %" PRId64 " elements", count);
}

bool store_add_bounds(Store *store, Diag *d) {
    if (!store->bounds)
        store->bounds = mem_try_alloc((size_t)store->count, sizeof(double));
    return store->bounds || fail_memory(store->count, d);
}

Store *store_new(int64_t count, bool has_bounds, Diag *d) {
    Store *store = mem_alloc(sizeof *store);
    *store = (Store){1, mem_try_alloc((size_t)count, sizeof(Cell)), NULL, count};
    if ((store->cells || fail_memory(count, d)) && (!has_bounds || store_add_bounds(store, d)))
        return store;
    store_release(store);
    return NULL;
}

Store *store_from_tensor(const Tensor *tensor, Diag *d) {
    int parts = dtype_parts(tensor->dtype);
    Store *store = store_new(tensor->count * parts, false, d);
    for (int64_t i = 0; store && i < tensor->count; i++) {
        Number number = tensor_get(tensor, i);
        store->cells[i * parts] = cell_of(number);
        if (parts == 2)
            store->cells[i * parts + 1].real = number.im;
    }
    return store;
}

void store_release(Store *store) {
    if (!store || --store->references > 0)
        return;
    free(store->cells);
    free(store->bounds);
    free(store);
}

void array_copy(const Array *to, const Array *from) {
    Layout layouts[] = {to->layout,
                        layout_broadcast(&from->layout, to->layout.rank, to->layout.shape)};
    WALK(walk, layouts, 2)
        array_move(to, walk.at[0], from, walk.at[1]);
}

void array_mark_open(const Array *array, int64_t at) {
    for (int parts = dtype_parts(array->dtype), part = 0; array->store->bounds && part < parts;
         part++)
        array->store->bounds[at * parts + part] = array->dtype == BOOL ? 1 : INFINITY;
}

bool array_is_within_an_ulp(const Array *array) {
    int parts = dtype_parts(array->dtype);
    if (!array->store->bounds)
        return true;
    WALK(walk, &array->layout, 1) {
        for (int part = 0; part < parts; part++) {
            Estimate x = store_get(array->store, walk.at[0] * parts + part);
            if (x.bound >
                (dtype_is_integral(array->dtype) ? 0 : ulp_of(array->dtype, x.value.real)))
                return false;
        }
    }
    return true;
}

static double root_mean_square(const Store *store) {
    double squares = 0;
    for (int64_t at = 0; at < store->count; at++)
        squares +=
            isfinite(store->cells[at].real) ? store->cells[at].real * store->cells[at].real : 0;
    return sqrt(squares / (double)store->count);
}

void array_bound_opaque(const Array *array, bool is_open, ErrorModel *model) {
    Store *store = array->store;
    DType dtype = dtype_part(array->dtype);
    bool is_guessed = store->bounds && dtype_is_float(dtype);
    double scale = is_guessed ? root_mean_square(store) : 0;
    for (int64_t at = 0; store->bounds && at < store->count; at++) {
        if (is_guessed)
            store_set(store, at, estimate_opaque(model, dtype, store->cells[at].real, scale));
        if (is_open)
            store->bounds[at] = dtype == BOOL ? 1 : INFINITY;
    }
}
