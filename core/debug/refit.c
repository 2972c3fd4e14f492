#include "debug/refit.h"

static bool suits(Arg shape, int64_t count) {
    Size known = size_of(1);
    bool has_open_dim = false;
    for (int i = 0; i < shape.count; i++) {
        has_open_dim |= shape.items[i].size.value < 0;
        known = shape.items[i].size.value < 0 ? known : size_mul(known, shape.items[i].size);
    }
    return has_open_dim ? known.value > 0 && count % known.value == 0 : count == known.value;
}

/* Spreads `count` elements over a run of dims. The inner ones stay as long as they can. */
static void spread(Size count, const Size *before, Arg *lengths, int dims) {
    for (int dim = dims - 1; dim > 0; dim--) {
        int64_t length = count.value < before[dim].value ? count.value : before[dim].value;
        while (count.value % length != 0)
            length--;
        lengths[dim] = arg_int(length);
        count = size_floordiv(count, size_of(length));
    }
    lengths[0] = arg_size(count);
}

Arg refit_shape(const Node *reshape, const Value *operand, Arg shape) {
    const Value *from = reshape->args[0].value, *to = node_result(reshape);
    int64_t count = value_count(operand).value;
    int squeezed = from->rank - operand->rank;
    if (shape.kind != ARG_LIST || shape.count != to->rank || count == 0 || squeezed < 0 ||
        value_count(from).value == 0 || suits(shape, count))
        return shape;
    Arg *lengths = ARENA_NEW(&operand->graph->arena, Arg, to->rank);
    /* Each round takes the fewest dims of both that hold equally many elements. */
    for (int in = 0, out = 0, first = 0; out < to->rank; first = out) {
        int64_t taken = 1, given = to->shape[out++].value;
        Size left = size_of(1);
        while (taken != given) {
            if (taken > given) {
                given *= to->shape[out++].value;
                continue;
            }
            left = in < squeezed ? left : size_mul(left, operand->shape[in - squeezed]);
            taken *= from->shape[in++].value;
        }
        spread(left, to->shape + first, lengths + first, out - first);
    }
    return arg_list(lengths, to->rank);
}
