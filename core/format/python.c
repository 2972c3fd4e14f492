#include "format/python.h"

#include "base/map.h"
#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MOST_INLINED_CONSTANT = 16, LINE_WIDTH = 96 };

typedef struct Writer {
    const Graph *graph;
    Text *out, line; /* a line is held back, since it may need others before it */
    Arena arena;
    Map identifiers, taken, defined;
    bool *is_operand; /* by value id, of something other than an input */
} Writer;

static bool is_listed(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *at = list; (at = strstr(at, word)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static const char *identifier(Writer *w, const char *name) {
    static const char reserved[] =
        " False None True and as assert async await break class continue def del elif else except "
        "finally for from global if import in is lambda nonlocal not or pass raise return try "
        "while "
        "with yield torch aten device load math min max abs float int complex ";
    char *known = map_get(&w->identifiers, name);
    if (known)
        return known;
    known = arena_printf(&w->arena, "%s%s", str_starts_with(name, "__") ? "v" : "", name);
    for (char *c = known; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    while (is_listed(reserved, known) || map_get(&w->taken, known))
        known = arena_printf(&w->arena, "%s_", known);
    map_put(&w->identifiers, &w->arena, name, known);
    map_put(&w->taken, &w->arena, known, known);
    return known;
}

static const char *name_of(Writer *w, const Value *value) {
    return identifier(w,
                      value->name ? value->name : arena_printf(&w->arena, "unused %d", value->id));
}

static bool is_inlined_constant(const Value *value) {
    const Input *input = value->node->input;
    return input->role == ROLE_CONST && !input->is_implicit && !value_is_view(value) &&
           value_count(value).value <= MOST_INLINED_CONSTANT;
}

static bool is_tensor_parameter(const Writer *w, const Value *value) {
    const Input *input = value->node->input;
    if (!input || value->is_scalar || is_inlined_constant(value))
        return false;
    return w->is_operand[value->id] || (input->role != ROLE_STORAGE && !input->is_implicit);
}

/* A tensor that has the size as one of its dims, among the parameters or else the first values. */
static const Value *find_bearer(const Writer *w, Size size, int value_count, int *dim) {
    for (int id = 0; id < w->graph->values.count; id++) {
        const Value *value = w->graph->values.items[id];
        for (*dim = 0; *dim < value->rank; ++*dim)
            if (size_same(value->shape[*dim], size) &&
                (is_tensor_parameter(w, value) || (id < value_count && !value->node->input)))
                return value;
    }
    return NULL;
}

static bool is_parameter(const Writer *w, const Value *value) {
    int dim;
    if (!value->node->input || !value->is_scalar)
        return is_tensor_parameter(w, value);
    return !value->has_size || !find_bearer(w, value->size, 0, &dim);
}

typedef struct Need {
    Writer *w;
    int value_count; /* those that the text has defined so far */
} Need;

static void define_symbol(Size symbol, void *context) {
    Writer *w = ((Need *)context)->w;
    const char *name = size_symbol_name(symbol);
    int dim;
    if (map_get(&w->defined, name))
        return;
    map_put(&w->defined, &w->arena, name, w);
    const Value *bearer = find_bearer(w, symbol, ((Need *)context)->value_count, &dim);
    if (bearer)
        text_printf(w->out, "    %s = %s.size(%d)\n", identifier(w, name), name_of(w, bearer), dim);
    else
        text_printf(w->out, "    %s = %lld\n", identifier(w, name), (long long)symbol.value);
}

/* A size prints as Python already, but for the names of its symbols. */
static void print_size(Writer *w, Size size, Need *need) {
    size_each_symbol(size, define_symbol, need);
    Text text = {0};
    size_print(&text, size);
    for (const char *c = text.chars; *c;) {
        size_t length = 1;
        bool is_name = isalpha((unsigned char)*c) || *c == '_';
        while (is_name &&
               (isalnum((unsigned char)c[length]) || c[length] == '_' || c[length] == '.'))
            length++;
        const char *piece = arena_strndup(&w->arena, c, length);
        text_puts(&w->line, is_name && c[length] != '(' ? identifier(w, piece) : piece);
        c += length;
    }
    text_free(&text);
}

static void print_real(Text *out, double real, DType dtype) {
    if (isfinite(real))
        real_print(out, real, dtype);
    else
        text_puts(out, isnan(real) ? "torch.nan" : real > 0 ? "torch.inf" : "-torch.inf");
}

static void print_number(Text *out, Number number, DType dtype) {
    if (number.kind <= KIND_INT) {
        if (number.kind == KIND_BOOL)
            text_puts(out, number.integer ? "True" : "False");
        else
            number_print(out, number, dtype);
        return;
    }
    text_puts(out, number.kind == KIND_COMPLEX ? "complex(" : "");
    print_real(out, number.re, dtype);
    if (number.kind == KIND_COMPLEX) {
        text_puts(out, ", ");
        print_real(out, number.im, dtype);
        text_puts(out, ")");
    }
}

void python_print_literal(Text *out, Arg arg) {
    if (arg_is_number(arg))
        print_number(out, arg_number(arg), F64);
    else if (arg.kind == ARG_STRING)
        text_quote(out, arg.string);
    else if (arg.kind == ARG_DTYPE || arg.kind == ARG_FORMAT)
        text_printf(out, "torch.%s",
                    arg.kind == ARG_DTYPE ? dtypes[arg.dtype].torch_name
                                          : memory_format_names[arg.format]);
    else
        text_puts(out, "None");
}

static void print_arg(Writer *w, Arg arg, Need *need) {
    if (arg.kind == ARG_VALUE) {
        if (arg.value->node->input && arg.value->has_size)
            define_symbol(arg.value->size, need);
        text_puts(&w->line, name_of(w, arg.value));
    } else if (arg.kind == ARG_INT) {
        print_size(w, arg.size, need);
    } else if (arg.kind == ARG_LIST) {
        text_puts(&w->line, "[");
        for (int i = 0; i < arg.count; i++) {
            text_puts(&w->line, i ? ", " : "");
            print_arg(w, arg.items[i], need);
        }
        text_puts(&w->line, "]");
    } else {
        python_print_literal(&w->line, arg);
    }
}

const char *python_device(const Value *input) {
    bool is_on_host = input->node->input->is_on_host;
    VEC_EACH(view, input->graph->values) /* a storage is wherever its inputs are */
        is_on_host |=
            (*view)->root == input && (*view)->node->input && (*view)->node->input->is_on_host;
    return is_on_host ? "\"cpu\"" : "device";
}

void python_print_tensor(Text *out, const Value *storage, int indent) {
    const Tensor *tensor = storage->node->input->data.tensor;
    size_t line_start = out->length;
    text_puts(out, tensor->rank ? "torch.tensor([" : "torch.tensor(");
    for (int64_t i = 0; i < tensor->count; i++) {
        text_puts(out, i ? "," : "");
        if (out->length - line_start + 24 > LINE_WIDTH) {
            line_start = out->length;
            text_printf(out, "\n%*s", indent + 3, "");
        }
        text_puts(out, i ? " " : "");
        print_number(out, tensor_get(tensor, i), tensor->dtype);
    }
    text_printf(out, "%s, dtype=torch.%s, device=%s)", tensor->rank ? "]" : "",
                dtypes[tensor->dtype].torch_name, python_device(storage));
    for (int dim = 0; tensor->rank > 1 && dim < tensor->rank; dim++)
        text_printf(out, "%s%lld%s", dim ? ", " : ".reshape(", (long long)tensor->shape[dim],
                    dim + 1 == tensor->rank ? ")" : "");
}

bool op_is_custom(const Op *op) {
    const char *dot = strchr(op->name, '.');
    return op->prim == P_OPAQUE && dot && strchr(dot + 1, '.') &&
           !str_starts_with(op->name, "prims.") && !str_starts_with(op->name, "aten.");
}

void op_print_python_path(Text *out, const Op *op) {
    bool has_namespace = op_is_custom(op) || str_starts_with(op->name, "prims.") ||
                         str_starts_with(op->name, "aten.");
    text_printf(out, "%s%s", has_namespace ? "" : "aten.", op->name);
}

static bool check_op(const Op *op, Arena *arena, Diag *d) {
    static const char refused[] =
        " from_file save load set_ set set_data resize_ resize_as_ _print print warn "
        "record_stream _backward backward _make_dep_token ";
    bool is_harmless = !str_starts_with(op->name, "tg.");
    for (char *rest = arena_strdup(arena, op->name); op->prim == P_OPAQUE && rest;) {
        const char *part = strsep(&rest, ".");
        is_harmless &= *part && !str_starts_with(part, "__") && !is_listed(refused, part);
    }
    if (is_harmless)
        return true;
    return op->prim == P_OPAQUE
               ? diag_fail(d, "the opaque op %s is not one that a graph may call", op->name)
               : diag_fail_as(d, FAIL_UNAVAILABLE, "PyTorch has no primitive %s", op->name);
}

bool op_writes_to_copies(const Op *op) {
    const Param *last = op->params.count ? &op->params.items[op->params.count - 1] : NULL;
    return op->prim == P_OPAQUE && last && last->is_keyword &&
           str_equal(last->name, "written_places");
}

/* How Python says an op on scalars, with $ for each argument in turn. */
static const char *scalar_template(const Node *node) {
    static const char *const templates[][2] = {
        {"add", "$ + $"},
        {"sub", "$ - $"},
        {"mul", "$ * $"},
        {"div", "$ / $"},
        {"pow", "$ ** $"},
        {"floor_divide", "$ // $"},
        {"remainder", "$ % $"},
        {"neg", "-$"},
        {"abs", "abs($)"},
        {"eq", "$ == $"},
        {"ne", "$ != $"},
        {"lt", "$ < $"},
        {"le", "$ <= $"},
        {"gt", "$ > $"},
        {"ge", "$ >= $"},
        {"item", "$.item()"},
        {"sym_size", "$.size($)"},
        {"_local_scalar_dense", "$.item()"},
        {"sym_numel", "$.numel()"},
        {"sym_float", "torch.sym_float($)"},
        {"sym_int", "torch.sym_int($)"},
        {"maximum", "torch.sym_max($, $)"},
        {"minimum", "torch.sym_min($, $)"},
        {"sqrt", "torch.sym_sqrt($)"},
    };
    bool is_plain = node->op->params.count < 3 || arg_is(node->args[2], 1);
    for (int i = 0; is_plain && node_result(node)->is_scalar && i < COUNT_OF(templates); i++)
        if (str_equal(node->op->name, templates[i][0]) && node_prim(node) != P_OPAQUE)
            return templates[i][1];
    return NULL;
}

static void print_scalar_op(Writer *w, const Node *node, const char *template, Need *need) {
    const Arg *arg = node->args;
    for (const char *c = template; *c; c++) {
        bool is_compound =
            *c == '$' && arg->kind != ARG_VALUE &&
            (arg_number(*arg).re < 0 || (arg->kind == ARG_INT && arg->size.expression));
        text_puts(&w->line, is_compound ? "(" : "");
        if (*c == '$')
            print_arg(w, *arg++, need);
        else
            text_append(&w->line, c, 1);
        text_puts(&w->line, is_compound ? ")" : "");
    }
}

/* A scalar op that Python has no word for goes through tensors of rank 0. */
static void print_operand(Writer *w, const Node *node, int index, Need *need) {
    Arg arg = node->args[index];
    bool is_written = index == 0 && op_is_opaque_write(node->op) &&
                      !op_writes_to_copies(node->op) && arg.kind == ARG_VALUE;
    bool is_wrapped = node->op->flags & OP_ELEMENTWISE && node_result(node)->is_scalar &&
                      node->op->params.items[index].type == TYPE_OPERAND && arg.kind != ARG_NONE;
    text_puts(&w->line, is_wrapped ? "torch.scalar_tensor(" : "");
    print_arg(w, arg, need);
    text_puts(&w->line, is_written ? ".clone()" : "");
    if (is_wrapped) {
        DType dtype =
            arg.kind == ARG_VALUE ? arg.value->dtype : dtype_of_scalar(arg_number(arg).kind);
        bool is_math = node->op->flags & OP_TO_FLOAT && dtype_is_integral(dtype);
        text_printf(&w->line, ", dtype=torch.%s)", dtypes[is_math ? F64 : dtype].torch_name);
    }
}

static void print_call(Writer *w, const Node *node, Need *need) {
    Text path = {0};
    op_print_python_path(&path, node->op);
    bool is_wrapped = op_writes_to_copies(node->op);
    if (is_wrapped)
        text_printf(&w->line, "%s(", identifier(w, "on copies"));
    text_printf(&w->line, "%s%s%s%s", str_starts_with(path.chars, "aten.") ? "" : "torch.ops.",
                path.chars, node->overload ? "." : "", node->overload ? node->overload : "");
    text_puts(&w->line, is_wrapped ? ", " : "(");
    text_free(&path);
    bool needs_keyword = false, has_tensor = false,
         spells_all = str_starts_with(node->op->name, "prims.");
    const char *separator = "";
    for (int i = 0; i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        bool is_default =
            !spells_all && param->has_default && arg_same(param->default_value, node->args[i]);
        needs_keyword |= param->is_keyword || is_default;
        if (is_default)
            continue;
        text_printf(&w->line, "%s%s%s", separator, needs_keyword ? param->name : "",
                    needs_keyword ? "=" : "");
        print_operand(w, node, i, need);
        separator = ", ";
    }
    VEC_EACH(operand, node->operands)
        has_tensor |= !(*operand)->is_scalar;
    bool is_scalar = node_result(node)->is_scalar;
    if (!has_tensor && !is_scalar && !op_is_custom(node->op))
        text_printf(&w->line, "%sdevice=torch.device(device)", separator);
    text_puts(&w->line, is_scalar && node_prim(node) != P_OPAQUE ? ").item()" : ")");
}

static bool gives_list(const Node *node) {
    return node->results.count > 1 ||
           is_listed(" split split_with_sizes chunk unbind ", node->op->name);
}

/* An opaque op may give a list of one, or None among its results, which have no names. */
static bool has_unknown_results(const Node *node) {
    const char *name = node->op->name;
    return node_prim(node) == P_OPAQUE &&
           (node->results.count > 1 || op_writes_to_copies(node->op) || strstr(name, "backward") ||
            strstr(name, "_foreach") || strstr(name, "split"));
}

static void print_node(Writer *w, const Node *node) {
    Need need = {w, node_result(node)->id};
    text_puts(&w->line, "    ");
    VEC_EACH(result, node->results)
        text_printf(&w->line, "%s%s", result == node->results.items ? "" : ", ",
                    name_of(w, *result));
    bool is_filtered = has_unknown_results(node);
    text_puts(&w->line,
              (gives_list(node) || is_filtered) && node->results.count == 1 ? ", = " : " = ");
    text_puts(&w->line, is_filtered ? "tensors_in(" : "");
    const char *template = scalar_template(node);
    if (template)
        print_scalar_op(w, node, template, &need);
    else
        print_call(w, node, &need);
    text_printf(w->out, "%s%s\n", w->line.chars, is_filtered ? ")" : "");
    text_truncate(&w->line, 0);
}

static void print_parameters(Writer *w) {
    const char *separator = "";
    VEC_EACH(value, w->graph->values) {
        if (is_parameter(w, *value)) {
            text_printf(w->out, "%s%s", separator, name_of(w, *value));
            separator = ", ";
        }
    }
}

static const char *shown_name(Writer *w, const Value *value) {
    return identifier(w, arena_printf(&w->arena, "%s at its line", name_of(w, value)));
}

static void print_statement(Writer *w, const Node *node, const bool *shown,
                            const bool *is_written) {
    const Value *first = node_result(node);
    if (!node->input) {
        print_node(w, node);
    } else if (is_inlined_constant(first)) {
        text_printf(w->out, "    %s = ", name_of(w, first));
        python_print_tensor(w->out, first, 4);
        text_puts(w->out, "\n");
    }
    VEC_EACH(item, node->results) {
        const Value *value = *item;
        if (value->has_size && value->name && (!node->input || is_parameter(w, value)))
            map_put(&w->defined, &w->arena, value->name, w);
        if (shown && shown[value->id] && value->has_size && node->input)
            define_symbol(value->size, &(Need){w, 0});
        if (shown && shown[value->id])
            text_printf(w->out, "    %s = %s%s\n", shown_name(w, value), name_of(w, value),
                        is_written[value->root->id] ? ".clone()" : "");
    }
}

static void print_program(Writer *w, const bool *shown) {
    const Graph *graph = w->graph;
    bool *is_written = ARENA_NEW(&w->arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        is_written[(*value)->root->id] |= (*value)->node->op->functional != NULL;
    VEC_EACH(value, graph->values) /* to PyTorch, an opaque op's result may be a view */
        if (node_prim((*value)->node) == P_OPAQUE)
            VEC_EACH(operand, (*value)->node->operands)
                is_written[(*value)->root->id] |=
                    !(*value)->is_scalar && is_written[(*operand)->root->id];
    text_puts(w->out, "def program(");
    print_parameters(w);
    text_puts(w->out, "):\n");
    VEC_EACH(node, graph->nodes)
        print_statement(w, *node, shown, is_written);
    VEC_EACH(output, graph->outputs) {
        print_arg(w, arg_value(*output), &(Need){w, graph->values.count});
        text_puts(&w->line, ", ");
    }
    VEC_EACH(value, graph->values)
        if (shown && shown[(*value)->id])
            text_printf(&w->line, "%s, ", shown_name(w, *value));
    text_truncate(&w->line, w->line.length - strlen(", "));
    text_printf(w->out, "    return [%s]\n", text_str(&w->line));
    text_truncate(&w->line, 0);
}

static void print_integers(Text *out, const Size *sizes, int count) {
    text_puts(out, "[");
    for (int i = 0; i < count; i++)
        text_printf(out, "%s%lld", i ? ", " : "", (long long)sizes[i].value);
    text_puts(out, "], ");
}

/* Inductor's freezing takes parameters for constants, and no other argument. */
static bool is_frozen(const Writer *w, const Value *value) {
    bool freezes = false;
    VEC_EACH(option, w->graph->options)
        freezes |= str_equal(option->name, "freezing") && arg_is_number(option->value) &&
                   arg_number(option->value).integer;
    return freezes && value->node->input->role == ROLE_CONST && is_tensor_parameter(w, value);
}

static void print_input(Writer *w, const Value *value, const PythonOptions *options) {
    Text *out = w->out;
    if (value->is_scalar ? !is_parameter(w, value) : is_inlined_constant(value))
        return;
    text_printf(out, "    %s = ", name_of(w, value));
    if (value->is_scalar) {
        print_number(out, tensor_get(value->node->input->data.tensor, 0), F64);
    } else if (value_is_view(value)) {
        text_printf(out, "%s.as_strided(", name_of(w, value->root));
        print_integers(out, value->shape, value->rank);
        print_integers(out, value->strides, value->rank);
        text_printf(out, "%lld)", (long long)value->offset.value);
    } else {
        options->data(out, value, options->context);
    }
    text_puts(out, "\n");
    if (is_frozen(w, value))
        text_printf(out, "    %s = torch.nn.Parameter(%s, requires_grad=False)\n",
                    name_of(w, value), name_of(w, value));
    for (int dim = 0; is_parameter(w, value) && dim < value->rank; dim++)
        if (value->shape[dim].expression)
            text_printf(out, "    torch._dynamo.maybe_mark_dynamic(%s, %d)\n", name_of(w, value),
                        dim);
}

static void mark_operands(Writer *w, const bool *shown) {
    const Graph *graph = w->graph;
    w->is_operand = ARENA_NEW(&w->arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes)
        VEC_EACH(operand, (*node)->operands)
            w->is_operand[(*operand)->id] |= !(*node)->input;
    VEC_EACH(value, graph->values)
        w->is_operand[(*value)->id] |= shown && shown[(*value)->id];
    VEC_EACH(output, graph->outputs)
        if (*output)
            w->is_operand[(*output)->id] = true;
}

const bool *python_parameters(const Graph *graph, Arena *arena) {
    Writer w = {graph};
    mark_operands(&w, NULL);
    bool *marks = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        marks[(*value)->id] = is_parameter(&w, *value);
    arena_release(&w.arena);
    return marks;
}

bool python_may_set(const Option *option) {
    static const char *const with_text[] = {"precision", "_backend", "_backends", "_space",
                                            "_flag",     "_ONLY",    "_passes"};
    bool may = option->value.kind != ARG_STRING && option->value.kind != ARG_LIST;
    for (int i = 0; i < COUNT_OF(with_text); i++)
        may |= option->value.kind == ARG_STRING && str_ends_with(option->name, with_text[i]) &&
               !strpbrk(option->value.string, " /.$;`");
    return may;
}

static void print_on_copies(Writer *w) {
    text_printf(w->out,
                "def %s(op, *args, written_places, **keywords):\n"
                "    args = list(args)\n"
                "    for k in written_places:\n"
                "        is_list = isinstance(args[k], list)\n"
                "        args[k] = [x.clone() for x in args[k]] if is_list else args[k].clone()\n"
                "    return [op(*args, **keywords), [args[k] for k in written_places]]\n\n\n",
                identifier(w, "on copies"));
}

static bool survey(Writer *w, const bool *shown, Diag *d) {
    bool needs_filter = false, needs_copies = false;
    mark_operands(w, shown);
    VEC_EACH(node, w->graph->nodes) {
        if (!(*node)->input && !check_op((*node)->op, &w->arena, d))
            return false;
        needs_filter |= has_unknown_results(*node);
        needs_copies |= op_writes_to_copies((*node)->op);
    }
    if (needs_copies)
        print_on_copies(w);
    if (needs_filter)
        text_printf(w->out,
                    "def %s(results):\n"
                    "    if not isinstance(results, (tuple, list)):\n"
                    "        return [] if results is None else [results]\n"
                    "    return [tensor for item in results for tensor in tensors_in(item)]\n\n\n",
                    identifier(w, "tensors in"));
    return true;
}

bool python_print(Text *out, const Graph *graph, const PythonOptions *options, Diag *d) {
    Writer w = {graph, out};
    bool ok = survey(&w, options->shown, d);
    if (ok) {
        print_program(&w, options->shown);
        text_puts(out, "\n\ndef make_inputs():\n");
        VEC_EACH(value, graph->values)
            if ((*value)->node->input)
                print_input(&w, *value, options);
        text_puts(out, "    return [");
        print_parameters(&w);
        text_puts(out, "]\n");
    }
    text_free(&w.line);
    arena_release(&w.arena);
    return ok;
}
