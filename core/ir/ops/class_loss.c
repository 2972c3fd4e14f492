/* class_loss.c: the losses that take a score for each class, and their gradients. */
#include "ir/ops/layer.h"

/* The classes lie along dim 1 of the scores, or along their only dim. */
static int class_dim(const Call *c, const Value *scores) {
    require(c, scores->rank > 0, "needs a score for each class");
    return scores->rank > 1;
}

static Value *class_weights(const Call *c, Size classes) {
    Shape shape = SHAPE(classes);
    require_same_dtypes(c, tensor_named(c, "self"), tensor_named(c, "weight"));
    return tensor_of_shape(c, "weight", &shape);
}

/* The class of each sample, with 0 in place of an ignored one, and the weight that it carries. They
 * have the rank of the scores. */
typedef struct Targets {
    int dim;
    Value *is_counted, *classes, *weights;
} Targets;

/* The variant is 2 for scores of rank 1 or 2, 4 for those of rank 4, and else 0. */
static Targets targets_of(const Call *c) {
    Value *scores = tensor_named(c, "self"), *target = tensor_named(c, "target");
    Targets t = {class_dim(c, scores)};
    require(c, c->variant != 2 || scores->rank <= 2, "needs scores of rank 1 or 2");
    require(c, c->variant != 4 || scores->rank == 4, "needs scores of rank 4");
    require(c, target->dtype == I64 || target->dtype == U8, "needs classes in i64 or u8");
    if (scores->rank == 1 && target->rank == 1 && target->shape[0].value == 1)
        target = t_squeeze(target, 1);
    Shape shape = value_shape(scores), samples = shape_without(&shape, 1U << t.dim);
    Shape given = value_shape(target);
    require(c, shape_equal(&samples, &given), "needs a class for each sample, in the shape %s",
            shape_text(c->graph, &samples));
    target = t_unsqueeze(t_cast(target, I64), t.dim);
    t.is_counted = t_not(t_eq(target, t_size(target, arg_named(c, "ignore_index").size)));
    t.classes = t_or_zero(t.is_counted, target);
    Value *weight = class_weights(c, shape.dim[t.dim]);
    t.weights =
        t_or_zero(t.is_counted, weight ? t_gather(weight, &t.classes)
                                       : t_const(c->graph, arg_int(1), dtype_arithmetic(c->dtype)));
    return t;
}

static Value *narrow_total(const Call *c, Value *terms) {
    return loss_total(
        t_narrow_terms(t_may_round_often(terms, c->dtype, 1), c->dtype, value_count(terms)));
}

static Value *reduced_by_weight(const Call *c, const Targets *t, Value *losses) {
    if (loss_reduction(c) == UNREDUCED)
        return t_squeeze(losses, 1U << t->dim);
    Value *total = narrow_total(c, losses);
    return loss_reduction(c) == SUM ? total : t_div(total, narrow_total(c, t->weights));
}

static Value *likelihood_loss(const Call *c, const Targets *t, Value *scores) {
    Value *picked = t_widen(t_take_along(scores, t->classes, t->dim));
    Value *losses = t_or_zero(t->is_counted, t_neg(t_mul(picked, t->weights)));
    /* Eager sums a lone sample even when it is not asked to. */
    return reduced_by_weight(c, t, scores->rank == 1 ? t_any_zero(losses) : losses);
}

static Value *negative_log_likelihood(const Call *c) {
    Targets t = targets_of(c);
    return t_cast(likelihood_loss(c, &t, c->x[0]), c->dtype);
}

static Value *negative_log_likelihood_forward(const Call *c) {
    Targets t = targets_of(c);
    yield(c, t_cast(likelihood_loss(c, &t, c->x[0]), c->dtype));
    bool has_total = loss_reduction(c) != UNREDUCED || c->x[0]->rank == 1;
    return t_cast(has_total ? narrow_total(c, t.weights) : t_number(t.weights, 0), c->dtype);
}

static Value *negative_log_likelihood_backward(const Call *c) {
    Targets t = targets_of(c);
    Shape shape = value_shape(c->x[1]), samples = value_shape(t.classes);
    bool is_one_each = loss_reduction(c) == UNREDUCED;
    Value *gradient = t_reshape(t_widen(c->x[0]), is_one_each ? &samples : &(Shape){0});
    if (loss_reduction(c) == MEAN)
        gradient = t_step(c, t_div(gradient, t_reshape(t_widen(c->x[6]), &(Shape){0})));
    Value *is_class = t_eq(t.classes, t_positions(c->graph, &shape, t.dim));
    Value *each = t_mul(t.weights, t_neg(gradient));
    return t_cast(t_or_zero(t_and(is_class, t.is_counted), each), c->dtype);
}

static Value *weighted_by_class(const Call *c, Value *x) {
    Value *weight = class_weights(c, x->shape[class_dim(c, x)]);
    return weight ? t_step(c, t_mul(x, t_along_channels(weight, x->rank))) : x;
}

static Value *cross_entropy_of_probabilities(const Call *c, Value *logs, Value *smoothing) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    require(c, c->arg[4].size.value < 0, "probabilities cannot have an ignore_index");
    int dim = class_dim(c, logs);
    Value *even = t_div(smoothing, t_size(smoothing, logs->shape[dim]));
    Value *kept = t_step(c, t_mul(t_widen(c->x[1]), t_one_minus(smoothing)));
    Value *terms = weighted_by_class(c, t_step(c, t_mul(logs, t_step(c, t_add(kept, even)))));
    return loss_reduced(c, t_neg(t_sum_away(terms, 1U << dim)));
}

static Value *cross_entropy(const Call *c) {
    int dim = class_dim(c, c->x[0]);
    require(c, !arg_is_number(c->arg[5]) || arg_number(c->arg[5]).re <= 1,
            "label_smoothing cannot be above 1");
    Value *logs = t_widen(T_CALL(c, "log_softmax", c->arg[0], arg_int(dim)));
    Value *smoothing = t_maxn(scalar_arg(c, 5), 0);
    Shape shape = value_shape(logs), given = value_shape(c->x[1]);
    if (shape_equal(&shape, &given))
        return t_cast(cross_entropy_of_probabilities(c, logs, smoothing), c->dtype);
    Targets t = targets_of(c);
    Value *sharp = likelihood_loss(c, &t, logs);
    if (arg_is(c->arg[5], 0))
        return t_cast(sharp, c->dtype);
    Value *all = t_step(c, t_reduce(weighted_by_class(c, logs), P_ADD, 1U << dim));
    Value *smooth = t_step(c, reduced_by_weight(c, &t, t_or_zero(t.is_counted, t_neg(all))));
    Value *even = t_div(smoothing, t_size(smoothing, shape.dim[dim]));
    return t_cast(t_add(t_step(c, t_mul(t_one_minus(smoothing), t_step(c, sharp))),
                        t_step(c, t_mul(even, smooth))),
                  c->dtype);
}

/* The margin losses see their scores as a matrix, with a row for each sample. */
static Value *score_matrix(const Call *c) {
    Value *x = tensor_named(c, "self");
    require(c, x->rank <= 2 && (x->rank == 0 || x->shape[x->rank - 1].value > 0),
            "needs scores of rank 2 at most, for at least one class; got %s", value_type_text(x));
    require(c, tensor_named(c, "target")->dtype == I64, "needs i64 classes");
    while (x->rank < 2)
        x = t_unsqueeze(x, 0);
    return t_widen(x);
}

/* From the terms of each sample, with classes along dim 1. */
static Value *margin_loss(const Call *c, Value *terms, bool is_batch) {
    Value *each = t_sum_away(terms, dims_below(terms->rank) & ~1U);
    Value *losses = t_div(each, t_size(each, terms->shape[1]));
    return t_cast(loss_reduced(c, is_batch ? losses : t_squeeze(losses, 1)), c->dtype);
}

static Value *margin_gradient(const Call *c, Value *slopes) {
    Shape samples =
        SHAPE(loss_reduction(c) == UNREDUCED ? slopes->shape[0] : size_of(1), size_of(1));
    Value *share = t_div(loss_share(c, slopes, slopes->shape[0]), t_size(slopes, slopes->shape[1]));
    Value *scaled = t_mul(t_mul(slopes, share), t_reshape(t_widen(c->x[0]), &samples));
    return t_cast(t_reshape_as(t_any_zero(scaled), c->x[1]), c->dtype);
}

/* By how much each class comes too close to the right one. */
typedef struct Margins {
    Value *excess, *is_violated, *is_target, *weight;
    bool is_squared;
} Margins;

static Margins margins_of(const Call *c) {
    Value *x = score_matrix(c), *target = tensor_named(c, "target");
    Arg power = arg_named(c, "p");
    require(c, arg_is(power, 1) || arg_is(power, 2), "p must be 1 or 2");
    require(c, target->rank <= 1 && value_count(target).value == x->shape[0].value,
            "needs a class for each sample");
    Shape column = SHAPE(x->shape[0], size_of(1));
    Value *classes = t_reshape(target, &column), *weight = class_weights(c, x->shape[1]);
    Value *margin = scalar_arg(c, param_place(c, "margin"));
    Margins m = {t_add(t_sub(margin, t_take_along(x, classes, 1)), x)};
    m.is_target = t_eq(classes, t_iota(c->graph, x->shape[1]));
    m.is_violated = t_and(t_gtn(m.excess, 0), t_not(m.is_target));
    m.weight = weight ? t_gather(weight, &classes) : t_number(x, 1);
    m.is_squared = arg_is(power, 2);
    return m;
}

static Value *multi_margin(const Call *c) {
    Margins m = margins_of(c);
    Value *terms = t_mul(m.is_squared ? t_square(m.excess) : m.excess, m.weight);
    return margin_loss(c, t_or_zero(m.is_violated, terms), c->x[1]->rank > 0);
}

static Value *multi_margin_backward(const Call *c) {
    Margins m = margins_of(c);
    Value *slopes = m.is_squared ? t_mul(t_muln(m.excess, 2), m.weight) : m.weight;
    slopes = t_or_zero(m.is_violated, slopes);
    return margin_gradient(c, t_where(m.is_target, t_neg(t_reduce(slopes, P_ADD, 2)), slopes));
}

/* Each row of the target lists classes, up to its first -1. `excess` and `is_violated` have a dim
 * for the samples, one for the places in that list, and one for the other classes. */
typedef struct Labels {
    Value *classes, *is_target, *excess, *is_violated;
} Labels;

static Value *summed_by_class(Value *classes, Value *amounts) {
    Shape shape = value_shape(classes);
    Value *places[] = {t_positions(classes->graph, &shape, 0), classes};
    return t_scatter(t_expand(t_number(amounts, 0), &shape), places, amounts, P_ADD, 2);
}

static Labels labels_of(const Call *c) {
    Value *x = score_matrix(c), *target = tensor_named(c, "target");
    Shape shape = value_shape(x), given = value_shape(target);
    bool is_batch = tensor_named(c, "self")->rank == 2;
    require(c, is_batch ? shape_equal(&shape, &given) : given.rank <= 1,
            "the target must have the shape of the scores");
    target = t_reshape(target, &shape);
    target = t_check(target, t_and(t_gen(target, -1), t_lt(target, t_size(target, shape.dim[1]))),
                     "a class is out of range");
    Value *is_listed = t_eqn(t_scan(t_cast(t_ltn(target, 0), I64), P_ADD, 1), 0);
    Labels l = {t_or_zero(is_listed, target)};
    l.is_target = t_gtn(summed_by_class(l.classes, t_cast(is_listed, I64)), 0);
    l.excess = t_add(t_unsqueeze(t_one_minus(t_take_along(x, l.classes, 1)), 2), t_unsqueeze(x, 1));
    Value *is_pair = t_and(t_unsqueeze(is_listed, 2), t_unsqueeze(t_not(l.is_target), 1));
    l.is_violated = t_and(is_pair, t_gtn(l.excess, 0));
    return l;
}

/* The variant is true when the mask of the listed classes is a result too. */
static Value *multilabel_margin(const Call *c) {
    Labels l = labels_of(c);
    yield(c, margin_loss(c, t_or_zero(l.is_violated, l.excess), c->x[0]->rank == 2));
    return c->variant ? t_cast(t_reshape_as(l.is_target, c->x[1]), c->dtype) : NULL;
}

static Value *multilabel_margin_backward(const Call *c) {
    Labels l = labels_of(c);
    Value *violations = t_cast(l.is_violated, l.excess->dtype);
    Value *of_listed = summed_by_class(l.classes, t_sum_away(violations, 1U << 2));
    /* Eager adds a share for each violation, and so has the error of a sum that long. */
    Value *slopes = t_may_err(t_sub(t_sum_away(violations, 1U << 1), of_listed),
                              (double)violations->shape[2].value);
    return margin_gradient(c, slopes);
}

#define PAIR "Tensor self, Tensor target, "
#define BACKWARD "_backward(Tensor grad_output, " PAIR
#define CLASSES "Tensor? weight, int reduction, int ignore_index"
#define DEFAULTS "Tensor? weight=none, int reduction=1, int ignore_index=-100"
#define WEIGHTED "Tensor? weight=none, int reduction=1)"

const OpRow class_loss_ops[] = {
    {"nll_loss(" PAIR DEFAULTS ")", negative_log_likelihood, OP_FLOATS_ONLY, 2},
    {"nll_loss2d(" PAIR DEFAULTS ")", negative_log_likelihood, OP_FLOATS_ONLY, 4},
    {"nll_loss_nd(" PAIR DEFAULTS ")", negative_log_likelihood, OP_FLOATS_ONLY},
    {"nll_loss_forward(" PAIR CLASSES ")", negative_log_likelihood_forward, OP_FLOATS_ONLY, 2},
    {"nll_loss2d_forward(" PAIR CLASSES ")", negative_log_likelihood_forward, OP_FLOATS_ONLY, 4},
    {"nll_loss" BACKWARD CLASSES ", Tensor total_weight)", negative_log_likelihood_backward,
     OP_FLOATS_ONLY, 2},
    {"nll_loss2d" BACKWARD CLASSES ", Tensor total_weight)", negative_log_likelihood_backward,
     OP_FLOATS_ONLY, 4},
    {"cross_entropy_loss(" PAIR DEFAULTS ", float label_smoothing=0.0)", cross_entropy,
     OP_FLOATS_ONLY},
    {"multi_margin_loss(" PAIR "Scalar p=1, Scalar margin=1, " WEIGHTED, multi_margin,
     OP_FLOATS_ONLY},
    {"multi_margin_loss" BACKWARD "Scalar p, Scalar margin, " WEIGHTED, multi_margin_backward,
     OP_FLOATS_ONLY},
    {"multilabel_margin_loss(" PAIR "int reduction=1)", multilabel_margin, OP_FLOATS_ONLY, false},
    {"multilabel_margin_loss_forward(" PAIR "int reduction)", multilabel_margin, OP_FLOATS_ONLY,
     true},
    {"multilabel_margin_loss" BACKWARD "int reduction, Tensor is_target)",
     multilabel_margin_backward, OP_FLOATS_ONLY},
    {0},
};
