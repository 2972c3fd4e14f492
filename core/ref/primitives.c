#include "ref/primitives.h"

#include <stdlib.h>

static Evaluator *evaluator_of(Prim prim) {
    static Evaluator *const evaluators[PRIM_COUNT] = {
        [P_CAST] = evaluate_cast,       [P_WHERE] = evaluate_where,   [P_CHECK] = evaluate_check,
        [P_COMPLEX] = evaluate_complex, [P_PART] = evaluate_part,     [P_COPY] = evaluate_copy,
        [P_CONST] = evaluate_const,     [P_IOTA] = evaluate_iota,     [P_RESHAPE] = evaluate_copy,
        [P_CAT] = evaluate_cat,         [P_GATHER] = evaluate_gather, [P_REDUCE] = evaluate_reduce,
        [P_MATMUL] = evaluate_matmul,
    };
    return prim_is_arithmetic(prim) ? evaluate_arithmetic : evaluators[prim];
}

static HostEvaluator *host_evaluator_of(Prim prim, DType dtype) {
    static HostEvaluator *const evaluators[PRIM_COUNT] = {
        [P_SCATTER] = evaluate_scatter,
        [P_SCAN] = evaluate_scan,
        [P_ARGMAX] = evaluate_argmax,
        [P_ARGSORT] = evaluate_argsort,
    };
    return prim == P_MATMUL && dtype_is_integral(dtype) ? evaluate_integer_matmul
                                                        : evaluators[prim];
}

static Store *evaluate_on_host(const Evaluation *e, HostEvaluator *evaluator) {
    int count = e->node->operands.count;
    Array *operands = mem_alloc((size_t)count * sizeof *operands);
    Evaluation own = *e;
    own.operands = operands;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = (operands[i] = array_on_host(&e->operands[i], e->diag)).store != NULL;
    Array result = ok ? result_array(e, e->context->host, true) : (Array){0};
    if (result.store && !evaluator(&own, &result))
        array_release(&result);
    for (int i = 0; i < count; i++)
        array_release(&operands[i]);
    free(operands);
    return store_moved(result.store, e->context->engine, e->diag);
}

Store *evaluate_primitive(const Evaluation *e) {
    HostEvaluator *on_host = host_evaluator_of(node_prim(e->node), e->dtype);
    return on_host ? evaluate_on_host(e, on_host) : evaluator_of(node_prim(e->node))(e);
}
