/* cpu.c: the backend that builds generated C with the system's compiler, and calls it. */
#include "target/cc.h"
#include "target/fault.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Then kernels are neither optimised nor threaded, so that they can be stepped line by line. */
static bool is_debugged(const Execution *x) {
    return x->host->is_in_process || process_is_traced(getpid());
}

/* Debug information costs a tenth of a small build, which only sifting for failures cannot spare.
 * Unloading OpenMP under its own threads would crash, hence nodelete. */
static const char *flags_for(const Execution *x, Arena *arena, bool with_threads) {
    return arena_printf(arena, "-ffp-contract=off -fno-math-errno %s%s%s",
                        x->plan->facts.is_heavy && !is_debugged(x) ? "-O2" : "-O0",
                        x->host->is_expendable ? "" : " -g",
                        with_threads ? " -fopenmp -Wl,-z,nodelete" : "");
}

/* Leaves the library in x->state. Without one and without a failure, `complaints` says why. */
static void open_library(Execution *x, bool with_threads, Text *complaints) {
    Arena arena = {0};
    CacheEntry entry;
    if (cc_build(x->plan->source, flags_for(x, &arena, with_threads), &entry, complaints,
                 x->diag) &&
        !(x->state = dlopen(entry.path, RTLD_NOW | RTLD_LOCAL)))
        text_puts(complaints, dlerror());
    cache_close(&entry);
    arena_release(&arena);
}

static bool load(Execution *x) {
    if (x->plan->steps.count == 0)
        return true;
    Text complaints = {0};
    for (int with_threads = x->plan->facts.uses_threads && !is_debugged(x); with_threads >= 0;
         with_threads--) {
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

static bool launch(Execution *x, Word *arguments, int count) {
    (void)arguments;
    (void)count;
    void (*kernel)(const Word *);
    *(void **)&kernel = dlsym(x->state, x->step->kernel);
    if (!kernel)
        return execution_crash(x, "compile error", "the kernel's function is missing");
    fault_watch(x, kernel);
    return true;
}

const Backend cpu_backend = {load,          unload, allocate,    release,    host_upload,
                             host_download, launch, cc_describe, find_damage};
