/* json.h: Jansson, and short forms for what is done with it everywhere. */
#pragma once
#include "base/mem.h"
#include <jansson.h>

json_t *json_text(const char *text); /* null for NULL; bytes that are not UTF-8 become '?' */
json_t *json_words(const char *const *words, int count);           /* which need not be UTF-8 */
const char *json_text_at(const json_t *object, const char *key);   /* NULL when absent */
json_int_t json_integer_at(const json_t *object, const char *key); /* 0 when absent */
bool json_flag_at(const json_t *object, const char *key);          /* false when absent */
