/* patches.c: ops that move the elements of images between the spatial dims and the channels. */
#include "ir/ops/sliding.h"

static Sliding patches_of(const Call *c, const Value *image) {
    Sliding s = {2};
    for (int i = 1; i < c->op->params.count; i++)
        require(c, c->arg[i].count == 2, "'%s' needs 2 numbers", c->op->params.items[i].name);
    sliding_arg(c, "kernel_size", 2, 1, NULL, s.kernel);
    sliding_read(c, &s, NULL);
    sliding_count(c, &s, image, false);
    return s;
}

static Value *im2col(const Call *c) {
    Value *x = c->x[0];
    require_planes(c, x, 2);
    Sliding s = patches_of(c, x);
    Value *windows = sliding_swap(&s, sliding_windows(&s, x, t_number(x, 0)));
    Shape shape = shape_from(x->shape, x->rank - 1);
    shape.dim[x->rank - 3] = size_mul(x->shape[x->rank - 3], size_mul(s.kernel[0], s.kernel[1]));
    shape.dim[x->rank - 2] = size_mul(s.count[0], s.count[1]);
    return t_reshape(windows, &shape);
}

static Value *col2im(const Call *c) {
    Value *x = c->x[0];
    Shape plane = {2};
    require_planes(c, x, 1);
    sliding_arg(c, "output_size", 2, 0, NULL, plane.dim);
    Sliding s = patches_of(c, zeros_of(x, &plane));
    Size rows = x->shape[x->rank - 2], places = size_mul(s.kernel[0], s.kernel[1]);
    require(c, rows.value % places.value == 0, "the kernel's size does not divide the rows");
    require(c, x->shape[x->rank - 1].value == size_mul(s.count[0], s.count[1]).value,
            "needs a column for each window");
    Shape shape = shape_from(x->shape, x->rank - 2);
    const Size own[] = {size_floordiv(rows, places), s.kernel[0], s.kernel[1], s.count[0],
                        s.count[1]};
    for (int i = 0; i < COUNT_OF(own); i++)
        shape.dim[shape.rank++] = own[i];
    Value *windows = t_reshape(as_summands(x, c->dtype, sliding_overlap(&s)), &shape);
    return t_cast(sliding_fold(&s, sliding_swap(&s, windows), plane.dim), c->dtype);
}

static Size shuffle_factor(const Call *c) {
    require(c, c->x[0]->rank >= 3, "needs at least 3 dims");
    require(c, c->arg[1].size.value > 0 && c->arg[1].size.value <= INT32_MAX,
            "'%s' is out of range", c->op->params.items[1].name);
    return c->arg[1].size;
}

static Size divided(const Call *c, Size size, Size divisor, const char *what) {
    require(c, size.value % divisor.value == 0, "'%s' does not divide the %s evenly",
            c->op->params.items[1].name, what);
    return size_floordiv(size, divisor);
}

/* Splits the last three dims into five, permutes those, and merges them into three again. */
static Value *regroup(Value *x, const Shape *split, const DimOrder *order, const Shape *merged) {
    Shape own = value_shape(x), batched = SHAPE(shape_count_in(&own, dims_below(x->rank - 3)));
    DimOrder batched_order = order_row_major();
    for (int dim = 0; dim < split->rank; dim++) {
        batched.dim[batched.rank++] = split->dim[dim];
        batched_order.dim[1 + dim] = 1 + order->dim[dim];
    }
    Shape result = resized_shape(x, 3, merged->dim);
    return t_reshape(t_permute(t_reshape(x, &batched), &batched_order), &result);
}

static Value *pixel_shuffle(const Call *c) {
    Size factor = shuffle_factor(c);
    const Size *image = c->x[0]->shape + c->x[0]->rank - 3;
    Size channels = divided(c, image[0], size_mul(factor, factor), "channels");
    Shape split = SHAPE(channels, factor, factor, image[1], image[2]);
    Shape merged = SHAPE(channels, size_mul(image[1], factor), size_mul(image[2], factor));
    return regroup(c->x[0], &split, &(DimOrder){{0, 3, 1, 4, 2}}, &merged);
}

static Value *pixel_unshuffle(const Call *c) {
    Size factor = shuffle_factor(c);
    const Size *image = c->x[0]->shape + c->x[0]->rank - 3;
    Size height = divided(c, image[1], factor, "height");
    Size width = divided(c, image[2], factor, "width");
    if (value_count(c->x[0]).value == 0 && factor.value > 1) /* eager's devices differ in shape */
        graph_unsupported(c->graph, "tgdb lacks this op for empty tensors");
    Shape split = SHAPE(image[0], height, factor, width, factor);
    Shape merged = SHAPE(size_mul(image[0], size_mul(factor, factor)), height, width);
    return regroup(c->x[0], &split, &(DimOrder){{0, 2, 4, 1, 3}}, &merged);
}

static Value *channel_shuffle(const Call *c) {
    Value *x = c->x[0];
    Size groups = shuffle_factor(c);
    Shape split = SHAPE(x->shape[0], groups, divided(c, x->shape[1], groups, "channels"),
                        value_count_in(x, ~dims_below(2)));
    return t_reshape_as(t_transpose(t_reshape(x, &split), 1, 2), x);
}

#define PATCHES "int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride)"

const OpRow patches_ops[] = {
    {"im2col(Tensor self, " PATCHES, im2col, OP_NO_INT},
    {"col2im(Tensor self, int[2] output_size, " PATCHES, col2im, OP_NO_INT},
    {"pixel_shuffle(Tensor self, int upscale_factor)", pixel_shuffle, OP_KEEPS_FORMAT},
    {"pixel_unshuffle(Tensor self, int downscale_factor)", pixel_unshuffle, OP_KEEPS_FORMAT},
    {"channel_shuffle(Tensor self, int groups)", channel_shuffle, OP_KEEPS_FORMAT},
    {"native_channel_shuffle = channel_shuffle"},
    {0},
};
