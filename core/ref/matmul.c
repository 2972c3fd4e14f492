/* matmul.c: matrix products, and their bounds, which need products of absolute values. They are
 * taken tile by tile, so that their scratch memory is small. */
#include "base/child.h"
#include "base/parallel.h"
#include "ref/jobs/tile.h"
#include "ref/primitives.h"
#include "tensor/blas.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WORTH_BLAS = 1 << 22, LOOKS_AT_PEAK = 4 };

typedef struct Dims {
    int64_t batch, rows, columns, inner;
} Dims;

typedef struct Operand {
    Array array; /* [batch..., lines, inner], so the second factor is transposed */
    bool has_bounds;
    bool is_packed_by_line; /* else the inner dim is the outer one */
    Memory lines;
} Operand;

typedef struct Product {
    const Evaluation *e;
    Engine *engine;
    Operand factors[2];
    Dims all, tile;
    Finish finish;
    bool uses_library;
    int workers;
    Memory *workspaces;
    atomic_llong next_tile;
} Product;

static int64_t at_most(int64_t size, int64_t most) {
    return size < most ? size : most;
}

static int64_t at_least(int64_t size, int64_t least) {
    return size > least ? size : least;
}

/* Inside a tile, the host's jobs stay on their worker's thread. */
static void run_in_tile(const Product *p, JobKind kind, const void *job, size_t size,
                        int64_t count) {
    engine_run(p->engine, (Job){kind, job, size, divided_up(count, p->engine->kind->span),
                                p->workers > 1 ? 0 : count});
}

/* `at` is where the tile starts, and `size` what it holds. */
static void pack(const Product *p, int side, Dims at, Dims size, Pack *job) {
    const Operand *factor = &p->factors[side];
    Array part = factor->array;
    Layout *layout = &part.layout;
    int lines = layout->rank - 2, inner = lines + 1;
    int64_t sizes[] = {side ? size.columns : size.rows, size.inner};
    int64_t strides[] = {layout->strides[lines], layout->strides[inner]};
    layout->offset += (side ? at.columns : at.rows) * strides[0] + at.inner * strides[1];
    for (int k = 0; k < 2; k++) {
        layout->shape[lines + k] = sizes[factor->is_packed_by_line ? k : 1 - k];
        layout->strides[lines + k] = strides[factor->is_packed_by_line ? k : 1 - k];
    }
    job->view = array_view(&part, layout);
    job->view.bounds = factor->has_bounds ? job->view.bounds : NULL;
    job->space = space_of(layout, (int64_t *[]){job->view.strides}, 1);
    job->span = p->engine->kind->span;
    job->first = at.batch * sizes[0] * sizes[1];
    job->count = size.batch * sizes[0] * sizes[1];
    run_in_tile(p, JOB_PACK, job, sizeof *job, job->count);
}

/* One worker's scratch memory, in its parts. */
typedef struct Workspace {
    Pack packs[2];
    Tile sums;
    int64_t count; /* of doubles in all */
} Workspace;

static double *reserve(Workspace *w, double *start, bool is_needed, int64_t count) {
    int64_t before = w->count;
    w->count += is_needed ? divided_up(count, 32) * 32 : 0;
    return is_needed && start ? start + before : NULL;
}

static Workspace workspace_at(const Product *p, double *start) {
    Workspace w = {0};
    Dims t = p->tile;
    bool tracks = p->e->context->tracks_bounds;
    for (int side = 0; side < 2; side++) {
        int64_t count = t.batch * (side ? t.columns : t.rows) * t.inner;
        w.packs[side].values = reserve(&w, start, true, count);
        w.packs[side].magnitudes = reserve(&w, start, tracks, count);
        w.packs[side].bounds = reserve(&w, start, p->factors[side].has_bounds, count);
    }
    int64_t count = t.batch * t.rows * t.columns;
    w.sums.totals = reserve(&w, start, true, count);
    w.sums.magnitudes = reserve(&w, start, tracks, count);
    w.sums.peaks = reserve(&w, start, tracks, count);
    w.sums.carried =
        reserve(&w, start, p->factors[0].has_bounds || p->factors[1].has_bounds, count);
    return w;
}

/* Does nothing if a factor is NULL. Gives whether the sums hold something now. */
static bool multiply(const Product *p, Dims size, const double *a, const double *b, double *sums,
                     bool adds) {
    if (a && b)
        p->engine->kind->multiply(
            p->engine, &(Products){size.batch, size.rows, size.columns, size.inner, a, b,
                                   !p->factors[0].is_packed_by_line,
                                   p->factors[1].is_packed_by_line, sums, adds, p->uses_library});
    return adds || (a && b);
}

static void add_slice(const Product *p, Workspace *w, Dims at, Dims size) {
    Pack *a = &w->packs[0], *b = &w->packs[1];
    bool adds = at.inner > 0;
    pack(p, 0, at, size, a);
    pack(p, 1, at, size, b);
    multiply(p, size, a->values, b->values, w->sums.totals, adds);
    multiply(p, size, a->magnitudes, b->magnitudes, w->sums.magnitudes, adds);
    adds = multiply(p, size, a->bounds, b->magnitudes, w->sums.carried, adds);
    adds = multiply(p, size, a->magnitudes, b->bounds, w->sums.carried, adds);
    multiply(p, size, a->bounds, b->bounds, w->sums.carried, adds);
}

static void finish_tile(const Product *p, const Tile *sums, Dims at) {
    Finish job = p->finish;
    int64_t first_row = at.batch * p->all.rows + at.rows;
    job.tile = *sums;
    job.first = first_row * p->all.columns + at.columns;
    if (job.of_rows) {
        job.of_rows += first_row;
        job.of_columns += at.batch * p->all.columns + at.columns;
    }
    int64_t lines = sums->batch * sums->rows;
    engine_run(p->engine,
               (Job){JOB_FINISH, &job, sizeof job, lines * divided_up(sums->columns, sums->span),
                     p->workers > 1 ? 0 : lines * sums->columns});
}

static void multiply_tile(const Product *p, Workspace *w, Dims at) {
    Dims all = p->all, t = p->tile;
    Dims size = {at_most(all.batch - at.batch, t.batch), at_most(all.rows - at.rows, t.rows),
                 at_most(all.columns - at.columns, t.columns)};
    Tile *sums = &w->sums;
    *sums = (Tile){size.batch,   size.rows,        size.columns,  p->engine->kind->span,
                   sums->totals, sums->magnitudes, sums->carried, sums->peaks};
    for (; at.inner < all.inner && !interrupt_pending(); at.inner += t.inner) {
        size.inner = at_most(all.inner - at.inner, t.inner);
        if (at.inner > 0 && sums->peaks) {
            run_in_tile(p, JOB_PEAK, sums, sizeof *sums, size.batch * size.rows * size.columns);
            sums->has_peaks = true;
        }
        add_slice(p, w, at, size);
    }
    finish_tile(p, sums, at);
}

static Dims tile_counts(const Product *p) {
    return (Dims){divided_up(p->all.batch, p->tile.batch), divided_up(p->all.rows, p->tile.rows),
                  divided_up(p->all.columns, p->tile.columns)};
}

static void work_on_tiles(int64_t worker, void *context) {
    Product *p = context;
    Workspace w = workspace_at(p, (double *)p->workspaces[worker].start);
    Dims n = tile_counts(p);
    for (int64_t next; (next = p->next_tile++) < n.batch * n.rows * n.columns;)
        multiply_tile(p, &w,
                      (Dims){next / n.columns / n.rows * p->tile.batch,
                             next / n.columns % n.rows * p->tile.rows,
                             next % n.columns * p->tile.columns});
}

static int64_t even_part(int64_t size, int64_t most) {
    return divided_up(size, divided_up(size, most));
}

static void plan_tiles(Product *p) {
    const EngineKind *kind = p->engine->kind;
    Dims all = p->all;
    bool is_long = all.inner > LONG_PRODUCT && p->e->context->tracks_bounds;
    Dims t = {1, even_part(all.rows, kind->tile.rows), even_part(all.columns, kind->tile.columns),
              even_part(all.inner, at_most(kind->tile.inner,
                                           divided_up(all.inner, is_long ? LOOKS_AT_PEAK : 1)))};
    int64_t largest = at_least(at_least(t.rows, t.columns) * t.inner, t.rows * t.columns);
    t.batch = even_part(all.batch, at_least(kind->tile.elements / largest, 1));
    p->tile = t;
    Dims n = tile_counts(p);
    double work = (double)(all.batch * all.rows * all.columns) * (double)all.inner;
    bool is_large = work >= WORTH_BLAS || all.batch * all.columns * all.inner >= WORTH_BLAS / 32;
    p->uses_library = kind->is_remote || (is_large && blas_is_there());
    p->workers = is_large && !kind->is_remote
                     ? (int)at_most(n.batch * n.rows * n.columns, process_core_count())
                     : 1;
}

static bool describe_lines(const Product *p, Operand *factor, bool lie_side_by_side) {
    const Layout *layout = &factor->array.layout;
    int inner = layout->rank - 1;
    Describe job = {rows_along(&factor->array, 1U << inner),
                    .unit = unit_for(&p->finish.model, p->e->dtype)};
    int64_t count = job.rows.starts.count, items = count, width = layout->shape[inner - 1];
    job.rows.view.bounds = factor->has_bounds ? job.rows.view.bounds : NULL;
    if (lie_side_by_side && width >= LANES) {
        job.side_by_side = width;
        job.rows.along = (Space){2, {p->all.inner, LANES}, p->all.inner * LANES};
        job.rows.view.strides[0] = layout->strides[inner];
        job.rows.view.strides[1] = layout->strides[inner - 1];
        items = count / width * divided_up(width, LANES);
    }
    factor->lines = engine_allocate(p->engine, count, sizeof(Line), p->e->diag);
    job.lines = (Line *)factor->lines.start;
    if (job.lines)
        engine_run(p->engine, (Job){JOB_DESCRIBE, &job, sizeof job, items, layout_count(layout)});
    return job.lines != NULL;
}

/* A factor is packed as it lies in memory, if a library can take that. */
static bool prepare_factor(Product *p, int side) {
    Operand *factor = &p->factors[side];
    const Layout *layout = &factor->array.layout;
    int inner = layout->rank - 1;
    bool lies_by_line =
        layout->strides[inner] <= layout->strides[inner - 1] || layout->shape[inner - 1] == 1;
    factor->is_packed_by_line = p->uses_library ? lies_by_line : side == 0;
    /* A library reads what was stored. A product with a vector may be fused with its producer. */
    bool is_library_call = p->all.rows > 1 && p->all.columns > 1 && p->all.inner > 32;
    const Store *store = factor->array.store;
    factor->has_bounds = store->has_bounds && !(store->holds_doubts && is_library_call);
    return !p->e->context->tracks_bounds || describe_lines(p, factor, !lies_by_line);
}

static DType half_among_operands(const Node *node) {
    VEC_EACH(operand, node->operands)
        if (dtype_is_half((*operand)->dtype))
            return (*operand)->dtype;
    return F32;
}

/* How many terms tensor cores add up before a library moves their total into an f32. Only products
 * of minifloats have the flag. */
static double short_run_of(const Node *node) {
    for (int i = 0; i < node->op->params.count; i++)
        if (str_equal(node->op->params.items[i].name, "use_fast_accum"))
            return node->args[i].flag ? INFINITY : 128;
    return 0;
}

/* Many roundings of one term add up like a random walk. */
static ProductModel product_model(const Product *p, const Leeway roundings[2]) {
    const int64_t least_split = 256;
    const RefOptions *options = p->e->options;
    DType half = half_among_operands(p->e->op);
    bool is_half = dtype_is_half(half), is_f32 = p->e->dtype == F32;
    ProductModel model = {is_f32 && !is_half ? options->product_error : 0};
    model.truncation = is_f32 && (is_half || model.jitter > 0);
    if (is_half && options->uses_gpu_libraries && p->all.inner >= least_split)
        model.split_rounding = two_to_the(-dtypes[half].precision);
    if (is_f32 && options->uses_gpu_libraries && strstr(p->e->op->op->name, "conv"))
        model.jitter += 0x1p-16;
    if (options->uses_gpu_libraries)
        model.short_run = short_run_of(p->e->op);
    for (int side = 0; side < 2; side++) {
        double count = (double)roundings[side].roundings;
        if (count > 0)
            model.jitter +=
                fmin(count, 3 * sqrt(count)) * two_to_the(-dtypes[roundings[side].dtype].precision);
    }
    return model;
}

static bool multiply_all(Product *p) {
    const Evaluation *e = p->e;
    plan_tiles(p);
    if (!prepare_factor(p, 0) || !prepare_factor(p, 1))
        return false;
    p->finish.of_rows = (const Line *)p->factors[0].lines.start;
    p->finish.of_columns = (const Line *)p->factors[1].lines.start;
    p->workspaces = mem_alloc((size_t)p->workers * sizeof(Memory));
    bool ok = true;
    for (int i = 0; ok && i < p->workers; i++) {
        p->workspaces[i] =
            engine_allocate(p->engine, workspace_at(p, NULL).count, sizeof(double), e->diag);
        ok = p->workspaces[i].start != NULL;
    }
    if (ok)
        parallel_for(p->workers, p->workers, work_on_tiles, p);
    for (int i = 0; i < p->workers; i++)
        engine_release(p->engine, &p->workspaces[i]);
    free(p->workspaces);
    return ok && interrupt_check(e->diag);
}

static Dims dims_of(const Evaluation *e) {
    const Layout *a = &e->operands[0].layout;
    Layout batch = *a;
    batch.rank -= 2;
    return (Dims){layout_count(&batch), a->shape[batch.rank], e->shape.shape[batch.rank + 1],
                  a->shape[batch.rank + 1]};
}

static Array transposed(Array matrices) {
    const Layout *old = &matrices.layout;
    Layout turned = *old;
    for (int dim = old->rank - 2, other = dim + 1; dim < old->rank; dim++, other--) {
        turned.shape[dim] = old->shape[other];
        turned.strides[dim] = old->strides[other];
    }
    return (Array){matrices.dtype, turned, matrices.store};
}

Store *evaluate_matmul(const Evaluation *e) {
    Context *context = e->context;
    Product p = {e, context->engine, .all = dims_of(e)};
    if (p.all.inner == 0 || layout_count(&e->shape) == 0)
        return store_of_constant(context, e->dtype, &e->shape, (Estimate){{0}, SIGN_OPEN}, e->diag);
    Leeway roundings[2];
    ScopedArray a = array_before_roundings(&e->operands[0], &roundings[0], e->diag);
    ScopedArray b = a.store ? array_before_roundings(&e->operands[1], &roundings[1], e->diag) : a;
    ScopedArray result = b.store ? result_array(e, p.engine, true) : b;
    if (!result.store)
        return NULL;
    Layout flat = store_shape(result.store);
    p.factors[0].array = a;
    p.factors[1].array = transposed(b);
    p.finish = (Finish){.model = context->model,
                        .product = product_model(&p, roundings),
                        .dtype = e->dtype,
                        .all_rows = p.all.rows,
                        .all_columns = p.all.columns,
                        .all = {1, {result.store->count}, result.store->count},
                        .result = array_view(&(Array){e->dtype, flat, result.store}, &flat)};
    context->model.draws += (uint64_t)result.store->count;
    bool ok = multiply_all(&p);
    for (int side = 0; side < 2; side++)
        engine_release(p.engine, &p.factors[side].lines);
    return ok ? store_share(result.store) : NULL;
}

bool evaluate_integer_matmul(const Evaluation *e, const Array *result) {
    Array factors[] = {e->operands[0], transposed(e->operands[1])};
    Layout starts[] = {factors[0].layout, factors[1].layout, result->layout};
    int columns = e->shape.rank - 1, rows = columns - 1;
    int64_t inner = starts[0].shape[columns],
            steps[] = {starts[0].strides[columns], starts[1].strides[columns]};
    starts[0].shape[columns] = e->shape.shape[columns];
    starts[0].strides[columns] = 0;
    starts[1].strides[columns] = starts[1].strides[rows];
    starts[1].strides[rows] = 0;
    ErrorModel *model = &e->context->model;
    WALK(walk, starts, 3) {
        Fold sum = fold_start(P_ADD, e->dtype);
        for (int64_t k = 0; k < inner; k++)
            fold_add(model, &sum,
                     estimate_arithmetic(model, P_MUL, e->dtype,
                                         store_get(factors[0].store, walk.at[0] + k * steps[0]),
                                         store_get(factors[1].store, walk.at[1] + k * steps[1])));
        store_set(result->store, walk.at[2], fold_result(model, &sum));
    }
    return true;
}
