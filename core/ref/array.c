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
