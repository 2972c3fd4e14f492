/* size.h: integers that may be expressions of symbols, such as 2*n + 1.
 *
 * Every size has a present value, and all decisions (does it broadcast, can it be a view) are taken
 * on that; see guard.h. The expression keeps the value out of generated text, so that another value
 * of n finds the same kernels in the cache.
 *
 * Expressions are interned until size_collect: sizes are plain values with no owner.
 * Arithmetic saturates, so an overflow shows as a size that is too large. */
#pragma once
#include "base/text.h"
#include <stdint.h>

typedef struct Size {
    int64_t value;
    const struct Polynomial *expression; /* NULL for a constant */
} Size;

static inline Size size_of(int64_t value) {
    return (Size){value, NULL};
}
static inline bool size_same(Size a, Size b) { /* for every value of the symbols */
    return a.value == b.value && a.expression == b.expression;
}

Size size_symbol(const char *name, int64_t value);
const char *size_symbol_name(Size size); /* NULL unless it is one bare symbol */
Size size_add(Size a, Size b);
Size size_sub(Size a, Size b);
Size size_mul(Size a, Size b);
Size size_offset(Size a, int64_t by);
Size size_floordiv(Size a, Size b); /* b is not zero; as Python's // */
Size size_mod(Size a, Size b);      /* b is not zero; as Python's % */
Size size_min(Size a, Size b);
Size size_max(Size a, Size b);
/* True when `divisor` divides `size` for every value of the symbols. */
bool size_divide_exactly(Size size, Size divisor, Size *quotient);

/* With `by` in place of the symbol of that name. A divisor that becomes 0 gives 0. */
Size size_replace(Size size, const char *name, Size by);
static inline Size size_substitute(Size size, Size symbol) { /* for the one of its own name */
    return size_replace(size, size_symbol_name(symbol), symbol);
}

/* An atom is a symbol, or a quotient, remainder, min or max. One that is at least this now is taken
 * to be free to have any such value, and a smaller one to stay as it is. */
enum { LEAST_GENERAL_SIZE = 2 };
/* False also where that is too hard to show. `least` may know more of a general atom, or be NULL.
 */
typedef int64_t LeastValue(Size atom, const void *context);
bool size_is_never_negative(Size size, LeastValue *least, const void *context);
void size_each_atom(Size size, void (*visit)(Size atom, void *context), void *context);
bool size_differs_by_a_constant(Size a, Size b);
Size size_positive_terms(Size size);
/* What to tune for: its value if each symbol were some hundreds, whatever they are now. */
int64_t size_typical(Size size);

/* The outermost operation of a size, and in `a` and `b` its operands, if it has any. */
typedef enum {
    SIZE_CONSTANT,
    SIZE_SYMBOL,
    SIZE_QUOTIENT,
    SIZE_REMAINDER,
    SIZE_LEAST,
    SIZE_GREATEST,
    SIZE_SUM,
    SIZE_PRODUCT
} SizeForm;
SizeForm size_split(Size size, Size *a, Size *b);

void size_print(Text *out, Size size);
void size_each_symbol(Size size, void (*visit)(Size symbol, void *context), void *context);

/* Once there are many expressions, frees those with a symbol that `keep_all` does not come upon. */
typedef struct SizeKeeper SizeKeeper;
void size_collect(void (*keep_all)(SizeKeeper *keeper));
void size_keep(SizeKeeper *keeper, Size size);
