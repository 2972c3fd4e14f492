/* distance.c: distances between vectors, ops that rescale by a norm, and their gradients. */
#include "ir/ops/layer.h"

#include <math.h>

static double order_arg(const Call *c) {
    Arg order = arg_named(c, "p");
    if (!arg_is_number(order))
        graph_unsupported(c->graph, "tgdb lacks a norm whose order is computed");
    require(c, order.kind != ARG_COMPLEX, "p must be real");
    return arg_number(order).re;
}

/* It keeps the dims. With none to reduce, each element is its own vector. */
static Value *norm_along(const Call *c, Value *x, double order, DimSet dims) {
    if (!dims)
        return t_squeeze(norm_along(c, t_unsqueeze(x, 0), order, 1), 1);
    Shape list = {0};
    for (int dim = 0; dim < x->rank; dim++)
        if (dims_have(dims, dim))
            list.dim[list.rank++] = size_of(dim);
    return T_CALL(c, "linalg_vector_norm", arg_value(x), arg_float(order),
                  arg_of_sizes(&c->graph->arena, list.dim, list.rank), arg_bool(true));
}

static DimSet last_dim(const Value *x) {
    return dims_below(x->rank) & ~(dims_below(x->rank) >> 1);
}

static Value *dist(const Call *c) {
    Value *difference = T_CALL(c, "sub", c->arg[0], c->arg[1]);
    return T_CALL(c, "linalg_vector_norm", arg_value(difference), arg_float(order_arg(c)));
}

static Value *pairwise_distance(const Call *c) {
    Value *difference = T_CALL(c, "sub", c->arg[0], c->arg[1]);
    Value *moved = T_CALL(c, "add", arg_value(difference), c->arg[3]);
    Value *norm = norm_along(c, moved, order_arg(c), last_dim(moved));
    return c->arg[4].flag ? norm : t_squeeze(norm, last_dim(norm));
}

static Value *cosine_similarity(const Call *c) {
    Shape shape = value_shape(c->x[0]), other = value_shape(c->x[1]);
    require(c, shape_broadcast(&shape, &other, &shape), "the shapes do not broadcast");
    Value *units[2] = {t_expand(c->x[0], &shape), t_expand(c->x[1], &shape)};
    DimSet dims = dims_arg(c, 2, units[0]);
    for (int i = 0; i < COUNT_OF(units); i++) {
        Value *length = t_max(norm_along(c, units[i], 2, dims), scalar_arg(c, 3));
        units[i] = t_step(c, t_div(units[i], t_step(c, length)));
    }
    return t_sum_away(t_step(c, t_mul(units[0], units[1])), dims);
}

/* Each row of `a` less each row of `b`: the last dims are a's rows, b's rows and the features. */
static Value *differences(const Call *c, Value *a, Value *b) {
    require(c, a->rank >= 2 && b->rank >= 2, "needs matrices, or batches of them");
    require(c, a->shape[a->rank - 1].value == b->shape[b->rank - 1].value,
            "the rows of %s and %s differ in length", value_type_text(a), value_type_text(b));
    require_same_dtypes(c, a, b);
    return t_sub(t_unsqueeze(t_widen(a), a->rank - 1), t_unsqueeze(t_widen(b), b->rank - 2));
}

/* Of order 0 and of infinite order, some kernels pass over a NaN. */
static Value *distances(const Call *c, Value *a, Value *b) {
    double order = order_arg(c);
    require(c, order >= 0, "p cannot be negative");
    Value *each = differences(c, a, b);
    DimSet features = last_dim(each);
    if (each->shape[each->rank - 1].value == 0)
        return t_sum_away(each, features);
    Value *norm = norm_along(c, each, order, features);
    if (order == 0 || isinf(order))
        norm = t_open_where(t_reduce(t_is_nan(each), P_MAX, features), norm);
    return t_cast(t_squeeze(norm, features), c->dtype);
}

/* As |a|^2 + |b|^2 - 2ab, which is fast, but loses digits for rows that are close. */
static Value *euclidean_distances(const Call *c) {
    require(c, c->x[0]->rank >= 2 && c->x[1]->rank >= 2, "needs matrices, or batches of them");
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *a = t_widen(c->x[0]), *b = t_widen(c->x[1]), *squares[2];
    for (int i = 0; i < COUNT_OF(squares); i++) {
        Value *x = i ? b : a;
        squares[i] = t_step(c, t_reduce(t_step(c, t_square(x)), P_ADD, last_dim(x)));
    }
    int rows = b->rank - 2, features = b->rank - 1;
    Value *products =
        T_CALL(c, "matmul", arg_value(t_muln(a, -2)), arg_value(t_transpose(b, rows, features)));
    Value *lengths = t_add(squares[0], t_transpose(squares[1], rows, features));
    /* Eager has both squares as further terms of the product's sum. */
    Value *total = t_add(products, t_may_err(lengths, (double)b->shape[features].value));
    return t_cast(t_sqrt(t_maxn(t_step(c, total), 0)), c->dtype);
}

static Value *cdist(const Call *c) {
    enum { BY_SIZE, BY_PRODUCT, DIRECTLY, MOST_DIRECT_ROWS = 25 };
    int64_t mode = is_given(c, 3) ? int_arg(c, 3) : BY_SIZE;
    require(c, mode >= BY_SIZE && mode <= DIRECTLY, "compute_mode must be 0, 1 or 2");
    bool is_large = false;
    for (int i = 0; i < 2; i++)
        is_large |= c->x[i]->rank >= 2 &&
                    size_less(size_of(MOST_DIRECT_ROWS), c->x[i]->shape[c->x[i]->rank - 2]);
    bool uses_product = order_arg(c) == 2 && (mode == BY_PRODUCT || (mode == BY_SIZE && is_large));
    return uses_product ? euclidean_distances(c) : distances(c, c->x[0], c->x[1]);
}

/* How each distance changes with each of its differences. */
static Value *slopes_of(const Call *c, Value *each, Value *distance) {
    double order = order_arg(c);
    Value *sign = t_sub(t_cast(t_gtn(each, 0), each->dtype), t_cast(t_ltn(each, 0), each->dtype));
    if (order == 1)
        return sign;
    if (isinf(order)) /* the distance has the bits of the rounded difference */
        return t_or_zero(t_eq(t_abs(each), distance), sign);
    Value *slope = t_div(each, distance), *is_flat = t_eqn(distance, 0);
    if (order != 2) {
        Value *power = t_number(each, order - 1);
        slope = t_div(t_mul(sign, t_may_err(t_binary(P_POW, t_abs(each), power), 2)),
                      t_binary(P_POW, distance, power));
    }
    return t_or_zero(t_not(order < 1 ? t_or(is_flat, t_eqn(each, 0)) : is_flat), slope);
}

/* The gradient and the distances have an element for each pair of rows. */
static Value *pulls_of(const Call *c, Value *each, Value *gradient, Value *distance) {
    Shape shape = value_shape(each), pairs = shape_from(each->shape, each->rank - 1);
    if (order_arg(c) == 0)
        return t_expand(t_number(each, 0), &shape);
    gradient = t_unsqueeze(t_reshape(t_widen(gradient), &pairs), pairs.rank);
    distance = t_unsqueeze(t_reshape(t_widen(distance), &pairs), pairs.rank);
    return t_mul(gradient, slopes_of(c, each, distance));
}

static Value *cdist_backward(const Call *c) {
    Value *pulls = pulls_of(c, differences(c, c->x[1], c->x[2]), c->x[0], c->x[4]);
    Shape shape = value_shape(c->x[1]);
    if (value_count(pulls).value == 0) /* then eager does not broadcast the batches */
        return t_filled(c->graph, c->dtype, &shape, 0);
    return t_cast(t_sum_away(pulls, last_dim(pulls) >> 1), c->dtype);
}

/* The pairs of different rows, each once, in row-major order. */
typedef struct Pairs {
    Size count;
    Value *places; /* a square; its diagonal has the spare place `count` */
    Value *is_diagonal, *is_upper;
} Pairs;

static Pairs pairs_of(const Call *c, int index) {
    require_rank(c, index, 2);
    Size rows = c->x[index]->shape[0];
    Value *column = t_iota(c->graph, rows), *row = t_unsqueeze(column, 1);
    Value *low = t_min(row, column), *high = t_max(row, column);
    Value *left_out = t_divn(t_mul(t_addn(low, 1), t_addn(low, 2)), 2);
    Value *place = t_sub(t_add(t_mul(low, t_size(low, rows)), high), left_out);
    Pairs p = {size_floordiv(size_mul(rows, size_offset(rows, -1)), size_of(2))};
    p.is_diagonal = t_eq(row, column);
    p.is_upper = t_lt(row, column);
    p.places = t_where(p.is_diagonal, t_size(place, p.count), place);
    return p;
}

static Value *pdist(const Call *c) {
    Pairs p = pairs_of(c, 0);
    Value *square = t_or_zero(p.is_upper, distances(c, c->x[0], c->x[0]));
    Shape room = SHAPE(size_offset(p.count, 1));
    Value *listed = t_scatter(t_expand(t_number(square, 0), &room), &p.places, square, P_ADD, 3);
    return t_narrow(listed, 0, size_of(0), p.count);
}

static Value *as_square(const Pairs *p, Value *listed) {
    return t_gather(t_pad(listed, 0, size_of(0), size_of(1), t_number(listed, 0)), &p->places);
}

static Value *pdist_backward(const Call *c) {
    Pairs p = pairs_of(c, 1);
    Shape list = SHAPE(p.count);
    Value *gradient = as_square(&p, tensor_of_shape(c, "grad", &list));
    Value *distance = as_square(&p, tensor_of_shape(c, "pdist", &list));
    Value *pulls = pulls_of(c, differences(c, c->x[1], c->x[1]), gradient, distance);
    return t_cast(t_sum_away(t_or_zero(t_unsqueeze(t_not(p.is_diagonal), 2), pulls), 2), c->dtype);
}

static DimSet all_dims_but(const Call *c, const Value *x) {
    return dims_below(x->rank) & ~(1U << dim_arg(c, param_place(c, "dim"), x));
}

static Value *renorm(const Call *c) {
    Value *x = t_widen(c->x[0]);
    require(c, order_arg(c) > 0, "p must be positive");
    require(c, !arg_is_number(c->arg[3]) || arg_number(c->arg[3]).re >= 0,
            "maxnorm cannot be negative");
    require(c, x->rank >= 2, "needs at least two dims, got %s", value_type_text(c->x[0]));
    Value *norm = norm_along(c, x, order_arg(c), all_dims_but(c, x));
    Value *limit = scalar_in(c, c->arg[3], norm->dtype);
    Value *factor = t_where(t_gt(norm, limit), t_div(limit, t_addn(norm, 1e-7)), t_number(norm, 1));
    return t_cast(t_mul(x, t_cast(t_step(c, factor), x->dtype)), c->dtype);
}

static Shape one_per_slice(const Call *c, const Value *x) {
    Shape shape = value_shape(x);
    return shape_with_ones(&shape, all_dims_but(c, x));
}

static Value *weight_norm(const Call *c) {
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *direction = t_widen(c->x[0]);
    Shape slices = one_per_slice(c, direction), given = value_shape(c->x[1]);
    Value *norm = norm_along(c, direction, 2, all_dims_but(c, direction));
    Value *factor = t_div(t_reshape(t_widen(c->x[1]), &slices), norm);
    yield(c, t_cast(t_mul(direction, factor), c->dtype));
    return t_reshape(norm, &given);
}

static Value *weight_norm_backward(const Call *c) {
    Shape shape = value_shape(c->x[1]), slices = one_per_slice(c, c->x[1]);
    Value *gradient = tensor_of_shape(c, "grad_w", &shape), *direction = t_widen(c->x[1]);
    Value *norm = t_reshape(t_widen(c->x[3]), &slices);
    Value *factor = t_div(t_reshape(t_widen(c->x[2]), &slices), norm);
    Value *dot = t_reduce(t_mul(gradient, direction), P_ADD, all_dims_but(c, direction));
    Value *of_length = t_div(dot, norm), *along = t_div(t_mul(factor, of_length), norm);
    yield(c, t_cast(t_sub(t_mul(factor, gradient), t_mul(along, direction)), c->dtype));
    return t_cast(t_reshape_as(of_length, c->x[2]), c->dtype);
}

#define TWO "Tensor x1, Tensor x2"

const OpRow distance_ops[] = {
    {"dist(Tensor self, Tensor other, Scalar p=2)", dist, OP_NO_BOOL},
    {"pairwise_distance(" TWO ", float p=2.0, float eps=1e-06, bool keepdim=false)",
     pairwise_distance, OP_NO_BOOL},
    {"cosine_similarity(" TWO ", int dim=1, float eps=1e-08)", cosine_similarity,
     OP_PROMOTES | OP_FLOATS_ONLY},
    {"cdist(" TWO ", float p=2.0, int? compute_mode=none)", cdist, OP_FLOATS_ONLY},
    {"_cdist_forward(" TWO ", float p, int? compute_mode)", cdist, OP_FLOATS_ONLY},
    {"_euclidean_dist(" TWO ")", euclidean_distances, OP_FLOATS_ONLY},
    {"_cdist_backward(Tensor grad, " TWO ", float p, Tensor cdist)", cdist_backward,
     OP_FLOATS_ONLY},
    {"pdist(Tensor self, float p=2.0)", pdist, OP_FLOATS_ONLY},
    {"_pdist_forward(Tensor self, float p=2.0)", pdist, OP_FLOATS_ONLY},
    {"_pdist_backward(Tensor grad, Tensor self, float p, Tensor pdist)", pdist_backward,
     OP_FLOATS_ONLY},
    {"renorm(Tensor self, Scalar p, int dim, Scalar maxnorm)", renorm,
     OP_NO_BOOL | OP_NO_INT | OP_IN_PLACE},
    {"_weight_norm_interface(Tensor v, Tensor g, int dim=0)", weight_norm, OP_FLOATS_ONLY},
    {"_weight_norm_interface_backward(Tensor grad_w, Tensor saved_v, Tensor saved_g, "
     "Tensor saved_norms, int dim)",
     weight_norm_backward, OP_FLOATS_ONLY},
    {0},
};
