/* call.c: one node as a line of Python. */
#include "format/python/writer.h"

#include <ctype.h>
#include <string.h>

/* A size prints as Python already, but for the names of its symbols. */
static void print_size(Writer *w, Size size, Need *need) {
    size_each_symbol(size, python_define_symbol, need);
    ScopedText text = {0};
    size_print(&text, size);
    for (const char *c = text.chars; *c;) {
        size_t length = 1;
        bool is_name = isalpha((unsigned char)*c) || *c == '_';
        while (is_name &&
               (isalnum((unsigned char)c[length]) || c[length] == '_' || c[length] == '.'))
            length++;
        const char *piece = arena_strndup(&w->arena, c, length);
        text_puts(&w->line, is_name && c[length] != '(' ? python_identifier(w, piece) : piece);
        c += length;
    }
}

void python_print_arg(Writer *w, Arg arg, Need *need) {
    if (arg.kind == ARG_VALUE) {
        if (arg.value->node->input && arg.value->has_size)
            python_define_symbol(arg.value->size, need);
        text_puts(&w->line, python_name(w, arg.value));
    } else if (arg.kind == ARG_INT) {
        print_size(w, arg.size, need);
    } else if (arg.kind == ARG_REGION) {
        text_puts(&w->line, python_region_name(w, arg.region));
    } else if (arg.kind == ARG_LIST) {
        text_puts(&w->line, "[");
        for (int i = 0; i < arg.count; i++) {
            text_puts(&w->line, i ? ", " : "");
            python_print_arg(w, arg.items[i], need);
        }
        text_puts(&w->line, "]");
    } else {
        python_print_literal(&w->line, arg);
    }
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
        {"sym_stride", "$.stride($)"},
        {"sym_storage_offset", "$.storage_offset()"},
        {"sym_is_contiguous", "$.is_contiguous(memory_format=$)"},
        {"equal", "torch.equal($, $)"},
        {"allclose", "torch.allclose($, $, $, $, $)"},
        {"sym_float", "torch.sym_float($)"},
        {"sym_int", "torch.sym_int($)"},
        {"maximum", "torch.sym_max($, $)"},
        {"minimum", "torch.sym_min($, $)"},
        {"sqrt", "torch.sym_sqrt($)"},
    };
    bool is_plain =
        node->op->flags & OP_SCALAR || node->op->params.count < 3 || arg_is(node->args[2], 1);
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
            python_print_arg(w, *arg++, need);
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
    python_print_arg(w, arg, need);
    text_puts(&w->line, is_written ? ".clone()" : "");
    if (is_wrapped) {
        DType dtype =
            arg.kind == ARG_VALUE ? arg.value->dtype : dtype_of_scalar(arg_number(arg).kind);
        bool is_math = node->op->flags & OP_TO_FLOAT && dtype_is_integral(dtype);
        text_printf(&w->line, ", dtype=torch.%s)", dtypes[is_math ? F64 : dtype].long_name);
    }
}

/* Left to choose, Python takes None for a bool: var(x, None) would be var(x, unbiased=False). */
static const char *overload_to_print(const Node *node) {
    const Op *op = node->op;
    if (node->overload || node_prim(node) == P_OPAQUE || strchr(op->overloads, '|') ||
        !op_find(op->name)->next_overload)
        return node->overload;
    for (int i = 0; i < op->params.count; i++)
        if (node->args[i].kind == ARG_NONE && !op->params.items[i].has_default)
            return op->overloads;
    return NULL;
}

static void print_call(Writer *w, const Node *node, Need *need) {
    Text path = {0};
    op_print_python_path(&path, node->op);
    const char *overload = overload_to_print(node);
    bool is_wrapped = op_writes_to_copies(node->op);
    if (is_wrapped)
        text_printf(&w->line, "%s(", python_identifier(w, "on copies"));
    if (node->op->type_region)
        text_printf(&w->line, "run_%s", node->op->name);
    else
        text_printf(&w->line, "%s%s%s%s", str_starts_with(path.chars, "aten.") ? "" : "torch.ops.",
                    path.chars, overload ? "." : "", overload ? overload : "");
    text_puts(&w->line, is_wrapped ? ", " : "(");
    text_free(&path);
    bool needs_keyword = false, has_tensor = false,
         spells_all = str_starts_with(node->op->name, "prims.");
    const char *separator = "";
    for (int i = 0; i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        if (param->is_own)
            continue;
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
    if (node->op->type_region) {
        text_puts(&w->line, ")");
        return;
    }
    if (node->home || (!has_tensor && !is_scalar && !op_is_custom(node->op)))
        text_printf(&w->line, "%sdevice=torch.device(%s)", separator,
                    node->home == HOME_HOST ? "\"cpu\"" : "device");
    text_puts(&w->line, is_scalar && node_prim(node) != P_OPAQUE ? ").item()" : ")");
}

static bool gives_list(const Node *node) {
    return node->results.count > 1 || node->op->flags & OP_GIVES_LIST || node->op->type_region;
}

/* An opaque op may give a list of one, or None among its results, which have no names. */
bool python_filters_results(const Node *node) {
    const char *name = node->op->name;
    return node->op->flags & OP_MASKS_RESULTS ||
           (node_prim(node) == P_OPAQUE &&
            (node->results.count > 1 || op_writes_to_copies(node->op) || strstr(name, "backward") ||
             strstr(name, "_foreach") || strstr(name, "split")));
}

/* cuDNN's attention has a logsumexp while Dynamo traces it, even where it computes none. */
static void print_binders(Writer *w, const Node *node) {
    bool may_give_more = str_equal(node->op->name, "_scaled_dot_product_cudnn_attention") &&
                         node->results.count == 5;
    for (int i = 0; i < node->results.count; i++) {
        if (i == 1 && may_give_more)
            text_printf(&w->line, ", *%s", python_identifier(w, "not computed"));
        text_printf(&w->line, "%s%s", i ? ", " : "", python_name(w, node->results.items[i]));
    }
}

static void print_yields(Writer *w, const Node *node, Need *need) {
    for (int i = 0; i < node->results.count; i++) {
        Value *value = control_yield(node, i);
        text_puts(&w->line, i ? ", " : "[");
        python_print_arg(w, arg_value(value), need);
        text_puts(&w->line, value->is_scalar ? "" : ".clone()");
    }
    text_puts(&w->line, "]");
}

void python_print_node(Writer *w, const Node *node) {
    Need need = {w, node_result(node)->id};
    text_puts(&w->line, "    ");
    print_binders(w, node);
    bool is_filtered = python_filters_results(node);
    text_puts(&w->line,
              (gives_list(node) || is_filtered) && node->results.count == 1 ? ", = " : " = ");
    text_puts(&w->line, is_filtered ? "tensors_in(" : "");
    const char *template = scalar_template(node);
    if (w->is_opened[node->id])
        print_yields(w, node, &need);
    else if (template)
        print_scalar_op(w, node, template, &need);
    else
        print_call(w, node, &need);
    text_printf(w->out, "%s%s", w->line.chars, is_filtered ? ")" : "");
    if (w->marks_nodes)
        text_printf(w->out, "  # node %d", w->first_mark + node->id);
    text_puts(w->out, "\n");
    text_truncate(&w->line, 0);
}
