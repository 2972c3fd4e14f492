/* file_write.c: the part of file.h that makes files and scratch folders. */
#include "base/file.h"

#include "base/hash.h"
#include "base/inputs.h"
#include "base/leftovers.h"
#include "base/mishap.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* A scratch folder gets this mode once it is locked, which tells it from any of the user's. */
enum { SCRATCH_MODE = S_ISVTX | S_IRWXU, MOST_LINKS = 40 };

static uint64_t unique_number(void) {
    static atomic_uint serial;
    uint64_t number = (uint64_t)getpid() << 32 | serial++;
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    return number;
}

/* A lock may not show on another machine that shares the folder, so each sweeps only its own. */
static const char *scratch_prefix(Arena *arena) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return arena_printf(arena, "tgdb-%.6s-", hash_digest(host, strlen(host)).hex);
}

static int open_folder(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *path) {
    struct stat status;
    int folder = open_folder(path);
    if (folder < 0)
        return;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() &&
        (status.st_mode & ALLPERMS) == SCRATCH_MODE && flock(folder, LOCK_EX | LOCK_NB) == 0)
        leftovers_remove_tree(path);
    close(folder);
}

static void sweep(const char *parent) {
    ScopedArena arena = {0};
    const char *prefix = scratch_prefix(&arena);
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (str_starts_with(entry->d_name, prefix))
            remove_if_abandoned(arena_printf(&arena, "%s/%s", parent, entry->d_name));
    if (listing)
        closedir(listing);
}

static char *make_scratch(Arena *arena, const char *parent, Diag *d) {
    char *path =
        arena_printf(arena, "%s/%s%016" PRIx64, parent, scratch_prefix(arena), unique_number());
    leftovers_add_path(path);
    if (mkdir(path, S_IRWXU) != 0) {
        file_fail(d, "create", path);
        leftovers_drop_path(path);
        return NULL;
    }
    int lock = open_folder(path);
    if (lock >= 0 && flock(lock, LOCK_EX) == 0)
        fchmod(lock, SCRATCH_MODE);
    leftovers_attach(path, lock);
    return path;
}

char *file_make_scratch_in(Arena *arena, const char *parent, Diag *d) {
    sweep(parent);
    return make_scratch(arena, parent, d);
}

/* TMPDIR may hold very many files, so it is swept only once. */
char *file_make_scratch(Arena *arena, Diag *d) {
    static atomic_bool is_swept;
    const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : "/tmp";
    if (!atomic_exchange(&is_swept, true))
        sweep(parent);
    return make_scratch(arena, parent, d);
}

void file_remove_tree(const char *path) {
    leftovers_remove_tree(path);
    leftovers_drop_path(path);
}

/* Where links lead, even if nothing is there yet. NULL for an open file, as in /dev/stdout. */
static const char *destination_of(Arena *arena, const char *path) {
    for (int i = 0; i < MOST_LINKS; i++) {
        char link[PATH_MAX];
        ssize_t length = readlink(path, link, sizeof link);
        if (length <= 0)
            return path;
        if (str_starts_with(path, "/proc/") || str_starts_with(path, "/dev/fd/"))
            return NULL;
        path = *link == '/'
                   ? arena_strndup(arena, link, (size_t)length)
                   : arena_printf(arena, "%s/%.*s", path_folder(arena, path), (int)length, link);
    }
    return NULL;
}

/* A file without a name is gone after any kill. Not every file system has those. */
static int open_temporary(NewFile *file) {
    const char *folder = path_folder(&file->arena, file->destination);
    file->temporary =
        arena_printf(&file->arena, "%s/tgdb-%016" PRIx64 ".partial", folder, unique_number());
    leftovers_add_path(file->temporary);
    int fd =
        file_exists("/proc/self/fd") ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    file->is_nameless = fd >= 0;
    return fd >= 0 ? fd : open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

static FILE *open_replacement(NewFile *file, const struct stat *old) {
    int fd = open_temporary(file);
    if (fd >= 0 && old) {
        (void)!fchown(fd, old->st_uid, old->st_gid);
        fchmod(fd, old->st_mode & ACCESSPERMS);
    }
    FILE *stream = fd >= 0 ? fdopen(fd, "wb") : NULL;
    if (fd >= 0 && !stream)
        close(fd);
    return stream;
}

static void forget(NewFile *file) {
    if (file->temporary) {
        unlink(file->temporary);
        leftovers_drop_path(file->temporary);
    }
    arena_release(&file->arena);
}

bool file_is_stream(const char *path) {
    ScopedArena arena = {0};
    return str_equal(path, "-") || (file_exists(path) && !file_is_regular(path)) ||
           !destination_of(&arena, path);
}

bool file_check_writable(const char *path, Diag *d) {
    NewFile file;
    struct stat status;
    if (file_is_stream(path) && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        return true; /* a pipe would wait for its reader */
    if (!file_begin(&file, path, d))
        return false;
    fclose(file.stream);
    forget(&file);
    return true;
}

bool file_begin(NewFile *file, const char *path, Diag *d) {
    *file = (NewFile){.path = path, .is_expendable = leftovers_contain(path)};
    struct stat old;
    if (!inputs_check_output(str_equal(path, "-") ? "/dev/stdout" : path, d))
        return false;
    file->destination = file_is_stream(path) ? NULL : destination_of(&file->arena, path);
    file->stream = file->destination ? open_replacement(file, stat(path, &old) == 0 ? &old : NULL)
                   : str_equal(path, "-") ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "wb")
                                          : fopen(path, "abe");
    if (file->stream)
        return true;
    file_fail(d, "write", path);
    forget(file);
    return false;
}

static bool finish_temporary(const NewFile *file) {
    char own_name[64];
    int fd = fileno(file->stream);
    snprintf(own_name, sizeof own_name, "/proc/self/fd/%d", fd);
    return (file->is_expendable || fsync(fd) == 0 || errno == EINVAL) &&
           (!file->is_nameless ||
            linkat(AT_FDCWD, own_name, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0);
}

bool file_commit(NewFile *file, Diag *d) {
    bool ok = (!ferror(file->stream) && fflush(file->stream) == 0 &&
               (!file->destination || finish_temporary(file))) ||
              file_fail(d, "write", file->path);
    ok = (fclose(file->stream) == 0 || file_fail(d, "write", file->path)) && ok && mishap_check(d);
    if (ok && file->destination && rename(file->temporary, file->destination) != 0)
        ok = file_fail(d, "write", file->path);
    forget(file);
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t length, Diag *d) {
    NewFile file;
    if (!file_begin(&file, path, d))
        return false;
    fwrite(bytes, 1, length, file.stream);
    return file_commit(&file, d);
}
