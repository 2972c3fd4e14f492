/* read.c: the statements of a .tg file. */
#include "format/tg/parser.h"

#include <inttypes.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

typedef struct Reader {
    Parser p;
    const char *text;
    size_t length;
    bool *is_setting_used;
    bool has_output, is_located;
} Reader;

static Arg parse_setting(Reader *r, const char *setting, const char *value) {
    Parser *p = &r->p;
    Lexer file = p->lexer;
    lexer_start(&p->lexer, p->graph, setting, strlen(setting));
    p->lexer.next = value;
    lexer_advance(&p->lexer);
    Arg arg = parse_expression(p);
    if (p->lexer.token.kind != T_END)
        lexer_fail_expected(&p->lexer, "one number");
    p->lexer = file;
    return arg;
}

/* The value of a size or scalar: the file's own, unless a setting replaces it. */
static Arg parse_present_value(Reader *r, Name name) {
    Parser *p = &r->p;
    lexer_expect(&p->lexer, "=");
    const char *at = p->lexer.token.start;
    Arg arg = parse_expression(p);
    const char *prefix = arena_printf(&p->scratch, "%s=", name.text);
    for (int i = 0; i < p->options->setting_count; i++) {
        const char *setting = p->options->settings[i];
        if (!str_starts_with(setting, prefix))
            continue;
        bool is_float = arg.kind == ARG_FLOAT;
        arg = parse_setting(r, setting, setting + strlen(prefix));
        if (is_float && arg.kind == ARG_INT)
            arg = arg_float((double)arg.size.value);
        r->is_setting_used[i] = true;
    }
    if (arg.kind == ARG_VALUE && arg.value->has_size)
        arg = arg_size(arg.value->size);
    if (!arg_is_number(arg))
        lexer_fail(&p->lexer, at, "expected a number");
    return arg;
}

static void read_scalar(Reader *r, int role) {
    Parser *p = &r->p;
    Name name = parse_name(p);
    Number number = arg_number(parse_present_value(r, name));
    if (role == ROLE_SIZE && (number.kind != KIND_INT || number.integer < 0))
        lexer_fail(&p->lexer, name.at, "the size '%s' must be an integer, 0 or more", name.text);
    ResultType type = {dtype_of_scalar(number.kind), true};
    Input input = {.role = (Role)role};
    input.data.tensor = graph_own(p->graph, tensor_new(type.dtype, 0, NULL, p->graph->diag));
    tensor_set(input.data.tensor, 0, number);
    Value *value = graph_add_input(p->graph, &input, &type, NULL);
    value->has_size = number.kind == KIND_INT;
    if (value->has_size)
        value->size = size_symbol(name.text, number.integer);
    define_name(p, name, arg_value(value));
    parse_origin(p, value->node);
}

static Value *parse_storage_name(Parser *p) {
    const char *at = p->lexer.token.start;
    Value *storage = parse_value_name(p);
    if (!storage || !storage->node->input || storage->node->input->role != ROLE_STORAGE)
        lexer_fail(&p->lexer, at, "an input can lie only in something declared with `storage`");
    return storage;
}

/* Returns whether any clause places the elements. */
static bool parse_clauses(Parser *p, Input *input, Placement *placement) {
    for (bool is_placed = false;;) {
        if (lexer_take(&p->lexer, "on")) {
            lexer_expect(&p->lexer, "cpu");
            input->is_on_host = true;
            continue;
        }
        if (lexer_take(&p->lexer, "strides"))
            placement->strides = parse_sizes(p);
        else if (lexer_take(&p->lexer, "offset"))
            placement->offset = parse_size(p);
        else if (lexer_take(&p->lexer, "in"))
            placement->storage = parse_storage_name(p);
        else
            return is_placed;
        is_placed = true;
    }
}

static void read_input(Reader *r, int role) {
    Parser *p = &r->p;
    Name name = parse_name(p);
    lexer_expect(&p->lexer, ":");
    ResultType type = {parse_dtype(p)};
    type.shape = parse_sizes(p);
    Input input = {.role = (Role)role};
    DimOrder row_major = order_row_major();
    Placement placement = {.strides = strides_dense(&type.shape, &row_major)};
    bool is_placed = parse_clauses(p, &input, &placement);
    if (role == ROLE_STORAGE && (is_placed || type.shape.rank != 1))
        lexer_fail(&p->lexer, name.at, "a storage has one dim, and no strides or offset");
    if (!placement.storage) {
        if (!lexer_take(&p->lexer, "="))
            lexer_fail_expected(&p->lexer, "its data, as in '= randn()'");
        input.data = parse_data(p, type.dtype, &type.shape);
    }
    p->lexer.blamed = name.at;
    Value *value = graph_add_input(p->graph, &input, &type, is_placed ? &placement : NULL);
    define_name(p, name, arg_value(value));
    parse_origin(p, value->node);
}

static void read_target(Reader *r, int unused) {
    (void)unused;
    r->p.graph->target = lexer_word(&r->p.lexer);
}

static void read_option(Reader *r, int unused) {
    (void)unused;
    Parser *p = &r->p;
    Name name = parse_name(p);
    lexer_expect(&p->lexer, "=");
    Arg value = arg_copy(&p->graph->arena, parse_expression(p), NULL, NULL);
    bool holds_value = value.kind == ARG_VALUE || value.kind == ARG_REGION;
    for (int i = 0; value.kind == ARG_LIST && i < value.count; i++)
        holds_value |= value.items[i].kind == ARG_VALUE || value.items[i].kind >= ARG_LIST;
    if (holds_value || graph_option(p->graph, name.text))
        lexer_fail(&p->lexer, name.at, "an option is given once, as a literal");
    VEC_PUSH(&p->graph->arena, p->graph->options, (Option){name.text, value});
}

static void read_output(Reader *r, int unused) {
    (void)unused;
    do
        VEC_PUSH(&r->p.graph->arena, r->p.graph->outputs, parse_value_name(&r->p));
    while (lexer_take(&r->p.lexer, ","));
    r->has_output = true;
}

static void read_expect(Reader *r, int unused) {
    (void)unused;
    Parser *p = &r->p;
    const char *at = p->lexer.token.start;
    Value *value = parse_value_name(p);
    if (!value)
        lexer_fail(&p->lexer, at, "none has no value to expect");
    lexer_expect(&p->lexer, "=");
    Shape shape = value_shape(value);
    VEC_PUSH(&p->graph->arena, p->graph->expectations,
             (Expectation){value, parse_data(p, value->dtype, &shape)});
}

static const struct {
    const char *word;
    void (*read)(Reader *r, int variant);
    int variant;
} statements[] = {
    {"target", read_target},
    {"option", read_option},
    {"size", read_scalar, ROLE_SIZE},
    {"scalar", read_scalar, ROLE_SCALAR},
    {"input", read_input, ROLE_INPUT},
    {"const", read_input, ROLE_CONST},
    {"storage", read_input, ROLE_STORAGE},
    {"output", read_output},
    {"expect", read_expect},
};

bool tg_is_reserved(const char *name) {
    Arg literal;
    for (int i = 0; i < COUNT_OF(statements); i++)
        if (str_equal(name, statements[i].word))
            return true;
    return str_equal(name, "tg") || arg_from_word(name, &literal);
}

static void read_statement(Reader *r) {
    Lexer *lexer = &r->p.lexer;
    Token after = lexer_peek(lexer);
    if (lexer->token.kind != T_NAME || after.kind == T_SYMBOL) {
        read_node(&r->p);
        return;
    }
    Name word = parse_name(&r->p);
    if (str_equal(word.text, "region")) { /* not reserved, so a value may have that name */
        read_region(&r->p);
        return;
    }
    Suggestion suggestion = {.word = word.text};
    for (int i = 0; i < COUNT_OF(statements); i++) {
        suggestion_offer(&suggestion, statements[i].word);
        if (str_equal(word.text, statements[i].word)) {
            statements[i].read(r, statements[i].variant);
            return;
        }
    }
    if (str_equal(word.text, "return"))
        suggestion.best = "output";
    if (suggestion.best)
        lexer_fail(lexer, word.at, "unknown statement '%s'; did you mean '%s'?", word.text,
                   suggestion.best);
    lexer_fail_expected(lexer, "'='");
}

static void skip_empty_lines(Lexer *lexer) {
    while (lexer->token.kind == T_NEWLINE)
        lexer_advance(lexer);
}

void finish_line(Lexer *lexer) {
    if (lexer->token.kind != T_NEWLINE && lexer->token.kind != T_END)
        lexer_fail_expected(lexer, "the end of the line");
    skip_empty_lines(lexer);
}

static void read_header(Parser *p) {
    skip_empty_lines(&p->lexer);
    if (!lexer_take(&p->lexer, "tg"))
        lexer_fail(&p->lexer, p->lexer.token.start, "a .tg file starts with the line `tg 1`");
    const char *at = p->lexer.token.start;
    int64_t version = parse_size(p).value;
    if (version != FORMAT_VERSION)
        lexer_fail(&p->lexer, at, "this file is in format version %" PRId64 "; this tgdb reads %d",
                   version, FORMAT_VERSION);
    finish_line(&p->lexer);
}

static void read_all(Graph *graph, void *context) {
    Reader *r = context;
    Lexer *lexer = &r->p.lexer;
    lexer_start(lexer, graph, r->text, r->length);
    read_header(&r->p);
    while (lexer->token.kind != T_END) {
        lexer->blamed = lexer->token.start;
        read_statement(r);
        if (!interrupt_check(graph->diag))
            graph_rethrow(graph);
        finish_line(lexer);
    }
    if (!r->has_output)
        lexer_fail(lexer, lexer->token.start, "the graph has no `output` line");
    check_seal(&r->p);
}

static bool check_settings_used(const Reader *r, const char *path, Diag *d) {
    for (int i = 0; i < r->p.options->setting_count; i++)
        if (!r->is_setting_used[i])
            return diag_fail(d, "cannot set %s: %s declares no such size or scalar",
                             r->p.options->settings[i], path);
    return true;
}

/* Gives the graph, or releases it. */
static Graph *read_text(Reader *r, const char *path, Diag *d) {
    Graph *graph = r->p.graph = graph_new();
    graph->path = arena_strdup(&graph->arena, path);
    graph->oracle = r->p.options->oracle;
    graph->nesting.path = r->p.options->path;
    graph->nesting.path_length = r->p.options->path_length;
    r->p.folder = path_folder(&r->p.scratch, path);
    r->is_setting_used = ARENA_NEW(&r->p.scratch, bool, r->p.options->setting_count);
    bool ok = graph_try(graph, read_all, r, d);
    if (!ok && d->failure != FAIL_INTERRUPTED && !r->is_located)
        lexer_locate(&r->p.lexer, r->p.lexer.end == r->text + r->length ? path : "--set", d);
    ok = ok && check_settings_used(r, path, d);
    VEC_EACH(archive, r->p.open_archives)
        safetensors_close(*archive);
    VEC_EACH(region, r->p.regions)
        graph_release(*region);
    arena_release(&r->p.scratch);
    if (ok)
        return graph;
    graph_release(graph);
    return NULL;
}

static bool lacks_data(const Value *integer, int64_t *result, void *context, Diag *d) {
    (void)integer;
    (void)context;
    *result = 0;
    return diag_fail_as(d, FAIL_UNAVAILABLE, "a rehearsal has no data");
}

static void rehearse(Parser *p) {
    Reader *r = (Reader *)p;
    ReadOptions options = {{lacks_data}, p->options->settings, p->options->setting_count};
    Reader rehearsal = {{.options = &options, .is_rehearsal = true}, r->text, r->length};
    Diag why = {0};
    graph_release(read_text(&rehearsal, p->graph->path, &why));
    if (why.failure != FAIL_INPUT)
        return;
    *p->graph->diag = why;
    r->is_located = true;
    graph_rethrow(p->graph);
}

Graph *tg_parse(const char *text, size_t length, const char *path, const ReadOptions *options,
                Diag *d) {
    return read_text(&(Reader){{.options = options, .rehearse = rehearse}, text, length}, path, d);
}
