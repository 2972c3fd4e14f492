#include "judge/heat.h"

#include "judge/compare.h"
#include "judge/stats.h"
#include <math.h>

Heat heat_of(const Tensor *tensor, int most_rows, int most_columns, Arena *arena) {
    if (tensor->count == 0)
        return (Heat){0};
    int64_t columns = tensor->rank ? tensor->shape[tensor->rank - 1] : 1,
            rows = tensor->count / columns;
    Heat heat = {.block_rows = divided_up(rows, most_rows),
                 .block_columns = divided_up(columns, most_columns)};
    heat.rows = (int)divided_up(rows, heat.block_rows);
    heat.columns = (int)divided_up(columns, heat.block_columns);
    heat.cells = ARENA_NEW(arena, double, (size_t)heat.rows *(size_t)heat.columns);
    for (int64_t i = 0; i < tensor->count; i++) {
        double real = tensor_real_at(tensor, i);
        double *cell = &heat.cells[i / columns / heat.block_rows * heat.columns +
                                   i % columns / heat.block_columns];
        if (isnan(real) || fabs(real) > fabs(*cell))
            *cell = real;
    }
    return heat;
}

Tensor *tensor_errors(const Tensor *got, const Tensor *expected, const Tensor *bounds, Diag *d) {
    Tensor *errors = tensor_new(F64, got->rank, got->shape, d);
    for (int64_t i = 0; errors && i < got->count; i++) {
        double error = number_distance(tensor_get(got, i), tensor_get(expected, i), got->dtype);
        double bound = bounds ? tensor_get(bounds, i).re : 1;
        tensor_set(errors, i, number_float(error == 0 || isinf(bound) ? 0 : error / bound));
    }
    return errors;
}
