/* control.h: the control ops, which run their regions: cond, switch, the loops and invoke_subgraph.
 *
 * A graph holds its data, so the path that it takes is known while it is built, as a data-dependent
 * size is. Each run of a region on that path is spelt out in nodes of the graph itself, right
 * before the control node, whose results are copies of theirs. So the reference, the judge and the
 * passes walk one flat list, in which each turn of a loop has values of its own: run 2 of the
 * region `body` names its `y` as `body.2.y`. Whatever prints or copies a graph skips the nodes that
 * have a Run, unless it opens their control node. In a region, a control node has no runs. */
#pragma once
#include "ir/region.h"

struct Run {
    const Node *holder;   /* the control node */
    const Region *region; /* NULL for the holder's own work: choosing, slicing and stacking */
    int turn;             /* of a loop, from 1; else 0 */
    ValueList arguments, results;
};

static inline bool node_is_control(const Node *node) {
    return (node->op->flags & OP_CONTROL) != 0;
}
static inline const Node *node_holder(const Node *node) { /* NULL unless it is in a run */
    return node->run ? node->run->holder : NULL;
}

/* For graph_add. Throws. */
Node *control_add(Graph *graph, const Op *op, const Arg *args);
/* The value in its runs that a result is a copy of. */
Value *control_yield(const Node *holder, int result);
int control_given_operands(const Node *holder); /* how many come before those from its runs */
/* Marks, by node id, each control node that `node` lies in. */
void control_mark_holders(const Node *node, bool *marks);
bool control_holds(const Node *holder, const Node *node); /* at any depth */
/* Makes a copy that is still empty take the same path, without asking its oracle. */
void control_follow_path(Graph *copy, const Graph *model);
/* Such as "turn 2 of the while_loop y, in the true branch of the cond z". Nothing outside a run. */
void control_print_place(Text *out, const Node *node);
const char *control_written_name(const Node *node); /* without the prefix of its run */
/* Later runs of a region get higher numbers than one that a value is named after. */
void control_note_name(Graph *graph, const char *name);
