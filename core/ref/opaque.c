/* opaque.c: ops whose arithmetic tgdb does not know. PyTorch runs them, and their bounds are a
 * generous guess at their own rounding, plus how far they move when their operands do. */
#include "ref/measure.h"
#include "ref/primitives.h"

#include "tensor/random.h"
#include <stdlib.h>

enum { MOVED_RUNS = 3, DEVIATIONS = 8 };

bool opaque_run(const OpaqueRunner *runner, const Node *node, Tensor *const *operands,
                Tensor **results, Diag *d) {
    if (!runner || !runner->run)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the opaque op %s needs PyTorch to run it",
                            node->op->name);
    if (!runner->run(node, operands, results, runner->context, d))
        return false;
    for (int i = 0; i < node->results.count; i++) {
        const Value *value = node->results.items[i];
        if (!results[i] || !tensor_has_type_of(results[i], value))
            return diag_fail(d, "%s does not give the written type %s", node->op->name,
                             value_type_text(value));
    }
    return true;
}

typedef struct Opaque {
    const Evaluation *e;
    Arena arena;
    Tensor **operands, **bounds; /* of an operand that is within an ulp, the bounds are NULL */
    Array *results;              /* on the host */
    bool is_open, has_inexact_operand;
} Opaque;

static bool read_operand(Opaque *o, int place) {
    const Array *array = &o->e->operands[place];
    const Tensor *x = o->operands[place] = array_read(array, o->e->diag);
    ScopedTensor *bounds = x ? array_read_bounds(array, o->e->diag) : NULL;
    bool is_integral = dtype_is_integral(array->dtype), is_inexact = false;
    for (int64_t i = 0; bounds && array->store->has_bounds && i < x->count; i++) {
        double bound = ((const double *)bounds->bytes)[i];
        Number own = tensor_get(x, i);
        is_inexact |= bound > (is_integral ? 0
                               : dtype_is_minifloat(x->dtype)
                                   ? SIGN_OPEN
                                   : ulp_of(x->dtype, fmax(fabs(own.re), fabs(own.im))));
        o->is_open |= isinf(bound) || (is_integral && bound > 0);
    }
    o->bounds[place] = is_inexact ? tensor_share(bounds) : NULL;
    o->has_inexact_operand |= is_inexact;
    return bounds != NULL;
}

/* Each element goes to an end of its interval. In the first run all go the same way. */
static Tensor *moved_operand(const Opaque *o, int place, int run) {
    const Tensor *x = o->operands[place], *bounds = o->bounds[place];
    if (!bounds)
        return tensor_share(o->operands[place]);
    Tensor *moved = tensor_new(x->dtype, x->rank, x->shape, o->e->diag);
    for (int64_t i = 0; moved && i < x->count; i++) {
        uint64_t signs = run ? random_bits((uint64_t)run * 64 + (uint64_t)place, (uint64_t)i) : 0;
        double bound = ((const double *)bounds->bytes)[i];
        Number own = tensor_get(x, i);
        own.re += signs & 1 ? -bound : bound;
        own.im += own.kind != KIND_COMPLEX ? 0 : signs & 2 ? -bound : bound;
        tensor_set(moved, i, own);
    }
    return moved;
}

/* A few runs say little of one element, so each also gets the typical move of them all. */
static bool widen_by(const Opaque *o, const Array *result, const Tensor *moved) {
    Store *own = result->store,
          *other = store_from_tensor(o->e->context, o->e->context->host, moved, o->e->diag);
    double squares = 0, *bounds = (double *)own->bounds.start;
    bool is_float = dtype_is_float(own->format);
    for (int pass = 0; other && pass < 2; pass++) {
        double typical = sqrt(squares / (double)own->count);
        for (int64_t at = 0; at < own->count; at++) {
            Cell a = store_get(own, at).value, b = store_get(other, at).value;
            double apart = is_float ? distance(a.real, b.real)
                                    : integer_distance(own->format, a.integer, b.integer);
            squares += isfinite(apart) ? apart * apart : 0;
            if (pass == 1)
                bounds[at] += (apart + typical) * DEVIATIONS / MOVED_RUNS;
        }
    }
    store_release(other);
    return other != NULL;
}

/* An op that refuses the moved operands, as cholesky may, is open. */
static bool run_moved(Opaque *o, int run) {
    const Node *node = o->e->node;
    int count = node->operands.count + node->results.count;
    Tensor **tensors = ARENA_NEW(&o->arena, Tensor *, count),
           **results = tensors + node->operands.count;
    bool ok = true;
    for (int i = 0; ok && i < node->operands.count; i++)
        ok = (tensors[i] = moved_operand(o, i, run)) != NULL;
    o->is_open = ok && !opaque_run(o->e->options->opaque, node, tensors, results, &(Diag){0});
    for (int i = 0; ok && !o->is_open && i < node->results.count; i++)
        ok = widen_by(o, &o->results[i], results[i]);
    for (int i = 0; i < count; i++)
        tensor_release(tensors[i]);
    return ok && interrupt_check(o->e->diag);
}

static bool guess_own_error(const Opaque *o, const Array *result) {
    DType dtype = dtype_part(result->dtype);
    double scale;
    if (!array_typical_size(result, &scale, o->e->diag))
        return false;
    for (int64_t at = 0; dtype_is_float(dtype) && at < result->store->count; at++) {
        double real = store_get(result->store, at).value.real,
               ulp = ulp_of(dtype, fabs(real) + scale);
        double ulps = dtype_is_minifloat(dtype) ? 1 : dtype_is_half(dtype) ? 8 : 512;
        Estimate x = estimate_settled(&o->e->context->model, dtype, real, 0, ulps * ulp,
                                      dtype_is_narrow_float(dtype) ? ulp : 8 * ulp);
        store_set(result->store, at, (Estimate){{round_to(dtype, x.value.real)}, x.bound});
    }
    return true;
}

static bool run_once(Opaque *o) {
    const Evaluation *e = o->e;
    Context *context = e->context;
    Tensor **tensors = ARENA_NEW(&o->arena, Tensor *, e->node->results.count);
    bool ok = opaque_run(e->options->opaque, e->node, o->operands, tensors, e->diag);
    for (int i = 0; i < e->node->results.count; i++) {
        Array *result = &o->results[i];
        if (ok)
            *result = (Array){tensors[i]->dtype, tensor_layout(tensors[i]),
                              store_from_tensor(context, context->host, tensors[i], e->diag)};
        ok = ok && result->store && store_make_writable(result->store, true, e->diag) &&
             (!context->tracks_bounds || guess_own_error(o, result));
        tensor_release(tensors[i]);
    }
    return ok;
}

static bool run_and_bound(Opaque *o) {
    const Evaluation *e = o->e;
    const OpaqueRunner *runner = e->options->opaque;
    for (int i = 0; i < e->node->operands.count; i++)
        if (!read_operand(o, i))
            return false;
    if (!run_once(o))
        return false;
    o->is_open |= runner->is_undetermined && runner->is_undetermined(e->node, runner->context);
    for (int run = 0; o->has_inexact_operand && !o->is_open && run < MOVED_RUNS; run++)
        if (!run_moved(o, run))
            return false;
    for (int i = 0; o->is_open && i < e->node->results.count; i++) {
        Store *store = o->results[i].store;
        for (int64_t at = 0; store->has_bounds && at < store->count; at++)
            ((double *)store->bounds.start)[at] = store->format == BOOL ? 1 : INFINITY;
    }
    return true;
}

bool evaluate_opaque(const Evaluation *e, Store **results) {
    int operands = e->node->operands.count;
    Opaque o = {e};
    o.operands = ARENA_NEW(&o.arena, Tensor *, 2 * operands);
    o.bounds = o.operands + operands;
    o.results = ARENA_NEW(&o.arena, Array, e->node->results.count);
    bool ok = run_and_bound(&o);
    for (int i = 0; i < e->node->results.count; i++) {
        if (ok)
            ok = (results[i] = store_moved(store_share(o.results[i].store), e->context->engine,
                                           e->diag)) != NULL;
        array_release(&o.results[i]);
    }
    for (int i = 0; i < 2 * operands; i++)
        tensor_release(o.operands[i]);
    arena_release(&o.arena);
    return ok;
}
