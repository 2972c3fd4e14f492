/* team.h: what lets one source serve as vector code on the host and as kernels on a GPU.
 *
 * The files in this folder are compiled twice: by the C compiler, and as C++ by NVRTC. So they keep
 * to what both accept, and call nothing but libm. A job is a list of items, and a team works on one
 * item, a block of elements at a time. On the host a team is one thread that owns the whole block.
 * On a GPU it is a warp, and each thread owns one element. */
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* Conditions are joined with & and | here, since && and || would be branches. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif

enum { LANES = 32 }; /* element k of a row is added up in lane k % LANES */

#ifdef __CUDACC_RTC__

enum { TEAM = 32, OWN = 1 };
#define JOB_FUNCTION
#define IN_LOOPS static __forceinline__
#define OUT_OF_LINE __noinline__
#define UNALIGNED
#define MAKE(Type) Type
typedef double Wide;
#define EACH_OWN(i, share) for (int i = 0; (i) < 1 && (i) < (share).count; (i)++)

IN_LOOPS int team_member(void) {
    return threadIdx.x % TEAM;
}

/* The number that another member holds. Partners at 16, 8, 4, 2 and 1 reach the whole team. */
IN_LOOPS double team_swap(double own, int partner) {
    return __shfl_xor_sync(~0U, own, partner);
}

#else

enum { TEAM = 1, OWN = 4 * LANES };
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define JOB_FUNCTION __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define JOB_FUNCTION
#endif
#define IN_LOOPS static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define UNALIGNED __attribute__((aligned(1), may_alias)) /* as elements in a mapped file may be */
#define MAKE(Type) (Type) /* before the braces of a compound literal */
typedef long double Wide;
/* The turns of such a loop must not depend on each other through memory. */
#ifdef __clang__
#define EACH_OWN(i, share) for (int i = 0; (i) < (share).count; (i)++)
#else
#define EACH_OWN(i, share) _Pragma("GCC ivdep") for (int i = 0; (i) < (share).count; (i)++)
#endif

IN_LOOPS int team_member(void) {
    return 0;
}

IN_LOOPS double team_swap(double own, int partner) {
    (void)partner;
    return own;
}

#endif

enum { BLOCK = TEAM * OWN, OWN_LANES = LANES / TEAM };

/* The part of a block that this thread owns. */
typedef struct Share {
    int64_t first;
    int count;
} Share;

IN_LOOPS Share share_of(int64_t block_start, int64_t end) {
    int64_t first = block_start + (int64_t)team_member() * OWN, left = end - first;
    return MAKE(Share){first, left < 0 ? 0 : left < OWN ? (int)left : (int)OWN};
}

/* Where an item ends, if each has `span` of `count` elements. */
IN_LOOPS int64_t end_of(int64_t item, int64_t span, int64_t count) {
    return (item + 1) * span < count ? (item + 1) * span : count;
}

#define EACH_PARTNER(partner) for (int partner = TEAM / 2; (partner) > 0; (partner) /= 2)

/* Unlike fmax and fmin these become vector code. With a NaN they give b. */
IN_LOOPS double larger(double a, double b) {
    return a > b ? a : b;
}

IN_LOOPS double smaller(double a, double b) {
    return a < b ? a : b;
}

/* Of what all members hold in their lanes. Every member must call it. */
IN_LOOPS double team_sum(const double lanes[OWN_LANES]) {
    double folded[8] = {0};
    for (int lane = 0; lane < OWN_LANES; lane++)
        folded[lane % 8] += lanes[lane];
    double sum = ((folded[0] + folded[4]) + (folded[2] + folded[6])) +
                 ((folded[1] + folded[5]) + (folded[3] + folded[7]));
    EACH_PARTNER(partner)
        sum += team_swap(sum, partner);
    return sum;
}

IN_LOOPS double team_max(double own) {
    EACH_PARTNER(partner)
        own = larger(own, team_swap(own, partner));
    return own;
}

IN_LOOPS double team_max_of(const double lanes[OWN_LANES]) {
    double folded[8] = {lanes[0], lanes[0], lanes[0], lanes[0],
                        lanes[0], lanes[0], lanes[0], lanes[0]};
    for (int lane = 0; lane < OWN_LANES; lane++)
        folded[lane % 8] = larger(lanes[lane], folded[lane % 8]);
    return team_max(larger(larger(larger(folded[0], folded[4]), larger(folded[2], folded[6])),
                           larger(larger(folded[1], folded[5]), larger(folded[3], folded[7]))));
}
