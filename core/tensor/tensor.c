#include "tensor/tensor.h"

#include "base/mishap.h"
#include "tensor/loan.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Picking {
    Tensor *storage;
    Layout layout;
} Picking;

Tensor *tensor_without_bytes(DType dtype, int rank, const int64_t *shape, Diag *d) {
    if (rank < 0 || rank > MAX_RANK) {
        diag_fail(d, "a tensor has at most %d dimensions, not %d", MAX_RANK, rank);
        return NULL;
    }
    Tensor header = {.dtype = dtype, .rank = rank, .count = 1, .references = 1, .device = -1};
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

static char *allocate_bytes(const Tensor *tensor, Diag *d) {
    char *bytes = mem_try_alloc(tensor_byte_count(tensor), 1);
    if (!bytes)
        diag_fail(d, "not enough memory for a tensor of %zu bytes", tensor_byte_count(tensor));
    return bytes;
}

Tensor *tensor_new(DType dtype, int rank, const int64_t *shape, Diag *d) {
    Tensor *tensor = tensor_without_bytes(dtype, rank, shape, d);
    if (!tensor)
        return NULL;
    tensor->bytes = allocate_bytes(tensor, d);
    if (tensor->bytes)
        return tensor;
    free(tensor);
    return NULL;
}

Tensor *tensor_in_file(DType dtype, int rank, const int64_t *shape, Mapping *file, size_t offset,
                       Diag *d) {
    Tensor *tensor = tensor_without_bytes(dtype, rank, shape, d);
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
    if (tensor->lender)
        loan_end(tensor);
    if (tensor->picking)
        tensor_release(tensor->picking->storage);
    free(tensor->picking);
    if (tensor->mapping)
        mapping_release(tensor->mapping);
    else
        free(tensor->bytes);
    free(tensor);
}

static char *element(const Tensor *tensor, int64_t index) {
    return tensor->bytes + index * dtypes[tensor->dtype].bytes;
}

static bool pick_elements(const Tensor *storage, const Layout *layout, char *next, Diag *d) {
    size_t size = (size_t)dtypes[storage->dtype].bytes;
    if (!tensor_fetch(storage, d))
        return false;
    WALK(walk, layout, 1) {
        memcpy(next, element(storage, walk.at[0]), size);
        next += size;
    }
    return true;
}

static bool read_elements(const Tensor *tensor, char *bytes, Diag *d) {
    if (tensor->count == 0)
        return true;
    if (tensor->picking)
        return pick_elements(tensor->picking->storage, &tensor->picking->layout, bytes, d);
    if (tensor->lender)
        return loan_read(tensor, bytes, d);
    return diag_fail_as(d, FAIL_UNAVAILABLE, "the data of this call was not kept");
}

bool tensor_fetch(const Tensor *tensor, Diag *d) {
    if (tensor->bytes)
        return true;
    char *bytes = allocate_bytes(tensor, d);
    if (bytes && read_elements(tensor, bytes, d))
        ((Tensor *)tensor)->bytes = bytes;
    else
        free(bytes);
    return tensor->bytes != NULL;
}

static bool fetch_noting_failure(const Tensor *tensor) {
    Diag d = {0};
    if (!mishap_is_pending() && !tensor_fetch(tensor, &d) && d.failure != FAIL_INTERRUPTED)
        mishap_note("%.700s", d.message);
    return tensor->bytes != NULL;
}

bool tensor_fetch_or_note(const Tensor *tensor) {
    return tensor->bytes || fetch_noting_failure(tensor);
}

bool tensor_keep(Tensor *tensor, Diag *d) {
    if (!tensor_fetch(tensor, d))
        return false;
    if (tensor->lender)
        loan_end(tensor);
    return true;
}

void tensor_page_out(const Tensor *tensor) {
    if (tensor->lender) {
        free(tensor->bytes);
        ((Tensor *)tensor)->bytes = NULL;
    }
    if (tensor->mapping)
        mapping_page_out(tensor->bytes, tensor_byte_count(tensor));
}

size_t tensor_byte_count(const Tensor *tensor) {
    return (size_t)tensor->count * (size_t)dtypes[tensor->dtype].bytes;
}

Number tensor_get(const Tensor *tensor, int64_t index) {
    static const char zero[2 * sizeof(double)];
    return number_load(tensor->dtype, tensor_fetch_or_note(tensor) ? element(tensor, index) : zero);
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
    if (a == b)
        return true;
    if (!tensor_same_type(a, b) || !tensor_fetch_or_note(a) || !tensor_fetch_or_note(b))
        return false;
    if (memcmp(a->bytes, b->bytes, tensor_byte_count(a)) == 0)
        return true;
    for (int64_t i = 0; i < a->count; i++)
        if (!number_same_bits(tensor_get(a, i), tensor_get(b, i)))
            return false;
    return true;
}

Tensor *tensor_gather_later(Tensor *storage, const Layout *layout, Diag *d) {
    Tensor *picked = tensor_without_bytes(storage->dtype, layout->rank, layout->shape, d);
    if (picked) {
        picked->picking = mem_alloc(sizeof(Picking));
        *picked->picking = (Picking){tensor_share(storage), *layout};
    }
    return picked;
}

Tensor *tensor_gather(Tensor *storage, const Layout *layout, Diag *d) {
    bool is_whole = layout->offset == 0 && layout_is_row_major(layout) &&
                    has_shape(storage, layout->rank, layout->shape);
    if (is_whole)
        return tensor_fetch(storage, d) ? tensor_share(storage) : NULL;
    Tensor *picked = tensor_new(storage->dtype, layout->rank, layout->shape, d);
    if (!picked || pick_elements(storage, layout, picked->bytes, d))
        return picked;
    tensor_release(picked);
    return NULL;
}

void tensor_scatter(Tensor *storage, const Layout *layout, const Tensor *elements) {
    int64_t next = 0;
    if (!tensor_fetch_or_note(elements))
        return;
    WALK(walk, layout, 1)
        memcpy(element(storage, walk.at[0]), element(elements, next++),
               (size_t)dtypes[storage->dtype].bytes);
}

Tensor *tensor_unpack(const Tensor *packed, Diag *d) {
    Layout layout = tensor_layout(packed);
    layout.shape[layout.rank - 1] *= 2;
    DType dtype = dtypes[packed->dtype].unpacked;
    Tensor *numbers =
        tensor_fetch(packed, d) ? tensor_new(dtype, layout.rank, layout.shape, d) : NULL;
    for (int64_t i = 0; numbers && i < numbers->count; i++)
        numbers->bytes[i] = (char)((uint8_t)packed->bytes[i / 2] >> i % 2 * 4 & 15);
    return numbers;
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
    bool was_fetched = tensor->lender && tensor->bytes;
    if (tensor_fetch_or_note(tensor))
        wire_put(wire, tensor->bytes, tensor_byte_count(tensor));
    else
        wire->broken = true;
    if (!was_fetched)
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
