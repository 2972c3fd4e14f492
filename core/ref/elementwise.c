/* elementwise.c: the primitives whose every result element stands alone. */
#include "ir/define.h"
#include "ref/cell.h"
#include "ref/primitives.h"

static Store *step(const Evaluation *e, Action action, const Array *operands, int count) {
    return store_of_step(e->context, &action, &e->shape, operands, count, e->diag);
}

/* Takes over the stores of a result's parts, and gives that of the result. */
static Store *joined(const Evaluation *e, Store *parts[2]) {
    if (!dtype_is_complex(e->dtype))
        return parts[0];
    ScopedArray real = {dtype_part(e->dtype), e->shape, parts[0]};
    ScopedArray imaginary = {real.dtype, e->shape, parts[1]};
    if (!parts[0] || !parts[1])
        return NULL;
    ScopedArray result =
        result_array(e, e->context->engine, parts[0]->has_bounds || parts[1]->has_bounds);
    for (int part = 0; part < 2; part++) {
        Array to = array_part(&result, part);
        if (!result.store || !array_assign(&to, part ? &imaginary : &real, NULL, e->diag))
            return NULL;
    }
    return store_share(result.store);
}

/* The same step for each part of a result that may be complex. */
static Store *step_by_parts(const Evaluation *e, StepKind kind, int count) {
    Store *parts[2] = {0};
    for (int part = 0; part < dtype_parts(e->dtype); part++) {
        Array operands[3];
        for (int i = 0; i < count; i++)
            operands[i] = array_part(&e->operands[i], part);
        parts[part] = step(e, (Action){kind, dtype_part(e->dtype)}, operands, count);
    }
    return joined(e, parts);
}

Store *evaluate_arithmetic(const Evaluation *e) {
    return step(e, (Action){STEP_ARITHMETIC, e->dtype, e->operands[0].dtype, node_prim(e->node)},
                e->operands, e->node->operands.count);
}

Store *evaluate_cast(const Evaluation *e) {
    DType from = e->operands[0].dtype;
    bool keeps_cells =
        dtype_is_float(from) == dtype_is_float(e->dtype) && dtype_holds(e->dtype, from);
    return step(e, (Action){keeps_cells ? STEP_COPY : STEP_CAST, e->dtype, from}, e->operands, 1);
}

Store *evaluate_where(const Evaluation *e) {
    return step_by_parts(e, STEP_SELECT, 3);
}

/* Also a reshape that cannot be a view: both keep the row-major order. */
Store *evaluate_copy(const Evaluation *e) {
    Evaluation own = *e;
    own.shape = layout_dense(e->operands[0].layout.rank, e->operands[0].layout.shape);
    return step_by_parts(&own, STEP_COPY, 1);
}

Store *evaluate_check(const Evaluation *e) {
    ScopedTensor *holds = array_read(&e->operands[1], e->diag);
    if (!holds)
        return NULL;
    if (layout_count(&e->shape) == 0 || !memchr(holds->bytes, 0, tensor_byte_count(holds)))
        return step_by_parts(e, STEP_COPY, 1);
    e->diag->is_size_mismatch = str_equal(e->node->args[2].string, size_differs_message);
    diag_fail(e->diag, "%s", e->node->args[2].string);
    return NULL;
}

Store *evaluate_complex(const Evaluation *e) {
    Action copy = {STEP_COPY, dtype_part(e->dtype)};
    return joined(
        e, (Store *[]){step(e, copy, &e->operands[0], 1), step(e, copy, &e->operands[1], 1)});
}

Store *evaluate_part(const Evaluation *e) {
    Array part = array_part(&e->operands[0], e->node->args[1].flag);
    return step(e, (Action){STEP_COPY, e->dtype}, &part, 1);
}

Store *evaluate_const(const Evaluation *e) {
    Number written = arg_number(e->node->args[0]), held = number_cast(written, e->dtype);
    Estimate x[] = {{cell_of(held)}, {{held.im}}};
    if (dtype_is_half(e->dtype))
        x[0] = estimate_cast(&e->context->model, F32, e->dtype,
                             (Estimate){cell_of(number_cast(written, F32))});
    Store *parts[2] = {0};
    for (int part = 0; part < dtype_parts(e->dtype); part++)
        parts[part] =
            store_of_constant(e->context, dtype_part(e->dtype), &e->shape, x[part], e->diag);
    return joined(e, parts);
}

Store *evaluate_iota(const Evaluation *e) {
    return step(e, (Action){STEP_LOAD, e->dtype}, NULL, 0);
}
