#include "ref/array.h"

#include <stdlib.h>

static Store *new_store(Store model) {
    Store *store = mem_alloc(sizeof *store);
    *store = model;
    store->references = 1;
    return store;
}

static Store *or_released(Store *store, bool ok) {
    if (!ok)
        store_release(store);
    return ok ? store : NULL;
}

static size_t value_bytes(const Store *store) {
    return (size_t)store->count * (size_t)dtypes[store->format].bytes;
}

static bool allocate_values(Store *store, Diag *d) {
    store->own =
        engine_allocate(store->engine, store->count, (size_t)dtypes[store->format].bytes, d);
    return (store->values = store->own.start) != NULL;
}

Store *store_new(Context *context, Engine *engine, int64_t count, DType format, bool has_bounds,
                 Diag *d) {
    has_bounds &= context->tracks_bounds;
    Store *store = new_store((Store){0, context, engine, count, format, has_bounds});
    bool ok = allocate_values(store, d);
    if (ok && has_bounds)
        store->bounds = engine_allocate(engine, count, sizeof(double), d);
    return or_released(store, ok && (!has_bounds || store->bounds.start));
}

static bool upload_tensor(Store *store, const Tensor *tensor, Diag *d) {
    Engine *host = store->context->host;
    const char *bytes = allocate_values(store, d) ? host->kind->find(host, tensor, d) : NULL;
    return bytes &&
           store->engine->kind->upload(store->engine, store->values, bytes, value_bytes(store), d);
}

Store *store_from_tensor(Context *context, Engine *engine, const Tensor *tensor, Diag *d) {
    Store *store = new_store((Store){0, context, engine, tensor->count * dtype_parts(tensor->dtype),
                                     dtype_part(tensor->dtype)});
    Diag own = {0};
    store->values = engine->kind->find(engine, tensor, &own);
    if (own.failure)
        *d = own;
    if (!store->values)
        return or_released(store, !own.failure && upload_tensor(store, tensor, d));
    store->tensor = tensor_share((Tensor *)tensor);
    store->next_borrower = engine->borrowers;
    return engine->borrowers = store;
}

Store *store_moved(Store *store, Engine *engine, Diag *d) {
    if (!store || store->engine == engine)
        return store;
    Engine *remote = engine->kind->is_remote ? engine : store->engine;
    Store *moved =
        store_new(store->context, engine, store->count, store->format, store->has_bounds, d);
    for (int k = 0; moved && k <= store->has_bounds; k++) {
        char *to = k ? moved->bounds.start : moved->values;
        const char *from = k ? store->bounds.start : store->values;
        size_t bytes = k ? (size_t)store->count * sizeof(double) : value_bytes(store);
        moved = or_released(moved, remote == engine
                                       ? remote->kind->upload(remote, to, from, bytes, d)
                                       : remote->kind->download(remote, to, from, bytes, d));
    }
    store_release(store);
    return moved;
}

/* Its memory goes back once no store reads it, so that a walk never holds all the weights. */
static void drop_tensor(Store *store) {
    bool has_other_reader = false;
    for (Store **link = &store->engine->borrowers; store->tensor && *link;) {
        has_other_reader |= *link != store && (*link)->tensor == store->tensor;
        if (*link == store)
            *link = store->next_borrower;
        else
            link = &(*link)->next_borrower;
    }
    if (store->tensor && !has_other_reader)
        tensor_page_out(store->tensor);
    tensor_release(store->tensor);
    store->tensor = NULL;
}

bool store_make_writable(Store *store, bool needs_bounds, Diag *d) {
    needs_bounds &= store->context->tracks_bounds;
    store->holds_doubts = false;
    if (!store_compute(store, d))
        return false;
    if (!store->tensor && (store->has_bounds || !needs_bounds))
        return true;
    Layout flat = layout_dense(1, &store->count);
    ScopedArray copy = {
        store->format, flat,
        store_new(store->context, store->engine, store->count, store->format, needs_bounds, d)};
    if (!copy.store || !array_assign(&copy, &(Array){store->format, flat, store}, NULL, d))
        return false;
    drop_tensor(store);
    Store old = *store;
    *store = *copy.store;
    store->references = old.references;
    *copy.store = old;
    copy.store->references = 1;
    return true;
}

void store_drop_bounds(Store *store) {
    engine_release(store->engine, &store->bounds);
    store->has_bounds = false;
}

Store *store_share(Store *store) {
    store->references++;
    return store;
}

void store_release(Store *store) {
    if (!store || --store->references > 0)
        return;
    drop_tensor(store);
    recipe_free(store->recipe);
    engine_release(store->engine, &store->own);
    engine_release(store->engine, &store->bounds);
    free(store);
}

void array_release(Array *array) {
    store_release(array->store);
    array->store = NULL;
}

Array array_dense(DType dtype, const Layout *shape, Store *store) {
    return (Array){dtype, layout_dense(shape->rank, shape->shape), store};
}

Array array_of_tensor(Context *context, const Tensor *tensor, Diag *d) {
    return (Array){tensor->dtype, tensor_layout(tensor),
                   store_from_tensor(context, context->engine, tensor, d)};
}

Array array_part(const Array *array, int part) {
    Array real = *array;
    if (!dtype_is_complex(array->dtype))
        return real;
    real.dtype = dtype_part(array->dtype);
    real.layout.offset = 2 * array->layout.offset + part;
    for (int dim = 0; dim < real.layout.rank; dim++)
        real.layout.strides[dim] *= 2;
    return real;
}

bool array_fills_its_store(const Array *array) {
    return array->layout.offset == 0 && layout_is_row_major(&array->layout) &&
           layout_count(&array->layout) * dtype_parts(array->dtype) == array->store->count;
}

View array_view(const Array *array, const Layout *shape) {
    Layout layout = layout_broadcast(&array->layout, shape->rank, shape->shape);
    const Store *store = array->store;
    View view = {store->values, (double *)store->bounds.start, store->format, layout.offset};
    memcpy(view.strides, layout.strides, sizeof view.strides);
    return view;
}

DType wide_format(DType dtype) {
    return dtype_is_integral(dtype) ? dtype : F64;
}

Space space_of(const Layout *shape, int64_t *const *strides, int count) {
    Space space = {.count = layout_count(shape)};
    for (int dim = 0; dim < shape->rank; dim++) {
        int64_t size = shape->shape[dim];
        bool merges = space.rank > 0;
        for (int k = 0; merges && k < count; k++)
            merges = strides[k][space.rank - 1] == strides[k][dim] * size;
        if (size == 1)
            continue;
        space.rank += !merges;
        space.shape[space.rank - 1] = size * (merges ? space.shape[space.rank - 1] : 1);
        for (int k = 0; k < count; k++)
            strides[k][space.rank - 1] = strides[k][dim];
    }
    return space;
}

Array array_copied(const Array *array, DType format, Diag *d) {
    Context *context = array->store->context;
    int64_t cells = layout_count(&array->layout) * dtype_parts(array->dtype);
    Array copy = array_dense(
        array->dtype, &array->layout,
        store_new(context, array->store->engine, cells, format, array->store->has_bounds, d));
    if (copy.store && !array_assign(&copy, array, NULL, d))
        array_release(&copy);
    return copy;
}

Array array_on_host(const Array *array, Diag *d) {
    Array resolved = array_resolved(array, d);
    if (!resolved.store || !resolved.store->engine->kind->is_remote)
        return resolved;
    bool is_most = layout_count(&resolved.layout) >= resolved.store->count / 2;
    Array own = is_most ? resolved : array_copied(&resolved, resolved.store->format, d);
    if (!is_most)
        array_release(&resolved);
    own.store = store_moved(own.store, array->store->context->host, d);
    return own;
}

/* On the host it is written straight into the tensor. */
static bool read_into(Tensor *tensor, const Array *array, Diag *d) {
    Engine *engine = array->store->engine;
    Store direct = {1, array->store->context, engine, .format = dtype_part(tensor->dtype),
                    .values = tensor->bytes};
    if (!engine->kind->is_remote)
        return array_assign(&(Array){tensor->dtype, tensor_layout(tensor), &direct}, array, NULL,
                            d);
    ScopedArray copy = array_copied(array, direct.format, d);
    return copy.store && engine->kind->download(engine, tensor->bytes, copy.store->values,
                                                tensor_byte_count(tensor), d);
}

Tensor *array_read(const Array *array, Diag *d) {
    ScopedTensor *tensor = tensor_new(array->dtype, array->layout.rank, array->layout.shape, d);
    return tensor && read_into(tensor, array, d) ? tensor_share(tensor) : NULL;
}

Tensor *array_read_bounds(const Array *array, Diag *d) {
    ScopedArray resolved = array_resolved(array, d);
    if (!resolved.store || !resolved.store->has_bounds)
        return resolved.store ? tensor_new(F64, array->layout.rank, array->layout.shape, d) : NULL;
    const Store *own = resolved.store;
    Store bounds = {1, own->context, own->engine, own->count, F64, .values = own->bounds.start};
    Array parts[2];
    for (int part = 0; part < 2; part++)
        parts[part] = array_part(
            &(Array){dtype_is_complex(array->dtype) ? C128 : F64, resolved.layout, &bounds}, part);
    if (!dtype_is_complex(array->dtype))
        return array_read(&parts[0], d);
    Action widest = {STEP_ARITHMETIC, F64, F64, P_MAX};
    ScopedArray both = array_dense(
        F64, &array->layout, store_of_step(own->context, &widest, &array->layout, parts, 2, d));
    return both.store ? array_read(&both, d) : NULL;
}
