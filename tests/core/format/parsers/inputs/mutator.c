/* mutator.c: besides libFuzzer's own changes, swaps a whole number or word for another. Text that
 * still parses gets far deeper than text with a changed byte. */
#include "ir/op.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);

static bool is_in_word(uint8_t c) {
    return isalnum(c) || c == '_' || c == '.' || c == '-';
}

static const char *other_word(const uint8_t *word, bool is_called, unsigned *seed) {
    static const char *const numbers[] = {"0",
                                          "1",
                                          "-1",
                                          "2",
                                          "17",
                                          "-17",
                                          "70000",
                                          "2147483648",
                                          "-2147483649",
                                          "4611686018427387904",
                                          "9223372036854775807",
                                          "-9223372036854775808",
                                          "1e300",
                                          "-0.0",
                                          "inf",
                                          "nan",
                                          "true",
                                          "none",
                                          "[]"};
    static int op_count;
    while (op_at(op_count))
        op_count++;
    if (is_called)
        return op_at(rand_r(seed) % op_count)->name;
    if (isdigit(*word) || *word == '-')
        return numbers[rand_r(seed) % COUNT_OF(numbers)];
    return strchr("fiucb", *word) && isdigit(word[1])
               ? dtype_name((DType)(rand_r(seed) % DTYPE_COUNT))
               : NULL;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed) {
    for (int tries = rand_r(&seed) % 2 * 20; length > 2 && tries > 0; tries--) {
        size_t start = (size_t)rand_r(&seed) % (length - 2), end = start;
        while (start > 0 && is_in_word(bytes[start - 1]))
            start--;
        while (end < length - 1 && is_in_word(bytes[end]))
            end++;
        const char *other =
            end > start ? other_word(bytes + start, bytes[end] == '(', &seed) : NULL;
        if (!other || length - (end - start) + strlen(other) > room)
            continue;
        memmove(bytes + start + strlen(other), bytes + end, length - end);
        memcpy(bytes + start, other, strlen(other));
        return length - (end - start) + strlen(other);
    }
    return LLVMFuzzerMutate(bytes, length, room);
}
