#include "base/json.h"

#include <stdlib.h>

json_t *json_text(const char *text) {
    json_t *json = text ? json_string(text) : json_null();
    if (json)
        return json;
    char *ascii = mem_strdup(text);
    for (char *c = ascii; *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    json = json_string(ascii);
    free(ascii);
    return json;
}

const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

bool json_flag_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

json_int_t json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

json_t *json_words(const char *const *words, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_string_nocheck(words[i]));
    return list;
}
