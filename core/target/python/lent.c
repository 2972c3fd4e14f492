#include "target/python/lent.h"

#include <stdlib.h>

typedef struct Entry {
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
    json_int_t place; /* an address or an offset */
    json_t *home;     /* a device or a path */
} Entry;

static bool read_entry(json_t *list, Entry *entry, Diag *d) {
    const char *dtype;
    json_t *shape;
    if (json_unpack(list, "[s, o, I, o]", &dtype, &shape, &entry->place, &entry->home) != 0 ||
        !dtype_from_name(dtype, &entry->dtype))
        return diag_fail_as(d, FAIL_INTERNAL, "the program's message has a malformed tensor");
    entry->rank = (int)json_array_size(shape);
    for (int dim = 0; dim < entry->rank && dim < MAX_RANK; dim++)
        entry->shape[dim] = json_integer_value(json_array_get(shape, (size_t)dim));
    return true;
}

static Tensor *map_entry(const Entry *e, Diag *d) {
    const char *path = json_string_value(e->home);
    Mapping *file = path ? mapping_open(path, d) : NULL;
    Tensor *tensor =
        file ? tensor_in_file(e->dtype, e->rank, e->shape, file, (size_t)e->place, d) : NULL;
    mapping_release(file);
    return tensor;
}

/* Without a lender, they lie in files. */
static bool add_tensors(Reply *reply, const json_t *entries, Lender *lender, Diag *d) {
    int count = (int)json_array_size(entries);
    Reply own = {.tensors = mem_alloc((size_t)(count + 1) * sizeof(Tensor *))};
    for (Entry e = {0};
         own.count < count && read_entry(json_array_get(entries, (size_t)own.count), &e, d);
         own.count++) {
        own.tensors[own.count] =
            lender ? tensor_lent(e.dtype, e.rank, e.shape, lender, (uint64_t)e.place,
                                 (int)json_integer_value(e.home), d)
                   : map_entry(&e, d);
        if (!own.tensors[own.count])
            break;
    }
    bool is_whole = own.count == count;
    if (is_whole) {
        Reply old = {.tensors = reply->tensors, .count = reply->count};
        reply->tensors = own.tensors;
        reply->count = count;
        own = old;
    }
    reply_free(&own);
    return is_whole;
}

bool reply_borrow_tensors(Reply *reply, Lender *lender, Diag *d) {
    bool ok = add_tensors(reply, json_object_get(reply->header, "lent"), lender, d);
    json_object_del(reply->header, "lent");
    return ok;
}

void reply_map_tensors(Reply *reply) {
    const char *path = reply_text(reply, "data");
    json_t *entries = path ? json_load_file(path, 0, NULL) : NULL;
    if (entries)
        add_tensors(reply, entries, NULL, &(Diag){0});
    json_decref(entries);
}
