#include "step/replay.h"

#include "format/python/history.h"
#include "ir/control.h"
#include "reduce/edit.h"
#include "target/python/bridge.h"
#include "target/python/observer.h"
#include <math.h>

static bool is_backward(const Case *failing) {
    return str_equal(failing->site.phase, "backward");
}

/* The program saves no graph where the recording's would be the same. */
static Graph *saved_graph(const Case *failing) {
    return failing->replay ? failing->replay : failing->graph;
}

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

static bool is_same_failure(const Case *failing, const Graph *graph, const Diff *again) {
    const Diff *live = &failing->diff;
    if (live->verdict != again->verdict)
        return false;
    if (live->verdict != CRASH && graph_option(graph, HISTORY_BACKWARD) && is_backward(failing))
        return again->finding.moment == AS_GRADIENT;
    return live->verdict == CRASH ? is_same_crash(&live->crash, &again->crash)
                                  : is_same_symptom(&live->finding, &again->finding);
}

static void try_graph(Host *host, Case *failing, Graph *graph, Diag *d) {
    if (!graph || failing->replayed || !interrupt_check(d))
        return;
    Case *again = case_new(&(Case){graph, failing->label, failing->number, failing->options});
    again->options.skips_localising = false;
    if (diff_targets(host, graph, &again->options, &again->diff, &(Diag){0}) &&
        is_same_failure(failing, graph, &again->diff))
        failing->replayed = again;
    else
        case_free(again);
}

/* A large model is then never compiled a second time. */
static void add_option(Graph *graph, const char *name, Arg value) {
    VEC_PUSH(&graph->arena, graph->options, (Option){name, value});
}

/* `sizes` has the earlier ones by their present values. */
static void add_earlier_size(Graph *graph, Size size, const json_t *sizes) {
    const char *symbol = size_symbol_name(size);
    if (!symbol)
        return;
    const char *present = arena_printf(&graph->arena, "%lld", (long long)size.value),
               *name = arena_printf(&graph->arena, HISTORY_EARLIER_SIZE "%s", symbol);
    if (json_object_get(sizes, present) && !graph_option(graph, name))
        add_option(graph, name, arg_int(json_integer_at(sizes, present)));
}

static void add_earlier_call(Graph *graph, const json_t *sizes) {
    int before = graph->options.count;
    VEC_EACH(value, graph->values)
        for (int dim = 0; (*value)->node->input && dim < (*value)->rank; dim++)
            add_earlier_size(graph, (*value)->shape[dim], sizes);
    if (graph->options.count == before)
        add_option(graph, HISTORY_EARLIER_CALL, arg_bool(true));
}

/* It gets all that did happen, and the reducer finds what of that it needs. */
static void try_history(Host *host, Case *failing, Diag *d) {
    const Graph *forward = is_backward(failing) ? failing->forward : saved_graph(failing);
    bool has_history = json_flag_at(failing->saved, "has_earlier_call") ||
                       json_flag_at(failing->saved, "is_training");
    Graph *graph = forward && has_history && !failing->replayed
                       ? graph_edit(host, forward, &(Edit){0}, &(Diag){0})
                       : NULL;
    if (!graph)
        return;
    if (json_flag_at(failing->saved, "has_earlier_call"))
        add_earlier_call(graph, json_object_get(failing->saved, "earlier_sizes"));
    if (json_flag_at(failing->saved, "is_training"))
        add_option(graph, HISTORY_BACKWARD, arg_bool(true));
    if (json_flag_at(failing->saved, "overwrites"))
        add_option(graph, HISTORY_OVERWRITES, arg_bool(true));
    try_graph(host, failing, graph, d);
    graph_release(graph);
}

static void try_graphs(Host *host, Case *failing, Diag *d) {
    try_graph(host, failing, failing->diff.kernel_alone, d);
    try_graph(host, failing, saved_graph(failing), d);
    try_history(host, failing, d);
}

/* What the program has added to the compiler comes into use only now that the failure is seen to
 * need more. If no graph shows it even so, that still tells bisection the user's own layers. */
static void try_with_setup(Host *host, Case *failing, Diag *d) {
    bridge_use_setup(host, json_text_at(failing->saved, "setup"));
    if (bridge_setup(host))
        try_graphs(host, failing, d);
    if (failing->replayed)
        return;
    const json_t *lacks = json_object_get(failing->saved, "setup_lacks");
    for (size_t i = 0; i < json_array_size(lacks); i++)
        host_note(host, "%s", json_string_value(json_array_get(lacks, i)));
}

/* To take the setup back restarts Python, which costs less than one compile only of a large graph.
 */
static void try_kernel_with_setup(Host *host, Case *failing, Diag *d) {
    const int least_ops = 200;
    const char *setup = json_text_at(failing->saved, "setup");
    if (!setup || !failing->diff.kernel_alone || graph_op_count(failing->graph) < least_ops)
        return;
    try_graph(host, failing, failing->diff.kernel_alone, d);
    if (failing->replayed)
        return;
    bridge_use_setup(host, setup);
    try_graph(host, failing, failing->diff.kernel_alone, d);
    if (!failing->replayed)
        bridge_use_setup(host, NULL);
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
        json_text_at(json_object_get(failing->message, "lines"), control_written_name(own->node));
    failing->site.source = line ? line : failing->site.source;
}

bool replay_case(Host *host, Case *failing, Diag *d) {
    if (!failing->graph && failing->replay) /* a crash has left no recording */
        failing->graph = graph_share(failing->replay);
    if (failing->layer)
        return true;
    try_kernel_with_setup(host, failing, d);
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
