#include "target/builtin/product.h"

#include "base/parallel.h"
#include <limits.h>

static const PlanView *operand_of(const Execution *x, int place) {
    return &x->plan->views.items[x->step->operands.first + place];
}

/* Gives a step of 0 for a matrix that lies in neither order. */
static Factor factor_of(const Layout *layout) {
    const int64_t *shape = layout->shape + layout->rank - 2,
                  *strides = layout->strides + layout->rank - 2;
    for (int along = 1; along >= 0; along--) {
        int64_t step = shape[!along] == 1 ? shape[along] : strides[!along];
        if ((shape[along] == 1 || strides[along] == 1) && step >= shape[along] && step <= INT_MAX &&
            shape[!along] <= INT_MAX)
            return (Factor){NULL, (int)step, along == 0};
    }
    return (Factor){0};
}

bool product_is_for_library(const Execution *x) {
    return x->step->is_product && !x->host->is_in_process &&
           factor_of(&operand_of(x, 0)->layout).step > 0 &&
           factor_of(&operand_of(x, 1)->layout).step > 0;
}

/* Takes the last batch dims off the three layouts, for as long as they walk as one. */
static void take_batch(Layout layouts[3], Batch *batch) {
    int64_t *steps[] = {&batch->a_step, &batch->b_step, &batch->result_step};
    for (batch->count = 1; layouts->rank > 0;) {
        int dim = layouts->rank - 1;
        int64_t length = layouts->shape[dim];
        for (int k = 0; k < 3 && length > 1; k++)
            if (length > INT_MAX / batch->count ||
                (batch->count > 1 && layouts[k].strides[dim] != *steps[k] * batch->count))
                return;
        for (int k = 0; k < 3; k++) {
            *steps[k] = batch->count == 1 ? layouts[k].strides[dim] : *steps[k];
            layouts[k].rank--;
        }
        batch->count *= (int)length;
    }
}

bool product_each(Execution *x, bool (*multiply)(Execution *x, const Batch *batch)) {
    Layout layouts[] = {operand_of(x, 0)->layout, operand_of(x, 1)->layout,
                        operand_of(x, 2)->layout};
    int rank = layouts->rank;
    DType dtype = x->plan->buffers.items[operand_of(x, 0)->buffer].dtype;
    Batch batch = {{dtype, (int)layouts[0].shape[rank - 2], (int)layouts[1].shape[rank - 1],
                    (int)layouts[0].shape[rank - 1], factor_of(&layouts[0]), factor_of(&layouts[1]),
                    .result_step = (int)layouts[1].shape[rank - 1]}};
    for (int k = 0; k < 3; k++)
        layouts[k].rank -= 2;
    take_batch(layouts, &batch);
    WALK(walk, layouts, 3) {
        char *starts[3];
        for (int k = 0; k < 3; k++)
            starts[k] = (char *)x->arguments[operand_of(x, k)->id].address +
                        walk.at[k] * dtypes[k < 2 ? dtype : dtype_arithmetic(dtype)].bytes;
        batch.first.a.first = starts[0];
        batch.first.b.first = starts[1];
        batch.first.result = starts[2];
        if (!multiply(x, &batch))
            return false;
    }
    return true;
}

/* Blocks have one size whatever the cores are, so that the bits stay the same. */
enum { BLOCK = 512 };

static void multiply_block(int64_t number, void *context) {
    const Batch *batch = context;
    Gemm g = batch->first;
    int64_t bytes = dtypes[g.dtype].bytes, across = divided_up(g.columns, BLOCK),
            down = divided_up(g.rows, BLOCK);
    int64_t column = number % across * BLOCK, row = number / across % down * BLOCK,
            place = number / across / down;
    g.a.first += (place * batch->a_step + row * (g.a.is_transposed ? 1 : g.a.step)) * bytes;
    g.b.first += (place * batch->b_step + column * (g.b.is_transposed ? g.b.step : 1)) * bytes;
    g.result += (place * batch->result_step + row * g.result_step + column) * bytes;
    g.rows = g.rows - row < BLOCK ? (int)(g.rows - row) : BLOCK;
    g.columns = g.columns - column < BLOCK ? (int)(g.columns - column) : BLOCK;
    blas_multiply(&g);
}

bool product_on_cpu(Execution *x, const Batch *batch) {
    parallel_for(batch->count * divided_up(batch->first.rows, BLOCK) *
                     divided_up(batch->first.columns, BLOCK),
                 x->host->threads, multiply_block, (void *)batch);
    return true;
}
