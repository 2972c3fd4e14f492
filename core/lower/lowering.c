#include "lower/lowering.h"

#include "base/child.h"
#include "base/map.h"
#include "format/tg/tg.h"
#include "ir/analysis.h"
#include "lower/program.h"
#include "lower/sweep.h"
#include <stdlib.h>

const char *const pass_names[PASS_COUNT] = {"functionalize", "decompose", "simplify", "fuse",
                                            "loops",         "schedule",  "buffers",  "emit"};

bool pass_from_name(const char *name, Pass *pass, Diag *d) {
    for (*pass = 0; *pass < PASS_COUNT; ++*pass)
        if (str_equal(name, pass_names[*pass]))
            return true;
    diag_fail(d, "there is no pass '%s'; the passes are", name);
    for (int i = 0; i < PASS_COUNT; i++)
        diag_append(d, " %s", pass_names[i]);
    return false;
}

const PassInfo *pass_info(Pass pass) {
    static const PassInfo *const passes[] = {&functionalize_pass, &decompose_pass, &simplify_pass,
                                             &fuse_pass,          &loops_pass,     &schedule_pass,
                                             &buffers_pass};
    return passes[pass];
}

Whereabouts lowering_now;

void lowering_begin_pass(Lowering *lowering, Pass pass) {
    lowering->pass = pass;
    lowering_now = (Whereabouts){lowering};
    activity_set(-1, false, pass_names[pass]);
}

Lowering *lowering_new(Graph *source, const LowerOptions *options) {
    Lowering *lowering = mem_alloc(sizeof *lowering);
    *lowering = (Lowering){
        .options = *options, .source = graph_share(source), .graph = graph_share(source)};
    size_t count = (size_t)source->values.count;
    lowering->of_source =
        arena_copy(&lowering->arena, source->values.items, count, sizeof(Value *));
    lowering->is_kept = ARENA_NEW(&lowering->arena, bool, count);
    VEC_EACH(value, source->values)
        lowering->is_kept[(*value)->id] = (options->probed && options->probed[(*value)->id]) ||
                                          (*value)->is_found || (*value)->is_carried ||
                                          (*value)->node->is_choice;
    return lowering;
}

void lowering_free(Lowering *lowering) {
    if (!lowering)
        return;
    graph_release(lowering->graph);
    graph_release(lowering->source);
    arena_release(&lowering->arena);
    free(lowering);
}

bool *lowering_kept_values(const Lowering *lowering, Arena *arena) {
    bool *is_kept = ARENA_NEW(arena, bool, lowering->graph->values.count);
    for (int id = 0; id < lowering->source->values.count; id++)
        if (lowering->is_kept[id] && lowering->of_source[id])
            is_kept[lowering->of_source[id]->id] = true;
    return is_kept;
}

bool *lowering_live_nodes(const Lowering *lowering, Arena *arena) {
    return graph_live_nodes(lowering->graph, lowering_kept_values(lowering, arena), arena);
}

bool lowering_allows(const Lowering *lowering, const Rule *rule, const Node *source) {
    lowering_now = (Whereabouts){lowering, rule, source};
    activity_set_rewrite(lowering->log.count + 1, rule->name, source ? source->id : -1);
    const Selection *selection = lowering->options.selection;
    if (selection && selection->permits && !rule->is_required &&
        !selection->permits(rule, source, selection->context))
        return false;
    VEC_EACH(name, lowering->options.disabled)
        if (!rule->is_required && str_equal(*name, rule->name))
            return false;
    return lowering->log.count != lowering->options.limit;
}

bool lowering_decide(Lowering *lowering, const Rule *rule, const char *subject,
                     const Node *source) {
    if (!lowering_allows(lowering, rule, source))
        return false;
    VEC_PUSH(&lowering->arena, lowering->log,
             (Rewrite){lowering->pass, rule->name, arena_strdup(&lowering->arena, subject), source,
                       rule});
    return true;
}

static bool verify(const Lowering *lowering, Diag *d) {
    bool ok = lowering->program ? program_verify(lowering->program, d)
                                : graph_verify(lowering->graph, lowering->pass > 0, d);
    if (!ok)
        d->failure = FAIL_INTERNAL;
    return ok || diag_prefix(d, "the verifier rejects what %s made: ", pass_names[lowering->pass]);
}

static void note_dims(const Graph *graph) {
    VEC_EACH(value, graph->values)
        for (int dim = 0; dim < (*value)->rank; dim++)
            guards_note_dim((*value)->shape[dim]);
}

static bool run_passes(Lowering *lowering, Diag *d) {
    for (Pass pass = 0; pass <= lowering->options.last_pass && pass < PASS_EMIT; pass++) {
        lowering_begin_pass(lowering, pass);
        if (!interrupt_check(d) || (pass < PASS_FUSE && !sweep_user_rules(lowering)) ||
            !pass_info(pass)->run(lowering) || !verify(lowering, d))
            return false;
        if (pass < PASS_FUSE)
            note_dims(lowering->graph);
        if (pass == PASS_BUFFERS && !program_patch_plan(lowering))
            return false;
    }
    return true;
}

bool lowering_run(Lowering *lowering, Diag *d) {
    lowering->diag = d;
    lowering->guards.arena = &lowering->arena;
    Guards *outer = guards_record(&lowering->guards);
    bool ok = run_passes(lowering, d);
    guards_record(outer);
    guards_prune(&lowering->guards);
    return ok;
}

static void print_guards(Text *out, const Guards *guards) {
    VEC_EACH(guard, *guards) {
        text_puts(out, guard == guards->items ? "// One build serves all sizes with " : ", ");
        guard_print(out, guard);
    }
    text_puts(out, guards->count ? "\n\n" : "");
}

void lowering_print(Text *out, const Lowering *lowering) {
    if (lowering->pass == PASS_EMIT)
        print_guards(out, &lowering->guards);
    if (lowering->program)
        program_print(out, lowering->program);
    else
        tg_print(out, lowering->graph, TG_LISTING);
}

const char *lowering_rules_used(const Lowering *lowering, Arena *arena) {
    Map is_listed = {0};
    Text lines = {0};
    VEC_EACH(rewrite, lowering->log) {
        if (!map_get(&is_listed, rewrite->rule))
            text_printf(&lines, "%s\n", rewrite->rule);
        map_put(&is_listed, arena, rewrite->rule, arena);
    }
    return text_move_to(&lines, arena);
}
