/* cuda.cu: the start of every generated CUDA file. It includes nothing, which keeps NVRTC quick. */
#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#else
#include <stdint.h>
#endif

#define TG_HELPER static __device__ inline
#define TG_BLOCK 256 /* threads; the launcher agrees */

TG_HELPER float tg_float_from_bits(uint32_t bits) {
    return __uint_as_float(bits);
}

TG_HELPER uint32_t tg_bits_of_float(float real) {
    return __float_as_uint(real);
}

TG_HELPER float tg_from_f16(uint16_t half) {
    float real;
    asm("cvt.f32.f16 %0, %1;" : "=f"(real) : "h"(half));
    return real;
}

TG_HELPER uint16_t tg_to_f16(float real) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(real));
    return half;
}

/* Held to 64 bits on purpose. When ptxas 13.0 merges two 32-bit ones into one VIMNMX3 for sm_90, it
 * drops the negation of an operand: max(max(-a, -b), -c) reads b. */
TG_HELPER int64_t tg_max(int64_t a, int64_t b) {
    asm("max.s64 %0, %0, %1;" : "+l"(a) : "l"(b));
    return a;
}

TG_HELPER int64_t tg_min(int64_t a, int64_t b) {
    asm("min.s64 %0, %0, %1;" : "+l"(a) : "l"(b));
    return a;
}

/* Each row belongs to `lanes` neighbouring threads, and the grid strides over the rows. */
TG_HELPER int64_t tg_first_row(int lanes) {
    return ((int64_t)blockIdx.x * TG_BLOCK + threadIdx.x) / lanes;
}

TG_HELPER int64_t tg_row_step(int lanes) {
    return (int64_t)gridDim.x * (TG_BLOCK / lanes);
}

/* Combines one value from each of a warp's or a block's lanes. All call this, and all get the
 * result. */
template <int lanes, class T, class Combine> TG_HELPER T tg_total(T value, Combine combine) {
    for (int gap = 16; gap > 0; gap /= 2)
        value = combine(value, (T)__shfl_down_sync(~0U, value, gap));
    if (lanes == 32)
        return (T)__shfl_sync(~0U, value, 0);
    __shared__ T of_warp[TG_BLOCK / 32];
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < TG_BLOCK / 32; warp++)
        value = combine(value, of_warp[warp]);
    __syncthreads();
    return value;
}
