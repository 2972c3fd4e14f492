/* product.c: products of vectors and matrices. */
#include "ir/define.h"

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

static Value *product(const Call *c) {
    return t_cast(product_of_ranks(c, 0), c->dtype);
}

static Value *matmul(const Call *c) {
    return t_cast(general_product(c, c->x[0], c->x[1]), c->dtype);
}

static Value *with_bias(const Call *c, Value *sum, Value *bias) {
    Shape shape = value_shape(sum), own = value_shape(bias), both;
    require(c, shape_broadcast(&shape, &own, &both) && shape_equal(&both, &shape),
            "%s does not broadcast to the product's shape %s", value_type_text(bias),
            shape_text(c->graph, &shape));
    return t_add(bias, sum);
}

static Value *scaled_by_arg(const Call *c, Value *x, int index) {
    if (arg_is(c->arg[index], 1))
        return x;
    return t_may_round(t_mul(x, t_may_round(scalar_arg(c, index), c->dtype)), c->dtype);
}

/* With beta 0 the bias is not read at all, so a NaN in it does not spread. */
static Value *scaled_product_plus_bias(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *sum = scaled_by_arg(c, product_of_ranks(c, 1), 4);
    Value *biased = with_bias(c, sum, scaled_by_arg(c, t_widen(c->x[0]), 3));
    return t_cast(arg_is(c->arg[3], 0) ? sum : biased, c->dtype);
}

static Value *linear(const Call *c) {
    Value *weight = c->x[1];
    require(c, weight->rank <= 2, "the weight must have rank 1 or 2");
    require_same_dtypes(c, c->x[0], c->x[2]);
    Value *sum =
        general_product(c, c->x[0], weight->rank == 2 ? t_transpose(weight, 0, 1) : weight);
    return t_cast(c->x[2] ? with_bias(c, sum, t_widen(c->x[2])) : sum, c->dtype);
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
    {"matmul(Tensor self, Tensor other)", matmul, OP_NO_BOOL},
    {"addmv(Tensor self, Tensor mat, Tensor vec" SCALES, scaled_product_plus_bias, ACCUMULATES, 21},
    {"addmm(Tensor self, Tensor mat1, Tensor mat2" SCALES, scaled_product_plus_bias, ACCUMULATES,
     22},
    {"baddbmm(Tensor self, Tensor batch1, Tensor batch2" SCALES, scaled_product_plus_bias,
     ACCUMULATES, 33},
    {"linear(Tensor input, Tensor weight, Tensor? bias=none)", linear, OP_NO_BOOL},
    {"outer(Tensor self, Tensor vec2)", outer, OP_PROMOTES},
    {0},
};
