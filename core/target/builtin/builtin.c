#include "target/builtin/builtin.h"

#include "target/builtin/nvrtc.h"
#include "target/builtin/worker.h"
#include "target/reference.h"

typedef struct Job {
    LocalPeer local;
    Graph *graph;
    const Request *request;
    LowerOptions options;
    bool is_interpreted;
} Job;

static bool opaque_through_peer(const Node *node, Tensor *const *operands, Tensor **results,
                                void *context, Diag *d) {
    const Peer *peer = context;
    return peer->opaque(node->source->id, operands, node->operands.count, results,
                        node->results.count, peer->context, d);
}

/* The stages before fusion are graphs, and the reference's evaluator serves for those. A check that
 * fails there is the stage's doing or the input's; whoever compares with the reference can tell. */
static void interpret_graph(const Job *job, const Lowering *lowering, Peer *peer, Recording *run,
                            Diag *d) {
    OpaqueRunner opaque = {opaque_through_peer, .context = peer};
    activity_set(-1, true, "");
    int over_limit = mem_requests_over_limit();
    if (!evaluate_into_run(job->graph, lowering->graph, lowering->of_source, job->request,
                           &(RefOptions){.opaque = &opaque}, run, d) &&
        d->failure == FAIL_INPUT && mem_requests_over_limit() == over_limit) {
        recording_crash(run, -1, "", "a check failed", d->message);
        diag_clear(d);
    }
    run->rules = lowering_rules_used(lowering, &run->arena);
}

/* Lowers, and either interprets the result or leaves a plan for a device. */
static bool lower_job(const Job *job, Peer *peer, Plan *plan, Recording *run, Diag *d) {
    ScopedLowering *lowering = pipeline_run(job->graph, &job->options, d);
    if (lowering && lowering->program)
        plan_make(plan, lowering, job->request);
    if (lowering && job->is_interpreted && lowering->program)
        execute(&(Execution){plan, lowering->program, job->local.host, .run = run, .diag = d,
                             .graph = job->graph},
                &interp_backend, peer);
    else if (lowering && job->is_interpreted)
        interpret_graph(job, lowering, peer, run, d);
    return !d->failure;
}

static void lower_in_child(Wire *parent, void *context) {
    const Job *job = context;
    Peer peer = peer_remote(parent);
    Plan plan = {0};
    Recording run = {0};
    Diag d = {0};
    if (lower_job(job, &peer, &plan, &run, &d) && !job->is_interpreted)
        worker_answer_plan(parent, &plan);
    else
        worker_answer_run(parent, &run, &d);
}

static bool run_in_process(Job *job, Plan *plan, Recording *run, Diag *d) {
    Peer peer = peer_local(&job->local);
    return lower_job(job, &peer, plan, run, d) &&
           (job->is_interpreted || execute(&(Execution){plan, .host = job->local.host, .run = run,
                                                        .diag = d, .graph = job->graph},
                                           backend_for(job->options.device), &peer));
}

static bool lower_safely(Job *job, Plan *plan, Recording *run, Diag *d) {
    Peer peer = peer_local(&job->local);
    if (job->local.host->is_expendable)
        return lower_job(job, &peer, plan, run, d);
    Child lowerer;
    if (!child_start(&lowerer, lower_in_child, job, d))
        return false;
    bool ok = worker_await(&job->local, &lowerer, run, plan, d);
    Pass pass;
    run->crash.is_in_pass =
        lowerer.pid == 0 && pass_from_name(run->crash.kernel, &pass, &(Diag){0});
    child_stop(&lowerer, CHILD_ANSWERED);
    return ok;
}

static bool run_in_children(Job *job, Plan *plan, Recording *run, Diag *d) {
    bool ok = lower_safely(job, plan, run, d);
    if (!ok || job->is_interpreted || run->crash.kind != NO_CRASH)
        return ok;
    return worker_execute(&job->local, job->options.device, plan, run, d);
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *result, Diag *d) {
    Request own = *request;
    pid_t worker = host->workers[target->kind->device].pid;
    own.keeps_names = host->is_in_process || (worker > 0 && process_is_traced(worker));
    Job job = {{host, graph}, graph, &own, .is_interpreted = target->kind == &interp_target};
    target_lower_options(host, target, &job.options, d);
    job.options.probed = request->probed;
    if (target_variant(target))
        pass_from_name(target_variant(target), &job.options.last_pass, d);
    if (job.is_interpreted && job.options.last_pass == PASS_EMIT) /* text is not for interpreting */
        job.options.last_pass = PASS_BUFFERS;
    Plan plan = {0};
    bool ok = (host->is_in_process ? run_in_process : run_in_children)(&job, &plan, result, d);
    plan_free(&plan);
    return ok;
}

static bool accepts_pass(const char *variant, Diag *d) {
    Pass pass;
    return pass_from_name(variant, &pass, d);
}

static bool check_backend(const void *backend, Text *found, Diag *d) {
    return ((const Backend *)backend)->check(found, d);
}

static bool check(Host *host, const Target *target, Text *found, Diag *d) {
    return worker_isolate(host, check_backend, backend_for(target->kind->device), found, d);
}

const TargetKind interp_target = {"interp",
                                  "the lowered program, interpreted; interp:PASS stops after PASS",
                                  accepts_pass,
                                  run,
                                  .uses_own_passes = true,
                                  .record_stages = builtin_record_stages,
                                  .variants = pass_names,
                                  .variant_count = PASS_COUNT};
const TargetKind cpu_target = {"cpu",
                               "generated C, built by the system's compiler",
                               NULL,
                               run,
                               check,
                               .uses_own_passes = true,
                               .record_stages = builtin_record_stages,
                               .device = DEVICE_CPU,
                               .repro_suffix = ".c",
                               .runs_patches = true};
const TargetKind cuda_target = {"cuda",
                                "generated CUDA, built by NVRTC",
                                NULL,
                                run,
                                check,
                                .uses_own_passes = true,
                                .record_stages = builtin_record_stages,
                                .device = DEVICE_CUDA,
                                .repro_suffix = ".cu",
                                .runs_patches = true,
                                .starts_slowly = true};

typedef struct Trial {
    Graph *graph;
    const LowerOptions *options;
} Trial;

static bool try_lowering(const void *argument, Text *unused, Diag *d) {
    (void)unused;
    const Trial *trial = argument;
    lowering_free(pipeline_run(trial->graph, trial->options, d));
    return !d->failure;
}

Lowering *host_lower(Host *host, Graph *graph, const LowerOptions *options, Diag *d) {
    ScopedText unused = {0};
    bool is_safe = host->hooks.rules.count == 0 || host->is_in_process ||
                   options->limit != NO_LIMIT ||
                   worker_isolate(host, try_lowering, &(Trial){graph, options}, &unused, d);
    return is_safe ? pipeline_run(graph, options, d) : NULL;
}

static bool compile_ptx(const void *source, Text *ptx, Diag *d) {
    ScopedText log = {0};
    activity_set(-1, true, "NVRTC");
    return nvrtc_compile(source, "kernel.cu", 0, false, ptx, &log, d) &&
           (ptx->length || diag_fail(d, "NVRTC cannot compile it:\n%s", text_str(&log)));
}

bool host_compile_ptx(Host *host, const char *source, Text *ptx, Diag *d) {
    return worker_isolate(host, compile_ptx, source, ptx, d);
}
