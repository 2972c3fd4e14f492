/* signal_window.c: the window functions of signal processing. Eager rounds each step to their
 * dtype. */
#include "ir/ops/images.h"

#include <math.h>

typedef enum { BARTLETT, HANN, HAMMING, BLACKMAN, KAISER } Taper;

static Value *number_or(const Call *c, const char *name, double otherwise, const Value *like) {
    int place = param_place(c, name);
    return place < 0 ? t_number(like, otherwise) : operand_in(c, c->arg[place], like->dtype);
}

static Value *cosine_term(Value *phase, int turns, Value *factor, DType dtype) {
    Value *angle = as_summands(t_muln(phase, 2 * M_PI * turns), dtype, 3);
    return as_summands(t_mul(t_unary(P_COS, angle), factor), dtype, 4);
}

static Value *bessel(const Call *c, Value *x) {
    return T_CALL(c, "i0", arg_value(x));
}

/* The phase runs from 0 to 1. */
static Value *height_at(const Call *c, Value *phase, DType dtype) {
    switch ((Taper)c->variant) {
    case BARTLETT: {
        Value *rising = as_summands(t_muln(phase, 2), dtype, 3);
        return t_min(rising, t_sub(t_number(phase, 2), rising));
    }
    case BLACKMAN: {
        Value *waves = t_sub(cosine_term(phase, 2, t_number(phase, 0.08), dtype),
                             cosine_term(phase, 1, t_number(phase, 0.5), dtype));
        return t_add(waves, t_may_round(t_number(phase, 0.42), dtype));
    }
    case KAISER: {
        Value *beta = number_or(c, "beta", 12, phase), *from_middle = t_subn(t_muln(phase, 2), 1);
        Value *root = t_sqrt(t_abs(t_one_minus(t_square(from_middle))));
        return t_div(bessel(c, t_mul(beta, root)), bessel(c, beta));
    }
    default: {
        Value *alpha = number_or(c, "alpha", c->variant == HANN ? 0.5 : 0.54, phase);
        Value *beta = number_or(c, "beta", c->variant == HANN ? 0.5 : 0.46, phase);
        return t_sub(t_may_round(t_copy(alpha), dtype), cosine_term(phase, 1, beta, dtype));
    }
    }
}

/* A periodic window is one that is longer by 1, without its end. */
static Value *taper(const Call *c) {
    Size length = c->arg[0].size;
    DType dtype = dtype_arg(c, c->op->params.count - 1, F32);
    require(c, length.value >= 0, "the length cannot be negative");
    require(c, !dtype_is_integral(dtype), "is not defined for %s", dtype_name(dtype));
    if (dtype_is_complex(dtype))
        graph_unsupported(c->graph, "tgdb lacks complex windows");
    bool is_periodic = param_place(c, "periodic") < 0 || c->arg[1].flag;
    Value *place = t_cast(t_iota(c->graph, length), dtype_arithmetic(dtype));
    if (length.value <= 1)
        return t_cast(t_addn(place, 1), dtype);
    Value *phase =
        t_div(t_may_round(place, dtype), t_size(place, size_offset(length, is_periodic - 1)));
    return t_cast(height_at(c, t_may_err(phase, 2), dtype), dtype);
}

#define DTYPE ", *, DType? dtype=none)", taper, 0
#define PLAIN "(int window_length" DTYPE
#define PERIODIC "(int window_length, bool periodic"

const OpRow signal_window_ops[] = {
    {"bartlett_window" PLAIN, BARTLETT},
    {"bartlett_window.periodic" PERIODIC DTYPE, BARTLETT},
    {"hann_window" PLAIN, HANN},
    {"hann_window.periodic" PERIODIC DTYPE, HANN},
    {"hamming_window" PLAIN, HAMMING},
    {"hamming_window.periodic" PERIODIC DTYPE, HAMMING},
    {"hamming_window.periodic_alpha" PERIODIC ", float alpha" DTYPE, HAMMING},
    {"hamming_window.periodic_alpha_beta" PERIODIC ", float alpha, float beta" DTYPE, HAMMING},
    {"blackman_window" PLAIN, BLACKMAN},
    {"blackman_window.periodic" PERIODIC DTYPE, BLACKMAN},
    {"kaiser_window" PLAIN, KAISER},
    {"kaiser_window.periodic" PERIODIC DTYPE, KAISER},
    {"kaiser_window.beta" PERIODIC ", float beta" DTYPE, KAISER},
    {0},
};
