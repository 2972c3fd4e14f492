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

TG_HELPER uint64_t tg_unsigned_pow(uint64_t factor, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, factor *= factor)
        result *= exponent & 1 ? factor : 1;
    return result;
}

TG_HELPER int64_t tg_pow(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    return (int64_t)tg_unsigned_pow((uint64_t)base, (uint64_t)exponent);
}

TG_HELPER uint64_t tg_unsigned_gcd(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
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

TG_HELPER uint64_t tg_to_u64(double x) {
    const double half = 9223372036854775808.0;
    return x >= half ? (uint64_t)tg_to_i64(x - half) ^ 1ULL << 63 : (uint64_t)tg_to_i64(x);
}

TG_HELPER float tg_from_bf16(uint16_t bits) {
    return tg_float_from_bits((uint32_t)bits << 16);
}

/* A float of 8 bits or fewer: how many bits its fraction has, the exponent of its smallest normal,
 * its sign bit or 0, and the codes of its largest number, of an overflow and of a NaN. */
#define TG_MINIFLOAT                                                                               \
    int fraction, int least, bool has_zero, int sign, int top, int overflow, int not_a_number

TG_HELPER float tg_from_minifloat(uint8_t bits, TG_MINIFLOAT) {
    int code = bits & (sign - 1), field = (code >> fraction) + !has_zero;
    int steps = (code & ((1 << fraction) - 1)) + (field ? 1 << fraction : 0);
    int biased = (field ? field - 1 : 0) + least - fraction + 127;
    float size = (float)steps * tg_float_from_bits(biased ? (uint32_t)biased << 23 : 1U << 22);
    if (code > top || (bits == sign && sign == not_a_number))
        size = code == overflow && overflow != not_a_number ? INFINITY : NAN;
    return bits & sign ? -size : size;
}

TG_HELPER uint8_t tg_to_minifloat(float x, TG_MINIFLOAT) {
    uint32_t bits = tg_bits_of_float(x);
    int field = (int)(bits >> 23 & 255), binade = field - 127 > least ? field - 127 : least;
    int digits = (int)(bits & 0x7fffff) + (field ? 1 << 23 : 0);
    int dropped = 23 - fraction + binade - (field ? field - 127 : -126);
    dropped = dropped < 25 ? dropped : 25;
    int steps = (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    int code = ((binade - least - !has_zero) * (1 << fraction)) + steps;
    code = code > top ? overflow : code > 0 ? code : 0;
    bool has_sign = bits >> 31 && (code > 0 || sign != not_a_number);
    return (uint8_t)(x != x ? not_a_number : has_sign ? code | sign : code);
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
