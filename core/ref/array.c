#include "ref/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool fail_memory(int64_t count, Diag *d) {
    return diag_fail(d, "not enough memory for the reference to hold %" PRId64 " elements", count);
}

Cell tensor_cell(const Tensor *tensor, int64_t at) {
    if (tensor->dtype == F32 && tensor->bytes) {
        float real;
        memcpy(&real, tensor->bytes + at * (int64_t)sizeof real, sizeof real);
        return (Cell){.real = real};
    }
    if (!dtype_is_complex(tensor->dtype))
        return cell_of(tensor_get(tensor, at));
    Number number = tensor_get(tensor, at / 2);
    return (Cell){.real = at % 2 ? number.im : number.re};
}

static void drop_tensor(Store *store) {
    if (store->tensor)
        tensor_page_out(store->tensor);
    tensor_release(store->tensor);
    store->tensor = NULL;
}

bool store_make_writable(Store *store, bool has_bounds, Diag *d) {
    if (!store->cells) {
        store->cells = mem_try_alloc((size_t)store->count, sizeof(Cell));
        if (!store->cells)
            return fail_memory(store->count, d);
        for (int64_t at = 0; store->tensor && at < store->count; at++)
            store->cells[at] = tensor_cell(store->tensor, at);
        drop_tensor(store);
    }
    if (has_bounds && !store->bounds)
        store->bounds = mem_try_alloc((size_t)store->count, sizeof(double));
    return !has_bounds || store->bounds || fail_memory(store->count, d);
}

static Store *new_store(Store model, bool is_writable, bool has_bounds, Diag *d) {
    Store *store = mem_alloc(sizeof *store);
    *store = model;
    store->references = 1;
    if (!is_writable || store_make_writable(store, has_bounds, d))
        return store;
    store_release(store);
    return NULL;
}

Store *store_new(int64_t count, bool has_bounds, Diag *d) {
    return new_store((Store){.count = count}, true, has_bounds, d);
}

Store *store_from_tensor(Tensor *tensor, Diag *d) {
    const int64_t most_copied = 1 << 16;
    if (!tensor_fetch(tensor, d))
        return NULL;
    Store model = {.tensor = tensor_share(tensor),
                   .count = tensor->count * dtype_parts(tensor->dtype)};
    return new_store(model, model.count <= most_copied, false, d);
}

Store *store_share(Store *store) {
    store->references++;
    return store;
}

void store_release(Store *store) {
    if (!store || --store->references > 0)
        return;
    drop_tensor(store);
    free(store->cells);
    free(store->bounds);
    free(store);
}

bool array_fills_its_store(const Array *array) {
    return array->layout.offset == 0 && layout_is_row_major(&array->layout) &&
           layout_count(&array->layout) * dtype_parts(array->dtype) == array->store->count;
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
