#include "target/builtin/worker.h"

#include <stdlib.h>

enum { WANTS_INPUT = 1, WANTS_OPAQUE, GIVES_PLAN, GIVES_RUN };

const Backend *backend_for(Device device) {
    return device == DEVICE_CUDA ? &cuda_backend : &cpu_backend;
}

static Tensor *local_input(int value, void *context, Diag *d) {
    (void)d;
    const LocalPeer *local = context;
    return tensor_share(local->graph->values.items[value]->node->input->data.tensor);
}

static bool local_opaque(int node, Tensor *const *operands, int operand_count, Tensor **results,
                         int result_count, void *context, Diag *d) {
    (void)operand_count;
    (void)result_count;
    const LocalPeer *local = context;
    return opaque_run(&local->host->opaque, local->graph->nodes.items[node], operands, results, d);
}

Peer peer_local(LocalPeer *local) {
    return (Peer){local_input, local_opaque, local};
}

static bool parent_is_there(const Wire *parent, Diag *d) {
    return !parent->broken || diag_fail_as(d, FAIL_INTERNAL, "a worker lost its connection");
}

static Tensor *remote_input(int value, void *parent, Diag *d) {
    wire_put_int(parent, WANTS_INPUT);
    wire_put_int(parent, value);
    wire_flush(parent);
    Tensor *tensor = tensor_receive(parent, d);
    parent_is_there(parent, d);
    return tensor;
}

static bool remote_opaque(int node, Tensor *const *operands, int operand_count, Tensor **results,
                          int result_count, void *parent, Diag *d) {
    wire_put_int(parent, WANTS_OPAQUE);
    wire_put_int(parent, node);
    for (int i = 0; i < operand_count; i++)
        tensor_send(parent, operands[i]);
    wire_flush(parent);
    bool ok = wire_get_diag(parent, d);
    for (int i = 0; ok && i < result_count; i++)
        results[i] = tensor_receive(parent, d);
    return ok && parent_is_there(parent, d);
}

Peer peer_remote(Wire *parent) {
    return (Peer){remote_input, remote_opaque, parent};
}

void worker_answer_run(Wire *parent, const Recording *run, const Diag *d) {
    wire_put_int(parent, GIVES_RUN);
    wire_put_diag(parent, d);
    if (!d->failure)
        recording_send(parent, run);
    wire_flush(parent);
}

void worker_answer_plan(Wire *parent, const Plan *plan) {
    wire_put_int(parent, GIVES_PLAN);
    plan_send(parent, plan);
    wire_flush(parent);
}

static void serve_opaque(LocalPeer *local, Wire *wire, const Node *node) {
    int operand_count = node->operands.count, count = operand_count + node->results.count;
    Tensor **tensors = mem_alloc((size_t)count * sizeof(Tensor *));
    Diag d = {0};
    for (int i = 0; i < operand_count; i++)
        tensors[i] = tensor_receive(wire, &d);
    if (!wire->broken)
        opaque_run(&local->host->opaque, node, tensors, tensors + operand_count, &d);
    wire_put_diag(wire, &d);
    for (int i = 0; i < count; i++) {
        if (i >= operand_count && !d.failure)
            tensor_send(wire, tensors[i]);
        tensor_release(tensors[i]);
    }
    free(tensors);
}

/* A kernel can trample its worker, so what that asks for is checked. */
static void serve_request(LocalPeer *local, Wire *wire, int64_t request) {
    const Graph *graph = local->graph;
    int64_t id = wire_get_int(wire);
    if (request == WANTS_INPUT && id >= 0 && id < graph->values.count &&
        graph->values.items[id]->node->input)
        tensor_send(wire, graph->values.items[id]->node->input->data.tensor);
    else if (request == WANTS_OPAQUE && id >= 0 && id < graph->nodes.count)
        serve_opaque(local, wire, graph->nodes.items[id]);
    else
        wire->broken = true;
    wire_flush(wire);
}

static void describe_rewrite(const Activity *activity, char *text, size_t size) {
    if (activity->rewrite)
        snprintf(text, size, "#%d, %s", activity->rewrite, activity->rule);
}

static bool report_end(const LocalPeer *local, Child *child, ChildState state, Recording *run,
                       Diag *d) {
    const Host *host = local->host;
    if (state == CHILD_HUNG)
        child_ask_whereabouts(child);
    ChildEnd end = child_stop(child, state);
    if (!child_is_to_blame(&end, "a worker", d))
        return false;
    char detail[96] = "";
    if (state == CHILD_HUNG)
        snprintf(detail, sizeof detail, "it ran for more than %g s; --timeout allows longer",
                 host->timeout);
    recording_free(run);
    recording_crash(run, (int)end.activity.step, end.activity.label, end.cause,
                    *detail ? detail : end.activity.death_note);
    describe_rewrite(&end.activity, run->crash.rewrite, sizeof run->crash.rewrite);
    if (local->plan)
        fault_locate(&end.activity, local->plan, local->graph, &run->crash);
    return interrupt_check(d) && !d->failure;
}

bool worker_await(LocalPeer *local, Child *child, Recording *run, Plan *plan, Diag *d) {
    for (;;) {
        ChildState state = child_wait(child, local->host->timeout);
        if (state != CHILD_ANSWERED)
            return report_end(local, child, state, run, d);
        int64_t message = wire_get_int(&child->wire);
        if (message == GIVES_PLAN && plan)
            plan_receive(&child->wire, plan);
        else if (message != GIVES_RUN)
            serve_request(local, &child->wire, message);
        else if (wire_get_diag(&child->wire, d))
            recording_receive(&child->wire, run, d);
        if (!child->wire.broken && message >= GIVES_PLAN)
            return !d->failure;
    }
}

typedef struct Assignment {
    Host *host;
    Device device;
} Assignment;

static void serve_plans(Wire *parent, void *context) {
    const Assignment *assignment = context;
    Peer peer = peer_remote(parent);
    while (!parent->broken) {
        Plan plan;
        ScopedRecording run = {0};
        Diag d = {0};
        assignment->host->threads = (int)wire_get_int(parent);
        plan_receive(parent, &plan);
        if (!parent->broken) {
            execute(&(Execution){&plan, .host = assignment->host, .run = &run, .diag = &d},
                    backend_for(assignment->device), &peer);
            worker_answer_run(parent, &run, &d);
        }
        plan_free(&plan);
    }
}

bool worker_execute(LocalPeer *local, Device device, const Plan *plan, Recording *run, Diag *d) {
    Child *worker = &local->host->workers[device];
    if (!child_is_alive(worker)) {
        child_stop(worker, CHILD_DIED);
        if (!child_start(worker, serve_plans, &(Assignment){local->host, device}, d))
            return false;
    }
    wire_put_int(&worker->wire, local->host->threads);
    plan_send(&worker->wire, plan);
    wire_flush(&worker->wire);
    bool ok = worker_await(&(LocalPeer){local->host, local->graph, plan}, worker, run, NULL, d);
    if (!ok || run->crash.kind == CRASHED) /* its heap or its CUDA context may be spoilt */
        child_stop(worker, CHILD_ANSWERED);
    return ok;
}

typedef struct Isolated {
    TextJob *job;
    const void *argument;
} Isolated;

static void run_isolated(Wire *parent, void *context) {
    const Isolated *isolated = context;
    ScopedText result = {0};
    Diag d = {0};
    isolated->job(isolated->argument, &result, &d);
    wire_put_diag(parent, &d);
    wire_put_string(parent, text_str(&result));
}

bool worker_isolate(Host *host, TextJob *job, const void *argument, Text *result, Diag *d) {
    Child child;
    if (host->is_in_process)
        return job(argument, result, d);
    if (!child_start(&child, run_isolated, &(Isolated){job, argument}, d))
        return false;
    ChildState state = child_wait(&child, host->timeout);
    ScopedArena scratch = {0};
    const char *text = NULL;
    if (state == CHILD_ANSWERED && wire_get_diag(&child.wire, d))
        text = wire_get_string(&child.wire, &scratch);
    text_puts(result, text ? text : "");
    ChildEnd end = child_stop(&child, state);
    char rewrite[128] = "";
    describe_rewrite(&end.activity, rewrite, sizeof rewrite);
    return child_is_to_blame(&end, "a worker", d) &&
           (text || diag_fail(d, "%s in %s%s%s", end.cause,
                              *end.activity.label ? end.activity.label : "a helper",
                              *rewrite ? ", at rewrite " : "", rewrite));
}
