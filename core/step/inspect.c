#include "step/inspect.h"

#include "format/tg/tg.h"
#include "ir/define.h"
#include "judge/spread.h"
#include "reduce/edit.h"
#include "target/reference.h"

static bool run_checked(Host *host, const Target *target, Graph *graph, const Request *request,
                        Recording *run, Diag *d) {
    if (!target_run(host, target, graph, request, run, d))
        return false;
    if (run->crash.kind == NO_CRASH)
        return true;
    Recording truth;
    bool is_valid =
        reference_run(graph, request, &(RefOptions){.opaque = &host->opaque}, &truth, d);
    recording_free(&truth);
    if (is_valid && str_equal(run->crash.cause, size_differs_message))
        return diag_fail_as(d, FAIL_UNAVAILABLE, "%s: on %s, %s; `diff` can tell why",
                            node_name(graph->nodes.items[run->crash.node]), target->name,
                            size_differs_message);
    return is_valid;
}

/* An output is expected as it is at the end, and any other value as it is just after its line. */
static int output_place(const Graph *graph, const Value *value) {
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] == value)
            return i;
    return -1;
}

static bool check_expectation(Host *host, const Graph *graph, const Recording *run,
                              const Expectation *expectation, Finding *finding, Diag *d) {
    int place = output_place(graph, expectation->value);
    const Tensor *got =
        place >= 0 ? run->outputs[place] : run->values[expectation->value->id].tensor;
    Moment moment = place >= 0 ? AS_OUTPUT : AT_ITS_LINE;
    if (!finding_compare(finding, expectation->value, moment, got, expectation->data.tensor, NULL,
                         d))
        return !d->failure;
    ScopedTensor *tolerance = NULL;
    if (spread_tolerance_between(host, graph, expectation->value, place >= 0, got,
                                 expectation->data.tensor, &tolerance, d))
        finding_compare(finding, expectation->value, moment, got, expectation->data.tensor,
                        tolerance, d);
    return !d->failure;
}

bool inspect_run(Host *host, const Target *target, Graph *graph, Outcome *outcome, Diag *d) {
    *outcome = (Outcome){*target};
    Arena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(expectation, graph->expectations)
        probed[expectation->value->id] = output_place(graph, expectation->value) < 0;
    bool ok = run_checked(host, target, graph, &(Request){.probed = probed}, &outcome->run, d);
    arena_release(&scratch);
    outcome->has_failed = outcome->run.crash.kind != NO_CRASH;
    if (!ok || outcome->has_failed)
        return ok;
    outcome->expectations = ARENA_NEW(&outcome->run.arena, Finding, graph->expectations.count);
    for (int i = 0; ok && i < graph->expectations.count; i++) {
        Finding *finding = &outcome->expectations[i];
        ok = check_expectation(host, graph, &outcome->run, &graph->expectations.items[i], finding,
                               d);
        outcome->has_failed |= finding->comparison.wrong > 0 || *finding->mismatch;
    }
    return ok;
}

typedef struct Fetcher {
    Host *host;
    const Target *target;
    Graph *graph;
    const Scope *scope;
} Fetcher;

/* What a compiler stores anyway can be had without changing its kernels. */
static Tensor *fetch_captured(const Fetcher *f, const Value *value, Diag *d) {
    Tensor *known = f->scope->snapshots
                        ? snapshots_find(f->scope->snapshots, f->host, f->target, value, d)
                        : NULL;
    if (known || d->failure)
        return known;
    if (!f->target->kind->hides_values || !request_shows(&(Request){.captures = true}, value))
        return NULL;
    ScopedRecording run = {0};
    bool has_run =
        target_run(f->host, f->target, f->graph, &(Request){.captures = true}, &run, d) &&
        run.crash.kind == NO_CRASH;
    return has_run ? tensor_share(run.values[value->id].tensor) : NULL;
}

/* A crash may come only after the value, so the graph is run again without what follows that. */
static Tensor *fetch_before_crash(const Fetcher *f, const Value *value, const Crash *crash,
                                  Diag *d) {
    Diag ignored = {0};
    ScopedRecording run = {0};
    Graph *start = graph_edit(f->host, f->graph,
                              &(Edit){&(ValueList){(Value *[]){(Value *)value}, 1}}, &ignored);
    bool has_run = start && target_run(f->host, f->target, start, &(Request){0}, &run, &ignored) &&
                   run.crash.kind == NO_CRASH;
    Tensor *tensor = has_run ? tensor_share(run.outputs[0]) : NULL;
    if (tensor)
        host_note(f->host, "%s crashes, so only what '%s' needs was run", f->target->name,
                  value_name(value));
    else if (interrupt_check(d))
        diag_fail_as(d, FAIL_UNAVAILABLE, "%s crashed: %s%s%s", f->target->name, crash->cause,
                     *crash->kernel ? " in " : "", crash->kernel);
    graph_release(start);
    return tensor;
}

static Tensor *value_in(const Fetcher *f, const Recording *run, const Value *value, Diag *d) {
    if (run->crash.kind != NO_CRASH)
        return fetch_before_crash(f, value, &run->crash, d);
    if (!run->values[value->id].tensor)
        diag_fail_as(d, FAIL_UNAVAILABLE, "%s does not compute '%s'", f->target->name,
                     value_name(value));
    else if (f->scope->snapshots && !target_is_reference(f->target) &&
             snapshots_disagree(f->scope->snapshots, f->target, run))
        host_note(f->host,
                  "on %s, '%s' is fused away. Storing it changed the results, so the real kernel "
                  "may compute another value",
                  f->target->name, value_name(value));
    return tensor_share(run->values[value->id].tensor);
}

/* The reference goes on from whatever the kernels stored before it. */
static Tensor *fetch_between_stored(const Fetcher *f, const Value *wanted, Diag *d) {
    const Recording *run = f->scope->recorded;
    ScopedArena arena = {0};
    bool *is_wanted = ARENA_NEW(&arena, bool, f->graph->values.count);
    for (int id = 0; id <= wanted->id; id++)
        is_wanted[id] = id == wanted->id || run->values[id].tensor;
    RefOptions options = options_to_judge(f->host, run);
    options.wanted = is_wanted;
    options.skips_outputs = true;
    Ref *ref = ref_begin(f->graph, &options);
    const Node *node = NULL;
    while (ref_step(ref, &node, d) && node != wanted->node)
        VEC_EACH(value, node->results)
            if (run->values[(*value)->id].tensor && !node->input && !value_is_view(*value))
                ref_adopt(ref, *value, run->values[(*value)->id].tensor, true, d);
    Tensor *tensor = d->failure ? NULL : ref_read(ref, wanted, d);
    ref_end(ref);
    return tensor;
}

/* What the last write has left in an input is known, although no buffer holds it. */
static Tensor *fetch_recorded(const Fetcher *f, const Value *value, Diag *d) {
    const Recording *run = f->scope->recorded;
    const Tensor *stored = run->values[value->id].tensor, *final = run->finals[value->root->id];
    bool is_last = finding_node(&(Finding){(Value *)value, AS_FINAL_CONTENTS}) == value->node;
    if (!stored && is_last && output_place(f->graph, value) >= 0)
        stored = run->outputs[output_place(f->graph, value)];
    if (stored)
        return tensor_fetch(stored, d) ? tensor_share((Tensor *)stored) : NULL;
    Layout layout = value_layout(value);
    if (final && is_last && !value->node->input)
        return tensor_fetch(final, d) ? tensor_gather((Tensor *) final, &layout, d) : NULL;
    if (!value->node->input && !value_is_view(value))
        host_note(
            f->host,
            "no kernel stored '%s', so the reference has computed it from what they did store",
            value_name(value));
    return fetch_between_stored(f, value, d);
}

static Tensor *fetch_buffer(const Reply *message, const char *name, Diag *d) {
    const json_t *place = json_object_get(json_object_get(message->header, "buffers"), name);
    Tensor *tensor = place ? message->tensors[json_integer_value(place)] : NULL;
    return tensor && tensor_fetch(tensor, d) ? tensor_share(tensor) : NULL;
}

/* Only this one value is asked for, so the kernels change only if it had been fused away. */
static Tensor *fetch(const Fetcher *f, const Value *value, Diag *d) {
    if (f->scope->recorded)
        return fetch_recorded(f, value, d);
    Tensor *captured = fetch_captured(f, value, d);
    if (captured || d->failure)
        return captured;
    ScopedArena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, f->graph->values.count);
    probed[value->id] = true;
    Request request = {.probed = probed};
    ScopedRecording run = {0};
    bool ok = target_is_reference(f->target)
                  ? reference_run(f->graph, &request,
                                  &(RefOptions){.skips_outputs = true, .opaque = &f->host->opaque},
                                  &run, d)
                  : run_checked(f->host, f->target, f->graph, &request, &run, d);
    return ok ? value_in(f, &run, value, d) : NULL;
}

static Value *find_name(Graph *expression, const char *name, void *context) {
    const Fetcher *f = context;
    const Value *value = graph_find(f->graph, name);
    const Target *staged = f->scope->staged;
    Tensor *buffer = !value && f->scope->message
                         ? fetch_buffer(f->scope->message, name, expression->diag)
                         : NULL;
    if (!value && !staged && !buffer) {
        graph_suggest(f->graph, name, expression->diag);
        graph_rethrow(expression);
    }
    bool is_scalar = value && value->is_scalar;
    Input input = {is_scalar ? ROLE_SCALAR : ROLE_INPUT};
    Tensor *tensor = input.data.tensor =
        graph_own(expression,
                  buffer  ? buffer
                  : value ? fetch(f, value, expression->diag)
                          : staged->kind->stage_value(f->host, staged, f->graph, f->scope->rewrites,
                                                      name, expression->diag));
    ResultType type = {tensor->dtype, is_scalar, {tensor->rank}};
    for (int dim = 0; dim < tensor->rank; dim++)
        type.shape.dim[dim] = size_of(tensor->shape[dim]);
    Value *held = graph_add_input(expression, &input, &type, NULL);
    value_set_name(held, name);
    return held;
}

bool inspect_expression(Host *host, const Scope *scope, const char *text, Graph **expression,
                        Recording *results, Diag *d) {
    *results = (Recording){0};
    NameSource names = {find_name, &(Fetcher){host, scope->target, scope->graph, scope}};
    *expression = tg_parse_expression(text, &names, ref_oracle(&host->opaque), d);
    return *expression && reference_run(*expression, &(Request){0}, &(RefOptions){0}, results, d);
}
