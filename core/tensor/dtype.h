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

typedef enum {
    /* PyTorch's word for a dtype that it stores and casts, but mostly does not compute with, nor
     * mix with others. */
    SHELL = 1 << 0,
    PACKED = 1 << 1, /* its bytes count as integers, but are no numbers */
    /* How a float differs from IEEE 754. Codes above its largest number are NaN. */
    NO_INFINITY = 1 << 2, /* an overflow gives NaN, unless it SATURATES */
    NO_NAN = 1 << 3,
    NO_MINUS_ZERO = 1 << 4, /* that code is the NaN */
    NO_SIGN = 1 << 5,       /* a cast ignores it */
    NO_ZERO = 1 << 6,       /* nor subnormals: what is smaller becomes the smallest normal */
    SATURATES = 1 << 7,     /* an overflow or an infinity gives the largest number */
} DTypeTrait;

typedef struct DTypeInfo {
    const char *name, *long_name;
    int64_t torch_code;
    const char *npy_name, *safetensors_name, *mlir_name, *onnx_name;
    Kind kind;
    int bits, bytes;
    unsigned traits;
    double largest;   /* its largest finite number */
    int precision;    /* of a float, or of each part of a complex: significant bits */
    int min_exponent; /* of its smallest normal number */
    int64_t min, max; /* of an integer or bool, as far as an i64 reaches */
    DType unpacked;   /* of a packed one */
} DTypeInfo;

/* It stands here so that a compiler folds the rows of constant dtypes into loops. */
static const DTypeInfo dtypes[DTYPE_COUNT] = {
#define SIZED(kind, bits, traits, largest) kind, bits, ((bits) + 7) / 8, traits, (double)(largest)
#define ONES(count) (~0ULL >> (64 - (count)))
#define TRUTH_VALUE(bits) SIZED(KIND_BOOL, bits, 0, 1), 0, 0, 0, 1
#define SIGNED(bits, traits)                                                                       \
    SIZED(KIND_INT, bits, traits, ONES((bits)-1)), 0, 0, -(int64_t)ONES((bits)-1) - 1,             \
        ONES((bits)-1)
#define UNSIGNED(bits, traits)                                                                     \
    SIZED(KIND_INT, bits, traits, ONES(bits)), 0, 0, 0, ONES(bits) & INT64_MAX
#define FLOAT(bits, precision, exponent, largest, traits)                                          \
    SIZED(KIND_FLOAT, bits, traits, largest), precision, exponent
#define COMPLEX(bits, precision, exponent, largest)                                                \
    SIZED(KIND_COMPLEX, bits, 0, largest), precision, exponent
#define PAIR(id) UNSIGNED(8, SHELL | PACKED), id
#define DTYPE(id, ...) {__VA_ARGS__},
#include "tensor/dtypes.def"
#undef DTYPE
#undef PAIR
#undef COMPLEX
#undef FLOAT
#undef UNSIGNED
#undef SIGNED
#undef TRUTH_VALUE
#undef ONES
#undef SIZED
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
static inline bool dtype_has(DType dtype, DTypeTrait trait) {
    return (dtypes[dtype].traits & trait) != 0;
}
static inline bool dtype_is_minifloat(DType dtype) { /* of 8 bits or fewer */
    return dtype_is_float(dtype) && dtypes[dtype].bytes == 1;
}
static inline bool dtype_is_narrow_float(DType dtype) { /* it is widened to f32 for arithmetic */
    return dtype_is_half(dtype) || dtype_is_minifloat(dtype);
}
static inline bool dtype_is_unsigned(DType dtype) { /* bool too */
    return dtype_is_integral(dtype) && dtypes[dtype].min == 0;
}
static inline int dtype_parts(DType dtype) {
    return dtype_is_complex(dtype) ? 2 : 1;
}

static inline DType dtype_part(DType dtype) { /* of each part of a complex; otherwise itself */
    return dtype == C64 ? F32 : dtype == C128 ? F64 : dtype;
}

bool dtypes_mix(DType a, DType b); /* can PyTorch promote them? */
DType dtype_promote(DType a, DType b);
DType dtype_complex_of(DType dtype); /* the complex dtype that holds this one */
DType dtype_arithmetic(DType dtype); /* what PyTorch computes it in: f32 for narrow floats */
DType dtype_default(Kind kind);      /* of a tensor made from a Python number */
DType dtype_of_scalar(Kind kind);    /* of the Python number itself */

/* Every value, exactly. */
static inline bool dtype_holds(DType wide, DType narrow) {
    const DTypeInfo *w = &dtypes[wide], *n = &dtypes[narrow];
    if (w->kind < n->kind)
        return false;
    if (dtype_is_integral(wide))
        return w->min <= n->min && w->largest >= n->largest;
    if (w->traits & ~n->traits & ~(SHELL | SATURATES))
        return false;
    if (dtype_is_integral(narrow))
        return n->max < (int64_t)1 << w->precision && n->largest < w->largest;
    return w->precision >= n->precision && w->largest >= n->largest &&
           w->min_exponent - w->precision <= n->min_exponent - n->precision;
}
