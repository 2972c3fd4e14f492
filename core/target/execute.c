#include "target/execute.h"

#include <string.h>

typedef struct Executor {
    Execution *x;
    const Backend *backend;
    const Peer *peer;
    Arena scratch;
    void **slots;
    const Step **last_step; /* by slot: after which it is released; NULL keeps it to the end */
    void *failure;          /* where a kernel leaves the number of a failed check */
} Executor;

bool execution_crash(Execution *x, const char *cause, const char *detail) {
    run_crash(x->run, x->step ? x->step->node : -1, x->step ? x->step->kernel : "", cause, detail);
    return false;
}

bool host_upload(Execution *x, void *address, const void *from, size_t bytes) {
    (void)x;
    memcpy(address, from, bytes);
    return true;
}

bool host_download(Execution *x, void *to, const void *address, size_t bytes) {
    return host_upload(x, to, address, bytes);
}

static size_t bytes_of(const PlanBuffer *buffer) {
    return (size_t)buffer->count * (size_t)dtypes[buffer->dtype].bytes;
}

static void *address_of(const Executor *e, int64_t buffer) {
    return e->slots[e->x->plan->buffers.items[buffer].slot];
}

static bool upload_tensor(Executor *e, int64_t buffer, Tensor *tensor) {
    bool ok = tensor &&
              (tensor->count == 0 || e->backend->upload(e->x, address_of(e, buffer), tensor->bytes,
                                                        tensor_byte_count(tensor)));
    tensor_release(tensor);
    return ok;
}

/* Memory is taken, and an input fetched, on first use. */
static bool provide(Executor *e, int64_t buffer) {
    const PlanBuffer *wanted = &e->x->plan->buffers.items[buffer];
    return e->slots[wanted->slot] ||
           (e->backend->allocate(e->x, bytes_of(wanted), &e->slots[wanted->slot]) &&
            (wanted->input < 0 ||
             upload_tensor(e, buffer,
                           e->peer->input(wanted->input, e->peer->context, e->x->diag))));
}

static void release_slot(Executor *e, int slot) {
    if (e->slots[slot])
        e->backend->release(e->x, e->slots[slot], bytes_of(&e->x->plan->buffers.items[slot]));
    e->slots[slot] = NULL;
}

static int buffer_count(const Step *step) {
    return step->reads.count + step->writes.count;
}

static int64_t buffer_at(const Plan *plan, const Step *step, int place) { /* reads, then writes */
    return plan->words.items[step->reads.first + place].integer;
}

static void find_last_steps(Executor *e) {
    const Plan *plan = e->x->plan;
    e->last_step = ARENA_NEW(&e->scratch, const Step *, plan->buffers.count);
    VEC_EACH(step, plan->steps)
        for (int i = 0; i < buffer_count(step); i++)
            e->last_step[plan->buffers.items[buffer_at(plan, step, i)].slot] = step;
    for (int i = 0; i < plan->facts.after.count; i++) {
        const PlanView *result = &plan->views.items[plan->facts.after.first + i];
        e->last_step[plan->buffers.items[result->buffer].slot] = NULL;
    }
}

static bool clear_failure(Executor *e) {
    int32_t none = 0;
    return e->backend->allocate(e->x, sizeof none, &e->failure) &&
           e->backend->upload(e->x, e->failure, &none, sizeof none);
}

static Tensor *read_view(Executor *e, const PlanView *view) {
    const PlanBuffer *buffer = &e->x->plan->buffers.items[view->buffer];
    bool is_whole = view->layout.offset == 0 && layout_is_row_major(&view->layout) &&
                    layout_count(&view->layout) == buffer->count;
    Tensor *whole =
        is_whole ? tensor_new(buffer->dtype, view->layout.rank, view->layout.shape, e->x->diag)
                 : tensor_new(buffer->dtype, 1, &buffer->count, e->x->diag);
    bool ok =
        whole && provide(e, view->buffer) &&
        (buffer->count == 0 ||
         e->backend->download(e->x, whole->bytes, address_of(e, view->buffer), bytes_of(buffer)));
    Tensor *picked = ok ? tensor_gather(whole, &view->layout, e->x->diag) : NULL;
    tensor_release(whole);
    return picked;
}

static bool read_views(Executor *e, Span span) {
    Run *run = e->x->run;
    for (int i = 0; i < span.count; i++) {
        const PlanView *view = &e->x->plan->views.items[span.first + i];
        Tensor *tensor = read_view(e, view);
        if (!tensor)
            return false;
        if (view->role == VIEW_OBSERVED)
            run->values[view->id] = (Observation){
                tensor, e->x->step ? arena_strdup(&run->arena, e->x->step->kernel) : NULL};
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
        ok = (operands[i] = read_view(e, &plan->views.items[step->operands.first + i])) != NULL;
    ok = ok && e->peer->opaque(step->node, operands, step->operands.count, results,
                               step->writes.count, e->peer->context, e->x->diag);
    for (int i = 0; i < step->operands.count; i++)
        tensor_release(operands[i]);
    for (int i = 0; i < step->writes.count; i++)
        ok = upload_tensor(e, plan->words.items[step->writes.first + i].integer, results[i]) && ok;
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
        run_crash(e->x->run, check->node, step->kernel, check->message, "");
        e->x->run->crash.kind = CHECK_FAILED;
    }
    return true;
}

static bool run_kernel(Executor *e, const Step *step) {
    const Word *words = e->x->plan->words.items + step->reads.first;
    int buffers = buffer_count(step), count = buffers + step->params.count;
    Word *arguments = ARENA_NEW(&e->scratch, Word, count + 1);
    for (int i = 0; i < count; i++)
        arguments[i] = i < buffers ? (Word){address_of(e, words[i].integer)} : words[i];
    arguments[count].address = e->failure;
    bool has_checks = step->checks.count > 0;
    return e->backend->launch(e->x, arguments, count + has_checks) &&
           (!has_checks || note_failed_check(e, step));
}

static bool run_step(Executor *e, const Step *step) {
    const Plan *plan = e->x->plan;
    activity_set(step->node, true, step->kernel);
    for (int i = 0; i < buffer_count(step); i++)
        if (!provide(e, buffer_at(plan, step, i)))
            return false;
    activity_set(step->node, step->is_opaque || e->x->program, step->kernel);
    if (!(step->is_opaque ? run_opaque : run_kernel)(e, step) || !read_views(e, step->observed))
        return false;
    for (int i = 0; i < buffer_count(step); i++) {
        int slot = plan->buffers.items[buffer_at(plan, step, i)].slot;
        if (e->last_step[slot] == step)
            release_slot(e, slot);
    }
    return true;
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
    e.slots = ARENA_NEW(&e.scratch, void *, plan->buffers.count);
    run_init(x->run, plan->facts.output_count, plan->facts.value_count);
    activity_set(-1, true, "the build");
    find_last_steps(&e);
    if (backend->load(x) && clear_failure(&e) && read_views(&e, plan->facts.before) &&
        run_steps(&e))
        read_views(&e, plan->facts.after);
    for (int id = 0; id < plan->buffers.count; id++)
        release_slot(&e, id);
    if (e.failure)
        backend->release(x, e.failure, sizeof(int32_t));
    backend->unload(x);
    arena_release(&e.scratch);
    return !x->diag->failure;
}
