#include "target/target.h"

#include "base/inputs.h"
#include "ir/original.h"
#include "target/python/bridge.h"
#include "target/python/targets.h"
#include <string.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_SECONDS = 30, CLOSING_SECONDS = 2, LONGEST_TIMEOUT_SECONDS = 1000000 };

#define KIND(name) extern const TargetKind name;
#include "targets.inc"
#undef KIND

static const TargetKind *const kinds[] = {
#define KIND(name) &name,
#include "targets.inc"
#undef KIND
};

const char *const device_names[2] = {[DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda"};

void host_init(Host *host) {
    *host =
        (Host){.timeout = DEFAULT_TIMEOUT_SECONDS, .is_in_process = process_is_traced(getpid())};
    host->opaque = python_opaque_runner(host);
}

void host_set_timeout(Host *host, double seconds) {
    host->timeout = seconds < LONGEST_TIMEOUT_SECONDS ? seconds : LONGEST_TIMEOUT_SECONDS;
    host->has_own_timeout = true;
}

void host_note(const Host *host, const char *format, ...) {
    ScopedText text = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&text, format, args);
    va_end(args);
    if (host->note)
        host->note(text.chars, host->note_context);
}

/* Workers end by themselves once their socket does, which lets profilers write their reports. */
void host_close(Host *host) {
    bridge_close(host);
    json_decref(host->edits);
    for (int i = 0; i < COUNT_OF(host->workers); i++)
        child_hang_up(&host->workers[i], interrupt_pending() ? 0 : CLOSING_SECONDS);
}

void host_disown_workers(Host *host) {
    bridge_disown(host);
    for (int i = 0; i < COUNT_OF(host->workers); i++)
        host->workers[i].pid = 0;
}

const TargetKind *target_kind_at(int index) {
    return index < COUNT_OF(kinds) ? kinds[index] : NULL;
}

const char *target_variant(const Target *target) {
    const char *colon = strchr(target->name, ':');
    return colon ? colon + 1 : NULL;
}

Device target_device(const Target *target) {
    bool names_gpu = str_equal(target_variant(target), device_names[DEVICE_CUDA]);
    return names_gpu ? DEVICE_CUDA : target->kind->device;
}

bool target_find(const char *name, Target *target, Diag *d) {
    *target = (Target){0};
    if (snprintf(target->name, sizeof target->name, "%s", name) >= (int)sizeof target->name)
        return diag_fail(d, "the name of the target is too long: %.60s...", name);
    Suggestion suggestion = {.word = name};
    size_t length = strcspn(name, ":");
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        suggestion_offer(&suggestion, kinds[i]->name);
        if (strlen(kinds[i]->name) == length && strncmp(name, kinds[i]->name, length) == 0)
            target->kind = kinds[i];
    }
    const char *variant = target_variant(target);
    if (variant && target->kind && target->kind->runs_named_file)
        inputs_add(variant);
    if (target->kind && (!variant || target->kind->accepts))
        return !variant || target->kind->accepts(variant, d);
    diag_fail(d, "there is no target '%s'; ", name);
    if (suggestion.best)
        return diag_append(d, "did you mean '%s'?", suggestion.best);
    diag_append(d, "the targets are");
    for (int i = 0; i < COUNT_OF(kinds); i++)
        diag_append(d, " %s", kinds[i]->name);
    return false;
}

void target_interpreting(Pass pass, Target *target) {
    *target = (Target){&interp_target};
    snprintf(target->name, sizeof target->name, "%s:%s", interp_target.name, pass_names[pass]);
}

bool target_is_reference(const Target *target) {
    return target->kind == &reference_target;
}

bool target_uses_gpu_libraries(const Target *target) {
    return !target->kind->uses_own_passes && target_device(target) == DEVICE_CUDA;
}

bool target_run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *run, Diag *d) {
    *run = (Recording){0};
    if (target->kind->uses_own_passes &&
        !graph_keep_data(graph, INT64_MAX, d)) /* they run in forks */
        return false;
    if (!graph_check_data(graph, d) || !target->kind->run(host, target, graph, request, run, d) ||
        !mishap_check(d))
        return false;
    run->uses_gpu_libraries = target_uses_gpu_libraries(target);
    run->graph = graph;
    run->has_fixed_path = target->kind->uses_own_passes;
    /* A write that the target lost leaves the input as it was. */
    const bool *is_mutated = graph_mutated_inputs(graph, &run->arena);
    for (int id = 0; id < run->value_count; id++)
        if (is_mutated[id] && !run->finals[id])
            run->finals[id] = tensor_share(graph->values.items[id]->node->input->data.tensor);
    return true;
}

bool target_lacks_passes(const Target *target, Diag *d) {
    return diag_fail_as(d, FAIL_UNAVAILABLE,
                        "the target %s has no passes to step through; those of cpu and cuda can be",
                        target->name);
}

bool target_lower_options(const Host *host, const Target *target, LowerOptions *options, Diag *d) {
    *options = (LowerOptions){.device = target->selection && target->kind == &interp_target
                                            ? target->selection->device
                                            : target->kind->device,
                              .last_pass = PASS_EMIT,
                              .limit = target->selection ? target->selection->limit : NO_LIMIT,
                              .selection = target->selection,
                              .hooks = &host->hooks,
                              .disabled = host->disabled,
                              .verifies_each_rewrite = host->verifies_each_rewrite};
    return target->kind->uses_own_passes || target_lacks_passes(target, d);
}

bool target_takes_originals(const Target *target, const Graph *graph) {
    ScopedArena arena = {0};
    const char *known = target->kind->language, *own = known ? graph_language(graph) : NULL;
    return own && str_is_listed(arena_printf(&arena, " %s ", known), own);
}
