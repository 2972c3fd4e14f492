/* special.c: the functions of pointwise.def that libm lacks. */
#include "ref/jobs/scalar.h"

/* For |x| <= 1/2. Newton's method approaches the root from the side of 0, until it stalls. */
static double central_root(double x) {
    Wide y = 0;
    for (;;) {
        Wide next = y + (fabs(x) - erfl(y)) * expl(y * y) / M_2_SQRTPI;
        if (!(next > y))
            return copysign((double)y, x);
        y = next;
    }
}

/* For x <= 1/2. As log(erfc(y)) is concave and below -y^2, this root is approached from above. */
static double tail_root(double x) {
    Wide goal = logl(x), y = sqrtl(-goal);
    for (;;) {
        Wide rest = erfcl(y);
        Wide next = y + (logl(rest) - goal) * rest * expl(y * y) / M_2_SQRTPI;
        if (!(next < y))
            return (double)y;
        y = next;
    }
}

double inverse_erf(double x) {
    return fabs(x) <= 0.5 ? central_root(x) : copysign(tail_root(1 - fabs(x)), x);
}

double inverse_erfc(double x) {
    return x < 0.5 ? tail_root(x) : inverse_erf(1 - x);
}

/* The polynomial of degree n, from the two before it. */
typedef Wide Recurrence(Wide x, int n, Wide last, Wide second_last);

static double recur(Recurrence *step, double x, double degree) {
    Wide last = 1, second_last = 0;
    int count = degree > 0 && degree <= 65536 ? (int)ceil(degree) : 0;
    for (int n = 1; n <= count; n++) {
        Wide next = step(x, n, last, second_last);
        second_last = last;
        last = next;
    }
    return (double)last;
}

static Wide hermite_step(Wide x, int n, Wide last, Wide second_last) {
    return 2 * x * last - 2 * (n - 1) * second_last;
}

static Wide laguerre_step(Wide x, int n, Wide last, Wide second_last) {
    return last + ((n - 1) * (last - second_last) - x * last) / n;
}

static Wide legendre_step(Wide x, int n, Wide last, Wide second_last) {
    return ((2 * n - 1) * x * last - (n - 1) * second_last) / n;
}

double hermite(double x, double degree) {
    return recur(hermite_step, x, degree);
}

double laguerre(double x, double degree) {
    return recur(laguerre_step, x, degree);
}

double legendre(double x, double degree) {
    return recur(legendre_step, x, degree);
}
