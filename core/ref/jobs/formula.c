#include "ref/jobs/formula.h"

#include "ref/jobs/quick.h"

static Estimate selected(DType dtype, const Estimate x[3]) {
    int taken = x[0].value.integer ? 1 : 2;
    return x[0].bound > 0 ? estimate_either(dtype, x[taken], x[3 - taken]) : x[taken];
}

static Estimate with_leeway(const Action *action, ErrorModel *model, Estimate x) {
    const Leeway *leeway = &action->leeway;
    if (!action->omits_relative_error || model->perturbation_seed)
        return estimate_with_leeway(model, action->dtype, leeway, x);
    double bound = quick_roundings(leeway->dtype, (double)leeway->roundings, 1, x);
    return bound >= 0 ? MAKE(Estimate){x.value, bound}
                      : estimate_with_leeway(model, action->dtype, leeway, x);
}

IN_LOOPS Estimate rounded(DType dtype, bool is_bounded, Estimate x) {
    double real = dtype == F32 ? (float)x.value.real : round_to(dtype, x.value.real);
    return MAKE(Estimate){{real}, x.bound + (is_bounded ? distance(real, x.value.real) : 0)};
}

OUT_OF_LINE Estimate action_apply(const Action *action, ErrorModel *model, const Estimate x[3]) {
    switch (action->kind) {
    case STEP_CONSTANT:
        return action->constant;
    case STEP_ARITHMETIC:
        return estimate_arithmetic(model, action->prim, action->from, x[0], x[1]);
    case STEP_CAST:
        return estimate_cast(model, action->from, action->dtype, x[0]);
    case STEP_SELECT:
        return selected(action->dtype, x);
    case STEP_LEEWAY:
        return with_leeway(action, model, x[0]);
    case STEP_ROUND:
        return rounded(action->dtype, !model->perturbation_seed, x[0]);
    case STEP_ADOPT:
        return MAKE(Estimate){x[0].value,
                              adoption_doubt(action->dtype, x[0].value.real, x[1].bound)};
    default:
        return x[0];
    }
}

/* One step on one share. An operand that the step lacks is a block of zeros. */
typedef struct Work {
    const Formula *job;
    const Action *action;
    Share share;
    const Block *a, *b, *c;
    Block *out;
} Work;

IN_LOOPS double quick_value(Prim prim, double a, double b) {
    switch (prim) {
    case P_NEG:
        return -a;
    case P_ABS:
        return fabs(a);
    case P_ADD:
        return a + b;
    case P_SUB:
        return a - b;
    case P_MUL:
        return a * b;
    case P_DIV:
        return a / b;
    case P_MAX:
        return nan_max(a, b);
    case P_MIN:
        return nan_min(a, b);
    case P_SQRT:
        return sqrt(a);
    case P_EXP:
        return a < -750 ? 0 : exp(a); /* libm is slow to underflow */
    default:
        return scalar_real(prim, a, b);
    }
}

IN_LOOPS void of_floats(Prim prim, Work w) {
    double unit = unit_for(&w.job->model, F32);
    EACH_OWN(i, w.share)
        w.out->values[i].real = quick_value(prim, w.a->values[i].real, w.b->values[i].real);
    if (w.job->tracks_bounds) {
        EACH_OWN(i, w.share)
            w.out->bounds[i] = quick_arithmetic(prim, unit, block_get(w.a, i), block_get(w.b, i),
                                                w.out->values[i].real);
        return;
    }
    EACH_OWN(i, w.share) {
        double size = fabs(w.out->values[i].real);
        w.out->bounds[i] = (size > FLT_MAX) & (size <= DBL_MAX) ? UNUSUAL : 0;
    }
}

IN_LOOPS void of_comparison(Prim prim, Work w) {
    EACH_OWN(i, w.share) {
        double a = w.a->values[i].real, b = w.b->values[i].real;
        w.out->values[i].integer = prim == P_EQ   ? a == b
                                   : prim == P_LT ? a < b
                                   : prim == P_LE ? a <= b
                                                  : a != a;
        w.out->bounds[i] = prim != P_ISNAN ? quick_truth(block_get(w.a, i), block_get(w.b, i))
                           : w.a->bounds[i] <= FLT_MAX ? 0
                                                       : UNUSUAL;
    }
}

IN_LOOPS void of_integers(Prim prim, Work w) {
    DType dtype = w.action->from;
    EACH_OWN(i, w.share) {
        int64_t a = w.a->values[i].integer, b = w.b->values[i].integer;
        w.out->values[i].integer =
            prim == P_EQ    ? a == b
            : prim == P_LT  ? a < b
            : prim == P_LE  ? a <= b
            : prim == P_AND ? a & b
            : prim == P_OR  ? a | b
                            : scalar_apply(prim, dtype, w.a->values[i], w.b->values[i]).integer;
        w.out->bounds[i] = w.a->bounds[i] + w.b->bounds[i] == 0 ? 0 : UNUSUAL;
    }
}

/* The compiler makes a loop of its own for each constant. */
#define FOR_PRIM(prim, function)                                                                   \
    case prim:                                                                                     \
        function(prim, w);                                                                         \
        return true

IN_LOOPS bool try_integers(Work w) {
    switch (w.action->prim) {
        FOR_PRIM(P_EQ, of_integers);
        FOR_PRIM(P_LT, of_integers);
        FOR_PRIM(P_LE, of_integers);
        FOR_PRIM(P_AND, of_integers);
        FOR_PRIM(P_OR, of_integers);
    default:
        of_integers(w.action->prim, w);
        return true;
    }
}

IN_LOOPS bool try_floats(Work w) {
    switch (w.action->prim) {
        FOR_PRIM(P_NEG, of_floats);
        FOR_PRIM(P_ABS, of_floats);
        FOR_PRIM(P_ADD, of_floats);
        FOR_PRIM(P_SUB, of_floats);
        FOR_PRIM(P_MUL, of_floats);
        FOR_PRIM(P_DIV, of_floats);
        FOR_PRIM(P_MAX, of_floats);
        FOR_PRIM(P_MIN, of_floats);
        FOR_PRIM(P_SQRT, of_floats);
        FOR_PRIM(P_EXP, of_floats);
        FOR_PRIM(P_LOG, of_floats);
        FOR_PRIM(P_SIN, of_floats);
        FOR_PRIM(P_COS, of_floats);
        FOR_PRIM(P_TANH, of_floats);
        FOR_PRIM(P_ERF, of_floats);
        FOR_PRIM(P_EQ, of_comparison);
        FOR_PRIM(P_LT, of_comparison);
        FOR_PRIM(P_LE, of_comparison);
        FOR_PRIM(P_ISNAN, of_comparison);
    default:
        return false;
    }
}

/* The steps that depend on which of f32, f16 and bf16 they lead to. */
IN_LOOPS bool try_narrowing(DType to, Work w) {
    const Action *action = w.action;
    bool may_skip = dtype_is_half(to) && w.job->model.may_skip_half_rounding;
    double roundings = (double)action->leeway.roundings, omitted = action->omits_relative_error;
    if (action->kind == STEP_CAST) {
        EACH_OWN(i, w.share)
            block_set(w.out, i, quick_cast(to, may_skip, block_get(w.a, i)));
    } else if (action->kind == STEP_ROUND) {
        EACH_OWN(i, w.share)
            block_set(w.out, i, rounded(to, true, block_get(w.a, i)));
    } else if (action->kind == STEP_ADOPT) {
        EACH_OWN(i, w.share) {
            w.out->values[i].real = w.a->values[i].real;
            w.out->bounds[i] = adoption_doubt(to, w.a->values[i].real, w.b->bounds[i]);
        }
    } else if (to != F32) {
        EACH_OWN(i, w.share) {
            w.out->values[i].real = w.a->values[i].real;
            w.out->bounds[i] = quick_roundings(to, roundings, omitted, block_get(w.a, i));
        }
    }
    return true;
}

IN_LOOPS bool try_narrowing_to(DType to, Work w) {
    return to == F32    ? try_narrowing(F32, w)
           : to == BF16 ? try_narrowing(BF16, w)
                        : to == F16 && try_narrowing(F16, w);
}

IN_LOOPS bool try_leeway(Work w) {
    const Leeway *leeway = &w.action->leeway;
    if (w.action->dtype != F32 || leeway->floor > 0 ||
        (leeway->roundings > 0 &&
         (leeway->ulps > 0 || leeway->is_open || leeway->has_open_zero_sign)))
        return false;
    if (leeway->roundings > 0)
        return dtype_is_half(leeway->dtype) && try_narrowing_to(leeway->dtype, w);
    double share = 2 * leeway->ulps * unit_for(&w.job->model, F32);
    double of_zero = leeway->has_open_zero_sign ? SIGN_OPEN : 0;
    double least = leeway->is_open ? INFINITY : 0;
    EACH_OWN(i, w.share) {
        double size = fabs(w.a->values[i].real);
        double bound = w.a->bounds[i] + (size <= DBL_MAX ? share * (size + FLT_MIN) : 0);
        w.out->values[i].real = w.a->values[i].real;
        w.out->bounds[i] = larger(larger(bound, least), size == 0 ? of_zero : 0);
    }
    return true;
}

IN_LOOPS bool try_select(Work w) {
    EACH_OWN(i, w.share) {
        int64_t first = w.b->values[i].integer, second = w.c->values[i].integer;
        double of_first = w.b->bounds[i], of_second = w.c->bounds[i];
        bool is_first = w.a->values[i].integer != 0;
        w.out->values[i].integer = is_first ? first : second;
        w.out->bounds[i] = w.a->bounds[i] > 0 ? UNUSUAL : is_first ? of_first : of_second;
    }
    return true;
}

IN_LOOPS bool try_cast(Work w) {
    if (dtype_is_float(w.action->from))
        return try_narrowing_to(w.action->dtype, w);
    if (w.action->from != BOOL || !dtype_is_float(w.action->dtype))
        return false;
    EACH_OWN(i, w.share) {
        w.out->values[i].real = w.a->values[i].integer ? 1 : 0;
        w.out->bounds[i] = w.a->bounds[i] == 0 ? 0 : UNUSUAL;
    }
    return true;
}

/* False if the step has no quick way. Otherwise only the UNUSUAL elements are left. */
IN_LOOPS bool try_quickly(Work w) {
    const Action *action = w.action;
    if (action->kind == STEP_CONSTANT) {
        Estimate constant = action->constant;
        EACH_OWN(i, w.share)
            block_set(w.out, i, constant);
        return true;
    }
    if (action->kind == STEP_SELECT)
        return try_select(w);
    if (w.job->model.perturbation_seed)
        return false;
    if (action->kind == STEP_ARITHMETIC)
        return dtype_is_integral(action->from) ? action->from != U64 && try_integers(w)
                                               : action->from == F32 && try_floats(w);
    return action->kind == STEP_LEEWAY ? try_leeway(w)
           : action->kind == STEP_CAST
               ? try_cast(w)
               : action->kind != STEP_COPY && try_narrowing_to(action->dtype, w);
}

static void apply_slowly(Work w, int step, bool takes_all) {
    ErrorModel model = w.job->model;
    EACH_OWN(i, w.share) {
        if (!takes_all && w.out->bounds[i] >= 0)
            continue;
        Estimate operands[] = {block_get(w.a, i), block_get(w.b, i), block_get(w.c, i)};
        model.draws = w.job->model.draws + (uint64_t)((w.share.first + i) * MAX_STEPS + step) * 2;
        Estimate result = action_apply(w.action, &model, operands);
        block_set(w.out, i, MAKE(Estimate){result.value, w.job->tracks_bounds ? result.bound : 0});
    }
}

JOB_FUNCTION static void apply(Work w, int step) {
    bool is_tried = try_quickly(w);
    int64_t unusual = !is_tried;
    if (is_tried)
        EACH_OWN(i, w.share)
            unusual |= w.out->bounds[i] < 0;
    if (unusual)
        apply_slowly(w, step, !is_tried);
}

void formula_item(const Formula *job, int64_t item) {
    static const Block zeros = {{{0}}};
    Block blocks[MAX_STEPS];
    int64_t start = item * job->span, end = end_of(item, job->span, job->space.count);
    for (; start < end; start += BLOCK) {
        Share share = share_of(start, end);
        for (int s = 0; s < job->step_count; s++) {
            const FormulaStep *step = &job->steps[s];
            const Block *in[3];
            for (int k = 0; k < 3; k++)
                in[k] = step->operands[k] < 0 ? &zeros : &blocks[step->operands[k]];
            if (step->action.kind == STEP_LOAD)
                view_load(&job->space, &step->view, 0, share, &blocks[s]);
            else
                apply(MAKE(Work){job, &step->action, share, in[0], in[1], in[2], &blocks[s]}, s);
        }
        view_store(&job->space, &job->result, share, &blocks[job->step_count - 1]);
    }
}
