/* bits.c: a tensor's memory seen as another dtype. */
#include "ir/ops/bits.h"

#include "ir/pointwise.h"

static Value *integer(const Value *like, uint64_t bits) {
    return t_const(like->graph, arg_int((int64_t)bits), I64);
}

static Value *low_bits(Value *bits, int count) {
    return count < 64 ? t_and(bits, integer(bits, (1ULL << count) - 1)) : bits;
}

/* Unlike t_cast, it takes a packed dtype too. */
static Value *wrapped(Value *x, DType dtype) {
    return x->dtype == dtype ? x : T_PRIM(x->graph, P_CAST, arg_value(x), arg_dtype(dtype));
}

static int size_bits(DType dtype) {
    return dtypes[dtype].bits - !dtype_has(dtype, NO_SIGN);
}

static Value *bits_of_float(Value *x) {
    const DTypeInfo *info = &dtypes[x->dtype];
    double steps = two_to_the(info->precision - 1), sign = two_to_the(size_bits(x->dtype));
    Value *real = t_cast(x, F64), *size = t_abs(real), *is_nan = t_is_nan(x);
    Value *exponent = t_unary(P_LOGB, t_maxn(size, two_to_the(info->min_exponent)));
    Value *digits = t_binary(P_LDEXP, size, t_sub(t_number(size, info->precision - 1), exponent));
    Value *binades = t_subn(exponent, info->min_exponent + dtype_has(x->dtype, NO_ZERO));
    Value *code = t_add(t_muln(binades, steps), digits);
    code = t_where(t_eqn(size, INFINITY), t_number(code, sign - steps), code);
    Value *is_negative = t_sign_bit(real);
    code = t_where(is_negative, t_addn(code, sign), code);
    double of_nan = dtype_has(x->dtype, NO_MINUS_ZERO) ? sign : sign - 1;
    return t_open_where(is_nan, t_cast(t_where(is_nan, t_number(code, of_nan), code), I64));
}

Value *t_bits_of(Value *x) {
    return dtype_is_float(x->dtype) ? bits_of_float(x)
                                    : low_bits(wrapped(x, I64), dtypes[x->dtype].bits);
}

static Value *float_from_bits(Value *bits, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    int fraction_bits = info->precision - 1;
    double steps = two_to_the(fraction_bits), sign = two_to_the(size_bits(dtype));
    Value *own = low_bits(bits, info->bits), *fraction = t_cast(low_bits(own, fraction_bits), F64);
    Value *field = t_binary(P_SHR, low_bits(own, size_bits(dtype)), t_number(own, fraction_bits));
    field = t_addn(t_cast(field, F64), dtype_has(dtype, NO_ZERO));
    Value *size = t_binary(P_LDEXP, t_where(t_gtn(field, 0), t_addn(fraction, steps), fraction),
                           t_addn(t_maxn(field, 1), info->min_exponent - info->precision));
    Value *beyond = t_number(size, NAN);
    if (!dtype_has(dtype, NO_INFINITY))
        beyond = t_where(t_eqn(fraction, 0), t_number(size, INFINITY), beyond);
    size = t_where(t_gtn(size, info->largest), beyond, size);
    if (dtype_has(dtype, NO_MINUS_ZERO))
        size = t_where(t_eqn(own, sign), beyond, size);
    return t_cast(t_where(t_gen(own, sign), t_neg(size), size), dtype);
}

Value *t_from_bits(Value *bits, DType dtype) {
    return dtype_is_float(dtype) ? float_from_bits(bits, dtype) : wrapped(bits, dtype);
}

static Value *shifts(const Value *like, Size count, int width) {
    return t_muln(t_iota(like->graph, count), width);
}

Value *t_split_fields(Value *words, int count, int width) {
    Value *column = t_append_dims(words, 1);
    return low_bits(t_binary(P_SHR, column, shifts(words, size_of(count), width)), width);
}

Value *t_join_fields(Value *fields, int width) {
    int last = fields->rank - 1;
    Value *placed = t_binary(P_SHL, fields, shifts(fields, fields->shape[last], width));
    return t_sum_away(placed, 1U << last);
}

Value *t_merge_last_dims(Value *x) {
    Shape shape = value_shape(x);
    shape.rank--;
    shape.dim[shape.rank - 1] = size_mul(shape.dim[shape.rank - 1], shape.dim[shape.rank]);
    return t_reshape(x, &shape);
}

static Value *resized_words(const Call *c, Value *bits, int from, int to) {
    const Value *x = c->x[0];
    require(c,
            x->rank > 0 && x->rank < MAX_RANK &&
                (c->graph->is_lowered || x->strides[x->rank - 1].value == 1),
            "needs a last dim with stride 1, to change the size of the elements");
    if (from > to)
        return t_merge_last_dims(t_split_fields(bits, from / to, 8 * to));
    Shape shape = value_shape(bits);
    Size count = size_of(to / from), *last = &shape.dim[shape.rank - 1];
    require(c, last->value % count.value == 0, "the last dim does not fill whole elements");
    *last = size_floordiv(*last, count);
    shape.dim[shape.rank++] = count;
    return t_join_fields(t_reshape(bits, &shape), 8 * from);
}

static bool has_bits_here(DType dtype) {
    return dtype_is_integral(dtype) || (dtype_is_float(dtype) && dtype != F64);
}

static Value *same_bits(const Call *c) {
    DType from = c->dtype, to = c->arg[1].dtype;
    if (to == from)
        return c->x[0];
    if (!has_bits_here(from) || !has_bits_here(to) || to == BOOL)
        graph_unsupported(c->graph, "tgdb lacks seeing the bits of %s as %s", dtype_name(from),
                          dtype_name(to));
    if (dtypes[from].bytes != dtypes[to].bytes)
        return t_from_bits(
            resized_words(c, t_bits_of(c->x[0]), dtypes[from].bytes, dtypes[to].bytes), to);
    DimOrder order = value_order(c->x[0]);
    Value *x = t_permute(c->x[0], &order);
    bool is_cast = dtype_is_integral(from) && dtype_is_integral(to);
    return t_unpermute(is_cast ? wrapped(x, to) : t_from_bits(t_bits_of(x), to), &order);
}

const OpRow bits_ops[] = {
    {"view.dtype(Tensor self, DType dtype)", same_bits, OP_VIEW | OP_FALSE_VIEW | OP_HAS_COPY},
    {0},
};
