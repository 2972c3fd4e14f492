/* prim_id.h: the names of the primitives, and the leeway of a step. */
#pragma once
#include "tensor/dtype.h"

/* The primitives; prim.c has their signatures. Only they have semantics and a lowering. */
typedef enum {
    COMPOSITE, /* not a primitive */
#define POINTWISE(id, ...) P_##id,
#include "ir/pointwise.def"
#undef POINTWISE
    P_CAST,
    P_WHERE,
    P_CHECK,
    P_COMPLEX,
    P_PART,
    P_COPY,
    P_CONST,
    P_IOTA,
    P_VIEW,
    P_RESHAPE,
    P_ITEM,
    P_CAT,
    P_GATHER,
    P_SCATTER,
    P_REDUCE,
    P_ARGMAX,
    P_SCAN,
    P_ARGSORT,
    P_MATMUL,
    P_INPUT,
    P_OPAQUE,
    PRIM_COUNT
} Prim;

static inline bool prim_gives_truth(Prim arithmetic) {
    enum { SAME, TRUTH };
    static const unsigned char results[] = {
        SAME,
#define POINTWISE(id, name, arity, domain, result, ...) result,
#include "ir/pointwise.def"
#undef POINTWISE
    };
    return results[arithmetic] == TRUTH;
}

/* Whose roundings a step is allowed. */
typedef enum {
    OF_ANY_KERNEL,
    OF_EAGER,               /* and no compiler's */
    OF_EAGER_WITHOUT_CUDNN, /* its own convolutions */
} Rounder;

/* What PyTorch leaves open about a step inside an op. It widens the reference's bounds, and changes
 * no value. */
typedef struct Leeway {
    int64_t roundings; /* how often a target may round to `dtype` while it computes the step */
    DType dtype;
    Rounder rounder;
    bool has_open_ties;      /* of a sort: equal elements may come in any order */
    bool has_open_zero_sign; /* a zero may have either sign */
    bool is_open;            /* any result will do */
    double ulps;             /* an error besides, in ulps of the step's own dtype */
    double floor;            /* with those: it is at least that of a number of this size */
} Leeway;

static inline bool leeway_is_given(const Leeway *leeway) { /* ties aside */
    return leeway->roundings > 0 || leeway->ulps > 0 || leeway->has_open_zero_sign ||
           leeway->is_open;
}
