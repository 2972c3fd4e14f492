/* bisect_layers.c: the search in a foreign compiler, whose layers can be switched off.
 *
 * The layers form a tree, with the mildest switches first. The first that makes the failure go away
 * is narrowed to one of its parts, and then its own layers are tried. */
#include "step/bisect.h"

#include "reduce/edit.h"

typedef struct Search {
    Bisection *b;
    Graph *graph;
    Layers layers;
    const Layer *layer; /* being searched */
    int end;            /* of the parts that are switched off */
    const char *place;  /* of the part that is blamed, if it is the user's */
    Switch cleared;     /* the user's, which the failure needs but is no fault of */
} Search;

static Trial try_without(Search *s, Switch off, Diag *d) {
    Target target = s->b->options.on;
    target.switched_off = &off;
    return bisection_try(s->b, s->graph, &target, d);
}

/* Leaves the first `count` parts on. */
static Trial try_parts(int count, void *context, Diag *d) {
    Search *s = context;
    return try_without(s, (Switch){s->layer->name, s->layer->parts + count, s->end - count}, d);
}

/* Some parts cannot be off, so a layer that cannot be run without all is tried part by part. */
static bool find_lone_part(Search *s, Switch *cure, Diag *d) {
    const int most_trials = 12;
    for (int i = 0; i < s->end && i < most_trials && s->end > 1 && !d->failure; i++) {
        *cure = (Switch){s->layer->name, s->layer->parts + i, 1};
        if (try_without(s, *cure, d) == TRIAL_PASSES)
            return true;
    }
    return false;
}

/* The fewest parts that were seen to make the failure go away. The first of them is to blame. */
static bool find_cure(Search *s, const Layer *layer, Switch *cure, Diag *d) {
    s->layer = layer;
    s->end = layer->part_count;
    Trial without_all = try_parts(0, s, d);
    if (without_all != TRIAL_PASSES)
        return without_all == TRIAL_CANNOT_RUN && find_lone_part(s, cure, d);
    Bracket found = search_prefixes((Bracket){0, s->end}, try_parts, s, d);
    *cure = (Switch){layer->name, layer->parts + found.passing, s->end - found.passing};
    Switch lone = {layer->name, layer->parts + found.failing - 1, 1};
    if (cure->count > 1 && try_without(s, lone, d) == TRIAL_PASSES)
        *cure = lone;
    return true;
}

/* Taking the user's code away also takes away what a fault of the compiler's needs to show. */
static bool has_alibi(Search *s, const Layer *suspect, Switch cure, Diag *d) {
    VEC_EACH(layer, s->layers)
        if (str_equal(layer->name, suspect->alibi) &&
            try_without(s, (Switch){layer->name, layer->parts, layer->part_count}, d) ==
                TRIAL_PASSES) {
            s->cleared = cure;
            return true;
        }
    return false;
}

/* Gives a cure without a layer when there is none. */
static Switch descend(Search *s, Diag *d) {
    Switch best = {0}, cure;
    VEC_EACH(layer, s->layers)
        if (str_equal(layer->parent, best.layer) && !d->failure && !layer->is_local &&
            (s->b->try_program || !layer->is_only_for_programs) && find_cure(s, layer, &cure, d) &&
            !has_alibi(s, layer, cure, d)) {
            best = cure;
            s->place = layer->places ? layer->places[cure.parts - layer->parts] : NULL;
        }
    return best;
}

/* The wrong kernel alone, if that still fails: it compiles far sooner. */
static Graph *suspect_alone(Bisection *b, Diag *d) {
    const int least_ops_to_cut = 24;
    const Diff *diff = b->diff;
    if (!diff->kernel_alone || graph_op_count(b->graph) < least_ops_to_cut)
        return NULL;
    Graph *cut = graph_share(diff->kernel_alone);
    if (bisection_try(b, cut, &b->options.on, d) == TRIAL_FAILS)
        return cut;
    graph_release(cut);
    return NULL;
}

static Switch search_in(Search *s, Graph *graph, Diag *d) {
    const Target *target = &s->b->options.on;
    s->graph = graph;
    s->layers = (Layers){&s->b->arena};
    return target->kind->list_layers(s->b->host, target, graph, &s->layers, d) ? descend(s, d)
                                                                               : (Switch){0};
}

/* Switching a part off may only break up a fusion, and then its neighbours serve as well. */
static void note_other_cures(Search *s, Switch cure, Diag *d) {
    const int most_parts = 5;
    int count = 0;
    VEC_EACH(layer, s->layers) {
        bool is_worth_trying = str_equal(layer->name, cure.layer) && cure.count == 1 &&
                               layer->part_count <= most_parts;
        for (int i = 0; is_worth_trying && i < layer->part_count && !d->failure; i++)
            if (layer->parts + i != cure.parts &&
                try_without(s, (Switch){cure.layer, layer->parts + i, 1}, d) == TRIAL_PASSES)
                text_printf(&s->b->note, "%s%s", count++ ? " or " : "it also goes away without ",
                            layer->parts[i]);
    }
    if (count)
        text_puts(&s->b->note, ", so the fault may lie there, or in how they are combined");
}

/* One step of this very compile, such as one fusion. NULL if the failure needs no single one. */
static const char *find_step(Search *s, Switch cure, bool has_layers, Diag *d) {
    const Target *target = &s->b->options.on;
    bool has_steps = false;
    VEC_EACH(layer, s->layers)
        has_steps |= layer->is_local && str_equal(layer->parent, cure.layer);
    if (has_steps && !has_layers) {
        s->layers = (Layers){&s->b->arena};
        target->kind->list_layers(s->b->host, target, s->graph, &s->layers, d);
    }
    Switch step;
    VEC_EACH(layer, s->layers)
        if (layer->is_local && str_equal(layer->parent, cure.layer) && !d->failure &&
            find_cure(s, layer, &step, d))
            return step.parts[0];
    return NULL;
}

bool bisect_layers(Bisection *b, Diag *d) {
    Search s = {b};
    Graph *cut = suspect_alone(b, d);
    Switch cure = cut ? search_in(&s, cut, d) : (Switch){0};
    graph_release(cut);
    s.graph = b->graph;
    bool searches_whole = !d->failure && (!cure.layer || try_without(&s, cure, d) != TRIAL_PASSES);
    if (searches_whole)
        cure = search_in(&s, b->graph, d);
    if (d->failure || !cure.layer) {
        text_puts(&b->note, "it stays when each of the compiler's layers is switched off");
        return !d->failure;
    }
    const char *part = cure.count ? cure.parts[0] : find_step(&s, cure, searches_whole, d);
    VEC_PUSH(&b->arena, b->culprits,
             (Culprit){cure.layer, part, .source = b->diff->node, .place = s.place});
    note_other_cures(&s, cure, d);
    if (s.cleared.count)
        text_printf(&b->note,
                    "%sit needs your %s %s, but eager gets the graph that this leaves right",
                    b->note.length ? "; " : "", s.cleared.layer, s.cleared.parts[0]);
    Text setting = {0};
    b->options.on.kind->spell_switch(b->host, &b->options.on, &cure, &setting, d);
    b->setting = text_move_to(&setting, &b->arena);
    return !d->failure;
}
