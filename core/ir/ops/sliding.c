#include "ir/ops/sliding.h"

void sliding_arg(const Call *c, const char *name, int rank, int64_t least, const Size *otherwise,
                 Size *numbers) {
    int place = param_place(c, name);
    Arg list = place < 0 ? arg_list(NULL, 0) : c->arg[place];
    require(c, list.count == 1 || list.count == rank || (list.count == 0 && otherwise),
            "'%s' needs %d numbers", name, rank);
    for (int dim = 0; dim < rank; dim++) {
        numbers[dim] = list.count ? list.items[list.count > 1 ? dim : 0].size : otherwise[dim];
        require(c, numbers[dim].value >= least && numbers[dim].value <= INT32_MAX,
                "'%s' is out of range", name);
    }
}

void sliding_read(const Call *c, Sliding *s, const Size *default_stride) {
    const Size ones[MAX_SPATIAL] = {size_of(1), size_of(1), size_of(1)}, zeros[MAX_SPATIAL] = {0};
    sliding_arg(c, "stride", s->rank, 1, default_stride, s->stride);
    sliding_arg(c, "padding", s->rank, 0, zeros, s->padding);
    sliding_arg(c, "dilation", s->rank, 1, ones, s->dilation);
}

Size sliding_reach(const Sliding *s, int dim) {
    return size_mul(s->dilation[dim], size_offset(s->kernel[dim], -1));
}

void sliding_count(const Call *c, Sliding *s, const Value *x, bool rounds_up) {
    for (int dim = 0; dim < s->rank; dim++) {
        Size start_limit = size_add(x->shape[x->rank - s->rank + dim], s->padding[dim]);
        Size room =
            size_sub(size_add(start_limit, s->padding[dim]), size_offset(sliding_reach(s, dim), 1));
        s->overhang[dim] = rounds_up ? size_offset(s->stride[dim], -1) : size_of(0);
        Size count = size_floordiv(size_add(size_add(room, s->overhang[dim]), s->stride[dim]),
                                   s->stride[dim]);
        bool starts_inside =
            !rounds_up || size_less(size_mul(size_offset(count, -1), s->stride[dim]), start_limit);
        s->count[dim] = size_offset(count, starts_inside ? 0 : -1);
        require(c, s->count[dim].value > 0, "the window is larger than the padded input");
    }
}

Value *sliding_windows(const Sliding *s, Value *x, Value *fill) {
    int leading = x->rank - s->rank;
    for (int dim = 0; dim < s->rank; dim++) {
        Size needed = size_add(size_mul(size_offset(s->count[dim], -1), s->stride[dim]),
                               size_offset(sliding_reach(s, dim), 1));
        Size after = size_sub(needed, size_add(x->shape[leading + dim], s->padding[dim]));
        if (after.expression) /* the most that any size needs, so that one build serves all */
            after = size_add(s->padding[dim], s->overhang[dim]);
        x = t_pad(x, leading + dim, s->padding[dim],
                  size_less(size_of(0), after) ? after : size_of(0), fill);
    }
    ViewMap map = {0};
    for (int dim = 0; dim < leading; dim++)
        view_add_dim(x->graph, &map, x->shape[dim], dim, size_of(1));
    for (int dim = 0; dim < s->rank; dim++)
        view_add_dim(x->graph, &map, s->count[dim], leading + dim, s->stride[dim]);
    for (int dim = 0; dim < s->rank; dim++)
        view_add_dim(x->graph, &map, s->kernel[dim], leading + dim, s->dilation[dim]);
    return t_view(x, &map);
}

/* Folds one dim, whose places in the window are the last dim. Each element of the result fetches
 * its own terms, so none waits for another. Without dilation only every stride-th place fits. */
static Value *fold_dim(const Sliding *s, int dim, Value *windows, int along, Size size) {
    Graph *graph = windows->graph;
    int last = windows->rank - 1;
    Size step = s->dilation[dim].value == 1 ? s->stride[dim] : size_of(1);
    Shape terms = value_shape(windows);
    terms.dim[along] = size;
    terms.dim[last] = size_ceildiv(s->kernel[dim], step);
    Value *indices[MAX_RANK];
    for (int other = 0; other <= last; other++)
        indices[other] = t_positions(graph, &terms, other);
    Value *term = indices[last], *stride = t_size(term, s->stride[dim]);
    Value *element = t_add(indices[along], t_size(term, s->padding[dim]));
    Value *first_place = t_binary(P_FMOD, element, t_size(term, step));
    Value *place = t_add(first_place, t_mul(term, t_size(term, step)));
    Value *start = t_sub(element, t_mul(place, t_size(term, s->dilation[dim])));
    Value *window = t_div(start, stride);
    Value *is_inside =
        t_and(is_place_inside(window, s->count[dim]), is_place_inside(place, s->kernel[dim]));
    Value *exists = t_and(t_eq(t_mul(window, stride), start), is_inside);
    indices[along] = clamp_place(window, s->count[dim]);
    indices[last] = clamp_place(place, s->kernel[dim]);
    Value *fetched = t_where(exists, t_gather(windows, indices), t_number(windows, 0));
    return t_sum_away(fetched, 1U << last);
}

Value *sliding_fold(const Sliding *s, Value *windows, const Size *sizes) {
    int leading = windows->rank - 2 * s->rank;
    for (int dim = s->rank; dim-- > 0;)
        windows = fold_dim(s, dim, windows, leading + dim, sizes[dim]);
    return windows;
}

int64_t sliding_overlap(const Sliding *s) {
    Size overlap = size_of(1);
    for (int dim = 0; dim < s->rank; dim++) {
        Size spanning = size_ceildiv(size_offset(sliding_reach(s, dim), 1), s->stride[dim]);
        overlap = size_mul(overlap, size_min(size_min(spanning, s->kernel[dim]), s->count[dim]));
    }
    return overlap.value;
}

Value *sliding_swap(const Sliding *s, Value *windows) {
    for (int dim = 0; dim < s->rank; dim++)
        windows = t_move_dim(windows, windows->rank - 1, windows->rank - 2 * s->rank);
    return windows;
}

Value *sliding_starts(const Sliding *s, Graph *graph, int dim) {
    Shape counts = shape_from(s->count, s->rank);
    Value *window = t_positions(graph, &counts, dim);
    return t_sub(t_mul(window, t_size(window, s->stride[dim])), t_size(window, s->padding[dim]));
}
