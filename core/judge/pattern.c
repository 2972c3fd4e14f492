#include "judge/pattern.h"

#include <inttypes.h>
#include <math.h>

/* A few elements of a wrong region are right by luck. */
static const double mostly = 0.8;

/* The indices in one dim at which something is wrong, as far as an even step describes them. */
typedef struct Span {
    int64_t first, last, step;
} Span;

typedef struct Places {
    int64_t count;
    Span flat, dims[MAX_RANK];
} Places;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a < 0 ? -a : a;
}

static void span_add(Span *span, int64_t index, bool is_first) {
    if (is_first)
        *span = (Span){index, index, 0};
    span->step = common_divisor(span->step, index - span->first);
    span->first = index < span->first ? index : span->first;
    span->last = index > span->last ? index : span->last;
}

static int64_t span_length(Span span) {
    return span.step ? (span.last - span.first) / span.step + 1 : 1;
}

static Places places_of(const Tensor *tensor, const bool *is_wrong) {
    Places places = {0};
    Layout layout = tensor_layout(tensor);
    WALK(walk, &layout, 1) {
        if (!is_wrong[walk.at[0]])
            continue;
        span_add(&places.flat, walk.at[0], places.count == 0);
        for (int dim = 0; dim < tensor->rank; dim++)
            span_add(&places.dims[dim], walk.index[dim], places.count == 0);
        places.count++;
    }
    return places;
}

static void print_slice(Text *out, Span span, int64_t size) {
    if (span_length(span) == size)
        text_puts(out, ":");
    else if (span.first == span.last)
        text_printf(out, "%" PRId64, span.first);
    else
        text_printf(out, "%" PRId64 ":%" PRId64, span.first, span.last + 1);
    if (span.step > 1)
        text_printf(out, ":%" PRId64, span.step);
}

static bool print_end(Text *out, Span span, int64_t size, bool has_rows) {
    if (span.step > 1 || (span.first > 0 && span.last < size - 1))
        return false;
    text_printf(out, "the %s ", span.first > 0 ? "last" : "first");
    if (span_length(span) > 1)
        text_printf(out, "%" PRId64 " %s", span_length(span),
                    has_rows ? "of each row" : "elements");
    else
        text_puts(out, has_rows ? "of each row" : "element");
    return true;
}

static void print_block(Text *out, const Tensor *tensor, const Places *places) {
    int partial = 0, last = tensor->rank - 1;
    for (int dim = 0; dim <= last; dim++)
        partial += span_length(places->dims[dim]) < tensor->shape[dim];
    bool is_in_rows = partial == 1 && span_length(places->dims[last]) < tensor->shape[last];
    if (partial == 0) {
        text_puts(out, places->count == tensor->count ? "all elements" : "nearly all elements");
    } else if (!is_in_rows || !print_end(out, places->dims[last], tensor->shape[last], last > 0)) {
        text_puts(out, partial > 1 ? "one tile, [" : "the slice [");
        for (int dim = 0; dim <= last; dim++) {
            text_puts(out, dim ? ", " : "");
            print_slice(out, places->dims[dim], tensor->shape[dim]);
        }
        text_puts(out, "]");
    }
}

static void describe_places(Text *out, const Tensor *tensor, const Places *places) {
    double block = 1, count = (double)places->count;
    for (int dim = 0; dim < tensor->rank; dim++)
        block *= (double)span_length(places->dims[dim]);
    if (places->count == 1 && places->flat.last < tensor->count - 1)
        return;
    bool is_run = count >= mostly * (double)span_length(places->flat) &&
                  places->count < tensor->count && places->flat.last == tensor->count - 1 &&
                  places->flat.first > 0;
    if (!(is_run && print_end(out, places->flat, tensor->count, false)) && count >= mostly * block)
        print_block(out, tensor, places);
}

typedef bool Trait(double got, double expected);

static bool should_be_nan(double got, double expected) {
    (void)got;
    return isnan(expected);
}

static bool should_be_negative(double got, double expected) {
    (void)got;
    return expected < 0;
}

static bool is_nan(double got, double expected) {
    (void)expected;
    return isnan(got);
}

static bool is_infinite(double got, double expected) {
    (void)expected;
    return isinf(got);
}

static bool has_other_sign(double got, double expected) {
    return got == -expected;
}

static bool is_zero(double got, double expected) {
    (void)expected;
    return got == 0;
}

/* With `is_exclusive`, no element that is right may have the trait. */
static const struct {
    Trait *holds;
    bool is_exclusive;
    const char *words;
} traits[] = {
    {should_be_nan, true, "every NaN is lost"},
    {should_be_nan, false, "each should be NaN"},
    {is_nan, false, "each is NaN"},
    {is_infinite, false, "each is infinite"},
    {has_other_sign, false, "each has the wrong sign"},
    {is_zero, false, "each is zero"},
    {should_be_negative, true, "every negative one"},
};

static const char *common_trait(const Tensor *got, const Tensor *expected, const bool *is_wrong) {
    for (int k = 0; k < COUNT_OF(traits); k++) {
        bool fits = true;
        for (int64_t i = 0; fits && i < got->count; i++)
            if (is_wrong[i] || traits[k].is_exclusive)
                fits = is_wrong[i] ==
                       traits[k].holds(tensor_get(got, i).re, tensor_get(expected, i).re);
        if (fits)
            return traits[k].words;
    }
    return NULL;
}

/* Says so if all are off by nearly the same amount, or by the same share of their values. */
static void describe_drift(Text *out, const Tensor *got, const Tensor *expected,
                           const bool *is_wrong, const char *before) {
    for (int is_relative = 0; is_relative < 2; is_relative++) {
        double least = INFINITY, most = -INFINITY;
        for (int64_t i = 0; i < got->count; i++) {
            double right = tensor_get(expected, i).re;
            double off = (tensor_get(got, i).re - right) / (is_relative ? right : 1);
            off = isnan(off) ? INFINITY : off; /* which no other resembles */
            least = is_wrong[i] ? fmin(least, off) : least;
            most = is_wrong[i] ? fmax(most, off) : most;
        }
        double middle = (least + most) / 2;
        if (most - least < fabs(middle) / 8) {
            text_printf(out, "%seach is %s by %.2g%s", before,
                        is_relative ? (middle > 0 ? "too large" : "too small")
                                    : (middle > 0 ? "too high" : "too low"),
                        fabs(middle), is_relative ? " of its value" : "");
            return;
        }
    }
}

void pattern_describe(Text *out, const Tensor *got, const Tensor *expected, const bool *is_wrong) {
    const int64_t least_for_drift = 3;
    size_t start = out->length;
    Places places = places_of(got, is_wrong);
    if (got->count > 1)
        describe_places(out, got, &places);
    if (dtype_is_complex(got->dtype) || got->dtype == BOOL || got->count == 1)
        return;
    const char *before = out->length > start ? "; " : "";
    const char *trait = common_trait(got, expected, is_wrong);
    if (trait)
        text_printf(out, "%s%s", before, trait);
    else if (places.count >= least_for_drift)
        describe_drift(out, got, expected, is_wrong, before);
}
