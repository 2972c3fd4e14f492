/* cc.h: building C into a shared library with the system's compiler, through the kernel cache. */
#pragma once
#include "target/builtin/cache.h"

/* The library is then at entry->path. False without a failure means that the compiler refused, and
 * `complaints` says why. `entry` needs cache_close either way. */
bool cc_build(const char *source, const char *flags, CacheEntry *entry, Text *complaints, Diag *d);
/* Builds and opens a library. NULL without a failure means that the source is refused, as
 * `complaints` says. If the cache or the machine gets in the way, it tries once more in a scratch
 * folder, and then fails with FAIL_INTERNAL. */
void *cc_load(const char *source, const char *flags, Text *complaints, Diag *d);
bool cc_check(Diag *d);                 /* that the compiler can build anything at all */
bool cc_describe(Text *found, Diag *d); /* its name and version */
