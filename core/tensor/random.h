/* random.h: counter-based random numbers. Each is a pure function of a seed and a counter, made
 * with IEEE arithmetic alone. Saved graphs depend on every bit, so these must never change. */
#pragma once
#include <stdint.h>

/* The output function of SplitMix64. */
static inline uint64_t random_scramble(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_bits(uint64_t seed, uint64_t counter) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    return random_scramble(random_scramble(seed + golden_ratio) + (counter + 1) * golden_ratio);
}

/* In [0, 1), a multiple of 2^-precision, so that a float of that precision holds it exactly. */
static inline double random_uniform(uint64_t seed, uint64_t counter, int precision) {
    return (double)(random_bits(seed, counter) >> (64 - precision)) /
           (double)((uint64_t)1 << precision);
}

double random_normal(uint64_t seed, uint64_t counter);
int64_t random_int(uint64_t seed, uint64_t counter, int64_t low, int64_t high); /* below high */
