/* judge.h: is a run within the reference's bounds?
 *
 * The reference walks the source graph. Wherever the target showed a value, that is checked, and
 * the reference then goes on from the target's own numbers. So each kernel is judged on the inputs
 * that it really got, and bounds stay as tight in a deep graph as in a shallow one. */
#pragma once
#include "debug/compare.h"
#include "target/target.h"

typedef enum { AT_ITS_LINE, AS_OUTPUT, AS_FINAL_CONTENTS, AS_ALIAS } Moment;

typedef struct Finding {
    const Value *value; /* the first that is wrong; NULL when all is well */
    Moment moment;
    Comparison comparison;
    char mismatch[256]; /* unless empty, what differs in place of elements: the dtype or shape */
} Finding;

/* `value` is the input storage for final contents. */
bool finding_compare(Finding *finding, const Value *value, Moment moment, const Tensor *got,
                     const Tensor *expected, const Tensor *bounds); /* true when it is wrong */
const Node *finding_node(const Finding *finding); /* for what is read at the end, the last write */

bool judge(Host *host, const Graph *graph, const Run *run, bool may_skip_half_rounding,
           Finding *finding, Diag *d);
