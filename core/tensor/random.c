#include "tensor/random.h"

#include <math.h>

/* The logarithm of x in (0, 1), by the series of atanh: libm's last bits vary between machines. */
static double portable_log(double x) {
    int halvings = 0;
    for (; x < 0.75; halvings++)
        x *= 2;
    double z = (x - 1) / (x + 1), series = 0;
    for (int odd = 23; odd >= 1; odd -= 2)
        series = series * (z * z) + 1.0 / odd;
    return 2 * z * series - halvings * M_LN2;
}

/* Marsaglia's polar method; each counter has its own stream of attempts. */
double random_normal(uint64_t seed, uint64_t counter) {
    uint64_t stream = random_bits(seed, counter);
    for (uint64_t attempt = 0;; attempt += 2) {
        double u = 2 * random_uniform(stream, attempt, 53) - 1;
        double v = 2 * random_uniform(stream, attempt + 1, 53) - 1;
        double radius = u * u + v * v;
        if (radius > 0 && radius < 1)
            return u * sqrt(-2 * portable_log(radius) / radius);
    }
}

int64_t random_int(uint64_t seed, uint64_t counter, int64_t low, int64_t high) {
    return (int64_t)((uint64_t)low + random_bits(seed, counter) % ((uint64_t)high - (uint64_t)low));
}
