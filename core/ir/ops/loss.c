/* loss.c: the losses that go element by element, and their gradients. */
#include "ir/ops/layer.h"
#include "ir/pointwise.h"

LossReduction loss_reduction(const Call *c) {
    int64_t reduction = int_arg(c, param_place(c, "reduction"));
    require(c, reduction >= UNREDUCED && reduction <= SUM,
            "the reduction is 0 (none), 1 (mean) or 2 (sum)");
    return (LossReduction)reduction;
}

Value *loss_total(Value *x) {
    return t_sum_away(x, dims_below(x->rank));
}

Value *loss_reduced(const Call *c, Value *losses) {
    if (loss_reduction(c) == UNREDUCED)
        return losses;
    Value *total = loss_total(t_step(c, losses));
    return loss_reduction(c) == SUM ? total
                                    : t_div(t_step(c, total), t_size(total, value_count(losses)));
}

Value *loss_share(const Call *c, const Value *like, Size count) {
    if (loss_reduction(c) != MEAN)
        return t_number(like, 1);
    return t_step(c, t_reciprocal(t_size(like, count)));
}

static Value *difference(const Call *c, int first) {
    return t_step(c, t_sub(c->x[first], c->x[first + 1]));
}

/* Finishes a backward op, given the slope of each loss. Kernels take the factors in any order. */
static Value *times_gradient(const Call *c, Value *slope) {
    Value *share = loss_share(c, slope, value_count(c->x[1]));
    return t_mul(t_may_round_often(t_mul(share, slope), c->dtype, 4), c->x[0]);
}

static Value *rounded_arg(const Call *c, const char *name) {
    return t_step(c, scalar_arg(c, param_place(c, name)));
}

static Value *squared_error(const Call *c) {
    return loss_reduced(c, t_square(difference(c, 0)));
}

static Value *squared_error_backward(const Call *c) {
    return times_gradient(c, t_muln(difference(c, 1), 2));
}

static Value *absolute_error(const Call *c) {
    return loss_reduced(c, t_abs(difference(c, 0)));
}

static bool is_known_below(Arg arg, double limit) {
    return arg_is_number(arg) && arg_number(arg).re < limit;
}

static Value *smooth_l1(const Call *c) {
    require(c, !is_known_below(c->arg[3], 0), "beta cannot be negative");
    Value *error = t_abs(difference(c, 0)), *beta = rounded_arg(c, "beta");
    Value *curved = t_div(t_step(c, t_mul(t_muln(error, 0.5), error)), beta);
    return loss_reduced(c, t_where(t_lt(error, beta), curved, t_sub(error, t_muln(beta, 0.5))));
}

/* With beta 0, kernels disagree on the slope at the corner. */
static Value *smooth_l1_backward(const Call *c) {
    Value *error = difference(c, 1), *beta = rounded_arg(c, "beta");
    Value *slope = t_minn(t_maxn(t_div(error, beta), -1), 1);
    return times_gradient(c, t_open_where(t_and(t_eqn(error, 0), t_eqn(beta, 0)), slope));
}

static Value *huber(const Call *c) {
    require(c, !is_known_below(c->arg[3], 0) && !arg_is(c->arg[3], 0), "delta must be positive");
    Value *error = t_abs(difference(c, 0)), *delta = rounded_arg(c, "delta");
    Value *straight = t_mul(delta, t_step(c, t_sub(error, t_muln(delta, 0.5))));
    return loss_reduced(c, t_where(t_lt(error, delta), t_mul(t_muln(error, 0.5), error), straight));
}

static Value *huber_backward(const Call *c) {
    Value *delta = rounded_arg(c, "delta");
    return times_gradient(c, t_min(t_max(difference(c, 1), t_neg(delta)), delta));
}

static Value *weighted(const Call *c, Value *losses) {
    Value *weight = tensor_named(c, "weight");
    return weight ? t_mul(t_step(c, losses), t_expand_as(weight, losses)) : losses;
}

static Value *probability(Value *x) {
    return t_check(x, t_and(t_gen(x, 0), t_len(x, 1)), "a probability is not between 0 and 1");
}

static Value *binary_cross_entropy(const Call *c) {
    const double lowest_log = -100;
    require_same_dtypes(c, c->arg[0].value, c->arg[1].value);
    Value *x = probability(c->x[0]), *target = probability(t_reshape_as(c->x[1], c->x[0]));
    Value *if_false = t_step(c, t_maxn(t_log1p(t_neg(x)), lowest_log));
    Value *if_true = t_step(c, t_maxn(t_log(x), lowest_log));
    Value *losses = t_sub(t_step(c, t_mul(t_step(c, t_subn(target, 1)), if_false)),
                          t_step(c, t_mul(target, if_true)));
    return loss_reduced(c, weighted(c, losses));
}

static Value *binary_cross_entropy_backward(const Call *c) {
    const double least_variance = 1e-12F;
    Value *x = c->x[1], *error = t_step(c, t_sub(x, t_reshape_as(c->x[2], c->x[1])));
    Value *variance = t_step(c, t_mul(t_step(c, t_one_minus(x)), x));
    Value *slope = t_div(error, t_maxn(variance, least_variance));
    return times_gradient(c, weighted(c, slope));
}

static Value *binary_cross_entropy_of_logits(const Call *c) {
    Value *x = c->x[0], *target = c->x[1], *boost = c->x[3];
    Value *log_chance = t_step(c, T_CALL(c, "log_sigmoid", arg_value(x)));
    if (boost) {
        Value *extra = t_step(c, t_mul(t_step(c, t_subn(boost, 1)), target));
        log_chance = t_step(c, t_mul(log_chance, t_expand_as(t_step(c, t_addn(extra, 1)), x)));
    }
    Value *linear = t_step(c, t_mul(t_step(c, t_one_minus(target)), t_expand_as(x, target)));
    return loss_reduced(c, weighted(c, t_sub(linear, log_chance)));
}

static Value *odds_against(const Call *c, Value *x, Value *target) {
    return t_step(c, t_exp(t_step(c, t_mul(t_neg(x), t_expand_as(target, x)))));
}

static Value *soft_margin(const Call *c) {
    return loss_reduced(c, t_log1p(odds_against(c, c->x[0], c->x[1])));
}

static Value *soft_margin_backward(const Call *c) {
    Value *odds = odds_against(c, c->x[1], c->x[2]);
    Value *pull = t_step(c, t_mul(t_neg(c->x[2]), odds));
    Value *slope = t_div(pull, t_step(c, t_addn(odds, 1)));
    /* Where the odds overflow, eager gives NaN, and PyTorch's compiler the limit. */
    return times_gradient(c, t_open_where(t_is_inf(pull), slope));
}

static Value *divergence(const Call *c) {
    Value *x = c->x[0], *target = c->x[1];
    if (c->arg[3].flag)
        return loss_reduced(c, t_mul(t_step(c, t_exp(target)), t_step(c, t_sub(target, x))));
    Value *own = t_mul(target, t_step(c, t_log(target)));
    own = t_step(c, t_or_zero(t_not(t_eqn(target, 0)), own));
    return loss_reduced(c, t_sub(own, t_step(c, t_mul(target, x))));
}

static Value *hinge_embedding(const Call *c) {
    if (c->arg[0].value->dtype != c->dtype)
        graph_unsupported(c->graph, "tgdb lacks it for a target that is wider than the input");
    Value *x = c->x[0], *target = c->x[1];
    Value *shortfall = t_step(c, t_maxn(t_sub(rounded_arg(c, "margin"), x), 0));
    return loss_reduced(c, t_add(t_or_zero(t_not(t_eqn(target, 1)), shortfall),
                                 t_or_zero(t_not(t_eqn(target, -1)), x)));
}

static Value *margin_ranking(const Call *c) {
    require(c, c->x[0]->rank == c->x[1]->rank && c->x[0]->rank == c->x[2]->rank,
            "needs three tensors of one rank");
    Value *lead = t_step(c, t_mul(c->x[2], difference(c, 0)));
    return loss_reduced(c, t_maxn(t_sub(rounded_arg(c, "margin"), lead), 0));
}

#define PAIR "Tensor self, Tensor target, "
#define BACKWARD "_backward(Tensor grad_output, " PAIR

enum { LOSS = OP_ELEMENTWISE | OP_PROMOTES | OP_FLOATS_ONLY };

const OpRow loss_ops[] = {
    {"mse_loss(" PAIR "int reduction=1)", squared_error, LOSS},
    {"mse_loss" BACKWARD "int reduction)", squared_error_backward, LOSS & ~OP_ELEMENTWISE},
    {"l1_loss(" PAIR "int reduction=1)", absolute_error, LOSS},
    {"smooth_l1_loss(" PAIR "int reduction=1, float beta=1.0)", smooth_l1, LOSS},
    {"smooth_l1_loss" BACKWARD "int reduction, float beta)", smooth_l1_backward,
     LOSS & ~OP_ELEMENTWISE},
    {"huber_loss(" PAIR "int reduction=1, float delta=1.0)", huber, LOSS},
    {"huber_loss" BACKWARD "int reduction, float delta)", huber_backward, LOSS & ~OP_ELEMENTWISE},
    {"binary_cross_entropy(" PAIR "Tensor? weight=none, int reduction=1)", binary_cross_entropy,
     LOSS},
    {"binary_cross_entropy" BACKWARD "Tensor? weight=none, int reduction=1)",
     binary_cross_entropy_backward, LOSS},
    {"binary_cross_entropy_with_logits(" PAIR
     "Tensor? weight=none, Tensor? pos_weight=none, int reduction=1)",
     binary_cross_entropy_of_logits, LOSS},
    {"soft_margin_loss(" PAIR "int reduction=1)", soft_margin, LOSS},
    {"soft_margin_loss" BACKWARD "int reduction)", soft_margin_backward, LOSS},
    {"kl_div(" PAIR "int reduction=1, *, bool log_target=false)", divergence, LOSS},
    {"hinge_embedding_loss(" PAIR "float margin=1.0, int reduction=1)", hinge_embedding, LOSS},
    {"margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, "
     "int reduction=1)",
     margin_ranking, LOSS},
    {0},
};
