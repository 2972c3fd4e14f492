#include "tensor/dtype.h"

#include "base/text.h"

bool dtype_from_name(const char *name, DType *dtype) {
    for (DType candidate = 0; candidate < DTYPE_COUNT; candidate++) {
        if (str_equal(name, dtypes[candidate].name)) {
            *dtype = candidate;
            return true;
        }
    }
    return false;
}

bool dtypes_mix(DType a, DType b) {
    if (a == b || !(dtype_has(a, SHELL) || dtype_has(b, SHELL)))
        return true;
    DType shell = dtype_has(a, SHELL) ? a : b, other = shell == a ? b : a;
    return dtype_is_integral(shell) && dtype_is_float(other) && !dtype_has(other, SHELL);
}

DType dtype_promote(DType a, DType b) {
    if (dtype_kind(a) != dtype_kind(b) && (dtype_has(a, SHELL) || dtype_has(b, SHELL)))
        return dtype_kind(a) > dtype_kind(b) ? a : b;
    DType low = a < b ? a : b, high = a < b ? b : a;
    if (low == U8 && high == I8)
        return I16;
    if (low == F16 && high == BF16)
        return F32;
    return low == F64 && high == C64 ? C128 : high;
}

DType dtype_complex_of(DType dtype) {
    return dtype_part(dtype) == F64 ? C128 : C64;
}

DType dtype_arithmetic(DType dtype) {
    return dtype_is_narrow_float(dtype) ? F32 : dtype;
}

DType dtype_default(Kind kind) {
    return (const DType[]){BOOL, I64, F32, C64}[kind];
}

DType dtype_of_scalar(Kind kind) {
    return (const DType[]){BOOL, I64, F64, C128}[kind];
}
