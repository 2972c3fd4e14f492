/* resample.c: images at another size, made one dim at a time. */
#include "ir/ops/resample_axis.h"

#include <math.h>

/* A row's variant holds the number of spatial dims, a filter and these flags. */
enum { DIMS = 3, FILTER_SHIFT = 4, EXACT = 4, ANTIALIASED = 8 };

typedef struct Resizing {
    int dims;
    Axis axes[MAX_SPATIAL];
    Shape result;
} Resizing;

static double factor_of(const Call *c, int dim) {
    int dims = c->variant & DIMS, list = param_place(c, "scale_factors");
    if (list >= 0 && !is_given(c, list))
        return 0;
    require(c, list < 0 || c->arg[list].count == dims, "'scale_factors' needs %d numbers", dims);
    Arg factor = list < 0 ? c->arg[c->op->params.count - dims + dim] : c->arg[list].items[dim];
    if (factor.kind == ARG_VALUE)
        graph_unsupported(c->graph, "tgdb lacks scale factors that are computed");
    double number = factor.kind == ARG_NONE ? 0 : number_cast(arg_number(factor), F64).re;
    return number > 0 ? number : 0;
}

static Size scaled_size(const Call *c, Size size, double factor) {
    require(c, factor * (double)size.value <= INT32_MAX, "the scale factor is out of range");
    if (factor == floor(factor))
        return size_mul(size, size_of((int64_t)factor));
    return size_of((int64_t)(factor * (double)size_fixed(size)));
}

static Resizing resizing_of(const Call *c, const Shape *original) {
    Resizing r = {c->variant & DIMS, .result = *original};
    int corners = param_place(c, "align_corners"), factors = param_place(c, "scale_factors");
    require(c, original->rank == r.dims + 2, "needs rank %d", r.dims + 2);
    require(c, factors < 0 || is_given(c, factors) != is_given(c, 1),
            "needs either output_size or scale_factors");
    require(c, !is_given(c, 1) || c->arg[1].count == r.dims, "output_size needs %d numbers",
            r.dims);
    for (int dim = 0; dim < r.dims; dim++) {
        Axis *axis = &r.axes[dim];
        *axis = (Axis){c->graph,
                       (Filter)(c->variant >> FILTER_SHIFT),
                       .aligns_corners = corners >= 0 && c->arg[corners].flag,
                       .is_antialiased = c->variant & ANTIALIASED,
                       .from = original->dim[2 + dim],
                       .factor = factor_of(c, dim)};
        axis->is_centred = axis->filter == NEAREST ? c->variant & EXACT
                                                   : axis->is_antialiased || !axis->aligns_corners;
        axis->to =
            is_given(c, 1) ? c->arg[1].items[dim].size : scaled_size(c, axis->from, axis->factor);
        require(c, axis->from.value > 0 && axis->to.value > 0, "the sizes must be above 0");
        if (axis->is_antialiased && axis->factor > 0 &&
            axis->factor * (double)axis->from.value < 0.5)
            graph_unsupported(c->graph, "tgdb lacks filters that are far wider than the image");
        r.result.dim[2 + dim] = axis->to;
    }
    return r;
}

/* Eager on a CPU ignores the factor of a dim that keeps its size, for all but the plain cubic. */
static bool is_kept(const Axis *axis, DType dtype) {
    return (axis->filter != CUBIC || dtype == U8) && size_equal(axis->from, axis->to);
}

/* Where a kernel reads neighbours with weight 0 and another copies, their infinities spread or
 * not. */
static Value *kept(Value *x, int dim) {
    if (dtype_is_integral(x->dtype))
        return x;
    return t_open_where(has_non_finite(x, 1U << dim), t_any_zero(x));
}

static Value *weighted(const Weights *w, Value *x, int later_dims) {
    Value *terms = t_mul(x, t_append_dims(w->weights, later_dims));
    return t_where(t_append_dims(w->is_read, later_dims), terms, t_number(x, 0));
}

static Value *interpolate(const Axis *axis, Value *x, int dim, DType dtype) {
    Weights w = axis_weights(axis, dtype);
    return t_sum_away(weighted(&w, pick_along(x, dim, w.places), x->rank - 1 - dim), 2U << dim);
}

/* In fixed point, and back to u8 after each dim. */
static Value *interpolate_bytes(const Axis *axis, Value *x, int dim) {
    Value *precision;
    Weights w = axis_fixed_weights(axis, &precision);
    Value *weights = t_append_dims(w.weights, x->rank - 1 - dim);
    Value *sum = t_sum_away(t_mul(t_cast(pick_along(x, dim, w.places), I64), weights), 2U << dim);
    Value *unit = t_cast(t_binary(P_SHL, t_number(sum, 1), precision), F64);
    Value *rounded = t_floor(t_addn(t_div(t_cast(sum, F64), unit), 0.5));
    return t_cast(t_minn(t_maxn(rounded, 0), UINT8_MAX), U8);
}

static Value *resize(const Call *c) {
    Shape original = value_shape(c->x[0]);
    Resizing r = resizing_of(c, &original);
    bool is_nearest = r.axes[0].filter == NEAREST;
    require(c, dtype_is_float(c->dtype) || (c->dtype == U8 && (is_nearest || r.dims == 2)),
            "is not defined for %s", dtype_name(c->dtype));
    require_planes(c, c->x[0], r.dims);
    Value *x = is_nearest ? c->x[0] : t_widen(c->x[0]);
    for (int dim = x->rank - 1; dim >= 2; dim--) {
        const Axis *axis = &r.axes[dim - 2];
        if (is_nearest)
            x = pick_along(x, dim, axis_nearest(axis, c->dtype));
        else if (is_kept(axis, c->dtype))
            x = kept(x, dim);
        else
            x = c->dtype == U8 ? interpolate_bytes(axis, x, dim)
                               : interpolate(axis, x, dim, c->dtype);
    }
    return t_cast(x, c->dtype);
}

static Value *spread_back(const Axis *axis, Value *x, int dim, DType dtype) {
    if (axis->filter == NEAREST)
        return add_along(x, dim, axis_nearest(axis, dtype), axis->from);
    if (axis->filter == LINEAR && !axis->is_antialiased && is_kept(axis, dtype))
        return kept(x, dim);
    Weights w = axis_weights(axis, dtype);
    Value *shares = weighted(&w, t_unsqueeze(x, dim + 1), x->rank - 1 - dim);
    return add_along(shares, dim, w.places, axis->from);
}

static Value *resize_backward(const Call *c) {
    Shape original = shape_arg(c, 2);
    Resizing r = resizing_of(c, &original);
    require_gradient(c, c->x[0], &r.result);
    if (r.axes[0].filter == CUBIC && size_equal(r.axes[0].from, r.axes[0].to) &&
        size_equal(r.axes[1].from, r.axes[1].to))
        return t_copy(c->x[0]); /* whatever the factors */
    Size uses = size_of(1);
    for (int dim = 0; dim < r.dims; dim++)
        uses = size_mul(uses, size_of(axis_most_uses(&r.axes[dim])));
    Value *x = as_summands(c->x[0], c->dtype, size_offset(uses, 1).value);
    for (int dim = 2; dim < x->rank; dim++)
        x = spread_back(&r.axes[dim - 2], x, dim, c->dtype);
    return t_cast(x, c->dtype);
}

#define SCALES_1 "float? scales=none)"
#define SCALES_2 "float? scales_h=none, float? scales_w=none)"
#define SCALES_3 "float? scales_d=none, " SCALES_2
#define CORNERS "bool align_corners, "
#define KIND(filter, flags) ((filter) << FILTER_SHIFT | (flags))

/* An op for n dims of a tensor of that rank, its overload with lists, and its gradient. */
#define RESIZES(name, n, rank, corners, kind, gradient_layout)                                     \
    {name "(Tensor self, int[" #n "] output_size, " corners SCALES_##n, resize, OP_KEEPS_FORMAT,   \
     (kind) | (n)},                                                                                \
        {name ".vec(Tensor input, int[]? output_size, " corners "float[]? scale_factors)", resize, \
         OP_KEEPS_FORMAT, (kind) | (n)},                                                           \
    {                                                                                              \
        name "_backward(Tensor grad_output, int[" #n "] output_size, int[" #rank                   \
             "] input_size, " corners SCALES_##n,                                                  \
            resize_backward, OP_FLOATS_ONLY | (gradient_layout), (kind) | (n)                      \
    }

const OpRow resample_ops[] = {
    RESIZES("upsample_nearest1d", 1, 3, "", KIND(NEAREST, 0), 0),
    RESIZES("upsample_nearest2d", 2, 4, "", KIND(NEAREST, 0), OP_KEEPS_FORMAT),
    RESIZES("upsample_nearest3d", 3, 5, "", KIND(NEAREST, 0), 0),
    RESIZES("_upsample_nearest_exact1d", 1, 3, "", KIND(NEAREST, EXACT), 0),
    RESIZES("_upsample_nearest_exact2d", 2, 4, "", KIND(NEAREST, EXACT), OP_KEEPS_FORMAT),
    RESIZES("_upsample_nearest_exact3d", 3, 5, "", KIND(NEAREST, EXACT), 0),
    RESIZES("upsample_linear1d", 1, 3, CORNERS, KIND(LINEAR, 0), 0),
    RESIZES("upsample_bilinear2d", 2, 4, CORNERS, KIND(LINEAR, 0), OP_KEEPS_FORMAT),
    RESIZES("upsample_trilinear3d", 3, 5, CORNERS, KIND(LINEAR, 0), OP_KEEPS_FORMAT),
    RESIZES("upsample_bicubic2d", 2, 4, CORNERS, KIND(CUBIC, 0), 0),
    RESIZES("_upsample_bilinear2d_aa", 2, 4, CORNERS, KIND(LINEAR, ANTIALIASED), OP_KEEPS_FORMAT),
    RESIZES("_upsample_bicubic2d_aa", 2, 4, CORNERS, KIND(SMOOTH_CUBIC, ANTIALIASED), 0),
    RESIZES("_upsample_lanczos2d_aa", 2, 4, CORNERS, KIND(LANCZOS, ANTIALIASED), 0),
    {0},
};
