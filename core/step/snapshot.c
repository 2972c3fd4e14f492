#include "step/snapshot.h"

#include "judge/bounds.h"

static const int64_t most_bytes = (int64_t)128 << 20;

static void snapshot_free(Snapshot *snapshot) {
    graph_release(snapshot->graph);
    recording_free(&snapshot->stored);
    recording_free(&snapshot->opened);
    *snapshot = (Snapshot){0};
}

void snapshots_free(Snapshots *all) {
    for (int i = 0; i < COUNT_OF(all->items); i++)
        snapshot_free(&all->items[i]);
}

static bool is_small(const Graph *graph) {
    double bytes = 0;
    VEC_EACH(value, graph->values)
        bytes += (double)value_count(*value).value * dtypes[(*value)->dtype].bytes;
    return bytes <= (double)most_bytes;
}

/* A run that fails is left to whoever asks for a value, who can say more. */
static void run_or_empty(Host *host, const Target *target, Graph *graph, Request request,
                         Recording *run) {
    Diag ignored = {0};
    if (!target_run(host, target, graph, &request, run, &ignored) || run->crash.kind != NO_CRASH)
        recording_free(run);
}

static bool is_right(Host *host, Recording *run) {
    Judgement judgement = {0};
    return check_bounds(host, run, &judgement, &(Diag){0}) && !judgement.finding.value;
}

/* Without its fusions a program may lose a bug, or get one. */
static bool tells_the_same(Host *host, Snapshot *s) {
    bool is_same = true;
    for (int id = 0; id < s->stored.value_count; id++) {
        const Tensor *stored = s->stored.values[id].tensor, *opened = s->opened.values[id].tensor;
        is_same &= !stored || (opened && tensor_same_bits(stored, opened));
    }
    return is_same || (is_right(host, &s->stored) && is_right(host, &s->opened));
}

static void fill(Snapshot *s, Host *host, const Target *target) {
    ScopedArena arena = {0};
    bool *all = ARENA_NEW(&arena, bool, s->graph->values.count);
    for (int id = 0; id < s->graph->values.count; id++)
        all[id] = true;
    bool is_reference = target_is_reference(target);
    run_or_empty(host, target, s->graph, (Request){true, is_reference ? all : NULL}, &s->stored);
    if (s->stored.value_count && target->kind->uses_own_passes)
        run_or_empty(host, target, s->graph, (Request){.probed = all}, &s->opened);
    if (s->opened.value_count && !tells_the_same(host, s))
        recording_free(&s->opened);
}

static Snapshot *place_for(Snapshots *all, const Target *target) {
    for (int i = 0; i < COUNT_OF(all->items); i++)
        if (str_equal(all->items[i].target, target->name))
            return &all->items[i];
    Snapshot *oldest = &all->items[all->next++ % COUNT_OF(all->items)];
    snapshot_free(oldest);
    snprintf(oldest->target, sizeof oldest->target, "%s", target->name);
    return oldest;
}

bool snapshots_take(Snapshots *all, Host *host, const Target *target, Graph *graph, Diag *d) {
    Snapshot *s = place_for(all, target);
    snapshot_free(s);
    *s = (Snapshot){graph_share(graph), .hook_changes = host->hooks.changes};
    snprintf(s->target, sizeof s->target, "%s", target->name);
    if (is_small(graph))
        fill(s, host, target);
    if (!interrupt_check(d))
        snapshot_free(s);
    return !d->failure;
}

Tensor *snapshots_find(Snapshots *all, Host *host, const Target *target, const Value *value,
                       Diag *d) {
    const Snapshot *s = place_for(all, target);
    if ((s->graph != value->graph || s->hook_changes != host->hooks.changes) &&
        !snapshots_take(all, host, target, value->graph, d))
        return NULL;
    Tensor *stored = s->stored.value_count ? s->stored.values[value->id].tensor : NULL;
    return tensor_share(stored || !s->opened.value_count ? stored
                                                         : s->opened.values[value->id].tensor);
}

bool snapshots_disagree(Snapshots *all, const Target *target, const Recording *run) {
    const Snapshot *s = place_for(all, target);
    return s->stored.value_count && !recording_same_results(&s->stored, run);
}
