#include "tensor/safetensors.h"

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

/* The format has no C128. Such a tensor is stored as F64 with a last dim of 2, and the metadata
 * gives its key the value "C128". */
static bool is_marked_c128(const json_t *header, const char *key) {
    const json_t *mark = json_object_get(json_object_get(header, SAFETENSORS_METADATA), key);
    return json_is_string(mark) &&
           str_equal(json_string_value(mark), dtypes[C128].safetensors_name);
}

static bool parse_entry(json_t *json, const char *key, bool is_paired, Entry *entry, Diag *d) {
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
    if (is_paired && str_equal(dtype, dtypes[F64].safetensors_name))
        dtype = dtypes[C128].safetensors_name;
    for (entry->dtype = 0; entry->dtype < DTYPE_COUNT; entry->dtype++)
        if (str_equal(dtype, dtypes[entry->dtype].safetensors_name))
            return true;
    return diag_fail(d, "\"%s\" has dtype %s, which tgdb lacks", key, dtype);
}

Tensor *safetensors_get(const Safetensors *archive, const char *key, Diag *d) {
    json_t *json = json_object_get(archive->header, key);
    Entry entry = {0};
    bool is_paired = is_marked_c128(archive->header, key);
    if (!(json ? parse_entry(json, key, is_paired, &entry, d) : fail_missing(archive, key, d)))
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

static void mark_c128(json_t *header, const char *key) {
    if (!json_object_get(header, SAFETENSORS_METADATA))
        json_object_set_new(header, SAFETENSORS_METADATA, json_object());
    json_object_set_new(json_object_get(header, SAFETENSORS_METADATA), key,
                        json_string(dtypes[C128].safetensors_name));
}

static char *header_text(const NamedTensor *tensors, int count) {
    json_auto_t *header = json_object();
    json_int_t offset = 0;
    for (int i = 0; i < count; i++) {
        const Tensor *tensor = tensors[i].tensor;
        json_t *shape = json_array();
        for (int dim = 0; dim < tensor->rank; dim++)
            json_array_append_new(shape, json_integer(tensor->shape[dim]));
        DType stored = tensor->dtype == C128 ? F64 : tensor->dtype;
        if (tensor->dtype == C128) {
            json_array_append_new(shape, json_integer(2));
            mark_c128(header, tensors[i].key);
        }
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
