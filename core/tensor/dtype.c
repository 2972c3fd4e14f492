#include "tensor/dtype.h"

#include "base/text.h"
#include <float.h>

const DTypeInfo dtypes[DTYPE_COUNT] = {
    [BOOL] = {"bool", "bool", "b1", "BOOL", KIND_BOOL, 1, .min = 0, .max = 1},
    [U8] = {"u8", "uint8", "u1", "U8", KIND_INT, 1, .min = 0, .max = UINT8_MAX},
    [I8] = {"i8", "int8", "i1", "I8", KIND_INT, 1, .min = INT8_MIN, .max = INT8_MAX},
    [I16] = {"i16", "int16", "i2", "I16", KIND_INT, 2, .min = INT16_MIN, .max = INT16_MAX},
    [I32] = {"i32", "int32", "i4", "I32", KIND_INT, 4, .min = INT32_MIN, .max = INT32_MAX},
    [I64] = {"i64", "int64", "i8", "I64", KIND_INT, 8, .min = INT64_MIN, .max = INT64_MAX},
    [F16] = {"f16", "float16", "f2", "F16", KIND_FLOAT, 2, 11, -14, .largest = 65504.0},
    [BF16] = {"bf16", "bfloat16", NULL, "BF16", KIND_FLOAT, 2, 8, -126, .largest = 0x1.fep127},
    [F32] = {"f32", "float32", "f4", "F32", KIND_FLOAT, 4, 24, -126, .largest = FLT_MAX},
    [F64] = {"f64", "float64", "f8", "F64", KIND_FLOAT, 8, 53, -1022, .largest = DBL_MAX},
    [C64] = {"c64", "complex64", "c8", "C64", KIND_COMPLEX, 8, 24, -126, .largest = FLT_MAX},
    [C128] = {"c128", "complex128", "c16", "C128", KIND_COMPLEX, 16, 53, -1022, .largest = DBL_MAX},
};

bool dtype_from_name(const char *name, DType *dtype) {
    for (DType candidate = 0; candidate < DTYPE_COUNT; candidate++) {
        if (str_equal(name, dtypes[candidate].name)) {
            *dtype = candidate;
            return true;
        }
    }
    return false;
}

DType dtype_promote(DType a, DType b) {
    DType low = a < b ? a : b, high = a < b ? b : a;
    if (low == U8 && high == I8)
        return I16;
    if (low == F16 && high == BF16)
        return F32;
    return low == F64 && high == C64 ? C128 : high;
}

DType dtype_part(DType dtype) {
    return dtype == C64 ? F32 : dtype == C128 ? F64 : dtype;
}

DType dtype_complex_of(DType dtype) {
    return dtype_part(dtype) == F64 ? C128 : C64;
}

DType dtype_arithmetic(DType dtype) {
    return dtype_is_half(dtype) ? F32 : dtype;
}

DType dtype_default(Kind kind) {
    return (const DType[]){BOOL, I64, F32, C64}[kind];
}

DType dtype_of_scalar(Kind kind) {
    return (const DType[]){BOOL, I64, F64, C128}[kind];
}

bool dtype_holds(DType wide, DType narrow) {
    const DTypeInfo *w = &dtypes[wide], *n = &dtypes[narrow];
    if (w->kind < n->kind)
        return false;
    if (dtype_is_integral(wide))
        return w->min <= n->min && w->max >= n->max;
    if (dtype_is_integral(narrow))
        return n->max < (int64_t)1 << w->precision;
    return w->precision >= n->precision && w->largest >= n->largest;
}
