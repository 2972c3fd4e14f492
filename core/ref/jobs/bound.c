#include "ref/jobs/bound.h"

#include "tensor/random.h"

/* The points of x's interval at which a function that is monotonic on each side of zero peaks. */
static int corners_of(Estimate x, double points[4]) {
    double centre = x.value.real;
    points[0] = centre;
    if (x.bound == 0)
        return 1;
    points[0] = fmin(centre - x.bound, nextafter(centre, -INFINITY));
    points[1] = fmax(centre + x.bound, nextafter(centre, INFINITY));
    points[2] = 0.0;
    points[3] = -0.0;
    return points[0] <= 0 && points[1] >= 0 ? 4 : 2;
}

OUT_OF_LINE static double spread_by_corners(Prim prim, Estimate a, Estimate b, double result) {
    double xs[4], ys[4], widest = 0;
    int x_count = corners_of(a, xs), y_count = corners_of(b, ys);
    for (int i = 0; i < x_count; i++)
        for (int j = 0; j < y_count; j++)
            widest = fmax(widest, distance(scalar_real(prim, xs[i], ys[j]), result));
    return widest;
}

static bool is_sign_in_doubt(Estimate x) {
    return x.bound > 0 && fabs(x.value.real) <= x.bound;
}

/* A negative number has real powers only at the whole numbers, which no corner need hit. */
static bool may_be_whole_power(Estimate base, Estimate exponent) {
    return base.value.real < base.bound && exponent.bound > SIGN_OPEN &&
           fabs(exponent.value.real - nearbyint(exponent.value.real)) <= exponent.bound;
}

OUT_OF_LINE static double carried_error(Prim prim, Estimate a, Estimate b, double result) {
    double x = fabs(a.value.real), y = fabs(b.value.real);
    if (a.bound == 0 && b.bound == 0)
        return 0;
    if (isinf(a.bound) || isinf(b.bound) || (prim == P_POW && may_be_whole_power(a, b)))
        return INFINITY;
    switch (isfinite(x + y + result) ? accuracy[prim].spread : CORNERS) {
    case SLOPE_1:
    case SUM:
        return a.bound + b.bound;
    case PRODUCT:
        return fmax(x * b.bound + y * a.bound + a.bound * b.bound,
                    result == 0 && (is_sign_in_doubt(a) || is_sign_in_doubt(b)) ? SIGN_OPEN : 0);
    case OVERLAP:
        return fabs(a.value.real - b.value.real) <= a.bound + b.bound;
    case POLES:
        return a.bound < 1 && scalar_real(prim, x - a.bound, 0) <= scalar_real(prim, x + a.bound, 0)
                   ? spread_by_corners(prim, a, b, result)
                   : INFINITY;
    case GAMMA:
        return ceil(a.value.real - a.bound) <= fmin(a.value.real + a.bound, 0)
                   ? INFINITY
                   : spread_by_corners(prim, a, b, result);
    case SAWTOOTH:
        return y > b.bound
                   ? spread_by_corners(prim, a, b, result) + 2 * (a.bound + b.bound * (x / y + 1))
                   : INFINITY;
    default:
        return spread_by_corners(prim, a, b, result);
    }
}

/* Would every legal way to compute it give these very bits? Operands with long fractions may
 * cancel exactly by luck, which another order of additions would not repeat. */
static bool is_exact(Prim prim, DType dtype, double a, double b, double result) {
    int exponent;
    if (!isfinite(a) || !isfinite(b) || isnan(result) || accuracy[prim].ulps == 0)
        return !isfinite(result) || result == 0 || accuracy[prim].ulps == 0;
    if (round_to(dtype, result) != result)
        return false;
    switch (accuracy[prim].spread) {
    case SUM:
        return a == 0 || b == 0 || result == 0 ||
               (is_short(a) && is_short(b) && fabs(a) + fabs(b) < 0x1p44);
    case PRODUCT:
        return fma(a, b, -result) == 0;
    case QUOTIENT:
        return a == 0 || b == 0 || fabs(frexp(b, &exponent)) == 0.5;
    default:
        return a == 0 && (result == 0 || isinf(result));
    }
}

OUT_OF_LINE Estimate estimate_settled(ErrorModel *model, DType dtype, double result, double carried,
                                      double local, double typical) {
    if (!isfinite(result))
        return MAKE(Estimate){{result}, carried};
    if (model->perturbation_seed && isfinite(local)) {
        double move = 2 * random_uniform(model->perturbation_seed, model->draws++, 24) - 1;
        result += typical > 0 ? model->perturbation * typical * move : 0;
        local = 0;
    }
    double bound = isnan(carried + local) ? INFINITY : carried + local;
    if (fabs(result) <= dtypes[dtype].largest || isfinite(round_to(dtype, result)))
        return MAKE(Estimate){{result}, bound};
    bool surely_overflows = fabs(result) - bound > dtypes[dtype].largest;
    return MAKE(Estimate){{copysign(INFINITY, result)}, surely_overflows ? 0 : INFINITY};
}

static Estimate as_real(DType dtype, Estimate x) {
    return dtype_is_float(dtype)
               ? x
               : MAKE(Estimate){{integer_as_real(dtype, x.value.integer)}, x.bound};
}

static double logic_error(Prim prim, Estimate a, Estimate b) {
    int64_t decisive = prim == P_OR || prim == P_ADD || prim == P_MAX;
    bool can_decide = decisive || prim == P_AND || prim == P_MUL || prim == P_MIN;
    return !can_decide || !((a.bound == 0 && a.value.integer == decisive) ||
                            (b.bound == 0 && b.value.integer == decisive));
}

/* Code that takes a float apart shifts and masks its bits, and most noise stays in the low ones. */
static double bit_field_error(Prim prim, DType dtype, Estimate a, Cell field, Cell result) {
    double centre = integer_as_real(dtype, a.value.integer);
    if (!(centre - a.bound >= (double)dtypes[dtype].min &&
          centre + a.bound <= dtypes[dtype].largest && fabs(centre) + a.bound < 0x1p53))
        return INFINITY;
    int64_t low = a.value.integer - (int64_t)a.bound, high = a.value.integer + (int64_t)a.bound;
    int64_t lowest_bit = (int64_t)((uint64_t)field.integer & (0 - (uint64_t)field.integer));
    if (prim == P_AND && (uint64_t)(low ^ high) >= (uint64_t)lowest_bit)
        return field.integer >= 0 ? (double)field.integer : INFINITY;
    return larger(
        integer_distance(dtype, scalar_apply(prim, dtype, integer_cell(low), field).integer,
                         result.integer),
        integer_distance(dtype, scalar_apply(prim, dtype, integer_cell(high), field).integer,
                         result.integer));
}

static double integer_error(Prim prim, DType dtype, Estimate a, Estimate b, Cell result) {
    if (a.bound == 0 && b.bound == 0)
        return 0;
    if (dtype == BOOL)
        return logic_error(prim, a, b);
    if ((prim == P_SHR || prim == P_AND) && b.bound == 0)
        return bit_field_error(prim, dtype, a, b.value, result);
    Spread spread = accuracy[prim].spread;
    if (!prim_gives_truth(prim) && spread != SLOPE_1 && spread != SUM && spread != PRODUCT &&
        spread != CHOICE)
        return INFINITY;
    double real = integer_as_real(dtype, result.integer);
    double error = carried_error(prim, as_real(dtype, a), as_real(dtype, b), real);
    if (prim_gives_truth(prim))
        return error > 0;
    bool may_wrap =
        real + error > dtypes[dtype].largest || real - error < (double)dtypes[dtype].min;
    return may_wrap ? INFINITY : floor(error);
}

OUT_OF_LINE Estimate estimate_arithmetic(ErrorModel *model, Prim prim, DType dtype, Estimate a,
                                         Estimate b) {
    Cell result = scalar_apply(prim, dtype, a.value, b.value);
    if (dtype_is_integral(dtype))
        return MAKE(Estimate){result, integer_error(prim, dtype, a, b, result)};
    if (prim_gives_truth(prim))
        return MAKE(Estimate){result,
                              (double)(carried_error(prim, a, b, (double)result.integer) > 0)};
    double x = a.value.real, y = b.value.real, carried = carried_error(prim, a, b, result.real);
    if (accuracy[prim].spread == CHOICE && x == 0 && y == 0)
        carried = fmax(carried, distance(x, y));
    if (accuracy[prim].spread == SIGN && isnan(y)) /* the sign of a NaN is open */
        carried = fmax(carried + 2 * fabs(x), SIGN_OPEN);
    bool is_rounded = accuracy[prim].ulps > 0 &&
                      (carried > SIGN_OPEN || !is_exact(prim, dtype, x, y, result.real));
    double local =
        is_rounded ? rounding_error(unit_for(model, dtype), prim, dtype, x, y, result.real) : 0;
    return estimate_settled(model, dtype, result.real, carried, local, local / 2);
}

static double cast_real(double real, DType to) {
    Cell cast = scalar_cast(F64, to, real_cell(real));
    return dtype_is_integral(to) ? integer_as_real(to, cast.integer) : cast.real;
}

static bool is_open_conversion(double real, double bound, DType to) {
    const DTypeInfo *range = &dtypes[to == U8 ? I64 : to]; /* PyTorch wraps into u8 on purpose */
    return !(trunc(real - bound) >= (double)range->min && real + bound < range->largest + 1);
}

static double cast_error(DType to, Estimate x, double result) {
    if (x.bound == 0 || isinf(x.bound))
        return x.bound;
    double points[4], widest = 0;
    for (int i = corners_of(x, points); i-- > 0;)
        widest = fmax(widest, distance(cast_real(points[i], to), result));
    return widest;
}

static Estimate cast_to_half(ErrorModel *model, DType to, Estimate x, Estimate cast) {
    double moved = distance(cast.value.real, x.value.real);
    if (model->perturbation_seed && moved > 0 && isfinite(moved))
        return estimate_settled(model, to, cast.value.real, cast.bound, 0,
                                ulp_of(to, cast.value.real));
    if (model->may_skip_half_rounding)
        cast.bound = fmax(cast.bound, x.bound + moved);
    return cast;
}

OUT_OF_LINE Estimate estimate_cast(ErrorModel *model, DType from, DType to, Estimate x) {
    if (dtype_is_float(from) && dtype_holds(to, from))
        return x;
    Estimate real = as_real(from, x), cast = {scalar_cast(from, to, x.value)};
    if (dtype_kind(to) == KIND_INT && dtype_is_float(from) &&
        is_open_conversion(x.value.real, x.bound, to))
        cast.bound = INFINITY;
    else if (dtype_kind(to) == KIND_INT && x.bound > 0 && !dtype_holds(to, from) &&
             (real.value.real - x.bound <= (double)dtypes[to].min - 1 ||
              real.value.real + x.bound >= dtypes[to].largest + 1))
        cast.bound = INFINITY;
    else if (dtype_is_integral(from) && dtype_kind(to) == KIND_INT)
        cast.bound = x.bound;
    else
        cast.bound = cast_error(to, real, as_real(to, cast).value.real);
    if (dtype_has(to, NO_NAN) && isnan(real.value.real))
        cast.bound = INFINITY;
    if (to == BOOL)
        cast.bound = cast.bound > 0;
    return dtype_is_half(to) ? cast_to_half(model, to, real, cast) : cast;
}

Estimate estimate_either(DType dtype, Estimate taken, Estimate other) {
    double apart = dtype_is_integral(dtype)
                       ? integer_distance(dtype, taken.value.integer, other.value.integer)
                       : distance(taken.value.real, other.value.real);
    return MAKE(Estimate){taken.value, fmax(taken.bound, apart + other.bound)};
}

/* A float that a target may have rounded to `dtype` up to so many times, or never. */
static Estimate maybe_rounded(ErrorModel *model, DType dtype, int64_t roundings, Estimate x) {
    double real = x.value.real;
    double last = fmax(cast_error(dtype, x, real), distance(cast_real(real, dtype), real));
    double earlier = (double)(roundings - 1) * ldexp(fabs(real), -dtypes[dtype].precision);
    double added = fmax(last - x.bound, 0) + earlier;
    return estimate_settled(model, F32, real, x.bound, added, isfinite(added) ? added : 0);
}

Estimate estimate_with_leeway(ErrorModel *model, DType dtype, const Leeway *leeway, Estimate x) {
    if (leeway->is_open)
        return MAKE(Estimate){x.value, dtype == BOOL ? 1 : INFINITY};
    if (leeway->roundings > 0)
        x = maybe_rounded(model, leeway->dtype, leeway->roundings, x);
    if (leeway->ulps > 0 && dtype_is_float(dtype)) {
        double added = 2 * leeway->ulps * unit_for(model, dtype) *
                       (fabs(x.value.real) + smallest_normal(dtype) + leeway->floor);
        x = estimate_settled(model, dtype, x.value.real, x.bound, added, added / 2);
    }
    if (leeway->has_open_zero_sign && x.value.real == 0)
        x.bound = fmax(x.bound, SIGN_OPEN);
    return x;
}
