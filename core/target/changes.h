/* changes.h: what the user has changed in a foreign compiler: disabled steps, and edited kernels.
 */
#pragma once
#include "base/json.h"
#include "target/target.h"

/* The edit is the rule `name`. It replaces an earlier one of that name, and keeps its original. */
void changes_add_edit(Host *host, const char *name, const char *kernel, const char *original,
                      const char *source);
bool changes_have_edit(const Host *host, const char *name);
json_t *changes_as_json(const Host *host); /* {disabled, edits}, without the disabled edits */
