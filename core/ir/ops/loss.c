/* loss.c: loss functions and their gradients. */
#include "ir/define.h"

enum { UNREDUCED, MEAN, SUM };

static int64_t reduction_arg(const Call *c) {
    int64_t reduction = int_arg(c, param_place(c, "reduction"));
    require(c, reduction >= UNREDUCED && reduction <= SUM,
            "the reduction is 0 (none), 1 (mean) or 2 (sum)");
    return reduction;
}

static Value *total_of(Value *x) {
    return t_sum_away(x, dims_below(x->rank));
}

static Value *reduced(const Call *c, Value *losses) {
    if (reduction_arg(c) == UNREDUCED)
        return losses;
    Value *total = total_of(t_may_round(losses, c->dtype));
    return reduction_arg(c) == SUM
               ? total
               : t_div(t_may_round(total, c->dtype), t_size(total, value_count(losses)));
}

static Value *difference(const Call *c, int first) {
    return t_may_round(t_sub(c->x[first], c->x[first + 1]), c->dtype);
}

static Value *squared_error(const Call *c) {
    return reduced(c, t_square(difference(c, 0)));
}

static Value *squared_error_backward(const Call *c) {
    Value *scale = t_number(c->x[1], 2);
    if (reduction_arg(c) == MEAN)
        scale = t_div(scale, t_size(scale, value_count(c->x[1])));
    return t_mul(t_may_round(t_mul(t_may_round(scale, c->dtype), difference(c, 1)), c->dtype),
                 c->x[0]);
}

/* The class of each row, with 0 in place of an ignored one, and the weight that it carries. */
typedef struct Targets {
    Value *is_counted, *classes, *weights;
} Targets;

/* `first` is the place of the scores; the targets and the weights follow. */
static Targets targets_of(const Call *c, int first) {
    Value *scores = c->x[first], *target = c->x[first + 1], *weight = c->x[first + 2];
    require(c, (scores->rank == 1 || scores->rank == 2) && target->rank == scores->rank - 1,
            "needs scores of rank 1 or 2, and a class for each row");
    require(c,
            target->dtype == I64 &&
                (target->rank == 0 || target->shape[0].value == scores->shape[0].value),
            "needs an i64 class for each row");
    require(c,
            !weight ||
                (weight->rank == 1 && weight->shape[0].value == scores->shape[target->rank].value),
            "needs a weight for each class");
    require_same_dtypes(c, scores, weight);
    Targets t = {t_not(t_eq(target, t_size(target, c->arg[param_place(c, "ignore_index")].size)))};
    t.classes = t_where(t.is_counted, target, t_number(target, 0));
    Value *each = weight ? t_widen(t_gather(weight, &t.classes))
                         : t_const(c->graph, arg_int(1), dtype_arithmetic(c->dtype));
    t.weights = t_where(t.is_counted, each, t_number(each, 0));
    return t;
}

static Value *negative_log_likelihood(const Call *c) {
    Targets t = targets_of(c, 0);
    int last = c->x[0]->rank - 1;
    Value *picked = t_widen(
        t_select(t_take_along(c->x[0], t_unsqueeze(t.classes, last), last), last, size_of(0)));
    Value *losses = t_where(t.is_counted, t_neg(t_mul(picked, t.weights)), t_number(picked, 0));
    Value *weight = t_may_round(total_of(t.weights), c->dtype);
    if (reduction_arg(c) != UNREDUCED)
        losses = t_may_round(total_of(t_may_round(losses, c->dtype)), c->dtype);
    yield(c, t_cast(reduction_arg(c) == MEAN ? t_div(losses, weight) : losses, c->dtype));
    return t_cast(reduction_arg(c) == UNREDUCED && last > 0 ? t_number(weight, 0) : weight,
                  c->dtype);
}

static Value *negative_log_likelihood_backward(const Call *c) {
    Targets t = targets_of(c, 1);
    int last = c->x[1]->rank - 1;
    Value *gradient = t_widen(c->x[0]);
    if (reduction_arg(c) == MEAN)
        gradient = t_may_round(t_div(gradient, t_widen(c->x[6])), c->dtype);
    Value *each = t_unsqueeze(t_mul(t.weights, t_neg(gradient)), last);
    Value *is_class = t_eq(t_unsqueeze(t.classes, last), t_iota(c->graph, c->x[1]->shape[last]));
    return t_cast(
        t_where(t_and(is_class, t_unsqueeze(t.is_counted, last)), each, t_number(each, 0)),
        c->dtype);
}

#define CLASSES "Tensor self, Tensor target, Tensor? weight, int reduction, int ignore_index"

const OpRow loss_ops[] = {
    {"mse_loss(Tensor self, Tensor target, int reduction=1)", squared_error,
     OP_PROMOTES | OP_FLOATS_ONLY},
    {"mse_loss_backward(Tensor grad_output, Tensor self, Tensor target, int reduction)",
     squared_error_backward, OP_PROMOTES | OP_FLOATS_ONLY},
    {"nll_loss_forward(" CLASSES ")", negative_log_likelihood, OP_FLOATS_ONLY},
    {"nll_loss_backward(Tensor grad_output, " CLASSES ", Tensor total_weight)",
     negative_log_likelihood_backward, OP_FLOATS_ONLY},
    {0},
};
