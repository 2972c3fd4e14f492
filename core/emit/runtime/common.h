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

TG_HELPER uint16_t tg_to_bf16(float x) {
    uint32_t bits = tg_bits_of_float(x);
    return (uint16_t)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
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
