/* guess.c: values for the sizes that a text leaves open. Its types do not say which of them must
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
