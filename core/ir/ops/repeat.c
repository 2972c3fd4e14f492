/* repeat.c: tensors in which each element of another comes several times. */
#include "ir/ops/indexing.h"

static Value *repeated(const Call *c, Shape repeats) {
    Value *x = c->x[0];
    Shape shape = repeats;
    require(c, repeats.rank >= x->rank, "needs a count for each of the %d dims", x->rank);
    ViewMap map = {0};
    for (int dim = 0; dim < repeats.rank; dim++) {
        int from = dim - (repeats.rank - x->rank);
        require(c, repeats.dim[dim].value >= 0, "a count cannot be negative");
        if (!size_same(repeats.dim[dim], size_of(1)))
            view_add_dim(c->graph, &map, repeats.dim[dim], -1, size_of(0));
        if (from >= 0) {
            view_add_dim(c->graph, &map, x->shape[from], from, size_of(1));
            shape.dim[dim] = size_mul(shape.dim[dim], x->shape[from]);
        }
    }
    return t_reshape(t_view(x, &map), &shape);
}

static Value *repeat(const Call *c) {
    return repeated(c, shape_arg(c, 1));
}

static Value *tile(const Call *c) {
    Shape given = shape_arg(c, 1), repeats = {0};
    while (repeats.rank + given.rank < c->x[0]->rank)
        repeats.dim[repeats.rank++] = size_of(1);
    for (int dim = 0; dim < given.rank; dim++)
        repeats.dim[repeats.rank++] = given.dim[dim];
    return repeated(c, repeats);
}

/* Follows the argument output_size. *total fails at run time if the data gives another. */
static Size size_of_total(const Call *c, Value **total) {
    int place = param_place(c, "output_size");
    if (!is_given(c, place))
        return found_size(c, total);
    Size size = c->arg[place].size;
    require(c, size.value >= 0, "output_size cannot be negative");
    Value *given = t_size(*total, size);
    *total = t_check(given, t_eq(*total, given), "output_size is not the sum of the repeats");
    return size;
}

/* i comes repeats[i] times: that is how many of the runs have ended by each place. */
static Value *repeated_places(const Call *c, Value *repeats) {
    require(c, repeats->rank == 1, "the repeats must be a vector");
    repeats = as_index(c, repeats);
    if (repeats->shape[0].value == 0)
        return repeats;
    repeats = t_check(repeats, t_gen(repeats, 0), "a count of repeats is negative");
    Value *total = t_sum_away(repeats, 1);
    Size length = size_of_total(c, &total);
    Value *ends = t_min(t_maxn(t_scan(repeats, P_ADD, 0), 0), total);
    Shape room = SHAPE(size_offset(length, 1));
    Value *nothing = t_expand(t_number(ends, 0), &room);
    Value *ended = t_scatter(nothing, &ends, t_number(ends, 1), P_ADD, 1);
    return t_scan(t_narrow(ended, 0, size_of(0), length), P_ADD, 0);
}

static Value *interleaved_places(const Call *c) {
    return t_cast(repeated_places(c, c->x[0]), c->dtype);
}

static Value *interleave_evenly(const Call *c, Value *x, int dim) {
    Size repeats = c->arg[1].size;
    require(c, repeats.value >= 0, "a count cannot be negative");
    Shape shape = value_shape(x);
    shape.dim[dim] = size_mul(shape.dim[dim], repeats);
    require(c, !is_given(c, 3) || c->arg[3].size.value == shape.dim[dim].value,
            "output_size is not the sum of the repeats");
    x = t_unsqueeze(x, dim + 1);
    Shape spread = value_shape(x);
    spread.dim[dim + 1] = repeats;
    return t_reshape(t_expand(x, &spread), &shape);
}

static Value *interleave(const Call *c) {
    Value *x = is_given(c, 2) ? c->x[0] : t_flatten(c->x[0]);
    require(c, x->rank > 0, "a tensor of rank 0 has no dim to repeat along");
    int dim = is_given(c, 2) ? dim_arg(c, 2, x) : 0;
    if (!c->x[1])
        return interleave_evenly(c, x, dim);
    Shape length = SHAPE(x->shape[dim]);
    Value *places = repeated_places(c, t_expand(c->x[1], &length));
    return t_gather(x, along_dim(c, x, dim, places).index);
}

#define SIZED "*, int? output_size=none)"

const OpRow repeat_ops[] = {
    {"repeat(Tensor self, int[] repeats)", repeat},
    {"tile(Tensor self, int[] dims)", tile},
    {"repeat_interleave.Tensor(Tensor repeats, " SIZED, interleaved_places},
    {"repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=none, " SIZED,
     interleave},
    {"repeat_interleave.self_int(Tensor self, int repeats, int? dim=none, " SIZED, interleave},
    {0},
};
