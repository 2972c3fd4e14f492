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
        Size last = size_floordiv(
            rounds_up ? size_add(room, size_offset(s->stride[dim], -1)) : room, s->stride[dim]);
        bool starts_inside = !rounds_up || size_mul(last, s->stride[dim]).value < start_limit.value;
        s->count[dim] = size_offset(last, starts_inside);
        require(c, s->count[dim].value > 0, "the window is larger than the padded input");
    }
}

Value *sliding_windows(const Sliding *s, Value *x, Value *fill) {
    int leading = x->rank - s->rank;
    for (int dim = 0; dim < s->rank; dim++) {
        Size needed = size_add(size_mul(size_offset(s->count[dim], -1), s->stride[dim]),
                               size_offset(sliding_reach(s, dim), 1));
        Size after = size_sub(needed, size_add(x->shape[leading + dim], s->padding[dim]));
        x = t_pad(x, leading + dim, s->padding[dim], after.value > 0 ? after : size_of(0), fill);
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
