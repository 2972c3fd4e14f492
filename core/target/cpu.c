/* cpu.c: the backend that builds generated C with the system's compiler, and calls it. */
#include "target/cache.h"
#include "target/execute.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

static const char *flags_for(const Execution *x, Arena *arena, bool with_threads) {
    const char *effort = x->host->is_in_process    ? "-O0 -g"
                         : x->plan->facts.is_heavy ? "-O2"
                                                   : "-O0";
    /* Unloading OpenMP under its own threads would crash, hence nodelete. */
    return arena_printf(arena, "-shared -fPIC -pipe -ffp-contract=off -fno-math-errno %s%s", effort,
                        with_threads ? " -fopenmp -Wl,-z,nodelete" : "");
}

static bool compile(Execution *x, CacheEntry *entry, Words command, const char *flags,
                    Text *complaints) {
    Arena *arena = &entry->arena;
    char *built = arena_printf(arena, "%s.%d.partial.so", entry->path, (int)getpid());
    add_words(arena, &command, flags);
    char *const rest[] = {"-o", built, (char *)entry->source_path, "-lm", NULL};
    for (int i = 0; i < COUNT_OF(rest); i++)
        VEC_PUSH(arena, command, rest[i]);
    Text library = {0};
    int status = 0;
    bool ok = file_write(entry->source_path, x->plan->source, strlen(x->plan->source), x->diag) &&
              program_run(command.items, 0, complaints, &status, x->diag) && status == 0 &&
              file_read(built, &library, x->diag) && cache_write(entry, &library, x->diag);
    unlink(built);
    text_free(&library);
    return ok;
}

/* Leaves the library in x->state. Without one and without a failure, `complaints` says why. */
static void open_library(Execution *x, bool with_threads, Text *complaints) {
    Arena arena = {0};
    Words command = {0};
    CacheEntry entry = {0};
    Text cached = {0};
    const char *identity = compiler_identity(&arena, &command, x->diag),
               *flags = flags_for(x, &arena, with_threads);
    if (identity &&
        cache_open(&entry, arena_printf(&arena, "%s %s", identity, flags), x->plan->source, ".c",
                   ".so", x->diag) &&
        (cache_read(&entry, &cached) || compile(x, &entry, command, flags, complaints)) &&
        !(x->state = dlopen(entry.path, RTLD_NOW | RTLD_LOCAL)))
        text_puts(complaints, dlerror());
    text_free(&cached);
    cache_close(&entry);
    arena_release(&arena);
}

static bool load(Execution *x) {
    if (x->plan->steps.count == 0)
        return true;
    Text complaints = {0};
    for (int with_threads = x->plan->facts.uses_threads; with_threads >= 0; with_threads--) {
        if (x->state || x->diag->failure)
            break;
        text_truncate(&complaints, 0); /* not every compiler has OpenMP */
        open_library(x, with_threads, &complaints);
    }
    if (!x->state && !x->diag->failure)
        execution_crash(x, "compile error", text_str(&complaints));
    text_free(&complaints);
    void (*set_threads)(int) = NULL;
    if (x->state && x->host->threads)
        *(void **)&set_threads = dlsym(x->state, "omp_set_num_threads");
    if (set_threads)
        set_threads(x->host->threads);
    return x->state != NULL;
}

static void unload(Execution *x) {
    if (x->state)
        dlclose(x->state);
}

static size_t whole_pages(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

enum { LEAST_MARGIN = 1024 };

static size_t margin_before(size_t bytes) {
    return whole_pages(bytes + LEAST_MARGIN) - bytes;
}

/* A buffer ends where a forbidden page begins, so that a kernel which overruns it dies at once. */
static bool allocate(Execution *x, size_t bytes, void **address) {
    size_t usable = margin_before(bytes) + bytes, guard = whole_pages(1);
    char *start =
        mmap(NULL, usable + guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return diag_fail(x->diag, "not enough memory for a buffer of %zu bytes", bytes);
    mprotect(start + usable, guard, PROT_NONE);
    *address = (char *)memset(start, 0xff, usable) + margin_before(bytes);
    return true;
}

static void release(Execution *x, void *address, size_t bytes) {
    (void)x;
    munmap((char *)address - margin_before(bytes), margin_before(bytes) + bytes + whole_pages(1));
}

static bool find_damage(Execution *x, const void *address, size_t bytes, Damage *damage) {
    (void)x;
    size_t margin = margin_before(bytes);
    damage_look_at(damage, (const char *)address - margin, margin, -(int64_t)margin);
    return true;
}

/* The launch that is under way, for the signal handler. */
static struct {
    const Execution *x;
    const Word *arguments;
} running;

/* Names the buffer whose forbidden page was touched. On return the fault recurs, and is fatal. */
static void explain_fault(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number;
    (void)context;
    const Plan *plan = running.x->plan;
    const Step *step = running.x->step;
    for (int i = 0; i < step_buffer_count(step); i++) {
        const PlanBuffer *buffer = &plan->buffers.items[step_buffer(plan, step, i)];
        uintptr_t end = (uintptr_t)running.arguments[i].address +
                        (uintptr_t)(buffer->count * dtypes[buffer->dtype].bytes);
        if ((uintptr_t)info->si_addr - end < whole_pages(1))
            activity_explain(i < step->reads.count ? "a read outside a buffer, past the end of "
                                                   : "a write outside a buffer, past the end of ",
                             buffer->name);
    }
}

static void call_watched(Execution *x, void (*kernel)(const Word *), const Word *arguments) {
    struct sigaction before,
        own = {.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    running.x = x;
    running.arguments = arguments;
    sigaction(SIGSEGV, &own, &before);
    kernel(arguments);
    sigaction(SIGSEGV, &before, NULL);
}

static bool launch(Execution *x, Word *arguments, int count) {
    (void)count;
    void (*kernel)(const Word *);
    *(void **)&kernel = dlsym(x->state, x->step->kernel);
    if (!kernel)
        return execution_crash(x, "compile error", "the kernel's function is missing");
    call_watched(x, kernel, arguments);
    return true;
}

static bool check(Text *found, Diag *d) {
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

const Backend cpu_backend = {load,          unload, allocate, release,    host_upload,
                             host_download, launch, check,    find_damage};
