#include "judge/compare.h"

#include "judge/pattern.h"
#include "ref/jobs/tally.h"
#include <stdlib.h>

double number_distance(Number a, Number b, DType dtype) {
    if (dtype_is_integral(dtype))
        return integer_distance(dtype, a.integer, b.integer);
    return fmax(real_error(dtype, a.re, b.re), real_error(dtype, a.im, b.im));
}

double number_magnitude(Number number) {
    return fmax(fabs(number.re), fabs(number.im));
}

static void find_pattern(Comparison *c, const Tensor *got, const Tensor *expected,
                         const double *limits) {
    bool *is_wrong = mem_try_alloc((size_t)got->count, sizeof(bool));
    if (!is_wrong)
        return;
    for (int64_t i = 0; i < got->count; i++)
        is_wrong[i] =
            number_distance(tensor_get(got, i), tensor_get(expected, i), c->dtype) > limits[i];
    Text text = {0};
    pattern_describe(&text, got, expected, is_wrong);
    snprintf(c->pattern, sizeof c->pattern, "%s", text_str(&text));
    text_free(&text);
    free(is_wrong);
}

Comparison comparison_of(const Tensor *got, const Measure *measure) {
    Comparison c = {got->count,
                    (int64_t)measure->counts.wrong,
                    got->dtype,
                    got->rank,
                    .index = measure->index,
                    .got = measure->got,
                    .expected = measure->expected,
                    .error = number_distance(measure->got, measure->expected, got->dtype),
                    .bound = measure->bound,
                    .misfit = measure->counts.misfit};
    memcpy(c.shape, got->shape, sizeof c.shape);
    return c;
}

bool compare_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds,
                     Comparison *comparison, Diag *d) {
    Measure measure;
    if (!measure_tensors(got, expected, bounds, &measure, d))
        return false;
    *comparison = comparison_of(got, &measure);
    if (comparison->wrong && bounds)
        find_pattern(comparison, got, expected, (const double *)bounds->bytes);
    return true;
}

double comparison_ulps(const Comparison *c) {
    double expected = number_magnitude(c->expected);
    return c->error / ulp_of(c->dtype, expected > 0 ? expected : number_magnitude(c->got));
}
