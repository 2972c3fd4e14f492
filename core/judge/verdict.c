#include "judge/verdict.h"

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

static bool is_made_for(const Graph *graph, const Target *target) {
    Target own;
    return graph->target && target_find(graph->target, &own, &(Diag){0}) &&
           own.kind == target->kind;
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

bool ruling_judge(Ruling *ruling, Host *host, const Case *subject, Diag *d) {
    Case *one = arena_copy(&ruling->arena, subject, 1, sizeof *one);
    add_left_out(ruling, one->graph, &one->options);
    if (!diff_targets(host, one->graph, &one->options, &one->diff, d)) {
        diff_free(&one->diff);
        return false;
    }
    graph_share(one->graph);
    one->label = arena_strdup(&ruling->arena, one->label);
    VEC_PUSH(&ruling->arena, ruling->cases, one);
    if (!ruling->worst || rank_of(ruling, one) > rank_of(ruling, ruling->worst))
        ruling->worst = one;
    VEC_EACH(part, one->diff.unchecked)
        ruling_add_unchecked(ruling, part->what, part->why);
    if (one->diff.verdict == UNSURE) {
        ruling_add_unchecked(ruling, one->label, text_str(&one->diff.note));
        return true;
    }
    ruling->checked.functions++;
    ruling->checked.calls++;
    ruling->checked.kernels += one->diff.kernel_count;
    return true;
}

bool ruling_has_finding(const Ruling *ruling) {
    return ruling->worst &&
           verdict_status(ruling->worst->diff.verdict, ruling->is_strict) == STATUS_FINDING;
}

Verdict ruling_verdict(const Ruling *ruling) {
    bool is_whole = ruling->worst && ruling->unchecked.count == 0;
    return is_whole || ruling_has_finding(ruling) ? ruling->worst->diff.verdict : UNSURE;
}

int ruling_status(const Ruling *ruling) {
    return verdict_status(ruling_verdict(ruling), ruling->is_strict);
}

void ruling_free(Ruling *ruling) {
    VEC_EACH(one, ruling->cases) {
        diff_free(&(*one)->diff);
        graph_release((*one)->graph);
    }
    arena_release(&ruling->arena);
}
