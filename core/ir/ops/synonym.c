/* synonym.c: the other names of elementwise ops: NumPy's, those in torch.special, and the prims. */
#include "ir/define.h"
#include "ir/pointwise.h"

#include <string.h>

/* The op's name without its prefix, or what ATen has in place of that. */
static const char *aten_name(const Op *op) {
    static const char *const renamed[][2] = {
        {"bessel_i0", "i0"},
        {"bessel_i0e", "special_i0e"},
        {"bessel_i1", "special_i1"},
        {"bessel_i1e", "special_i1e"},
        {"bessel_j0", "special_bessel_j0"},
        {"bessel_j1", "special_bessel_j1"},
        {"erf_inv", "erfinv"},
        {"erfcx", "special_erfcx"},
        {"expit", "sigmoid"},
        {"gammainc", "igamma"},
        {"gammaincc", "igammac"},
        {"gammaln", "lgamma"},
        {"multigammaln", "mvlgamma"},
        {"ndtri", "special_ndtri"},
        {"psi", "digamma"},
        {"shift_left", "bitwise_left_shift"},
        {"shift_right_arithmetic", "bitwise_right_shift"},
        {"spherical_bessel_j0", "special_spherical_bessel_j0"},
        {"zeta", "special_zeta"},
    };
    const char *name = strpbrk(op->name, "._") + 1;
    for (int i = 0; i < COUNT_OF(renamed); i++)
        if (str_equal(name, renamed[i][0]))
            return renamed[i][1];
    return name;
}

/* The prims do not promote. */
static void require_one_dtype(const Call *c) {
    const Value *first = NULL;
    for (int i = param_place(c, "pred") + 1; i < c->op->params.count; i++) {
        if (!c->x[i] || c->x[i]->is_scalar)
            continue;
        first = first ? first : c->x[i];
        require_same_dtypes(c, first, c->x[i]);
    }
}

/* Unlike an alias row, this brings neither the op's other overloads nor its in-place form. */
static Value *as_in_aten(const Call *c) {
    if (str_starts_with(c->op->name, "prims."))
        require_one_dtype(c);
    return t_call(c, aten_name(c->op), c->arg, c->op->params.count).items[0];
}

static Value *special_round(const Call *c) {
    return T_CALL(c, "round.decimals", c->arg[0], c->arg[1]);
}

static Value *prims_div(const Call *c) {
    require_one_dtype(c);
    bool truncates = dtype_is_integral(promoted_dtype(c->arg, 1));
    return T_CALL(c, "div.Tensor_mode", c->arg[0], c->arg[1],
                  truncates ? arg_string("trunc") : ARG_NOTHING);
}

static Value *prims_cbrt(const Call *c) {
    Value *x = c->x[0], *third = t_may_round(t_number(x, 1.0 / 3), c->dtype);
    return t_copysign(t_binary(P_POW, t_abs(x), third), x);
}

static Value *prims_frexp(const Call *c) {
    ValueList parts = T_CALL_ALL(c, "frexp", c->arg[0]);
    yield(c, parts.items[0]);
    return parts.items[1];
}

#define SAME(signature)                                                                            \
    { signature, as_in_aten, OP_ELEMENTWISE }
#define UNARY(name) SAME(name "(Tensor self)")
#define BINARY(name) SAME(name "(Operand self, Operand other)")

const OpRow synonym_ops[] = {
    {"absolute = abs"},
    {"arccos = acos"},
    {"arccosh = acosh"},
    {"arcsin = asin"},
    {"arcsinh = asinh"},
    {"arctan = atan"},
    {"arctan2 = atan2"},
    {"arctanh = atanh"},
    {"clip = clamp"},
    {"divide = div"},
    {"fix = trunc"},
    {"greater = gt"},
    {"greater_equal = ge"},
    {"less = lt"},
    {"less_equal = le"},
    {"multiply = mul"},
    {"negative = neg"},
    {"not_equal = ne"},
    {"subtract = sub"},

    UNARY("special_digamma"),
    UNARY("special_erf"),
    UNARY("special_erfc"),
    UNARY("special_erfinv"),
    UNARY("special_exp2"),
    UNARY("special_expit"),
    UNARY("special_expm1"),
    UNARY("special_gammaln"),
    UNARY("special_i0"),
    UNARY("special_log1p"),
    UNARY("special_psi"),
    UNARY("special_sinc"),
    BINARY("special_gammainc"),
    BINARY("special_gammaincc"),
    BINARY("special_xlogy.default|self_scalar|other_scalar"),
    SAME("special_logit(Tensor self, float? eps=none)"),
    SAME("special_multigammaln(Tensor self, int p)"),
    SAME("special_polygamma(int n, Tensor self)"),
    {"special_round(Tensor self, *, int decimals=0)", special_round, OP_ELEMENTWISE},

    UNARY("prims.abs"),
    UNARY("prims.acos"),
    UNARY("prims.acosh"),
    UNARY("prims.asin"),
    UNARY("prims.asinh"),
    UNARY("prims.atan"),
    UNARY("prims.atanh"),
    UNARY("prims.bessel_i0"),
    UNARY("prims.bessel_i0e"),
    UNARY("prims.bessel_i1"),
    UNARY("prims.bessel_i1e"),
    UNARY("prims.bessel_j0"),
    UNARY("prims.bessel_j1"),
    UNARY("prims.bitwise_not"),
    UNARY("prims.ceil"),
    UNARY("prims.cos"),
    UNARY("prims.cosh"),
    UNARY("prims.digamma"),
    UNARY("prims.erf"),
    UNARY("prims.erf_inv"),
    UNARY("prims.erfc"),
    UNARY("prims.erfcx"),
    UNARY("prims.exp"),
    UNARY("prims.exp2"),
    UNARY("prims.expm1"),
    UNARY("prims.floor"),
    UNARY("prims.isfinite"),
    UNARY("prims.lgamma"),
    UNARY("prims.log"),
    UNARY("prims.log10"),
    UNARY("prims.log1p"),
    UNARY("prims.log2"),
    UNARY("prims.ndtri"),
    UNARY("prims.neg"),
    UNARY("prims.reciprocal"),
    UNARY("prims.round"),
    UNARY("prims.rsqrt"),
    UNARY("prims.sign"),
    UNARY("prims.signbit"),
    UNARY("prims.sin"),
    UNARY("prims.sinh"),
    UNARY("prims.spherical_bessel_j0"),
    UNARY("prims.sqrt"),
    UNARY("prims.tan"),
    UNARY("prims.tanh"),
    UNARY("prims.trunc"),
    BINARY("prims.add"),
    BINARY("prims.atan2"),
    BINARY("prims.bitwise_and"),
    BINARY("prims.bitwise_or"),
    BINARY("prims.bitwise_xor"),
    BINARY("prims.eq"),
    BINARY("prims.fmax"),
    BINARY("prims.fmin"),
    BINARY("prims.fmod"),
    BINARY("prims.gcd"),
    BINARY("prims.ge"),
    BINARY("prims.gt"),
    BINARY("prims.hypot"),
    BINARY("prims.igamma"),
    BINARY("prims.igammac"),
    BINARY("prims.le"),
    BINARY("prims.lt"),
    BINARY("prims.maximum"),
    BINARY("prims.minimum"),
    BINARY("prims.mul"),
    BINARY("prims.ne"),
    BINARY("prims.nextafter"),
    BINARY("prims.pow"),
    BINARY("prims.remainder"),
    BINARY("prims.shift_left"),
    BINARY("prims.shift_right_arithmetic"),
    BINARY("prims.sub"),
    BINARY("prims.zeta"),
    SAME("prims.fill(Tensor self, Scalar value)"),
    SAME("prims.where(Tensor pred, Operand a, Operand b)"),
    {"prims.cbrt(Tensor self)", prims_cbrt, (OP_MATH & ~OP_IN_PLACE) | OP_NO_COMPLEX},
    {"prims.conj_physical(Tensor self)", as_in_aten,
     OP_ELEMENTWISE | OP_NO_BOOL | OP_NO_INT | OP_NO_FLOAT},
    {"prims.div(Operand self, Operand other)", prims_div, OP_ELEMENTWISE},
    {"prims.frexp(Tensor self)", prims_frexp, OP_ELEMENTWISE},
    {0},
};
