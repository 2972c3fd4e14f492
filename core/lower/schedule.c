/* schedule.c: how each loop nest is spread over the device. Left alone, a row is one thread's work.
 */
#include "lower/program.h"

enum {
    WARP_LANES = 32,
    BLOCK_LANES = 256,
    SHORTEST_SHARED_ROW = 8,
    LONGEST_WARP_ROW = 2048,
    ENOUGH_ROWS = 1 << 16, /* to fill a GPU with one thread each */
    FEW_ROWS = 256,
    LONGEST_F32_SUM = 512,
    LEAST_TILED_WORK = 1 << 20,
    WIDE_TILE = 64,
    NARROW_TILE = 8,
};

/* `apply` is called twice: to ask whether it fits, and then to make the change. */
typedef bool Choice(Kernel *kernel, Device device, bool apply);

/* No choice follows a symbol's present value, so that one build serves them all. */
static int64_t row_length(const Kernel *kernel) {
    return size_typical(block_trip_count(&kernel->nest->inner));
}

static int64_t row_count(const Kernel *kernel) {
    return size_typical(block_trip_count(&kernel->nest->rows));
}

static bool has_symbolic_length(const Kernel *kernel) {
    return block_trip_count(&kernel->nest->inner).expression != NULL;
}

static bool share_rows(Kernel *kernel, Device device, bool apply, int lanes) {
    bool is_long = row_length(kernel) > LONGEST_WARP_ROW ||
                   (has_symbolic_length(kernel) && row_count(kernel) < FEW_ROWS);
    bool fills_device = kernel->kind == KERNEL_PRODUCT && row_count(kernel) >= ENOUGH_ROWS;
    if (apply)
        kernel->lanes = lanes;
    return device == DEVICE_CUDA && !kernel_is_ordered(kernel) && !fills_device &&
           row_length(kernel) >= SHORTEST_SHARED_ROW && is_long == (lanes == BLOCK_LANES);
}

static bool reduce_in_warp(Kernel *kernel, Device device, bool apply) {
    return share_rows(kernel, device, apply, WARP_LANES);
}

static bool reduce_in_block(Kernel *kernel, Device device, bool apply) {
    return share_rows(kernel, device, apply, BLOCK_LANES);
}

/* A long serial sum in f32 loses digits that eager's pairwise sum keeps. */
static bool widen_accumulator(Kernel *kernel, Device device, bool apply) {
    (void)device;
    bool fits = false;
    VEC_EACH(instr, kernel->nest->body) {
        if ((*instr)->kind != I_ACCUMULATOR || (*instr)->prim != P_ADD || (*instr)->dtype != F32)
            continue;
        fits = has_symbolic_length(kernel) || row_length(kernel) / kernel->lanes > LONGEST_F32_SUM;
        if (apply)
            (*instr)->dtype = F64;
    }
    return fits;
}

static bool spread_over_threads(Kernel *kernel, Device device, bool apply) {
    kernel->is_threaded = apply;
    Size work = shape_count(&kernel->space);
    return device == DEVICE_CPU && kernel->nest->rows.count > 0 &&
           (work.expression || work.value >= LEAST_THREADED_WORK);
}

static bool are_neighbours_in_memory(const Block *block, const Instr *variable) {
    VEC_EACH(instr, *block) {
        Size step = index_factor((*instr)->index, variable);
        if ((*instr)->kind == I_LOAD && (step.expression || step.value > 1))
            return false;
    }
    return true;
}

/* Each sum keeps its order, so no bit changes. Rows that lie far apart would crowd the cache. */
static bool tile_product(Kernel *kernel, Device device, bool apply) {
    const Nest *nest = kernel->nest;
    if (device != DEVICE_CPU || kernel->kind != KERNEL_PRODUCT || !nest->rows.count ||
        size_typical(shape_count(&kernel->space)) < LEAST_TILED_WORK)
        return false;
    VEC_EACH(loop, nest->body) {
        if ((*loop)->kind != I_LOOP)
            continue;
        if (apply)
            kernel->tile = are_neighbours_in_memory(&(*loop)->body, VEC_LAST(nest->rows))
                               ? WIDE_TILE
                               : NARROW_TILE;
        return true;
    }
    return false;
}

static const struct {
    Rule rule;
    Choice *choose;
} choices[] = {
    {{"reduce-in-warp", false, "gives each row to the 32 lanes of a warp"}, reduce_in_warp},
    {{"reduce-in-block", false, "gives each long row to the 256 threads of a block"},
     reduce_in_block},
    {{"widen-accumulator", false, "adds up a long f32 sum in f64"}, widen_accumulator},
    {{"tile-product", false, "sums neighbouring results of a product side by side"}, tile_product},
    {{"spread-over-threads", false, "divides a large kernel's rows among the CPU's cores"},
     spread_over_threads},
};

static bool run(Lowering *lowering) {
    Device device = lowering->options.device;
    VEC_EACH(item, lowering->program->kernels) {
        Kernel *kernel = *item;
        for (int i = 0; kernel->nest && i < COUNT_OF(choices); i++)
            if (choices[i].choose(kernel, device, false) &&
                lowering_decide(lowering, &choices[i].rule, kernel->name,
                                VEC_LAST(kernel->sources)))
                choices[i].choose(kernel, device, true);
    }
    return true;
}

static const Rule *rule_at(int index) {
    return index < COUNT_OF(choices) ? &choices[index].rule : NULL;
}

const PassInfo schedule_pass = {run, rule_at, "spreads each loop nest over the device"};
