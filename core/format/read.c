/* read.c: the statements of a .tg file. */
#include "format/parser.h"

#include <inttypes.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

typedef struct Reader {
    Parser p;
    const char *text;
    size_t length;
    bool *is_setting_used;
    bool has_output;
} Reader;

typedef struct Name {
    const char *text, *at;
} Name;

static void require_new_name(Parser *p, Name name) {
    if (tg_is_reserved(name.text))
        lexer_fail(&p->lexer, name.at, "'%s' is a reserved word; choose another name", name.text);
    if (map_get(&p->names, name.text))
        lexer_fail(&p->lexer, name.at, "'%s' is already defined", name.text);
}

static Name parse_name(Parser *p) {
    Name name = {.at = p->lexer.token.start};
    name.text = lexer_name(&p->lexer, "a name");
    return name;
}

static void define(Parser *p, Name name, Arg meaning) {
    if (str_equal(name.text, "_"))
        return;
    require_new_name(p, name);
    map_put(&p->names, &p->scratch, name.text,
            arena_copy(&p->scratch, &meaning, 1, sizeof meaning));
    if (meaning.kind == ARG_VALUE)
        value_set_name(meaning.value, name.text);
}

static void parse_origin(Parser *p, Node *node) {
    if (!lexer_take(&p->lexer, "@"))
        return;
    node->origin.file = lexer_string(&p->lexer);
    if (lexer_take(&p->lexer, ":"))
        node->origin.line = (int)(parse_size(p).value & INT32_MAX);
}

static DType parse_dtype(Parser *p) {
    Name name = {.at = p->lexer.token.start};
    name.text = lexer_name(&p->lexer, "a dtype");
    DType dtype;
    if (!dtype_from_name(name.text, &dtype))
        lexer_fail(&p->lexer, name.at,
                   "unknown dtype '%s'; there are bool u8 i8 i16 i32 i64 f16 bf16 f32 f64 c64 c128",
                   name.text);
    return dtype;
}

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
    define(p, name, arg_value(value));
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
        lexer_expect(&p->lexer, "=");
        input.data = parse_data(p, type.dtype, &type.shape);
    }
    p->lexer.blamed = name.at;
    Value *value = graph_add_input(p->graph, &input, &type, is_placed ? &placement : NULL);
    define(p, name, arg_value(value));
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
    bool holds_value = value.kind == ARG_VALUE;
    for (int i = 0; value.kind == ARG_LIST && i < value.count; i++)
        holds_value |= value.items[i].kind == ARG_VALUE || value.items[i].kind == ARG_LIST;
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

/* One name on the left of a node's `=`. */
typedef struct Binder {
    Name name;
    const char *type_at; /* NULL without a type */
    ResultType type;
    Name new_sizes[MAX_RANK]; /* for the dims whose size is a new name */
} Binder;

typedef VEC(Binder) Binders;

static bool is_new_size_name(Parser *p) {
    Token token = p->lexer.token, after = lexer_peek(&p->lexer);
    return token.kind == T_NAME && (token_is(after, ",") || token_is(after, "]")) &&
           !map_get_bytes(&p->names, token.start, token.length);
}

static void parse_written_type(Parser *p, Binder *binder) {
    Shape *shape = &binder->type.shape;
    binder->type_at = p->lexer.token.start;
    binder->type.dtype = parse_dtype(p);
    binder->type.is_scalar = !lexer_take(&p->lexer, "[");
    if (binder->type.is_scalar)
        return;
    while (!token_is(p->lexer.token, "]") && shape->rank < MAX_RANK) {
        if (is_new_size_name(p))
            binder->new_sizes[shape->rank++] = parse_name(p);
        else
            shape->dim[shape->rank++] = parse_size(p);
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    lexer_expect(&p->lexer, "]");
}

static Binders parse_binders(Parser *p) {
    Binders binders = {0};
    do {
        Binder binder = {parse_name(p)};
        if (lexer_take(&p->lexer, ":"))
            parse_written_type(p, &binder);
        VEC_PUSH(&p->scratch, binders, binder);
    } while (lexer_take(&p->lexer, ","));
    return binders;
}

static FoundSizes names_for_found_sizes(Parser *p, const Binders *binders) {
    VEC(const char *) names = {0};
    VEC_EACH(binder, *binders) {
        for (int dim = 0; dim < binder->type.shape.rank; dim++) {
            const char *name = binder->new_sizes[dim].text;
            VEC_EACH(earlier, names)
                name = str_equal(*earlier, name) ? NULL : name;
            if (name)
                VEC_PUSH(&p->scratch, names, name);
        }
    }
    return (FoundSizes){.names = names.items, .name_count = names.count};
}

static Node *add_opaque(Parser *p, const char *name, const Arguments *arguments,
                        const Binders *binders) {
    Graph *graph = p->graph;
    ResultType *types = ARENA_NEW(&p->scratch, ResultType, binders->count);
    for (int i = 0; i < binders->count; i++) {
        graph_require(graph, binders->items[i].type_at, "write the type of each opaque result");
        types[i] = binders->items[i].type;
    }
    graph_require(graph, names_for_found_sizes(p, binders).name_count == 0,
                  "an opaque op cannot bind a size; declare it with `size`");
    int count = arguments->values.count;
    Arg args = arg_copy(&graph->arena, arg_list(arguments->values.items, count), NULL, NULL);
    return graph_add_opaque(graph, op_opaque(name, arguments->keywords.items, count), args.items,
                            types, binders->count);
}

static void check_written_type(Parser *p, Binder *binder, const Value *value) {
    ResultType *type = &binder->type;
    for (int dim = 0; dim < type->shape.rank && dim < value->rank; dim++) {
        Name name = binder->new_sizes[dim];
        if (!name.text)
            continue;
        if (!map_get(&p->names, name.text))
            define(p, name, arg_size(value->shape[dim]));
        type->shape.dim[dim] = ((const Arg *)map_get(&p->names, name.text))->size;
    }
    Shape shape = value_shape(value);
    if (type->dtype != value->dtype || !shape_equal(&type->shape, &shape) ||
        (type->is_scalar && !value->is_scalar))
        lexer_fail(&p->lexer, binder->type_at, "the written type is %s%s, but %s gives %s",
                   dtype_name(type->dtype),
                   type->is_scalar ? "" : shape_text(p->graph, &type->shape), value->node->op->name,
                   value_type_text(value));
    value->node->is_typed = true;
}

static void read_node(Parser *p) {
    Binders binders = parse_binders(p);
    lexer_expect(&p->lexer, "=");
    bool is_opaque = lexer_peek(&p->lexer).kind == T_NAME && lexer_take(&p->lexer, "opaque");
    Name op = {.at = p->lexer.token.start};
    op.text = lexer_name(&p->lexer, "an op");
    Arguments arguments = parse_arguments(p);
    FoundSizes found = names_for_found_sizes(p, &binders);
    p->lexer.blamed = op.at;
    Node *node = is_opaque ? add_opaque(p, op.text, &arguments, &binders)
                           : graph_call(p->graph, op.text, &arguments, &found);
    if (node->results.count != binders.count)
        lexer_fail(&p->lexer, binders.items[0].name.at, "%s gives %d result%s, but %d %s named",
                   op.text, node->results.count, plural(node->results.count), binders.count,
                   binders.count == 1 ? "is" : "are");
    for (int i = 0; i < binders.count; i++) {
        if (binders.items[i].type_at)
            check_written_type(p, &binders.items[i], node->results.items[i]);
        define(p, binders.items[i].name, arg_value(node->results.items[i]));
    }
    parse_origin(p, node);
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
    Suggestion suggestion = {.word = word.text};
    for (int i = 0; i < COUNT_OF(statements); i++) {
        suggestion_offer(&suggestion, statements[i].word);
        if (str_equal(word.text, statements[i].word)) {
            statements[i].read(r, statements[i].variant);
            return;
        }
    }
    if (suggestion.best)
        lexer_fail(lexer, word.at, "unknown statement '%s'; did you mean '%s'?", word.text,
                   suggestion.best);
    lexer_fail_expected(lexer, "'='");
}

static void skip_empty_lines(Lexer *lexer) {
    while (lexer->token.kind == T_NEWLINE)
        lexer_advance(lexer);
}

static void finish_line(Lexer *lexer) {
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
}

static bool check_settings_used(const Reader *r, const char *path, Diag *d) {
    for (int i = 0; i < r->p.options->setting_count; i++)
        if (!r->is_setting_used[i])
            return diag_fail(d, "cannot set %s: %s declares no such size or scalar",
                             r->p.options->settings[i], path);
    return true;
}

Graph *tg_parse(const char *text, size_t length, const char *path, const ReadOptions *options,
                Diag *d) {
    Graph *graph = graph_new();
    graph->path = arena_strdup(&graph->arena, path);
    graph->oracle = options->oracle;
    Reader r = {{.graph = graph, .options = options}, text, length};
    r.p.folder = path_folder(&r.p.scratch, path);
    r.is_setting_used = ARENA_NEW(&r.p.scratch, bool, options->setting_count);
    bool ok = graph_try(graph, read_all, &r, d);
    if (!ok && d->failure != FAIL_INTERRUPTED)
        lexer_locate(&r.p.lexer, r.p.lexer.end == text + length ? path : "--set", d);
    ok = ok && check_settings_used(&r, path, d);
    VEC_EACH(archive, r.p.open_archives)
        safetensors_close(*archive);
    arena_release(&r.p.scratch);
    if (ok)
        return graph;
    graph_release(graph);
    return NULL;
}
