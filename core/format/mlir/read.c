/* read.c: one attempt at reading a function, statement by statement. */
#include "format/mlir/reader.h"
#include "format/tg/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 64, MOST_STATEMENTS = 1 << 21, ITEMS_PER_STATEMENT = 8, LONGEST_NAME = 80 };

void reader_fail(Reader *r, const Word *at, const char *format, ...) {
    va_list args;
    va_start(args, format);
    diag_vfail(r->graph->diag, FAIL_INPUT, format, args);
    va_end(args);
    r->blamed = at;
    graph_rethrow(r->graph);
}

void reader_note(Reader *r, const char *format, ...) {
    ScopedText note = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&note, format, args);
    va_end(args);
    if (!strstr(text_str(&r->guess->notes), note.chars)) {
        text_puts_printable(&r->guess->notes, note.chars, note.length);
        text_puts(&r->guess->notes, "\n");
    }
}

const char *reader_new_name(Reader *r, const char *wanted) {
    wanted += strspn(wanted, "%@\"");
    bool is_fit = isalpha((unsigned char)*wanted) || (*wanted == '_' && wanted[1]);
    char *name = arena_printf(&r->scratch, "%s%.*s", is_fit ? "" : "v", LONGEST_NAME, wanted);
    for (char *c = name; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    for (const char *stem = name; tg_is_reserved(name) || map_get(&r->taken, name);) {
        int *serial = map_get(&r->taken, stem) ? map_get(&r->taken, stem) : &(int){0};
        name = arena_printf(&r->scratch, "%s_%d", stem, ++*serial);
        stem = tg_is_reserved(stem) ? name : stem;
    }
    map_put(&r->taken, &r->scratch, name, ARENA_NEW(&r->scratch, int, 1));
    return name;
}

void reader_define(Reader *r, const char *name, Arg meaning) {
    if (meaning.kind == ARG_LIST && !meaning.items) /* it needs an address of its own */
        meaning.items = ARENA_NEW(&r->scratch, Arg, 1);
    map_put(r->values, &r->scratch, name, arena_copy(&r->scratch, &meaning, 1, sizeof meaning));
    const Arg *items = meaning.kind == ARG_LIST ? meaning.items : &meaning;
    for (int i = 0; i < (meaning.kind == ARG_LIST ? meaning.count : 1); i++)
        if (items[i].kind == ARG_VALUE && !items[i].value->name)
            value_set_name(items[i].value, reader_new_name(r, name));
}

static Args operands_of(Reader *r, const Statement *s) {
    Args operands = {0};
    VEC_EACH(word, s->operands) {
        char *name = word_text(&r->scratch, *word);
        if (str_ends_with(name, "#0"))
            name[strlen(name) - 2] = '\0';
        const Arg *meaning = map_get(r->values, name);
        if (!meaning)
            reader_fail(r, *word, "%.100s is not defined", name);
        VEC_PUSH(&r->scratch, operands, reader_latest(r, *meaning));
    }
    return operands;
}

/* The first "file":line in a location, through its aliases. */
static bool find_origin(Reader *r, const Word *location, int *budget, Origin *origin) {
    for (const Word *at = location + 1; at < word_after(location + 1) && --*budget > 0; at++) {
        if (at->kind == WORD_STRING && word_is(at + 1, ":") && at[2].kind == WORD_NUMBER) {
            *origin = (Origin){word_text(&r->graph->arena, at),
                               (int)(strtol(at[2].start, NULL, 10) & INT32_MAX)};
            return true;
        }
        const Word *alias = *at->start == '#' ? outline_definition(r->mlir, r->function->dump,
                                                                   word_text(&r->scratch, at))
                                              : NULL;
        if (alias && find_origin(r, alias + 2, budget, origin))
            return true;
    }
    return false;
}

static int line_of(Reader *r, const Word *word) {
    for (; r->counted < word->start; r->counted++)
        r->line += *r->counted == '\n';
    while (r->counted > word->start)
        r->line -= *--r->counted == '\n';
    return r->line;
}

static void label_new_nodes(Reader *r, const Statement *s, int first) {
    Origin origin;
    if (first == r->graph->nodes.count)
        return;
    if (!s->location || !find_origin(r, s->location, &(int){200}, &origin))
        origin = (Origin){r->graph->path, line_of(r, s->start)};
    for (int id = first; id < r->graph->nodes.count; id++) {
        Node *node = r->graph->nodes.items[id];
        if (!node->origin.file && !node->input)
            node->origin = origin;
        VEC_EACH(result, node->results)
            if (!(*result)->name)
                value_set_name(*result, reader_new_name(r, node->op->name));
    }
}

/* In statements. A short text can make long lists, and use them often. */
static int cost_of_lists(const Args *args) {
    int64_t items = 0;
    VEC_EACH(arg, *args)
        items += arg->kind == ARG_LIST ? arg->count : 0;
    return items > MOST_STATEMENTS ? MOST_STATEMENTS : (int)items / ITEMS_PER_STATEMENT;
}

void reader_statement(Reader *r, const Statement *s) {
    int first = r->graph->nodes.count;
    Args operands = operands_of(r, s), results = {0};
    if (!read_plain_op(r, s, &operands, &results))
        results = read_call(r, s, &operands);
    if (results.count != s->results.count)
        reader_fail(r, s->start, "%s gives %d result%s, not %d", s->op, results.count,
                    plural(results.count), s->results.count);
    r->statements += cost_of_lists(&operands) + cost_of_lists(&results);
    for (int i = 0; i < results.count; i++)
        reader_define(r, s->results.items[i], results.items[i]);
    label_new_nodes(r, s, first);
}

bool reader_is_terminator(const char *op) {
    return str_ends_with(op, "return") || str_ends_with(op, ".yield") ||
           str_is_listed(" torch.prim.Loop.condition torch.global_slot.init ", op);
}

void reader_descend(Reader *r, const Word *at) {
    if (++r->depth > MOST_DEPTH)
        reader_fail(r, at, "calls and regions nest more than %d deep", MOST_DEPTH);
}

Args reader_block(Reader *r, const Word *brace) {
    if (!brace->span)
        reader_fail(r, brace, "this brace is not closed; is the text cut short?");
    reader_descend(r, brace);
    const Word *at = brace + 1, *limit = brace + brace->span;
    if (*at->start == '^' && word_find(at, limit, ":"))
        at = word_find(at, limit, ":") + 1;
    for (;;) {
        Statement s = outline_statement(&r->scratch, at, limit);
        r->blamed = at;
        if (!s.op)
            reader_fail(r, at, at == limit ? "a `return` is missing here" : "expected an op");
        if (++r->statements > MOST_STATEMENTS)
            reader_fail(r, at, "with its calls, this has more than %d ops", MOST_STATEMENTS);
        if (!interrupt_check(r->graph->diag))
            graph_rethrow(r->graph);
        if (reader_is_terminator(s.op)) {
            r->depth--;
            return operands_of(r, &s);
        }
        reader_statement(r, &s);
        at = s.end;
    }
}

static void add_output(Reader *r, Arg result, int depth) {
    Graph *graph = r->graph;
    graph_require(graph, depth < MOST_DEPTH && graph->outputs.count < MOST_STATEMENTS,
                  "the results are nested too deeply");
    for (int i = 0; result.kind == ARG_LIST && i < result.count; i++)
        add_output(r, reader_latest(r, result.items[i]), depth + 1);
    if (arg_is_number(result)) {
        const char *keeps = result.kind == ARG_BOOL ? "logical_and" : "mul";
        result = arg_value(GRAPH_CALL(graph, keeps, result, arg_bool(true)));
        value_set_name(result.value, reader_new_name(r, "number"));
    }
    if (result.kind != ARG_LIST)
        VEC_PUSH(&graph->arena, graph->outputs, result.kind == ARG_VALUE ? result.value : NULL);
}

static void read_function(Graph *graph, void *context) {
    Reader *r = context;
    read_parameters(r);
    Args results = reader_block(r, r->function->body);
    add_output(r, arg_list(results.items, results.count), 0);
    if (graph->outputs.count == 0)
        VEC_PUSH(&graph->arena, graph->outputs, NULL);
    note_index_limits(r);
}

Graph *reader_attempt(const MlirText *mlir, const Function *function, Guess *guess, int *statements,
                      Diag *d) {
    Graph *graph = graph_new();
    graph->path = arena_strdup(&graph->arena, mlir->path);
    graph->oracle = guess->options->oracle;
    Reader r = {mlir,
                function,
                guess,
                graph,
                .values = &(Map){0},
                .blamed = function->start,
                .counted = mlir->text,
                .line = 1};
    text_truncate(&guess->notes, 0);
    bool ok = graph_try(graph, read_function, &r, d);
    *statements = r.statements;
    if (ok && !guess->is_sketch)
        read_originals(&r);
    arena_release(&r.scratch);
    if (ok)
        return graph;
    if (d->failure != FAIL_INTERRUPTED)
        lexer_locate(&(Lexer){.text = mlir->text,
                              .end = mlir->text + mlir->length,
                              .blamed = r.blamed->start},
                     mlir->path, d);
    graph_release(graph);
    return NULL;
}
