/* loops.c: turns each kernel into a loop nest, with as few loops as its indices allow. */
#include "lower/program.h"

enum { BUILD_LOOPS, MERGE_LOOPS };

static const Rule rules[] = {
    {"build-loops", true, "turns a kernel's nodes into loops, loads and stores"},
    {"merge-loops", false, "makes one loop of two that every index walks as one"},
};

static bool walks_as_one(Index index, const Instr *slow, const Instr *fast) {
    return size_same(index_factor(index, slow), size_mul(index_factor(index, fast), fast->size));
}

static bool may_merge(const Nest *nest, const Instr *slow, const Instr *fast) {
    VEC_EACH(instr, nest->all)
        if (!walks_as_one((*instr)->index, slow, fast) ||
            ((*instr)->kind == I_SORT && !walks_as_one((*instr)->keys.index, slow, fast)))
            return false;
    return true;
}

static Index without(Arena *arena, Index index, const Instr *variable) {
    return index_add(arena, index, index_of(arena, variable),
                     size_sub(size_of(0), index_factor(index, variable)));
}

/* The faster variable takes over the whole range. */
static void merge(Arena *arena, Nest *nest, const Instr *slow, Instr *fast) {
    VEC_EACH(instr, nest->all) {
        if ((*instr)->index.count)
            (*instr)->index = without(arena, (*instr)->index, slow);
        if ((*instr)->kind == I_SORT)
            (*instr)->keys.index = without(arena, (*instr)->keys.index, slow);
    }
    fast->size = size_mul(fast->size, slow->size);
    fast->range = range_below(fast->size);
}

static void merge_among(Lowering *lowering, Kernel *kernel, Block *variables) {
    int kept = 0;
    for (int i = 0; i < variables->count; i++) {
        Instr *slow = variables->items[i],
              *fast = i + 1 < variables->count ? variables->items[i + 1] : NULL;
        if (fast && may_merge(kernel->nest, slow, fast) &&
            lowering_decide(lowering, &rules[MERGE_LOOPS], kernel->name, VEC_LAST(kernel->sources)))
            merge(&lowering->arena, kernel->nest, slow, fast);
        else
            variables->items[kept++] = slow;
    }
    variables->count = kept;
}

static bool run(Lowering *lowering) {
    VEC_EACH(item, lowering->program->kernels) {
        Kernel *kernel = *item;
        if (kernel->kind == KERNEL_OPAQUE ||
            !lowering_decide(lowering, &rules[BUILD_LOOPS], kernel->name,
                             VEC_LAST(kernel->sources)))
            continue;
        kernel_build_loops(lowering->program, kernel);
        merge_among(lowering, kernel, &kernel->nest->rows);
        merge_among(lowering, kernel, &kernel->nest->inner);
    }
    return true;
}

static const Rule *rule_at(int index) {
    return index < COUNT_OF(rules) ? &rules[index] : NULL;
}

const PassInfo loops_pass = {run, rule_at, "turns each kernel into a loop nest"};
