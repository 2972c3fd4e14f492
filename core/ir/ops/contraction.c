/* contraction.c: products along chosen dims of tensors of any rank. */
#include "ir/ops/images.h"

static Value *conjugate(const Call *c, Value *x) {
    return T_CALL(c, "conj_physical", arg_value(x));
}

static Value *vdot(const Call *c) {
    return T_CALL(c, "dot", arg_value(conjugate(c, c->x[0])), c->arg[1]);
}

static Value *vecdot(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *terms = t_may_round(t_mul(conjugate(c, t_widen(c->x[0])), t_widen(c->x[1])), c->dtype);
    DimSet along = 1U << dim_arg(c, 2, terms);
    return t_cast(t_sum_away(terms, along), c->dtype);
}

static Value *trace(const Call *c) {
    require_rank(c, 0, 2);
    Value *x = c->x[0];
    Value *places = t_iota(c->graph, size_min(x->shape[0], x->shape[1]));
    DType dtype = dtype_is_integral(c->dtype) ? I64 : c->dtype;
    Value *diagonal = t_cast(t_gather(x, (Value *[]){places, places}), dtype);
    return t_cast(t_sum_away(t_widen(diagonal), 1), dtype);
}

static Value *rotated(Value *x, int dim, int by) {
    Value *places = t_addn(t_iota(x->graph, size_of(3)), by);
    return t_widen(pick_along(x, dim, t_binary(P_FMOD, places, t_number(places, 3))));
}

static int first_dim_of_three(const Call *c) {
    for (int dim = 0; dim < c->x[0]->rank; dim++)
        if (size_equal(c->x[0]->shape[dim], size_of(3)))
            return dim;
    graph_fail(c->graph, "needs a dim of size 3");
}

static Value *cross(const Call *c) {
    Value *a = c->x[0], *b = c->x[1];
    require_same_dtypes(c, a, b);
    require(c, a->rank > 0 && a->rank == b->rank, "needs tensors of one rank, at least 1");
    int dim = is_given(c, 2) ? dim_arg(c, 2, a) : first_dim_of_three(c);
    require(c, a->shape[dim].value == 3 && b->shape[dim].value == 3, "dim %d must have size 3",
            dim);
    Value *forward = t_may_round(t_mul(rotated(a, dim, 1), rotated(b, dim, 2)), c->dtype);
    Value *backward = t_may_round(t_mul(rotated(a, dim, 2), rotated(b, dim, 1)), c->dtype);
    return t_cast(t_sub(forward, backward), c->dtype);
}

static Value *kron(const Call *c) {
    Value *a = c->x[0], *b = c->x[1];
    while (a->rank < b->rank)
        a = t_unsqueeze(a, 0);
    while (b->rank < a->rank)
        b = t_unsqueeze(b, 0);
    Shape shape = value_shape(a);
    for (int dim = shape.rank; dim-- > 0;) {
        shape.dim[dim] = size_mul(shape.dim[dim], b->shape[dim]);
        a = t_unsqueeze(a, dim + 1);
        b = t_unsqueeze(b, dim);
    }
    return t_reshape(t_mul(a, b), &shape);
}

/* Its rows are the dims that are not summed, which it appends to `kept`. */
static Value *as_matrix(Value *x, const int *summed, int count, Shape *kept) {
    Shape shape = value_shape(x);
    DimOrder order = order_row_major();
    DimSet dims = 0;
    for (int i = 0; i < count; i++) {
        order.dim[x->rank - count + i] = summed[i];
        dims |= 1U << summed[i];
    }
    for (int dim = 0, next = 0; dim < x->rank; dim++) {
        if (dims_have(dims, dim))
            continue;
        graph_require(x->graph, kept->rank < MAX_RANK, "a tensor has at most %d dimensions",
                      MAX_RANK);
        kept->dim[kept->rank++] = x->shape[dim];
        order.dim[next++] = dim;
    }
    Shape matrix = SHAPE(shape_count_in(&shape, ~dims), shape_count_in(&shape, dims));
    return t_reshape(t_permute(x, &order), &matrix);
}

static Value *summed_to_one(Value *x, int dim) {
    return t_cast(t_reduce(t_widen(x), P_ADD, 1U << dim), x->dtype);
}

/* A dim of size 1 broadcasts, so eager first sums the other tensor along its partner. */
static Value *contract(const Call *c, const int *left, const int *right, int count) {
    Value *a = c->x[0], *b = c->x[1];
    require_same_dtypes(c, a, b);
    require(c, c->dtype != BOOL, "is not defined for bool");
    for (int i = 0; i < count; i++) {
        int64_t own = a->shape[left[i]].value, other = b->shape[right[i]].value;
        require(c, own == other || own == 1 || other == 1, "the summed dims differ in size");
        if (own != other && other == 1)
            a = summed_to_one(a, left[i]);
        else if (own != other)
            b = summed_to_one(b, right[i]);
    }
    Shape shape = {0};
    Value *rows = as_matrix(a, left, count, &shape), *columns = as_matrix(b, right, count, &shape);
    if (shape_count(&shape).value == 1 && dtype_is_half(c->dtype)) { /* eager may use mul and sum */
        Value *terms = t_may_round(t_mul(t_widen(rows), t_widen(columns)), c->dtype);
        return t_cast(t_reshape(t_reduce(terms, P_ADD, 2), &shape), c->dtype);
    }
    return t_cast(t_reshape(t_matmul(rows, t_transpose(columns, 0, 1)), &shape), c->dtype);
}

static Value *tensordot(const Call *c) {
    int dims[2][MAX_RANK], count = c->arg[2].count;
    require(c, count == c->arg[3].count, "needs as many dims of one tensor as of the other");
    for (int side = 0; side < 2; side++) {
        require(c, count <= c->x[side]->rank, "there are more dims to sum than the tensor has");
        dims_arg(c, 2 + side, c->x[side]);
        for (int i = 0; i < count; i++)
            dims[side][i] = wrap_dim(c, c->arg[2 + side].items[i].size.value, c->x[side]->rank);
    }
    return contract(c, dims[0], dims[1], count);
}

static Value *inner(const Call *c) {
    int left = c->x[0]->rank - 1, right = c->x[1]->rank - 1;
    if (left < 0 || right < 0)
        return T_CALL(c, "mul", c->arg[0], c->arg[1]);
    require(c, c->x[0]->shape[left].value == c->x[1]->shape[right].value,
            "the last dims differ in size");
    return contract(c, &left, &right, 1);
}

static DimSet dims_among(const Call *c, int index, int rank) {
    DimSet dims = 0;
    for (int i = 0; i < c->arg[index].count; i++) {
        int dim = wrap_dim(c, c->arg[index].items[i].size.value, rank);
        require(c, !dims_have(dims, dim), "dim %d is given twice", dim);
        dims |= 1U << dim;
    }
    return dims;
}

static Value *summed_product(const Call *c, Value *a, Value *b, DimSet dims) {
    return t_reduce(t_may_round(t_mul(a, b), c->dtype), P_ADD, dims);
}

/* Sums the first two factors along the dims that the third lacks, and then brings in the third.
 * Eager goes through `unroll_dim` one place at a time. */
static Value *trilinear(const Call *c) {
    int rank = c->x[0]->rank + c->arg[3].count;
    require(c, rank <= MAX_RANK, "a tensor has at most %d dimensions", MAX_RANK);
    require(c, int_arg(c, 7) >= 0 && int_arg(c, 7) < rank, "unroll_dim is out of range");
    Value *factors[3];
    for (int i = 0; i < 3; i++) {
        require_same_dtypes(c, c->x[0], c->x[i]);
        require(c, c->x[i]->rank + c->arg[3 + i].count == rank, "the expanded ranks differ");
        DimSet added = dims_among(c, 3 + i, rank);
        factors[i] = t_widen(c->x[i]);
        for (int dim = 0; dim < rank; dim++)
            factors[i] = dims_have(added, dim) ? t_unsqueeze(factors[i], dim) : factors[i];
    }
    DimSet summed = dims_among(c, 6, rank), unrolled = summed & 1U << int_arg(c, 7);
    DimSet early = summed & dims_among(c, 5, rank) & ~unrolled;
    Value *pair = t_may_round(summed_product(c, factors[0], factors[1], early), c->dtype);
    Value *steps = summed_product(c, pair, factors[2], summed & ~early & ~unrolled);
    steps = as_summands(steps, c->dtype, value_count_in(steps, unrolled).value);
    return t_cast(t_squeeze(t_reduce(steps, P_ADD, unrolled), summed), c->dtype);
}

static Value *bilinear(const Call *c) {
    Value *left = c->x[0], *right = c->x[1], *weight = c->x[2], *bias = c->x[3];
    require_rank(c, 2, 3);
    require(c, left->rank > 0 && left->rank == right->rank, "needs inputs of one rank, at least 1");
    for (int i = 1; i < 4; i++)
        require_same_dtypes(c, left, c->x[i]);
    int last = left->rank - 1;
    Shape batch = shape_from(left->shape, last), other = shape_from(right->shape, last);
    require(c, shape_equal(&batch, &other), "the inputs' batches differ");
    require(c,
            left->shape[last].value == weight->shape[1].value &&
                right->shape[last].value == weight->shape[2].value,
            "the inputs do not fit the weight");
    require(c, !bias || (bias->rank == 1 && bias->shape[0].value == weight->shape[0].value),
            "the bias needs one number for each output");
    Value *rows = t_widen(t_unsqueeze(t_unsqueeze(left, last), last + 2));
    DimSet inputs = 2U << last;
    Value *pair = t_may_round(summed_product(c, rows, t_widen(weight), inputs), c->dtype);
    Value *columns = t_widen(t_unsqueeze(t_unsqueeze(right, last), last));
    Value *sum = t_squeeze(summed_product(c, pair, columns, inputs << 1), inputs | inputs << 1);
    return t_cast(bias ? t_add(t_may_round(sum, c->dtype), t_widen(bias)) : sum, c->dtype);
}

const OpRow contraction_ops[] = {
    {"vdot(Tensor self, Tensor other)", vdot, OP_NO_BOOL},
    {"linalg_vecdot(Tensor x, Tensor y, *, int dim=-1)", vecdot, OP_NO_BOOL | OP_NO_INT},
    {"trace(Tensor self)", trace},
    {"linalg_cross(Tensor self, Tensor other, *, int dim=-1)", cross, OP_NO_BOOL},
    {"cross(Tensor self, Tensor other, int? dim=none)", cross, OP_NO_BOOL},
    {"kron(Tensor self, Tensor other)", kron, OP_PROMOTES},
    {"tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other)", tensordot},
    {"inner(Tensor self, Tensor other)", inner},
    {"_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, "
     "int[] sumdim, int unroll_dim=1)",
     trilinear, OP_NO_BOOL},
    {"bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=none)", bilinear,
     OP_NO_BOOL},
    {0},
};
