/* fourier.c: discrete Fourier transforms, as products with a matrix of roots of unity. */
#include "ir/ops/images.h"

#include <math.h>

/* The matrix has this many entries squared. */
enum { LONGEST_TRANSFORM = 4096 };

typedef struct Transform {
    int count, dims[MAX_RANK]; /* the last one is the halved one, if there is any */
    DimSet set;
} Transform;

static Transform transform_of(const Call *c) {
    Transform t = {c->arg[1].count};
    if (dtype_is_half(c->dtype))
        graph_unsupported(c->graph, "tgdb lacks complex numbers of %s", dtype_name(c->dtype));
    require(c, t.count <= c->x[0]->rank, "there are more dims to transform than the tensor has");
    require(c, t.count > 0 || c->variant == 0, "needs a dim to transform");
    require(c, int_arg(c, 2) >= 0 && int_arg(c, 2) <= 2, "there is no such normalization");
    t.set = t.count ? dims_arg(c, 1, c->x[0]) : 0;
    for (int i = 0; i < t.count; i++)
        t.dims[i] = wrap_dim(c, size_fixed(c->arg[1].items[i].size), c->x[0]->rank);
    return t;
}

/* The cosines, or the sines, of k/n turns for each k below n; those that are zero, exactly so.
 * An FFT mixes all of a row in each of its log2(n) stages, so each input may put an error into each
 * output, however small the root between them. The roots carry that error. */
static Value *roots_of_unity(const Value *like, Size n, Prim part) {
    Value *k = t_iota(like->graph, n), *whole = t_size(k, n), *turns = t_cast(k, F64);
    Value *angle = t_muln(t_div(turns, t_size(turns, n)), 2 * M_PI);
    Value *quarters = t_add(t_muln(k, 4), part == P_COS ? whole : t_number(k, 0));
    Value *is_zero = t_eqn(t_binary(P_FMOD, quarters, t_muln(whole, 2)), 0);
    Value *root = t_cast(t_where(is_zero, t_number(angle, 0), t_unary(part, angle)), like->dtype);
    int stages = (int)ceil(log2((double)n.value));
    return t_add(root, zero_with_error(root, root->dtype, 2 * stages));
}

/* Multiplies `dim` of x by the cosines or sines of a transform of length n, with so many results.
 */
static Value *times_roots(Value *x, int dim, Size n, Size results, Prim part) {
    Graph *graph = x->graph;
    graph_require(graph, n.value > 0, "cannot transform an empty dim");
    if (n.value > LONGEST_TRANSFORM)
        graph_unsupported(graph, "tgdb lacks Fourier transforms longer than %d", LONGEST_TRANSFORM);
    Value *products = t_mul(t_unsqueeze(t_iota(graph, x->shape[dim]), 1), t_iota(graph, results));
    Value *powers = t_binary(P_FMOD, products, t_size(products, n));
    Value *matrix = t_gather(roots_of_unity(x, n, part), &powers);
    Value *rows = t_move_dim(x, dim, x->rank - 1);
    Shape shape = value_shape(rows);
    Shape flat = SHAPE(shape_count_in(&shape, dims_below(x->rank - 1)), x->shape[dim]);
    shape.dim[x->rank - 1] = results;
    return t_move_dim(t_reshape(t_matmul(t_reshape(rows, &flat), matrix), &shape), x->rank - 1,
                      dim);
}

static Value *transform_dim(Value *z, int dim, bool is_forward) {
    Size n = z->shape[dim];
    Value *re = t_real(z), *im = t_imag(z);
    Value *re_cos = times_roots(re, dim, n, n, P_COS), *re_sin = times_roots(re, dim, n, n, P_SIN);
    Value *im_cos = times_roots(im, dim, n, n, P_COS), *im_sin = times_roots(im, dim, n, n, P_SIN);
    return is_forward ? t_complex(t_add(re_cos, im_sin), t_sub(im_cos, re_sin))
                      : t_complex(t_sub(re_cos, im_sin), t_add(im_cos, re_sin));
}

/* Eager puts the other dims first and the halved one last, and otherwise follows the input. */
static DimOrder result_order(const Call *c, const Transform *t) {
    DimOrder given = value_order(c->x[0]), order = order_row_major();
    DimSet halved = c->variant ? 1U << t->dims[t->count - 1] : 0;
    const DimSet groups[] = {~t->set, t->set & ~halved, halved};
    for (int group = 0, next = 0; group < COUNT_OF(groups); group++)
        for (int place = 0; place < c->x[0]->rank; place++)
            if (dims_have(groups[group], given.dim[place]))
                order.dim[next++] = given.dim[place];
    return order;
}

static Value *normalized(const Call *c, Value *x, Size points) {
    if (dtype_is_complex(x->dtype))
        return t_complex(normalized(c, t_real(x), points), normalized(c, t_imag(x), points));
    int64_t mode = int_arg(c, 2);
    return mode == 0 ? x : t_div(x, mode == 1 ? t_sqrt(t_size(x, points)) : t_size(x, points));
}

/* How an infinity or a NaN spreads through a signal depends on the algorithm. */
static Value *finish(const Call *c, const Transform *t, Value *x, const Shape *signal) {
    DimOrder order = result_order(c, t);
    x = normalized(c, x, shape_count_in(signal, t->set));
    return t_copy_in_order(t_open_where(has_non_finite(c->x[0], t->set), x), &order);
}

static Value *complex_to_complex(const Call *c) {
    Transform t = transform_of(c);
    Value *z = c->x[0];
    Shape signal = value_shape(z);
    for (int i = 0; i < t.count; i++)
        z = transform_dim(z, t.dims[i], c->arg[3].flag);
    return finish(c, &t, z, &signal);
}

static Size half_of(Size n) {
    return size_offset(size_floordiv(n, size_of(2)), 1);
}

static Value *real_to_complex(const Call *c) {
    Transform t = transform_of(c);
    Value *x = c->x[0];
    Shape signal = value_shape(x);
    int last = t.dims[t.count - 1];
    Size n = x->shape[last], results = c->arg[3].flag ? half_of(n) : n;
    Value *re = times_roots(x, last, n, results, P_COS);
    Value *z = t_complex(re, t_sub(t_number(x, 0), times_roots(x, last, n, results, P_SIN)));
    for (int i = 0; i < t.count - 1; i++)
        z = transform_dim(z, t.dims[i], true);
    return finish(c, &t, z, &signal);
}

/* Each frequency also stands for its mirror image, unless it is its own. */
static Value *complex_to_real(const Call *c) {
    Transform t = transform_of(c);
    Shape signal = value_shape(c->x[0]);
    int last = t.dims[t.count - 1];
    Size n = signal.dim[last] = c->arg[3].size;
    require(c, n.value > 0, "last_dim_size must be above 0");
    require(c, c->x[0]->shape[last].value >= half_of(n).value,
            "last_dim_size is too large for the input");
    Value *z = t_narrow(c->x[0], last, size_of(0), half_of(n));
    for (int i = 0; i < t.count - 1; i++)
        z = transform_dim(z, t.dims[i], false);
    Shape shape = value_shape(z);
    Value *re = t_real(z), *doubled = t_muln(t_positions(c->graph, &shape, last), 2);
    Value *is_own_mirror = t_or(t_eqn(doubled, 0), t_eq(doubled, t_size(doubled, n)));
    Value *copies = t_where(is_own_mirror, t_number(re, 1), t_number(re, 2));
    Value *even = times_roots(t_mul(re, copies), last, n, n, P_COS);
    Value *odd = times_roots(t_mul(t_imag(z), copies), last, n, n, P_SIN);
    return finish(c, &t, t_sub(even, odd), &signal);
}

#define DIMS "(Tensor self, int[] dim, int normalization, "

enum { COMPLEX_ONLY = OP_NO_BOOL | OP_NO_INT | OP_NO_FLOAT, HALVES_A_DIM = 1 };

const OpRow fourier_ops[] = {
    {"_fft_c2c" DIMS "bool forward)", complex_to_complex, COMPLEX_ONLY | OP_OWN_ORDER},
    {"_fft_r2c" DIMS "bool onesided)", real_to_complex, OP_FLOATS_ONLY | OP_OWN_ORDER,
     HALVES_A_DIM},
    {"_fft_c2r" DIMS "int last_dim_size)", complex_to_real, COMPLEX_ONLY | OP_OWN_ORDER,
     HALVES_A_DIM},
    {0},
};
