#include "judge/foreign.h"

#include "judge/spread.h"
#include "target/reference.h"
#include <math.h>

/* A wider bound, as a share of its value, says too little for a pass. */
static const double widest_telling_share = 0.01;

/* Whose views tgdb does not know, or does not model. */
static bool has_unknown_sharing(const Value *value) {
    const Value *root = value->root;
    const Input *input = root->node->input;
    return root->is_write_protected || node_prim(root->node) == P_OPAQUE ||
           (input && input->role == ROLE_CONST);
}

static int expected_owner(const Graph *graph, int place) {
    const Value *root = graph->outputs.items[place]->root;
    int first = 0;
    while (!graph->outputs.items[first] || graph->outputs.items[first]->root != root ||
           value_count(graph->outputs.items[first]).value == 0)
        first++;
    return root->node->input ? root->id : -1 - first;
}

static const Value *owner_value(const Graph *graph, int owner) {
    return owner >= 0 ? graph->values.items[owner] : graph->outputs.items[-1 - owner];
}

static void describe_owner(Text *out, const Graph *graph, int owner, int place) {
    const Value *value = owner_value(graph, owner);
    if (owner == -1 - place)
        text_puts(out, "is new");
    else if (owner >= 0 && value->node->input->is_implicit)
        text_printf(out, "shares memory with the input '%s'",
                    value_name(graph->values.items[owner + 1]));
    else
        text_printf(out, "shares memory with the %s '%s'", owner >= 0 ? "input" : "output",
                    value_name(value));
}

void check_aliasing(const Graph *graph, Assessment *a) {
    for (int place = 0; a->run.owners && place < graph->outputs.count; place++) {
        const Value *output = graph->outputs.items[place];
        if (!output || output->is_scalar || value_count(output).value == 0 ||
            has_unknown_sharing(output))
            continue;
        int got = a->run.owners[place], expected = expected_owner(graph, place);
        if (got == expected || has_unknown_sharing(owner_value(graph, got)))
            continue;
        Text text = {0};
        describe_owner(&text, graph, got, place);
        text_puts(&text, ", where in the reference it ");
        describe_owner(&text, graph, expected, place);
        a->finding = (Finding){output, AS_ALIAS};
        snprintf(a->finding.mismatch, sizeof a->finding.mismatch, "it %s", text.chars);
        a->verdict = BUG;
        text_free(&text);
        return;
    }
}

static bool find_suspect(Host *host, const Graph *graph, const Recording *truth,
                         const Recording *run, Finding *suspect, Diag *d) {
    Results results = {0};
    bool ok = spread_of_results(host, graph, run, &results, d), is_outside = false;
    VEC_EACH(result, results)
        if (ok && !is_outside)
            is_outside = finding_compare(suspect, result->value, result->moment,
                                         recording_result(run, result),
                                         recording_result(truth, result), result->tolerance);
    if (!is_outside)
        *suspect = (Finding){0};
    results_free(&results);
    return ok;
}

bool check_spread(Host *host, Graph *graph, const Recording *truth, Assessment *a, Diag *d) {
    Finding suspect;
    bool is_blind = a->target->kind->is_guest &&
                    (a->leniency.open > 0 || a->leniency.share > widest_telling_share);
    if (!find_suspect(host, graph, truth, &a->run, &suspect, d) || (!suspect.value && !is_blind))
        return !d->failure;
    Assessment opened = {a->target};
    Arena scratch = {0};
    bool *probed = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        probed[(*value)->id] = request_shows(&(Request){.captures = true}, *value);
    bool ok = target_run(host, a->target, graph, &(Request){.probed = probed}, &opened.run, d);
    bool has_run = ok && opened.run.crash.kind == NO_CRASH;
    ok = ok && (!has_run || weigh(host, graph, &opened, d));
    if (ok && opened.verdict > NOISE) {
        Assessment closed = *a;
        *a = opened;
        opened = closed;
    } else if (!suspect.value) {
        a->leniency = has_run ? opened.leniency : a->leniency;
    } else if (ok && (!has_run || find_suspect(host, graph, &opened.run, &a->run, &suspect, d)) &&
               suspect.value) {
        a->verdict = UNSURE;
        a->finding = suspect;
        text_puts(
            &a->note,
            "this result is further off than rounding usually takes it, but with all values stored "
            "it changes and no op is wrong, so the cause may be a fusion, or random numbers");
    }
    assessment_free(&opened);
    arena_release(&scratch);
    return !d->failure;
}

static const Tensor *tensor_of(const Graph *graph, const Recording *run, const Finding *finding) {
    if (finding->moment == AT_ITS_LINE)
        return run->values[finding->value->id].tensor;
    if (finding->moment == AS_STRAY_WRITE)
        return run->finals[finding->value->id];
    for (int i = 0; finding->moment != AS_FINAL_CONTENTS && i < graph->outputs.count; i++)
        if (graph->outputs.items[i] == finding->value)
            return run->outputs[i];
    return run->finals[finding->value->id];
}

/* A dtype that it lacks, or memory, says nothing against the graph. */
static bool finds_it_invalid(const Crash *crash) {
    return crash->is_exception && !str_starts_with(crash->cause, "NotImplementedError") &&
           !str_starts_with(crash->cause, "OutOfMemoryError");
}

/* Is the other as far off at the worst element, and in the same direction? */
static bool shares_the_fault(const Graph *graph, const Assessment *a, Assessment *other) {
    if (a->verdict == CRASH || other->run.crash.kind != NO_CRASH)
        return a->verdict == CRASH ? other->run.crash.is_exception
                                   : finds_it_invalid(&other->run.crash);
    if (a->finding.moment == AS_ALIAS) {
        check_aliasing(graph, other);
        return str_equal(a->finding.mismatch, other->finding.mismatch);
    }
    const Tensor *own = tensor_of(graph, &a->run, &a->finding),
                 *theirs = tensor_of(graph, &other->run, &a->finding);
    const Comparison *c = &a->finding.comparison;
    if (!own || !theirs || !tensor_same_type(own, theirs))
        return false;
    if (*a->finding.mismatch)
        return true;
    double apart = number_distance(tensor_get(theirs, c->index), c->got, c->dtype);
    return apart == 0 || (isfinite(c->error) && apart < c->error / 4);
}

bool ask_second_opinion(Host *host, Graph *graph, Assessment *a, Diag *d) {
    const char *variant = target_variant(a->target);
    char name[sizeof a->target->name];
    snprintf(name, sizeof name, "%s%s%s", a->target->kind->second_opinion, variant ? ":" : "",
             variant ? variant : "");
    Target target;
    Assessment other = {&target};
    bool ok = target_find(name, &target, d) &&
              target_run(host, &target, graph, &(Request){.captures = true}, &other.run, d);
    if (ok && shares_the_fault(graph, a, &other)) {
        if (other.run.crash.is_exception)
            text_printf(&a->note, "%s refuses this graph%s, with %s", name,
                        a->verdict == CRASH ? " too" : "", other.run.crash.cause);
        else
            text_printf(&a->note, "%s agrees with %s against the reference", name, a->target->name);
        a->verdict = UNSURE;
    }
    assessment_free(&other);
    return ok;
}
