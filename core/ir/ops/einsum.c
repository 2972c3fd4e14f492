/* einsum.c: sums of products, with a letter for each dim. */
#include "ir/define.h"

#include <string.h>

/* A label is a letter's place in the alphabet, or above those, one of the dims that `...` hides. */
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { LETTERS = sizeof alphabet - 1, LABELS = LETTERS + MAX_RANK };

typedef struct Labels {
    int count, of_dim[MAX_RANK];
} Labels;

typedef struct Equation {
    Labels *inputs, output;
    int uses[LABELS];
    int hidden; /* the most dims that any `...` stands for */
    Labels all; /* the output's, then the summed ones */
} Equation;

static void add_label(const Call *c, Labels *labels, int label) {
    require(c, labels->count < MAX_RANK, "a tensor has at most %d dimensions", MAX_RANK);
    labels->of_dim[labels->count++] = label;
}

static int place_of(const Labels *labels, int label) {
    for (int dim = 0; dim < labels->count; dim++)
        if (labels->of_dim[dim] == label)
            return dim;
    return -1;
}

static int count_letters(const char *term) {
    int count = 0;
    for (; *term; term++)
        count += strchr(alphabet, *term) != NULL;
    return count;
}

/* Hidden dims line up at their last one, as in broadcasting. */
static Labels read_term(const Call *c, const char *term, int hidden) {
    Labels labels = {0};
    for (bool has_dots = false; *term; term++) {
        const char *letter = strchr(alphabet, *term);
        if (letter) {
            add_label(c, &labels, (int)(letter - alphabet));
        } else if (*term != ' ') {
            require(c, !has_dots && str_starts_with(term, "..."),
                    "a term of the equation may hold only letters, and `...` once");
            has_dots = true;
            term += 2;
            for (int dim = 0; dim < hidden; dim++)
                add_label(c, &labels, LABELS - hidden + dim);
        }
    }
    return labels;
}

static void read_inputs(const Call *c, Equation *e, char *terms) {
    Arg tensors = c->arg[1];
    e->inputs = ARENA_NEW(&c->graph->arena, Labels, tensors.count);
    for (int i = 0; i < tensors.count; i++) {
        require(c, terms, "the equation has fewer terms than there are tensors");
        const char *term = strsep(&terms, ",");
        int rank = tensors.items[i].value->rank, hidden = rank - count_letters(term);
        e->inputs[i] = read_term(c, term, hidden);
        require(c, e->inputs[i].count == rank, "the term \"%s\" does not fit rank %d", term, rank);
        e->hidden = hidden > e->hidden ? hidden : e->hidden;
        for (int dim = 0; dim < rank; dim++)
            e->uses[e->inputs[i].of_dim[dim]]++;
    }
    require(c, !terms, "the equation has more terms than there are tensors");
}

/* Without an arrow, the output has the hidden dims and then each letter that is used once. */
static Equation equation_of(const Call *c) {
    Equation e = {0};
    char *text = arena_strdup(&c->graph->arena, c->arg[0].string), *arrow = strstr(text, "->");
    if (arrow)
        *arrow = '\0';
    read_inputs(c, &e, text);
    e.output = read_term(c, arrow ? arrow + 2 : "...", e.hidden);
    for (int label = 0; !arrow && label < LETTERS; label++)
        if (e.uses[label] == 1)
            add_label(c, &e.output, label);
    for (int dim = 0; dim < e.output.count; dim++) {
        int label = e.output.of_dim[dim];
        require(c, e.uses[label] > 0 && place_of(&e.output, label) == dim,
                "each letter of the output must be used by an input, and only once by the output");
    }
    e.all = e.output;
    for (int label = 0; label < LABELS; label++)
        if (e.uses[label] > 0 && place_of(&e.output, label) < 0)
            add_label(c, &e.all, label);
    return e;
}

/* A view with a dim for each of all the labels. A letter that is repeated takes a diagonal. */
static Value *lined_up(const Call *c, const Equation *e, int index) {
    Value *x = c->arg[1].items[index].value;
    const Labels *own = &e->inputs[index];
    ViewMap map = {0};
    for (int to = 0; to < e->all.count; to++) {
        int first = place_of(own, e->all.of_dim[to]);
        view_add_dim(c->graph, &map, first < 0 ? size_of(1) : x->shape[first], first, size_of(1));
    }
    for (int from = 0; from < x->rank; from++) {
        int to = place_of(&e->all, own->of_dim[from]);
        require(c, x->shape[from].value == map.shape.dim[to].value,
                "a letter that one term repeats must stand for one size");
        map.step[to][from] = size_of(1);
    }
    return t_view(x, &map);
}

static DimSet dims_not_one(const Value *x) {
    DimSet dims = 0;
    for (int dim = 0; dim < x->rank; dim++)
        dims |= (DimSet)(x->shape[dim].value != 1) << dim;
    return dims;
}

static Value *summed_along(Value *x, DimSet dims, DType dtype) {
    return dims ? t_may_round(t_reduce(x, P_ADD, dims), dtype) : x;
}

/* Puts three groups of dims one after the other, and appends the rest. */
static DimOrder order_of_groups(int rank, const DimSet groups[3]) {
    DimOrder order = order_row_major();
    DimSet rest = ~(groups[0] | groups[1] | groups[2]);
    for (int group = 0, next = 0; group < 4; group++)
        for (int dim = 0; dim < rank; dim++)
            if (dims_have(group < 3 ? groups[group] : rest, dim))
                order.dim[next++] = dim;
    return order;
}

static Value *as_matrices(Value *x, const DimSet groups[3]) {
    DimOrder order = order_of_groups(x->rank, groups);
    Shape own = value_shape(x), matrices = {3};
    for (int group = 0; group < 3; group++)
        matrices.dim[group] = shape_count_in(&own, groups[group]);
    return t_reshape(t_permute(x, &order), &matrices);
}

/* The summed dims stay, with size 1. The result is laid out as its matrices are. */
static Value *contract(const Call *c, Value *a, Value *b, DimSet summed, DType dtype) {
    Shape left = value_shape(a), right = value_shape(b), both;
    require(c, shape_broadcast(&left, &right, &both), "a letter stands for two sizes");
    DimSet in_a = dims_not_one(a), in_b = dims_not_one(b), inner = summed & in_a & in_b;
    a = summed_along(a, summed & in_a & ~in_b, dtype);
    b = summed_along(b, summed & in_b & ~in_a, dtype);
    if (!inner)
        return t_may_round(t_mul(a, b), dtype);
    DimSet batch = in_a & in_b & ~summed, rows = in_a & ~in_b & ~summed,
           columns = in_b & ~in_a & ~summed;
    Value *product = t_matmul(as_matrices(a, (DimSet[]){batch, rows, inner}),
                              as_matrices(b, (DimSet[]){batch, inner, columns}));
    DimOrder order = order_of_groups(a->rank, (DimSet[]){batch, rows, columns});
    Shape kept = shape_with_ones(&both, summed), grouped = {a->rank};
    for (int place = 0; place < a->rank; place++)
        grouped.dim[place] = kept.dim[order.dim[place]];
    return t_unpermute(t_reshape(t_may_round(product, dtype), &grouped), &order);
}

/* From left to right, summing each dim as soon as no later tensor has it. */
static Value *einsum(const Call *c) {
    int count = c->arg[1].count;
    require(c, count > 0, "needs at least one tensor");
    Equation e = equation_of(c);
    Value **factors = ARENA_NEW(&c->graph->arena, Value *, count);
    DimSet *needed_after = ARENA_NEW(&c->graph->arena, DimSet, count);
    DType dtype = c->arg[1].items[0].value->dtype;
    DimSet summed = dims_below(e.all.count) & ~dims_below(e.output.count), needed = 0;
    for (int i = count; i-- > 0;) {
        Value *factor = lined_up(c, &e, i);
        if (factor->dtype != dtype || (dtype_is_integral(dtype) && dtype != I64))
            graph_unsupported(c->graph, "tgdb lacks this op for mixed dtypes and short integers");
        factors[i] = t_widen(factor);
        needed_after[i] = needed;
        needed |= dims_not_one(factor);
    }
    if (count == 1 && !summed)
        return lined_up(c, &e, 0);
    Value *total = count == 1 ? t_reduce(factors[0], P_ADD, summed) : factors[0];
    for (int i = 1; i < count; i++)
        total = contract(c, total, factors[i], summed & ~needed_after[i], dtype);
    total = t_squeeze(total, summed);
    DimOrder order = value_order(total);
    return t_copy_in_order(t_cast(total, dtype), &order);
}

const OpRow einsum_ops[] = {
    {"einsum(str equation, Tensor[] tensors, *, int[]? path=none)", einsum, OP_VIEW},
    {0},
};
