"""The elementwise ops that have the same name and meaning in nvFuser and in ATen."""

# Integers, f16 and bf16 become f32.
FLOAT_OPS = ["acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "exp2"]
FLOAT_OPS += ["expm1", "erf", "erfc", "erfinv", "lgamma", "log", "log10", "log1p", "log2"]
FLOAT_OPS += ["reciprocal", "rsqrt", "sigmoid", "sin", "sinh", "sqrt", "tan", "tanh", "atan2"]
FLOAT_OPS += ["nextafter"]
# f16 and bf16 become f32.
PROMOTING_OPS = ["add", "sub", "mul", "pow", "fmod", "remainder", "minimum", "maximum", "neg"]
PROMOTING_OPS += ["signbit", "complex"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
TYPE_KEEPING_OPS = ["abs", "ceil", "floor", "frac", "relu", "round", "silu", "trunc", "sign"]
TYPE_KEEPING_OPS += ["isfinite", "isinf", "isnan", "isneginf", "isposinf", "isreal", "real", "imag"]
ON_INTEGERS = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "gcd"]
ON_INTEGERS += ["bitwise_left_shift", "bitwise_right_shift"]
