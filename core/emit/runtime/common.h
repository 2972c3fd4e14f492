/* common.h: helpers that generated C and CUDA share. It follows cpu.h or cuda.cu, which define
 * TG_HELPER, the integer types, and the conversions between floats and their bits. */

TG_HELPER int64_t tg_div(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return b == 0 ? 0 : (int64_t)(0 - (uint64_t)a);
    return a / b;
}

TG_HELPER int64_t tg_mod(int64_t a, int64_t b) {
    return b == 0 || b == -1 ? 0 : a % b;
}

TG_HELPER int64_t tg_pow(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    uint64_t result = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
        result *= bits & 1 ? factor : 1;
    return (int64_t)result;
}

TG_HELPER int64_t tg_gcd(int64_t a, int64_t b) {
    while (a != 0) {
        int64_t rest = tg_mod(b, a);
        b = a;
        a = rest;
    }
    return b;
}

TG_HELPER double tg_ldexp(double x, double exponent) {
    return ldexp(x, exponent > 4096 ? 4096 : exponent > -4096 ? (int)exponent : -4096);
}

/* The y >= 0 with erf(y) = p and erfc(y) = q, by Newton's method on the smaller of the two. */
TG_HELPER double tg_erf_root(double p, double q) {
    if (q <= 0)
        return q == 0 ? -log(q) : sqrt(q);
    double depth = -log(q), y = p <= q ? p : sqrt(depth - log(3.14 * depth) / 2);
    for (int step = 0; step < 5; step++) {
        double slope = 1.1283791670955126 * exp(-y * y), rest = erfc(y);
        if (rest > 0)
            y += p <= q ? (p - erf(y)) / slope : log(rest / q) * (rest / slope);
    }
    return q == q ? y : q;
}

TG_HELPER double tg_erfinv(double x) {
    return copysign(tg_erf_root(fabs(x), 1 - fabs(x)), x);
}

TG_HELPER double tg_erfcinv(double x) {
    return x > 1 ? -tg_erf_root(x - 1, 2 - x) : tg_erf_root(1 - x, x);
}

/* Defines a polynomial by its recurrence, which gives degree k + 1 from `now` and `before`. */
#define TG_DEFINE_POLYNOMIAL(name, recurrence)                                                     \
    TG_HELPER double name(double x, double degree) {                                               \
        double before = 0, now = 1;                                                                \
        for (int k = 0; k < degree && degree <= 65536; k++) {                                      \
            double next = recurrence;                                                              \
            before = now;                                                                          \
            now = next;                                                                            \
        }                                                                                          \
        return now;                                                                                \
    }
TG_DEFINE_POLYNOMIAL(tg_hermite, 2 * (x * now - k * before))
TG_DEFINE_POLYNOMIAL(tg_laguerre, ((2 * k + 1 - x) * now - k * before) / (k + 1))
TG_DEFINE_POLYNOMIAL(tg_legendre, ((2 * k + 1) * x * now - k * before) / (k + 1))

/* What does not fit, NaN included, gives the most negative integer, as on x86-64. */
TG_HELPER int32_t tg_to_i32(double x) {
    return x > -2147483649.0 && x < 2147483648.0 ? (int32_t)x : -2147483647 - 1;
}

TG_HELPER int64_t tg_to_i64(double x) {
    return x >= -9223372036854775808.0 && x < 9223372036854775808.0 ? (int64_t)x
                                                                    : -9223372036854775807 - 1;
}

TG_HELPER float tg_from_bf16(uint16_t bits) {
    return tg_float_from_bits((uint32_t)bits << 16);
}

TG_HELPER int64_t tg_clamp(int64_t index, int64_t size) {
    return index < 0 ? 0 : index < size ? index : size - 1;
}

/* A failed check leaves its number in *failure, and the kernel goes on harmlessly. */
TG_HELPER void tg_check(bool holds, int32_t *failure, int32_t number) {
    if (!holds)
        *failure = number;
}

TG_HELPER int64_t tg_checked(int64_t index, int64_t size, int32_t *failure, int32_t number) {
    bool is_inside = index >= 0 && index < size;
    tg_check(is_inside, failure, number);
    return is_inside ? index : 0;
}

/* Defines a heapsort of one row's places. NaN is largest, and equal keys keep their order. */
#define TG_DEFINE_ARGSORT(name, Key)                                                               \
    TG_HELPER bool name##_follows(const Key *keys, int64_t step, int64_t a, int64_t b,             \
                                  bool down) {                                                     \
        Key x = keys[a * step], y = keys[b * step];                                                \
        if (x == y || (x != x && y != y))                                                          \
            return a > b;                                                                          \
        return (x > y || x != x) != down;                                                          \
    }                                                                                              \
    TG_HELPER void name(const Key *keys, int64_t step, int64_t *order, int64_t gap, int64_t count, \
                        bool down) {                                                               \
        for (int64_t i = 0; i < count; i++)                                                        \
            order[i * gap] = i;                                                                    \
        for (int64_t unheaped = count / 2, end = count; end > 1;) {                                \
            bool is_heap = unheaped == 0;                                                          \
            int64_t hole = is_heap ? 0 : --unheaped;                                               \
            int64_t sinking = order[(is_heap ? --end : hole) * gap];                               \
            if (is_heap)                                                                           \
                order[end * gap] = order[0];                                                       \
            for (int64_t child; (child = 2 * hole + 1) < end; hole = child) {                      \
                if (child + 1 < end)                                                               \
                    child += name##_follows(keys, step, order[(child + 1) * gap],                  \
                                            order[child * gap], down);                             \
                if (!name##_follows(keys, step, order[child * gap], sinking, down))                \
                    break;                                                                         \
                order[hole * gap] = order[child * gap];                                            \
            }                                                                                      \
            order[hole * gap] = sinking;                                                           \
        }                                                                                          \
    }
