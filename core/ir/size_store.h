/* size_store.h: the one copy of each expression of sizes. Only size.c looks inside them. */
#pragma once
#include "ir/size.h"

/* An expression that outgrows these limits becomes its present value, which is always correct. */
enum { MAX_FACTORS = 7, MAX_TERMS = 24, MAX_ATOM_TEXT = 200 };

typedef enum { SYMBOL, FLOORDIV, MOD, MIN, MAX } AtomKind;

typedef struct Atom {
    AtomKind kind;
    int64_t value;
    const char *text;
    Size a, b;
} Atom;

typedef struct Term {
    int64_t coefficient;
    const Atom *factors[MAX_FACTORS + 1]; /* sorted, then NULL */
} Term;

typedef struct Polynomial {
    int64_t count; /* more than MAX_TERMS once it has outgrown the limits */
    Term terms[MAX_TERMS];
} Polynomial;

static inline size_t polynomial_bytes(const Polynomial *p) {
    return offsetof(Polynomial, terms) + (size_t)p->count * sizeof(Term);
}

const Atom *store_atom(Atom atom);
const Polynomial *store_polynomial(const Polynomial *p);
