#include "target/builtin/cache.h"

#include "base/hash.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t most_bytes = (int64_t)512 << 20;

char *cache_folder(Arena *arena) {
    const char *own = path_user_folder(arena, "XDG_CACHE_HOME", ".cache");
    return own ? arena_printf(arena, "%s/kernels", own) : NULL;
}

static bool holds(const char *path, const char *text) {
    ScopedText found = {0};
    return file_read(path, &found, &(Diag){0}) && found.length == strlen(text) &&
           str_equal(text_str(&found), text);
}

static bool store(const char *path, const char *bytes, size_t length, const Digest *digest,
                  Diag *d) {
    NewFile file;
    if (!file_begin(&file, path, d))
        return false;
    file.is_expendable = true;
    fwrite(bytes, 1, length, file.stream);
    if (digest)
        fwrite(digest, sizeof *digest, 1, file.stream);
    return file_commit(&file, d);
}

static bool place_source(CacheEntry *entry, const char *recipe, const char *source,
                         const char *source_suffix, const char *suffix, Diag *d) {
    const char *key = arena_printf(&entry->arena, "%s\n%s", recipe, source);
    Digest digest = hash_digest(key, strlen(key));
    entry->source_path =
        arena_printf(&entry->arena, "%s/%s%s", entry->folder, digest.hex, source_suffix);
    entry->path = arena_printf(&entry->arena, "%s/%s%s", entry->folder, digest.hex, suffix);
    return (holds(entry->source_path, source) &&
            utimensat(AT_FDCWD, entry->source_path, NULL, 0) == 0) ||
           store(entry->source_path, source, strlen(source), NULL, d);
}

bool cache_open_privately(CacheEntry *entry, const char *recipe, const char *source,
                          const char *source_suffix, const char *suffix, Diag *d) {
    *entry = (CacheEntry){.is_temporary = true};
    entry->folder = file_make_scratch(&entry->arena, d);
    return entry->folder && place_source(entry, recipe, source, source_suffix, suffix, d);
}

bool cache_open(CacheEntry *entry, const char *recipe, const char *source,
                const char *source_suffix, const char *suffix, Diag *d) {
    *entry = (CacheEntry){0};
    Diag ignored = {0};
    entry->folder = cache_folder(&entry->arena);
    if (entry->folder && file_make_folders(entry->folder, &ignored) &&
        access(entry->folder, W_OK | X_OK) == 0 &&
        place_source(entry, recipe, source, source_suffix, suffix, &ignored))
        return true;
    cache_close(entry);
    return cache_open_privately(entry, recipe, source, source_suffix, suffix, d);
}

void cache_close(CacheEntry *entry) {
    if (entry->is_temporary && entry->folder)
        file_remove_tree(entry->folder);
    arena_release(&entry->arena);
    *entry = (CacheEntry){0};
}

bool cache_read(const CacheEntry *entry, Text *contents) {
    bool is_sound =
        file_read(entry->path, contents, &(Diag){0}) && contents->length > sizeof(Digest);
    size_t length = is_sound ? contents->length - sizeof(Digest) : 0;
    if (is_sound) {
        Digest digest = hash_digest(contents->chars, length);
        is_sound = memcmp(&digest, contents->chars + length, sizeof digest) == 0;
        utimensat(AT_FDCWD, entry->path, NULL, 0);
    }
    text_truncate(contents, is_sound ? length : 0);
    return is_sound;
}

typedef struct Stored {
    const char *name;
    int64_t used_at, bytes;
} Stored;

static int newest_first(const void *a, const void *b) {
    int64_t first = ((const Stored *)a)->used_at, second = ((const Stored *)b)->used_at;
    return (first < second) - (first > second);
}

static void evict_oldest(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    ScopedArena arena = {0};
    VEC(Stored) files = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(listing));)
        if (fstatat(dirfd(listing), file->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            VEC_PUSH(&arena, files,
                     (Stored){arena_strdup(&arena, file->d_name), status.st_mtime, status.st_size});
    if (files.count)
        qsort(files.items, (size_t)files.count, sizeof(Stored), newest_first);
    int64_t kept = 0;
    VEC_EACH(file, files)
        if ((kept += file->bytes) > most_bytes)
            unlinkat(dirfd(listing), file->name, 0);
    closedir(listing);
}

bool cache_write(const CacheEntry *entry, const Text *contents, Diag *d) {
    if (str_starts_with(path_base(entry->path), "00")) /* one write in 256 */
        evict_oldest(entry->folder);
    Digest digest = hash_digest(contents->chars, contents->length);
    return store(entry->path, contents->chars, contents->length, &digest, d);
}
