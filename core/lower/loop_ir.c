#include "lower/loop_ir.h"

Size block_trip_count(const Block *variables) {
    Size count = size_of(1);
    VEC_EACH(variable, *variables)
        count = size_mul(count, (*variable)->size);
    return count;
}

const char *check_message(const Instr *check) {
    return check->kind == I_CHECK ? check->node->args[2].string : "an index is out of range";
}

Index index_of(Arena *arena, const Instr *atom) {
    return (Index){.count = 1,
                   .terms = arena_copy(arena, &(Term){atom, size_of(1)}, 1, sizeof(Term))};
}

Index index_add(Arena *arena, Index a, Index b, Size times) {
    Index sum = {size_add(a.offset, size_mul(b.offset, times)), 0,
                 ARENA_NEW(arena, Term, a.count + b.count)};
    for (int i = 0, j = 0; i < a.count || j < b.count;) {
        bool a_leads = j == b.count || (i < a.count && a.terms[i].atom->id <= b.terms[j].atom->id);
        Term term = a_leads ? a.terms[i++] : (Term){b.terms[j].atom};
        if (j < b.count && b.terms[j].atom == term.atom)
            term.factor = size_add(term.factor, size_mul(b.terms[j++].factor, times));
        if (!size_same(term.factor, size_of(0)))
            sum.terms[sum.count++] = term;
    }
    return sum;
}

Size index_factor(Index index, const Instr *atom) {
    for (int i = 0; i < index.count; i++)
        if (index.terms[i].atom == atom)
            return index.terms[i].factor;
    return size_of(0);
}

Range index_range(Index index) {
    Range sum = {index.offset, index.offset};
    for (const Term *term = index.terms; index.count-- > 0; term++) {
        Range own = term->atom->range;
        bool is_falling = size_is_negative(term->factor);
        sum.low = size_add(sum.low, size_mul(term->factor, is_falling ? own.high : own.low));
        sum.high = size_add(sum.high, size_mul(term->factor, is_falling ? own.low : own.high));
    }
    return sum;
}

bool index_is_surely_below(Index index, Size size) {
    Range range = index_range(index);
    return size_surely_less(size_of(-1), range.low) && size_surely_less(range.high, size);
}

/* Prints the sign, and returns the size without it. */
static Size print_sign(Text *out, Size size, bool is_first) {
    bool is_negative = !size.expression && size.value < 0 && size.value != INT64_MIN;
    text_puts(out, is_first ? (is_negative ? "-" : "") : is_negative ? " - " : " + ");
    return is_negative ? size_of(-size.value) : size;
}

void index_print(Text *out, Index index, const IndexSpelling *spelling) {
    for (int i = 0; i < index.count; i++) {
        Size factor = print_sign(out, index.terms[i].factor, i == 0);
        spelling->atom(out, index.terms[i].atom, spelling->context);
        if (!size_same(factor, size_of(1))) {
            text_puts(out, " * ");
            spelling->size(out, factor, spelling->context);
        }
    }
    if (index.count == 0 || !size_same(index.offset, size_of(0)))
        spelling->size(out, print_sign(out, index.offset, index.count == 0), spelling->context);
}

void instr_print_name(Text *out, const Instr *instr) {
    text_printf(out, "%c%d",
                instr->kind != I_VARIABLE ? 'v'
                : instr->is_inner         ? 'r'
                                          : 'i',
                instr->id);
}
