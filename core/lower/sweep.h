/* sweep.h: the driver of the graph passes. A sweep visits each node once, in order, and builds a
 * new graph; the old one never changes. The visitor either keeps a node or replaces it. All but
 * sweep_run and sweep_user_rules throw in the new graph. */
#pragma once
#include "lower/lowering.h"

struct Sweep {
    Lowering *lowering;
    const Graph *from;
    Graph *to;
    Arena scratch;
    Value **map;             /* by old value id: its value just after its line */
    const char **removed_by; /* by old value id: the rule that left it without a replacement */
    const Node *node;        /* being visited; NULL at the end */
    int first_new;           /* the first node made for it */
    /* Finds what a use of an old value becomes. By default, that is its entry in `map`. */
    ValueMap *use;
    void *state; /* the visitor's own */
};

typedef struct SweepPlan {
    void (*visit)(Sweep *sweep, const Node *node);
    void (*finish)(Sweep *sweep); /* may be NULL */
    ValueMap *use;                /* may be NULL; its context is the Sweep */
    void *state;
    void (*visit_control)(Sweep *sweep,
                          const Node *node); /* by default, it gives way to its runs */
} SweepPlan;

/* Replaces lowering->graph, and keeps lowering->of_source in step. */
bool sweep_run(Lowering *lowering, const SweepPlan *plan);
bool sweep_user_rules(Lowering *lowering);

Value *sweep_mapped(Value *old, void *sweep); /* the default `use` */
Value *sweep_use(Sweep *sweep, Value *old);
Value *sweep_final_use(Sweep *sweep, Value *old); /* after the last node */
Arg *sweep_args(Sweep *sweep, const Node *node);
Node *sweep_keep(Sweep *sweep, const Node *node);
/* Makes `results` stand for those of the visited node, after checking their types. */
void sweep_bind(Sweep *sweep, const Rule *rule, ValueList results);
/* sweep_bind as a logged rewrite; the rule must be allowed. */
void sweep_replace(Sweep *sweep, const Rule *rule, ValueList results);
void sweep_take_back(Sweep *sweep); /* drops the nodes made for the visited one so far */
