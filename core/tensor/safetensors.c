#include "tensor/safetensors.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct Safetensors {
    Mapping *file;
    json_t *header;
    size_t data_offset;
};

Safetensors *safetensors_open(Mapping *file, Diag *d) {
    uint64_t length = UINT64_MAX;
    if (file->length >= sizeof length)
        memcpy(&length, file->bytes, sizeof length);
    if (file->length < sizeof length || length > file->length - sizeof length) {
        diag_fail(d, "it is not a safetensors file, or is truncated within its header");
        return NULL;
    }
    json_error_t error;
    json_t *header = json_loadb((const char *)file->bytes + sizeof length, length, 0, &error);
    if (!json_is_object(header)) {
        diag_fail(d, "its safetensors header is not a JSON object: %s", header ? "" : error.text);
        json_decref(header);
        return NULL;
    }
    Safetensors *archive = mem_alloc(sizeof *archive);
    *archive = (Safetensors){file, header, sizeof length + length};
    file->references++;
    return archive;
}

void safetensors_close(Safetensors *archive) {
    if (!archive)
        return;
    json_decref(archive->header);
    mapping_release(archive->file);
    free(archive);
}

static bool fail_missing(const Safetensors *archive, const char *wanted, Diag *d) {
    Suggestion suggestion = {.word = wanted};
    const char *key;
    json_t *entry;
    json_object_foreach(archive->header, key, entry)
        suggestion_offer(&suggestion, key);
    diag_fail(d, "it has no tensor \"%s\"", wanted);
    return suggestion.best && diag_append(d, "; did you mean \"%s\"?", suggestion.best);
}

typedef struct Entry {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    json_int_t begin, end;
} Entry;

/* A dtype that the format lacks is stored as another, and the metadata gives the tensor's key the
 * dtype's name in capitals. C128 is stored as F64, with a last dim of 2. */
static DType stored_dtype(DType dtype) {
    if (dtypes[dtype].safetensors_name)
        return dtype == C128 ? F64 : dtype;
    return (DType[]){[1] = U8, [2] = U16, [4] = U32, [8] = U64}[dtypes[dtype].bytes];
}

static DType marked_dtype(const json_t *header, const char *key) { /* or DTYPE_COUNT */
    const char *mark =
        json_string_value(json_object_get(json_object_get(header, SAFETENSORS_METADATA), key));
    for (DType dtype = 0; mark && dtype < DTYPE_COUNT; dtype++)
        if (stored_dtype(dtype) != dtype && strcasecmp(mark, dtype_name(dtype)) == 0)
            return dtype;
    return DTYPE_COUNT;
}

/* The format counts the numbers in a packed tensor, where tgdb and PyTorch count its bytes. */
static bool count_in_bytes(Entry *entry, const char *key, Diag *d) {
    if (entry->rank == 0 || entry->shape[entry->rank - 1] % 2)
        return diag_fail(d, "the rows of \"%s\" do not fill whole bytes", key);
    entry->shape[entry->rank - 1] /= 2;
    return true;
}

static bool parse_entry(json_t *json, const char *key, DType marked, Entry *entry, Diag *d) {
    bool is_paired = marked == C128;
    const char *dtype;
    json_t *shape;
    if (json_unpack(json, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                    &entry->begin, &entry->end) != 0 ||
        !json_is_array(shape) || json_array_size(shape) - is_paired > MAX_RANK ||
        entry->begin < 0 || entry->end < entry->begin)
        return diag_fail(d, "the header of \"%s\" is malformed", key);
    entry->rank = (int)json_array_size(shape) - is_paired;
    for (int dim = 0; dim < entry->rank; dim++) {
        json_t *size = json_array_get(shape, (size_t)dim);
        entry->shape[dim] = json_is_integer(size) ? json_integer_value(size) : -1;
    }
    for (DType own = 0; own < DTYPE_COUNT; own++) {
        if (!str_equal(dtype, dtypes[own].safetensors_name))
            continue;
        entry->dtype = marked < DTYPE_COUNT && stored_dtype(marked) == own ? marked : own;
        return !dtype_has(own, PACKED) || count_in_bytes(entry, key, d);
    }
    return diag_fail(d, "\"%s\" has dtype %s, which tgdb lacks", key, dtype);
}

Tensor *safetensors_get(const Safetensors *archive, const char *key, Diag *d) {
    json_t *json = json_object_get(archive->header, key);
    Entry entry = {0};
    DType marked = marked_dtype(archive->header, key);
    if (!(json ? parse_entry(json, key, marked, &entry, d) : fail_missing(archive, key, d)))
        return NULL;
    Tensor *tensor = tensor_in_file(entry.dtype, entry.rank, entry.shape, archive->file,
                                    archive->data_offset + (size_t)entry.begin, d);
    if (tensor && tensor_byte_count(tensor) != (size_t)(entry.end - entry.begin)) {
        diag_fail(d, "the offsets of \"%s\" do not match its shape", key);
        tensor_release(tensor);
        return NULL;
    }
    return tensor;
}

static void mark_dtype(json_t *header, const char *key, DType dtype) {
    char mark[32] = {0};
    for (int i = 0; dtype_name(dtype)[i]; i++)
        mark[i] = (char)toupper(dtype_name(dtype)[i]);
    if (!json_object_get(header, SAFETENSORS_METADATA))
        json_object_set_new(header, SAFETENSORS_METADATA, json_object());
    json_object_set_new(json_object_get(header, SAFETENSORS_METADATA), key, json_string(mark));
}

static char *header_text(const NamedTensor *tensors, int count) {
    json_auto_t *header = json_object();
    json_int_t offset = 0;
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = tensors[i].tensor;
        bool is_packed = dtype_has(tensor->dtype, PACKED);
        json_t *shape = json_array();
        for (int dim = 0; dim < tensor->rank; dim++)
            json_array_append_new(
                shape,
                json_integer(tensor->shape[dim] * (is_packed && dim == tensor->rank - 1 ? 2 : 1)));
        DType stored = stored_dtype(tensor->dtype);
        if (tensor->dtype == C128)
            json_array_append_new(shape, json_integer(2));
        if (stored != tensor->dtype)
            mark_dtype(header, tensors[i].key, tensor->dtype);
        json_int_t end = offset + (json_int_t)tensor_byte_count(tensor);
        json_object_set_new(header, tensors[i].key,
                            json_pack("{s:s, s:o, s:[II]}", "dtype",
                                      dtypes[stored].safetensors_name, "shape", shape,
                                      "data_offsets", offset, end));
        offset = end;
    }
    return json_dumps(header, JSON_COMPACT);
}

bool safetensors_write(const char *path, const NamedTensor *tensors, int count, Diag *d) {
    NewFile file;
    if (!file_begin(&file, path, d))
        return false;
    char *header = header_text(tensors, count);
    uint64_t padded = (strlen(header) + 7) / 8 * 8;
    fwrite(&padded, sizeof padded, 1, file.stream);
    fprintf(file.stream, "%-*s", (int)padded, header);
    free(header);
    for (int i = 0; i < count; i++)
        if (tensor_fetch_or_note(tensors[i].tensor))
            fwrite(tensors[i].tensor->bytes, 1, tensor_byte_count(tensors[i].tensor), file.stream);
    return file_commit(&file, d);
}
