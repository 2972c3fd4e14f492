#include "tensor/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Tensor *new_header(DType dtype, int rank, const int64_t *shape, Diag *d) {
    if (rank < 0 || rank > MAX_RANK) {
        diag_fail(d, "a tensor has at most %d dimensions, not %d", MAX_RANK, rank);
        return NULL;
    }
    Tensor header = {.dtype = dtype, .rank = rank, .count = 1, .references = 1};
    int64_t bytes = dtypes[dtype].bytes;
    for (int dim = 0; dim < rank; dim++) {
        if (shape[dim] < 0 || __builtin_mul_overflow(bytes, shape[dim] ? shape[dim] : 1, &bytes)) {
            diag_fail(d, "a tensor's size is negative, or its sizes overflow 64 bits");
            return NULL;
        }
        header.shape[dim] = shape[dim];
        header.count *= shape[dim];
    }
    return memcpy(mem_alloc(sizeof header), &header, sizeof header);
}

Tensor *tensor_new(DType dtype, int rank, const int64_t *shape, Diag *d) {
    Tensor *tensor = new_header(dtype, rank, shape, d);
    if (!tensor)
        return NULL;
    tensor->bytes = mem_try_alloc(tensor_byte_count(tensor), 1);
    if (tensor->bytes)
        return tensor;
    diag_fail(d, "not enough memory for a tensor of %zu bytes", tensor_byte_count(tensor));
    free(tensor);
    return NULL;
}

Tensor *tensor_in_file(DType dtype, int rank, const int64_t *shape, Mapping *file, size_t offset,
                       Diag *d) {
    Tensor *tensor = new_header(dtype, rank, shape, d);
    if (!tensor)
        return NULL;
    if (offset > file->length || tensor_byte_count(tensor) > file->length - offset) {
        diag_fail(d, "the file is truncated: its header promises %zu bytes of data",
                  tensor_byte_count(tensor));
        free(tensor);
        return NULL;
    }
    tensor->bytes = (char *)file->bytes + offset;
    tensor->mapping = file;
    file->references++;
    return tensor;
}

Tensor *tensor_share(Tensor *tensor) {
    if (tensor)
        tensor->references++;
    return tensor;
}

void tensor_release(Tensor *tensor) {
    if (!tensor || --tensor->references > 0)
        return;
    if (tensor->mapping)
        mapping_release(tensor->mapping);
    else
        free(tensor->bytes);
    free(tensor);
}

void tensor_page_out(const Tensor *tensor) {
    if (tensor->mapping)
        mapping_page_out(tensor->bytes, tensor_byte_count(tensor));
}

size_t tensor_byte_count(const Tensor *tensor) {
    return (size_t)tensor->count * (size_t)dtypes[tensor->dtype].bytes;
}

static char *element(const Tensor *tensor, int64_t index) {
    return tensor->bytes + index * dtypes[tensor->dtype].bytes;
}

Number tensor_get(const Tensor *tensor, int64_t index) {
    return number_load(tensor->dtype, element(tensor, index));
}

void tensor_set(Tensor *tensor, int64_t index, Number number) {
    number_store(tensor->dtype, element(tensor, index), number);
}

Layout tensor_layout(const Tensor *tensor) {
    return layout_dense(tensor->rank, tensor->shape);
}

static bool has_shape(const Tensor *tensor, int rank, const int64_t *shape) {
    return tensor->rank == rank && memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

bool tensor_same_type(const Tensor *a, const Tensor *b) {
    return a->dtype == b->dtype && has_shape(a, b->rank, b->shape);
}

bool tensor_same_bits(const Tensor *a, const Tensor *b) {
    if (!tensor_same_type(a, b))
        return false;
    if (memcmp(a->bytes, b->bytes, tensor_byte_count(a)) == 0)
        return true;
    for (int64_t i = 0; i < a->count; i++)
        if (!number_same_bits(tensor_get(a, i), tensor_get(b, i)))
            return false;
    return true;
}

Tensor *tensor_gather(Tensor *storage, const Layout *layout, Diag *d) {
    if (layout->offset == 0 && layout_is_row_major(layout) &&
        has_shape(storage, layout->rank, layout->shape))
        return tensor_share(storage);
    Tensor *picked = tensor_new(storage->dtype, layout->rank, layout->shape, d);
    if (!picked)
        return NULL;
    int64_t next = 0;
    WALK(walk, layout, 1)
        memcpy(element(picked, next++), element(storage, walk.at[0]),
               (size_t)dtypes[storage->dtype].bytes);
    return picked;
}

void tensor_scatter(Tensor *storage, const Layout *layout, const Tensor *elements) {
    int64_t next = 0;
    WALK(walk, layout, 1)
        memcpy(element(storage, walk.at[0]), element(elements, next++),
               (size_t)dtypes[storage->dtype].bytes);
}

static void print_list(Text *out, int count, const int64_t *numbers) {
    text_puts(out, "[");
    for (int i = 0; i < count; i++)
        text_printf(out, "%s%" PRId64, i ? ", " : "", numbers[i]);
    text_puts(out, "]");
}

void tensor_print_type(Text *out, const Tensor *tensor) {
    text_puts(out, dtype_name(tensor->dtype));
    print_list(out, tensor->rank, tensor->shape);
}

void tensor_print_index(Text *out, int rank, const int64_t *shape, int64_t flat) {
    int64_t index[MAX_RANK];
    for (int dim = rank - 1; dim >= 0; dim--) {
        index[dim] = flat % shape[dim];
        flat /= shape[dim];
    }
    print_list(out, rank, index);
}

static void print_nested(Text *out, const Tensor *tensor, int dim, int64_t *next) {
    if (dim == tensor->rank) {
        number_print(out, tensor_get(tensor, (*next)++), tensor->dtype);
        return;
    }
    text_puts(out, "[");
    for (int64_t i = 0; i < tensor->shape[dim]; i++) {
        text_puts(out, i ? ", " : "");
        print_nested(out, tensor, dim + 1, next);
    }
    text_puts(out, "]");
}

void tensor_print_literal(Text *out, const Tensor *tensor) {
    int64_t next = 0;
    print_nested(out, tensor, 0, &next);
}

void tensor_send(Wire *wire, const Tensor *tensor) {
    wire_put_int(wire, tensor ? (int64_t)tensor->dtype : -1);
    if (!tensor)
        return;
    wire_put_int(wire, tensor->rank);
    wire_put(wire, tensor->shape, (size_t)tensor->rank * sizeof *tensor->shape);
    wire_put(wire, tensor->bytes, tensor_byte_count(tensor));
    tensor_page_out(tensor);
}

Tensor *tensor_receive(Wire *wire, Diag *d) {
    int64_t dtype = wire_get_int(wire), shape[MAX_RANK];
    if (dtype < 0)
        return NULL;
    int64_t rank = wire_get_int(wire);
    if (dtype >= DTYPE_COUNT || rank < 0 || rank > MAX_RANK)
        wire->broken = true;
    if (wire->broken)
        return NULL;
    wire_get(wire, shape, (size_t)rank * sizeof *shape);
    Tensor *tensor = tensor_new((DType)dtype, (int)rank, shape, d);
    if (tensor)
        wire_get(wire, tensor->bytes, tensor_byte_count(tensor));
    else
        wire->broken = true;
    return tensor;
}
