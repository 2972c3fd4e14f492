/* embedding.c: bags of embeddings, and the gradients of embeddings. The results of embedding_bag
 * that only its gradient reads differ between devices; their shapes here are the CPU's. */
#include "ir/ops/layer.h"

#include <math.h>

typedef enum { BAG_SUM, BAG_MEAN, BAG_MAX } BagMode;

static BagMode mode_arg(const Call *c) {
    int64_t mode = int_arg(c, param_place(c, "mode"));
    require(c, mode >= BAG_SUM && mode <= BAG_MAX, "the mode is 0 (sum), 1 (mean) or 2 (max)");
    return (BagMode)mode;
}

static Value *integers_named(const Call *c, const char *name) {
    Value *x = tensor_named(c, name);
    require(c, x->dtype == I64 || x->dtype == I32, "'%s' must be i64 or i32", name);
    return t_cast(x, I64);
}

static Value *vector_named(const Call *c, const char *name) {
    require_rank(c, param_place(c, name), 1);
    return integers_named(c, name);
}

static Size padding_index(const Call *c) {
    return param_place(c, "padding_idx") < 0 ? size_of(-1) : arg_named(c, "padding_idx").size;
}

static Value *is_not_padding(const Call *c, Value *indices) {
    return t_not(t_eq(indices, t_size(indices, padding_index(c))));
}

static Value *column(Value *vector) {
    return t_unsqueeze(vector, 1);
}

static Value *rows_at(Value *table, Value *places) {
    return t_gather(table, (Value *[]){column(places), t_iota(table->graph, table->shape[1])});
}

/* A table of `count` rows that starts as `first`, with each of `rows` combined in at its place. */
static Value *collected(Value *rows, Value *places, Size count, Prim combine, double first) {
    Shape shape = SHAPE(count, rows->shape[1]);
    Value *table = t_expand(t_number(rows, first), &shape);
    if (count.value == 0 || rows->shape[1].value == 0)
        return table;
    Value *columns = t_iota(rows->graph, rows->shape[1]);
    return t_scatter(table, (Value *[]){column(places), columns}, rows, combine, 1);
}

/* A column with the number of places that name each row. */
static Value *tally(Value *places, Value *is_counted, Size count) {
    return collected(column(t_cast(is_counted, I64)), places, count, P_ADD, 0);
}

/* The bag of each index. The last bag reaches to the end. */
static Value *bags_of(Value *offsets, Size bag_count, Size index_count) {
    Value *starts = t_narrow(offsets, 0, size_of(0), bag_count);
    Value *opened = tally(starts, t_eq(starts, starts), size_offset(index_count, 1));
    Value *opened_so_far =
        t_scan(t_narrow(t_flatten(opened), 0, size_of(0), index_count), P_ADD, 0);
    return t_subn(opened_so_far, 1);
}

typedef struct Bags {
    Value *indices, *is_counted, *bag; /* a vector each, along the indices */
    Value *sizes;                      /* a column */
    Size count;
} Bags;

static Value *times_sample_weights(const Call *c, Value *rows) {
    Shape shape = SHAPE(rows->shape[0]);
    Value *weights = tensor_of_shape(c, "per_sample_weights", &shape);
    if (!weights)
        return rows;
    require(c, mode_arg(c) == BAG_SUM, "per_sample_weights need the mode 0 (sum)");
    require_same_dtypes(c, c->x[0], tensor_named(c, "per_sample_weights"));
    return t_may_round(t_mul(rows, column(weights)), c->dtype);
}

/* The place of the first index in each bag for which `holds`, or else `none`. */
static Value *first_in_bag(const Bags *b, Value *holds, Value *none) {
    Value *places = t_where(holds, column(t_addresses(b->indices)), none);
    return t_min(collected(places, b->bag, b->count, P_MIN, INT32_MAX), none);
}

/* The index of the first largest element; 0 for an empty bag. Only a larger one replaces the bag's
 * first, so a NaN wins there and nowhere else. */
static Value *indices_of_largest(const Bags *b, Value *rows) {
    Value *lowest = t_number(rows, -INFINITY), *none = t_size(b->bag, b->indices->shape[0]);
    Value *is_counted = column(b->is_counted), *is_nan = t_is_nan(rows);
    Value *competes = t_and(is_counted, t_not(is_nan));
    Value *largest = collected(t_where(competes, rows, lowest), b->bag, b->count, P_MAX, -INFINITY);
    Value *best = first_in_bag(b, t_and(competes, t_eq(rows, rows_at(largest, b->bag))), none);
    Value *first = first_in_bag(b, is_counted, none);
    Value *first_nan = first_in_bag(b, t_and(is_counted, is_nan), none);
    Value *place = t_where(t_eq(first, first_nan), first, best);
    return t_gather(t_pad(b->indices, 0, size_of(0), size_of(1), t_number(none, 0)), &place);
}

/* Where eager sums the rows directly, it leaves out the bag of each index. Other strides stop that,
 * and lowering changes strides, so the length is then kept with the node as a found size. */
static Size length_of_bag_list(const Call *c, const Value *bag) {
    if (mode_arg(c) != BAG_SUM || c->dtype == F64 || !size_is_negative(padding_index(c)))
        return bag->shape[0];
    const Value *weights = tensor_named(c, "per_sample_weights");
    bool is_direct = c->x[0]->strides[1].value == 1 && (!weights || weights->strides[0].value == 1);
    if (c->found->sizes.count == 0 && (is_direct || c->graph->is_lowered))
        return size_of(0);
    Value *length = t_size(bag, bag->shape[0]);
    return found_size(c, &length);
}

static Bags bags_by_args(const Call *c) {
    Value *offsets = vector_named(c, "offsets");
    Bags b = {vector_named(c, "indices"), .count = offsets->shape[0]};
    if (arg_named(c, "include_last_offset").flag)
        b.count = size_offset(b.count, -1);
    require(c, b.count.value >= 0, "include_last_offset needs at least one offset");
    if (b.count.value > 0) {
        Value *start = t_select(offsets, 0, size_of(0));
        offsets = t_check(offsets, t_eqn(start, 0), "the first bag must start at offset 0");
    }
    b.is_counted = is_not_padding(c, b.indices);
    b.bag = bags_of(offsets, b.count, b.indices->shape[0]);
    b.sizes = tally(b.bag, b.is_counted, b.count);
    return b;
}

/* The variant is true for the op that expects no gradient. */
static Value *embedding_bag(const Call *c) {
    require_rank(c, 0, 2);
    BagMode mode = mode_arg(c);
    Bags b = bags_by_args(c);
    Value *table = c->x[0], *rows = times_sample_weights(c, t_widen(rows_at(table, b.indices)));
    Value *sizes = t_flatten(b.sizes), *winners, *result;
    if (mode == BAG_MAX && value_count(table).value > 0 && b.count.value > 0) {
        winners = indices_of_largest(&b, rows);
        Value *picked = t_gather(table, (Value *[]){winners, t_iota(c->graph, table->shape[1])});
        result = t_or_zero(t_gtn(b.sizes, 0), picked);
    } else {
        result = collected(t_or_zero(column(b.is_counted), rows), b.bag, b.count, P_ADD, 0);
        Shape shape = value_shape(result);
        winners = mode == BAG_MAX ? t_filled(c->graph, I64, &shape, 0) : sizes;
    }
    if (mode == BAG_MEAN)
        result = t_div(t_may_round(result, c->dtype), t_cast(t_maxn(b.sizes, 1), result->dtype));
    if (mode == BAG_SUM) {
        Shape unused = SHAPE(c->variant ? c->x[2]->shape[0] : b.count);
        sizes = winners = t_unspecified(c->graph, I64, &unused);
    }
    DType of_indices = dtype_promote(c->x[1]->dtype, c->x[2]->dtype);
    Size known = length_of_bag_list(c, b.bag);
    yield(c, t_cast(result, c->dtype));
    yield(c, t_cast(t_narrow(b.bag, 0, size_of(0), known), of_indices));
    yield(c, t_cast(sizes, of_indices));
    return t_cast(t_copy(winners), of_indices);
}

/* Shortens the rows that the indices name to a norm of at most max_norm. */
static Value *embedding_renorm(const Call *c) {
    require_rank(c, 0, 2);
    Value *table = c->x[0], *indices = t_flatten(integers_named(c, "indices"));
    Value *from_end = t_add(indices, t_size(indices, table->shape[0]));
    Value *places = t_where(t_ltn(indices, 0), from_end, indices);
    Value *is_named = t_gtn(tally(places, t_eq(places, places), table->shape[0]), 0);
    Value *norm = t_widen(
        T_CALL(c, "linalg_vector_norm", arg_value(table), c->arg[3], arg_int(1), arg_bool(true)));
    Value *limit = scalar_arg(c, 2), *factor = t_div(limit, t_addn(norm, 1e-7));
    Value *shortened = t_mul(t_widen(table), t_may_round(factor, c->dtype));
    return t_where(t_and(is_named, t_gt(norm, limit)), t_cast(shortened, c->dtype), table);
}

/* The gradient of the table, from that of the row that each index picked. */
static Value *spread_over_table(const Call *c, Value *rows, Value *indices) {
    Size count = arg_named(c, "num_weights").size;
    require(c, count.value > 0 || (count.value == 0 && indices->shape[0].value == 0),
            "num_weights leaves no row for the indices to name");
    Value *is_counted = is_not_padding(c, indices), *places = t_or_zero(is_counted, indices);
    Value *terms = t_or_zero(column(is_counted), rows);
    bool is_scaled = arg_named(c, "scale_grad_by_freq").flag;
    if (count.value == 0 || (!is_scaled && !dtype_is_half(c->dtype)))
        return collected(terms, places, count, P_ADD, 0);
    Value *uses = t_maxn(rows_at(tally(places, is_counted, count), places), 1);
    if (is_scaled)
        terms = t_mul(terms, t_step(c, t_reciprocal(t_cast(uses, terms->dtype))));
    /* On a CPU, a row that is used again is added to in its own dtype. */
    terms = t_where(t_gtn(uses, 1), t_narrow_terms(terms, c->dtype, indices->shape[0]), terms);
    return collected(terms, places, count, P_ADD, 0);
}

static Value *embedding_backward(const Call *c) {
    require(c, c->x[0]->rank == c->x[1]->rank + 1, "needs a row of the gradient for each index");
    Value *indices = t_flatten(integers_named(c, "indices"));
    Shape shape = SHAPE(indices->shape[0], c->x[0]->shape[c->x[0]->rank - 1]);
    return t_cast(spread_over_table(c, t_widen(t_reshape(c->x[0], &shape)), indices), c->dtype);
}

/* The gradient of each index's bag. */
static Value *gradient_by_index(const Call *c, const Value *indices, Value **bag) {
    require_rank(c, 0, 2);
    *bag = vector_named(c, "offset2bag");
    if ((*bag)->shape[0].value == 0 && tensor_named(c, "offsets")) {
        Value *offsets = vector_named(c, "offsets");
        *bag = bags_of(offsets, c->x[0]->shape[0], indices->shape[0]);
    }
    require(c, (*bag)->shape[0].value == indices->shape[0].value, "needs the bag of each index");
    return t_widen(rows_at(c->x[0], *bag));
}

static Value *largest_backward(const Call *c, Value *sizes) {
    Shape shape = value_shape(c->x[0]);
    Shape table = SHAPE(arg_named(c, "num_weights").size, shape.dim[1]);
    Value *winners = t_expand(integers_named(c, "maximum_indices"), &shape);
    Value *gradient = t_or_zero(column(t_gtn(sizes, 0)), c->x[0]);
    return t_scatter(t_filled(c->graph, c->dtype, &table, 0),
                     (Value *[]){winners, t_iota(c->graph, shape.dim[1])}, gradient, P_ADD, 1);
}

static Value *embedding_bag_backward(const Call *c) {
    if (param_place(c, "sparse") >= 0 && arg_named(c, "sparse").flag)
        graph_unsupported(c->graph, "tgdb lacks sparse gradients");
    require_rank(c, 0, 2);
    Value *indices = vector_named(c, "indices"), *sizes = vector_named(c, "bag_size"), *bag;
    if (mode_arg(c) == BAG_MAX)
        return largest_backward(c, sizes);
    Value *rows = times_sample_weights(c, gradient_by_index(c, indices, &bag));
    if (mode_arg(c) == BAG_MEAN) {
        Value *size = t_cast(t_maxn(t_gather(sizes, &bag), 1), rows->dtype);
        rows = t_mul(rows, column(t_may_round(t_reciprocal(size), c->dtype)));
    }
    return t_cast(spread_over_table(c, t_may_round(rows, c->dtype), indices), c->dtype);
}

static Value *sample_weights_backward(const Call *c) {
    require(c, mode_arg(c) == BAG_SUM, "per_sample_weights need the mode 0 (sum)");
    require_rank(c, 0, 2);
    require_rank(c, 1, 2);
    require(c, c->x[0]->shape[1].value == c->x[1]->shape[1].value,
            "the gradient and the table need rows of one length");
    require_same_dtypes(c, c->x[0], c->x[1]);
    Value *indices = vector_named(c, "indices"), *bag;
    Value *products =
        t_mul(gradient_by_index(c, indices, &bag), t_widen(rows_at(c->x[1], indices)));
    return t_cast(t_or_zero(is_not_padding(c, indices), t_sum_away(products, 2)), c->dtype);
}

#define BAGS                                                                                       \
    "(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=false, int mode=0, "  \
    "bool sparse=false, Tensor? per_sample_weights=none, bool include_last_offset=false"
#define SAVED                                                                                      \
    "Tensor offset2bag, Tensor bag_size, Tensor maximum_indices, int num_weights, "                \
    "bool scale_grad_by_freq, int mode, "
#define PADDING "int padding_idx=-1)"

const OpRow embedding_ops[] = {
    {"_embedding_bag" BAGS ", " PADDING, embedding_bag, OP_FLOATS_ONLY, false},
    {"_embedding_bag_forward_only" BAGS ", " PADDING, embedding_bag, OP_FLOATS_ONLY, true},
    {"embedding_bag" BAGS ")", embedding_bag, OP_FLOATS_ONLY, true},
    {"embedding_renorm(Tensor self, Tensor indices, float max_norm, float norm_type)",
     embedding_renorm, OP_FLOATS_ONLY | OP_KEEPS_ORDER | OP_IN_PLACE},
    {"embedding_dense_backward(Tensor grad_output, Tensor indices, int num_weights, "
     "int padding_idx, bool scale_grad_by_freq)",
     embedding_backward, OP_FLOATS_ONLY},
    {"_embedding_bag_backward(Tensor grad, Tensor indices, Tensor offsets, " SAVED
     "bool sparse, Tensor? per_sample_weights, " PADDING,
     embedding_bag_backward, OP_FLOATS_ONLY},
    {"_embedding_bag_dense_backward(Tensor grad, Tensor indices, " SAVED
     "Tensor? per_sample_weights, " PADDING,
     embedding_bag_backward, OP_FLOATS_ONLY},
    {"_embedding_bag_per_sample_weights_backward(Tensor grad, Tensor weight, Tensor indices, "
     "Tensor offsets, Tensor offset2bag, int mode, " PADDING,
     sample_weights_backward, OP_FLOATS_ONLY},
    {0},
};
