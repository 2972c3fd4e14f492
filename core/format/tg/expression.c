/* expression.c: arguments: literals, names, lists, and arithmetic on sizes. */
#include "format/tg/parser.h"

#include "ir/build.h"
#include <string.h>

static _Noreturn void fail_unknown_name(Parser *p, const char *name, const char *at) {
    p->lexer.blamed = at;
    graph_suggest(p->graph, name, p->graph->diag);
    graph_rethrow(p->graph);
}

static Arg look_up(Parser *p, const char *name, const char *at) {
    Arg literal, *known = map_get(&p->names, name);
    if (arg_from_word(name, &literal) && !(known && tg_may_be_defined(name)))
        return literal;
    if (!known && python_literal(name, &literal))
        return literal;
    const Arg *outer = known ? NULL : look_outside_region(p, name, at);
    if (outer)
        return *outer;
    if (!known && p->outside) {
        p->lexer.blamed = at;
        known = ARENA_NEW(&p->scratch, Arg, 1);
        *known = arg_value(p->outside->find(p->graph, name, p->outside->context));
        map_put(&p->names, &p->scratch, name, known);
    }
    if (!known)
        fail_unknown_name(p, name, at);
    return *known;
}

Value *parse_value_name(Parser *p) {
    const char *at = p->lexer.token.start, *name = lexer_name(&p->lexer, "the name of a value");
    Arg arg = look_up(p, name, at);
    if (arg.kind == ARG_INT) { /* a size that a written type has bound */
        arg.value = t_as_scalar(t_const(p->graph, arg, I64));
        value_set_serial_name(arg.value->root, name);
        value_set_serial_name(arg.value, name);
    } else if (arg.kind != ARG_VALUE && arg.kind != ARG_NONE) {
        lexer_fail(&p->lexer, at, "expected the name of a value, not '%s'", name);
    }
    return arg.kind == ARG_NONE ? NULL : arg.value;
}

static Size as_size(Parser *p, Arg arg, const char *at) {
    p->lexer.blamed = at;
    if (arg.kind == ARG_VALUE)
        return value_as_size(arg.value, p->graph);
    if (arg.kind != ARG_INT)
        lexer_fail(&p->lexer, at, "expected an integer or a size");
    if (arg.needs_u64)
        lexer_fail(&p->lexer, at, "this integer does not fit in 64 bits with a sign");
    return arg.size;
}

Size parse_size(Parser *p) {
    const char *at = p->lexer.token.start;
    return as_size(p, parse_expression(p), at);
}

Shape parse_sizes(Parser *p) {
    Shape shape = {0};
    lexer_expect(&p->lexer, "[");
    while (!token_is(p->lexer.token, "]")) {
        if (shape.rank == MAX_RANK)
            lexer_fail(&p->lexer, p->lexer.token.start, "a tensor has at most %d dims", MAX_RANK);
        shape.dim[shape.rank++] = parse_size(p);
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    lexer_expect(&p->lexer, "]");
    return shape;
}

Arguments parse_arguments(Parser *p) {
    Arguments arguments = {0};
    lexer_expect(&p->lexer, "(");
    while (!token_is(p->lexer.token, ")")) {
        const char *keyword = NULL;
        if (p->lexer.token.kind == T_NAME && token_is(lexer_peek(&p->lexer), "=")) {
            keyword = lexer_name(&p->lexer, "a keyword");
            lexer_advance(&p->lexer);
        } else if (arguments.keywords.count && VEC_LAST(arguments.keywords)) {
            lexer_fail(&p->lexer, p->lexer.token.start,
                       "arguments by position come before keywords");
        }
        if (!keyword || !python_skip_placement(p, keyword))
            arguments_add(&arguments, &p->scratch, keyword, parse_expression(p));
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    if (!lexer_take(&p->lexer, ")"))
        lexer_fail_expected(&p->lexer, "',' or ')'");
    return arguments;
}

/* In round brackets it is a tuple, unless it is one item without a comma. */
static Arg parse_list(Parser *p, const char *closer) {
    VEC(Arg) items = {0};
    while (!token_is(p->lexer.token, closer)) {
        VEC_PUSH(&p->scratch, items, parse_expression(p));
        if (items.count == 1 && *closer == ')' && lexer_take(&p->lexer, ")"))
            return items.items[0];
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    if (!lexer_take(&p->lexer, closer))
        lexer_fail_expected(&p->lexer, *closer == ']' ? "',' or ']'" : "',' or ')'");
    return arg_list(items.items, items.count);
}

static Arg call_op(Parser *p, const char *name, const Arguments *arguments, const char *at) {
    p->lexer.blamed = at;
    Node *node = graph_call(p->graph, name, arguments, NULL);
    if (node->results.count == 1)
        return arg_value(node_result(node));
    return arg_of_values(&p->scratch, node->results.items, node->results.count);
}

static bool is_real(Arg arg) {
    return arg.kind == ARG_INT || arg.kind == ARG_FLOAT;
}

static Arg parse_call(Parser *p, const char *name, const char *at) {
    Arguments arguments = parse_arguments(p);
    const Arg *args = arguments.values.items;
    bool is_pair = arguments.values.count == 2;
    if (is_pair && str_equal(name, "complex") && is_real(args[0]) && is_real(args[1]))
        return arg_of_number(number_complex(arg_number(args[0]).re, arg_number(args[1]).re));
    Arg converted;
    if (python_conversion(name, &arguments, &converted))
        return converted;
    if (p->outside)
        return call_op(p, python_op_name(name), &arguments, at);
    if (!is_pair || (!str_equal(name, "min") && !str_equal(name, "max")))
        lexer_fail(&p->lexer, at, "calls do not nest; give %s(...) a line and a name of its own",
                   name);
    Size first = as_size(p, args[0], at), second = as_size(p, args[1], at);
    return arg_size(str_equal(name, "min") ? size_min(first, second) : size_max(first, second));
}

static Arg parse_atom(Parser *p) {
    Lexer *lexer = &p->lexer;
    const char *at = lexer->token.start;
    if (lexer->token.kind == T_NUMBER)
        return lexer_number(lexer, false);
    if (lexer->token.kind == T_STRING)
        return arg_string(lexer_string(lexer));
    if (lexer_take(lexer, "["))
        return parse_list(p, "]");
    if (lexer_take(lexer, "("))
        return parse_list(p, ")");
    const char *name = lexer_name(lexer, "a value");
    return token_is(lexer->token, "(") ? parse_call(p, name, at) : look_up(p, name, at);
}

static Arg parse_indexed(Parser *p) {
    Arg arg = parse_atom(p);
    while (p->outside && arg.kind == ARG_VALUE && token_is(p->lexer.token, "["))
        arg = arg_value(parse_subscript(p, arg.value));
    return arg;
}

static Arg call_operator(Parser *p, const char *name, const Arg *args, int count, const char *at) {
    Arguments arguments = {0};
    for (int i = 0; i < count; i++)
        arguments_add(&arguments, &p->scratch, NULL, args[i]);
    return call_op(p, name, &arguments, at);
}

static Arg parse_signed(Parser *p) {
    const char *at = p->lexer.token.start;
    bool is_negated = lexer_take(&p->lexer, "-");
    if (!is_negated) {
        lexer_take(&p->lexer, "+");
        return parse_indexed(p);
    }
    if (p->lexer.token.kind == T_NUMBER)
        return lexer_number(&p->lexer, true);
    Arg arg = parse_indexed(p);
    if (arg.kind == ARG_FLOAT || arg.kind == ARG_COMPLEX)
        return (Arg){arg.kind, .re = -arg.re, .im = arg.kind == ARG_FLOAT ? 0 : -arg.im};
    if (p->outside && arg.kind == ARG_VALUE)
        return call_operator(p, "neg", &arg, 1, at);
    return arg_size(size_sub(size_of(0), as_size(p, arg, at)));
}

static const struct Operator {
    const char *spelling, *op;
    int level;
    Size (*on_sizes)(Size, Size);
} operators[] = {
    {"+", "add", 0, size_add},       {"-", "sub", 0, size_sub},
    {"*", "mul", 1, size_mul},       {"/", "div", 1, NULL},
    {"%", "remainder", 1, size_mod}, {"//", "floor_divide", 1, size_floordiv},
};

static bool may_be_size(Arg arg) {
    return arg.kind == ARG_INT ||
           (arg.kind == ARG_VALUE && arg.value->is_scalar && arg.value->dtype == I64);
}

static Arg apply(Parser *p, const struct Operator *sign, Arg a, Arg b, const char *at) {
    if (sign->level == 0 && is_real(a) && b.kind == ARG_COMPLEX && b.re == 0)
        return arg_of_number(number_complex(arg_number(a).re, *at == '-' ? -b.im : b.im));
    if (sign->on_sizes && may_be_size(a) && may_be_size(b)) {
        Size left = as_size(p, a, at), right = as_size(p, b, at);
        if (right.value == 0 && *at != '*' && sign->level == 1)
            lexer_fail(&p->lexer, at, "division by zero");
        return arg_size(sign->on_sizes(left, right));
    }
    if (!p->outside)
        lexer_fail(&p->lexer, at, "only sizes take operators; give %s(...) a line of its own",
                   sign->op);
    return call_operator(p, sign->op, (const Arg[]){a, b}, 2, at);
}

static const struct Operator *operator_at(Token token, int level) {
    for (int i = 0; token.kind == T_SYMBOL && i < COUNT_OF(operators); i++)
        if (operators[i].level == level && token_is(token, operators[i].spelling))
            return &operators[i];
    return NULL;
}

static Arg parse_level(Parser *p, int level) {
    Arg left = level == 0 ? parse_level(p, 1) : parse_signed(p);
    for (const struct Operator *found; (found = operator_at(p->lexer.token, level));) {
        const char *at = lexer_advance(&p->lexer).start;
        Arg right = level == 0 ? parse_level(p, 1) : parse_signed(p);
        left = apply(p, found, left, right, at);
    }
    return left;
}

Arg parse_expression(Parser *p) {
    return parse_level(p, 0);
}

static Arg parse_comparison(Parser *p) {
    static const char *const signs[][2] = {{"<", "lt"},  {"<=", "le"}, {">", "gt"},
                                           {">=", "ge"}, {"==", "eq"}, {"!=", "ne"}};
    Arg left = parse_expression(p);
    const char *at = p->lexer.token.start;
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (lexer_take(&p->lexer, signs[i][0]))
            return call_operator(p, signs[i][1], (const Arg[]){left, parse_expression(p)}, 2, at);
    return left;
}

typedef struct LoneExpression {
    Parser parser;
    const char *text;
} LoneExpression;

static void add_output(Graph *graph, Arg arg) {
    if (arg_is_number(arg))
        arg = arg_value(t_as_scalar(t_const(graph, arg, dtype_of_scalar(arg_number(arg).kind))));
    graph_require(graph, arg.kind == ARG_VALUE, "this is neither a tensor nor a number");
    VEC_PUSH(&graph->arena, graph->outputs, arg.value);
}

static void parse_lone(Graph *graph, void *context) {
    LoneExpression *lone = context;
    Parser *p = &lone->parser;
    lexer_start(&p->lexer, graph, lone->text, strlen(lone->text));
    Arg arg = parse_comparison(p);
    if (p->lexer.token.kind != T_END)
        lexer_fail_expected(&p->lexer, "the end of the expression");
    for (int i = 0; i < (arg.kind == ARG_LIST ? arg.count : 1); i++)
        add_output(graph, arg.kind == ARG_LIST ? arg.items[i] : arg);
}

Graph *tg_parse_expression(const char *text, const NameSource *names, Oracle oracle, Diag *d) {
    Graph *graph = graph_new();
    graph->oracle = oracle;
    LoneExpression lone = {{.graph = graph, .outside = names}, text};
    if (!graph_try(graph, parse_lone, &lone, d)) {
        if (d->failure == FAIL_INPUT)
            lexer_locate(&lone.parser.lexer, NULL, d);
        graph_release(graph);
        graph = NULL;
    }
    arena_release(&lone.parser.scratch);
    return graph;
}

/* Python's indexing, x[0, 2:5, none, ...], as calls of select, slice and unsqueeze. */

typedef struct Subscript {
    enum { PICK, RANGE, NEW_DIM, ELLIPSIS } kind;
    Arg bounds[3];
    const char *at;
} Subscript;

static Arg parse_bound(Parser *p, Arg otherwise) {
    Token token = p->lexer.token;
    if (token_is(token, ":") || token_is(token, ",") || token_is(token, "]"))
        return otherwise;
    return arg_size(parse_size(p));
}

static Subscript parse_one(Parser *p) {
    Subscript s = {.at = p->lexer.token.start, .bounds[2] = arg_int(1)};
    if (lexer_take(&p->lexer, "..."))
        return (Subscript){ELLIPSIS};
    if (lexer_take(&p->lexer, "none") || lexer_take(&p->lexer, "None"))
        return (Subscript){NEW_DIM, .at = s.at};
    s.bounds[0] = parse_bound(p, ARG_NOTHING);
    for (int i = 1; i < 3 && lexer_take(&p->lexer, ":"); i++) {
        s.kind = RANGE;
        s.bounds[i] = parse_bound(p, s.bounds[i]);
    }
    if (s.kind == PICK && s.bounds[0].kind == ARG_NONE)
        lexer_fail_expected(&p->lexer, "an index");
    return s;
}

static Value *apply_subscript(Parser *p, Value *x, int dim, const Subscript *s) {
    static const struct {
        const char *op;
        int bounds;
    } calls[] = {[PICK] = {"select", 1}, [RANGE] = {"slice", 3}, [NEW_DIM] = {"unsqueeze", 0}};
    Arguments arguments = {0};
    arguments_add(&arguments, &p->scratch, NULL, arg_value(x));
    arguments_add(&arguments, &p->scratch, NULL, arg_int(dim));
    for (int i = 0; i < calls[s->kind].bounds; i++)
        arguments_add(&arguments, &p->scratch, NULL, s->bounds[i]);
    p->lexer.blamed = s->at;
    return node_result(graph_call(p->graph, calls[s->kind].op, &arguments, NULL));
}

Value *parse_subscript(Parser *p, Value *x) {
    VEC(Subscript) subscripts = {0};
    const char *at = lexer_advance(&p->lexer).start;
    int untouched = x->rank, dim = 0;
    do {
        VEC_PUSH(&p->scratch, subscripts, parse_one(p));
        untouched -= VEC_LAST(subscripts).kind <= RANGE;
    } while (lexer_take(&p->lexer, ","));
    lexer_expect(&p->lexer, "]");
    if (untouched < 0)
        lexer_fail(&p->lexer, at, "too many indices for %s", value_type_text(x));
    VEC_EACH(s, subscripts) {
        if (s->kind != ELLIPSIS)
            x = apply_subscript(p, x, dim, s);
        dim += s->kind == ELLIPSIS ? untouched : s->kind != PICK;
        untouched = s->kind == ELLIPSIS ? 0 : untouched;
    }
    return x;
}
