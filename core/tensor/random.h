/* random.h: counter-based random numbers. Each is a pure function of a seed and a counter, made
 * with IEEE arithmetic alone. Saved graphs depend on every bit, so these must never change. */
#pragma once
#include <stdint.h>

uint64_t random_bits(uint64_t seed, uint64_t counter);
/* In [0, 1), a multiple of 2^-precision, so that a float of that precision holds it exactly. */
double random_uniform(uint64_t seed, uint64_t counter, int precision);
double random_normal(uint64_t seed, uint64_t counter);
int64_t random_int(uint64_t seed, uint64_t counter, int64_t low, int64_t high); /* below high */
