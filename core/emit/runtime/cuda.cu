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
#define TG_BLOCK 256 /* threads; the launcher agrees, here and below */
#define TG_WIDE_BLOCKS __launch_bounds__(512)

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

TG_HELPER uint16_t tg_to_bf16(float real) {
#if __CUDA_ARCH__ >= 800 /* the form for pairs is four times as fast */
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0F), "f"(real));
    return (uint16_t)pair;
#else
    uint32_t bits = tg_bits_of_float(real);
    return (uint16_t)(real != real ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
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

/* Where a row is one thread's, the grid strides over the rows. */
TG_HELPER int64_t tg_first_row() {
    return (int64_t)blockIdx.x * TG_BLOCK + threadIdx.x;
}

TG_HELPER int64_t tg_row_step() {
    return (int64_t)gridDim.x * TG_BLOCK;
}

/* A thread takes a chunk of `count` elements at a time. If the chunks are packed, those lie side by
 * side and move 16 bytes at once. Else they lie `gap` apart, and neighbouring threads fill the
 * gaps. */
template <class T, int count>
struct alignas(sizeof(T) * count < 16 ? sizeof(T) * count : 16) tg_pack {
    T at[count];
};

template <int count> TG_HELPER constexpr int tg_gap(bool is_packed, int64_t size) {
    return is_packed || size < 64 * count ? 1 : 32;
}

template <int count> TG_HELPER constexpr int64_t tg_chunks(int gap, int64_t size) {
    return (size + gap * count - 1 & -(gap * count)) / count;
}

template <int count, class Index> TG_HELPER Index tg_first(Index chunk, int gap) {
    return (chunk & -gap) * count + (chunk & gap - 1);
}

template <int count, class T, class Index>
TG_HELPER tg_pack<T, count> tg_load(const T *from, bool is_packed, int gap, Index left) {
    if (is_packed && left >= count)
        return *(const tg_pack<T, count> *)from;
    tg_pack<T, count> pack;
#pragma unroll
    for (int slot = 0; slot < count; slot++)
        pack.at[slot] = slot * gap < left ? from[slot * gap] : T();
    return pack;
}

/* For what no thread reads again, and so should be the first to leave the cache. */
template <int count, class T, class Index>
TG_HELPER tg_pack<T, count> tg_load_once(const T *from, bool is_packed, int gap, Index left) {
    if constexpr (sizeof(T) * count == sizeof(uint4)) {
        if (is_packed && left >= count) {
            uint4 bits = __ldcs((const uint4 *)from);
            tg_pack<T, count> pack;
            memcpy(&pack, &bits, sizeof bits);
            return pack;
        }
    }
    return tg_load<count>(from, is_packed, gap, left);
}

template <int count, class T, class Index>
TG_HELPER void tg_store(T *to, const tg_pack<T, count> &pack, bool is_packed, int gap, Index left) {
    if (is_packed && left >= count) {
        *(tg_pack<T, count> *)to = pack;
        return;
    }
#pragma unroll
    for (int slot = 0; slot < count; slot++)
        if (slot * gap < left)
            to[slot * gap] = pack.at[slot];
}

/* The block copies a tile that runs along its second index in memory, `step` apart along its first.
 */
#define TG_SIDE 64
#define TG_STAGE tg_stage

TG_HELPER constexpr int tg_tiles(int64_t size) {
    return (size + TG_SIDE - 1) / TG_SIDE;
}

template <class T>
TG_HELPER void tg_stage(T (&stage)[TG_SIDE][TG_SIDE + 1], const T *from, int64_t step,
                        int64_t count, int64_t length) {
    const int turns = TG_SIDE * TG_SIDE / TG_BLOCK, lines = TG_BLOCK / TG_SIDE;
    int line = threadIdx.x / TG_SIDE, place = threadIdx.x % TG_SIDE;
    T loaded[turns];
    from += line * step + place;
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
        loaded[turn] =
            place < length && line + turn * lines < count ? from[turn * lines * step] : T();
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < turns; turn++)
        stage[line + turn * lines][place] = loaded[turn];
    __syncthreads();
}

/* Each of `count` neighbouring threads has a share of `count` sums, and wants the whole of one.
 * A block may have fewer than 32 threads. PTX waits for no thread of the mask that has exited; we
 * assume the same of one that was never launched. None of those is read. */
template <class T, int count, class Combine>
TG_HELPER T tg_deal(T (&shares)[count], int wanted, Combine combine) {
    T own = shares[0];
#pragma unroll
    for (int slot = 0; slot < count; slot++) {
        T whole = shares[slot];
        for (int gap = count / 2; gap > 0; gap /= 2)
            whole = combine(whole, (T)__shfl_xor_sync(~0U, whole, gap));
        own = slot == wanted ? whole : own;
    }
    return own;
}

/* One for all of a kernel's reductions, since a block may declare only 48 KiB. */
TG_HELPER void *tg_room_for_each_thread() {
    __shared__ int64_t room[512];
    return room;
}

/* Where the blocks that share a row meet. They are launched so that all run at once. */
struct tg_meeting {
    unsigned arrived[1024], round[1024];
    int64_t shares[2][1024 * 32];
};

TG_HELPER tg_meeting &tg_meet() {
    static tg_meeting meeting;
    return meeting;
}

TG_HELPER void tg_wait_for_parts(tg_meeting &meeting, bool leaves) {
    __syncthreads();
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        volatile unsigned &round = meeting.round[blockIdx.x];
        unsigned before = round;
        __threadfence();
        if (atomicInc(&meeting.arrived[blockIdx.x], gridDim.y - 1) == gridDim.y - 1)
            round = before + 1;
        while (!leaves && round == before)
            continue;
        __threadfence();
    }
    if (leaves)
        asm volatile("exit;");
    __syncthreads();
}

/* The threads that share a row: `fixed` lanes of a block, or with 0 as many as it is launched with;
 * and if it is split, as many of each other block along the grid's y. A block has a slot for each
 * of its rows. Neighbouring threads are neighbouring lanes, or if they go across, neighbouring
 * slots. */
template <int fixed, bool is_across, bool is_split> struct tg_team {
    unsigned meetings = 0, totals = 0;

    static __device__ int width() {
        return fixed ? fixed : is_across ? blockDim.y : blockDim.x;
    }
    static __device__ int own_lane() {
        return is_across ? threadIdx.y : threadIdx.x;
    }
    static __device__ int lane() {
        return own_lane() + (is_split ? blockIdx.y * width() : 0);
    }
    static __device__ int lanes() {
        return width() * (is_split ? gridDim.y : 1);
    }
    static __device__ int64_t turns(int64_t length) {
        return (length - lane() + lanes() - 1) / lanes();
    }
    static __device__ int slot() {
        return is_across ? threadIdx.x : threadIdx.y;
    }
    static __device__ int slots() {
        return is_across ? blockDim.x : blockDim.y;
    }
    static __device__ int first_row() {
        return blockIdx.x * slots();
    }
    static __device__ int row_step() {
        return gridDim.x * slots();
    }

    /* Two places are used in turn, so that the next wait also guards this one's readers. */
    template <class T, class Combine> __device__ T along_block(T value, Combine combine) {
        int in_warp = width() < 32 ? width() : 32, warps = width() / 32;
        for (int gap = in_warp / 2; gap > 0; gap /= 2)
            value = combine(value, (T)__shfl_down_sync(~0U, value, gap, in_warp));
        if (warps <= 1)
            return (T)__shfl_sync(~0U, value, 0, in_warp);
        __shared__ T of_warp[2][16];
        T *own = of_warp[totals++ % 2] + slot() * warps;
        if (own_lane() % 32 == 0)
            own[own_lane() / 32] = value;
        __syncthreads();
        value = own[0];
        for (int warp = 1; warp < warps; warp++)
            value = combine(value, own[warp]);
        return value;
    }

    template <class T, class Combine> static __device__ T across_block(T value, Combine combine) {
        T *of_thread = (T *)tg_room_for_each_thread();
        T *own = of_thread + own_lane() * slots() + slot();
        *own = value;
        __syncthreads();
        for (int gap = width() / 2; gap > 0; gap /= 2) {
            if (own_lane() < gap)
                *own = combine(*own, own[gap * slots()]);
            __syncthreads();
        }
        value = of_thread[slot()];
        __syncthreads();
        return value;
    }

    template <class T, class Combine> __device__ T in_block(T value, Combine combine) {
        if constexpr (is_across)
            return across_block(value, combine);
        else
            return along_block(value, combine);
    }

    /* Combines one value from each lane, in a fixed order. All call this, and all get the result.
     * After a kernel's last loop only lane 0 stores, so the other blocks need not wait for it. */
    template <class T, bool is_last = false, class Combine>
    __device__ T total(T value, T start, Combine combine) {
        value = in_block(value, combine);
        if constexpr (is_split) {
            if (gridDim.y == 1)
                return value;
            int64_t *shares = tg_meet().shares[meetings++ % 2] + (first_row() + slot()) * gridDim.y;
            if (own_lane() == 0)
                *(volatile T *)&shares[blockIdx.y] = value;
            tg_wait_for_parts(tg_meet(), is_last && blockIdx.y > 0);
            for (int part = own_lane(); part < gridDim.y; part += width())
                start = combine(start, (T) * (volatile T *)&shares[part]);
            value = in_block(start, combine);
        }
        return value;
    }
};
