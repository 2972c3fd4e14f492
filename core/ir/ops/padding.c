/* padding.c: padding with a tensor's own elements. */
#include "ir/ops/images.h"

typedef enum { CONSTANT, REFLECT, REPLICATE, CIRCULAR } Mode;

/* A row's variant holds a mode and the number of padded dims. */
enum { REFLECTS = REFLECT << 2, REPLICATES = REPLICATE << 2 };

/* Its lists start at the last dim. A negative amount cuts. */
typedef struct Padding {
    Mode mode;
    int dims;
    Size before[MAX_SPATIAL], after[MAX_SPATIAL];
    Shape padded;
} Padding;

static Size uncut(const Padding *p, int i, Size size) {
    Size zero = size_of(0);
    return size_add(size, size_add(size_min(p->before[i], zero), size_min(p->after[i], zero)));
}

static Padding padding_of(const Call *c, const Value *x, Arg amounts, Mode mode, int dims) {
    Padding p = {mode, dims, .padded = value_shape(x)};
    require(c, amounts.count == 2 * dims, "the padding needs %d numbers", 2 * dims);
    require_planes(c, x, dims);
    for (int i = 0; i < dims; i++) {
        Size *size = &p.padded.dim[x->rank - 1 - i];
        p.before[i] = amounts.items[2 * i].size;
        p.after[i] = amounts.items[2 * i + 1].size;
        int64_t most = size_max(p.before[i], p.after[i]).value;
        require(c, mode != REFLECT || most < size->value, "the padding must be less than the dim");
        require(c, mode != CIRCULAR || most <= size->value,
                "the padding may wrap around only once");
        if (mode == CIRCULAR && most > 0 && most > uncut(&p, i, *size).value)
            graph_unsupported(c->graph, "tgdb lacks circular padding by more than a cut leaves");
        *size = size_add(*size, size_add(p.before[i], p.after[i]));
        bool may_vanish = mode == CIRCULAR || (mode == REFLECT && dims > 1);
        require(c, size->value >= !may_vanish, "the padding leaves no result");
    }
    return p;
}

static Padding padding_of_row(const Call *c, int first) {
    return padding_of(c, c->x[first], c->arg[first + 1], (Mode)(c->variant >> 2), c->variant & 3);
}

/* For each place along the i-th dim from the end, the place in x that it repeats. */
static Value *sources(const Padding *p, const Value *x, int i) {
    int dim = x->rank - 1 - i;
    Value *places = t_iota(x->graph, p->padded.dim[dim]);
    Value *place = t_sub(places, t_size(places, p->before[i]));
    if (p->mode == REPLICATE)
        return clamp_place(place, x->shape[dim]);
    if (p->mode == REFLECT) {
        Value *last = t_size(place, size_offset(x->shape[dim], -1));
        return t_sub(last, t_abs(t_sub(last, t_abs(place))));
    }
    Value *period = t_size(place, uncut(p, i, x->shape[dim])); /* only this mode cuts first */
    Value *cut = t_maxn(t_neg(t_size(place, p->before[i])), 0);
    return t_add(cut, t_binary(P_FMOD, t_add(t_sub(place, cut), period), period));
}

static Value *apply(const Padding *p, Value *input) {
    Value *x = input;
    for (int i = 0; i < p->dims; i++)
        x = pick_along(x, x->rank - 1 - i, sources(p, input, i));
    return in_format(x, p->mode != CIRCULAR && is_channels_last_batch(input, p->dims));
}

static Value *pad_in_mode(const Call *c) {
    Padding p = padding_of_row(c, 0);
    return apply(&p, c->x[0]);
}

static int64_t most_repeats(const Padding *p) {
    Size repeats = size_of(1), zero = size_of(0);
    for (int i = 0; i < p->dims; i++) {
        Size added = size_add(size_max(p->before[i], zero), size_max(p->after[i], zero));
        Size own = p->mode == REFLECT ? size_min(added, size_of(2)) : added;
        repeats = size_mul(repeats, size_offset(own, 1));
    }
    return repeats.value;
}

static Value *pad_backward(const Call *c) {
    Value *input = c->x[1];
    Padding p = padding_of_row(c, 1);
    require_gradient(c, c->x[0], &p.padded);
    Value *x = as_summands(c->x[0], c->dtype, most_repeats(&p));
    for (int i = 0; i < p.dims; i++)
        x = add_along(x, x->rank - 1 - i, sources(&p, input, i), input->shape[x->rank - 1 - i]);
    return in_format(t_cast(x, c->dtype), is_channels_last_batch(input, p.dims));
}

static Value *pad(const Call *c) {
    Mode mode = (Mode)choice_arg(c, 2, "constant|reflect|replicate|circular");
    Arg amounts = c->arg[1], fill = is_given(c, 3) ? c->arg[3] : arg_int(0);
    if (mode == CONSTANT)
        return in_format(T_CALL(c, "constant_pad_nd", c->arg[0], amounts, fill),
                         value_looks_channels_last(c->x[0]));
    require(c, arg_is(fill, 0), "only constant padding takes a value");
    require(c, amounts.count >= 2 && amounts.count <= 2 * MAX_SPATIAL,
            "this mode pads from 1 to %d dims", MAX_SPATIAL);
    Padding p = padding_of(c, c->x[0], amounts, mode, amounts.count / 2);
    return apply(&p, c->x[0]);
}

#define FORWARD(n) "(Tensor self, int[" #n "] padding)", pad_in_mode, OP_NO_BOOL | OP_OWN_ORDER
#define BACKWARD(n)                                                                                \
    "_backward(Tensor grad_output, Tensor self, int[" #n "] padding)", pad_backward,               \
        OP_NO_BOOL | OP_NO_INT | OP_OWN_ORDER

const OpRow padding_ops[] = {
    {"reflection_pad1d" FORWARD(2), REFLECTS | 1},
    {"reflection_pad2d" FORWARD(4), REFLECTS | 2},
    {"reflection_pad3d" FORWARD(6), REFLECTS | 3},
    {"replication_pad1d" FORWARD(2), REPLICATES | 1},
    {"replication_pad2d" FORWARD(4), REPLICATES | 2},
    {"replication_pad3d" FORWARD(6), REPLICATES | 3},
    {"reflection_pad1d" BACKWARD(2), REFLECTS | 1},
    {"reflection_pad2d" BACKWARD(4), REFLECTS | 2},
    {"reflection_pad3d" BACKWARD(6), REFLECTS | 3},
    {"replication_pad1d" BACKWARD(2), REPLICATES | 1},
    {"replication_pad2d" BACKWARD(4), REPLICATES | 2},
    {"replication_pad3d" BACKWARD(6), REPLICATES | 3},
    {"pad(Tensor self, int[] pad, str mode='constant', float? value=none)", pad, OP_OWN_ORDER},
    {0},
};
