#include "tensor/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Header {
    DType dtype;
    bool is_big_endian, is_column_major;
    int rank;
    int64_t shape[MAX_RANK];
} Header;

/* The header is a Python dict. Returns the start of a key's value, or "". */
static const char *find_value(const char *dict, const char *key) {
    const char *at = strstr(dict, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_dtype(const char *value, Header *header, Diag *d) {
    if ((value[0] != '\'' && value[0] != '"') || !value[1])
        return diag_fail(d, "its header gives no plain dtype");
    header->is_big_endian = value[1] == '>';
    const char *code = value + 1 + (strchr("<>|=", value[1]) != NULL);
    size_t length = strcspn(code, "'\"");
    for (header->dtype = 0; header->dtype < DTYPE_COUNT; header->dtype++) {
        const char *name = dtypes[header->dtype].npy_name;
        if (name && strlen(name) == length && memcmp(name, code, length) == 0)
            return true;
    }
    return diag_fail(d, "its dtype '%.*s' is not one that tgdb has", (int)length, code);
}

static bool parse_shape(const char *value, Header *header, Diag *d) {
    if (*value++ != '(')
        return diag_fail(d, "its header gives no shape");
    while (*(value += strspn(value, " ,L")) != ')') {
        if (!isdigit((unsigned char)*value) || header->rank == MAX_RANK)
            return diag_fail(d, "its shape is not a tuple of at most %d sizes", MAX_RANK);
        char *end;
        header->shape[header->rank++] = strtoll(value, &end, 10);
        value = end;
    }
    return true;
}

static bool read_header(const Mapping *file, Header *header, size_t *data_offset, Diag *d) {
    if (file->length < 12 || memcmp(file->bytes, "\x93NUMPY", 6) != 0)
        return diag_fail(d, "it is not a .npy file");
    int version = file->bytes[6];
    if (version < 1 || version > 3)
        return diag_fail(d, ".npy version %d is not known", version);
    size_t start = version == 1 ? 10 : 12, length = 0;
    memcpy(&length, file->bytes + 8, start - 8);
    if (length > file->length - start)
        return diag_fail(d, "the file is truncated within its header");
    *data_offset = start + length;
    ScopedArena scratch = {0};
    const char *dict = arena_strndup(&scratch, (const char *)file->bytes + start, length);
    header->is_column_major = str_starts_with(find_value(dict, "fortran_order"), "True");
    return parse_dtype(find_value(dict, "descr"), header, d) &&
           parse_shape(find_value(dict, "shape"), header, d);
}

static Tensor *swap_bytes(const Tensor *stored, Diag *d) {
    Tensor *swapped = tensor_new(stored->dtype, stored->rank, stored->shape, d);
    size_t last = (size_t)dtypes[dtype_part(stored->dtype)].bytes - 1;
    for (size_t i = 0; swapped && i < tensor_byte_count(stored); i++)
        swapped->bytes[i] = stored->bytes[i ^ last];
    return swapped;
}

static Tensor *from_column_major(Tensor *stored, Diag *d) {
    Layout layout = tensor_layout(stored);
    int64_t stride = 1;
    for (int dim = 0; dim < layout.rank; dim++) {
        layout.strides[dim] = stride;
        stride *= layout.shape[dim];
    }
    return tensor_gather(stored, &layout, d);
}

static Tensor *superseding(Tensor *old, Tensor *new) {
    tensor_release(old);
    return new;
}

Tensor *npy_read(Mapping *file, Diag *d) {
    Header header = {0};
    size_t offset = 0;
    if (!read_header(file, &header, &offset, d))
        return NULL;
    Tensor *tensor = tensor_in_file(header.dtype, header.rank, header.shape, file, offset, d);
    if (tensor && header.is_big_endian)
        tensor = superseding(tensor, swap_bytes(tensor, d));
    if (tensor && header.is_column_major)
        tensor = superseding(tensor, from_column_major(tensor, d));
    return tensor;
}
