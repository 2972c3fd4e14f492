#include "target/cc.h"

#include "base/child.h"
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef VEC(char *) Words;

static void add_words(Arena *arena, Words *words, const char *line) {
    char *rest = NULL;
    for (char *word = strtok_r(arena_strdup(arena, line), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest))
        VEC_PUSH(arena, *words, word);
}

static const char *compiler_command(void) {
    const char *chosen = getenv("TGDB_CC");
    return chosen && chosen[strspn(chosen, " ")] ? chosen : "cc";
}

static bool find_program(Arena *arena, const char *name, struct stat *status) {
    if (strchr(name, '/'))
        return stat(name, status) == 0;
    const char *path = getenv("PATH");
    char *rest = NULL;
    for (char *folder = strtok_r(arena_strdup(arena, path ? path : "/usr/bin:/bin"), ":", &rest);
         folder; folder = strtok_r(NULL, ":", &rest))
        if (stat(arena_printf(arena, "%s/%s", folder, name), status) == 0)
            return true;
    return false;
}

/* Tells compilers apart by their files, which is far quicker than asking for a version. */
static const char *compiler_identity(Arena *arena, Words *words, Diag *d) {
    add_words(arena, words, compiler_command());
    struct stat status;
    if (find_program(arena, words->items[0], &status))
        return arena_printf(arena, "%s %lld %lld", compiler_command(), (long long)status.st_size,
                            (long long)status.st_mtime);
    diag_fail_as(
        d, FAIL_UNAVAILABLE,
        "the cpu target needs a C compiler, and there is no '%s'; install gcc or clang, or "
        "name one in TGDB_CC",
        words->items[0]);
    return NULL;
}

static bool compile(CacheEntry *entry, Words command, const char *flags, Text *complaints,
                    Diag *d) {
    Arena *arena = &entry->arena;
    char *built = arena_printf(arena, "%s.%d.partial.so", entry->path, (int)getpid());
    add_words(arena, &command, "-shared -fPIC -pipe");
    add_words(arena, &command, flags);
    char *const rest[] = {"-o", built, (char *)entry->source_path, "-lm", NULL};
    for (int i = 0; i < COUNT_OF(rest); i++)
        VEC_PUSH(arena, command, rest[i]);
    Text library = {0};
    int status = 0;
    bool ok = program_run(command.items, 0, complaints, &status, d) && status == 0 &&
              file_read(built, &library, d) && cache_write(entry, &library, d);
    unlink(built);
    text_free(&library);
    return ok;
}

/* What -march=native stands for here: a cache may be shared by many machines. */
static const char *processor_features(Arena *arena) {
    Text all = {0};
    file_read("/proc/cpuinfo", &all, &(Diag){0});
    const char *line = strstr(text_str(&all), "\nflags");
    line = line ? line : strstr(text_str(&all), "\nFeatures");
    const char *features = line ? arena_strndup(arena, line, strcspn(line + 1, "\n")) : "";
    text_free(&all);
    return features;
}

bool cc_build(const char *source, const char *flags, CacheEntry *entry, Text *complaints, Diag *d) {
    Arena arena = {0};
    Words command = {0};
    Text cached = {0};
    *entry = (CacheEntry){0};
    const char *identity = compiler_identity(&arena, &command, d);
    bool ok = identity &&
              cache_open(entry,
                         arena_printf(&arena, "%s %s%s", identity, flags,
                                      strstr(flags, "=native") ? processor_features(&arena) : ""),
                         source, ".c", ".so", d) &&
              (cache_read(entry, &cached) || compile(entry, command, flags, complaints, d));
    text_free(&cached);
    arena_release(&arena);
    return ok;
}

bool cc_describe(Text *found, Diag *d) {
    Arena arena = {0};
    Words command = {0};
    int status = 0;
    bool ok = compiler_identity(&arena, &command, d) != NULL;
    VEC_PUSH(&arena, command, "--version");
    VEC_PUSH(&arena, command, NULL);
    ok = ok && program_run(command.items, 0, found, &status, d);
    text_truncate(found, strcspn(text_str(found), "\n"));
    arena_release(&arena);
    return ok;
}
