#include "target/builtin/execute.h"

#include "target/builtin/slots.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TIMINGS = 9 };

typedef struct Executor {
    Execution *x;
    const Backend *backend;
    const Peer *peer;
    Arena scratch;
    Slots slots;
    void *failure; /* where a kernel leaves the number of a failed check */
} Executor;

const Execution *execution_now;

bool execution_crash(Execution *x, const char *cause, const char *detail) {
    recording_crash(x->run, x->step ? x->step->node : -1, x->step ? x->step->kernel : "", cause,
                    detail);
    return false;
}

void damage_look_at(Damage *damage, const char *margin, size_t length, int64_t offset) {
    for (size_t i = 0; i < length && !damage->is_found; i++)
        if ((unsigned char)margin[i] != 0xff)
            *damage = (Damage){true, offset + (int64_t)i};
}

bool host_upload(Execution *x, void *address, const void *from, size_t bytes) {
    (void)x;
    memcpy(address, from, bytes);
    return true;
}

bool host_download(Execution *x, void *to, const void *address, size_t bytes) {
    return host_upload(x, to, address, bytes);
}

static bool read_views(Executor *e, Span span) {
    Recording *run = e->x->run;
    for (int i = 0; i < span.count; i++) {
        const PlanView *view = &e->x->plan->views.items[span.first + i];
        Tensor *tensor = slots_read(&e->slots, view);
        if (!tensor)
            return false;
        if (view->role == VIEW_OBSERVED)
            run->values[view->id] = (Observation){
                tensor, e->x->step ? arena_strdup(&run->arena, e->x->step->kernel) : NULL,
                view->is_read_as_stored};
        else
            (view->role == VIEW_OUTPUT ? run->outputs : run->finals)[view->id] = tensor;
    }
    return true;
}

static bool run_opaque(Executor *e, const Step *step) {
    const Plan *plan = e->x->plan;
    Tensor **operands = ARENA_NEW(&e->scratch, Tensor *, step->operands.count);
    Tensor **results = ARENA_NEW(&e->scratch, Tensor *, step->writes.count);
    bool ok = true;
    for (int i = 0; ok && i < step->operands.count; i++)
        ok = (operands[i] = slots_read(&e->slots, &plan->views.items[step->operands.first + i])) !=
             NULL;
    ok = ok && e->peer->opaque(step->node, operands, step->operands.count, results,
                               step->writes.count, e->peer->context, e->x->diag);
    for (int i = 0; i < step->operands.count; i++)
        tensor_release(operands[i]);
    for (int i = 0; i < step->writes.count; i++)
        ok =
            slots_write(&e->slots, plan->words.items[step->writes.first + i].integer, results[i]) &&
            ok;
    return ok;
}

/* Only the first failed check counts, and the word is not cleared, so later ones need no look. */
static bool note_failed_check(Executor *e, const Step *step) {
    int32_t number = 0;
    if (e->x->run->crash.kind != NO_CRASH)
        return true;
    if (!e->backend->download(e->x, &number, e->failure, sizeof number))
        return false;
    if (number > 0 && number <= step->checks.count) {
        const PlanCheck *check = &e->x->plan->checks.items[step->checks.first + number - 1];
        recording_crash(e->x->run, check->node, step->kernel, check->message, "");
        e->x->run->crash.kind = CHECK_FAILED;
    }
    return true;
}

static bool is_timed(const Executor *e) {
    return e->x->plan->facts.is_timed && e->backend->time;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of several launches, or of fewer for a slow kernel. */
static bool time_kernel(Executor *e, Word *arguments, int count) {
    const double patience = 0.3;
    Recording *run = e->x->run;
    double times[TIMINGS], spent = 0;
    int taken = 0;
    for (; taken < TIMINGS && spent < patience; spent += times[taken++])
        if (!e->backend->time(e->x, arguments, count, &times[taken]))
            return false;
    qsort(times, (size_t)taken, sizeof *times, compare_times);
    while (run->seconds.count <= e->x->step->kernel_id)
        VEC_PUSH(&run->arena, run->seconds, 0);
    run->seconds.items[e->x->step->kernel_id] += times[taken / 2];
    return true;
}

static void time_copy(Executor *e) {
    const size_t bytes = (size_t)256 << 20;
    void *ends[2] = {0};
    bool ok =
        e->backend->allocate(e->x, bytes, &ends[0]) && e->backend->allocate(e->x, bytes, &ends[1]);
    double seconds;
    for (int i = 0; ok && i < 3 && e->backend->time_copy(e->x, ends[0], ends[1], bytes, &seconds);
         i++)
        e->x->run->copy_rate = fmax(e->x->run->copy_rate, 2 * (double)bytes / seconds);
    for (int i = 0; i < COUNT_OF(ends) && ends[i]; i++)
        e->backend->release(e->x, ends[i], bytes);
}

static bool run_kernel(Executor *e, const Step *step) {
    const Word *words = e->x->plan->words.items + step->reads.first;
    int buffers = step_buffer_count(step), count = buffers + step->params.count;
    Word *arguments = ARENA_NEW(&e->scratch, Word, count + 1);
    for (int i = 0; i < count; i++)
        arguments[i] = i < buffers ? (Word){slots_address(&e->slots, words[i].integer)} : words[i];
    arguments[count].address = e->failure;
    bool has_checks = step->checks.count > 0;
    e->x->arguments = arguments;
    bool ok = e->backend->launch(e->x, arguments, count + has_checks) &&
              (!is_timed(e) || time_kernel(e, arguments, count + has_checks));
    e->x->arguments = NULL;
    return ok && (!has_checks || note_failed_check(e, step));
}

static bool run_step(Executor *e, const Step *step) {
    activity_set(step->node, true, step->kernel);
    if (!slots_before_step(&e->slots, step))
        return false;
    activity_set(step->node, step->is_opaque || e->x->program, step->kernel);
    return (step->is_opaque ? run_opaque : run_kernel)(e, step) && read_views(e, step->observed) &&
           slots_after_step(&e->slots, step);
}

static bool clear_failure(Executor *e) {
    int32_t none = 0;
    return e->backend->allocate(e->x, sizeof none, &e->failure) &&
           e->backend->upload(e->x, e->failure, &none, sizeof none);
}

static bool run_steps(Executor *e) {
    Execution *x = e->x;
    VEC_EACH(step, x->plan->steps) {
        x->step = step;
        if (!interrupt_check(x->diag) || !run_step(e, step))
            return false;
    }
    x->step = NULL;
    activity_set(-1, true, "");
    return true;
}

bool execute(Execution *x, const Backend *backend, const Peer *peer) {
    const Plan *plan = x->plan;
    Executor e = {x, backend, peer};
    execution_now = x;
    slots_open(&e.slots, x, backend, peer);
    recording_init(x->run, plan->facts.output_count, plan->facts.value_count);
    x->run->rules = arena_strdup(&x->run->arena, plan->rules);
    activity_set(-1, true, "the build");

    if (backend->load(x) && clear_failure(&e) && read_views(&e, plan->facts.before) &&
        run_steps(&e) && !is_timed(&e))
        read_views(&e, plan->facts.after);
    if (is_timed(&e) && x->run->crash.kind != CRASHED && !x->diag->failure)
        time_copy(&e);
    slots_close(&e.slots);
    if (e.failure)
        backend->release(x, e.failure, sizeof(int32_t));
    backend->unload(x);
    arena_release(&e.scratch);
    execution_now = NULL;
    return !x->diag->failure;
}
