#include "tensor/blas.h"

#include <dlfcn.h>
#include <stddef.h>

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112 };

static struct {
    bool has_looked;
    void (*of_floats)(int order, int turn_a, int turn_b, int m, int n, int k, float alpha,
                      const void *a, int lda, const void *b, int ldb, float beta, void *c, int ldc);
    void (*of_doubles)(int order, int turn_a, int turn_b, int m, int n, int k, double alpha,
                       const void *a, int lda, const void *b, int ldb, double beta, void *c,
                       int ldc);
} blas;

bool blas_is_there(void) {
    void *library = blas.has_looked ? NULL : dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    void (*set_threads)(int) = NULL;
    if (library) {
        *(void **)&blas.of_floats = dlsym(library, "cblas_sgemm");
        *(void **)&blas.of_doubles = dlsym(library, "cblas_dgemm");
        *(void **)&set_threads = dlsym(library, "openblas_set_num_threads");
    }
    if (set_threads)
        set_threads(1);
    if (!blas.has_looked)
        blas.has_looked = true;
    return blas.of_floats && blas.of_doubles;
}

void blas_multiply(const Gemm *g) {
    int turn_a = g->a.is_transposed ? TRANSPOSED : AS_IS,
        turn_b = g->b.is_transposed ? TRANSPOSED : AS_IS;
    if (g->dtype == F32)
        blas.of_floats(ROW_MAJOR, turn_a, turn_b, g->rows, g->columns, g->inner, 1, g->a.first,
                       g->a.step, g->b.first, g->b.step, g->adds ? 1.0F : 0.0F, g->result,
                       g->result_step);
    else
        blas.of_doubles(ROW_MAJOR, turn_a, turn_b, g->rows, g->columns, g->inner, 1, g->a.first,
                        g->a.step, g->b.first, g->b.step, g->adds, g->result, g->result_step);
}
