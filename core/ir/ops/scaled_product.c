/* scaled_product.c: products of minifloats, with scales for the tensors, their lines, or blocks.
 * The second factor is transposed here, so that both are [lines, inner]. */
#include "ir/ops/bits.h"

/* PyTorch's ScalingType and SwizzleType. */
typedef enum { PER_TENSOR, PER_LINE, BY_16, BY_32, BY_128, BY_128_SQUARED } Recipe;
typedef enum { UNSWIZZLED, SWIZZLED_32_4_4 } Swizzle;

enum { LARGE_BLOCK = 128 };

typedef struct Factor {
    Value *numbers;  /* f32, times the scales of their blocks */
    Value *of_lines; /* [1 or lines, 1], or NULL */
} Factor;

static Size blocks_in(Size length, int64_t block) {
    return size_floordiv(size_offset(length, block - 1), size_of(block));
}

static Factor unscaled_factor(const Call *c, int side) {
    require_rank(c, side, 2);
    Value *x = side ? t_transpose(c->x[1], 0, 1) : c->x[0];
    if (dtype_has(x->dtype, PACKED))
        x = t_from_bits(t_merge_last_dims(t_split_fields(t_bits_of(x), 2, 4)),
                        dtypes[x->dtype].unpacked);
    require(c, dtype_is_minifloat(x->dtype), "needs floats of 8 or 4 bits, got %s",
            dtype_name(x->dtype));
    return (Factor){t_widen(x)};
}

static Value *in_shape(const Call *c, Value *scale, Shape shape) {
    require(c, value_count(scale).value == shape_count(&shape).value,
            "the scale %s should have %lld elements", value_type_text(scale),
            (long long)shape_count(&shape).value);
    return t_reshape(scale, &shape);
}

/* cuBLAS keeps tiles of 128 lines by 4 blocks together, with lines that are 32 apart side by side.
 */
static Value *unswizzled(const Call *c, Value *scale, Size lines, Size blocks) {
    Size down = blocks_in(lines, 128), across = blocks_in(blocks, 4), four = size_of(4);
    Value *tiles = in_shape(c, scale, SHAPE(down, across, size_of(32), four, four));
    Shape padded = SHAPE(size_mul(down, size_of(128)), size_mul(across, four));
    return t_reshape(t_permute(tiles, &(DimOrder){{0, 3, 2, 1, 4}}), &padded);
}

/* Each scale `block` times along a dim of a matrix, up to `length`. */
static Value *repeated(const Call *c, Value *scale, int dim, int64_t block, Size length) {
    Size count = blocks_in(length, block);
    require(c, scale->rank == 2 && scale->shape[dim].value >= count.value,
            "the scale %s lacks some blocks of %lld", value_type_text(scale), (long long)block);
    Value *each = t_append_dims(t_move_dim(t_narrow(scale, dim, size_of(0), count), dim, 1), 1);
    Shape shape = SHAPE(each->shape[0], count, size_of(block));
    Value *all = t_narrow(t_merge_last_dims(t_expand(each, &shape)), 1, size_of(0), length);
    return t_move_dim(all, 1, dim);
}

/* A scale of blocks is [lines or their blocks, blocks], unless it is swizzled. */
static void apply_scale(const Call *c, Factor *factor, Value *scale, Recipe recipe,
                        Swizzle swizzle) {
    Size lines = factor->numbers->shape[0], inner = factor->numbers->shape[1];
    require(c, scale->dtype == F32 || dtype_is_minifloat(scale->dtype), "takes no scale in %s",
            dtype_name(scale->dtype));
    scale = t_widen(scale);
    if (recipe <= PER_LINE) {
        scale = in_shape(c, scale, SHAPE(recipe == PER_LINE ? lines : size_of(1), size_of(1)));
        factor->of_lines = factor->of_lines ? t_mul(factor->of_lines, scale) : scale;
        return;
    }
    int64_t block = recipe == BY_16 ? 16 : recipe == BY_32 ? 32 : LARGE_BLOCK;
    if (swizzle == SWIZZLED_32_4_4)
        scale = unswizzled(c, scale, lines, blocks_in(inner, block));
    else if (scale->rank == 1)
        scale = in_shape(c, scale, SHAPE(lines, blocks_in(inner, block)));
    scale = repeated(c, scale, 0, recipe == BY_128_SQUARED ? LARGE_BLOCK : 1, lines);
    factor->numbers = t_mul(factor->numbers, repeated(c, scale, 1, block, inner));
}

static Value *product_of(const Call *c, const Factor factors[2]) {
    Value *sum = t_matmul(factors[0].numbers, t_transpose(factors[1].numbers, 0, 1));
    if (factors[0].of_lines)
        sum = t_mul(sum, factors[0].of_lines);
    if (factors[1].of_lines)
        sum = t_mul(sum, t_transpose(factors[1].of_lines, 0, 1));
    DType dtype = dtype_arg(c, param_place(c, "out_dtype"), c->dtype);
    require(c, dtype_is_float(dtype), "out_dtype must be a float");
    Value *bias = tensor_named(c, "bias");
    if (bias)
        sum = t_add(t_may_round(sum, dtype), t_cast(in_shape(c, bias, SHAPE(sum->shape[1])), F32));
    return t_cast(sum, dtype);
}

static Recipe inferred_recipe(const Value *numbers, const Value *scale) {
    if (scale->dtype != F32)
        return scale->dtype == F8E8M0 ? BY_32 : BY_16;
    if (scale->rank < 2 || size_equal(value_count(scale), size_of(1)))
        return PER_TENSOR;
    if (!size_equal(scale->shape[0], numbers->shape[0]))
        return BY_128_SQUARED;
    return size_equal(scale->shape[1], size_of(1)) ? PER_LINE : BY_128;
}

static Value *scaled_product(const Call *c) {
    if (is_given(c, 5) && dtype_is_minifloat(dtype_arg(c, 6, c->dtype)))
        graph_unsupported(c->graph,
                          "tgdb lacks scale_result, which PyTorch's devices apply differently");
    Factor factors[2];
    for (int side = 0; side < 2; side++) {
        factors[side] = unscaled_factor(c, side);
        Value *scale = c->x[2 + side];
        bool is_plain = scale->dtype == F32;
        scale = side && is_plain && scale->rank == 2 ? t_transpose(scale, 0, 1) : scale;
        apply_scale(c, &factors[side], scale, inferred_recipe(factors[side].numbers, scale),
                    is_plain ? UNSWIZZLED : SWIZZLED_32_4_4);
    }
    return product_of(c, factors);
}

/* cuBLAS takes the scales of square blocks with the inner dim first, padded to a multiple of 4, and
 * Inductor's templates also the other way round. If both fit, the strides tell. */
static bool has_inner_dim_first(const Value *numbers, const Value *scale) {
    bool fits_as_it_is = size_equal(scale->shape[0], blocks_in(numbers->shape[0], LARGE_BLOCK)) &&
                         size_equal(scale->shape[1], blocks_in(numbers->shape[1], LARGE_BLOCK));
    bool is_square = size_equal(scale->shape[0], scale->shape[1]);
    return !fits_as_it_is || (is_square && scale->strides[0].value == 1);
}

static Factor factor_with_recipes(const Call *c, int side) {
    Factor factor = unscaled_factor(c, side);
    Arg scales = c->arg[2 + 3 * side], recipes = c->arg[3 + 3 * side],
        swizzles = c->arg[4 + 3 * side];
    require(c, scales.count > 0 && recipes.count == scales.count, "needs a recipe for each scale");
    for (int level = 0; level < scales.count; level++) {
        Value *scale = scales.items[level].value;
        int64_t recipe = size_fixed(recipes.items[level].size);
        int64_t swizzle = level < swizzles.count ? size_fixed(swizzles.items[level].size) : 0;
        if (recipe < 0 || recipe > BY_128_SQUARED || swizzle < 0 || swizzle > SWIZZLED_32_4_4)
            graph_unsupported(c->graph, "tgdb lacks this recipe or swizzle");
        if (recipe == BY_128_SQUARED && scale->rank == 2 &&
            has_inner_dim_first(factor.numbers, scale))
            scale = t_transpose(scale, 0, 1);
        apply_scale(c, &factor, scale, (Recipe)recipe, (Swizzle)swizzle);
    }
    return factor;
}

static Value *product_with_recipes(const Call *c) {
    Arg dims = arg_named(c, "contraction_dim");
    require(c,
            dims.count == 0 || (dims.count == 2 && wrap_dim(c, dims.items[0].size.value, 2) == 1 &&
                                wrap_dim(c, dims.items[1].size.value, 2) == 0),
            "contraction_dim must be [1, 0]");
    Factor first = factor_with_recipes(c, 0);
    return product_of(c, (Factor[]){first, factor_with_recipes(c, 1)});
}

const OpRow scaled_product_ops[] = {
    {"_scaled_mm(Tensor self, Tensor mat2, Tensor scale_a, Tensor scale_b, Tensor? bias=none, "
     "Tensor? scale_result=none, DType? out_dtype=none, bool use_fast_accum=false)",
     scaled_product},
    {"_scaled_mm_v2(Tensor self, Tensor mat2, Tensor[] scale_a, int[] recipe_a, int[] swizzle_a, "
     "Tensor[] scale_b, int[] recipe_b, int[] swizzle_b, Tensor? bias, DType? out_dtype, "
     "int[] contraction_dim=[], bool use_fast_accum=false)",
     product_with_recipes},
    {0},
};
