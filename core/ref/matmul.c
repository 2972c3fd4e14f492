/* matmul.c: matrix products, and their bounds, which are products of absolute values. */
#include "ref/array.h"

#include "base/child.h"
#include "base/parallel.h"
#include "tensor/blas.h"
#include <math.h>

enum { WORTH_BLAS = 1 << 22 };

typedef struct Dims {
    int64_t rows, inner, columns;
} Dims;

static void add_scaled_row(int64_t length, double factor, const double *restrict row,
                           double *restrict sums) {
    enum { LANES = 8 }; /* a fixed count, which a compiler turns into vectors even at -O2 */
    int64_t j = 0;
    for (; j + LANES <= length; j += LANES)
        for (int lane = 0; lane < LANES; lane++)
            sums[j + lane] += factor * row[j + lane];
    for (; j < length; j++)
        sums[j] += factor * row[j];
}

/* c += a b, all row-major. */
static void multiply_add(Dims n, const double *a, const double *b, double *c) {
    if (n.rows * n.inner * n.columns >= WORTH_BLAS && blas_is_there()) {
        blas_multiply(&(Gemm){F64,
                              (int)n.rows,
                              (int)n.columns,
                              (int)n.inner,
                              {(const char *)a, (int)n.inner},
                              {(const char *)b, (int)n.columns},
                              (char *)c,
                              (int)n.columns,
                              true});
        return;
    }
    for (int64_t i = 0; i < n.rows; i++)
        for (int64_t k = 0; k < n.inner; k++)
            add_scaled_row(n.columns, a[i * n.inner + k], b + k * n.columns, c + i * n.columns);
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

/* Products are taken tile by tile, so that their scratch memory is small and stays in the cache. */
enum { TILE = 384 };

static int64_t at_most_a_tile(int64_t size) {
    return size < TILE ? size : TILE;
}

static Matrix tile_of(const Matrix *matrix, int64_t row, int64_t column) {
    Matrix tile = *matrix;
    tile.layout.shape[0] = at_most_a_tile(matrix->layout.shape[0] - row);
    tile.layout.shape[1] = at_most_a_tile(matrix->layout.shape[1] - column);
    tile.layout.offset += row * matrix->layout.strides[0] + column * matrix->layout.strides[1];
    return tile;
}

/* A tile, row-major. The magnitudes and bounds are filled only when bounds are tracked. */
typedef struct Packed {
    double *values, *magnitudes, *bounds;
    bool has_bounds, has_infinity, has_doubtful_sign;
} Packed;

static void pack(const Matrix *tile, bool tracks_bounds, Packed *packed) {
    const Layout *layout = &tile->layout;
    int64_t next = 0;
    packed->has_bounds = packed->has_infinity = packed->has_doubtful_sign = false;
    for (int64_t i = 0; i < layout->shape[0]; i++) {
        int64_t at = layout->offset + i * layout->strides[0];
        for (int64_t j = 0; j < layout->shape[1]; j++, next++, at += layout->strides[1]) {
            Estimate x = store_get(tile->store, at);
            packed->values[next] = x.value.real;
            if (!tracks_bounds)
                continue;
            packed->magnitudes[next] = isfinite(x.value.real) ? fabs(x.value.real) : 0;
            packed->bounds[next] = x.bound;
            packed->has_bounds |= x.bound != 0;
            packed->has_infinity |= isinf(x.value.real) != 0;
            packed->has_doubtful_sign |= x.bound > SIGN_OPEN && fabs(x.value.real) <= x.bound;
        }
    }
}

typedef struct Workspace {
    Packed a, b, sums;
    bool tracks_bounds;
    bool may_flip_infinity; /* one may meet a factor that could be zero, or of either sign */
} Workspace;

static void add_tile_product(Workspace *w, const Matrix *a, const Matrix *b) {
    Dims n = {a->layout.shape[0], a->layout.shape[1], b->layout.shape[1]};
    pack(a, w->tracks_bounds, &w->a);
    pack(b, w->tracks_bounds, &w->b);
    w->may_flip_infinity |= (w->a.has_infinity && w->b.has_doubtful_sign) ||
                            (w->b.has_infinity && w->a.has_doubtful_sign);
    multiply_add(n, w->a.values, w->b.values, w->sums.values);
    if (w->tracks_bounds)
        multiply_add(n, w->a.magnitudes, w->b.magnitudes, w->sums.magnitudes);
    if (w->b.has_bounds) {
        multiply_add(n, w->a.magnitudes, w->b.bounds, w->sums.bounds);
        for (int64_t i = 0; i < n.inner * n.columns; i++)
            w->b.magnitudes[i] += w->b.bounds[i];
    }
    if (w->a.has_bounds)
        multiply_add(n, w->a.bounds, w->b.magnitudes, w->sums.bounds);
}

static void multiply_tile(const Evaluation *e, Workspace *w, const Matrix matrices[3], int64_t row,
                          int64_t column) {
    Matrix result = tile_of(&matrices[2], row, column);
    int64_t inner = matrices[0].layout.shape[1], next = 0;
    for (int64_t i = 0; i < layout_count(&result.layout); i++)
        w->sums.values[i] = w->sums.magnitudes[i] = w->sums.bounds[i] = 0;
    w->may_flip_infinity = false;
    for (int64_t k = 0; k < inner && !interrupt_pending(); k += TILE) {
        Matrix a = tile_of(&matrices[0], row, k), b = tile_of(&matrices[1], k, column);
        add_tile_product(w, &a, &b);
    }
    double of_terms = e->operands[0].dtype == F32 ? e->model->product_error : 0;
    WALK(walk, &result.layout, 1) {
        if (w->may_flip_infinity && !isfinite(w->sums.values[next]))
            w->sums.bounds[next] = INFINITY;
        w->sums.bounds[next] += of_terms * w->sums.magnitudes[next];
        store_set(e->result.store, walk.at[0],
                  estimate_sum(e->model, e->result.dtype, w->sums.values[next], inner + 1,
                               w->sums.magnitudes[next], w->sums.bounds[next]));
        next++;
    }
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

static Packed new_packed(Arena *arena, int64_t rows, int64_t columns) {
    int64_t count = at_most_a_tile(rows) * at_most_a_tile(columns);
    return (Packed){ARENA_NEW(arena, double, count), ARENA_NEW(arena, double, count),
                    ARENA_NEW(arena, double, count)};
}

typedef struct Product {
    const Evaluation *e;
    Dims n;
    Matrix matrices[3];
    int shares; /* of its tiles, one for each thread */
    Workspace *workspaces;
} Product;

static void multiply_share(int64_t share, void *context) {
    const Product *p = context;
    int64_t across = divided_up(p->n.columns, TILE);
    for (int64_t tile = share; across > 0 && tile / across * TILE < p->n.rows; tile += p->shares)
        multiply_tile(p->e, &p->workspaces[share], p->matrices, tile / across * TILE,
                      tile % across * TILE);
}

static void make_workspaces(Product *p, Arena *arena) {
    Dims n = p->n;
    int64_t tiles = divided_up(n.rows, TILE) * divided_up(n.columns, TILE);
    bool is_large = tiles > 1 && n.rows * n.inner * n.columns >= WORTH_BLAS;
    int cores = is_large ? process_core_count() : 1;
    if (is_large)
        blas_is_there();
    p->shares = is_large && tiles < cores ? (int)tiles : cores;
    p->workspaces = ARENA_NEW(arena, Workspace, p->shares);
    for (int i = 0; i < p->shares; i++)
        p->workspaces[i] =
            (Workspace){new_packed(arena, n.rows, n.inner), new_packed(arena, n.inner, n.columns),
                        new_packed(arena, n.rows, n.columns), p->e->result.store->bounds != NULL};
}

bool evaluate_matmul(const Evaluation *e) {
    const Array *arrays[] = {&e->operands[0], &e->operands[1], &e->result};
    Layout batches[] = {e->operands[0].layout, e->operands[1].layout, e->result.layout};
    int rank = batches[0].rank;
    Product p = {
        e, {batches[0].shape[rank - 2], batches[0].shape[rank - 1], batches[1].shape[rank - 1]}};
    ScopedArena arena = {0};
    make_workspaces(&p, &arena);
    for (int k = 0; k < 3; k++)
        batches[k].rank -= 2;
    WALK(walk, batches, 3) {
        for (int k = 0; k < 3; k++)
            p.matrices[k] = matrix_at(arrays[k], walk.at[k]);
        if (dtype_is_integral(e->result.dtype))
            multiply_integers(e, p.n, &p.matrices[0], &p.matrices[1], walk.at[2]);
        else
            parallel_for(p.shares, p.shares, multiply_share, &p);
    }
    return interrupt_check(e->diag);
}
