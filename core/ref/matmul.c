/* matmul.c: matrix products, and their bounds, which are products of absolute values. */
#include "ref/array.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

typedef struct Dims {
    int64_t rows, inner, columns;
} Dims;

typedef void Dgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha,
                   const double *a, int lda, const double *b, int ldb, double beta, double *c,
                   int ldc);

/* Opened on first need: most graphs are too small to repay starting its threads. */
static Dgemm *blas_dgemm(void) {
    static Dgemm *dgemm;
    static bool has_looked;
    if (!has_looked) {
        void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
        *(void **)&dgemm = library ? dlsym(library, "cblas_dgemm") : NULL;
        has_looked = true;
    }
    return dgemm;
}

/* c += a b, all row-major. */
static void multiply_add(Dims n, const double *restrict a, const double *restrict b,
                         double *restrict c) {
    enum { ROW_MAJOR = 101, AS_IS = 111, WORTH_BLAS = 1 << 22 };
    bool fits_blas = n.rows <= INT_MAX && n.inner <= INT_MAX && n.columns <= INT_MAX;
    if (fits_blas && (double)n.rows * (double)n.inner * (double)n.columns >= WORTH_BLAS &&
        blas_dgemm()) {
        blas_dgemm()(ROW_MAJOR, AS_IS, AS_IS, (int)n.rows, (int)n.columns, (int)n.inner, 1, a,
                     (int)n.inner, b, (int)n.columns, 1, c, (int)n.columns);
        return;
    }
    for (int64_t i = 0; i < n.rows && !interrupt_pending(); i++)
        for (int64_t k = 0; k < n.inner; k++)
            for (int64_t j = 0; j < n.columns; j++)
                c[i * n.columns + j] += a[i * n.inner + k] * b[k * n.columns + j];
}

typedef struct Matrix {
    const Store *store;
    Layout layout;
} Matrix;

static Matrix matrix_at(const Array *array, int64_t offset) {
    const Layout *all = &array->layout;
    int rows = all->rank - 2;
    return (Matrix){array->store,
                    {2,
                     {all->shape[rows], all->shape[rows + 1]},
                     {all->strides[rows], all->strides[rows + 1]},
                     offset}};
}

typedef enum { VALUES, MAGNITUDES, BOUNDS, REACHES } Aspect;

/* Returns whether any element is not zero. */
static bool pack(const Matrix *matrix, Aspect aspect, double *packed) {
    bool has_any = false;
    WALK(walk, &matrix->layout, 1) {
        Estimate x = store_get(matrix->store, walk.at[0]);
        double magnitude = isfinite(x.value.real) ? fabs(x.value.real) : 0;
        *packed = (const double[]){x.value.real, magnitude, x.bound, magnitude + x.bound}[aspect];
        has_any |= *packed++ != 0;
    }
    return has_any;
}

typedef struct Workspace {
    Dims n;
    double *a, *b, *total, *magnitude, *carried;
} Workspace;

static void add_product(const Workspace *w, const Matrix *a, Aspect of_a, const Matrix *b,
                        Aspect of_b, double *into) {
    if ((of_a == BOUNDS && !a->store->bounds) || (of_b == BOUNDS && !b->store->bounds))
        return;
    bool has_a = pack(a, of_a, w->a), has_b = pack(b, of_b, w->b);
    if ((has_a && has_b) || of_a == VALUES)
        multiply_add(w->n, w->a, w->b, into);
}

static void multiply_floats(const Evaluation *e, const Workspace *w, const Matrix *a,
                            const Matrix *b, int64_t first) {
    int64_t count = w->n.rows * w->n.columns;
    for (int64_t i = 0; i < count; i++)
        w->total[i] = w->magnitude[i] = w->carried[i] = 0;
    add_product(w, a, VALUES, b, VALUES, w->total);
    if (e->result.store->bounds) {
        add_product(w, a, MAGNITUDES, b, MAGNITUDES, w->magnitude);
        add_product(w, a, BOUNDS, b, REACHES, w->carried);
        add_product(w, a, MAGNITUDES, b, BOUNDS, w->carried);
    }
    for (int64_t i = 0; i < count; i++)
        store_set(e->result.store, first + i,
                  estimate_sum(e->model, e->result.dtype, w->total[i], w->n.inner + 1,
                               w->magnitude[i], w->carried[i]));
}

static void multiply_integers(const Evaluation *e, Dims n, const Matrix *a, const Matrix *b,
                              int64_t first) {
    DType dtype = e->result.dtype;
    for (int64_t i = 0; i < n.rows * n.columns; i++) {
        int64_t row = a->layout.offset + i / n.columns * a->layout.strides[0];
        int64_t column = b->layout.offset + i % n.columns * b->layout.strides[1];
        Fold sum = fold_start(P_ADD, dtype);
        for (int64_t k = 0; k < n.inner; k++)
            fold_add(e->model, &sum,
                     estimate_arithmetic(e->model, P_MUL, dtype,
                                         store_get(a->store, row + k * a->layout.strides[1]),
                                         store_get(b->store, column + k * b->layout.strides[0])));
        store_set(e->result.store, first + i, fold_result(e->model, &sum));
    }
}

bool evaluate_matmul(const Evaluation *e) {
    Layout batches[] = {e->operands[0].layout, e->operands[1].layout, e->result.layout};
    int rank = batches[0].rank;
    Dims n = {batches[0].shape[rank - 2], batches[0].shape[rank - 1], batches[1].shape[rank - 1]};
    int64_t results = n.rows * n.columns;
    double *memory =
        mem_try_alloc((size_t)((n.rows + n.columns) * n.inner + 3 * results), sizeof(double));
    if (!memory)
        return diag_fail(e->diag, "not enough memory for the product");
    Workspace w = {n, memory, memory + n.rows * n.inner};
    w.total = w.b + n.inner * n.columns;
    w.magnitude = w.total + results;
    w.carried = w.magnitude + results;
    for (int k = 0; k < 3; k++)
        batches[k].rank -= 2;
    WALK(walk, batches, 3) {
        Matrix a = matrix_at(&e->operands[0], walk.at[0]),
               b = matrix_at(&e->operands[1], walk.at[1]);
        if (dtype_is_integral(e->result.dtype))
            multiply_integers(e, n, &a, &b, walk.at[2]);
        else
            multiply_floats(e, &w, &a, &b, walk.at[2]);
    }
    free(memory);
    return interrupt_check(e->diag);
}
