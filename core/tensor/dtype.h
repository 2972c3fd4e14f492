/* dtype.h: element types, and PyTorch's rules for mixing them. */
#pragma once
#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
#define DTYPE(id, ...) id,
#include "tensor/dtypes.def"
#undef DTYPE
    DTYPE_COUNT
} DType;

/* In order of promotion. */
typedef enum { KIND_BOOL, KIND_INT, KIND_FLOAT, KIND_COMPLEX } Kind;

typedef struct DTypeInfo {
    const char *name, *torch_name, *npy_name, *safetensors_name;
    Kind kind;
    int bytes;
    int precision;    /* of a float, or of each part of a complex: significant bits */
    int min_exponent; /* of its smallest normal number */
    double largest;   /* its largest finite number */
    int64_t min, max; /* of an integer or bool */
} DTypeInfo;

/* It stands here so that a compiler folds the rows of constant dtypes into loops. */
static const DTypeInfo dtypes[DTYPE_COUNT] = {
#define DTYPE(id, ...) {__VA_ARGS__},
#include "tensor/dtypes.def"
#undef DTYPE
};

bool dtype_from_name(const char *name, DType *dtype);

static inline const char *dtype_name(DType dtype) {
    return dtypes[dtype].name;
}
static inline Kind dtype_kind(DType dtype) {
    return dtypes[dtype].kind;
}
static inline bool dtype_is_integral(DType dtype) { /* bool too */
    return dtype_kind(dtype) <= KIND_INT;
}
static inline bool dtype_is_float(DType dtype) {
    return dtype_kind(dtype) == KIND_FLOAT;
}
static inline bool dtype_is_complex(DType dtype) {
    return dtype_kind(dtype) == KIND_COMPLEX;
}
static inline bool dtype_is_half(DType dtype) {
    return dtype == F16 || dtype == BF16;
}
static inline int dtype_parts(DType dtype) {
    return dtype_is_complex(dtype) ? 2 : 1;
}

static inline DType dtype_part(DType dtype) { /* of each part of a complex; otherwise itself */
    return dtype == C64 ? F32 : dtype == C128 ? F64 : dtype;
}

DType dtype_promote(DType a, DType b);
DType dtype_complex_of(DType dtype); /* the complex dtype that holds this one */
DType dtype_arithmetic(DType dtype); /* what PyTorch computes it in: f32 for the halves */
DType dtype_default(Kind kind);      /* of a tensor made from a Python number */
DType dtype_of_scalar(Kind kind);    /* of the Python number itself */

/* Every value, exactly. */
static inline bool dtype_holds(DType wide, DType narrow) {
    const DTypeInfo *w = &dtypes[wide], *n = &dtypes[narrow];
    if (w->kind < n->kind)
        return false;
    if (dtype_is_integral(wide))
        return w->min <= n->min && w->max >= n->max;
    if (dtype_is_integral(narrow))
        return n->max < (int64_t)1 << w->precision;
    return w->precision >= n->precision && w->largest >= n->largest;
}
