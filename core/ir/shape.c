#include "ir/shape.h"

#include <string.h>

Shape shape_from(const Size *dims, int rank) {
    Shape shape;
    shape.rank = rank;
    static const Size none[MAX_RANK];
    memcpy(shape.dim, none, sizeof none);
    for (int dim = 0; dim < rank; dim++)
        shape.dim[dim] = dims[dim];
    return shape;
}

Size shape_count_in(const Shape *shape, DimSet dims) {
    Size count = size_of(1);
    for (int dim = 0; dim < shape->rank; dim++)
        if (dims_have(dims, dim))
            count = size_mul(count, shape->dim[dim]);
    return count;
}

Size shape_count(const Shape *shape) {
    return shape_count_in(shape, ~0U);
}

bool shape_equal(const Shape *a, const Shape *b) {
    for (int dim = 0; a->rank == b->rank && dim < a->rank; dim++)
        if (a->dim[dim].value != b->dim[dim].value)
            return false;
    return a->rank == b->rank;
}

bool shape_same(const Shape *a, const Shape *b) {
    for (int dim = 0; a->rank == b->rank && dim < a->rank; dim++)
        if (!size_same(a->dim[dim], b->dim[dim]))
            return false;
    return a->rank == b->rank;
}

Shape shape_without(const Shape *shape, DimSet dims) {
    Shape rest = {0};
    for (int dim = 0; dim < shape->rank; dim++)
        if (!dims_have(dims, dim))
            rest.dim[rest.rank++] = shape->dim[dim];
    return rest;
}

Shape shape_with_ones(const Shape *shape, DimSet dims) {
    Shape kept = *shape;
    for (int dim = 0; dim < shape->rank; dim++)
        if (dims_have(dims, dim))
            kept.dim[dim] = size_of(1);
    return kept;
}

bool shape_broadcast(const Shape *a, const Shape *b, Shape *both) {
    Shape result = a->rank >= b->rank ? *a : *b;
    const Shape *shorter = a->rank >= b->rank ? b : a;
    for (int dim = 0; dim < shorter->rank; dim++) {
        Size *size = &result.dim[dim + result.rank - shorter->rank], other = shorter->dim[dim];
        if (size->value == 1 && (other.value != 1 || !size->expression))
            *size = other;
        else if (other.value != 1 && other.value != size->value)
            return false;
    }
    *both = result;
    return true;
}

void shape_values(const Shape *shape, int64_t *values) {
    for (int dim = 0; dim < shape->rank; dim++)
        values[dim] = shape->dim[dim].value;
}

void shape_print(Text *out, const Shape *shape) {
    text_puts(out, "[");
    for (int dim = 0; dim < shape->rank; dim++) {
        text_puts(out, dim ? ", " : "");
        size_print(out, shape->dim[dim]);
    }
    text_puts(out, "]");
}

DimOrder order_row_major(void) {
    DimOrder order;
    for (int dim = 0; dim < MAX_RANK; dim++)
        order.dim[dim] = dim;
    return order;
}

DimOrder order_channels_last(int rank) {
    DimOrder order = order_row_major();
    for (int place = 1; place < rank; place++)
        order.dim[place] = place == rank - 1 ? 1 : place + 1;
    return order;
}

Shape strides_dense(const Shape *shape, const DimOrder *order) {
    Shape strides = {.rank = shape->rank};
    Size stride = size_of(1);
    for (int place = shape->rank - 1; place >= 0; place--) {
        int dim = order->dim[place];
        strides.dim[dim] = stride;
        if (shape->dim[dim].value != 0)
            stride = size_mul(stride, shape->dim[dim]);
    }
    return strides;
}

/* Positive when dim `a` should move more slowly than `b`; 0 when no operand has an opinion. */
static int compare_dims(const Shape *shape, const Layout *operands, int count, int a, int b) {
    for (int k = 0; k < count; k++) {
        int64_t first = operands[k].strides[a], second = operands[k].strides[b];
        if (first == 0 || second == 0)
            continue;
        if (first != second)
            return first > second ? 1 : -1;
        if (shape->dim[a].value > shape->dim[b].value)
            return 1;
    }
    return 0;
}

DimOrder order_following(const Shape *shape, const Layout *operands, int count) {
    DimOrder order = order_row_major();
    for (int start = shape->rank - 2; start >= 0; start--) {
        int moving = start;
        for (int faster = start + 1; faster < shape->rank; faster++) {
            int verdict =
                compare_dims(shape, operands, count, order.dim[faster], order.dim[moving]);
            if (verdict < 0)
                break;
            if (verdict > 0) {
                int held = order.dim[faster];
                order.dim[faster] = order.dim[moving];
                order.dim[moving] = held;
                moving = faster;
            }
        }
    }
    return order;
}

/* Takes the innermost dims left that form one evenly spaced run of elements. */
static Size take_run(const Shape *shape, const Size *strides, int *dim, Size *stride) {
    Size length = size_of(1);
    for (; *dim >= 0; --*dim) {
        if (shape->dim[*dim].value == 1)
            continue;
        if (length.value == 1)
            *stride = strides[*dim];
        else if (!size_equal(strides[*dim], size_mul(*stride, length)))
            break;
        length = size_mul(length, shape->dim[*dim]);
    }
    return length;
}

bool strides_for_view(const Shape *shape, const Size *strides, const Shape *wanted, Shape *found) {
    DimOrder row_major = order_row_major();
    *found = strides_dense(wanted, &row_major);
    if (shape_count(shape).value <= 1)
        return true;
    int dim = shape->rank - 1, next = wanted->rank - 1;
    while (dim >= 0) {
        Size stride = size_of(1);
        Size length = take_run(shape, strides, &dim, &stride), covered = size_of(1);
        for (; next >= 0 && (size_less(covered, length) || wanted->dim[next].value == 1); next--) {
            found->dim[next] = stride;
            stride = size_mul(stride, wanted->dim[next]);
            covered = size_mul(covered, wanted->dim[next]);
        }
        if (!size_equal(covered, length))
            return false;
    }
    return true;
}
