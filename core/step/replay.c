#include "step/replay.h"

#include "reduce/edit.h"
#include "target/python/bridge.h"
#include "target/python/observer.h"
#include <math.h>

static bool is_finite(Number number) {
    return isfinite(number_magnitude(number));
}

/* A replay may find an earlier value of the same kernel wrong, whose elements then say nothing. */
static bool is_same_symptom(const Finding *live, const Finding *again) {
    if (!live->value || !again->value || !*live->mismatch != !*again->mismatch ||
        (live->moment >= AS_ALIAS) != (again->moment >= AS_ALIAS))
        return false;
    return *live->mismatch || !str_equal(value_name(live->value), value_name(again->value)) ||
           is_finite(live->comparison.got) == is_finite(again->comparison.got);
}

/* Of a process that is not the command itself, only the death is known, and not the signal. */
static bool is_same_crash(const Crash *live, const Crash *again) {
    return str_equal(live->cause, again->cause) ||
           (str_equal(live->cause, OBSERVER_UNKNOWN_DEATH) && str_starts_with(again->cause, "SIG"));
}

static bool is_same_failure(const Diff *live, const Diff *again) {
    if (live->verdict != again->verdict)
        return false;
    return live->verdict == CRASH ? is_same_crash(&live->crash, &again->crash)
                                  : is_same_symptom(&live->finding, &again->finding);
}

static void try_graph(Host *host, Case *failing, Graph *graph, Diag *d) {
    if (!graph || failing->replayed || !interrupt_check(d))
        return;
    Case *again = case_new(&(Case){graph, failing->label, failing->number, failing->options});
    again->options.skips_localising = false;
    if (diff_targets(host, graph, &again->options, &again->diff, &(Diag){0}) &&
        is_same_failure(&failing->diff, &again->diff))
        failing->replayed = again;
    else
        case_free(again);
}

/* A large model is then never compiled a second time. */
static void try_kernel_alone(Host *host, Case *failing, Diag *d) {
    Value *wrong = (Value *)failing->diff.kernel_result;
    if (!wrong)
        return;
    Edit edit = {&(ValueList){&wrong, 1}, failing->diff.is_outside_kernel};
    Graph *cut = graph_edit(host, failing->graph, &edit, &(Diag){0});
    try_graph(host, failing, cut, d);
    graph_release(cut);
}

static void try_graphs(Host *host, Case *failing, Diag *d) {
    try_kernel_alone(host, failing, d);
    try_graph(host, failing, failing->replay ? failing->replay : failing->graph, d);
}

/* What the program has added to the compiler stays in use only if the failure needs it. */
static void try_with_setup(Host *host, Case *failing, Diag *d) {
    bridge_use_setup(host, json_text_at(failing->saved, "setup"));
    if (bridge_setup(host))
        try_graphs(host, failing, d);
    if (failing->replayed)
        return;
    bridge_use_setup(host, NULL);
    const json_t *lacks = json_object_get(failing->saved, "setup_lacks");
    for (size_t i = 0; i < json_array_size(lacks); i++)
        host_note(host, "%s", json_string_value(json_array_get(lacks, i)));
}

/* The program has shown only what its kernels stored. */
static void adopt_first_wrong_node(Case *failing) {
    const Diff *again = &failing->replayed->diff;
    const Value *found = again->finding.value;
    const Value *own = found && found->name ? graph_find(failing->graph, found->name) : NULL;
    if (!own || again->finding.moment != AT_ITS_LINE || own->node->op != found->node->op)
        return;
    failing->diff.node = own->node;
    failing->diff.finding = again->finding;
    failing->diff.finding.value = own;
    const char *line =
        json_text_at(json_object_get(failing->message, "lines"), node_name(own->node));
    failing->site.source = line ? line : failing->site.source;
}

bool replay_case(Host *host, Case *failing, Diag *d) {
    if (failing->layer)
        return true;
    try_graphs(host, failing, d);
    if (!failing->replayed)
        try_with_setup(host, failing, d);
    if (failing->replayed && failing->graph)
        adopt_first_wrong_node(failing);
    return interrupt_check(d);
}

const Case *replay_of(const Ruling *ruling) {
    return ruling->is_of_program && ruling_has_finding(ruling) ? ruling->worst->replayed
                                                               : ruling->worst;
}
