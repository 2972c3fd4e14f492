/* elementwise.c: the primitives whose every result element stands alone. */
#include "ir/define.h"
#include "ref/array.h"

#include <math.h>

/* The result's layout, then each operand's as broadcast to it. Returns how many there are. */
static int line_up(const Evaluation *e, Layout layouts[4]) {
    const Layout *result = &e->result.layout;
    layouts[0] = *result;
    for (int i = 0; i < e->node->operands.count; i++)
        layouts[i + 1] = layout_broadcast(&e->operands[i].layout, result->rank, result->shape);
    return e->node->operands.count + 1;
}

static Estimate operand_at(const Evaluation *e, const Walk *walk, int index) {
    return store_get(e->operands[index].store, walk->at[index + 1]);
}

static Cell without_bound(Prim prim, DType dtype, Estimate a, Estimate b) {
    Cell result = scalar_apply(prim, dtype, a.value, b.value);
    if (dtype == F32 && !prim_gives_truth(prim) && fabs(result.real) > FLT_MAX)
        result.real = round_to(F32, result.real);
    return result;
}

bool evaluate_arithmetic(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts);
    Prim prim = node_prim(e->node);
    DType dtype = e->operands[0].dtype;
    Store *result = e->result.store;
    WALK(walk, layouts, count) {
        Estimate a = operand_at(e, &walk, 0),
                 b = count > 2 ? operand_at(e, &walk, 1) : (Estimate){0};
        if (result->bounds)
            store_set(result, walk.at[0], estimate_arithmetic(e->model, prim, dtype, a, b));
        else
            result->cells[walk.at[0]] = without_bound(prim, dtype, a, b);
    }
    return true;
}

bool evaluate_cast(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts);
    WALK(walk, layouts, count)
        store_set(e->result.store, walk.at[0],
                  estimate_cast(e->model, e->operands[0].dtype, e->result.dtype,
                                operand_at(e, &walk, 0)));
    return true;
}

bool evaluate_where(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts), parts = dtype_parts(e->result.dtype);
    WALK(walk, layouts, count) {
        Estimate condition = operand_at(e, &walk, 0);
        int taken = condition.value.integer ? 1 : 2, other = 3 - taken;
        for (int part = 0; part < parts; part++) {
            Estimate x = store_get(e->operands[taken].store, walk.at[taken + 1] * parts + part);
            Estimate y = store_get(e->operands[other].store, walk.at[other + 1] * parts + part);
            store_set(e->result.store, walk.at[0] * parts + part,
                      condition.bound > 0 ? estimate_either(e->result.dtype, x, y) : x);
        }
    }
    return true;
}

bool evaluate_check(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts);
    WALK(walk, layouts, count) {
        if (!operand_at(e, &walk, 1).value.integer) {
            e->diag->is_size_mismatch = str_equal(e->node->args[2].string, size_differs_message);
            return diag_fail(e->diag, "%s", e->node->args[2].string);
        }
        array_move(&e->result, walk.at[0], &e->operands[0], walk.at[1]);
    }
    return true;
}

bool evaluate_complex(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts);
    WALK(walk, layouts, count)
        for (int part = 0; part < 2; part++)
            store_set(e->result.store, 2 * walk.at[0] + part, operand_at(e, &walk, part));
    return true;
}

bool evaluate_part(const Evaluation *e) {
    Layout layouts[4];
    int count = line_up(e, layouts);
    WALK(walk, layouts, count)
        store_set(e->result.store, walk.at[0],
                  store_get(e->operands[0].store, 2 * walk.at[1] + e->node->args[1].flag));
    return true;
}

bool evaluate_const(const Evaluation *e) {
    DType dtype = e->result.dtype;
    Number written = arg_number(e->node->args[0]), held = number_cast(written, dtype);
    Estimate x = {cell_of(held)};
    if (dtype_is_half(dtype))
        x = estimate_cast(e->model, F32, dtype, (Estimate){cell_of(number_cast(written, F32))});
    store_set(e->result.store, 0, x);
    if (dtype_is_complex(dtype))
        e->result.store->cells[1].real = held.im;
    return true;
}

bool evaluate_iota(const Evaluation *e) {
    for (int64_t i = 0; i < e->result.store->count; i++)
        e->result.store->cells[i].integer = i;
    return true;
}
