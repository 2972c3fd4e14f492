/* cache.h: built kernels, kept between runs under XDG_CACHE_HOME and named by what went into them.
 * Entries appear atomically and carry a checksum, so kills, races and damage cost only a rebuild.
 */
#pragma once
#include "base/file.h"

typedef struct CacheEntry {
    Arena arena;
    const char *source_path; /* the text that was compiled, for debuggers */
    const char *path;
    const char *folder;
    bool is_temporary; /* the cache cannot be written, so this lives in a scratch folder */
} CacheEntry;

/* `recipe` holds the compiler's identity and flags. Writes the source, if that is not there. */
bool cache_open(CacheEntry *entry, const char *recipe, const char *source,
                const char *source_suffix, const char *suffix, Diag *d);
/* The same in a scratch folder, where nobody else can interfere. cache_open falls back on it. */
bool cache_open_privately(CacheEntry *entry, const char *recipe, const char *source,
                          const char *source_suffix, const char *suffix, Diag *d);
bool cache_read(const CacheEntry *entry, Text *contents); /* false when absent or damaged */
/* The checksum goes after the contents, where loaders do not look. */
bool cache_write(const CacheEntry *entry, const Text *contents, Diag *d);
void cache_close(CacheEntry *entry);
char *cache_folder(Arena *arena); /* NULL when there is no home for it */
