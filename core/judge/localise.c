#include "judge/localise.h"

#include "ir/analysis.h"
#include "ir/original.h"
#include "reduce/reimport.h"
#include "target/reference.h"
#include <stdlib.h>
#include <string.h>

/* The values that lie between what a run showed and some of its results. */
typedef struct Hidden {
    Arena arena;
    bool *is_read, *is_memory_read, *is_hidden; /* by value id */
} Hidden;

static Hidden hidden_start(const Graph *graph) {
    Hidden h = {0};
    h.is_read = ARENA_NEW(&h.arena, bool, graph->values.count);
    h.is_memory_read = ARENA_NEW(&h.arena, bool, graph->values.count);
    h.is_hidden = ARENA_NEW(&h.arena, bool, graph->values.count);
    return h;
}

static void mark_read(Hidden *h, const Value *value) {
    h->is_read[value->id] = h->is_memory_read[value->root->id] = true;
}

static void add_hidden_behind(Hidden *h, const Recording *run, const Value *result, Moment moment) {
    const Graph *graph = result->graph;
    mark_read(h, result);
    for (int id = moment == AT_ITS_LINE ? result->node->id : graph->nodes.count - 1; id >= 0;
         id--) {
        const Node *node = graph->nodes.items[id];
        bool is_inside = node == result->node;
        VEC_EACH(item, node->results) {
            const Value *value = *item;
            const Observation *seen = &run->values[value->id];
            bool is_needed = h->is_read[value->id] ||
                             (node->op->functional && h->is_memory_read[value->root->id]);
            h->is_hidden[value->id] = is_needed && !node->input && !seen->tensor;
            is_inside |= h->is_hidden[value->id] && !seen->is_nearly_stored;
        }
        VEC_EACH(operand, node->operands)
            if (is_inside)
                mark_read(h, *operand);
    }
}

/* A foreign compile is slow, so it is not repeated for views, or for the bias of a library call. */
static bool is_worth_a_run(const Hidden *h, const Graph *graph, const Assessment *a) {
    VEC_EACH(value, graph->values) {
        bool is_work = request_shows(&(Request){.captures = true}, *value) &&
                       !a->run.values[(*value)->id].is_nearly_stored;
        if (h->is_hidden[(*value)->id] && (is_work || !a->target->kind->hides_values))
            return true;
    }
    return false;
}

/* What was shown by a probe, or only by luck, is asked for again. */
static bool run_probed(Host *host, Graph *graph, const Assessment *a, Hidden *h, Recording *probed,
                       Diag *d) {
    for (int id = 0; a->target->kind->hides_values && id < graph->values.count; id++)
        h->is_hidden[id] |=
            a->run.values[id].tensor && (h->is_read[id] || !a->run.values[id].is_guessed);
    return target_run(host, a->target, graph, &(Request){true, h->is_hidden}, probed, d);
}

static bool kept_its_bits(const Assessment *a, const Recording *probed) {
    int id = a->finding.value->id;
    const Tensor *before = a->run.values[id].tensor, *after = probed->values[id].tensor;
    return before && after ? tensor_same_bits(before, after)
                           : recording_same_results(&a->run, probed);
}

/* Nothing is fused into a library's call. It has then read a buffer that was too wrong to pair. And
 * where buffers are hidden, other kernels may lie between. */
static void move_finding(Assessment *a, Finding inner) {
    bool is_library = a->run.is_live && a->kernel && strchr(a->kernel, '.');
    if ((is_library || a->run.hides_buffers) && inner.value->node != a->finding.value->node)
        a->kernel = a->run.hides_buffers ? a->run.values[inner.value->id].kernel : NULL;
    a->finding = inner;
}

static bool look_inside(Host *host, Graph *graph, Assessment *a, Hidden *h, Diag *d) {
    Recording probed = {0};
    Judgement inner = {a->verdict == BUG && graph_has_halves(graph)};
    bool ok = run_probed(host, graph, a, h, &probed, d);
    ok = ok && (probed.crash.kind == CRASHED || check_sure_values(host, &probed, &inner, d));
    const Value *first = inner.finding.value;
    bool is_earlier = first && (a->finding.moment != AT_ITS_LINE ||
                                first->node->id <= a->finding.value->node->id);
    if (ok && a->target->kind->hides_values && a->run.shows_all_stored && !a->kernel &&
        !a->run.is_live)
        assessment_add_note(
            a, "no buffer of a kernel could be matched to the wrong value, so the graph was "
               "compiled again with the values before it as outputs");
    if (ok && !is_earlier && a->run.is_live)
        assessment_add_note(a, "it may start at any of the values that were fused into this one");
    else if (ok && !is_earlier)
        assessment_add_note(
            a, "the error goes away when the values fused into this one are stored, so it "
               "may start at any of those");
    else if (ok && !a->run.is_live && !kept_its_bits(a, &probed))
        assessment_add_note(
            a, "storing the values inside the kernel, to look at them, changed its result");
    if (ok && is_earlier)
        move_finding(a, inner.finding);
    recording_free(&probed);
    return ok;
}

static void name_unprobed(const Hidden *h, const Graph *graph, Assessment *a) {
    VEC_EACH(value, graph->values) {
        if (h->is_hidden[(*value)->id] && a->run.values[(*value)->id].is_nearly_stored) {
            assessment_add_note(a, "the kernel also finishes %s, whose product is a library call",
                                value_name(*value));
        }
    }
}

Graph *kernel_alone(Host *host, const Assessment *a) {
    Value *wrong = (Value *)a->finding.value;
    if (!wrong || !a->kernel || a->finding.moment != AT_ITS_LINE ||
        target_takes_originals(a->target, a->run.graph))
        return NULL;
    ScopedArena arena = {0};
    const Graph *graph = a->run.graph;
    bool *is_cut = ARENA_NEW(&arena, bool, graph->values.count);
    for (int id = 0; id < wrong->id; id++)
        is_cut[id] = a->run.values[id].tensor && graph->values.items[id]->node != wrong->node;
    Edit edit = {&(ValueList){&wrong, 1}, is_cut, .recorded = &a->run};
    Graph *alone = graph_edit(host, graph, &edit, &(Diag){0});
    if (alone && graph_keep_data(alone, INT64_MAX, &(Diag){0}))
        return alone;
    graph_release(alone);
    return NULL;
}

/* So a large model is not compiled again. */
static bool look_inside_alone(Host *host, Graph *alone, Assessment *a, Diag *d) {
    ScopedArena arena = {0};
    ScopedRecording probed = {0};
    bool *all = ARENA_NEW(&arena, bool, alone->values.count);
    VEC_EACH(value, alone->values)
        all[(*value)->id] = request_shows(&(Request){.captures = true}, *value);
    Judgement inner = {a->verdict == BUG && graph_has_halves(alone)};
    if (!target_run(host, a->target, alone, &(Request){true, all}, &probed, d) ||
        (probed.crash.kind == NO_CRASH && !check_sure_values(host, &probed, &inner, d)))
        return false;
    const Value *found = inner.finding.value;
    const Value *own = found && found->name ? graph_find(a->run.graph, found->name) : NULL;
    if (own && inner.finding.moment == AT_ITS_LINE) {
        inner.finding.value = own;
        move_finding(a, inner.finding);
    } else {
        assessment_add_note(a, "it may start at any of the values that were fused into this one");
    }
    return true;
}

bool localise(Host *host, Graph *graph, Assessment *a, Diag *d) {
    if (a->verdict == UNSURE || a->finding.moment >= AS_ALIAS || a->is_localised)
        return true;
    Hidden h = hidden_start(graph);
    add_hidden_behind(&h, &a->run, a->finding.value, a->finding.moment);
    bool is_worth = is_worth_a_run(&h, graph, a);
    Graph *alone =
        is_worth && a->run.is_live && graph_is_large(graph) ? kernel_alone(host, a) : NULL;
    bool ok = !is_worth ||
              (alone ? look_inside_alone(host, alone, a, d) : look_inside(host, graph, a, &h, d));
    graph_release(alone);
    if (!is_worth)
        name_unprobed(&h, graph, a);
    arena_release(&h.arena);
    return ok;
}

/* The kernel of the first suspect that the value was fused into. */
static const char *kernel_around(const Graph *graph, const Assessment *a, const Value *value) {
    for (int id = value->id; id < graph->values.count; id++) {
        if (!a->is_suspect[id])
            continue;
        Hidden h = hidden_start(graph);
        add_hidden_behind(&h, &a->run, graph->values.items[id], AT_ITS_LINE);
        bool is_around = h.is_read[value->id];
        arena_release(&h.arena);
        if (is_around)
            return a->run.values[id].kernel;
    }
    return NULL;
}

static void convict(const Graph *graph, Assessment *a, const Finding *finding) {
    a->verdict = BUG;
    a->finding = *finding;
    a->kernel = kernel_around(graph, a, finding->value);
    a->is_localised = true;
}

/* A compiler that was given the node of an imported model is given that again. */
static Graph *op_alone(Host *host, const Graph *graph, const Target *target, Value *value) {
    const Original *original = target_takes_originals(target, graph) ? value_original(value) : NULL;
    ValueList operands =
        original ? original->operands
                 : (ValueList){value->node->operands.items, value->node->operands.count};
    bool *is_cut = mem_alloc((size_t)graph->values.count * sizeof(bool));
    VEC_EACH(operand, operands)
        if (*operand)
            is_cut[(*operand)->id] = !(*operand)->node->input && !(*operand)->is_scalar;
    Edit edit = {&(ValueList){&value, 1}, is_cut};
    Graph *alone = (original ? originals_edit : graph_edit)(host, graph, &edit, &(Diag){0});
    free(is_cut);
    return alone;
}

/* An op whose operands are inputs has no skipped rounding of theirs to hide behind. */
static bool is_wrong_alone(Host *host, const Graph *graph, const Target *target,
                           const Finding *finding, Diag *d) {
    Graph *alone = finding->moment == AT_ITS_LINE
                       ? op_alone(host, graph, target, (Value *)finding->value)
                       : NULL;
    Recording run = {0};
    Judgement lenient = {true};
    Diag own = {0};
    bool is_wrong = alone && target_run(host, target, alone, &(Request){0}, &run, &own) &&
                    run.crash.kind == NO_CRASH && check_bounds(host, &run, &lenient, &own) &&
                    lenient.finding.value;
    recording_free(&run);
    graph_release(alone);
    return interrupt_check(d) && is_wrong;
}

/* `first` starts as the kernel's finding, if it has one, and moves to the first op that is off. */
static bool judge_probed(Host *host, Graph *graph, Assessment *a, Hidden *h, Finding *first,
                         Diag *d) {
    Recording probed = {0};
    Judgement strict = {false}, lenient = {true};
    bool ok = run_probed(host, graph, a, h, &probed, d) &&
              (probed.crash.kind != NO_CRASH || check_bounds(host, &probed, &strict, d));
    if (ok && strict.finding.value && graph_has_halves(graph))
        ok = check_bounds(host, &probed, &lenient, d);
    else
        lenient = strict;
    if (ok && lenient.finding.value)
        convict(graph, a, &lenient.finding);
    *first = strict.finding.value ? strict.finding : *first;
    recording_free(&probed);
    return ok;
}

bool probe_suspects(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Hidden h = hidden_start(graph);
    Finding first = a->finding;
    if (first.value)
        a->is_suspect[first.value->id] = true;
    VEC_EACH(value, graph->values)
        if (a->is_suspect[(*value)->id])
            add_hidden_behind(&h, &a->run, *value, AT_ITS_LINE);
    bool ok = !is_worth_a_run(&h, graph, a) || judge_probed(host, graph, a, &h, &first, d);
    if (ok && a->verdict < BUG && first.value &&
        is_wrong_alone(host, graph, a->target, &first, d)) {
        convict(graph, a, &first);
        assessment_add_note(
            a, "no skipped rounding explains it, since the op is also wrong on its own");
    }
    arena_release(&h.arena);
    return !d->failure;
}
