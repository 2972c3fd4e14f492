/* decimal.c: reals print as the shortest decimal that reads back exactly. */
#include "tensor/number.h"
#include "tensor/random.h"
#include "tests/harness/unit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static void assert_reads_back(double real, DType dtype) {
    Text text = {0};
    real_print(&text, real, dtype);
    Number back = number_float(round_to(dtype, strtod(text_str(&text), NULL)));
    assert_true(number_same_bits(back, number_float(real)));
    /* A C compiler rounds the digits straight to f32, where tgdb goes through f64. */
    if (dtype == F32 && !isnan(real))
        assert_true(strtof(text_str(&text), NULL) == real);
    text_free(&text);
}

TEST(known_decimals) {
    static const struct {
        double real;
        DType dtype;
        const char *text;
    } cases[] = {
        {0.1, F64, "0.1"},
        {0.1, F32, "0.1"},
        {0.1, F16, "0.1"},
        {0.1, BF16, "0.1"},
        {0.12F, F64, "0.11999999731779099"},
        {0.1 + 0.2, F64, "0.30000000000000004"},
        {24, F64, "24.0"},
        {-0.0, F32, "-0.0"},
        {1e-5, F64, "1e-05"},
        {1e23, F64, "1e+23"},
        {DBL_TRUE_MIN, F64, "5e-324"},
        {DBL_MAX, F64, "1.7976931348623157e+308"},
        {FLT_TRUE_MIN, F32, "1e-45"},
        {FLT_MAX, F32, "3.4028235e+38"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Text text = {0};
        real_print(&text, round_to(cases[i].dtype, cases[i].real), cases[i].dtype);
        assert_string_equal(text_str(&text), cases[i].text);
        text_free(&text);
    }
}

TEST(every_half_reads_back) {
    for (int pattern = 0; pattern <= UINT16_MAX; pattern++) {
        uint16_t bits = (uint16_t)pattern;
        assert_reads_back(number_load(F16, &bits).re, F16);
        assert_reads_back(number_load(BF16, &bits).re, BF16);
    }
}

TEST(random_patterns_read_back) {
    for (uint64_t counter = 0; counter < 5000; counter++) {
        uint64_t bits = random_bits(1, counter);
        assert_reads_back(number_load(F64, &bits).re, F64);
        assert_reads_back(number_load(F32, &bits).re, F32);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_decimals),
        cmocka_unit_test(every_half_reads_back),
        cmocka_unit_test(random_patterns_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
