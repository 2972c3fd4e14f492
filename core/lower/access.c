#include "lower/access.h"

const Block *kernel_innermost(const Kernel *kernel) {
    return kernel->nest->inner.count ? &kernel->nest->inner : &kernel->nest->rows;
}

static void add_accesses(Block *all, const Block *block, Arena *arena) {
    VEC_EACH(instr, *block)
        if ((*instr)->kind == I_LOAD || (*instr)->kind == I_STORE)
            VEC_PUSH(arena, *all, *instr);
}

Block kernel_accesses(const Kernel *kernel, Arena *arena) {
    Block all = {0};
    if (kernel->nest->inner.count == 0)
        add_accesses(&all, &kernel->nest->body, arena);
    VEC_EACH(instr, kernel->nest->body)
        if ((*instr)->kind == I_LOOP)
            add_accesses(&all, &(*instr)->body, arena);
    return all;
}

int kernel_loop_count(const Kernel *kernel) {
    int count = 0;
    VEC_EACH(instr, kernel->nest->body)
        count += (*instr)->kind == I_LOOP;
    return count;
}

const Instr *loop_accumulator(const Instr *loop) {
    VEC_EACH(instr, loop->body)
        if ((*instr)->kind == I_ACCUMULATE)
            return (*instr)->in[0];
    return NULL;
}

bool access_steps_by_one(const Instr *access, const Instr *variable) {
    return size_same(index_factor(access->index, variable), size_of(1));
}

bool access_leaps(const Instr *access, const Instr *variable) {
    Size step = index_factor(access->index, variable);
    return step.expression || step.value > 1 || step.value < -1;
}

static bool is_known_before_loop(const Kernel *kernel, Index index) {
    for (int i = 0; i < index.count; i++) {
        const Instr *atom = index.terms[i].atom;
        if (atom->kind != I_VARIABLE && (atom->is_inner || kernel->nest->inner.count == 0))
            return false;
    }
    return true;
}

bool access_is_contiguous(const Kernel *kernel, const Instr *access) {
    return (access->kind == I_LOAD || access->kind == I_STORE) && kernel_innermost(kernel)->count &&
           access_steps_by_one(access, VEC_LAST(*kernel_innermost(kernel))) &&
           is_known_before_loop(kernel, access->index);
}

bool access_is_transposed(const Kernel *kernel, const Instr *access, const Instr *variable) {
    return variable && access->kind == I_LOAD && access_steps_by_one(access, variable) &&
           access_leaps(access, VEC_LAST(*kernel_innermost(kernel))) &&
           is_known_before_loop(kernel, access->index);
}
