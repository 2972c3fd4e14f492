#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_errno(Diag *d, const char *action, const char *path) {
    return diag_fail(d, "cannot %s %s: %s", action, path, strerror(errno));
}

/* What is made of a text takes several times as much. */
static bool is_small_enough(size_t bytes) {
    return bytes < (size_t)1 << 24 || bytes < mem_limit() / 8;
}

bool file_read(const char *path, Text *contents, Diag *d) {
    bool is_stdin = str_equal(path, "-");
    FILE *stream = is_stdin ? stdin : fopen(path, "rbe");
    if (!stream)
        return fail_errno(d, "read", path);
    char chunk[1 << 16];
    struct stat status;
    bool fits = fstat(fileno(stream), &status) != 0 || is_small_enough((size_t)status.st_size);
    for (size_t got; fits && (got = fread(chunk, 1, sizeof chunk, stream)) > 0;) {
        text_append(contents, chunk, got);
        fits = is_small_enough(contents->length);
    }
    bool ok = fits
                  ? !ferror(stream) || fail_errno(d, "read", path)
                  : diag_fail(d, "cannot read %s: it is larger than an eighth of the memory", path);
    if (!is_stdin)
        fclose(stream);
    return ok;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool file_make_folders(const char *path, Diag *d) {
    char *partial = mem_strdup(path);
    bool ok = true;
    for (size_t end = 1; ok && path[end - 1]; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        partial[end] = '\0';
        ok = mkdir(partial, 0777) == 0 || errno == EEXIST || fail_errno(d, "create", partial);
        partial[end] = path[end];
    }
    free(partial);
    return ok;
}

char *file_make_scratch(Arena *arena, Diag *d) {
    const char *parent = getenv("TMPDIR");
    char *path = arena_printf(arena, "%s/tgdb-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(path))
        return path;
    fail_errno(d, "create", path);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool file_begin(NewFile *file, const char *path, Diag *d) {
    *file = (NewFile){.path = path};
    struct stat status;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        text_printf(&file->temporary, "%s.%d.partial", path, (int)getpid());
    file->stream = fopen(file->temporary.length ? file->temporary.chars : path, "wbe");
    if (file->stream)
        return true;
    fail_errno(d, "write", path);
    text_free(&file->temporary);
    return false;
}

bool file_commit(NewFile *file, Diag *d) {
    bool ok = !ferror(file->stream);
    ok = fclose(file->stream) == 0 && ok;
    if (ok && file->temporary.length)
        ok = rename(file->temporary.chars, file->path) == 0;
    if (!ok) {
        fail_errno(d, "write", file->path);
        unlink(text_str(&file->temporary));
    }
    text_free(&file->temporary);
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t length, Diag *d) {
    NewFile file;
    if (!file_begin(&file, path, d))
        return false;
    fwrite(bytes, 1, length, file.stream);
    return file_commit(&file, d);
}

static Mapping *map_descriptor(int fd, const char *path, Diag *d) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        diag_fail(d, "cannot read %s: it is empty, or not a regular file", path);
        return NULL;
    }
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        fail_errno(d, "map", path);
        return NULL;
    }
    Mapping *mapping = mem_alloc(sizeof *mapping);
    *mapping = (Mapping){bytes, (size_t)status.st_size, 1};
    return mapping;
}

Mapping *mapping_open(const char *path, Diag *d) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_errno(d, "read", path);
        return NULL;
    }
    Mapping *mapping = map_descriptor(fd, path, d);
    close(fd);
    return mapping;
}

void mapping_page_out(const char *bytes, size_t length) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = (uintptr_t)bytes % page;
    if (length >= page)
        madvise((char *)bytes - before, length + before, MADV_DONTNEED);
}

void mapping_release(Mapping *mapping) {
    if (mapping && --mapping->references == 0) {
        munmap((void *)mapping->bytes, mapping->length);
        free(mapping);
    }
}

char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_strdup(arena, ".");
    return arena_strndup(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_inside(Arena *arena, const char *folder, const char *relative, Diag *d) {
    char root[PATH_MAX], resolved[PATH_MAX];
    const char *joined =
        relative[0] == '/' ? relative : arena_printf(arena, "%s/%s", folder, relative);
    if (!realpath(folder, root) || !realpath(joined, resolved)) {
        fail_errno(d, "read", joined);
        return NULL;
    }
    if (!str_equal(root, "/") && !str_starts_with(resolved, arena_printf(arena, "%s/", root))) {
        diag_fail(d, "%s is outside the graph's folder; a graph reads only files under its own",
                  relative);
        return NULL;
    }
    return arena_strdup(arena, resolved);
}

char *path_user_folder(Arena *arena, const char *variable, const char *under_home) {
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base)
        return arena_printf(arena, "%s/tgdb", base);
    return home && *home ? arena_printf(arena, "%s/%s/tgdb", home, under_home) : NULL;
}
