#include "judge/verdict.h"

#include <stdlib.h>

int verdict_status(Verdict verdict, bool is_strict) {
    if (verdict == UNSURE)
        return STATUS_CANNOT_TELL;
    return verdict >= BUG || (verdict == PRECISION && is_strict) ? STATUS_FINDING : STATUS_CLEAN;
}

void ruling_add_unchecked(Ruling *ruling, const char *what, const char *why) {
    VEC_EACH(known, ruling->unchecked)
        if (str_equal(known->what, what) && str_equal(known->why, why))
            return;
    VEC_PUSH(&ruling->arena, ruling->unchecked,
             (Unchecked){arena_strdup(&ruling->arena, what), arena_strdup(&ruling->arena, why)});
}

/* Or was it read from a file in the format that the target takes? */
static bool is_made_for(const Graph *graph, const Target *target) {
    const char *suffix = target->kind->repro_suffix;
    Target own;
    if (!graph->target)
        return suffix && graph->path && str_ends_with(graph->path, suffix);
    return target_find(graph->target, &own, &(Diag){0}) && own.kind == target->kind;
}

static void add_left_out(Ruling *ruling, const Graph *graph, const DiffOptions *options) {
    bool has_own = is_made_for(graph, &options->on) || is_made_for(graph, &options->against);
    VEC_EACH(part, graph->left_out)
        if (has_own || !part->is_for_own_target)
            ruling_add_unchecked(ruling, part->what, part->why);
}

/* Any finding outranks `unsure`, which a strict `precision` does not by its place alone. */
static int rank_of(const Ruling *ruling, const Case *one) {
    bool is_finding = verdict_status(one->diff.verdict, ruling->is_strict) == STATUS_FINDING;
    return (int)one->diff.verdict + is_finding * VERDICT_COUNT;
}

Case *case_new(const Case *subject) {
    Case *one = mem_alloc(sizeof *one);
    *one = *subject;
    if (one->graph)
        graph_share(one->graph);
    return one;
}

void case_free(Case *one) {
    diff_free(&one->diff);
    graph_release(one->graph);
    graph_release(one->replay);
    graph_release(one->forward);
    json_decref(one->saved);
    json_decref(one->message);
    if (one->replayed)
        case_free(one->replayed);
    free(one);
}

Diff case_blamed(const Case *one) {
    Diff blamed = one->diff;
    bool is_of_backend = one->site.backend && str_starts_with(one->options.on.name, "inductor");
    blamed.side = one->layer ? one->layer : is_of_backend ? one->site.backend : blamed.side;
    return blamed;
}

static Site copy_site(Arena *arena, Site site) {
    site.backend = arena_strdup(arena, site.backend);
    site.function = arena_strdup(arena, site.function);
    site.phase = arena_strdup(arena, site.phase);
    site.source = arena_strdup(arena, site.source);
    return site;
}

static void note_nonfinite(Ruling *ruling, const Case *one) {
    const Diff *diff = &one->diff;
    if (!one->site.function || !diff->nonfinite ||
        (ruling->nonfinite.node && ruling->nonfinite.is_nan >= diff->is_nan))
        return;
    ruling->nonfinite.site = copy_site(&ruling->arena, one->site);
    if (one->nonfinite_source)
        ruling->nonfinite.site.source = arena_strdup(&ruling->arena, one->nonfinite_source);
    ruling->nonfinite.node = arena_strdup(&ruling->arena, value_name(diff->nonfinite));
    ruling->nonfinite.kernel = arena_strdup(&ruling->arena, diff->nonfinite_kernel);
    ruling->nonfinite.is_nan = diff->is_nan;
    ruling->nonfinite.is_uncompiled_too = diff->is_nonfinite_in_truth;
}

static Case **place_for(Ruling *ruling, int number) {
    VEC_EACH(known, ruling->cases)
        if ((*known)->number == number)
            return known;
    VEC_PUSH(&ruling->arena, ruling->cases, NULL);
    return &VEC_LAST(ruling->cases);
}

bool ruling_add(Ruling *ruling, Case *one) {
    if (one->diff.verdict == UNSURE)
        ruling_add_unchecked(ruling, one->label, text_str(&one->diff.note));
    VEC_EACH(part, one->diff.unchecked)
        ruling_add_unchecked(ruling, part->what, part->why);
    note_nonfinite(ruling, one);
    Case **place = place_for(ruling, one->number);
    if (*place && rank_of(ruling, *place) >= rank_of(ruling, one)) {
        case_free(one);
        return false;
    }
    one->label = arena_strdup(&ruling->arena, one->label);
    one->layer = arena_strdup(&ruling->arena, one->layer);
    one->site = copy_site(&ruling->arena, one->site);
    if (!ruling->worst || rank_of(ruling, one) > rank_of(ruling, ruling->worst))
        ruling->worst = one;
    if (*place)
        case_free(*place);
    *place = one;
    return true;
}

bool ruling_judge(Ruling *ruling, Host *host, const Case *subject, Diag *d) {
    Case *one = case_new(subject);
    add_left_out(ruling, one->graph, &one->options);
    if (!diff_targets(host, one->graph, &one->options, &one->diff, d)) {
        case_free(one);
        return false;
    }
    if (one->diff.verdict != UNSURE) {
        ruling->checked.functions++;
        ruling->checked.calls++;
        ruling->checked.kernels += one->diff.kernel_count;
    }
    ruling_add(ruling, one);
    return true;
}

bool ruling_has_finding(const Ruling *ruling) {
    return ruling->worst &&
           verdict_status(ruling->worst->diff.verdict, ruling->is_strict) == STATUS_FINDING;
}

Verdict ruling_verdict(const Ruling *ruling) {
    bool is_whole = ruling->checked.calls > 0 && ruling->unchecked.count == 0;
    if (!is_whole && !ruling_has_finding(ruling))
        return UNSURE;
    return ruling->worst ? ruling->worst->diff.verdict : EXACT;
}

int ruling_status(const Ruling *ruling) {
    return verdict_status(ruling_verdict(ruling), ruling->is_strict);
}

void ruling_free(Ruling *ruling) {
    VEC_EACH(one, ruling->cases)
        case_free(*one);
    json_decref(ruling->process);
    arena_release(&ruling->arena);
}
