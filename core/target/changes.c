#include "target/changes.h"

void changes_add_edit(Host *host, const char *name, const char *kernel, const char *original,
                      const char *source) {
    host->edits = host->edits ? host->edits : json_object();
    const json_t *earlier = json_object_get(host->edits, name);
    if (str_equal(json_text_at(earlier, "source"), original))
        original = json_text_at(earlier, "original");
    json_object_set_new(host->edits, name,
                        json_pack("{s:s, s:o, s:o}", "kernel", kernel, "original",
                                  json_text(original), "source", json_text(source)));
    for (int i = host->disabled.count - 1; i >= 0; i--)
        if (str_equal(host->disabled.items[i], name))
            host->disabled.items[i] = host->disabled.items[--host->disabled.count];
    host->hooks.changes++;
}

bool changes_have_edit(const Host *host, const char *name) {
    return json_object_get(host->edits, name) != NULL;
}

json_t *changes_as_json(const Host *host) {
    json_auto_t *enabled = host->edits ? json_copy(host->edits) : json_object();
    json_t *disabled = json_array(), *edits = json_array(), *edit;
    VEC_EACH(rule, host->disabled) {
        json_array_append_new(disabled, json_text(*rule));
        json_object_del(enabled, *rule);
    }
    const char *name;
    json_object_foreach(enabled, name, edit) {
        json_array_append(edits, edit);
    }
    return json_pack("{s:o, s:o}", "disabled", disabled, "edits", edits);
}
