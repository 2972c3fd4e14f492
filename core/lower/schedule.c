/* schedule.c: how each loop nest is spread over the device. Left alone, a row is one thread's work.
 * No choice follows a symbol's present value, so that one build serves them all. */
#include "lower/access.h"
#include "lower/geometry.h"
#include "lower/row_reuse.h"

#include <stdlib.h>

enum {
    WARP_LANES = 32,
    SHORTEST_SHARED_ROW = 8,
    LONGEST_WARP_ROW = 2048,
    ENOUGH_ROWS = 1 << 16, /* to fill a GPU with one thread each */
    USUAL_RESIDENT_BLOCKS = 512,
    LONGEST_F32_SUM = 512,
    LEAST_TUNED_WORK = 1 << 16,
    LEAST_TILED_WORK = 1 << 20,
    WIDE_TILE = 64,
    NARROW_TILE = 8,
    ROW_TILE = 512,
    SHORTEST_TURNED = 16,
    MOST_STAGED_BYTES = 8, /* for an element: a block has only 48 KiB of shared memory */
    CPU_LANES = 32,
    FEW_CPU_ROWS = 4,
    MOST_KEPT_REGISTERS = 96,
    LONGEST_KEPT_ROW = 1 << 14,
};

typedef struct Subject {
    Kernel *kernel;
    bool is_on_gpu;
    Block accesses;
    Size rows, length;
    const Instr *innermost; /* NULL without any loop */
} Subject;

/* It is called twice: to ask whether it fits, and then to make the change. */
typedef bool Choice(const Subject *s, bool apply);

static bool is_symbolic(const Subject *s) {
    return s->rows.expression || s->length.expression;
}

static bool is_worth_tuning(const Subject *s) {
    return s->kernel->kind == KERNEL_MAP && s->innermost &&
           (size_typical(size_mul(s->rows, s->length)) >=
                (s->is_on_gpu ? LEAST_TUNED_WORK : LEAST_THREADED_WORK) ||
            s->innermost->size.expression || (s->rows.expression && s->length.expression));
}

static bool has_loops(const Subject *s) {
    return s->kernel->nest->inner.count > 0;
}

/* A sum down the columns: what is contiguous is the row's variable, and nothing along the row. */
static bool reduce_across_rows(const Subject *s, bool apply) {
    Kernel *kernel = s->kernel;
    if (!is_worth_tuning(s) || !has_loops(s) || kernel->nest->rows.count == 0 ||
        (!s->is_on_gpu && (kernel_loop_count(kernel) != 1 || kernel->nest->checks.count)))
        return false;
    const Instr *row = VEC_LAST(kernel->nest->rows);
    int votes = 0;
    VEC_EACH(access, s->accesses)
        votes += access_leaps(*access, s->innermost) ? access_steps_by_one(*access, row)
                                                     : -access_leaps(*access, row);
    if (apply && s->is_on_gpu) {
        kernel->is_across = true;
        kernel->lanes = LANES_AT_LAUNCH;
    } else if (apply) {
        kernel->tile = size_typical(row->size) < (int64_t)4 * ROW_TILE ? ROW_TILE / 2 : ROW_TILE;
    }
    return votes > 0;
}

static bool tile_transpose(const Subject *s, bool apply) {
    if (!is_worth_tuning(s) || has_loops(s) || size_typical(s->innermost->size) < SHORTEST_TURNED)
        return false;
    VEC_EACH(variable, s->kernel->nest->rows) {
        int bytes = 0;
        VEC_EACH(access, s->accesses)
            bytes += access_is_transposed(s->kernel, *access, *variable)
                         ? dtypes[(*access)->dtype].bytes
                         : 0;
        if (bytes > 0 && bytes <= MOST_STAGED_BYTES &&
            size_typical((*variable)->size) >= SHORTEST_TURNED) {
            s->kernel->transposed = apply ? *variable : NULL;
            return true;
        }
    }
    return false;
}

static bool is_one_plain_sum(const Kernel *kernel) {
    return kernel_loop_count(kernel) == 1 && loop_accumulator(kernel_first_loop(kernel)) &&
           !kernel->nest->checks.count;
}

/* On a GPU, as many elements as make 16 bytes. On a CPU, the sums that go side by side. */
static bool vectorise(const Subject *s, bool apply) {
    Kernel *kernel = s->kernel;
    int narrowest = 16;
    VEC_EACH(access, s->accesses)
        if (access_is_contiguous(kernel, *access) && dtypes[(*access)->dtype].bytes < narrowest)
            narrowest = dtypes[(*access)->dtype].bytes;
    if (!is_worth_tuning(s) || narrowest == 16 || kernel->tile ||
        (kernel->is_across && !is_one_plain_sum(kernel)) ||
        size_typical(s->innermost->size) < SHORTEST_SHARED_ROW ||
        (!s->is_on_gpu && kernel->nest->checks.count))
        return false;
    if (apply)
        kernel->vector = !s->is_on_gpu ? CPU_LANES : narrowest > 1 ? 16 / narrowest : LONGEST_PACK;
    return true;
}

/* 1 for a row that is not worth sharing. */
static int lanes_along(const Subject *s) {
    const Kernel *kernel = s->kernel;
    bool fills_device = kernel->kind == KERNEL_PRODUCT && size_typical(s->rows) >= ENOUGH_ROWS;
    if (!s->is_on_gpu || kernel_is_ordered(kernel) || kernel->is_across || fills_device ||
        size_typical(s->length) < SHORTEST_SHARED_ROW)
        return 1;
    if (kernel->vector == 1 && !s->length.expression)
        return s->length.value > LONGEST_WARP_ROW ? BLOCK_THREADS : WARP_LANES;
    Work work = {size_typical(s->rows), s->length.value, 1, kernel->vector};
    return s->length.expression ? LANES_AT_LAUNCH : work_best_lanes(&work);
}

static bool share_rows(const Subject *s, bool apply, bool within_a_warp) {
    int lanes = lanes_along(s);
    if (apply)
        s->kernel->lanes = lanes;
    return lanes != 1 && within_a_warp == (lanes != LANES_AT_LAUNCH && lanes <= WARP_LANES);
}

static bool reduce_in_warp(const Subject *s, bool apply) {
    return share_rows(s, apply, true);
}

static bool reduce_in_block(const Subject *s, bool apply) {
    return share_rows(s, apply, false);
}

static bool split_reduction(const Subject *s, bool apply) {
    Kernel *kernel = s->kernel;
    kernel->is_split = apply;
    if (kernel->kind != KERNEL_MAP || !has_loops(s))
        return false;
    if (!s->is_on_gpu)
        return kernel->vector > 1 && kernel->nest->inner.count == 1 &&
               size_typical(s->rows) < FEW_CPU_ROWS;
    Work work = {s->rows.expression ? 1 : s->rows.value,
                 s->length.value,
                 kernel->lanes,
                 kernel->vector,
                 kernel->is_across,
                 true};
    return kernel->lanes != 1 &&
           (s->length.expression || geometry_of(&work, USUAL_RESIDENT_BLOCKS).grid[1] > 1);
}

/* A lane takes its chunks in turns. Their number is rounded up as tg_chunks may. */
static bool keep_row(const Subject *s, bool apply) {
    Kernel *kernel = s->kernel;
    if (kernel->vector == 1 || kernel->nest->inner.count != 1 || s->length.expression ||
        s->length.value > LONGEST_KEPT_ROW || kernel->is_split || kernel->is_across)
        return false;
    int64_t group = (int64_t)kernel->vector *
                    (s->length.value < (int64_t)2 * WARP_LANES * kernel->vector ? 1 : WARP_LANES);
    int64_t chunks = divided_up(s->length.value, group) * group / kernel->vector;
    int turns = (int)divided_up(chunks, kernel->lanes);
    int kept = keep_across_loops(kernel, s->is_on_gpu, apply);
    kernel->turns = apply && s->is_on_gpu ? turns : 0;
    return kept > 0 &&
           (s->is_on_gpu ? kept * turns * kernel->vector <= MOST_KEPT_REGISTERS : kept <= 2);
}

/* A long serial sum in f32 loses digits that eager's pairwise sum keeps. */
static bool widen_accumulator(const Subject *s, bool apply) {
    Work work = work_of(s->kernel);
    work.rows = size_typical(s->rows);
    Geometry threads = geometry_of(&work, USUAL_RESIDENT_BLOCKS);
    int64_t sums = !s->is_on_gpu     ? s->kernel->vector
                   : work.lanes == 1 ? 1
                                     : (int64_t)threads.block[work.is_across] * threads.grid[1];
    bool fits = false;
    VEC_EACH(instr, s->kernel->nest->body) {
        if ((*instr)->kind != I_ACCUMULATOR || (*instr)->prim != P_ADD || (*instr)->dtype != F32)
            continue;
        fits = s->length.expression ? work.lanes != LANES_AT_LAUNCH
                                    : s->length.value / sums > LONGEST_F32_SUM;
        if (apply)
            (*instr)->dtype = F64;
    }
    return fits;
}

static bool stays_narrow(Index index) {
    const double most = 1 << 30;
    double reach = (double)llabs(index.offset.value);
    bool is_known = !index.offset.expression;
    for (const Term *term = index.terms; term < index.terms + index.count; term++) {
        is_known &= !term->factor.expression && !term->atom->range.high.expression;
        reach += (double)llabs(term->factor.value) * (double)(term->atom->range.high.value + 1);
    }
    return is_known && reach < most;
}

static bool narrow_indices(const Subject *s, bool apply) {
    s->kernel->has_narrow_indices = apply;
    bool fits = s->is_on_gpu && is_worth_tuning(s) && !is_symbolic(s) &&
                stays_narrow(index_constant(size_mul(s->rows, s->length)));
    VEC_EACH(instr, s->kernel->nest->all)
        fits =
            fits && stays_narrow((*instr)->index) && stays_narrow(index_constant((*instr)->size));
    return fits;
}

/* Each sum keeps its order, so no bit changes. Rows that lie far apart would crowd the cache. */
static bool tile_product(const Subject *s, bool apply) {
    Kernel *kernel = s->kernel;
    if (s->is_on_gpu || kernel->kind != KERNEL_PRODUCT || !kernel->nest->rows.count ||
        !kernel_loop_count(kernel) || size_typical(shape_count(&kernel->space)) < LEAST_TILED_WORK)
        return false;
    bool are_neighbours = true;
    VEC_EACH(access, s->accesses)
        are_neighbours &= !access_leaps(*access, VEC_LAST(kernel->nest->rows));
    kernel->tile = !apply ? 0 : are_neighbours ? WIDE_TILE : NARROW_TILE;
    return true;
}

static bool spread_over_threads(const Subject *s, bool apply) {
    s->kernel->is_threaded = apply;
    Size work = shape_count(&s->kernel->space);
    return !s->is_on_gpu && s->kernel->nest->rows.count > 0 && !s->kernel->is_split &&
           (work.expression || work.value >= LEAST_THREADED_WORK);
}

static const struct {
    Rule rule;
    Choice *choose;
} choices[] = {
    {{"reduce-across-rows", false, "sums neighbouring rows side by side, as memory has them"},
     reduce_across_rows},
    {{"tile-transpose", false, "reads a transposed operand tile by tile, through a buffer"},
     tile_transpose},
    {{"vectorise", false, "takes neighbouring elements together: 16 bytes on a GPU"}, vectorise},
    {{"reduce-in-warp", false, "gives each row to up to 32 lanes of a warp"}, reduce_in_warp},
    {{"reduce-in-block", false, "gives each long row to the threads of a block"}, reduce_in_block},
    {{"split-reduction", false, "divides each of a few long rows among blocks or cores"},
     split_reduction},
    {{"keep-row", false, "keeps a row's values from one of its loops for the next"}, keep_row},
    {{"widen-accumulator", false, "adds up a long f32 sum in f64"}, widen_accumulator},
    {{"narrow-indices", false, "computes indices in 32 bits, where they are proved to fit"},
     narrow_indices},
    {{"tile-product", false, "sums neighbouring results of a product side by side"}, tile_product},
    {{"spread-over-threads", false, "divides a large kernel's rows among the CPU's cores"},
     spread_over_threads},
};

static void schedule(Lowering *lowering, Kernel *kernel) {
    ScopedArena scratch = {0};
    const Block *variables = kernel_innermost(kernel);
    Subject s = {kernel,
                 lowering->options.device == DEVICE_CUDA,
                 kernel_accesses(kernel, &scratch),
                 block_trip_count(&kernel->nest->rows),
                 block_trip_count(&kernel->nest->inner),
                 variables->count ? VEC_LAST(*variables) : NULL};
    for (int i = 0; i < COUNT_OF(choices); i++)
        if (choices[i].choose(&s, false) &&
            lowering_decide(lowering, &choices[i].rule, kernel->name, VEC_LAST(kernel->sources)))
            choices[i].choose(&s, true);
}

static bool run(Lowering *lowering) {
    VEC_EACH(kernel, lowering->program->kernels)
        if ((*kernel)->nest)
            schedule(lowering, *kernel);
    return true;
}

static const Rule *rule_at(int index) {
    return index < COUNT_OF(choices) ? &choices[index].rule : NULL;
}

const PassInfo schedule_pass = {run, rule_at, "spreads each loop nest over the device"};
