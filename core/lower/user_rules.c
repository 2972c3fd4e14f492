/* user_rules.c: offering nodes to the user's rules, before a graph pass's own. */
#include "lower/sweep.h"

#include <string.h>

/* The rules that made a node, and so are not offered it: the latest first. */
typedef struct Makers {
    const UserRule *rule;
    const struct Makers *earlier;
} Makers;

typedef struct Offer {
    bool is_pending;
    const Makers *makers;
} Offer;

typedef struct Offers {
    Arena arena;
    VEC(Offer) old, new; /* by node id; `old` is empty in the first round, when all are pending */
    bool has_fired;
} Offers;

/* A rule for "add" also serves the primitive tg.add. */
static bool applies(const UserRule *rule, Pass pass, const Node *node, const Makers *makers) {
    for (; makers; makers = makers->earlier)
        if (makers->rule == rule)
            return false;
    const char *name = node->op->name;
    return rule->pass == pass && !node->input &&
           (!rule->op || str_equal(rule->op, name) ||
            (pass == PASS_SIMPLIFY && str_starts_with(name, "tg.") &&
             str_equal(rule->op, name + strlen("tg."))));
}

static void refuse_mutation(Sweep *sweep, const UserRule *rule) {
    for (int id = sweep->first_new; id < sweep->to->nodes.count; id++) {
        const Op *op = sweep->to->nodes.items[id]->op;
        graph_require(sweep->to, !op->functional || rule->pass == PASS_FUNCTIONALIZE,
                      "rule '%s' built the in-place op %s, but mutation has been removed by now",
                      rule->rule.name, op->name);
    }
}

static bool try_rule(Sweep *sweep, const UserRule *rule, const Node *node) {
    const Hooks *hooks = sweep->lowering->options.hooks;
    ValueList results = {0};
    if (!hooks->rewrite(hooks->context, rule, sweep, node, &results, sweep->to->diag)) {
        diag_prefix(sweep->to->diag, "rule '%s' failed on '%s': ", rule->rule.name,
                    node_name(node));
        graph_rethrow(sweep->to);
    }
    if (results.count == 0) {
        sweep_take_back(sweep);
        return false;
    }
    refuse_mutation(sweep, rule);
    sweep_replace(sweep, &rule->rule, results);
    return true;
}

static void visit(Sweep *sweep, const Node *node) {
    Offers *offers = sweep->state;
    const Lowering *lowering = sweep->lowering;
    Offer offer = offers->old.count ? offers->old.items[node->id] : (Offer){true}, next = {false};
    VEC_EACH(rule, lowering->options.hooks->rules) {
        if (offer.is_pending && !next.is_pending &&
            applies(rule, lowering->pass, node, offer.makers) &&
            lowering_allows(lowering, &rule->rule, node->source) && try_rule(sweep, rule, node))
            next = (Offer){
                true, arena_copy(&offers->arena, &(Makers){rule, offer.makers}, 1, sizeof(Makers))};
    }
    if (!next.is_pending)
        sweep_keep(sweep, node);
    offers->has_fired |= next.is_pending;
    while (offers->new.count < sweep->to->nodes.count)
        VEC_PUSH(&offers->arena, offers->new, next);
}

bool sweep_user_rules(Lowering *lowering) {
    const Hooks *hooks = lowering->options.hooks;
    int rounds = 0; /* a chain of rewrites has each rule at most once */
    for (int i = 0; hooks && i < hooks->rules.count; i++)
        rounds += hooks->rules.items[i].pass == lowering->pass;
    Offers offers = {.has_fired = true};
    bool ok = true;
    for (; ok && offers.has_fired && rounds > 0; rounds--) {
        offers = (Offers){offers.arena, offers.new};
        ok = sweep_run(lowering, &(SweepPlan){visit, .state = &offers});
    }
    arena_release(&offers.arena);
    return ok;
}
