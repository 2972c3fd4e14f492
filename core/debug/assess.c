#include "debug/assess.h"

#include "debug/foreign.h"
#include "ir/define.h"
#include "target/reference.h"

void assessment_free(Assessment *a) {
    run_free(&a->run);
    text_free(&a->note);
}

static bool has_half_values(const Graph *graph) {
    VEC_EACH(value, graph->values)
        if (dtype_is_half((*value)->dtype))
            return true;
    return false;
}

bool weigh(Host *host, const Graph *graph, Assessment *a, Diag *d) {
    if (!judge(host, graph, &a->run, false, &a->finding, d))
        return false;
    a->verdict = a->finding.value ? BUG : NOISE;
    if (a->verdict == BUG && has_half_values(graph)) {
        Finding lenient;
        if (!judge(host, graph, &a->run, true, &lenient, d))
            return false;
        a->verdict = lenient.value ? BUG : PRECISION;
        a->finding = lenient.value ? lenient : a->finding;
    }
    if (a->finding.value)
        a->kernel = a->run.values[a->finding.value->id].kernel;
    return true;
}

/* After a failed check the results mean nothing, but a wrong value before it may explain it. */
static void weigh_failed_check(Assessment *a) {
    const Crash *crash = &a->run.crash;
    if (a->verdict == BUG && finding_node(&a->finding)->id < crash->node)
        return;
    a->finding = (Finding){0};
    a->verdict = str_equal(crash->cause, size_differs_message) ? UNSURE : CRASH;
    if (a->verdict == UNSURE)
        text_printf(&a->note, "%s, and noise could have tipped it", size_differs_message);
}

/* What a failed check looked at is usually fused away, so the run is repeated with that in view. */
static bool rerun_showing_operands(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Arena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(operand, graph->nodes.items[a->run.crash.node]->operands)
        probed[(*operand)->id] = true;
    Run again;
    bool ok = target_run(host, a->target, graph, &(Request){true, probed}, &again, d);
    if (ok && again.crash.kind == CHECK_FAILED) {
        run_free(&a->run);
        a->run = again;
    } else {
        run_free(&again);
    }
    arena_release(&scratch);
    return ok;
}

static bool has_found_sizes(const Graph *graph) {
    VEC_EACH(value, graph->values)
        if ((*value)->is_found || (*value)->node->found_sizes.count)
            return true;
    return false;
}

static bool weigh_results(Host *host, Graph *graph, const Run *truth, Assessment *a, Diag *d) {
    if (!run_same_results(&a->run, truth) && !weigh(host, graph, a, d))
        return false;
    if (a->verdict == NOISE && a->target->kind->hides_values &&
        !check_spread(host, graph, truth, a, d))
        return false;
    if (a->verdict < BUG)
        check_aliasing(graph, a);
    return true;
}

/* Sizes that come from data were found with the reference's draws, and are part of the graph. */
static bool weigh_with_own_draws(Host *host, Graph *graph, Assessment *a, Diag *d) {
    Run truth;
    RefOptions options = {.opaque = &host->opaque, .draws = a->run.draws};
    bool ok = reference_run(graph, &(Request){0}, &options, &truth, d) &&
              weigh_results(host, graph, &truth, a, d);
    run_free(&truth);
    bool may_be_sizes = ok ? a->verdict == BUG && *a->finding.mismatch : d->failure == FAIL_INPUT;
    if (!may_be_sizes || !has_found_sizes(graph))
        return ok;
    diag_clear(d);
    a->verdict = UNSURE;
    a->finding = (Finding){0};
    text_printf(&a->note,
                "%s draws other random numbers, and a size in the graph may depend on them",
                a->target->name);
    return true;
}

static bool run_and_weigh(Host *host, Graph *graph, const Run *truth, Assessment *a, Diag *d) {
    if (!target_run(host, a->target, graph, &(Request){.captures = true}, &a->run, d))
        return false;
    switch (a->run.crash.kind) {
    case CRASHED:
        a->verdict = CRASH;
        return true;
    case CHECK_FAILED:
        if (!rerun_showing_operands(host, graph, a, d))
            return false;
        if (!weigh(host, graph, a, d) && d->failure != FAIL_INPUT)
            return false;
        diag_clear(d); /* the reference may trip over the same check, on the target's values */
        weigh_failed_check(a);
        return true;
    default:
        return a->run.draws ? weigh_with_own_draws(host, graph, a, d)
                            : weigh_results(host, graph, truth, a, d);
    }
}

bool assess(Host *host, Graph *graph, const Run *truth, Assessment *a, Diag *d) {
    return run_and_weigh(host, graph, truth, a, d) &&
           (a->verdict < BUG || !a->target->kind->second_opinion ||
            ask_second_opinion(host, graph, a, d));
}

/* The values between what the run showed and the wrong one. Returns NULL when there are none.
 * A target that captures nothing is asked again for what it showed, and never for views alone. */
static bool *hidden_behind(const Graph *graph, const Assessment *a, Arena *arena) {
    const Value *wrong = a->finding.value;
    const Request captured = {.captures = true};
    bool *is_read = ARENA_NEW(arena, bool, graph->values.count);
    bool *is_memory_read = ARENA_NEW(arena, bool, graph->values.count);
    bool *hidden = ARENA_NEW(arena, bool, graph->values.count), has_any = false;
    is_read[wrong->id] = is_memory_read[wrong->root->id] = true;
    int last = a->finding.moment == AT_ITS_LINE ? wrong->node->id : graph->nodes.count - 1;
    for (int id = last; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        bool is_suspect = node == wrong->node;
        VEC_EACH(result, node->results) {
            const Value *value = *result;
            hidden[value->id] =
                !node->input && !a->run.values[value->id].tensor &&
                (is_read[value->id] || (node->op->functional && is_memory_read[value->root->id]));
            is_suspect |= hidden[value->id];
            has_any |= hidden[value->id] &&
                       (!a->target->kind->hides_values || request_shows(&captured, value));
        }
        VEC_EACH(operand, node->operands)
            if (is_suspect)
                is_read[(*operand)->id] = is_memory_read[(*operand)->root->id] = true;
    }
    for (int id = 0; a->target->kind->hides_values && id < graph->values.count; id++)
        hidden[id] |= a->run.values[id].tensor != NULL;
    return has_any ? hidden : NULL;
}

static bool kept_its_bits(const Assessment *a, const Run *probed) {
    int id = a->finding.value->id;
    const Tensor *before = a->run.values[id].tensor, *after = probed->values[id].tensor;
    return before && after ? tensor_same_bits(before, after) : run_same_results(&a->run, probed);
}

bool localise(Host *host, Graph *graph, Assessment *a, Diag *d) {
    if (a->verdict == UNSURE || a->finding.moment == AS_ALIAS)
        return true;
    Arena scratch = {0};
    const bool *hidden = hidden_behind(graph, a, &scratch);
    Run probed = {0};
    Finding inner = {0};
    bool ok = !hidden || target_run(host, a->target, graph, &(Request){true, hidden}, &probed, d);
    if (ok && hidden && probed.crash.kind != CRASHED)
        ok = judge(host, graph, &probed, a->verdict == BUG && has_half_values(graph), &inner, d);
    bool is_earlier = inner.value && (a->finding.moment != AT_ITS_LINE ||
                                      inner.value->node->id <= a->finding.value->node->id);
    if (ok && hidden && !is_earlier)
        text_puts(&a->note,
                  "the error goes away when the values fused into this one are stored, so it "
                  "may start at any of those");
    else if (ok && hidden && !kept_its_bits(a, &probed))
        text_puts(&a->note,
                  "storing the values inside the kernel, to look at them, changed its result");
    if (ok && is_earlier)
        a->finding = inner;
    run_free(&probed);
    arena_release(&scratch);
    return ok;
}
