/* weight_product.c: products of floats with weights of 8 or 4 bits, and the packing of those.
 * A weight is [outputs, inner] before it is packed. */
#include "ir/ops/bits.h"

#include <stdlib.h>

static Value *times_weights(const Call *c, Value *weights) {
    require_rank(c, 0, 2);
    return t_matmul(t_widen(c->x[0]), t_transpose(weights, 0, 1));
}

/* A compiler may round the sums before it scales them. */
static Value *product_with_bytes(const Call *c) {
    require_rank(c, 1, 2);
    require_rank(c, 2, 1);
    require(c, c->x[1]->dtype == I8 && size_equal(c->x[1]->shape[0], c->x[2]->shape[0]),
            "needs i8 weights, and a scale for each of their rows");
    DType wide = dtype_arithmetic(c->dtype);
    Value *sums = t_may_round(times_weights(c, t_cast(c->x[1], wide)), c->dtype);
    return t_cast(t_mul(sums, t_cast(c->x[2], wide)), c->dtype);
}

/* Each group of the inner dim has a scale and a zero, for each output. */
static Value *product_with_nibbles(const Call *c, Value *nibbles) {
    Size outputs = nibbles->shape[0], inner = nibbles->shape[1], group = c->arg[2].size;
    Value *pairs = c->x[3];
    require(c, group.value > 0 && inner.value % group.value == 0,
            "qGroupSize must divide the inner size");
    Size groups = size_floordiv(inner, group);
    Shape wanted = SHAPE(groups, outputs, size_of(2)), own = value_shape(pairs);
    require(c, shape_equal(&own, &wanted), "qScaleAndZeros must have the shape %s",
            shape_text(c->graph, &wanted));
    require_same_dtypes(c, c->x[0], pairs);
    pairs = t_transpose(t_widen(pairs), 0, 1);
    Shape by_group = SHAPE(outputs, groups, group);
    Value *centred = t_reshape(t_cast(t_subn(nibbles, 8), pairs->dtype), &by_group);
    Value *weights = t_add(t_mul(centred, t_narrow(pairs, 2, size_of(0), size_of(1))),
                           t_narrow(pairs, 2, size_of(1), size_of(1)));
    return t_cast(times_weights(c, t_may_round(t_copy(t_merge_last_dims(weights)), c->dtype)),
                  c->dtype);
}

/* How PyTorch packs on this processor: in panels of so many outputs, which lie [inner, outputs].
 * In a whole panel, a byte may pair outputs that are half a panel apart, and not neighbours. */
typedef struct Panels {
    int64_t width;
    bool pairs_halves;
} Panels;

static Panels panels_of_this_processor(void) {
#ifdef __x86_64__
    const char *wish = getenv("ATEN_CPU_CAPABILITY");
    bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
    if (wish ? str_equal(wish, "avx512") : has_avx512)
        return (Panels){64, true};
    return (Panels){32, wish ? str_equal(wish, "avx2") : __builtin_cpu_supports("avx2") != 0};
#else
    return (Panels){16, false};
#endif
}

/* Of some panels of one width, between [outputs, inner] nibbles and [outputs, inner / 2] bytes. */
static Value *repacked_panels(Value *x, int64_t width, bool pairs_halves, bool packs) {
    Size count = size_of(x->shape[0].value / width), half = size_of(width / 2), two = size_of(2);
    Size inner = packs ? x->shape[1] : size_mul(x->shape[1], two);
    DimOrder order = pairs_halves ? (DimOrder){{0, 3, 2, 1}} : (DimOrder){{0, 3, 1, 2}};
    Shape plain = pairs_halves ? SHAPE(count, two, half, inner) : SHAPE(count, half, two, inner);
    Shape bytes = SHAPE(count, inner, half);
    Shape result = SHAPE(x->shape[0], packs ? size_floordiv(inner, two) : inner);
    return t_reshape(packs ? t_join_fields(t_permute(t_reshape(x, &plain), &order), 4)
                           : t_unpermute(t_split_fields(t_reshape(x, &bytes), 2, 4), &order),
                     &result);
}

static Value *repacked_for_cpu(const Call *c, Value *x, bool packs) {
    Panels panels = panels_of_this_processor();
    int64_t outputs = size_fixed(x->shape[0]), rest = outputs % panels.width;
    require(c, outputs > 0 && outputs % 16 == 0, "the weight's rows must be a multiple of 16");
    Value *parts[2];
    int count = 0;
    if (outputs > rest)
        parts[count++] = repacked_panels(t_narrow(x, 0, size_of(0), size_of(outputs - rest)),
                                         panels.width, panels.pairs_halves, packs);
    if (rest > 0)
        parts[count++] = repacked_panels(t_narrow(x, 0, size_of(outputs - rest), size_of(rest)),
                                         rest, false, packs);
    return count == 1 ? parts[0] : t_cat(parts, count, 0);
}

static Value *pack_for_cpu(const Call *c) {
    require_rank(c, 0, 2);
    require(c, c->dtype == I32 && c->x[0]->shape[1].value % 2 == 0,
            "needs i32 weights with an even inner size");
    Value *nibbles = t_cast(c->x[0], I64);
    Value *bytes = repacked_for_cpu(
        c, t_open_where(t_or(t_ltn(nibbles, 0), t_gtn(nibbles, 15)), nibbles), true);
    return t_cast(bytes, U8);
}

static Value *product_for_cpu(const Call *c) {
    require_rank(c, 1, 2);
    require(c, c->x[1]->dtype == U8, "needs packed u8 weights");
    return product_with_nibbles(c, repacked_for_cpu(c, t_bits_of(c->x[1]), false));
}

/* On a GPU, a warp reads words for 8 outputs, 4 lanes each. A word's nibbles come from 32 places of
 * the inner dim: first 4 even ones, 8 apart, and then the odd ones after them. This order leads
 * from [tiles of outputs, output, turn, word, eighth, lane, parity] to that. */
static const DimOrder gpu_order = {{0, 2, 1, 5, 3, 6, 4}};

static Shape gpu_dims(Size tiles, Size turns, Size words) {
    return SHAPE(tiles, size_of(8), turns, words, size_of(4), size_of(4), size_of(2));
}

/* It is given bytes with the first weight of each pair in the high half. */
static Value *pack_for_gpu(const Call *c) {
    require_rank(c, 0, 2);
    int64_t words = int_arg(c, 1) / 2;
    Size outputs = c->x[0]->shape[0], bytes = c->x[0]->shape[1];
    require(c, c->dtype == U8 && (words == 1 || words == 2 || words == 4),
            "needs u8 weights, and 2, 4 or 8 tiles");
    if (outputs.value % 8 || bytes.value % (16 * words))
        graph_unsupported(c->graph, "tgdb lacks weights that do not fill whole tiles");
    Value *both = t_append_dims(t_bits_of(c->x[0]), 1);
    Value *nibbles = t_cat((Value *[]){t_divn(both, 16), t_andn(both, 15)}, 2, 2);
    Shape dims = gpu_dims(size_floordiv(outputs, size_of(8)),
                          size_floordiv(bytes, size_of(16 * words)), size_of(words));
    Shape packed = SHAPE(dims.dim[0], dims.dim[2], size_of(32), dims.dim[3], size_of(8));
    return t_cast(
        t_join_fields(t_reshape(t_permute(t_reshape(nibbles, &dims), &gpu_order), &packed), 4),
        I32);
}

static Value *product_for_gpu(const Call *c) {
    require_rank(c, 1, 4);
    const Size *own = c->x[1]->shape;
    require(c, c->x[1]->dtype == I32 && own[2].value == 32, "needs packed i32 weights");
    Shape dims = gpu_dims(own[0], own[1], own[3]), packed = dims;
    for (int dim = 0; dim < dims.rank; dim++)
        packed.dim[dim] = dims.dim[gpu_order.dim[dim]];
    Value *nibbles = t_reshape(t_split_fields(t_bits_of(c->x[1]), 8, 4), &packed);
    Shape weights = SHAPE(shape_count_in(&dims, dims_below(2)),
                          shape_count_in(&dims, dims_below(7) & ~dims_below(2)));
    return product_with_nibbles(c, t_reshape(t_unpermute(nibbles, &gpu_order), &weights));
}

#define NIBBLE_PRODUCT "(Tensor self, Tensor mat2, int qGroupSize, Tensor qScaleAndZeros)"

const OpRow weight_product_ops[] = {
    {"_weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales)", product_with_bytes,
     OP_FLOATS_ONLY},
    {"_convert_weight_to_int4pack(Tensor self, int innerKTiles)", pack_for_gpu},
    {"_convert_weight_to_int4pack_for_cpu(Tensor self, int innerKTiles)", pack_for_cpu},
    {"_weight_int4pack_mm" NIBBLE_PRODUCT, product_for_gpu, OP_FLOATS_ONLY},
    {"_weight_int4pack_mm_for_cpu" NIBBLE_PRODUCT, product_for_cpu, OP_FLOATS_ONLY},
    {0},
};
