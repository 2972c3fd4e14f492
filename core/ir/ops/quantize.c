/* quantize.c: the ops of the namespace quantized_decomposed, which PT2E quantization inserts. */
#include "ir/define.h"

typedef enum { PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP } Grain;

#define CALL(name, x, ...) T_CALL(c, name, arg_value(x), __VA_ARGS__)

/* A scale or a zero point, so that it broadcasts against the input. */
static Value *parameter(const Call *c, int index, DType of_number) {
    Value *own = c->x[index], *x = c->x[0];
    if (!own)
        return operand_in(c, is_given(c, index) ? c->arg[index] : arg_int(0), of_number);
    if (c->variant != PER_CHANNEL) {
        require(c, value_count(own).value == 1, "'%s' must have one element",
                c->op->params.items[index].name);
        return t_reshape(own, &(Shape){0});
    }
    int axis = dim_arg(c, 3, x);
    require(c, x->rank > 0 && own->rank == 1 && size_equal(own->shape[0], x->shape[axis]),
            "'%s' needs an element for each channel", c->op->params.items[index].name);
    return t_append_dims(own, x->rank - 1 - axis);
}

/* Eager may keep more of its digits than f32 has, and a compiler does not. */
static Value *scale_in_f32(const Call *c) {
    Value *scale = t_cast(parameter(c, 1, F64), F64), *narrow = t_cast(scale, F32);
    return t_where(t_eq(t_cast(narrow, F64), scale), narrow, t_may_err(narrow, 0.5));
}

static Value *limited(const Call *c, Value *steps) {
    int first = param_place(c, "quant_min");
    Value *least = t_cast(parameter(c, first, I64), steps->dtype);
    Value *most = t_cast(parameter(c, first + 1, I64), steps->dtype);
    return t_cast(t_min(t_max(steps, least), most), arg_named(c, "dtype").dtype);
}

static Value *quantize(const Call *c) {
    require(c, c->dtype != F64, "is not defined for f64");
    Value *steps = t_unary(P_ROUND, t_mul(t_widen(c->x[0]), t_reciprocal(scale_in_f32(c))));
    return limited(c, t_add(steps, t_cast(parameter(c, 2, F32), F32)));
}

static Value *dequantize(const Call *c) {
    DType dtype = dtype_arg(c, param_place(c, "out_dtype"), F32);
    require(c, c->dtype == arg_named(c, "dtype").dtype,
            "the input must have the dtype that is named");
    Value *zero = t_cast(parameter(c, 2, F32), F32);
    Value *steps =
        t_may_round(t_sub(t_may_round(t_copy(t_cast(c->x[0], F32)), dtype), zero), dtype);
    return t_cast(t_mul(steps, scale_in_f32(c)), dtype);
}

/* Tokens and groups have no lowering in Inductor, so their steps are eager's, with its promotion.
 */
static Value *in_rows(const Call *c, int index) {
    Value *x = c->x[index];
    if (c->variant == PER_TOKEN)
        return x;
    require(c, c->x[0]->rank == 2, "needs a matrix");
    Size width = size_min(arg_named(c, "group_size").size, c->x[0]->shape[1]);
    require(c, width.value > 0 && c->x[0]->shape[1].value % width.value == 0,
            "group_size must divide the last dim");
    Shape rows = SHAPE(size_floordiv(value_count(c->x[0]), width), index ? size_of(1) : width);
    return t_reshape(x, &rows);
}

static Value *quantize_rows(const Call *c) {
    Value *inverses = T_CALL(c, "reciprocal", arg_value(in_rows(c, 1)));
    Value *steps =
        CALL("add", CALL("mul", in_rows(c, 0), arg_value(inverses)), arg_value(in_rows(c, 2)));
    return t_reshape_as(limited(c, t_unary(P_ROUND, t_widen(steps))), c->x[0]);
}

static Value *dequantize_rows(const Call *c) {
    Value *steps = in_rows(c, 0);
    steps = c->x[2] ? CALL("sub", steps, arg_value(in_rows(c, 2))) : steps;
    Value *reals = CALL("mul", steps, arg_value(in_rows(c, 1)));
    return t_reshape_as(t_cast(reals, arg_named(c, "output_dtype").dtype), c->x[0]);
}

typedef struct Range {
    Value *low, *high; /* zero lies between */
} Range;

static Range range_along(Value *x, DimSet dims) {
    return (Range){t_minn(t_reduce(t_widen(x), P_MIN, dims), 0),
                   t_maxn(t_reduce(t_widen(x), P_MAX, dims), 0)};
}

static Value *choose_for_tensor(const Call *c) {
    bool is_symmetric = c->variant;
    double least = (double)int_arg(c, 1), most = (double)int_arg(c, 2);
    require(c, least < most, "needs quant_min < quant_max");
    Range r = range_along(t_flatten(c->x[0]), 1);
    Value *width = is_symmetric ? t_muln(t_max(t_neg(r.low), r.high), 2)
                                : t_may_round(t_sub(r.high, r.low), c->dtype);
    Value *scale = t_max(t_may_round(t_divn(width, most - least), c->dtype),
                         operand_in(c, c->arg[3], width->dtype));
    yield(c, t_cast(scale, F64));
    if (is_symmetric)
        return t_expand_as(t_const(c->graph, arg_int(c->arg[4].dtype == U8 ? 128 : 0), I64), scale);
    Value *zero = t_sub(t_number(scale, least), t_unary(P_ROUND, t_div(r.low, scale)));
    return t_cast(t_minn(t_maxn(zero, least), most), I64);
}

static DimSet last_dim(const Call *c) {
    return 1U << wrap_dim(c, -1, c->x[0]->rank);
}

static Value *choose_for_tokens(const Call *c) {
    require(c, c->arg[1].dtype == I8, "needs the dtype i8");
    Value *largest = t_reduce(t_abs(t_widen(c->x[0])), P_MAX, last_dim(c));
    DType dtype = c->dtype == F16 ? F32 : c->dtype;
    Value *scale = t_cast(t_divn(t_may_round(t_maxn(largest, 1e-5), dtype), INT8_MAX), dtype);
    yield(c, scale);
    return t_expand_as(t_number(scale, 0), scale);
}

/* The zero point is measured from the end of the range that has the smaller error. */
static Value *choose_asymmetric_for_tokens(const Call *c) {
    Range r = range_along(c->x[0], last_dim(c));
    Value *width = t_may_round(t_sub(r.high, r.low), c->dtype);
    Value *scale = t_maxn(t_may_round(t_divn(width, UINT8_MAX), c->dtype), FLT_EPSILON);
    Value *low = t_may_round(t_div(r.low, scale), c->dtype),
          *high = t_may_round(t_div(r.high, scale), c->dtype);
    Value *errors = t_add(t_may_round(t_addn(low, INT8_MIN), c->dtype),
                          t_may_round(t_addn(high, INT8_MAX), c->dtype));
    Value *zero = t_where(t_gtn(errors, 0), t_sub(t_number(low, INT8_MIN), low),
                          t_sub(t_number(high, INT8_MAX), high));
    yield(c, t_cast(scale, F64));
    return t_cast(t_unary(P_ROUND, t_minn(t_maxn(t_may_round(zero, c->dtype), INT8_MIN), INT8_MAX)),
                  I64);
}

static Value *convert(const Call *c) {
    return t_cast(c->x[0], c->arg[1].dtype);
}

#define Q "quantized_decomposed."
#define NUMBERS "(Tensor input, float scale, int zero_point, "
#define TENSORS "(Tensor input, Tensor scale, Tensor zero_point, "
#define LIMITS "int quant_min, int quant_max, DType dtype"
#define TENSOR_LIMITS "Tensor quant_min, Tensor quant_max, DType dtype"
#define OUT_DTYPE ", *, DType? out_dtype=none)"
#define CHOICE "(Tensor input, int quant_min, int quant_max, float eps, DType dtype)"

enum { QUANTIZES = OP_FLOATS_ONLY | OP_KEEPS_ORDER, DEQUANTIZES = OP_NO_COMPLEX | OP_KEEPS_ORDER };

const OpRow quantize_ops[] = {
    {Q "quantize_per_tensor" NUMBERS LIMITS ")", quantize, QUANTIZES},
    {Q "quantize_per_tensor.tensor" TENSORS LIMITS ")", quantize, QUANTIZES},
    {Q "quantize_per_tensor.tensor2" TENSORS TENSOR_LIMITS ")", quantize, QUANTIZES},
    {Q "dequantize_per_tensor" NUMBERS LIMITS OUT_DTYPE, dequantize, DEQUANTIZES},
    {Q "dequantize_per_tensor.tensor" TENSORS LIMITS OUT_DTYPE, dequantize, DEQUANTIZES},
    {Q "dequantize_per_tensor.tensor2" TENSORS TENSOR_LIMITS OUT_DTYPE, dequantize, DEQUANTIZES},
    {Q "quantize_per_channel(Tensor input, Tensor scales, Tensor zero_points, int axis, " LIMITS
       ")",
     quantize, QUANTIZES, PER_CHANNEL},
    {Q "dequantize_per_channel(Tensor input, Tensor scales, Tensor? zero_points, int axis, " LIMITS
         OUT_DTYPE,
     dequantize, DEQUANTIZES, PER_CHANNEL},
    {Q "quantize_per_token(Tensor input, Tensor scales, Tensor zero_points, " LIMITS ")",
     quantize_rows, QUANTIZES, PER_TOKEN},
    {Q "dequantize_per_token(Tensor input, Tensor scales, Tensor zero_points, " LIMITS
       ", DType output_dtype)",
     dequantize_rows, DEQUANTIZES, PER_TOKEN},
    {Q "quantize_per_channel_group(Tensor input, Tensor scales, Tensor zero_points, " LIMITS
       ", int group_size)",
     quantize_rows, OP_FLOATS_ONLY, PER_GROUP},
    {Q "dequantize_per_channel_group(Tensor input, Tensor scales, Tensor? zero_points, " LIMITS
       ", int group_size, DType output_dtype)",
     dequantize_rows, OP_NO_COMPLEX, PER_GROUP},
    {Q "choose_qparams.tensor" CHOICE, choose_for_tensor, OP_FLOATS_ONLY, false},
    {Q "choose_qparams_symmetric.tensor" CHOICE, choose_for_tensor, OP_FLOATS_ONLY, true},
    {Q "choose_qparams_per_token(Tensor input, DType dtype)", choose_for_tokens, OP_FLOATS_ONLY},
    {Q "choose_qparams_per_token_asymmetric(Tensor input, DType dtype)",
     choose_asymmetric_for_tokens, OP_FLOATS_ONLY},
    {Q "_choose_qparams_per_token_asymmetric_impl(Tensor input, DType dtype)",
     choose_asymmetric_for_tokens, OP_FLOATS_ONLY},
    {Q "convert_element_type.no_fuse(Tensor input, DType dtype)", convert, OP_ELEMENTWISE},
    {0},
};
