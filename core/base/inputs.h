/* inputs.h: the user's files that the running command reads. file_begin refuses to replace one,
 * under whatever name or link. */
#pragma once
#include "base/diag.h"

void inputs_add(const char *path); /* "-" is standard input. Only regular files count */
bool inputs_contain(const char *path);
bool inputs_check_output(const char *path, Diag *d); /* fails if it is one of them */

/* They are in the order of their adding, so a command ends by going back to an earlier count. */
int inputs_count(void);
const char *inputs_at(int index);
void inputs_truncate(int count);
