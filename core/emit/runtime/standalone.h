/* What follows runs the kernels once, and holds their results against the reference's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TG_MARGIN = 4096 };

#ifdef __CUDACC__
static void tg_must(cudaError_t status) {
    if (status != cudaSuccess) {
        printf("FAILED: %s\n", cudaGetErrorName(status));
        exit(status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ? 125 : 1);
    }
}

static void tg_copy(void *to, const void *from, size_t bytes) {
    tg_must(cudaGetLastError());
    tg_must(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

enum { TG_MARGIN_AFTER = TG_MARGIN };

/* An argument for a kernel's pointer of any type. */
struct tg_pointer {
    void *address;
    explicit tg_pointer(void *buffer) : address(buffer) {
    }
    template <class T> operator T *() const {
        return (T *)address;
    }
};

static void *tg_allocate(size_t bytes) {
    char *start;
    tg_must(cudaMalloc(&start, TG_MARGIN + bytes + TG_MARGIN));
    tg_must(cudaMemset(start, 0xff, TG_MARGIN + bytes + TG_MARGIN));
    return start + TG_MARGIN;
}
#else
#include <sys/mman.h>
#include <unistd.h>

static void tg_copy(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

enum { TG_MARGIN_AFTER = 0 };

#define tg_pointer(buffer)                                                                         \
    { buffer }

/* A buffer ends at a forbidden page, so that a kernel which overruns it dies at once. */
static void *tg_allocate(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (TG_MARGIN + bytes) / page * page + page;
    char *start =
        mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + usable, page, PROT_NONE);
    return (char *)memset(start, 0xff, usable) + usable - bytes;
}
#endif

static int tg_failures;

static void tg_check_margins(const char *name, const void *buffer, size_t bytes) {
    unsigned char margins[TG_MARGIN + TG_MARGIN_AFTER];
    tg_copy(margins, (const char *)buffer - TG_MARGIN, TG_MARGIN);
    tg_copy(margins + TG_MARGIN, (const char *)buffer + bytes, TG_MARGIN_AFTER);
    if (margins[0] != 0xff || memcmp(margins, margins + 1, sizeof margins - 1) != 0)
        tg_failures += printf("FAILED: a kernel wrote outside %s\n", name) > 0;
}

static void tg_check_no_failure(const void *failure) {
    int32_t number;
    tg_copy(&number, failure, sizeof number);
    if (number != 0)
        tg_failures += printf("FAILED: a kernel's run-time check %d\n", (int)number) > 0;
}

static double tg_read_f16(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024.0 + fraction, exponent - 25)
                                 : ldexp((double)fraction, -24);
    return bits >> 15 ? -size : size;
}

static double tg_read_bf16(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float real;
    memcpy(&real, &wide, sizeof real);
    return real;
}

/* The tolerance is what rounding can explain; 0 demands the same bits. */
typedef struct {
    int64_t place;
    long double value;
    double tolerance;
} tg_expectation;

static void tg_compare(const char *name, long double got, const tg_expectation *expected) {
    long double value = expected->value, tolerance = expected->tolerance;
    bool is_equal = got == value && (tolerance > 0 || !signbit(got) == !signbit(value));
    if (is_equal || (got != got && value != value) || tolerance == INFINITY ||
        (tolerance > 0 && got - value <= tolerance && value - got <= tolerance))
        return;
    int digits = (float)got == got && (float)value == value ? 9 : 19;
    if (tg_failures++ < 10)
        printf("FAILED: %s, at place %lld in memory, is %.*Lg and should be %.*Lg\n", name,
               (long long)expected->place, digits, got, digits, value);
}

/* `number` is an expression of `element`. */
#define TG_EXPECT(name, Type, number, buffer, expectations)                                        \
    for (size_t i = 0; i < sizeof(expectations) / sizeof *(expectations); i++) {                   \
        Type element;                                                                              \
        tg_copy(&element, (const Type *)(buffer) + (expectations)[i].place, sizeof element);       \
        tg_compare(name, number, &(expectations)[i]);                                              \
    }
