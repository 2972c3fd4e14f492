/* guess.c: the sizes and the data that a text leaves open. Its types do not say which sizes must
 * agree, so they are varied for as long as that lets the reader get further. */
#include "format/mlir/reader.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_CANDIDATES = 40,
    LARGEST_CANDIDATE = 1 << 16,
    MOST_STATEMENTS_TRIED = 200000,
    COST_OF_AN_ATTEMPT = 50
};

typedef struct Search {
    const MlirText *mlir;
    const Function *function;
    Guess *guess;
    VEC(int64_t) candidates;
    int reached, budget; /* in statements */
    bool is_done;
} Search;

static void add_candidate(Search *s, int64_t value) {
    VEC_EACH(known, s->candidates)
        if (*known == value)
            return;
    if (value >= 0 && value <= LARGEST_CANDIDATE && s->candidates.count < MOST_CANDIDATES)
        VEC_PUSH(&s->guess->arena, s->candidates, value);
}

static void list_candidates(Search *s) {
    const Word *body = s->function->body;
    VEC_EACH(unknown, s->guess->unknowns)
        add_candidate(s, unknown->value);
    for (int64_t power = 8; power <= 128; power *= 2)
        add_candidate(s, power);
    for (const Word *at = s->function->start; at < body + body->span; at++)
        if (at->kind == WORD_NUMBER && strtoll(at->start, NULL, 10) > 1)
            add_candidate(s, strtoll(at->start, NULL, 10));
    VEC_PUSH(&s->guess->arena, s->candidates, 1);
    VEC_PUSH(&s->guess->arena, s->candidates, 0);
}

/* A failure that no size explains ends the search. */
static bool gets_further(Search *s) {
    Diag why;
    diag_clear(&why);
    int statements;
    Graph *graph = reader_attempt(s->mlir, s->function, s->guess, &statements, &why);
    graph_release(graph);
    s->budget -= statements + COST_OF_AN_ATTEMPT;
    bool is_further = graph || statements > s->reached;
    if (is_further) {
        s->reached = statements;
        s->is_done = why.failure != FAIL_INPUT;
    }
    s->is_done |= s->budget < 0 || interrupt_pending();
    return is_further;
}

/* Tries each candidate for the unknowns from `first` to before `end`, all at once. */
static bool vary(Search *s, int first, int end) {
    Guess *guess = s->guess;
    const Unknown *before = arena_copy(&guess->arena, guess->unknowns.items + first,
                                       (size_t)(end - first), sizeof *before);
    VEC_EACH(candidate, s->candidates) {
        bool has_changed = false;
        for (Unknown *one = guess->unknowns.items + first; one < guess->unknowns.items + end;
             one++) {
            has_changed |= !one->is_fixed && one->value != *candidate;
            one->value = one->is_fixed ? one->value : *candidate;
        }
        if (has_changed && !s->is_done && (*candidate > 1 || end - first == 1) && gets_further(s))
            return true;
    }
    for (int place = first; place < end; place++)
        guess->unknowns.items[place] = before[place - first];
    return false;
}

static void search(Search *s) {
    gets_further(s);
    list_candidates(s);
    for (bool has_moved = true; has_moved && !s->is_done && s->guess->unknowns.count;) {
        has_moved = false;
        for (int place = s->guess->unknowns.count - 1; place >= 0 && !has_moved; place--)
            has_moved = vary(s, place, place + 1);
        has_moved = has_moved || vary(s, 0, s->guess->unknowns.count);
    }
}

static void note_guesses(const Guess *guess, Text *notes) {
    size_t start = notes->length;
    VEC_EACH(unknown, guess->unknowns)
        if (!unknown->is_fixed)
            text_printf(notes, "%s%s=%" PRId64,
                        notes->length == start ? "the text leaves sizes open: " : ", ",
                        unknown->name, unknown->value);
    text_puts(notes, notes->length == start ? "" : "; --set gives others\n");
    text_puts(notes, text_str(&guess->notes));
}

static bool check_settings_used(const Guess *guess, const char *path, Diag *d) {
    for (int i = 0; i < guess->options->setting_count; i++) {
        if (map_get(&guess->used_settings, guess->options->settings[i]))
            continue;
        diag_fail(d, "cannot set %s: %s has no such size or scalar", guess->options->settings[i],
                  path);
        VEC_EACH(unknown, guess->unknowns)
            diag_append(d, "%s %s", unknown == guess->unknowns.items ? "; it has" : ",",
                        unknown->name);
        return false;
    }
    return true;
}

/* A compiler's crash is often on IR that PyTorch would refuse, so that is read too. But where the
 * user has chosen sizes, they are the likelier cause. */
Graph *mlir_read(const MlirText *mlir, int index, const ReadOptions *options, Text *notes,
                 Diag *d) {
    Guess guess = {.options = options, .is_sketch = true};
    Search s = {mlir, mlir->entries.items[index], &guess, .reached = -1,
                .budget = MOST_STATEMENTS_TRIED};
    search(&s);
    guess.is_sketch = false;
    guess.is_lenient = options->setting_count == 0;
    Graph *graph = reader_attempt(mlir, s.function, &guess, &s.reached, d);
    if (graph && !check_settings_used(&guess, mlir->path, d)) {
        graph_release(graph);
        graph = NULL;
    }
    note_guesses(&guess, notes);
    text_free(&guess.notes);
    arena_release(&guess.arena);
    return graph;
}

enum { LARGEST_INTEGER = 9, LEAST_LIMIT = 2 };

Data seeded_data(Reader *r, const char *name, DType dtype) {
    const int64_t *limit = map_get(&r->guess->index_limits, name);
    Data data = {dtype_is_integral(dtype) ? DATA_RANDINT : DATA_RANDN, .seed = ++r->seeds};
    data.low = limit || dtype == BOOL ? 0 : 1;
    data.high = limit ? *limit : LARGEST_INTEGER + 1;
    if (dtype_is_integral(dtype) && data.high > dtypes[dtype].max)
        data.high = dtypes[dtype].max + 1;
    return data;
}

/* No dim of what is indexed is shorter than this, but for those of size 1. */
static int64_t limit_for(const Node *node) {
    const Value *table = node->operands.items[0];
    int64_t limit = INT64_MAX;
    for (int dim = 0; dim < (str_equal(node->op->name, "embedding") ? 1 : table->rank); dim++)
        if (dim < table->rank && table->shape[dim].value > 1 && table->shape[dim].value < limit)
            limit = table->shape[dim].value;
    return limit == INT64_MAX ? 1 : limit;
}

static void lower_limits(int64_t *limits, Arg arg, int64_t limit) {
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        lower_limits(limits, arg.items[i], limit);
    int64_t *own = arg.kind == ARG_VALUE ? &limits[arg.value->id] : NULL;
    if (own && dtype_kind(arg.value->dtype) == KIND_INT && (*own == 0 || limit < *own))
        *own = limit;
}

/* Through arithmetic, only the smallest values are likely to stay in range. */
void note_index_limits(Reader *r) {
    const Graph *graph = r->graph;
    int64_t *limits = ARENA_NEW(&r->guess->arena, int64_t, graph->values.count);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        int64_t *own = &limits[node_result(node)->id];
        if (node->input && *own)
            map_put(&r->guess->index_limits, &r->guess->arena, node_name(node), own);
        bool computes = node->op->flags & OP_ELEMENTWISE && node->op->flags & OP_PROMOTES;
        for (int i = 0; i < node->op->params.count && node->operands.count; i++) {
            const char *name = node->op->params.items[i].name;
            if (name && str_is_listed(" index indices target ", name))
                lower_limits(limits, node->args[i], limit_for(node));
            else if (*own)
                lower_limits(limits, node->args[i],
                             computes && *own > LEAST_LIMIT ? LEAST_LIMIT : *own);
        }
    }
}
