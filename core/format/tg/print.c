/* print.c: a graph as .tg text. */
#include "format/tg/tg.h"

#include "base/hash.h"
#include "base/map.h"
#include "ir/control.h"
#include "ir/original.h"
#include <inttypes.h>
#include <string.h>

enum { LISTED_ELEMENTS = 16 };

typedef struct Printer {
    Text *out;
    TgStyle style;
    DataPlacer *place;
    void *context;
    Arena scratch;
    const char *seal;   /* until the first original has got it */
    Map declared;       /* the symbols that the text has introduced so far */
    RegionList regions; /* likewise */
} Printer;

static void print_stored(Printer *p, const Data *data, const char *name) {
    if (p->place && p->place(p->out, data, name, p->context))
        return;
    if (p->style == TG_LISTING && data->file) {
        text_puts(p->out, "file(");
        text_quote(p->out, data->file);
        text_puts(p->out, data->key ? ", " : "");
        if (data->key)
            text_quote(p->out, data->key);
        text_puts(p->out, ")");
    } else if (p->style == TG_LISTING && data->tensor->count > LISTED_ELEMENTS) {
        text_puts(p->out, "[...]");
    } else if (data->tensor->count == 0) {
        text_puts(p->out, "[]");
    } else {
        tensor_print_literal(p->out, data->tensor);
    }
}

static void print_data(Printer *p, const Data *data, const char *name) {
    text_puts(p->out, " = ");
    if (data->kind == DATA_STORED) {
        print_stored(p, data, name);
        return;
    }
    text_printf(p->out, "%s(", data_generator_names[data->kind]);
    if (data->kind == DATA_FULL)
        arg_print(p->out, data->fill);
    if (data->kind == DATA_RANDINT)
        text_printf(p->out, "%" PRId64 ", %" PRId64 ", ", data->low, data->high);
    if (data->kind >= DATA_RAND)
        text_printf(p->out, "seed=%" PRId64, data->seed);
    text_puts(p->out, ")");
}

/* Lowering may refer to an implicit storage, so there it is shown. */
static bool is_hidden(const Node *node) {
    return node->input && node->input->is_implicit && !node_result(node)->graph->is_lowered;
}

static void print_placement(Printer *p, const Value *value) {
    Shape strides = shape_from(value->strides, value->rank);
    text_puts(p->out, " strides ");
    shape_print(p->out, &strides);
    if (!size_same(value->offset, size_of(0))) {
        text_puts(p->out, " offset ");
        size_print(p->out, value->offset);
    }
    if (!is_hidden(value->root->node))
        text_printf(p->out, " in %s", value_name(value->root));
}

static void print_input(Printer *p, const Node *node) {
    static const char *const words[] = {"input", "const", "storage", "scalar", "size"};
    const Input *input = node->input;
    const Value *value = node_result(node);
    text_printf(p->out, "%s %s", words[input->is_implicit ? ROLE_STORAGE : input->role],
                value_name(value));
    if (!value->is_scalar) {
        text_puts(p->out, ": ");
        value_print_type(p->out, value);
    }
    if (value_is_view(value))
        print_placement(p, value);
    if (input->is_on_host)
        text_puts(p->out, " on cpu");
    if (!value_is_view(value) || is_hidden(value->root->node))
        print_data(p, &input->data, value_name(value));
}

static bool is_default(const Node *node, int index) {
    const Param *param = &node->op->params.items[index];
    return (param->is_own && node_is_control(node)) ||
           (param->has_default && arg_same(param->default_value, node->args[index]));
}

/* After a default has been left out, the rest need their keywords. */
static void print_arguments(Text *out, const Node *node) {
    bool needs_keyword = false, is_first = true;
    for (int i = 0; i < node->op->params.count; i++) {
        const Param *param = &node->op->params.items[i];
        needs_keyword |= param->is_keyword || is_default(node, i);
        if (is_default(node, i))
            continue;
        text_puts(out, is_first ? "" : ", ");
        if (needs_keyword)
            text_printf(out, "%s=", param->name);
        arg_print(out, node->args[i]);
        is_first = false;
    }
}

static bool is_a_dim(const Node *node, Size size) {
    VEC_EACH(result, node->results)
        for (int dim = 0; dim < (*result)->rank; dim++)
            if (size_same((*result)->shape[dim], size))
                return true;
    return false;
}

/* A type can bind a data-dependent size only where that is a whole dim. */
static bool shows_types(const Printer *p, const Node *node) {
    bool can_bind = true;
    VEC_EACH(found, node->found_sizes)
        can_bind &= is_a_dim(node, *found);
    return p->style == TG_LISTING || node->input ||
           (can_bind && (node->is_typed || node->found_sizes.count));
}

static void print_call(Printer *p, const Node *node) {
    bool is_typed = shows_types(p, node);
    VEC_EACH(result, node->results) {
        text_printf(p->out, "%s%s", result == node->results.items ? "" : ", ", value_name(*result));
        if (is_typed) {
            text_puts(p->out, ": ");
            value_print_type(p->out, *result);
        }
    }
    text_printf(p->out, " = %s%s", node_prim(node) == P_OPAQUE ? "opaque " : "", node->op->name);
    if (node->overload)
        text_printf(p->out, ".%s", node->overload);
    text_puts(p->out, "(");
    print_arguments(p->out, node);
    text_puts(p->out, ")");
    if (node->home)
        text_puts(p->out, node->home == HOME_HOST ? " on cpu" : " on device");
}

static void print_values(Text *out, ValueList values) {
    VEC_EACH(value, values)
        text_printf(out, "%s%s", value == values.items ? "" : ", ",
                    *value ? value_name(*value) : "none");
}

static void print_original(Printer *p, const Original *original) {
    if (p->style == TG_LISTING && !*original->label)
        return;
    text_printf(p->out, "  as %s", original->language);
    if (p->style == TG_LISTING) {
        text_puts(p->out, " ");
        text_puts_printable(p->out, original->label, strlen(original->label));
        text_puts(p->out, "(");
        print_values(p->out, original->operands);
    } else {
        text_puts(p->out, "(");
        text_quote(p->out, original->label);
        text_puts(p->out, ", [");
        print_values(p->out, original->operands);
        text_puts(p->out, "], [");
        print_values(p->out, original->results);
        text_puts(p->out, "], ");
        text_quote(p->out, original->text);
        if (p->seal)
            text_printf(p->out, ", \"%s\"", p->seal);
        p->seal = NULL;
    }
    text_puts(p->out, ")");
}

static void print_node(Printer *p, const Node *node) {
    if (node->input)
        print_input(p, node);
    else
        print_call(p, node);
    if (node->origin.file) {
        text_puts(p->out, "  @ ");
        text_quote(p->out, node->origin.file);
        text_printf(p->out, ":%d", node->origin.line);
    }
    if (node->original)
        print_original(p, node->original);
}

/* Small integers may be shapes or axes, which a spelling has among its arguments. */
static void print_for_seal(Text *out, const Node *node) {
    const Value *value = node_result(node);
    if (!node->input) {
        text_puts(out, node->op->name);
        print_arguments(out, node);
    } else if (!value->is_scalar) {
        value_print_type(out, value);
        const Tensor *data = node->input->role == ROLE_CONST ? node->input->data.tensor : NULL;
        if (data && dtype_is_integral(data->dtype) && data->count > 0 &&
            data->count <= LISTED_ELEMENTS)
            tensor_print_literal(out, data);
    }
}

const char *tg_seal(const Graph *graph, Arena *arena) {
    ScopedText text = {0};
    NodeList nodes = graph_all_nodes(graph, arena);
    VEC_EACH(node, nodes)
        if (!(*node)->run && !is_hidden(*node))
            print_for_seal(&text, *node);
    return arena_printf(arena, "%.12s", hash_digest(text_str(&text), text.length).hex);
}

void tg_print_node(Text *out, const Node *node) {
    print_node(&(Printer){.out = out, .style = TG_LISTING}, node);
}

static bool introduce(Printer *p, Size symbol) {
    const char *name = size_symbol_name(symbol);
    if (!name || map_get(&p->declared, name))
        return false;
    map_put(&p->declared, &p->scratch, name, p);
    return true;
}

/* A symbol outlives the node that brought it when that is cut away or lowered. */
static void declare_if_new(Size symbol, void *context) {
    Printer *p = context;
    if (introduce(p, symbol))
        text_printf(p->out, "%s %s = %" PRId64 "\n", symbol.value < 0 ? "scalar" : "size",
                    size_symbol_name(symbol), symbol.value);
}

static void declare_symbols_in(Printer *p, Arg arg) {
    if (arg.kind == ARG_INT)
        size_each_symbol(arg.size, declare_if_new, p);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        declare_symbols_in(p, arg.items[i]);
}

static void declare_symbols(Printer *p, const Node *node) {
    declare_symbols_in(p, arg_list(node->args, node->op->params.count));
    bool is_typed = shows_types(p, node);
    VEC_EACH(found, node->found_sizes)
        if (is_typed)
            introduce(p, *found);
    VEC_EACH(result, node->results) {
        const Value *value = *result;
        if (value->has_size && str_equal(size_symbol_name(value->size), value->name))
            introduce(p, value->size);
        if (!is_typed)
            continue;
        for (int dim = 0; dim < value->rank; dim++) {
            size_each_symbol(value->shape[dim], declare_if_new, p);
            size_each_symbol(value->strides[dim], declare_if_new, p);
        }
        size_each_symbol(value->offset, declare_if_new, p);
    }
    if (node->input && node->input->data.kind == DATA_FULL)
        declare_symbols_in(p, node->input->data.fill);
}

static void print_parameter(Text *out, const Value *value) {
    text_printf(out, "%s: ", value_name(value));
    value_print_type(out, value);
    if (!value_is_surely_row_major(value)) {
        Shape strides = shape_from(value->strides, value->rank);
        text_puts(out, " strides ");
        shape_print(out, &strides);
    }
    if (value->is_found && value->size.value)
        text_printf(out, " = %" PRId64, value->size.value);
}

static void print_region(Printer *p, const Region *region) {
    const Graph *graph = region->graph;
    region_each_outer_symbol(region, declare_if_new, p);
    text_printf(p->out, "region %s(", region->name);
    for (int i = 0; i < region->parameter_count; i++) {
        text_puts(p->out, i ? ", " : "");
        print_parameter(p->out, graph->values.items[i]);
    }
    text_puts(p->out, ") {\n");
    for (int id = region->parameter_count; id < graph->nodes.count; id++) {
        text_puts(p->out, "  ");
        print_node(p, graph->nodes.items[id]);
        text_puts(p->out, "\n");
    }
    text_puts(p->out, "  output ");
    print_values(p->out, (ValueList){graph->outputs.items, graph->outputs.count});
    text_puts(p->out, "\n}\n");
}

static void print_new_regions(Printer *p, const Node *node) {
    int first = p->regions.count;
    regions_gather(&p->regions, node, &p->scratch);
    for (int i = first; i < p->regions.count; i++)
        print_region(p, p->regions.items[i]);
}

static void print_ending(Printer *p, const Graph *graph) {
    VEC_EACH(update, graph->updates)
        text_printf(p->out, "_ = copy_(%s, %s)\n", value_name(update->input),
                    value_name(update->contents));
    text_puts(p->out, graph->outputs.count ? "output " : "output none");
    VEC_EACH(output, graph->outputs)
        text_printf(p->out, "%s%s", output == graph->outputs.items ? "" : ", ",
                    *output ? value_name(*output) : "none");
    text_puts(p->out, "\n");
    VEC_EACH(expectation, graph->expectations) {
        const char *name = value_name(expectation->value);
        text_printf(p->out, "expect %s", name);
        print_data(p, &expectation->data,
                   arena_printf(&p->scratch, "%s:expected:%td", name,
                                expectation - graph->expectations.items));
        text_puts(p->out, "\n");
    }
}

void tg_print_placing(Text *out, const Graph *graph, TgStyle style, DataPlacer *place,
                      void *context) {
    Printer p = {.out = out, .style = style, .place = place, .context = context};
    p.seal = style == TG_WHOLE && graph_language(graph) ? tg_seal(graph, &p.scratch) : NULL;
    text_puts(out, "tg 1\n");
    if (graph->target)
        text_printf(out, "target %s\n", graph->target);
    VEC_EACH(option, graph->options) {
        text_printf(out, "option %s = ", option->name);
        arg_print(out, option->value);
        text_puts(out, "\n");
    }
    VEC_EACH(node, graph->nodes) {
        if (is_hidden(*node) || (*node)->run)
            continue;
        print_new_regions(&p, *node);
        declare_symbols(&p, *node);
        print_node(&p, *node);
        text_puts(out, "\n");
    }
    print_ending(&p, graph);
    arena_release(&p.scratch);
}

void tg_print(Text *out, const Graph *graph, TgStyle style) {
    tg_print_placing(out, graph, style, NULL, NULL);
}
