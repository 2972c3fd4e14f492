/* product.c: products of vectors and matrices. */
#include "ir/ops/images.h"

static Value *with_batch(Value *matrices, const Shape *batch) {
    Shape shape = *batch;
    shape.dim[shape.rank++] = matrices->shape[matrices->rank - 2];
    shape.dim[shape.rank++] = matrices->shape[matrices->rank - 1];
    return t_expand(matrices, &shape);
}

/* torch.matmul, before rounding: vectors become matrices for a moment, and batches broadcast. */
static Value *general_product(const Call *c, Value *a, Value *b) {
    require(c, a->rank > 0 && b->rank > 0, "needs tensors with at least one dim");
    require_same_dtypes(c, a, b);
    Value *left = a->rank == 1 ? t_unsqueeze(a, 0) : a;
    Value *right = b->rank == 1 ? t_unsqueeze(b, 1) : b;
    Shape batch = shape_from(left->shape, left->rank - 2);
    Shape other = shape_from(right->shape, right->rank - 2);
    require(c, shape_broadcast(&batch, &other, &batch), "the batches of %s and %s do not broadcast",
            value_type_text(a), value_type_text(b));
    left = with_batch(left, &batch);
    Value *product = t_matmul(left, with_batch(right, &batch));
    return t_squeeze(product, (DimSet)((a->rank == 1) | (b->rank == 1) << 1) << batch.rank);
}

/* The variant holds the two ranks as decimal digits. */
static Value *product_of_ranks(const Call *c, int first) {
    Value *a = c->x[first], *b = c->x[first + 1];
    require_rank(c, first, c->variant / 10);
    require_rank(c, first + 1, c->variant % 10);
    return a->rank == b->rank && a->rank > 1 ? t_matmul(a, b) : general_product(c, a, b);
}

static DType result_dtype(const Call *c, const Value *factor) {
    int place = param_place(c, "out_dtype");
    DType dtype = place < 0 ? factor->dtype : c->arg[place].dtype;
    require(c, dtype == factor->dtype || dtype == dtype_arithmetic(factor->dtype),
            "out_dtype must be the factors' dtype, or f32 for f16 and bf16");
    return dtype;
}

static Value *product(const Call *c) {
    return t_cast(product_of_ranks(c, 0), result_dtype(c, c->x[0]));
}

static Value *product_of_bytes(const Call *c) {
    require_rank(c, 0, 2);
    require_rank(c, 1, 2);
    require(c, (c->dtype == I8 || c->dtype == U8) && c->x[1]->dtype == I8,
            "needs an i8 or u8 matrix, and an i8 one");
    return t_matmul(t_cast(c->x[0], I32), t_cast(c->x[1], I32));
}

static Value *matmul(const Call *c) {
    return t_cast(general_product(c, c->x[0], c->x[1]), c->dtype);
}

static Value *with_bias(const Call *c, Value *sum, Value *bias) {
    Shape shape = value_shape(sum), own = value_shape(bias), both;
    require(c, shape_broadcast(&shape, &own, &both) && shape_equal(&both, &shape),
            "%s does not broadcast to the product's shape %s", value_type_text(bias),
            shape_text(c->graph, &shape));
    return t_add(bias, t_may_round(sum, c->dtype)); /* a compiler may add it in another kernel */
}

static Value *scaled_by(const Call *c, Value *x, const char *name) {
    int place = param_place(c, name);
    if (arg_is(c->arg[place], 1))
        return x;
    return t_may_round(t_mul(x, t_may_round(scalar_arg(c, place), c->dtype)), c->dtype);
}

/* With beta 0 the bias is not read at all, so a NaN in it does not spread. */
static Value *plus_scaled_bias(const Call *c, Value *sum, Value *bias) {
    Value *biased = with_bias(c, sum, bias);
    Arg beta = arg_named(c, "beta");
    if (beta.kind == ARG_VALUE)
        return t_where(t_eqn(operand_in(c, beta, sum->dtype), 0), sum, biased);
    Number held = number_cast(arg_number(beta), dtype_is_integral(sum->dtype) ? F64 : sum->dtype);
    return held.re == 0 && held.im == 0 ? sum : biased;
}

static Value *scaled_bias(const Call *c) {
    return scaled_by(c, t_widen(c->x[0]), "beta");
}

/* With alpha 0, some kernels do not multiply at all. */
static Value *scaled_product(const Call *c) {
    Value *scaled = scaled_by(c, product_of_ranks(c, 1), "alpha");
    Arg alpha = arg_named(c, "alpha");
    if (!arg_is(alpha, 0) && !arg_is(alpha, -0.0))
        return scaled;
    return t_open_where(t_is_nan(scaled), t_any_zero(scaled));
}

static Value *scaled_product_plus_bias(const Call *c) {
    DType dtype = result_dtype(c, c->x[1]);
    if (c->dtype != dtype)
        require_same_dtypes(c, c->x[0], c->x[1]);
    Value *sum = scaled_product(c);
    if (sum->rank == 1) /* eager on a CPU may round a vector before it adds the bias */
        sum = t_may_round(t_copy(sum), dtype);
    return t_cast(plus_scaled_bias(c, sum, scaled_bias(c)), dtype);
}

static Value *activated_product(const Call *c) {
    return T_CALL(c, c->arg[5].flag ? "gelu" : "relu", arg_value(scaled_product_plus_bias(c)));
}

/* Eager rounds the total after each product of the batch. */
static Value *summed_products_plus_bias(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *products = scaled_product(c);
    int64_t count = products->shape[0].value;
    Value *sum = t_sum_away(as_summands(products, c->dtype, count + 1), 1);
    return t_cast(plus_scaled_bias(c, sum, as_summands(scaled_bias(c), c->dtype, count + 1)),
                  c->dtype);
}

static Value *outer_plus_bias(const Call *c) {
    require_rank(c, 1, 1);
    require_rank(c, 2, 1);
    for (int place = 3; place < 5; place++) {
        Kind kind = dtype_kind(promoted_dtype(&c->arg[place], 1));
        require(c, kind != KIND_BOOL || c->dtype == BOOL, "a bool scale needs bool tensors");
        require(c, kind <= KIND_INT || !dtype_is_integral(c->dtype), "integers need a whole scale");
    }
    Value *column = t_unsqueeze(scaled_by(c, c->x[1], "alpha"), 1);
    return plus_scaled_bias(c, t_may_round(t_mul(column, c->x[2]), c->dtype), scaled_bias(c));
}

static Value *linear(const Call *c) {
    Value *weight = c->x[1];
    require(c, weight->rank <= 2, "the weight must have rank 1 or 2");
    require_same_dtypes(c, c->x[0], c->x[2]);
    Value *sum =
        general_product(c, c->x[0], weight->rank == 2 ? t_transpose(weight, 0, 1) : weight);
    return t_cast(c->x[2] ? with_bias(c, sum, t_widen(c->x[2])) : sum, c->dtype);
}

/* Eager picks the cheapest order. All orders have one bound, but differ in where infinities cancel.
 */
static Value *chained_product(const Call *c) {
    Arg factors = c->arg[0];
    require(c, factors.count >= 2, "needs at least 2 tensors");
    DType dtype = factors.items[0].value->dtype;
    require(c, dtype != BOOL, "is not defined for bool");
    Value *total = as_summands(factors.items[0].value, dtype, factors.count - 1);
    require(c, total->rank == 1 || total->rank == 2, "the first tensor must have rank 1 or 2");
    for (int i = 1; i < factors.count; i++) {
        Value *next = factors.items[i].value;
        require_same_dtypes(c, factors.items[0].value, next);
        require(c, next->rank == 2 || (next->rank == 1 && i == factors.count - 1),
                "only the first and the last tensor may be other than matrices");
        total = general_product(c, total, t_widen(next));
    }
    if (factors.count > 2 && !dtype_is_integral(dtype))
        total = t_open_where(has_non_finite(total, 0), total);
    return t_cast(total, dtype);
}

static Value *outer(const Call *c) {
    require_rank(c, 0, 1);
    require_rank(c, 1, 1);
    return t_mul(t_unsqueeze(c->x[0], 1), c->x[1]);
}

#define SCALES ", *, Scalar beta=1, Scalar alpha=1)"

enum { ACCUMULATES = OP_NO_BOOL | OP_IN_PLACE };

const OpRow product_ops[] = {
    {"dot(Tensor self, Tensor tensor)", product, OP_NO_BOOL, 11},
    {"mv(Tensor self, Tensor vec)", product, OP_NO_BOOL, 21},
    {"mm(Tensor self, Tensor mat2)", product, OP_NO_BOOL, 22},
    {"bmm(Tensor self, Tensor mat2)", product, OP_NO_BOOL, 33},
    {"mm.dtype(Tensor self, Tensor mat2, DType out_dtype)", product, OP_NO_BOOL, 22},
    {"bmm.dtype(Tensor self, Tensor mat2, DType out_dtype)", product, OP_NO_BOOL, 33},
    {"_int_mm(Tensor self, Tensor mat2)", product_of_bytes},
    {"matmul(Tensor self, Tensor other)", matmul, OP_NO_BOOL},
    {"addmv(Tensor self, Tensor mat, Tensor vec" SCALES, scaled_product_plus_bias, ACCUMULATES, 21},
    {"addmm(Tensor self, Tensor mat1, Tensor mat2" SCALES, scaled_product_plus_bias, ACCUMULATES,
     22},
    {"baddbmm(Tensor self, Tensor batch1, Tensor batch2" SCALES, scaled_product_plus_bias,
     ACCUMULATES, 33},
    {"addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, DType out_dtype" SCALES,
     scaled_product_plus_bias, OP_NO_BOOL, 22},
    {"baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, DType out_dtype" SCALES,
     scaled_product_plus_bias, OP_NO_BOOL, 33},
    {"_addmm_activation(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1, "
     "bool use_gelu=false)",
     activated_product, OP_NO_BOOL, 22},
    {"addbmm(Tensor self, Tensor batch1, Tensor batch2" SCALES, summed_products_plus_bias,
     ACCUMULATES, 33},
    {"addr(Tensor self, Tensor vec1, Tensor vec2" SCALES, outer_plus_bias,
     OP_PROMOTES | OP_IN_PLACE},
    {"linear(Tensor input, Tensor weight, Tensor? bias=none)", linear, OP_NO_BOOL},
    {"outer(Tensor self, Tensor vec2)", outer, OP_PROMOTES},
    {"linalg_multi_dot(Tensor[] tensors)", chained_product},
    {"ger = outer"},
    {"linalg_matmul = matmul"},
    {0},
};
