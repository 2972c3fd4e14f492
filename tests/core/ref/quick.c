/* quick.c: a formula's vector loops, against the definition of each step on one element. */
#include "ref/jobs/formula.h"
#include "tensor/random.h"
#include "tests/harness/unit.h"

enum { COUNT = 6000 };

typedef struct Column {
    Cell values[COUNT];
    double bounds[COUNT];
} Column;

static double pick(const double *choices, int count, uint64_t seed, int i) {
    return choices[random_int(seed, (uint64_t)i, 0, count)];
}

static Estimate some_float(uint64_t seed, int i) {
    static const double specials[] = {0.0,   -0.0,     1,         -1,  0.5,   2,     3,     65504,
                                      65520, INFINITY, -INFINITY, NAN, 1e-42, 1e-7,  -3e38, 3e38,
                                      -800,  88.5,     -104,      9,   0.25,  -0.75, 1e19,  1e-20};
    static const double scales[] = {1, 1, 1, 10, 1e-3, 300};
    static const double shares[] = {0, 0, 0, 1e-7, 1e-7, 1e-5, 4e-3, 0.1, 2, INFINITY};
    double real = i % 2 ? pick(specials, 24, seed, i)
                        : random_normal(seed, (uint64_t)i) * pick(scales, 6, seed + 1, i);
    double share = pick(shares, 10, seed + 2, i);
    real = share > 0 && i % 2 == 0 ? real : (float)real;
    if (real == 0 && share == 1e-7)
        return (Estimate){{real}, SIGN_OPEN};
    return (Estimate){{real},
                      isinf(share) ? share : share * (isfinite(real) && real ? fabs(real) : 1)};
}

static void fill(Column *column, DType dtype, uint64_t seed) {
    for (int i = 0; i < COUNT; i++) {
        Estimate x = some_float(seed, i);
        if (dtype_is_integral(dtype))
            x = (Estimate){integer_cell(wrap_to(dtype, random_int(seed, (uint64_t)i, -3, 4))),
                           i % 7 == 0};
        column->values[i] = x.value;
        column->bounds[i] = x.bound;
    }
}

static View view_of(Column *column) {
    return (View){(char *)column->values, column->bounds, F64, 0, {1}};
}

/* A quick bound may come from a slope, and so be somewhat wider. It is never narrower. */
static bool is_as_wide(double quick, double defined, double value) {
    if (defined <= SIGN_OPEN || isinf(defined))
        return quick == defined || (defined == SIGN_OPEN && quick < 1e-300 && quick > 0);
    return quick >= defined * 0.999 &&
           quick <= 4 * defined + 2e-3 * (fabs(value) == 1 || fabs(value) > 0.99);
}

static void check(Action action, const DType *operands, int count, bool may_skip) {
    static Column in[3], out;
    static Formula job;
    job = (Formula){{1, {COUNT}, COUNT}, COUNT, {0, may_skip}, true, view_of(&out), count + 1};
    job.steps[count] = (FormulaStep){action, {-1, -1, -1}};
    for (int k = 0; k < count; k++) {
        fill(&in[k], operands[k], 10 * (uint64_t)k + 1);
        job.steps[k] = (FormulaStep){{STEP_LOAD}, {-1, -1, -1}, view_of(&in[k])};
        job.steps[count].operands[k] = k;
    }
    formula_item(&job, 0);
    for (int i = 0; i < COUNT; i++) {
        Estimate x[3] = {0};
        for (int k = 0; k < count; k++)
            x[k] = (Estimate){in[k].values[i], in[k].bounds[i]};
        Estimate defined = action_apply(&action, &job.model, x);
        bool is_same = dtype_is_integral(action.dtype)
                           ? out.values[i].integer == defined.value.integer
                           : distance(out.values[i].real, defined.value.real) == 0;
        if (!is_same || !is_as_wide(out.bounds[i], defined.bound, defined.value.real))
            fail_msg(
                "step %d, primitive %d, to %s, of %g +- %g and %g +- %g: %g +- %g, not %g +- %g",
                action.kind, action.prim, dtype_name(action.dtype), x[0].value.real, x[0].bound,
                x[1].value.real, x[1].bound, out.values[i].real, out.bounds[i], defined.value.real,
                defined.bound);
    }
}

static void check_arithmetic(Prim prim, int arity, DType dtype) {
    DType result = prim_gives_truth(prim) ? BOOL : dtype;
    check((Action){STEP_ARITHMETIC, result, dtype, prim}, (DType[]){dtype, dtype}, arity, false);
}

TEST(arithmetic) {
    enum { FLOATS = 1, INTS = 2, REALS = 3 };
#define POINTWISE(id, name, arity, domain, ...)                                                    \
    if (((domain)&FLOATS) && P_##id < P_HERMITE)                                                   \
        check_arithmetic(P_##id, arity, F32);                                                      \
    if ((domain)&INTS)                                                                             \
        check_arithmetic(P_##id, arity, I32);
#include "ir/pointwise.def"
#undef POINTWISE
}

TEST(casts_and_roundings) {
    const DType narrow[] = {F32, BF16, F16};
    for (int i = 0; i < 3; i++) {
        for (int may_skip = 0; may_skip < 2; may_skip++)
            check((Action){STEP_CAST, narrow[i], F64}, (DType[]){F64}, 1, may_skip);
        check((Action){STEP_CAST, narrow[i], BOOL}, (DType[]){BOOL}, 1, false);
        check((Action){STEP_ROUND, narrow[i]}, (DType[]){F32}, 1, false);
        check((Action){STEP_ADOPT, narrow[i]}, (DType[]){F32, F32}, 2, false);
    }
}

TEST(choices_and_leeway) {
    const Leeway all[] = {
        {1, BF16}, {3, F16}, {.ulps = 20}, {.has_open_zero_sign = true}, {.is_open = true}};
    for (int i = 0; i < 5; i++)
        check((Action){STEP_LEEWAY, F32, .leeway = all[i]}, (DType[]){F32}, 1, false);
    check((Action){STEP_SELECT, F32}, (DType[]){BOOL, F32, F32}, 3, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(arithmetic),
                                       cmocka_unit_test(casts_and_roundings),
                                       cmocka_unit_test(choices_and_leeway)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
