/* cublas.c: matrix products on the GPU, in full precision. cuBLAS is opened on first need. */
#include "target/builtin/product.h"

#include "target/builtin/library.h"

/* From library_types.h and cublas_api.h. */
enum {
    REAL_32 = 0,
    REAL_64 = 1,
    REAL_16 = 2,
    REAL_BF16 = 14,
    COMPUTE_32 = 68,
    COMPUTE_64 = 70,
    ANY_ALGORITHM = -1,
    ALLOC_FAILED = 3,
    ARCH_MISMATCH = 8
};

static struct {
    bool has_looked;
    void *handle;
    int (*create)(void **handle);
    int (*multiply)(void *handle, int turn_a, int turn_b, int m, int n, int k, const void *alpha,
                    const void *a, int a_type, int lda, long long a_step, const void *b, int b_type,
                    int ldb, long long b_step, const void *beta, void *c, int c_type, int ldc,
                    long long c_step, int count, int compute, int algorithm);
} cublas;

bool cublas_is_there(void) {
    static const char *const names[] = {"libcublas.so", "libcublas.so.13", "libcublas.so.12",
                                        "libcublas.so.11", NULL};
    const Symbol symbols[] = {{"cublasCreate_v2", &cublas.create},
                              {"cublasGemmStridedBatchedEx", &cublas.multiply},
                              {NULL}};
    if (!cublas.has_looked && library_open_from_toolkit(names, symbols, &(Diag){0}) &&
        cublas.create(&cublas.handle) != 0)
        cublas.handle = NULL;
    cublas.has_looked = true;
    return cublas.handle != NULL;
}

/* cuBLAS is column-major, so it is given the transposed product. */
bool cublas_multiply(Execution *x, const Batch *batch) {
    static const float single[] = {0, 1};
    static const double twice[] = {0, 1};
    const Gemm *g = &batch->first;
    bool is_f64 = g->dtype == F64;
    int type = g->dtype == F16    ? REAL_16
               : g->dtype == BF16 ? REAL_BF16
               : is_f64           ? REAL_64
                                  : REAL_32;
    int status = cublas.multiply(
        cublas.handle, g->b.is_transposed, g->a.is_transposed, g->columns, g->rows, g->inner,
        is_f64 ? (const void *)&twice[1] : &single[1], g->b.first, type, g->b.step, batch->b_step,
        g->a.first, type, g->a.step, batch->a_step, is_f64 ? (const void *)twice : single,
        g->result, is_f64 ? REAL_64 : REAL_32, g->result_step, batch->result_step, batch->count,
        is_f64 ? COMPUTE_64 : COMPUTE_32, ANY_ALGORITHM);
    if (status == ALLOC_FAILED || status == ARCH_MISMATCH)
        return diag_fail_as(x->diag, FAIL_UNAVAILABLE, "the GPU is %s for cuBLAS",
                            status == ALLOC_FAILED ? "out of memory" : "too old");
    char detail[32];
    snprintf(detail, sizeof detail, "status %d", status);
    return status == 0 || execution_crash(x, "cuBLAS failed", detail);
}
