/* batch_norm.c: batch norm under its many names, its gradient, and instance norm. */
#include "ir/ops/layer.h"

/* Bits of the variant. With neither of the first two, the argument `training` decides. */
enum {
    TRAINS = 1 << 0,
    EVALUATES = 1 << 1,
    GIVES_SAVED = 1 << 2,   /* the batch's mean and inverse deviation */
    GIVES_RESERVE = 1 << 3, /* cuDNN's scratch memory, which is empty here */
    GIVES_RUNNING = 1 << 4, /* the new running statistics */
};

/* The vectors are widened, broadcast along the channels of x, and may be NULL. */
typedef struct Batch {
    Value *x, *weight, *bias, *running_mean, *running_var;
    DType of_statistics;
    DimSet dims; /* all but the channels */
    Size count;  /* of elements in a channel */
} Batch;

static Value *per_channel(const Call *c, const Value *x, const char *name) {
    Shape channels = SHAPE(x->shape[1]), shape = value_shape(x);
    Shape spread = shape_with_ones(&shape, dims_below(x->rank) & ~2U);
    Value *vector = tensor_of_shape(c, name, &channels);
    return vector ? t_reshape(vector, &spread) : NULL;
}

static Batch batch_of(const Call *c) {
    Value *x = tensor_named(c, "input");
    require(c, x->rank >= 2, "needs a batch and channels, got %s", value_type_text(x));
    Value *given[] = {tensor_named(c, "weight"), tensor_named(c, "bias"),
                      tensor_named(c, "running_mean"), tensor_named(c, "running_var")};
    Batch b = {t_widen(x), per_channel(c, x, "weight"), per_channel(c, x, "bias"),
               per_channel(c, x, "running_mean"), per_channel(c, x, "running_var")};
    require(c, !b.running_mean == !b.running_var, "needs both running statistics, or neither");
    b.of_statistics = dtype_of_parameters(c, given, COUNT_OF(given));
    b.dims = dims_below(x->rank) & ~2U;
    b.count = value_count_in(x, b.dims);
    return b;
}

static Value *as_statistic(const Batch *b, Value *x) {
    return t_cast(t_flatten(x), b->of_statistics);
}

static Value *stored(const Batch *b, Value *x) {
    return t_may_round(x, b->of_statistics);
}

typedef struct Moments {
    Value *mean, *squares, *inverse; /* the squares are summed */
} Moments;

static Value *epsilon_of(const Call *c) {
    int place = param_place(c, "eps");
    return scalar_arg(c, place < 0 ? param_place(c, "epsilon") : place);
}

static Value *inverse_of(const Call *c, const Batch *b, Value *variance) {
    Value *deviation = stored(b, t_sqrt(stored(b, t_add(variance, epsilon_of(c)))));
    return stored(b, t_reciprocal(deviation));
}

static Moments running_moments(const Call *c, const Batch *b) {
    require(c, b->running_var, "needs the running statistics when it is not training");
    return (Moments){b->running_mean, NULL, inverse_of(c, b, b->running_var)};
}

/* Kernels give an inverse deviation of 0 or of infinity when there is no deviation at all. */
static Moments moments_of(const Call *c, const Batch *b, DimSet dims) {
    Value *epsilon = epsilon_of(c);
    Shape shape = value_shape(b->x);
    Moments m = {stored(b, t_mean(b->x, dims))};
    m.squares = stored(b, t_reduce(t_square(t_sub(b->x, m.mean)), P_ADD, dims));
    Value *variance = stored(b, t_div(m.squares, t_size(b->x, shape_count_in(&shape, dims))));
    m.inverse = t_open_where(t_eqn(t_add(variance, epsilon), 0), inverse_of(c, b, variance));
    return m;
}

static Value *moved_towards(const Batch *b, Value *running, Value *present, Value *momentum) {
    Value *kept = stored(b, t_mul(stored(b, t_one_minus(momentum)), running));
    return t_add(stored(b, t_mul(momentum, present)), kept);
}

/* When it is not training, a CPU saves nothing, and a GPU what it took from the running ones. */
static void yield_saved(const Call *c, const Batch *b, const Moments *m, bool is_training) {
    DType dtype = dtype_of_saved(c, b->of_statistics);
    bool saves = is_training || arg_named(c, "f32_statistics").flag;
    Value *saved[] = {is_training ? saved_mean(b->x, m->mean) : t_copy(m->mean), m->inverse};
    Shape empty = SHAPE(size_of(0));
    for (int i = 0; i < COUNT_OF(saved); i++)
        yield(c, saves ? t_cast(t_flatten(saved[i]), dtype) : t_filled(c->graph, dtype, &empty, 0));
}

static void yield_running(const Call *c, const Batch *b, const Moments *m) {
    Value *mean = b->running_mean, *variance = b->running_var;
    if (m) {
        Value *momentum = stored(b, scalar_arg(c, param_place(c, "momentum")));
        Value *unbiased = t_div(m->squares, t_size(b->x, size_offset(b->count, -1)));
        mean = moved_towards(b, mean, saved_mean(b->x, m->mean), momentum);
        variance = moved_towards(b, variance, stored(b, unbiased), momentum);
    }
    yield(c, as_statistic(b, t_copy(mean)));
    yield(c, as_statistic(b, t_copy(variance)));
}

static _Noreturn void refuse_update(const Call *c) {
    graph_unsupported(c->graph, "tgdb cannot update running statistics in place; call "
                                "_native_batch_norm_legit_functional, and copy_ its last results");
}

static Value *batch_norm(const Call *c) {
    Batch b = batch_of(c);
    bool is_training =
        c->variant & (TRAINS | EVALUATES) ? c->variant & TRAINS : arg_named(c, "training").flag;
    if (!(c->variant & GIVES_SAVED) && value_count(b.x).value == 0)
        return t_copy(c->x[0]);
    require(c, !is_training || value_count(b.x).value > 0, "cannot train on an empty batch");
    if (is_training && b.running_mean && !(c->variant & GIVES_RUNNING))
        refuse_update(c);
    Moments m = is_training ? moments_of(c, &b, b.dims) : running_moments(c, &b);
    Value *y = standardized(b.x, m.mean, m.inverse, b.weight, b.bias, b.of_statistics);
    yield(c, in_format_of(c->x[0], t_cast(y, c->dtype)));
    if (c->variant & GIVES_SAVED)
        yield_saved(c, &b, &m, is_training);
    Shape empty = SHAPE(size_of(0));
    if (c->variant & GIVES_RESERVE)
        yield(c, t_filled(c->graph, U8, &empty, 0));
    if (c->variant & GIVES_RUNNING)
        yield_running(c, &b, is_training ? &m : NULL);
    return NULL;
}

static Value *instance_norm(const Call *c) {
    Batch b = batch_of(c);
    bool uses_input = c->arg[5].flag;
    if (uses_input && b.running_mean)
        refuse_update(c);
    Moments m = uses_input ? moments_of(c, &b, b.dims & ~1U) : running_moments(c, &b);
    return t_cast(standardized(b.x, m.mean, m.inverse, b.weight, b.bias, b.of_statistics),
                  c->dtype);
}

static Moments saved_moments(const Call *c, const Batch *b) {
    const char *name = param_place(c, "save_var") < 0 ? "save_invstd" : "save_var";
    Moments m = {per_channel(c, b->x, "save_mean"), NULL, per_channel(c, b->x, name)};
    require(c, m.mean && m.inverse, "needs the statistics that training saved");
    Shape shape = value_shape(m.mean);
    return (Moments){t_saved(tensor_named(c, "save_mean"), &shape), NULL,
                     t_saved(tensor_named(c, name), &shape)};
}

/* cuDNN's, whose variant is TRAINS, has the input first and gives every result. */
static Value *batch_norm_backward(const Call *c) {
    bool is_cudnn = c->variant & TRAINS, is_training = is_cudnn || c->arg[7].flag;
    Batch b = batch_of(c);
    Shape shape = value_shape(b.x);
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *gradient = tensor_of_shape(c, is_cudnn ? "grad_output" : "grad_out", &shape);
    Moments m = is_training ? saved_moments(c, &b) : running_moments(c, &b);
    /* For strided tensors, eager keeps most steps in the dtype of the input. On a GPU, so it does
     * the partial sums that threads hand to each other. */
    Value *centred = t_sub(b.x, m.mean);
    Value *terms = t_narrow_terms(gradient, c->dtype, b.count);
    Value *total = t_eager_rounds(t_reduce(terms, P_ADD, b.dims), c->dtype, 1);
    Value *products = t_eager_rounds(t_mul(centred, gradient), c->dtype, 3);
    Value *along = stored(&b, t_reduce(t_narrow_terms(products, c->dtype, b.count), P_ADD, b.dims));
    if (is_cudnn || is_result_wanted(c, 0)) {
        Value *rest = gradient;
        if (is_training) {
            Value *count = t_size(b.x, b.count);
            Value *slope = t_div(t_mul(t_mul(along, m.inverse), m.inverse), count);
            Value *projected = t_eager_rounds(t_mul(centred, slope), c->dtype, 4);
            Value *level = t_eager_rounds(t_div(total, count), c->dtype, 2);
            rest = t_sub(t_eager_rounds(t_sub(gradient, level), c->dtype, 1), projected);
        }
        Value *scaled = t_mul(rest, b.weight ? t_mul(m.inverse, b.weight) : m.inverse);
        scaled = t_cast(t_eager_rounds(scaled, c->dtype, 3), c->dtype);
        yield(c, in_format_of(tensor_named(c, "input"), scaled));
    }
    if (is_cudnn || is_result_wanted(c, 1))
        yield(c, as_statistic(&b, t_mul(along, m.inverse)));
    return is_cudnn || is_result_wanted(c, 2) ? as_statistic(&b, total) : NULL;
}

#define AFFINE "(Tensor input, Tensor? weight, Tensor? bias, "
#define RUNNING "Tensor running_mean, Tensor running_var, "
#define MAYBE_RUNNING "Tensor? running_mean, Tensor? running_var, "
#define RATES "float momentum, float eps"

enum { NORM = OP_FLOATS_ONLY | OP_OWN_ORDER, SAVING = NORM | OP_SAVES_STATISTICS };

const OpRow batch_norm_ops[] = {
    {"batch_norm" AFFINE MAYBE_RUNNING "bool training, " RATES ", bool cudnn_enabled)", batch_norm,
     NORM},
    {"native_batch_norm" AFFINE MAYBE_RUNNING "bool training, " RATES ")", batch_norm, SAVING,
     GIVES_SAVED},
    {"_native_batch_norm_legit" AFFINE RUNNING "bool training, " RATES ")", batch_norm, SAVING,
     GIVES_SAVED},
    {"_native_batch_norm_legit.no_stats" AFFINE "bool training, " RATES ")", batch_norm, SAVING,
     GIVES_SAVED},
    {"_native_batch_norm_legit_no_training" AFFINE RUNNING RATES ")", batch_norm, SAVING,
     EVALUATES | GIVES_SAVED},
    {"_native_batch_norm_legit_functional" AFFINE RUNNING "bool training, " RATES ")", batch_norm,
     SAVING, GIVES_SAVED | GIVES_RUNNING},
    {"_batch_norm_no_update" AFFINE MAYBE_RUNNING RATES ")", batch_norm, SAVING,
     EVALUATES | GIVES_SAVED | GIVES_RESERVE},
    {"_batch_norm_with_update" AFFINE RUNNING RATES ")", batch_norm, SAVING,
     TRAINS | GIVES_SAVED | GIVES_RESERVE},
    {"_batch_norm_with_update_functional" AFFINE RUNNING RATES ")", batch_norm, SAVING,
     TRAINS | GIVES_SAVED | GIVES_RESERVE | GIVES_RUNNING},
    {"cudnn_batch_norm(Tensor input, Tensor weight, Tensor? bias, " MAYBE_RUNNING
     "bool training, float exponential_average_factor, float epsilon)",
     batch_norm, SAVING, GIVES_SAVED | GIVES_RESERVE},
    {"instance_norm" AFFINE MAYBE_RUNNING "bool use_input_stats, " RATES ", bool cudnn_enabled)",
     instance_norm, OP_FLOATS_ONLY},
    {"native_batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight, " MAYBE_RUNNING
     "Tensor? save_mean, Tensor? save_invstd, bool train, float eps, bool[] output_mask)",
     batch_norm_backward, NORM | OP_MASKS_RESULTS},
    {"batch_norm_backward(Tensor grad_out, Tensor input, Tensor? weight, " MAYBE_RUNNING
     "Tensor? save_mean, Tensor? save_var, bool update, float eps, bool[] output_mask, "
     "Tensor? reserve)",
     batch_norm_backward, NORM | OP_MASKS_RESULTS},
    {"cudnn_batch_norm_backward(Tensor input, Tensor grad_output, Tensor weight, " MAYBE_RUNNING
     "Tensor? save_mean, Tensor? save_var, float epsilon, Tensor? reserveSpace)",
     batch_norm_backward, NORM, TRAINS},
    {0},
};
