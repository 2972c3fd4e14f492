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

const Instr *kernel_first_loop(const Kernel *kernel) {
    VEC_EACH(instr, kernel->nest->body)
        if ((*instr)->kind == I_LOOP)
            return *instr;
    return NULL;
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

static bool is_whole_packs(Size size) {
    Size quotient;
    return size_divide_exactly(size, size_of(LONGEST_PACK), &quotient);
}

static bool packs_rows(const Instr *access, const Instr *row) {
    Index index = access->index;
    bool is_aligned = is_whole_packs(row->size) && is_whole_packs(index.offset);
    for (const Term *term = index.terms; term < index.terms + index.count; term++)
        is_aligned &=
            term->atom == row || (term->atom->kind == I_VARIABLE && is_whole_packs(term->factor));
    return is_aligned && access->is_inner && access_steps_by_one(access, row);
}

bool access_is_contiguous(const Kernel *kernel, const Instr *access) {
    if ((access->kind != I_LOAD && access->kind != I_STORE) || !kernel_innermost(kernel)->count)
        return false;
    if (kernel->is_across)
        return packs_rows(access, VEC_LAST(kernel->nest->rows));
    return access_steps_by_one(access, VEC_LAST(*kernel_innermost(kernel))) &&
           is_known_before_loop(kernel, access->index);
}

bool access_is_transposed(const Kernel *kernel, const Instr *access, const Instr *variable) {
    return variable && access->kind == I_LOAD && access_steps_by_one(access, variable) &&
           access_leaps(access, VEC_LAST(*kernel_innermost(kernel))) &&
           is_known_before_loop(kernel, access->index);
}
