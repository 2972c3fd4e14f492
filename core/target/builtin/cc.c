#include "target/builtin/cc.h"

#include "base/child.h"
#include "base/inputs.h"
#include <dlfcn.h>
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

/* Whether a build has failed for want of memory or room, or because a part of it was killed. */
static bool blames_machine(const char *complaints) {
    static const char *const signs[] = {
        "No space left",    "Disk quota",         "File too large",
        "File size limit",  "out of memory",      "cannot allocate",
        "memory exhausted", "Cannot allocate",    "failed to map",
        "Killed",           "Terminated",         "temporarily unavailable",
        "Too many open",    "Input/output error", "Read-only file system"};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (strstr(complaints, signs[i]))
            return true;
    return false;
}

typedef struct Order {
    Words command; /* up to the files */
    const char *recipe, *source;
    Text *complaints;
} Order;

/* The compiler's own temporary files go to `folder` too, so that a kill leaves none. */
static bool compile_in(const char *folder, CacheEntry *entry, const Order *order, Diag *d) {
    Arena *arena = &entry->arena;
    char *built = arena_printf(arena, "%s/built.so", folder);
    char *const rest[] = {"-o", built, (char *)entry->source_path, "-lm", NULL};
    char *const settings[] = {arena_printf(arena, "TMPDIR=%s", folder), "LANGUAGE=C", NULL};
    Words command = {0};
    for (int i = 0; i < order->command.count + COUNT_OF(rest); i++)
        VEC_PUSH(arena, command,
                 i < order->command.count ? order->command.items[i]
                                          : rest[i - order->command.count]);
    ScopedText library = {0};
    int status = 0;
    bool ok = program_run_with(command.items, settings, 0, order->complaints, &status, d) &&
              status == 0 && file_read(built, &library, d) && cache_write(entry, &library, d);
    if (status > 128)
        text_printf(order->complaints, "%s: %s\n", command.items[0], strsignal(status - 128));
    return ok;
}

static bool fill(CacheEntry *entry, const Order *order, Diag *d) {
    Text cached = {0};
    bool is_cached = cache_read(entry, &cached);
    text_free(&cached);
    text_truncate(order->complaints, 0);
    if (is_cached || entry->is_temporary)
        return is_cached || compile_in(entry->folder, entry, order, d);
    const char *folder =
        file_make_scratch_in(&entry->arena, path_folder(&entry->arena, entry->folder), d);
    bool ok = folder && compile_in(folder, entry, order, d);
    if (folder)
        file_remove_tree(folder);
    return ok;
}

/* What -march=native stands for here: a cache may be shared by many machines. */
static const char *processor_features(Arena *arena) {
    ScopedText all = {0};
    file_read("/proc/cpuinfo", &all, &(Diag){0});
    const char *line = strstr(text_str(&all), "\nflags");
    line = line ? line : strstr(text_str(&all), "\nFeatures");
    return line ? arena_strndup(arena, line, strcspn(line + 1, "\n")) : "";
}

static bool make_order(Order *order, Arena *arena, const char *flags, Diag *d) {
    const char *identity = compiler_identity(arena, &order->command, d);
    if (!identity)
        return false;
    add_words(arena, &order->command, "-shared -fPIC -pipe");
    add_words(arena, &order->command, flags);
    order->recipe = arena_printf(arena, "%s %s%s", identity, flags,
                                 strstr(flags, "=native") ? processor_features(arena) : "");
    return true;
}

bool cc_build(const char *source, const char *flags, CacheEntry *entry, Text *complaints, Diag *d) {
    ScopedArena arena = {0};
    Order order = {.source = source, .complaints = complaints};
    *entry = (CacheEntry){0};
    return make_order(&order, &arena, flags, d) &&
           cache_open(entry, order.recipe, source, ".c", ".so", d) && fill(entry, &order, d);
}

/* The source is only to blame if it is still there, and the machine has given all that was asked.
 */
static void *try_loading(const Order *order, bool is_private, Diag *d) {
    CacheEntry entry;
    void *library = NULL;
    bool is_built = (is_private ? cache_open_privately : cache_open)(
                        &entry, order->recipe, order->source, ".c", ".so", d) &&
                    fill(&entry, order, d);
    if (is_built && !(library = dlopen(entry.path, RTLD_NOW | RTLD_LOCAL))) {
        const char *why = dlerror();
        text_puts(order->complaints, why ? why : "out of memory");
    }
    const char *said = text_str(order->complaints);
    bool is_cause_outside =
        is_built ? !strstr(said, "undefined symbol")
                 : blames_machine(said) || (!is_private && strstr(said, "No such file"));
    if (!library && (d->failure || is_cause_outside || !file_exists(entry.source_path)))
        diag_fail_as(d, FAIL_INTERNAL, "%s", said);
    cache_close(&entry);
    return library;
}

static bool is_worth_another_try(const Diag *d) {
    return d->failure == FAIL_INPUT || d->failure == FAIL_INTERNAL;
}

void *cc_load(const char *source, const char *flags, Text *complaints, Diag *d) {
    ScopedArena arena = {0};
    Order order = {.source = source, .complaints = complaints};
    void *library = make_order(&order, &arena, flags, d) ? try_loading(&order, false, d) : NULL;
    if (is_worth_another_try(d)) {
        diag_clear(d);
        library = try_loading(&order, true, d);
    }
    if (is_worth_another_try(d))
        d->failure = FAIL_INTERNAL;
    return library;
}

bool cc_check(Diag *d) {
    ScopedText complaints = {0};
    void *library = cc_load("#include <math.h>\ndouble probe(double x) { return exp(x); }\n", "",
                            &complaints, d);
    if (library)
        dlclose(library);
    else
        diag_fail_as(d, FAIL_UNAVAILABLE,
                     "the C compiler '%s' cannot build even a line of C; mend it, or name another "
                     "in TGDB_CC\n%s",
                     compiler_command(), text_str(&complaints));
    return library != NULL;
}

bool cc_describe(Text *found, Diag *d) {
    ScopedArena arena = {0};
    Words command = {0};
    int status = 0;
    bool ok = compiler_identity(&arena, &command, d) && cc_check(d);
    VEC_EACH(word, command) /* a wrapper, for one */
        inputs_add(*word);
    VEC_PUSH(&arena, command, "--version");
    VEC_PUSH(&arena, command, NULL);
    ok = ok && program_run(command.items, 0, found, &status, d);
    text_truncate(found, strcspn(text_str(found), "\n"));
    return ok;
}
