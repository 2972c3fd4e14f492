/* foreach.c: _foreach_NAME applies NAME to the tensors of its lists, one place after another. */
#include "ir/define.h"

#include <string.h>

/* The variant is the place of a vector that stands for a list of scalars, or 0. */
static Arg arg_at_place(const Call *c, int index, int place) {
    Arg arg = c->arg[index];
    int count = c->arg[c->arg[0].kind != ARG_LIST].count;
    if (index > 0 && index == c->variant) {
        require(c, arg.value->rank == 1 && arg.value->shape[0].value == count,
                "needs a scalar for each tensor");
        Value *scalar = t_select(arg.value, 0, size_of(place));
        return arg_value(t_as_scalar(t_cast(scalar, dtype_of_scalar(dtype_kind(scalar->dtype)))));
    }
    require(c, arg.kind != ARG_LIST || arg.count == count, "needs lists of one length");
    return arg.kind == ARG_LIST ? arg.items[place] : arg;
}

static Value *applied(const Call *c, const Arg *args) {
    const char *name = c->op->name + strlen("_foreach_");
    if (str_equal(name, "norm"))
        return T_CALL(c, "linalg_vector_norm", args[0], args[1], ARG_NOTHING, arg_bool(false),
                      args[2]);
    return t_call(c, name, args, c->op->params.count).items[0];
}

static Value *for_each(const Call *c) {
    Arg tensors = c->arg[c->arg[0].kind != ARG_LIST], args[MAX_PARAMS];
    require(c, tensors.count > 0, "needs at least one tensor");
    for (int place = 0; place < tensors.count; place++) {
        for (int i = 0; i < c->op->params.count; i++)
            args[i] = arg_at_place(c, i, place);
        Value *result = applied(c, args), *self = tensors.items[place].value;
        DimOrder order = result->rank == self->rank ? value_order(self) : order_row_major();
        yield(c, t_copy_in_order(result, &order));
    }
    return NULL;
}

// clang-format off
#define EACH(name, rest, ...) \
    {"_foreach_" name "(Tensor[] self" rest ")", for_each, OP_OWN_ORDER | OP_GIVES_LIST, __VA_ARGS__}
#define UNARY(name) EACH(name, "")
#define BINARY(name, rest) \
    EACH(name ".Scalar", ", Scalar scalar"), \
    EACH(name ".List", ", Tensor[] other" rest), \
    EACH(name ".ScalarList", ", Scalar[] scalars")
#define SCALED(name) \
    EACH(name ".Scalar", ", Tensor[] tensor1, Tensor[] tensor2, Scalar value=1"), \
    EACH(name ".ScalarList", ", Tensor[] tensor1, Tensor[] tensor2, Scalar[] scalars"), \
    EACH(name ".Tensor", ", Tensor[] tensor1, Tensor[] tensor2, Tensor scalars", 3)

const OpRow foreach_ops[] = {
    UNARY("abs"), UNARY("acos"), UNARY("asin"), UNARY("atan"), UNARY("ceil"), UNARY("clone"),
    UNARY("cos"), UNARY("cosh"), UNARY("erf"), UNARY("erfc"), UNARY("exp"), UNARY("expm1"),
    UNARY("floor"), UNARY("frac"), UNARY("lgamma"), UNARY("log"), UNARY("log10"), UNARY("log1p"),
    UNARY("log2"), UNARY("max"), UNARY("neg"), UNARY("reciprocal"), UNARY("round"), UNARY("rsqrt"),
    UNARY("sigmoid"), UNARY("sign"), UNARY("sin"), UNARY("sinh"), UNARY("sqrt"), UNARY("tan"),
    UNARY("tanh"), UNARY("trunc"), UNARY("zero"),
    BINARY("add", ", *, Scalar alpha=1"), EACH("add.Tensor", ", Tensor other, *, Scalar alpha=1"),
    BINARY("sub", ", *, Scalar alpha=1"),
    BINARY("mul", ""), EACH("mul.Tensor", ", Tensor other"),
    BINARY("div", ""), EACH("div.Tensor", ", Tensor other"),
    BINARY("maximum", ""), BINARY("minimum", ""), BINARY("clamp_min", ""), BINARY("clamp_max", ""),
    SCALED("addcmul"), SCALED("addcdiv"),
    EACH("pow.Scalar", ", Scalar exponent"),
    EACH("pow.List", ", Tensor[] exponent"),
    EACH("pow.ScalarList", ", Scalar[] exponent"),
    {"_foreach_pow.ScalarAndTensor(Scalar self, Tensor[] exponent)", for_each,
     OP_OWN_ORDER | OP_GIVES_LIST},
    EACH("lerp.Scalar", ", Tensor[] tensors1, Scalar weight"),
    EACH("lerp.List", ", Tensor[] tensors1, Tensor[] weights"),
    EACH("lerp.ScalarList", ", Tensor[] tensors1, Scalar[] weight"),
    EACH("copy", ", Tensor[] src, bool non_blocking=false"),
    EACH("norm.Scalar", ", Scalar ord=2, DType? dtype=none"),
    {0},
};
// clang-format on
