#include "ir/size.h"

#include "ir/guard.h"
#include "ir/size_store.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t saturated_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? -INT64_MAX : INT64_MAX) : sum;
}

static int64_t saturated_mul(int64_t a, int64_t b) {
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? -INT64_MAX : INT64_MAX;
    return product;
}

static int compare_atoms(const Atom *a, const Atom *b) {
    if (!a || !b)
        return !a - !b;
    int order = strcmp(a->text, b->text);
    return order ? order : (a > b) - (a < b);
}

static int compare_terms(const void *first, const void *second) {
    const Term *a = first, *b = second;
    for (int i = 0; i < MAX_FACTORS; i++)
        if (a->factors[i] != b->factors[i])
            return compare_atoms(a->factors[i], b->factors[i]);
    return 0;
}

static void add_term(Polynomial *sum, Term term) {
    if (sum->count > MAX_TERMS || term.coefficient == 0)
        return;
    for (Term *like = sum->terms; like < sum->terms + sum->count; like++) {
        if (compare_terms(like, &term) == 0) {
            like->coefficient = saturated_add(like->coefficient, term.coefficient);
            if (like->coefficient == 0)
                *like = sum->terms[--sum->count];
            return;
        }
    }
    if (sum->count++ < MAX_TERMS)
        sum->terms[sum->count - 1] = term;
}

static Polynomial polynomial_of(Size size) {
    Polynomial p; /* its terms are many, and those past the count are never read */
    p.count = 0;
    if (size.expression)
        memcpy(&p, size.expression, polynomial_bytes(size.expression));
    else
        add_term(&p, (Term){.coefficient = size.value});
    return p;
}

static Size intern(Polynomial *p, int64_t value) {
    if (p->count == 0 || p->count > MAX_TERMS || (p->count == 1 && !p->terms[0].factors[0]))
        return size_of(value);
    qsort(p->terms, (size_t)p->count, sizeof(Term), compare_terms);
    return (Size){value, store_polynomial(p)};
}

static Size size_of_atom(Atom atom) {
    Polynomial p = {1, {{1, {store_atom(atom)}}}};
    return intern(&p, atom.value);
}

Size size_symbol(const char *name, int64_t value) {
    return size_of_atom((Atom){.kind = SYMBOL, .value = value, .text = name});
}

static const Atom *only_atom(Size size) {
    const Polynomial *p = size.expression;
    bool is_bare = p && p->count == 1 && p->terms[0].coefficient == 1 && !p->terms[0].factors[1];
    return is_bare ? p->terms[0].factors[0] : NULL;
}

const char *size_symbol_name(Size size) {
    const Atom *atom = only_atom(size);
    return atom && atom->kind == SYMBOL ? atom->text : NULL;
}

static void fix_symbol(Size symbol, void *unused) {
    (void)unused;
    size_fixed(symbol);
}

/* For a result that has outgrown the limits. */
static Size without_expression(Size a, Size b, int64_t value) {
    Size operands[] = {a, b};
    for (int i = 0; i < COUNT_OF(operands); i++)
        size_each_symbol(operands[i], fix_symbol, NULL);
    return size_of(value);
}

Size size_add(Size a, Size b) {
    int64_t value = saturated_add(a.value, b.value);
    if (!a.expression && !b.expression)
        return size_of(value);
    Polynomial sum = polynomial_of(a), other = polynomial_of(b);
    for (int i = 0; i < other.count; i++)
        add_term(&sum, other.terms[i]);
    return sum.count > MAX_TERMS ? without_expression(a, b, value) : intern(&sum, value);
}

Size size_sub(Size a, Size b) {
    return size_add(a, size_mul(b, size_of(-1)));
}

Size size_offset(Size a, int64_t by) {
    return size_add(a, size_of(by));
}

static bool multiply_terms(const Term *a, const Term *b, Term *product) {
    *product = (Term){.coefficient = saturated_mul(a->coefficient, b->coefficient)};
    const Atom *const *x = a->factors, *const *y = b->factors;
    for (int i = 0; i < MAX_FACTORS && (*x || *y); i++)
        product->factors[i] = compare_atoms(*x, *y) <= 0 ? *x++ : *y++;
    return !*x && !*y;
}

static Polynomial multiply(const Polynomial *left, const Polynomial *right) {
    const Polynomial outgrown = {MAX_TERMS + 1};
    Polynomial product = {0};
    if (left->count > MAX_TERMS)
        return outgrown;
    for (int i = 0; i < left->count; i++) {
        for (int j = 0; j < right->count; j++) {
            Term term;
            if (!multiply_terms(&left->terms[i], &right->terms[j], &term))
                return outgrown;
            add_term(&product, term);
        }
    }
    return product;
}

Size size_mul(Size a, Size b) {
    int64_t value = saturated_mul(a.value, b.value);
    if (!a.expression && !b.expression)
        return size_of(value);
    Polynomial left = polynomial_of(a), right = polynomial_of(b), product = multiply(&left, &right);
    return product.count > MAX_TERMS ? without_expression(a, b, value) : intern(&product, value);
}

static int64_t floor_quotient(int64_t a, int64_t b) {
    return b == -1 ? saturated_mul(a, -1) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static bool divide_term(const Term *term, const Term *divisor, Term *quotient) {
    if (divisor->coefficient != -1 && term->coefficient % divisor->coefficient != 0)
        return false;
    *quotient = (Term){.coefficient = floor_quotient(term->coefficient, divisor->coefficient)};
    const Atom *const *wanted = divisor->factors, **kept = quotient->factors;
    for (const Atom *const *factor = term->factors; *factor; factor++) {
        if (*factor == *wanted)
            wanted++;
        else
            *kept++ = *factor;
    }
    return !*wanted;
}

/* Long division by the divisor's first term, which ends within the limits or not at all. */
bool size_divide_exactly(Size size, Size divisor, Size *quotient) {
    if (divisor.value == 0 || (divisor.value != -1 && size.value % divisor.value != 0))
        return false;
    int64_t value = floor_quotient(size.value, divisor.value);
    if ((!size.expression && !divisor.expression) || size_same(size, divisor)) {
        *quotient = size_of(value);
        return true;
    }
    Polynomial rest = polynomial_of(size), by = polynomial_of(divisor), result = {0};
    for (int round = 0; round < MAX_TERMS && rest.count > 0 && rest.count <= MAX_TERMS; round++) {
        Term step, product;
        int found = 0;
        while (found < rest.count && !divide_term(&rest.terms[found], &by.terms[0], &step))
            found++;
        if (found == rest.count)
            return false;
        add_term(&result, step);
        step.coefficient = saturated_mul(step.coefficient, -1);
        for (int i = 0; i < by.count; i++) {
            if (!multiply_terms(&step, &by.terms[i], &product))
                return false;
            add_term(&rest, product);
        }
    }
    *quotient = intern(&result, value);
    return rest.count == 0;
}

static void print_operand(Text *out, Size size) {
    bool is_simple = only_atom(size) || (!size.expression && size.value >= 0);
    text_puts(out, is_simple ? "" : "(");
    size_print(out, size);
    text_puts(out, is_simple ? "" : ")");
}

static Size compound(AtomKind kind, Size a, Size b, int64_t value) {
    if (!a.expression && !b.expression)
        return size_of(value);
    bool is_call = kind == MIN || kind == MAX;
    ScopedText text = {0};
    text_puts(&text, kind == MIN ? "min(" : kind == MAX ? "max(" : "(");
    (is_call ? size_print : print_operand)(&text, a);
    text_puts(&text, is_call ? ", " : kind == MOD ? " % " : " // ");
    (is_call ? size_print : print_operand)(&text, b);
    text_puts(&text, ")");
    return text.length > MAX_ATOM_TEXT ? without_expression(a, b, value)
                                       : size_of_atom((Atom){kind, value, text.chars, a, b});
}

Size size_floordiv(Size a, Size b) {
    Size quotient;
    if (size_divide_exactly(a, b, &quotient))
        return quotient;
    return compound(FLOORDIV, a, b, floor_quotient(a.value, b.value));
}

Size size_mod(Size a, Size b) {
    Size quotient;
    if (size_divide_exactly(a, b, &quotient) || b.value == -1)
        return size_of(0);
    int64_t rest = a.value % b.value;
    return compound(MOD, a, b, rest != 0 && (rest < 0) != (b.value < 0) ? rest + b.value : rest);
}

Size size_min(Size a, Size b) {
    return size_same(a, b) ? a : compound(MIN, a, b, a.value < b.value ? a.value : b.value);
}

Size size_max(Size a, Size b) {
    return size_same(a, b) ? a : compound(MAX, a, b, a.value > b.value ? a.value : b.value);
}

static Size replace_in_atom(const Atom *atom, const char *name, Size by) {
    if (atom->kind == SYMBOL)
        return str_equal(atom->text, name) ? by : size_of_atom(*atom);
    static Size (*const makers[])(Size, Size) = {
        [FLOORDIV] = size_floordiv, [MOD] = size_mod, [MIN] = size_min, [MAX] = size_max};
    Size a = size_replace(atom->a, name, by), b = size_replace(atom->b, name, by);
    return atom->kind <= MOD && b.value == 0 ? size_of(0) : makers[atom->kind](a, b);
}

Size size_replace(Size size, const char *name, Size by) {
    Size sum = size.expression ? size_of(0) : size;
    for (int i = 0; size.expression && i < size.expression->count; i++) {
        const Term *term = &size.expression->terms[i];
        Size product = size_of(term->coefficient);
        for (const Atom *const *factor = term->factors; *factor; factor++)
            product = size_mul(product, replace_in_atom(*factor, name, by));
        sum = size_add(sum, product);
    }
    return sum;
}

static Size product_from(const Term *term, int first_factor) {
    Size product = size_of(term->coefficient);
    for (const Atom *const *factor = term->factors + first_factor; *factor; factor++)
        product = size_mul(product, size_of_atom(**factor));
    return product;
}

SizeForm size_split(Size size, Size *a, Size *b) {
    static const SizeForm forms[] = {[SYMBOL] = SIZE_SYMBOL,
                                     [FLOORDIV] = SIZE_QUOTIENT,
                                     [MOD] = SIZE_REMAINDER,
                                     [MIN] = SIZE_LEAST,
                                     [MAX] = SIZE_GREATEST};
    if (!size.expression)
        return SIZE_CONSTANT;
    const Term *first = size.expression->terms;
    const Atom *atom = only_atom(size);
    bool is_sum = size.expression->count > 1;
    *a = atom ? atom->a : is_sum ? product_from(first, 0) : size_of_atom(*first->factors[0]);
    *b = atom ? atom->b : is_sum ? size_sub(size, *a) : product_from(first, 1);
    return atom ? forms[atom->kind] : is_sum ? SIZE_SUM : SIZE_PRODUCT;
}

static void print_term(Text *out, const Term *term, bool is_first) {
    bool is_negative = term->coefficient < 0;
    uint64_t magnitude = is_negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    text_puts(out, is_first ? (is_negative ? "-" : "") : is_negative ? " - " : " + ");
    bool has_number = magnitude != 1 || !term->factors[0];
    if (has_number)
        text_printf(out, "%" PRIu64, magnitude);
    for (int i = 0; term->factors[i]; i++)
        text_printf(out, "%s%s", has_number || i ? "*" : "", term->factors[i]->text);
}

void size_print(Text *out, Size size) {
    if (!size.expression)
        text_printf(out, "%" PRId64, size.value);
    for (int i = 0; size.expression && i < size.expression->count; i++)
        print_term(out, &size.expression->terms[i], i == 0);
}

void size_each_symbol(Size size, void (*visit)(Size symbol, void *context), void *context) {
    for (int i = 0; size.expression && i < size.expression->count; i++) {
        for (const Atom *const *atom = size.expression->terms[i].factors; *atom; atom++) {
            if ((*atom)->kind == SYMBOL)
                visit(size_of_atom(**atom), context);
            size_each_symbol((*atom)->a, visit, context);
            size_each_symbol((*atom)->b, visit, context);
        }
    }
}

void size_each_atom(Size size, void (*visit)(Size atom, void *context), void *context) {
    for (int i = 0; size.expression && i < size.expression->count; i++)
        for (const Atom *const *atom = size.expression->terms[i].factors; *atom; atom++)
            visit(size_of_atom(**atom), context);
}

/* The term with `least + atom` in place of each atom, where the new atoms range from 0 up. */
static Polynomial shifted_term(const Term *term, LeastValue *least, const void *context) {
    Polynomial product = polynomial_of(size_of(term->coefficient));
    for (const Atom *const *atom = term->factors; *atom; atom++) {
        bool is_general = (*atom)->value >= LEAST_GENERAL_SIZE;
        int64_t start = least ? least(size_of_atom(**atom), context) : LEAST_GENERAL_SIZE;
        Polynomial factor = polynomial_of(size_of(is_general ? start : (*atom)->value));
        add_term(&factor, (Term){is_general, {*atom}});
        product = multiply(&product, &factor);
    }
    return product;
}

bool size_is_never_negative(Size size, LeastValue *least, const void *context) {
    Polynomial sum = {0};
    for (int i = 0; size.expression && i < size.expression->count; i++) {
        Polynomial term = shifted_term(&size.expression->terms[i], least, context);
        if (term.count > MAX_TERMS)
            return false;
        for (int k = 0; k < term.count; k++)
            add_term(&sum, term.terms[k]);
    }
    bool is_sure = size.value >= 0 && sum.count <= MAX_TERMS;
    for (int i = 0; is_sure && i < sum.count; i++)
        is_sure = sum.terms[i].coefficient > 0;
    return is_sure;
}

bool size_differs_by_a_constant(Size a, Size b) {
    Polynomial first = polynomial_of(a), second = polynomial_of(b);
    for (int i = 0; i < second.count; i++) {
        second.terms[i].coefficient = saturated_mul(second.terms[i].coefficient, -1);
        add_term(&first, second.terms[i]);
    }
    return first.count == 0 || (first.count == 1 && !first.terms[0].factors[0]);
}

Size size_positive_terms(Size size) {
    Polynomial all = polynomial_of(size), positive = {0};
    int64_t value = 0;
    for (const Term *term = all.terms; term < all.terms + all.count; term++) {
        int64_t own = term->coefficient;
        if (own < 0)
            continue;
        for (const Atom *const *atom = term->factors; *atom; atom++)
            own = saturated_mul(own, (*atom)->value);
        value = saturated_add(value, own);
        add_term(&positive, *term);
    }
    return intern(&positive, value);
}

int64_t size_typical(Size size) {
    const int64_t typical_atom = 600;
    int64_t total = size.expression ? 0 : size.value;
    for (int i = 0; size.expression && i < size.expression->count; i++) {
        int64_t own = size.expression->terms[i].coefficient;
        for (const Atom *const *atom = size.expression->terms[i].factors; *atom; atom++)
            own = saturated_mul(own, typical_atom);
        total = saturated_add(total, own);
    }
    return size.expression && total < LEAST_GENERAL_SIZE ? LEAST_GENERAL_SIZE : total;
}
