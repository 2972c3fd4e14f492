#include "step/replay.h"

static bool is_same_failure(const Diff *live, const Diff *again) {
    return live->verdict == again->verdict && str_equal(live->crash.cause, again->crash.cause);
}

static bool try_graph(Host *host, Case *failing, Graph *graph, Diag *d) {
    Diff again;
    Diag own = {0};
    DiffOptions options = failing->options;
    options.skips_localising = false;
    failing->is_replayed = diff_targets(host, graph, &options, &again, &own) &&
                           is_same_failure(&failing->diff, &again);
    if (!failing->is_replayed) {
        diff_free(&again);
        return interrupt_check(d);
    }
    diff_free(&failing->diff);
    diff_move(&failing->diff, &again);
    graph_share(graph);
    graph_release(failing->graph);
    failing->graph = graph;
    return true;
}

bool replay_case(Host *host, Case *failing, Diag *d) {
    Graph *graph = failing->replay ? failing->replay : failing->graph;
    return !graph || try_graph(host, failing, graph, d);
}
