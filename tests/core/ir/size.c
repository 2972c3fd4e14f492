/* size.c: the algebra of symbolic sizes. */
#include "ir/size.h"
#include "tests/harness/unit.h"

TEST(equal_polynomials_are_the_same_size) {
    Size n = size_symbol("n", 5), m = size_symbol("m", 7);
    assert_true(size_same(size_add(n, m), size_add(m, n)));
    assert_true(size_same(size_add(n, n), size_mul(size_of(2), n)));
    assert_true(size_same(size_sub(size_offset(n, 3), n), size_of(3)));
    assert_true(size_same(size_mul(size_add(n, m), size_sub(n, m)),
                          size_sub(size_mul(n, n), size_mul(m, m))));
}

TEST(equal_values_do_not_make_the_same_size) {
    Size n = size_symbol("n", 2), m = size_symbol("m", 2);
    assert_false(size_same(n, m));
    assert_false(size_same(n, size_of(2)));
    assert_false(size_same(size_add(n, n), size_mul(n, n)));
}

TEST(exact_division_holds_for_every_value) {
    Size n = size_symbol("n", 4), m = size_symbol("m", 8), quotient;
    assert_true(
        size_divide_exactly(size_mul(size_of(6), size_mul(n, m)), size_add(n, n), &quotient));
    assert_true(size_same(quotient, size_mul(size_of(3), m)));
    assert_false(size_divide_exactly(m, n, &quotient));
    assert_false(size_divide_exactly(n, size_of(2), &quotient));
}

TEST(division_rounds_as_in_python) {
    Size n = size_symbol("n", 7), negated = size_sub(size_of(0), n);
    assert_int_equal(size_floordiv(negated, size_of(2)).value, -4);
    assert_int_equal(size_mod(negated, size_of(2)).value, 1);
    assert_int_equal(size_floordiv(n, size_of(-2)).value, -4);
    assert_int_equal(size_mod(n, size_of(-2)).value, -1);
}

TEST(overflow_saturates) {
    Size large = size_symbol("large", INT64_C(1) << 40);
    assert_int_equal(size_mul(large, large).value, INT64_MAX);
    assert_int_equal(size_offset(size_of(INT64_MAX), 1).value, INT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_polynomials_are_the_same_size),
        cmocka_unit_test(equal_values_do_not_make_the_same_size),
        cmocka_unit_test(exact_division_holds_for_every_value),
        cmocka_unit_test(division_rounds_as_in_python),
        cmocka_unit_test(overflow_saturates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
