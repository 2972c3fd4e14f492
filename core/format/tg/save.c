/* save.c: a graph as one file where its data is small, else as two. */
#include "base/hash.h"
#include "format/tg/tg.h"
#include "tensor/safetensors.h"

#include "base/inputs.h"
#include <inttypes.h>
#include <string.h>

enum { INLINE_TOTAL = 1 << 15, ALWAYS_INLINE = 256 };

typedef struct Saver {
    Arena scratch;
    VEC(NamedTensor) large;
    int64_t total;
    uint64_t hash;
    const char *data_name;
} Saver;

static const char *key_for(const char *name) {
    return str_equal(name, SAFETENSORS_METADATA) ? SAFETENSORS_METADATA ":tensor" : name;
}

static bool survey(Text *out, const Data *data, const char *name, void *context) {
    (void)out;
    Saver *saver = context;
    saver->total += data->tensor->count;
    if (data->tensor->count > ALWAYS_INLINE && tensor_fetch_or_note(data->tensor)) {
        VEC_PUSH(&saver->scratch, saver->large,
                 (NamedTensor){arena_strdup(&saver->scratch, key_for(name)), data->tensor});
        saver->hash = hash_bytes(data->tensor->bytes, tensor_byte_count(data->tensor), saver->hash);
    }
    return true;
}

static bool refer_to_data_file(Text *out, const Data *data, const char *name, void *context) {
    const Saver *saver = context;
    if (!saver->data_name || data->tensor->count <= ALWAYS_INLINE)
        return false;
    text_puts(out, "file(");
    text_quote(out, saver->data_name);
    text_printf(out, ", \"%s\")", key_for(name));
    return true;
}

bool tg_save(const Graph *graph, const char *path, Text *data_file, Diag *d) {
    Saver saver = {0};
    ScopedText text = {0};
    tg_print_placing(&text, graph, TG_WHOLE, survey, &saver);
    bool ok = true;
    const char *added = NULL;
    if (saver.total > INLINE_TOTAL && saver.large.count > 0 && !file_is_stream(path)) {
        int stem = (int)strlen(path) - (str_ends_with(path, ".tg") ? 3 : 0);
        uint64_t hash = hash_bytes(text.chars, text.length, saver.hash) >> 16;
        const char *data_path =
            arena_printf(&saver.scratch, "%.*s.%012" PRIx64 ".safetensors", stem, path, hash);
        saver.data_name = path_base(data_path);
        added = file_exists(data_path) ? NULL : data_path;
        ok = inputs_contain(data_path) || /* which then holds this very data */
             safetensors_write(data_path, saver.large.items, saver.large.count, d);
        if (data_file)
            text_puts(data_file, data_path);
    }
    text_truncate(&text, 0);
    tg_print_placing(&text, graph, TG_WHOLE, refer_to_data_file, &saver);
    ok = ok && file_write(path, text.chars, text.length, d);
    if (!ok && added)
        remove(added);
    arena_release(&saver.scratch);
    return ok;
}
