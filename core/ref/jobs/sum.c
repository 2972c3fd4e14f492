#include "ref/jobs/sum.h"

#define FOLD_MIXING (1.0 / 32)

OUT_OF_LINE Estimate estimate_sum(ErrorModel *model, DType dtype, const Terms *terms) {
    double unit = unit_for(model, dtype), total = terms->total, carried = terms->carried;
    double local = sum_error(unit, dtype, terms),
           typical = larger(local / 4, unit * terms->magnitude);
    if (isnan(carried) || (isfinite(total) && terms->magnitude > dtypes[dtype].largest))
        local = carried = INFINITY; /* whether it overflows depends on the order */
    else if (!isfinite(total))
        carried = isinf(carried) ? INFINITY : 0;
    return estimate_settled(model, dtype, total, carried, local, typical);
}

Estimate estimate_plain_sum(ErrorModel *model, DType dtype, const Terms *terms, bool has_fraction) {
    bool is_whole = !has_fraction && terms->magnitude * unit_for(model, dtype) < 1;
    if (terms->carried == 0 && (is_whole || terms->count == 1))
        return MAKE(Estimate){{terms->total}, terms->total == 0 ? SIGN_OPEN : 0};
    return estimate_sum(model, dtype, terms);
}

Fold fold_start(Prim combiner, DType dtype) {
    return MAKE(Fold){combiner, dtype, 0, {scalar_identity(combiner, dtype)}};
}

static bool is_float_sum(const Fold *fold) {
    return fold->combiner == P_ADD && dtype_is_float(fold->dtype);
}

static double waves_of(const Fold *fold) {
    double waves = fold->earlier_waves;
    for (int wave = 0; wave < WAVES; wave++)
        waves += fabs((double)fold->waves[wave]);
    return waves;
}

/* Errors that were made at half the present ulp count half. */
static void add_phases(const ErrorModel *model, Fold *fold, double size) {
    double peak = likely_peak(&fold->terms, fold->terms.peak, FOLD_MIXING);
    double scale = float_ulp(F64, peak) * 0x1p52 * unit_for(model, fold->dtype);
    if (scale > fold->scale) {
        fold->earlier_waves = waves_of(fold) * (fold->scale / scale);
        fold->scale = scale;
        for (int wave = 0; wave < WAVES; wave++)
            fold->waves[wave] = 0;
    }
    for (int wave = 0; wave < WAVES; wave++)
        fold->waves[wave] += (float)wave_of(wave, size / fold->scale);
    fold->earlier_waves += size <= fold->scale ? size / fold->scale : 0;
}

static void add_term(const ErrorModel *model, Fold *fold, Estimate x) {
    Terms *terms = &fold->terms;
    add_exactly(&terms->total, &fold->lost, x.value.real);
    terms->count += x.value.real != 0 || x.bound > 0;
    terms->magnitude += fabs(x.value.real);
    terms->carried += x.bound;
    terms->peak = larger(fabs(terms->total), terms->peak);
    fold->has_fraction |= x.value.real != trunc(x.value.real);
    if (terms->count > SHORT_SUM)
        add_phases(model, fold, fabs(x.value.real));
}

OUT_OF_LINE void fold_add(ErrorModel *model, Fold *fold, Estimate x) {
    if (is_float_sum(fold))
        add_term(model, fold, x);
    else if (fold->count == 0)
        fold->running = x;
    else if (fold->combiner == P_COPY)
        fold->running = estimate_either(fold->dtype, x, fold->running);
    else
        fold->running = estimate_arithmetic(model, fold->combiner, fold->dtype, fold->running, x);
    fold->count++;
}

Estimate fold_result(ErrorModel *model, const Fold *fold) {
    if (!is_float_sum(fold))
        return fold->running;
    Terms terms = fold->terms;
    terms.total = with_lost(terms.total, fold->lost);
    terms.peak = likely_peak(&terms, terms.peak, FOLD_MIXING);
    terms.likeness =
        likeness_of(2 * waves_of(fold), terms.count) + SHORT_SUM / larger(terms.count, 1);
    return estimate_plain_sum(model, fold->dtype, &terms, fold->has_fraction);
}
