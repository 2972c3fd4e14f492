/* print_call.c: a node as the dialect's overload that fits it, or else as a torch.operator. */
#include "format/mlir/printer.h"
#include "format/mlir/tokens.h"
#include "format/python/python.h"
#include "ir/bind.h"

#include <string.h>

typedef struct Match {
    const DialectOp *op;
    Arg args[MAX_PARAMS];
} Match;

/* An opaque op's arguments have only places, but for its keywords. */
static int place_for(const Node *node, const Param *wanted, int position) {
    const Op *op = node->op;
    for (int i = 0; i < op->params.count; i++)
        if (str_equal(op->params.items[i].name, wanted->name))
            return i;
    bool goes_by_place = position < op->params.count && wanted->type != TYPE_ANY &&
                         !op->params.items[position].is_keyword && !wanted->is_keyword;
    return goes_by_place ? position : -1;
}

/* The ops on numbers are strict about which kind they get. */
static bool operand_fits(const Node *node, const Param *param, Arg arg) {
    bool is_float = arg.kind == ARG_VALUE ? arg.value->dtype == F64 : arg.kind == ARG_FLOAT;
    bool is_complex = arg.kind == ARG_VALUE
                          ? arg.value->is_scalar && dtype_is_complex(arg.value->dtype)
                          : arg.kind == ARG_COMPLEX;
    return param_fits(param, arg) && !is_complex &&
           (!node_result(node)->is_scalar || param->type != TYPE_FLOAT || is_float);
}

static bool is_dispensable(const Node *node, int place) {
    const Param *param = &node->op->params.items[place];
    return param->is_own || str_equal(param->name, "requires_grad") ||
           (param->has_default && arg_same(param->default_value, node->args[place]));
}

static bool fits(const Node *node, const DialectOp *op, Match *match) {
    bool is_used[MAX_PARAMS] = {0};
    bool ok = node->op->params.count <= MAX_PARAMS &&
              (op->results == A_LIST || op->results == node->results.count);
    for (int i = 0; ok && i < op->schema->params.count; i++) {
        const Param *param = &op->schema->params.items[i];
        int place = place_for(node, param, i);
        bool is_given = place >= 0 && !is_used[place];
        Arg arg = match->args[i] = is_given                                  ? node->args[place]
                                   : str_equal(param->name, "requires_grad") ? arg_bool(false)
                                                                             : param->default_value;
        if (param->type == TYPE_ANY && !param->is_optional)
            return false;
        ok = is_given ? operand_fits(node, param, arg)
                      : param->has_default || param->type == TYPE_ANY || arg.kind == ARG_BOOL;
        if (is_given)
            is_used[place] = true;
    }
    for (int place = 0; ok && place < node->op->params.count; place++)
        ok = is_used[place] || is_dispensable(node, place);
    match->op = op;
    return ok;
}

static const char *dialect_name(const Node *node) {
    static const char *const on_numbers[][2] = {
        {"floor_divide", "floordiv"}, {"sym_size", "size"}, {"_local_scalar_dense", "item"}};
    for (int i = 0; node_result(node)->is_scalar && i < COUNT_OF(on_numbers); i++)
        if (str_equal(node->op->name, on_numbers[i][0]))
            return on_numbers[i][1];
    return node->op->name;
}

/* The overload that was written comes first, then one of the op's own, and then any. */
static bool find_match(const Node *node, Match *match) {
    if (node_result(node)->is_scalar && dtype_is_complex(node_result(node)->dtype))
        return false;
    char path[256];
    const char *name = dialect_name(node), *written = node->overload;
    snprintf(path, sizeof path, "%s",
             name + (str_starts_with(name, "aten.") ? strlen("aten.") : 0));
    char *dot =
        node_prim(node) == P_OPAQUE && !dialect_overloads_of(path) ? strrchr(path, '.') : NULL;
    if (dot) {
        *dot = '\0';
        written = dot + 1;
    }
    for (int round = 0; round < (dot ? 1 : 3); round++) {
        for (const DialectOp *op = dialect_overloads_of(path); op; op = op->next_overload) {
            const char *overload = op->schema->overloads;
            bool is_due = round == 0   ? str_equal(overload, written)
                          : round == 1 ? node->op->overloads && op_has_overload(node->op, overload)
                                       : true;
            if (is_due && fits(node, op, match))
                return true;
        }
    }
    return false;
}

bool mlir_has_op_for(const Node *node) {
    return node->input || find_match(node, &(Match){0});
}

typedef VEC(Operand) Operands;

static const char *joined(Printer *p, const Operands *operands, bool are_types) {
    Text text = {0};
    VEC_EACH(operand, *operands)
        text_printf(&text, "%s%s", text.length ? ", " : "",
                    are_types ? operand->type : operand->name);
    return operands->count ? text_move_to(&text, &p->arena) : "";
}

void printer_location(Printer *p, const Node *node) {
    const Origin *origin = &node->source->origin;
    if (p->purpose == MLIR_TO_RUN) {
        text_printf(p->out, " loc(\"%s\")", node_name(node->source));
    } else if (origin->file && (p->keeps_all_origins || !str_equal(origin->file, p->graph->path))) {
        text_puts(p->out, " loc(");
        printer_string(p->out, origin->file);
        text_printf(p->out, ":%d:0)", origin->line);
    }
}

static void end_line(Printer *p, const Node *node) {
    printer_location(p, node);
    text_puts(p->out, "\n");
}

/* Of an op that gives a list: unpacks it. */
static void end_call(Printer *p, const Node *node, const char *list, const Operands *results) {
    end_line(p, node);
    if (!list)
        return;
    text_printf(p->out, "  %s = torch.prim.ListUnpack %s : !torch.list<vtensor> -> %s",
                joined(p, results, false), list, joined(p, results, true));
    end_line(p, node);
}

static const char *string_keyword(const Node *node, const char *name) {
    for (int i = 0; op_is_custom(node->op) && i < node->op->params.count; i++)
        if (str_equal(node->op->params.items[i].name, name))
            return node->args[i].kind == ARG_STRING ? node->args[i].string : "";
    return NULL;
}

/* They come from a stranger's graph, and must stay one dictionary. */
static void print_attributes(Printer *p, const char *attributes) {
    const Word *words = words_scan(&p->arena, attributes, strlen(attributes));
    if (!word_is(words, "{") || word_after(words)->kind != WORD_END || !words->span ||
        strpbrk(attributes, "\r\n") || !str_ends_with(attributes, "}") ||
        words[words->span].start[1])
        diag_fail(p->diag, "the attributes of an operator must be one {...} on one line");
    else
        text_printf(p->out, " %s", attributes);
}

static const char *operator_name(Printer *p, const Node *node) {
    const char *own = string_keyword(node, "operator"), *overloads = node->op->overloads;
    if (own)
        return own;
    const char *overload = node->overload ? node->overload
                           : overloads
                               ? arena_strndup(&p->arena, overloads, strcspn(overloads, "|"))
                               : "default";
    Text name = {0};
    text_puts(&name, "torch.");
    op_print_python_path(&name, node->op);
    text_printf(&name, ".%s", overload);
    while (str_ends_with(name.chars, ".default"))
        text_truncate(&name, name.length - strlen(".default"));
    return text_move_to(&name, &p->arena);
}

static Operands operator_operands(Printer *p, const Node *node) {
    Operands operands = {0};
    for (int i = 0; i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        bool is_spelling = param->name && op_is_custom(node->op) &&
                           str_is_listed(" operator attributes ", param->name);
        if (!param->is_own && !is_spelling)
            VEC_PUSH(&p->arena, operands, printer_operand(p, node->args[i], param));
    }
    return operands;
}

void printer_call(Printer *p, const Node *node) {
    Match match;
    bool is_registered = find_match(node, &match);
    Operands operands = is_registered ? (Operands){0} : operator_operands(p, node), results = {0};
    for (int i = 0; is_registered && i < match.op->schema->params.count; i++)
        VEC_PUSH(&p->arena, operands,
                 printer_operand(p, match.args[i], &match.op->schema->params.items[i]));
    VEC_EACH(result, node->results)
        VEC_PUSH(&p->arena, results, printer_value(p, *result));
    bool gives_list = is_registered ? match.op->results == A_LIST : node->op->flags & OP_GIVES_LIST;
    const char *list = gives_list ? arena_printf(&p->arena, "%%%d", p->serial++) : NULL;
    const char *types = list ? "!torch.list<vtensor>" : joined(p, &results, true);
    text_printf(p->out, "  %s = ", list ? list : joined(p, &results, false));
    if (is_registered) {
        text_printf(p->out, "%s %s : %s -> %s", match.op->name, joined(p, &operands, false),
                    joined(p, &operands, true), types);
    } else {
        const char *attributes = string_keyword(node, "attributes");
        text_puts(p->out, "torch.operator ");
        printer_string(p->out, operator_name(p, node));
        text_printf(p->out, "(%s)", joined(p, &operands, false));
        if (attributes && *attributes)
            print_attributes(p, attributes);
        text_printf(p->out, " : (%s) -> (%s)", joined(p, &operands, true), types);
    }
    end_call(p, node, list, &results);
}
