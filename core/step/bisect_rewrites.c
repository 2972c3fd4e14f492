/* bisect_rewrites.c: the search among tgdb's own rewrites and the user's.
 *
 * Withholding a rewrite renumbers the later ones, so a candidate is a rule together with the source
 * node that it acts on. The search finds the shortest prefix of the candidates that fails. It then
 * keeps the last of those, and searches the prefixes before it again for one that it needs. */
#include "step/bisect.h"

#include "base/map.h"
#include "lower/program.h"

enum { MOST_CULPRITS = 4 };

typedef struct Candidate {
    const Rewrite *rewrite; /* its first */
    bool is_enabled, is_culprit;
} Candidate;

typedef struct Search {
    Bisection *b;
    Lowering *whole;
    Arena arena;
    Map near; /* by name, the source nodes whose built-in rewrites are candidates */
    bool is_all_near;
    VEC(Candidate *) candidates;
    Map by_key;
} Search;

/* By name, since a verdict may also try a node in a graph of its own. */
static const char *key_of(Text *key, const char *rule, const Node *source) {
    text_printf(key, "%s %s", source ? node_name(source) : "", rule);
    return key->chars;
}

static bool is_in_scope(const Search *s, const Rule *rule, const Node *source) {
    return !rule->is_required && (rule->is_from_script || s->is_all_near ||
                                  (source && map_get(&s->near, node_name(source))));
}

/* With fewer fusions, a rule can meet a node that it never met before. It acts there as it does on
 * the candidates: if it is built in or a culprit, and any of its own are enabled. */
static bool permits(const Rule *rule, const Node *source, void *context) {
    const Search *s = context;
    if (!is_in_scope(s, rule, source))
        return true;
    ScopedText key = {0};
    const Candidate *known = map_get(&s->by_key, key_of(&key, rule->name, source));
    if (known)
        return known->is_enabled;
    VEC_EACH(other, s->candidates)
        if ((rule->is_from_script ? (*other)->is_culprit : (*other)->is_enabled) &&
            str_equal((*other)->rewrite->rule, rule->name))
            return true;
    return false;
}

static void list_candidates(Search *s) {
    s->candidates.count = 0;
    s->by_key = (Map){0};
    VEC_EACH(rewrite, s->whole->log) {
        ScopedText key = {0};
        key_of(&key, rewrite->rule, rewrite->source);
        if (is_in_scope(s, rewrite->by, rewrite->source) && !map_get(&s->by_key, key.chars)) {
            VEC_PUSH(&s->arena, s->candidates,
                     arena_copy(&s->arena, &(Candidate){rewrite}, 1, sizeof(Candidate)));
            map_put(&s->by_key, &s->arena, key.chars, VEC_LAST(s->candidates));
        }
    }
}

/* The kernels of the first wrong node. Leaving all others as they are keeps each trial quick. */
static void find_nodes_near_the_failure(Search *s) {
    for (int i = 0; s->whole->program && i < s->whole->program->kernels.count; i++) {
        const Kernel *kernel = s->whole->program->kernels.items[i];
        VEC_EACH(source, kernel->sources)
            if (kernel_computes(kernel, s->b->diff->node))
                map_put(&s->near, &s->arena, node_name(*source), s);
    }
}

static Trial try_candidates(int count, void *context, Diag *d) {
    Search *s = context;
    for (int i = 0; i < s->candidates.count; i++)
        s->candidates.items[i]->is_enabled = i < count || s->candidates.items[i]->is_culprit;
    Target target = s->b->options.on;
    target.selection = &(Selection){permits, s, NO_LIMIT};
    return bisection_try(s->b, s->b->graph, &target, d);
}

static void add_culprit(Search *s, const Rewrite *rewrite) {
    Arena *arena = &s->b->arena;
    VEC_PUSH(arena, s->b->culprits,
             (Culprit){pass_names[rewrite->pass], arena_strdup(arena, rewrite->rule),
                       arena_strdup(arena, rewrite->subject), rewrite->source,
                       (int)(rewrite - s->whole->log.items) + 1});
}

static void note_doubt(Search *s, Bracket found) {
    int others = found.failing - found.passing - 1;
    if (others > 0 && !s->b->note.length)
        text_printf(&s->b->note, "the %d state%s before it cannot be run, so it may start there",
                    others, plural(others));
}

/* With no candidate enabled, the graph does not fail. */
static void find_culprits(Search *s, Diag *d) {
    for (int end = s->candidates.count; end > 0 && !d->failure;) {
        Bracket found = search_prefixes((Bracket){0, end}, try_candidates, s, d);
        end = found.failing - 1;
        s->candidates.items[end]->is_culprit = true;
        add_culprit(s, s->candidates.items[end]->rewrite);
        note_doubt(s, found);
        if (end == 0 || try_candidates(0, s, d) == TRIAL_FAILS)
            return;
        if (s->b->culprits.count == MOST_CULPRITS) {
            text_puts(&s->b->note, s->b->note.length ? "" : "it needs still more rewrites");
            return;
        }
    }
}

static Trial try_state(int count, void *context, Diag *d) {
    Search *s = context;
    Target target;
    target_interpreting(s->whole->log.items[count - 1].pass, &target);
    target.selection = &(Selection){.limit = count, .device = s->whole->options.device};
    return bisection_try(s->b, s->b->graph, &target, d);
}

/* What cannot be withheld is searched by interpreting the states. If none of those fails, the
 * fault lies in the generated text, or in the compiler that builds it. */
static void find_required_culprit(Search *s, Diag *d) {
    int count = 0;
    while (count < s->whole->log.count && s->whole->log.items[count].pass < PASS_EMIT)
        count++;
    if (count > 0 && try_state(count, s, d) == TRIAL_FAILS) {
        Bracket found = search_prefixes((Bracket){0, count}, try_state, s, d);
        add_culprit(s, &s->whole->log.items[found.failing - 1]);
        note_doubt(s, found);
        return;
    }
    const Rewrite *emitted = NULL;
    VEC_EACH(rewrite, s->whole->log)
        if (rewrite->pass == PASS_EMIT && rewrite->by->is_required &&
            (!emitted || str_equal(rewrite->subject, s->b->diff->kernel)))
            emitted = rewrite;
    if (emitted)
        add_culprit(s, emitted);
    text_puts(&s->b->note, "no state fails when it is interpreted, so the generated code is wrong, "
                           "or the compiler that builds it");
}

bool bisect_rewrites(Bisection *b, Diag *d) {
    LowerOptions options;
    Search s = {b};
    if (!target_lower_options(b->host, &b->options.on, &options, d) ||
        !(s.whole = host_lower(b->host, b->graph, &options, d)))
        return false;
    find_nodes_near_the_failure(&s);
    list_candidates(&s);
    bool fails_without = s.candidates.count == 0 || try_candidates(0, &s, d) == TRIAL_FAILS;
    if (fails_without) {
        s.is_all_near = true;
        list_candidates(&s);
        fails_without = s.candidates.count == 0 || try_candidates(0, &s, d) == TRIAL_FAILS;
    }
    (fails_without ? find_required_culprit : find_culprits)(&s, d);
    lowering_free(s.whole);
    arena_release(&s.arena);
    return !d->failure;
}
