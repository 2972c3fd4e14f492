/* associative.c: a scan whose combining function is a region, and may be applied in any order. */
#include "ir/define.h"
#include "ir/region.h"
#include <math.h>

static void type_region(const Call *c, int place, Parameters *parameters) {
    (void)place;
    for (int side = 0; side < 2; side++)
        parameters_add_like(parameters, c->graph, arg_named(c, "xs"), 1);
    parameters_add_like(parameters, c->graph, arg_named(c, "operands"), 0);
}

/* What combining `span` elements one by one can be off by, beyond what a tree is. */
static Value *in_any_order(Value *x, int64_t span) {
    double terms = (double)span, ulps = fmin(terms / 2, 32 * sqrt(terms));
    if (dtype_is_half(x->dtype))
        return t_cast(t_may_err(t_widen(x), ulps), x->dtype);
    return dtype_is_float(x->dtype) ? t_may_err(x, ulps) : x;
}

/* Each element has combined the `span` ones up to it, and afterwards twice as many. */
static void double_spans(const Call *c, ValueList xs, int64_t span) {
    Size near = size_of(span), rest = size_offset(xs.items[0]->shape[0], -span);
    ValueList arguments = {0};
    for (int side = 0; side < 2; side++)
        VEC_EACH(x, xs)
            VEC_PUSH(&c->graph->arena, arguments,
                     in_any_order(t_copy(t_narrow(*x, 0, side ? near : size_of(0), rest)), span));
    t_add_arguments(c, &arguments, arg_named(c, "operands"));
    ValueList combined = t_apply(c, c->arg[0].region, arguments, 2 * xs.count, 1);
    for (int i = 0; i < xs.count; i++) {
        Value *parts[] = {t_narrow(xs.items[i], 0, size_of(0), near),
                          t_expand_as(combined.items[i], arguments.items[i])};
        xs.items[i] = t_cat(parts, 2, 0);
    }
}

static Value *associative_scan(const Call *c) {
    const Graph *combine = c->arg[0].region->graph;
    ValueList xs = {0};
    t_add_arguments(c, &xs, arg_named(c, "xs"));
    require(c, xs.count > 0 && combine->outputs.count == xs.count,
            "needs a tensor to go along, and an output of its region for each");
    int64_t length = size_fixed(xs.items[0]->shape[0]);
    for (int i = 0; i < xs.count; i++) {
        const Value *output = combine->outputs.items[i];
        require(c, xs.items[i]->shape[0].value == length, "its tensors differ in length");
        require(c, output && value_same_type(output, combine->values.items[i]),
                "output %d of its region must be %s", i + 1,
                value_type_text(combine->values.items[i]));
    }
    for (int64_t span = 1; span < length; span *= 2)
        double_spans(c, xs, span);
    VEC_EACH(x, xs)
        yield(c, *x);
    return NULL;
}

const OpRow associative_ops[] = {
    {"associative_scan(Region combine_fn, Tensor[] xs, Operand[] operands=[])", associative_scan,
     OP_GIVES_LIST, 0, type_region},
    {0},
};
