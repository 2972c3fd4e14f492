/* cc.h: building C into a shared library with the system's compiler, through the kernel cache. */
#pragma once
#include "target/cache.h"

/* The library is then at entry->path. False without a failure means that the compiler refused, and
 * `complaints` says why. `entry` needs cache_close either way. */
bool cc_build(const char *source, const char *flags, CacheEntry *entry, Text *complaints, Diag *d);
bool cc_describe(Text *found, Diag *d); /* its name and version */
