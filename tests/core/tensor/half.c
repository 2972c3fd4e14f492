/* half.c: every f16 and bf16, against the definition of its format. */
#include "tensor/number.h"
#include "tests/harness/unit.h"

#include <math.h>

static const struct Format {
    DType dtype;
    int fraction_bits, bias;
    uint16_t infinity;
} formats[] = {{F16, 10, 15, 0x7c00}, {BF16, 7, 127, 0x7f80}};

enum { SIGN = 0x8000 };

/* Goes on past the largest number as if infinity's pattern were finite. */
static double magnitude(const struct Format *format, int bits) {
    int exponent = bits >> format->fraction_bits, one = 1 << format->fraction_bits;
    int significand = bits % one + (exponent ? one : 0);
    return ldexp(significand, (exponent ? exponent : 1) - format->bias - format->fraction_bits);
}

static uint16_t stored(const struct Format *format, double real) {
    uint16_t bits;
    number_store(format->dtype, &bits, number_float(real));
    return bits;
}

TEST(every_pattern_loads_and_stores) {
    for (const struct Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        for (int pattern = 0; pattern <= UINT16_MAX; pattern++) {
            uint16_t bits = (uint16_t)pattern, unsigned_bits = bits & ~SIGN;
            double real = number_load(format->dtype, &bits).re;
            if (unsigned_bits > format->infinity) {
                assert_true(isnan(real));
                assert_true((stored(format, real) & ~SIGN) > format->infinity);
                continue;
            }
            bool is_infinite = unsigned_bits == format->infinity;
            assert_true(fabs(real) == (is_infinite ? INFINITY : magnitude(format, unsigned_bits)));
            assert_int_equal(!!signbit(real), !!(bits & SIGN));
            assert_int_equal(stored(format, real), bits);
        }
    }
}

/* One f64 step off a tie must decide it, which a detour through f32 would not. */
TEST(rounding_is_to_nearest_with_ties_to_even) {
    for (const struct Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        for (int below = 0; below < format->infinity; below++) {
            double tie = (magnitude(format, below) + magnitude(format, below + 1)) / 2;
            int even = below + below % 2;
            assert_true(round_to(format->dtype, nextafter(tie, 0)) == magnitude(format, below));
            assert_true(round_to(format->dtype, nextafter(tie, INFINITY)) > tie);
            assert_int_equal(stored(format, tie), even);
            assert_int_equal(stored(format, -tie), even | SIGN);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pattern_loads_and_stores),
        cmocka_unit_test(rounding_is_to_nearest_with_ties_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
