/* grouped_product.c: a product for each group, as in a mixture of experts. `offs` has the groups'
 * ends along a dim of the factors that are matrices. The second factor is transposed here, so that
 * both end in [lines, inner]. */
#include "ir/define.h"

typedef struct Groups {
    Value *starts, *ends; /* i64 vectors */
    Size count;
} Groups;

static Groups groups_along(const Call *c, Size length) {
    Value *offs = tensor_named(c, "offs");
    require(c, offs && offs->rank == 1 && offs->dtype == I32 && offs->shape[0].value > 0,
            "needs the groups' ends in an i32 vector 'offs'");
    Value *ends = t_cast(offs, I64);
    Value *starts = t_pad(ends, 0, size_of(1), size_of(-1), t_number(ends, 0));
    ends = t_check(ends, t_and(t_le(starts, ends), t_le(ends, t_size(ends, length))),
                   "the groups' ends must rise, and lie within the matrix");
    return (Groups){starts, ends, offs->shape[0]};
}

static Value *picked(Value *vector, Value *places) {
    return t_gather(vector, &places);
}

static Value *clamped(Value *places, Size length) {
    return t_min(t_maxn(places, 0), t_size(places, size_offset(length, -1)));
}

/* For each of so many places, the first group that ends after it, or else the last. */
static Value *owners(Value *ends, Size places) {
    Value *has_ended = t_le(ends, t_unsqueeze(t_iota(ends->graph, places), 1));
    return clamped(t_sum_away(t_cast(has_ended, I64), 1U << 1), ends->shape[0]);
}

/* x[places], for places of any rank. */
static Value *slices_at(Value *x, Value *places) {
    Shape shape = value_shape(places);
    for (int dim = 1; dim < x->rank; dim++)
        shape.dim[shape.rank++] = x->shape[dim];
    Value *indices[MAX_RANK] = {t_append_dims(places, x->rank - 1)};
    for (int dim = 1; dim < x->rank; dim++)
        indices[dim] = t_positions(x->graph, &shape, places->rank + dim - 1);
    return t_gather(x, indices);
}

/* The groups' sizes are data, so each is cut into tiles of the mean size. There are then fewer than
 * twice as many tiles as groups. Nothing is written to the lines behind the last group. */
static Value *product_of_ragged_lines(const Call *c, Value *matrix, Value *batch) {
    Size lines = matrix->shape[0];
    Groups g = groups_along(c, lines);
    require(c, size_equal(g.count, batch->shape[0]),
            "needs an offset for each matrix of the batch");
    if (size_equal(lines, size_of(0)))
        return t_matmul(matrix, t_transpose(t_select(batch, 0, size_of(0)), 0, 1));
    Size height = size_floordiv(size_add(lines, size_offset(g.count, -1)), g.count);
    Size tiles = size_offset(size_mul(g.count, size_of(2)), -1);
    Value *step = t_size(g.ends, height);
    Value *counts = t_div(t_add(t_sub(g.ends, g.starts), t_subn(step, 1)), step);
    Value *tile_ends = t_scan(counts, P_ADD, 0), *of_tile = owners(tile_ends, tiles);
    Value *shifts = t_sub(t_mul(t_sub(tile_ends, counts), step), g.starts); /* from line to slot */
    Shape all = SHAPE(tiles, height);
    Value *slots = t_reshape(t_iota(c->graph, shape_count(&all)), &all);
    Value *sources = clamped(t_sub(slots, t_unsqueeze(picked(shifts, of_tile), 1)), lines);
    Value *products =
        t_matmul(slices_at(matrix, sources), t_transpose(slices_at(batch, of_tile), 1, 2));
    Shape flat = SHAPE(shape_count(&all), batch->shape[1]);
    Value *numbers = t_iota(c->graph, lines);
    Value *places = clamped(t_add(numbers, picked(shifts, owners(g.ends, lines))), flat.dim[0]);
    Value *is_behind = t_ge(numbers, t_select(g.ends, 0, size_offset(g.count, -1)));
    Value *sums = slices_at(t_reshape(products, &flat), places);
    return t_open_where(t_unsqueeze(is_behind, 1), sums);
}

/* Each group is a whole product, with zeros in place of the other groups' terms. */
static Value *products_of_ragged_inner(const Call *c, Value *a, Value *b) {
    Groups g = groups_along(c, a->shape[1]);
    int count = (int)size_fixed(g.count);
    Value **products = ARENA_NEW(&c->graph->arena, Value *, count), *zero = t_number(a, 0);
    require(c, size_equal(a->shape[1], b->shape[1]), "the inner sizes differ");
    Value *places = t_iota(c->graph, a->shape[1]);
    for (int group = 0; group < count; group++) {
        Value *is_own = t_and(t_ge(places, t_select(g.starts, 0, size_of(group))),
                              t_lt(places, t_select(g.ends, 0, size_of(group))));
        Value *left = t_where(is_own, a, zero), *right = t_where(is_own, b, zero);
        products[group] = t_unsqueeze(t_matmul(left, t_transpose(right, 0, 1)), 0);
    }
    return t_cat(products, count, 0);
}

static Value *grouped(const Call *c, Value *a, Value *b) {
    require(c, !tensor_named(c, "bias"), "takes no bias");
    require_same_dtypes(c, a, b);
    if (a->rank == 3 && b->rank == 3) {
        require(c, !tensor_named(c, "offs"), "takes no offsets for two batches");
        return t_matmul(a, t_transpose(b, 1, 2));
    }
    if (a->rank == 3)
        return t_transpose(product_of_ragged_lines(c, b, a), 0, 1);
    return b->rank == 3 ? product_of_ragged_lines(c, a, b) : products_of_ragged_inner(c, a, b);
}

static Value *factor(const Call *c, int side) {
    Value *x = c->x[side];
    require(c, x->rank == 2 || x->rank == 3, "needs matrices, or batches of them");
    return side ? t_transpose(x, x->rank - 2, x->rank - 1) : x;
}

static Value *grouped_product(const Call *c) {
    Value *a = factor(c, 0);
    return t_cast(grouped(c, a, factor(c, 1)), dtype_arg(c, 4, c->dtype));
}

static Value *scales_of_lines(const Call *c, Value *scale, Shape lines) {
    if (scale->dtype != F32)
        graph_unsupported(c->graph, "tgdb lacks the scales of blocks in a grouped product");
    require(c, value_count(scale).value == shape_count(&lines).value,
            "the scale %s should have the shape %s", value_type_text(scale),
            shape_text(c->graph, &lines));
    return t_reshape(scale, &lines);
}

/* Where the inner dim is the ragged one, each group has scales of its own. */
static Value *scaled_by_lines(const Call *c, Value *const scales[2]) {
    Value *factors[2];
    bool has_ragged_inner = c->x[0]->rank == 2 && c->x[1]->rank == 2;
    for (int side = 0; side < 2; side++) {
        Value *x = factor(c, side);
        require(c, dtype_is_minifloat(x->dtype), "needs floats of 8 bits, got %s",
                dtype_name(x->dtype));
        factors[side] = t_widen(x);
        if (!has_ragged_inner)
            factors[side] =
                t_mul(factors[side],
                      t_append_dims(
                          scales_of_lines(c, scales[side], shape_from(x->shape, x->rank - 1)), 1));
    }
    Value *sums = grouped(c, factors[0], factors[1]);
    for (int side = 0; has_ragged_inner && side < 2; side++) {
        Value *own = scales_of_lines(c, scales[side], SHAPE(sums->shape[0], sums->shape[1 + side]));
        sums = t_mul(sums, t_unsqueeze(own, 2 - side));
    }
    return t_cast(sums, dtype_arg(c, param_place(c, "out_dtype"), BF16));
}

static Value *scaled_grouped_product(const Call *c) {
    require(c, !tensor_named(c, "scale_result"), "takes no scale_result");
    return scaled_by_lines(c, &c->x[2]);
}

static Value *grouped_product_with_recipes(const Call *c) {
    enum { PER_LINE = 1 };
    Value *scales[2];
    for (int side = 0; side < 2; side++) {
        Arg own = c->arg[2 + 3 * side], recipes = c->arg[3 + 3 * side];
        if (own.count != 1 || recipes.count != 1 || recipes.items[0].size.value != PER_LINE ||
            arg_named(c, "contraction_dim").count > 0)
            graph_unsupported(c->graph, "tgdb has only the scales of lines in a grouped product");
        scales[side] = own.items[0].value;
    }
    return scaled_by_lines(c, scales);
}

const OpRow grouped_product_ops[] = {
    {"_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=none, Tensor? bias=none, "
     "DType? out_dtype=none)",
     grouped_product, OP_FLOATS_ONLY},
    {"_scaled_grouped_mm(Tensor self, Tensor mat2, Tensor scale_a, Tensor scale_b, "
     "Tensor? offs=none, Tensor? bias=none, Tensor? scale_result=none, DType? out_dtype=none, "
     "bool use_fast_accum=false)",
     scaled_grouped_product},
    {"_scaled_grouped_mm_v2(Tensor self, Tensor mat2, Tensor[] scale_a, int[] recipe_a, "
     "int[] swizzle_a, Tensor[] scale_b, int[] recipe_b, int[] swizzle_b, Tensor? offs=none, "
     "Tensor? bias=none, DType? out_dtype=none, int[] contraction_dim=[], "
     "bool use_fast_accum=false)",
     grouped_product_with_recipes},
    {0},
};
