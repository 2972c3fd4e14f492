#include "tensor/summary.h"

#include <math.h>
#include <string.h>

#ifdef __x86_64__
#define FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

enum { LANES = 4, SUMS = 2 + SUMMARY_PROJECTIONS };

typedef double Lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));
typedef int32_t Word __attribute__((may_alias));

/* The squares, the plain sum and the projections. Zeros follow the numbers, up to a whole vector.
 */
FOR_EACH_CPU static void sum_block(const double *numbers, int count, const double *signs,
                                   double *sums) {
    Lanes totals[SUMS] = {0};
    for (int i = 0; i < count; i += LANES) {
        Lanes x = *(const Lanes *)&numbers[i];
        totals[0] += x * x;
        totals[1] += x;
        for (int k = 0; k < SUMMARY_PROJECTIONS; k++)
            totals[2 + k] += x * *(const Lanes *)&signs[k * SUMMARY_BLOCK + i];
    }
    for (int k = 0; k < SUMS; k++)
        sums[k] = totals[k][0] + totals[k][1] + totals[k][2] + totals[k][3];
}

FOR_EACH_CPU static uint64_t hash_block(const Word *words, int count, const int32_t *weights) {
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash += (uint64_t)((int64_t)words[i] * weights[i]);
    return hash;
}

FOR_EACH_CPU static void widen(const float *elements, int count, double *numbers) {
    for (int i = 0; i < count; i++)
        numbers[i] = elements[i];
}

/* Gives a count in which a NaN and each infinity weigh differently. */
static double take_out_specials(double *numbers, int count, double limit) {
    double specials = 0;
    for (int i = 0; i < count; i++)
        if (!(fabs(numbers[i]) < limit)) {
            specials += isnan(numbers[i]) ? 5 : numbers[i] < 0 ? 3 : 1;
            numbers[i] = 0;
        }
    return specials;
}

static uint64_t mixed(int64_t block) {
    uint64_t bits = (uint64_t)(block + 1) * 0x2545F4914F6CDD1DU;
    return (bits ^ (uint64_t)((int64_t)bits >> 32)) * 0x369DEA0F31A53F85U;
}

void tensor_summarise(const void *elements, int64_t count, int64_t size, const double *signs,
                      const int32_t *weights, Summary *summary) {
    const double limit = size == sizeof(float) ? 1e38F : 1e150;
    double numbers[SUMMARY_BLOCK + LANES], sums[SUMS];
    *summary = (Summary){0};
    for (int64_t first = 0; first < count; first += SUMMARY_BLOCK) {
        const void *block = (const char *)elements + first * size;
        int length = count - first < SUMMARY_BLOCK ? (int)(count - first) : SUMMARY_BLOCK;
        if (size == sizeof(float))
            widen(block, length, numbers);
        else
            memcpy(numbers, block, (size_t)length * sizeof(double));
        *(Lanes *)&numbers[length] = (Lanes){0};
        sum_block(numbers, length, signs, sums);
        if (!(sums[0] < limit * limit)) {
            summary->specials += take_out_specials(numbers, length, limit);
            sum_block(numbers, length, signs, sums);
        }
        uint64_t bits = mixed(first / SUMMARY_BLOCK);
        summary->hash += hash_block(block, length * (int)size / 4, weights) * (bits | 1);
        summary->squares += sums[0];
        summary->sum += sums[1];
        for (int k = 0; k < SUMMARY_PROJECTIONS; k++)
            summary->projections[k] += bits >> (60 + k) & 1 ? -sums[2 + k] : sums[2 + k];
    }
}
