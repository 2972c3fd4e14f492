#include "lower/nest_builder.h"

Instr *nest_new(NestBuilder *b, Instr instr) {
    instr.id = b->nest->all.count;
    instr.node = b->node;
    Instr *made = arena_copy(b->arena, &instr, 1, sizeof instr);
    VEC_PUSH(b->arena, b->nest->all, made);
    return made;
}

Instr *nest_add(NestBuilder *b, Instr instr) {
    for (int i = 0; i < COUNT_OF(instr.in); i++)
        instr.is_inner |= instr.in[i] && instr.in[i]->is_inner;
    for (int i = 0; i < instr.index.count; i++)
        instr.is_inner |= instr.index.terms[i].atom->is_inner;
    instr.is_inner &= b->loop != NULL;
    instr.check = b->nest->checks.count;
    Instr *added = nest_new(b, instr);
    VEC_PUSH(b->arena, *(instr.is_inner ? &b->loop->body : &b->nest->body), added);
    if (instr.kind == I_CHECK || instr.kind == I_BOUND)
        VEC_PUSH(b->arena, b->nest->checks, added);
    return added;
}

/* Where every inner dim has size 1 there is no loop, and its body is part of the row. */
void nest_open_loop(NestBuilder *b) {
    if (b->nest->inner.count > 0)
        b->loop = nest_new(b, (Instr){I_LOOP});
}

void nest_close_loop(NestBuilder *b) {
    if (b->loop)
        VEC_PUSH(b->arena, b->nest->body, b->loop);
    b->loop = NULL;
    b->known_inner = (Map){0};
}

static Text key_of(Tag tag, Index index) {
    Text key = {0};
    text_append(&key, (const char *)&tag, sizeof tag);
    text_append(&key, (const char *)&index.offset, sizeof index.offset);
    text_append(&key, (const char *)index.terms, (size_t)index.count * sizeof(Term));
    return key;
}

Instr *nest_recall(NestBuilder *b, Tag tag, Index index) {
    ScopedText key = key_of(tag, index);
    Instr *known = map_get_bytes(&b->known, key.chars, key.length);
    return known ? known : map_get_bytes(&b->known_inner, key.chars, key.length);
}

Instr *nest_remember(NestBuilder *b, Tag tag, Index index, Instr *instr) {
    ScopedText key = key_of(tag, index);
    map_put_bytes(instr->is_inner ? &b->known_inner : &b->known, &b->scratch, key.chars, key.length,
                  instr);
    return instr;
}

static Index atom(NestBuilder *b, InstrKind kind, Index of, Size size, Range range) {
    Tag tag = {-1 - (int64_t)kind, size};
    Instr *known = nest_recall(b, tag, of);
    if (!known)
        known = nest_remember(
            b, tag, of,
            nest_add(b, (Instr){kind, .dtype = I64, .index = of, .size = size, .range = range}));
    return index_of(b->arena, known);
}

Index index_clamp(NestBuilder *b, Index index, Size size) {
    if (index_is_surely_below(index, size))
        return index;
    return size.value == 1 ? index_constant(size_of(0))
                           : atom(b, I_CLAMP, index, size, range_below(size));
}

/* Splits index into whole * divisor + rest, moving to `whole` all that the divisor divides. */
static void split(NestBuilder *b, Index index, Size divisor, Index *whole, Index *rest) {
    *whole = (Index){.terms = ARENA_NEW(b->arena, Term, index.count)};
    *rest = (Index){.terms = ARENA_NEW(b->arena, Term, index.count)};
    Size quotient;
    for (int i = 0; i < index.count; i++) {
        if (size_divide_exactly(index.terms[i].factor, divisor, &quotient))
            whole->terms[whole->count++] = (Term){index.terms[i].atom, quotient};
        else
            rest->terms[rest->count++] = index.terms[i];
    }
    if (size_divide_exactly(index.offset, divisor, &quotient))
        whole->offset = quotient;
    else if (!index.offset.expression && !divisor.expression)
        whole->offset = size_floordiv(index.offset, divisor);
    rest->offset = size_sub(index.offset, size_mul(whole->offset, divisor));
}

/* Of what is never negative. With symbols it may be wider than need be. */
static Range quotient_range(Range range, Size divisor) {
    Size count;
    if (!range.low.expression && !range.high.expression && !divisor.expression)
        return (Range){size_floordiv(range.low, divisor), size_floordiv(range.high, divisor)};
    if (size_surely_less(range.high, divisor))
        return range_below(size_of(1));
    if (size_divide_exactly(size_offset(range.high, 1), divisor, &count))
        return range_below(count);
    return (Range){size_of(0), range.high};
}

/* Returns index % divisor and leaves index / divisor in `index`, which is never negative. Division
 * stays in the kernel only where the ranges of the terms cannot settle it. */
static Index take_remainder(NestBuilder *b, Index *index, Size divisor) {
    Index whole, rest;
    split(b, *index, divisor, &whole, &rest);
    Range range = index_range(rest);
    if (!size_surely_less(size_of(-1), range.low)) {
        rest = *index;
        whole = index_constant(size_of(0));
        range = index_range(rest);
        range.low = size_surely_less(size_of(-1), range.low) ? range.low : size_of(0);
    }
    range = quotient_range(range, divisor);
    if (size_same(range.low, range.high)) {
        *index = index_add(b->arena, whole, index_constant(range.low), size_of(1));
        return index_add(b->arena, rest, index_constant(divisor), size_sub(size_of(0), range.low));
    }
    *index = index_add(b->arena, whole, atom(b, I_QUOTIENT, rest, divisor, range), size_of(1));
    return atom(b, I_REMAINDER, rest, divisor, range_below(divisor));
}

Point point_at_address(NestBuilder *b, const Value *root, Index address) {
    Point point = {0};
    int slowest = 0;
    while (slowest < root->rank && root->shape[slowest].value == 1)
        slowest++;
    for (int dim = root->rank - 1; dim >= slowest; dim--)
        if (root->shape[dim].value > 1)
            point.at[dim] =
                dim == slowest ? address : take_remainder(b, &address, root->shape[dim]);
    return point;
}

Index point_address(NestBuilder *b, const Value *value, const Point *point, int rank) {
    Index address = index_constant(value->offset);
    for (int dim = 0; dim < value->rank; dim++)
        if (value->shape[dim].value != 1)
            address = index_add(b->arena, address, point->at[dim + rank - value->rank],
                                value->strides[dim]);
    return address;
}
