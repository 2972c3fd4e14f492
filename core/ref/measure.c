#include "ref/measure.h"

#include "ref/array.h"
#include "ref/cell.h"
#include "ref/jobs/tally.h"
#include <stdlib.h>

enum { MOST_ITEMS = 512 };

static void merge(Tally *all, const Tally *next) {
    double sums[COUNT_KINDS], more[COUNT_KINDS], leniency = fmax(all->leniency, next->leniency);
    memcpy(sums, &all->counts, sizeof sums);
    memcpy(more, &next->counts, sizeof more);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        sums[kind] += more[kind];
    if (next->badness > all->badness)
        *all = *next;
    memcpy(&all->counts, sums, sizeof sums);
    all->leniency = leniency;
}

/* With `finds_typical`, it runs both passes, and waits only for the second. */
static bool run_compare(Engine *engine, Compare *job, bool finds_typical, Tally *tally, Diag *d) {
    *tally = (Tally){0};
    if (job->space.count == 0)
        return true;
    int64_t least = engine->kind->span;
    job->span = divided_up(divided_up(job->space.count, MOST_ITEMS), least) * least;
    int64_t items = divided_up(job->space.count, job->span);
    Memory memory = engine_allocate(engine, 2 * items, sizeof(Tally), d);
    Tally *tallies = mem_alloc((size_t)items * sizeof(Tally));
    job->tallies = (Tally *)memory.start;
    if (memory.start && finds_typical) {
        Compare first = *job;
        first.scale = 1;
        first.expected.bounds = NULL;
        job->first_pass = first.tallies = job->tallies + items;
        engine_run(engine, (Job){JOB_COMPARE, &first, sizeof first, items, job->space.count});
    }
    if (memory.start)
        engine_run(engine, (Job){JOB_COMPARE, job, sizeof *job, items, job->space.count});
    bool ok = memory.start && engine->kind->download(engine, tallies, memory.start,
                                                     (size_t)items * sizeof(Tally), d);
    *tally = tallies[0];
    for (int64_t item = 1; ok && item < items; item++)
        merge(tally, &tallies[item]);
    engine_release(engine, &memory);
    free(tallies);
    return ok;
}

static Compare compare_job(const Array *got, const Array *expected) {
    Array parts[] = {array_part(got, 0), array_part(expected, 0)};
    Compare job = {.dtype = parts[1].dtype,
                   .parts = dtype_parts(expected->dtype),
                   .got = array_view(&parts[0], &expected->layout),
                   .expected = array_view(&parts[1], &expected->layout)};
    job.space =
        space_of(&expected->layout, (int64_t *[]){job.got.strides, job.expected.strides}, 2);
    return job;
}

/* The squares of f64 may leave its range. */
bool array_typical_size(const Array *array, double *size, Diag *d) {
    ScopedArray own = array_resolved(array, d);
    if (!own.store)
        return false;
    Compare job = compare_job(&own, &own);
    Tally tally;
    job.scale = 1;
    job.expected.bounds = NULL;
    bool ok = run_compare(own.store->engine, &job, false, &tally, d);
    double squares = tally.counts.squares;
    if (ok && job.dtype == F64 && !(squares > 0x1p-900 && squares <= DBL_MAX)) {
        job.scale = squares > 1 ? 0x1p-600 : 0x1p600;
        ok = run_compare(own.store->engine, &job, false, &tally, d);
    }
    *size = job.space.count ? sqrt(tally.counts.squares / (double)job.space.count) / job.scale : 0;
    return ok;
}

static Number number_of(const Estimate parts[2], DType dtype) {
    return dtype_is_complex(dtype) ? number_complex(parts[0].value.real, parts[1].value.real)
                                   : cell_number(parts[0].value, dtype);
}

bool measure_arrays(const Array *got, const Array *expected, Measure *measure, Diag *d) {
    ScopedArray a = array_resolved(got, d);
    ScopedArray b = a.store ? array_resolved(expected, d) : a;
    if (!b.store)
        return false;
    Compare job = compare_job(&a, &b);
    Tally tally;
    bool may_overflow = job.dtype == F64;
    if ((may_overflow && !array_typical_size(&b, &job.typical, d)) ||
        !run_compare(b.store->engine, &job, !may_overflow, &tally, d))
        return false;
    *measure = (Measure){tally.counts,
                         tally.typical,
                         tally.leniency,
                         (int64_t)tally.number,
                         number_of(tally.got, a.dtype),
                         number_of(tally.expected, a.dtype),
                         fmax(tally.expected[0].bound, tally.expected[1].bound)};
    return true;
}

static bool give_bounds(Store *store, const Tensor *bounds, Diag *d) {
    int64_t parts = store->count / (bounds->count ? bounds->count : 1);
    store->bounds = engine_allocate(store->engine, store->count, sizeof(double), d);
    double *own = (double *)store->bounds.start;
    for (int64_t cell = 0; own && cell < store->count; cell++)
        own[cell] = ((const double *)bounds->bytes)[parts == 1 ? cell : cell / 2];
    return store->has_bounds = own != NULL;
}

bool measure_tensors(const Tensor *got, const Tensor *expected, const Tensor *bounds,
                     Measure *measure, Diag *d) {
    Engine *host = host_engine_new();
    Context context = {host, host, .tracks_bounds = true};
    Array a = array_of_tensor(&context, got, d);
    Array b = a.store ? array_of_tensor(&context, expected, d) : a;
    bool ok = b.store && (!bounds || give_bounds(b.store, bounds, d)) &&
              measure_arrays(&a, &b, measure, d);
    array_release(&a);
    array_release(&b);
    engine_end(host);
    return ok;
}
