#include "ir/guard.h"

#include <string.h>

static Guards *recording;

Guards *guards_record(Guards *into) {
    Guards *before = recording;
    recording = into;
    return before;
}

static void add(Size size, Relation relation) {
    if (!recording || !size.expression)
        return;
    VEC_EACH(guard, *recording) {
        if (guard->relation != relation)
            continue;
        if (size_same(guard->size, size))
            return;
        if (relation == AT_LEAST_ZERO && size_differs_by_a_constant(guard->size, size)) {
            guard->size = size.value < guard->size.value ? size : guard->size;
            return;
        }
    }
    VEC_PUSH(recording->arena, *recording, (Guard){size, relation});
}

static void note_atom(Size atom, void *unused) {
    (void)unused;
    if (atom.value < LEAST_GENERAL_SIZE)
        add(size_offset(atom, -atom.value), IS_ZERO);
    else
        add(size_offset(atom, -LEAST_GENERAL_SIZE), AT_LEAST_ZERO);
}

static bool is_surely_at_least_zero(Size size) {
    if (recording)
        size_each_atom(size, note_atom, NULL);
    return size_is_never_negative(size, NULL, NULL);
}

bool size_surely_less(Size a, Size b) {
    if (!a.expression && !b.expression)
        return a.value < b.value;
    return is_surely_at_least_zero(size_offset(size_sub(b, a), -1));
}

bool size_less(Size a, Size b) {
    bool is_less = a.value < b.value;
    if (recording && (a.expression || b.expression)) {
        Size margin = is_less ? size_offset(size_sub(b, a), -1) : size_sub(a, b);
        if (!is_surely_at_least_zero(margin))
            add(margin, AT_LEAST_ZERO);
    }
    return is_less;
}

bool size_equal(Size a, Size b) {
    if (recording && !size_same(a, b) && !size_surely_less(a, b) && !size_surely_less(b, a))
        add(size_sub(a, b), a.value == b.value ? IS_ZERO : IS_NOT_ZERO);
    return a.value == b.value;
}

int64_t size_fixed(Size size) {
    size_equal(size, size_of(size.value));
    return size.value;
}

void guards_note_dim(Size dim) {
    if (size_less(dim, size_of(LEAST_GENERAL_SIZE)))
        size_fixed(dim);
}

static int64_t least_by_others(Size atom, const void *others) {
    VEC_EACH(guard, *(const Guards *)others)
        if (guard->relation == AT_LEAST_ZERO && size_differs_by_a_constant(guard->size, atom))
            return atom.value - guard->size.value;
    return -INT32_MAX;
}

static bool follows_from(const Guard *guard, const Guards *others) {
    Size size = guard->size.value < 0 ? size_sub(size_of(0), guard->size) : guard->size;
    return guard->relation != IS_ZERO &&
           size_is_never_negative(size_offset(size, guard->relation == IS_NOT_ZERO ? -1 : 0),
                                  least_by_others, others);
}

void guards_prune(Guards *guards) {
    for (int i = guards->count - 1; i >= 0; i--) {
        Guard guard = guards->items[i];
        guards->items[i] = (Guard){size_of(0), IS_ZERO}; /* says nothing */
        bool is_implied = follows_from(&guard, guards);
        guards->items[i] = guard;
        if (is_implied)
            memmove(guards->items + i, guards->items + i + 1,
                    (size_t)(--guards->count - i) * sizeof guard);
    }
}

void guard_print(Text *out, const Guard *guard) {
    static const char *const signs[][2] = {{">=", "<="}, {"==", "=="}, {"!=", "!="}};
    Size gain = size_positive_terms(guard->size), loss = size_sub(gain, guard->size);
    bool is_turned = !gain.expression;
    size_print(out, is_turned ? loss : gain);
    text_printf(out, " %s ", signs[guard->relation][is_turned]);
    size_print(out, is_turned ? gain : loss);
}
