#include "base/file.h"

#include "base/mishap.h"
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_fail(Diag *d, const char *action, const char *path) {
    if (errno == ENOMEM || errno == EMFILE || errno == ENFILE)
        mishap_note("cannot %s %s: %s", action, path, strerror(errno));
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
        return file_fail(d, "read", path);
    char chunk[1 << 16];
    struct stat status;
    bool fits = fstat(fileno(stream), &status) != 0 || is_small_enough((size_t)status.st_size);
    for (size_t got; fits && (got = fread(chunk, 1, sizeof chunk, stream)) > 0;) {
        text_append(contents, chunk, got);
        fits = is_small_enough(contents->length);
    }
    bool ok = fits
                  ? !ferror(stream) || file_fail(d, "read", path)
                  : diag_fail(d, "cannot read %s: it is larger than an eighth of the memory", path);
    if (!is_stdin)
        fclose(stream);
    return ok;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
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
        ok = mkdir(partial, 0777) == 0 || errno == EEXIST || file_fail(d, "create", partial);
        partial[end] = path[end];
    }
    free(partial);
    return ok;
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
        file_fail(d, "read", joined);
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
