#include "judge/guesses.h"

#include <limits.h>

static int place_of(const Graph *graph, const Finding *finding) {
    return !finding->value                  ? INT_MAX
           : finding->moment == AT_ITS_LINE ? finding->value->node->id
                                            : graph->nodes.count;
}

/* A buffer may have been taken for the wrong value. If it really is that value, what follows goes
 * wrong sooner from the reference's own than from the buffer. */
static bool is_mistaken(Host *host, Recording *run, const Judgement *found, Diag *d) {
    const Value *value = found->finding.value;
    if (!value || found->finding.moment != AT_ITS_LINE || !run->values[value->id].is_guessed)
        return false;
    Observation *shown = &run->values[value->id], kept = *shown;
    bool *is_trusted = ARENA_NEW(&run->arena, bool, run->value_count);
    is_trusted[value->id] = true;
    Judgement with = {found->may_skip_half_rounding, is_trusted},
              without = {with.may_skip_half_rounding};
    Diag ignored = {0}; /* such as an index that is out of range */
    bool goes_on = check_bounds(host, run, &with, &ignored);
    *shown = (Observation){0};
    bool is_real = check_bounds(host, run, &without, d) &&
                   place_of(run->graph, &without.finding) <
                       (goes_on ? place_of(run->graph, &with.finding) : value->node->id);
    if (is_real)
        *shown = kept;
    else
        tensor_release(kept.tensor);
    return !is_real && !d->failure;
}

/* By root: does it lead to a marked value, with nothing that was shown in between? `result` is
 * marked as it is at the end, and may be NULL. */
static const bool *find_feeders(const Recording *run, const bool *is_marked, const Value *result,
                                Arena *arena) {
    const Graph *graph = run->graph;
    bool *feeds = ARENA_NEW(arena, bool, graph->values.count);
    if (result)
        feeds[result->root->id] = true;
    for (int id = graph->values.count - 1; id >= 0; id--) {
        const Value *value = graph->values.items[id];
        bool is_shown = run->values[id].tensor != NULL;
        feeds[value->root->id] |= is_marked[id] && !is_shown;
        VEC_EACH(operand, value->node->operands)
            feeds[(*operand)->root->id] |= is_shown ? is_marked[id] : feeds[value->root->id];
    }
    return feeds;
}

/* The bounds of the next values may be too wide to tell, as those of a product of halves are. But
 * if they were computed from the buffer, they fit it far better than the reference's own value. */
static void confirm_by_fit(Host *host, Recording *run, const Judgement *without, Arena *arena) {
    const int64_t fewest_elements = 64; /* with fewer, a better fit may be luck */
    const double better = 4;
    int count = run->value_count;
    Judgement with = {without->may_skip_half_rounding, without->is_doubted,
                      .misfits = ARENA_NEW(arena, double, count), .goes_on = true};
    if (!check_bounds(host, run, &with, &(Diag){0}))
        return;
    bool *is_for = ARENA_NEW(arena, bool, count), *is_against = ARENA_NEW(arena, bool, count);
    for (int id = 0; id < count; id++) {
        bool counts = !without->is_doubted[id] &&
                      value_count(run->graph->values.items[id]).value >= fewest_elements;
        is_for[id] = counts && without->misfits[id] > better * with.misfits[id];
        is_against[id] = counts && with.misfits[id] > better * without->misfits[id];
    }
    const bool *is_backed = find_feeders(run, is_for, NULL, arena),
               *is_belied = find_feeders(run, is_against, NULL, arena);
    for (int id = 0; id < count; id++) {
        int root = run->graph->values.items[id]->root->id;
        if (without->is_doubted[id] && is_backed[root] && !is_belied[root])
            run->values[id].is_guessed = false;
    }
}

/* Drops each doubted value that is still a guess, unless one of the next values that were shown is
 * wrong too. True if one is left. */
static bool drop_lone_doubts(Recording *run, const Judgement *j, Arena *arena) {
    bool *is_wrong = arena_copy(arena, j->is_doubted, (size_t)run->value_count, sizeof(bool));
    if (j->finding.value)
        is_wrong[j->finding.value->id] = true;
    const bool *feeds_wrong = find_feeders(
        run, is_wrong, j->finding.moment == AT_ITS_LINE ? NULL : j->finding.value, arena);
    bool is_any_left = false;
    for (int id = 0; id < run->value_count; id++) {
        Observation *seen = &run->values[id];
        bool is_left = !seen->is_guessed || feeds_wrong[run->graph->values.items[id]->root->id];
        is_any_left |= j->is_doubted[id] && is_left;
        if (j->is_doubted[id] && !is_left) {
            tensor_release(seen->tensor);
            *seen = (Observation){0};
        }
    }
    return is_any_left;
}

bool check_sure_values(Host *host, Recording *run, Judgement *j, Diag *d) {
    ScopedArena arena = {0};
    j->is_doubted = ARENA_NEW(&arena, bool, run->value_count);
    j->misfits = ARENA_NEW(&arena, double, run->value_count);
    bool has_doubt = !check_bounds(host, run, j, &(Diag){0});
    if (!has_doubt && memchr(j->is_doubted, true, (size_t)run->value_count)) {
        confirm_by_fit(host, run, j, &arena);
        has_doubt = drop_lone_doubts(run, j, &arena);
    }
    j->is_doubted = NULL;
    j->misfits = NULL;
    while (has_doubt && check_bounds(host, run, j, d) && is_mistaken(host, run, j, d))
        continue;
    return !d->failure;
}
