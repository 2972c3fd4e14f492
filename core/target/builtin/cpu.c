/* cpu.c: the backend that builds generated C with the system's compiler, and calls it. */
#include "base/parallel.h"
#include "target/builtin/cc.h"
#include "target/builtin/product.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Then kernels are neither optimised nor threaded, so that they can be stepped line by line. */
static bool is_debugged(const Execution *x) {
    return x->host->is_in_process || process_is_traced(getpid());
}

/* Debug information costs a tenth of a small build, which only sifting for failures cannot spare.
 * Unloading OpenMP under its own threads would crash, hence nodelete. */
static const char *flags_for(const Execution *x, const Unit *unit, Arena *arena, bool is_optimised,
                             bool is_tuned) {
    return arena_printf(arena, "-ffp-contract=off -fno-math-errno %s%s%s%s",
                        is_optimised ? "-O2 -fno-trapping-math" : "-O0",
                        x->host->is_expendable ? "" : " -g",
                        is_tuned && is_optimised ? " -march=native" : "",
                        is_tuned && unit->uses_openmp ? " -fopenmp -Wl,-z,nodelete" : "");
}

typedef struct Build {
    const Execution *x;
    bool is_debugged;
    void *library;
    Text complaints;
    Diag diag;
} Build;

/* Not every compiler has OpenMP, or knows this processor. */
static void build_unit(int64_t number, void *builds) {
    Build *build = (Build *)builds + number;
    const Unit *unit = &build->x->plan->units.items[number];
    bool may_tune = (unit->is_heavy || unit->uses_openmp) && !build->is_debugged;
    bool is_optimised = unit->is_heavy && !build->is_debugged;
    for (int is_tuned = may_tune; is_tuned >= 0 && !build->library; is_tuned--) {
        ScopedArena arena = {0};
        diag_clear(&build->diag);
        build->library =
            cc_load(unit->source, flags_for(build->x, unit, &arena, is_optimised, is_tuned),
                    &build->complaints, &build->diag);
    }
}

static bool explain_failure(Execution *x, Build *build) {
    if (!build->diag.failure && cc_check(&build->diag))
        return execution_crash(x, "compile error", text_str(&build->complaints));
    if (build->diag.failure == FAIL_INTERNAL)
        mishap_note("cannot build the kernels: %s", build->diag.message);
    *x->diag = build->diag;
    return false;
}

static bool is_loaded(Execution *x, Build *build) {
    if (!build->library)
        return explain_failure(x, build);
    void (*set_threads)(int) = NULL;
    *(void **)&set_threads = dlsym(build->library, "omp_set_num_threads");
    if (set_threads && x->host->threads)
        set_threads(x->host->threads);
    return true;
}

static bool load(Execution *x) {
    int count = x->plan->units.count;
    Build *builds = x->state = mem_alloc((size_t)count * sizeof *builds);
    fault_watch_exits();
    bool for_debugger = is_debugged(x);
    for (int i = 0; i < count; i++)
        builds[i] = (Build){x, for_debugger};
    parallel_for(count, for_debugger ? 1 : x->host->threads, build_unit, builds);
    for (int i = 0; i < count; i++)
        if (!is_loaded(x, &builds[i]))
            return false;
    return true;
}

static void unload(Execution *x) {
    for (Build *build = x->state; build < (Build *)x->state + x->plan->units.count; build++) {
        if (build->library)
            dlclose(build->library);
        text_free(&build->complaints);
    }
    free(x->state);
}

static size_t whole_pages(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

enum { LEAST_MARGIN = 1024, HUGE_PAGE = 1 << 21 };

static size_t margin_before(size_t bytes) {
    return whole_pages(bytes + LEAST_MARGIN) - bytes;
}

/* A buffer ends where a forbidden page begins, so that a kernel which overruns it dies at once. */
static bool allocate(Execution *x, size_t bytes, void **address) {
    size_t usable = margin_before(bytes) + bytes, guard = whole_pages(1);
    char *start =
        mmap(NULL, usable + guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        mem_note_refusal(bytes);
        return diag_fail(x->diag, "not enough memory for a buffer of %zu bytes", bytes);
    }
    if (bytes >= HUGE_PAGE)
        madvise(start, usable, MADV_HUGEPAGE);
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
    if (product_is_for_library(x) && blas_is_there())
        return product_each(x, product_on_cpu);
    void (*kernel)(const Word *);
    *(void **)&kernel = dlsym(((Build *)x->state)[x->step->unit].library, x->step->function);
    if (!kernel)
        return execution_crash(x, "compile error", "the kernel's function is missing");
    fault_watch(x, kernel);
    return true;
}

static bool time_launch(Execution *x, Word *arguments, int count, double *seconds) {
    double started = clock_seconds();
    bool ok = launch(x, arguments, count);
    *seconds = clock_seconds() - started;
    return ok;
}

enum { COPIED_AT_ONCE = 1 << 22 };

static void copy_part(int64_t number, void *ends) {
    memcpy(((char **)ends)[0] + number * COPIED_AT_ONCE,
           ((char **)ends)[1] + number * COPIED_AT_ONCE, COPIED_AT_ONCE);
}

static bool time_copy(Execution *x, void *to, const void *from, size_t bytes, double *seconds) {
    double started = clock_seconds();
    parallel_for((int64_t)bytes / COPIED_AT_ONCE, x->host->threads, copy_part,
                 (const void *[]){to, from});
    *seconds = clock_seconds() - started;
    return true;
}

const Backend cpu_backend = {load,        unload,        allocate, release,
                             host_upload, host_download, launch,   cc_describe,
                             find_damage, time_launch,   time_copy};
