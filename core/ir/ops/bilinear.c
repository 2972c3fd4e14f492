/* bilinear.c: the product of three tensors behind the bilinear layer and its gradients. */
#include "ir/ops/layer.h"

static DimSet dims_listed(const Call *c, int index, int rank) {
    DimSet dims = 0;
    for (int i = 0; i < c->arg[index].count; i++)
        dims |= 1U << wrap_dim(c, c->arg[index].items[i].size.value, rank);
    return dims;
}

/* Sums over `dims`. Eager keeps some partial sums in f16 or bf16: those over the first two factors,
 * and those over the slices of one dim. */
static Value *triple_product(const Call *c, Value *const factors[3], DimSet dims) {
    for (int i = 1; i < 3; i++)
        require_same_dtypes(c, factors[0], factors[i]);
    DimSet early = 0;
    for (int dim = 0; dim < factors[2]->rank; dim++)
        early |= (DimSet)(factors[2]->shape[dim].value == 1) << dim;
    Value *pairs = t_mul(t_widen(factors[0]), t_widen(factors[1]));
    Value *partial = t_may_round_often(t_reduce(pairs, P_ADD, dims & early), c->dtype, 2);
    Value *terms = t_mul(partial, t_widen(factors[2]));
    Shape shape = value_shape(terms);
    return t_sum_away(t_narrow_terms(terms, c->dtype, shape_count_in(&shape, dims)), dims);
}

static Value *trilinear(const Call *c) {
    int rank = c->x[0]->rank + c->arg[3].count;
    require(c, rank > 0 && rank <= MAX_RANK, "needs between 1 and %d dims in all", MAX_RANK);
    Value *factors[3];
    for (int i = 0; i < COUNT_OF(factors); i++) {
        DimSet added = dims_listed(c, 3 + i, rank);
        factors[i] = c->x[i];
        for (int dim = 0; dim < rank; dim++)
            if (dims_have(added, dim) && dim <= factors[i]->rank)
                factors[i] = t_unsqueeze(factors[i], dim);
        require(c, factors[i]->rank == rank, "the expanded tensors must have one rank");
    }
    return t_cast(triple_product(c, factors, dims_listed(c, 6, rank)), c->dtype);
}

static Value *bilinear(const Call *c) {
    Value *a = c->x[0], *b = c->x[1], *weight = c->x[2];
    require_rank(c, 2, 3);
    require_same_dtypes(c, a, c->x[3]);
    require(c, a->rank > 0 && a->rank == b->rank, "needs two inputs of one rank");
    int last = a->rank - 1;
    Shape shape = value_shape(a), batch = shape_from(a->shape, last);
    Shape other = shape_from(b->shape, last);
    require(c,
            shape_equal(&batch, &other) && a->shape[last].value == weight->shape[1].value &&
                b->shape[last].value == weight->shape[2].value,
            "the inputs do not fit each other and the weight");
    Size samples = shape_count(&batch), one = size_of(1);
    Shape left = SHAPE(samples, one, a->shape[last], one);
    Shape right = SHAPE(samples, one, one, b->shape[last]);
    Value *factors[] = {t_reshape(a, &left), t_unsqueeze(weight, 0), t_reshape(b, &right)};
    shape.dim[last] = weight->shape[0];
    Value *y = t_reshape(triple_product(c, factors, 1U << 2 | 1U << 3), &shape);
    if (c->x[3])
        y = t_add(t_may_round(y, c->dtype), t_expand(t_widen(c->x[3]), &shape));
    return t_cast(y, c->dtype);
}

const OpRow bilinear_ops[] = {
    {"_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, "
     "int[] sumdim, int unroll_dim=1)",
     trilinear, OP_NO_BOOL},
    {"bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=none)", bilinear,
     OP_NO_BOOL},
    {0},
};
