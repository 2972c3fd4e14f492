/* formula.h: elementwise steps that run together, a block at a time, with nothing stored between
 * them. */
#pragma once
#include "ref/jobs/view.h"

typedef enum {
    STEP_LOAD,
    STEP_CONSTANT,
    STEP_COPY,
    STEP_ARITHMETIC,
    STEP_CAST,
    STEP_SELECT, /* where */
    STEP_LEEWAY,
    STEP_ROUND, /* the result of an op, to its dtype */
    /* A target's value (operand 0) in place of the reference's (operand 1). The kernel that stored
     * it may go on with more of its digits, as an FMA does, and the bound is that doubt. */
    STEP_ADOPT,
} StepKind;

typedef struct Action {
    StepKind kind;
    DType dtype, from; /* of the result, and of the operands of arithmetic or a cast */
    Prim prim;
    Estimate constant;
    Leeway leeway;
    bool omits_relative_error; /* of the leeway's roundings, since a product accounts for that */
} Action;

typedef struct FormulaStep {
    Action action;
    int operands[3]; /* earlier steps */
    View view;       /* of a load */
} FormulaStep;

enum { MAX_STEPS = 40 };

/* An item is `span` elements. The last step gives the result. */
typedef struct Formula {
    Space space;
    int64_t span;
    ErrorModel model;
    bool tracks_bounds;
    View result;
    int step_count;
    FormulaStep steps[MAX_STEPS];
} Formula;

void formula_item(const Formula *job, int64_t item);

/* Any step but a load, on one element. It is the definition: quick.h only saves time. */
Estimate action_apply(const Action *action, ErrorModel *model, const Estimate operands[3]);
