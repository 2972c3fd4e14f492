#include "format/python/writer.h"

#include "format/python/history.h"
#include <ctype.h>
#include <string.h>

enum { MOST_INLINED_CONSTANT = 16 };

const char *python_identifier(Writer *w, const char *name) {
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
    while (str_is_listed(reserved, known) || map_get(&w->taken, known) ||
           (str_starts_with(known, "run_") && op_find(known + strlen("run_"))))
        known = arena_printf(&w->arena, "%s_", known);
    map_put(&w->identifiers, &w->arena, name, known);
    map_put(&w->taken, &w->arena, known, known);
    return known;
}

const char *python_name(Writer *w, const Value *value) {
    return python_identifier(w, value->name ? value->name
                                            : arena_printf(&w->arena, "unused %d", value->id));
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
                (is_tensor_parameter(w, value) || (id < value_count && !value->node->input &&
                                                   python_is_written_out(w, value->node))))
                return value;
    }
    return NULL;
}

static bool is_parameter(const Writer *w, const Value *value) {
    int dim;
    if (w->graph->region)
        return value->node->input != NULL;
    if (!value->node->input || !value->is_scalar)
        return is_tensor_parameter(w, value);
    return !value->has_size || !find_bearer(w, value->size, 0, &dim);
}

void python_define_symbol(Size symbol, void *context) {
    Writer *w = ((Need *)context)->w;
    const char *name = size_symbol_name(symbol);
    int dim;
    if (map_get(&w->defined, name))
        return;
    map_put(&w->defined, &w->arena, name, w);
    const Value *bearer = find_bearer(w, symbol, ((Need *)context)->value_count, &dim);
    if (bearer)
        text_printf(w->out, "    %s = %s.size(%d)\n", python_identifier(w, name),
                    python_name(w, bearer), dim);
    else
        text_printf(w->out, "    %s = %lld\n", python_identifier(w, name), (long long)symbol.value);
}

static void print_parameters(Writer *w) {
    const char *separator = "";
    VEC_EACH(value, w->graph->values) {
        if (is_parameter(w, *value)) {
            text_printf(w->out, "%s%s", separator, python_name(w, *value));
            separator = ", ";
        }
    }
}

static const char *shown_name(Writer *w, const Value *value) {
    return python_identifier(w, arena_printf(&w->arena, "%s at its line", python_name(w, value)));
}

static void print_statement(Writer *w, const Node *node, const bool *shown,
                            const bool *is_written) {
    const Value *first = node_result(node);
    if (!python_is_written_out(w, node))
        return;
    if (!node->input) {
        python_print_node(w, node);
    } else if (is_inlined_constant(first)) {
        text_printf(w->out, "    %s = ", python_name(w, first));
        python_print_tensor(w->out, first, 4);
        text_puts(w->out, "\n");
    }
    VEC_EACH(item, node->results) {
        const Value *value = *item;
        if (value->has_size && value->name && (!node->input || is_parameter(w, value)))
            map_put(&w->defined, &w->arena, value->name, w);
        if (shown && shown[value->id] && value->has_size && node->input)
            python_define_symbol(value->size, &(Need){w, 0});
        if (shown && shown[value->id])
            text_printf(w->out, "    %s = %s%s\n", shown_name(w, value), python_name(w, value),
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
        python_print_arg(w, arg_value(*output), &(Need){w, graph->values.count});
        text_puts(&w->line, ", ");
    }
    VEC_EACH(value, graph->values)
        if (shown && shown[(*value)->id])
            text_printf(&w->line, "%s, ", shown_name(w, *value));
    text_truncate(&w->line, w->line.length - strlen(", "));
    text_printf(w->out, "    return [%s]\n", text_str(&w->line));
    text_truncate(&w->line, 0);
}

/* PyTorch refuses an output that shares memory with a parameter or with another output. */
static bool needs_clone(const Graph *region, Value *const *output) {
    bool shares = (*output)->root->node->input != NULL;
    for (Value *const *other = region->outputs.items; other < output; other++)
        shares |= *other && (*other)->root == (*output)->root;
    return shares && !(*output)->is_scalar;
}

void python_print_region(Writer *w, const Region *region, int first_mark) {
    Writer outer = *w;
    const Graph *graph = w->graph = region->graph;
    w->is_opened = w->is_operand = ARENA_NEW(&w->arena, bool, graph->values.count);
    w->defined = (Map){0};
    w->first_mark = first_mark;
    text_printf(w->out, "def %s(", python_region_name(w, region));
    print_parameters(w);
    text_puts(w->out, "):\n");
    VEC_EACH(node, graph->nodes)
        print_statement(w, *node, NULL, NULL);
    VEC_EACH(output, graph->outputs) {
        text_puts(&w->line, output == graph->outputs.items ? "" : ", ");
        python_print_arg(w, arg_value(*output), &(Need){w, graph->values.count});
        text_puts(&w->line, *output && needs_clone(graph, output) ? ".clone()" : "");
    }
    text_printf(w->out, "    return (%s%s)\n\n\n", text_str(&w->line),
                graph->outputs.count == 1 ? "," : "");
    text_truncate(&w->line, 0);
    w->graph = outer.graph;
    w->is_opened = outer.is_opened;
    w->is_operand = outer.is_operand;
    w->defined = outer.defined;
    w->first_mark = 0;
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
    text_printf(out, "    %s = ", python_name(w, value));
    if (value->is_scalar) {
        python_print_number(out, tensor_get(value->node->input->data.tensor, 0), F64);
    } else if (value_is_view(value)) {
        text_printf(out, "%s.as_strided(", python_name(w, value->root));
        print_integers(out, value->shape, value->rank);
        print_integers(out, value->strides, value->rank);
        text_printf(out, "%lld)", (long long)value->offset.value);
    } else {
        options->data(out, value, options->context);
    }
    text_puts(out, "\n");
    if (is_frozen(w, value))
        text_printf(out, "    %s = torch.nn.Parameter(%s, requires_grad=False)\n",
                    python_name(w, value), python_name(w, value));
    for (int dim = 0; is_parameter(w, value) && dim < value->rank; dim++)
        if (value->shape[dim].expression)
            text_printf(out, "    torch._dynamo.maybe_mark_dynamic(%s, %d)\n",
                        python_name(w, value), dim);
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
    w.is_opened = python_opened(graph, NULL, &w.arena);
    mark_operands(&w, NULL);
    bool *marks = ARENA_NEW(arena, bool, graph->values.count);
    VEC_EACH(value, graph->values)
        marks[(*value)->id] = is_parameter(&w, *value);
    arena_release(&w.arena);
    return marks;
}

static void print_on_copies(Writer *w) {
    text_printf(w->out,
                "def %s(op, *args, written_places, **keywords):\n"
                "    args = list(args)\n"
                "    for k in written_places:\n"
                "        is_list = isinstance(args[k], list)\n"
                "        args[k] = [x.clone() for x in args[k]] if is_list else args[k].clone()\n"
                "    return [op(*args, **keywords), [args[k] for k in written_places]]\n\n\n",
                python_identifier(w, "on copies"));
}

static bool survey(Writer *w, const bool *shown, Diag *d) {
    bool needs_filter = false, needs_copies = false;
    mark_operands(w, shown);
    VEC_EACH(value, w->graph->values)
        if (dtypes[(*value)->dtype].torch_code < 0)
            return diag_fail_as(d, FAIL_UNAVAILABLE, "PyTorch has no dtype for %s",
                                dtype_name((*value)->dtype));
    w->is_opened = python_opened(w->graph, shown, &w->arena);
    NodeList nodes = graph_all_nodes(w->graph, &w->arena);
    VEC_EACH(node, nodes) {
        if (!(*node)->input && !python_check_op((*node)->op, &w->arena, d))
            return false;
        needs_filter |= python_filters_results(*node);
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
                    python_identifier(w, "tensors in"));
    return true;
}

bool python_print(Text *out, const Graph *graph, const PythonOptions *options, Diag *d) {
    Writer w = {graph, out, .marks_nodes = options->marks_nodes};
    bool ok = survey(&w, options->shown, d);
    if (ok) {
        python_print_regions(&w);
        print_program(&w, options->shown);
        text_puts(out, "\n\ndef make_inputs():\n");
        VEC_EACH(value, graph->values)
            if ((*value)->node->input)
                print_input(&w, *value, options);
        text_puts(out, "    return [");
        print_parameters(&w);
        text_puts(out, "]\n");
        if (graph_has_history(graph))
            history_print(out, graph);
    }
    text_free(&w.line);
    arena_release(&w.arena);
    return ok;
}
