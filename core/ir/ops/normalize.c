/* normalize.c: layer, RMS and group norm, and their gradients. */
#include "ir/ops/layer.h"

/* The trailing dims of the input that the argument normalized_shape covers. */
typedef struct Rows {
    DimSet dims, others;
    Shape row, per_row;
} Rows;

static Rows rows_of(const Call *c) {
    const Value *x = tensor_named(c, "input");
    Shape shape = value_shape(x), wanted = shape_arg(c, param_place(c, "normalized_shape"));
    int first = x->rank - wanted.rank;
    Shape trailing = first < 0 ? (Shape){0} : shape_from(x->shape + first, wanted.rank);
    require(c, wanted.rank > 0 && shape_equal(&trailing, &wanted),
            "%s does not end in the shape %s", value_type_text(x), shape_text(c->graph, &wanted));
    DimSet dims = dims_below(x->rank) & ~dims_below(first);
    return (Rows){dims, dims_below(first), trailing, shape_with_ones(&shape, dims)};
}

static Value *inverse_deviation(Value *variance, Value *epsilon) {
    return t_reciprocal(t_sqrt(t_add(variance, epsilon)));
}

static Value *weighted(Value *x, Value *weight) {
    return weight ? t_mul(x, weight) : x;
}

/* The variant is true when the statistics are results too. */
static Value *layer_norm(const Call *c) {
    Rows rows = rows_of(c);
    DType of_parameters = dtype_of_parameters(c, &c->x[2], 2);
    Value *x = t_widen(c->x[0]), *mean = t_mean(x, rows.dims);
    /* For f16 and bf16, eager scales x and the mean apart, and rounds each product. */
    Value *centred = t_sub(x, dtype_is_half(c->dtype) ? t_may_err(mean, 1) : mean);
    Value *scale = inverse_deviation(t_mean(t_square(centred), rows.dims), scalar_arg(c, 4));
    Value *y = weighted(t_mul(centred, scale), tensor_of_shape(c, "weight", &rows.row));
    Value *bias = tensor_of_shape(c, "bias", &rows.row);
    /* On a CPU, a missing bias is added as 0, which turns -0 into 0. */
    yield(c, t_cast(bias ? t_add(y, bias) : t_any_zero(y), c->dtype));
    if (!c->variant)
        return NULL;
    DType of_saved = dtype_of_saved(c, of_parameters);
    yield(c, t_cast(saved_mean(x, mean), of_saved));
    return t_cast(scale, of_saved);
}

static Value *summed_for(Value *terms, DimSet dims, const Value *parameter) {
    return t_cast(t_sum_away(terms, dims), parameter->dtype);
}

/* On a CPU, the running totals of layer norm have the dtype of the input. */
static Value *summed_over_rows(const Call *c, Value *terms, const Rows *rows,
                               const Value *parameter) {
    terms = t_narrow_terms(terms, c->dtype, shape_count(&rows->per_row));
    return summed_for(terms, rows->others, parameter);
}

static Value *incoming_gradient(const Call *c) {
    Shape shape = value_shape(c->x[1]);
    require_same_dtypes(c, c->x[0], c->x[1]);
    return tensor_of_shape(c, "grad_out", &shape);
}

static Value *layer_norm_backward(const Call *c) {
    Rows rows = rows_of(c);
    Value *gradient = incoming_gradient(c), *x = t_widen(c->x[1]);
    Value *weight = c->x[5], *bias = c->x[6];
    Value *scale = t_saved(c->x[4], &rows.per_row), *mean = t_saved(c->x[3], &rows.per_row);
    /* Eager expands this product, and so loses digits where the mean is far from zero. */
    Value *normal = t_sub(t_mul(x, scale), t_mul(mean, scale));
    Value *pulled = weighted(gradient, tensor_of_shape(c, "weight", &rows.row));
    Value *along = t_mul(normal, t_mean(t_mul(pulled, normal), rows.dims));
    /* It also scales each term before they cancel, which in a row of one they do entirely. */
    Value *rest = t_sub(t_sub(t_may_err(pulled, 2), t_mean(pulled, rows.dims)), along);
    if (is_result_wanted(c, 0))
        yield(c, t_cast(t_mul(rest, scale), c->dtype));
    if (is_result_wanted(c, 1) && weight)
        yield(c, summed_over_rows(c, t_mul(gradient, normal), &rows, weight));
    return is_result_wanted(c, 2) && bias ? summed_over_rows(c, gradient, &rows, bias) : NULL;
}

static Value *rms_weight(const Call *c, const Rows *rows, DType dtype) {
    Value *weight = tensor_of_shape(c, "weight", &rows->row);
    return weight ? t_cast(weight, dtype) : NULL;
}

/* The variant is true when the inverse deviation is a result too. */
static Value *rms_norm(const Call *c) {
    Rows rows = rows_of(c);
    Value *x = t_widen(c->x[0]);
    Value *epsilon =
        is_given(c, 3) ? scalar_arg(c, 3) : t_number(x, ulp_of(dtype_part(x->dtype), 1));
    Value *power = t_add(t_mean(t_square(x), rows.dims), epsilon);
    Value *scale = T_CALL(c, "rsqrt", arg_value(power));
    Value *y = weighted(t_mul(x, scale), rms_weight(c, &rows, x->dtype));
    yield(c, in_format_of(c->x[0], t_cast(y, c->dtype)));
    return c->variant ? scale : NULL;
}

static Value *rms_norm_backward(const Call *c) {
    Rows rows = rows_of(c);
    Value *gradient = incoming_gradient(c), *scale = t_widen(t_reshape(c->x[3], &rows.per_row));
    Value *normal = t_mul(t_widen(c->x[1]), scale);
    Value *pulled = weighted(gradient, rms_weight(c, &rows, gradient->dtype));
    Value *along = t_mul(normal, t_mean(t_mul(pulled, normal), rows.dims));
    if (is_result_wanted(c, 0))
        yield(c, t_cast(t_mul(t_sub(pulled, along), scale), c->dtype));
    if (is_result_wanted(c, 1) && c->x[4])
        yield(c, summed_for(t_mul(gradient, normal), rows.others, c->x[4]));
    return NULL;
}

/* Group norm sees its input with these four dims. */
enum { SAMPLES = 1 << 0, GROUPS = 1 << 1, MEMBERS = 1 << 2, PLACES = 1 << 3 };

static Shape grouped_shape(const Call *c, Size samples, Size channels, Size places, Size groups) {
    require(c, groups.value > 0 && channels.value % groups.value == 0,
            "the number of groups must divide the number of channels");
    return SHAPE(samples, groups, size_floordiv(channels, groups), places);
}

static Shape grouped_shape_by_args(const Call *c) {
    const Arg *sizes = &c->arg[param_place(c, "N")];
    return grouped_shape(c, sizes[0].size, sizes[1].size, sizes[2].size, sizes[3].size);
}

static Value *per_member(const Call *c, const char *name, const Shape *grouped) {
    Shape channels = SHAPE(shape_count_in(grouped, GROUPS | MEMBERS));
    Shape spread = shape_with_ones(grouped, SAMPLES | PLACES);
    Value *vector = tensor_of_shape(c, name, &channels);
    return vector ? t_reshape(vector, &spread) : NULL;
}

/* The variant is true when the statistics are results too. */
static Value *normalize_groups(const Call *c, const Shape *grouped) {
    DType of_statistics = dtype_of_parameters(c, &c->x[param_place(c, "weight")], 2);
    Value *x = t_reshape(t_widen(c->x[0]), grouped), *mean = t_mean(x, MEMBERS | PLACES);
    Value *variance = t_mean(t_square(t_sub(x, mean)), MEMBERS | PLACES);
    Value *scale = inverse_deviation(variance, scalar_arg(c, param_place(c, "eps")));
    Value *weight = per_member(c, "weight", grouped), *bias = per_member(c, "bias", grouped);
    Value *y = t_cast(standardized(x, mean, scale, weight, bias, x->dtype), c->dtype);
    yield(c, in_format_of(c->x[0], t_reshape_as(y, c->x[0])));
    if (!c->variant)
        return NULL;
    yield(c, t_cast(t_squeeze(saved_mean(x, mean), MEMBERS | PLACES), of_statistics));
    return t_cast(t_squeeze(scale, MEMBERS | PLACES), of_statistics);
}

static Value *native_group_norm(const Call *c) {
    Shape grouped = grouped_shape_by_args(c);
    return normalize_groups(c, &grouped);
}

static Value *group_norm(const Call *c) {
    Shape shape = value_shape(c->x[0]);
    require(c, shape.rank >= 2, "needs a batch and channels, got %s", value_type_text(c->x[0]));
    Size places = shape_count_in(&shape, dims_below(shape.rank) & ~3U);
    Shape grouped = grouped_shape(c, shape.dim[0], shape.dim[1], places, c->arg[1].size);
    return normalize_groups(c, &grouped);
}

/* Like eager's kernels, it sums the products with x first and removes the mean afterwards. */
static Value *group_norm_backward(const Call *c) {
    Shape grouped = grouped_shape_by_args(c), shape = value_shape(c->x[1]);
    Shape per_group = shape_with_ones(&grouped, MEMBERS | PLACES);
    Value *gradient = t_reshape(incoming_gradient(c), &grouped);
    Value *x = t_reshape(t_widen(c->x[1]), &grouped), *weight = per_member(c, "weight", &grouped);
    Value *mean = t_widen(t_reshape(c->x[2], &per_group));
    Value *scale = t_widen(t_reshape(c->x[3], &per_group));
    Value *total = t_reduce(gradient, P_ADD, PLACES);
    Value *along = t_sub(t_reduce(t_mul(gradient, x), P_ADD, PLACES), t_mul(total, mean));
    if (is_result_wanted(c, 0)) {
        Value *share = t_div(scale, t_size(x, shape_count_in(&grouped, MEMBERS | PLACES)));
        Value *slope =
            t_mul(t_reduce(weighted(along, weight), P_ADD, MEMBERS), t_mul(t_square(scale), share));
        Value *level = t_mul(t_reduce(weighted(total, weight), P_ADD, MEMBERS), share);
        Value *direct = t_mul(gradient, weighted(scale, weight));
        Value *rest = t_add(t_sub(direct, t_mul(slope, x)), t_sub(t_mul(slope, mean), level));
        yield(c, in_format_of(c->x[1], t_reshape(t_cast(rest, c->dtype), &shape)));
    }
    const Value *parameter = c->x[4] ? c->x[4] : c->x[1];
    if (is_result_wanted(c, 1))
        yield(c, t_flatten(summed_for(t_mul(along, scale), SAMPLES, parameter)));
    return is_result_wanted(c, 2) ? t_flatten(summed_for(total, SAMPLES, parameter)) : NULL;
}

#define ROWS "Tensor input, int[] normalized_shape, "
#define GROUPING "int N, int C, int HxW, int group, "

enum { RMS = OP_NO_BOOL | OP_NO_INT | OP_OWN_ORDER, BACKWARD = OP_FLOATS_ONLY | OP_MASKS_RESULTS };

const OpRow normalize_ops[] = {
    {"native_layer_norm(" ROWS "Tensor? weight, Tensor? bias, float eps)", layer_norm,
     OP_FLOATS_ONLY | OP_SAVES_STATISTICS, true},
    {"layer_norm(" ROWS "Tensor? weight=none, Tensor? bias=none, float eps=1e-05, "
     "bool cudnn_enable=true)",
     layer_norm, OP_FLOATS_ONLY, false},
    {"native_layer_norm_backward(Tensor grad_out, " ROWS "Tensor mean, Tensor rstd, "
     "Tensor? weight, Tensor? bias, bool[] output_mask)",
     layer_norm_backward, BACKWARD},
    {"rms_norm(" ROWS "Tensor? weight=none, float? eps=none)", rms_norm, RMS, false},
    {"_fused_rms_norm(" ROWS "Tensor? weight, float? eps)", rms_norm, RMS, true},
    {"_fused_rms_norm_backward(Tensor grad_out, " ROWS "Tensor rstd, Tensor? weight, "
     "bool[] output_mask)",
     rms_norm_backward, BACKWARD},
    {"native_group_norm(Tensor input, Tensor? weight, Tensor? bias, " GROUPING "float eps)",
     native_group_norm, OP_FLOATS_ONLY | OP_OWN_ORDER, true},
    {"group_norm(Tensor input, int num_groups, Tensor? weight=none, Tensor? bias=none, "
     "float eps=1e-05, bool cudnn_enabled=true)",
     group_norm, OP_FLOATS_ONLY | OP_OWN_ORDER, false},
    {"native_group_norm_backward(Tensor grad_out, Tensor input, Tensor mean, Tensor rstd, "
     "Tensor? weight, " GROUPING "bool[] output_mask)",
     group_norm_backward, BACKWARD | OP_OWN_ORDER},
    {0},
};
