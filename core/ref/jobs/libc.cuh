/* libc.cuh: what the jobs need of C's standard headers, which NVRTC lacks. It stands for each. */
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define NULL nullptr
#define INT32_MAX 0x7fffffff
#define INT64_MAX 0x7fffffffffffffffLL

#define FLT_MIN 0x1p-126
#define FLT_MAX 0x1.fffffep127
#define DBL_TRUE_MIN 0x1p-1074
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INFINITY __longlong_as_double(0x7ff0000000000000)
#define NAN __longlong_as_double(0x7ff8000000000000)
#define M_2_SQRTPI 1.12837916709551257390

/* A GPU has no long double. */
#define erfl erf
#define erfcl erfc
#define expl exp
#define logl log
#define sqrtl sqrt
