#include "tensor/layout.h"

Layout layout_dense(int rank, const int64_t *shape) {
    Layout layout = {.rank = rank};
    int64_t stride = 1;
    for (int dim = rank - 1; dim >= 0; dim--) {
        layout.shape[dim] = shape[dim];
        layout.strides[dim] = stride;
        stride *= shape[dim] ? shape[dim] : 1;
    }
    return layout;
}

int64_t layout_count(const Layout *layout) {
    int64_t count = 1;
    for (int dim = 0; dim < layout->rank; dim++)
        count *= layout->shape[dim];
    return count;
}

bool layout_is_row_major(const Layout *layout) {
    int64_t stride = 1;
    for (int dim = layout->rank - 1; dim >= 0; dim--) {
        if (layout->shape[dim] != 1 && layout->strides[dim] != stride)
            return layout_count(layout) == 0;
        stride *= layout->shape[dim];
    }
    return true;
}

Layout layout_broadcast(const Layout *layout, int rank, const int64_t *shape) {
    Layout seen = {.rank = rank, .offset = layout->offset};
    for (int dim = 0; dim < rank; dim++) {
        int own = dim - (rank - layout->rank);
        seen.shape[dim] = shape[dim];
        seen.strides[dim] = own < 0 || layout->shape[own] == 1 ? 0 : layout->strides[own];
    }
    return seen;
}

Walk walk_start(const Layout *layouts, int count) {
    Walk walk = {.layouts = layouts, .count = count, .left = layout_count(layouts)};
    for (int k = 0; k < count; k++)
        walk.at[k] = layouts[k].offset;
    return walk;
}
