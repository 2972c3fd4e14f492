#include "format/dot.h"

/* Graphviz gives a meaning to backslashes and to HTML's entities, even in a quoted label. */
static void print_escaped(Text *out, const char *text) {
    for (const char *c = text; *c; c++) {
        if (*c == '&')
            text_puts(out, "&amp;");
        else if (*c == '"' || *c == '\\')
            text_printf(out, "\\%c", *c);
        else
            text_append(out, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
}

static void print_node(Text *out, const Node *node) {
    ScopedText lines = {0};
    text_printf(out, "  n%d [%slabel=\"", node->id, node->input ? "shape=ellipse, " : "");
    VEC_EACH(result, node->results) {
        text_printf(&lines, "%s%s: ", lines.length ? ", " : "", value_name(*result));
        value_print_type(&lines, *result);
    }
    print_escaped(out, lines.chars);
    if (!node->input) {
        text_puts(out, "\\n");
        print_escaped(out, node->op->name);
    }
    if (node->origin.file) {
        text_puts(out, "\", tooltip=\"");
        print_escaped(out, node->origin.file);
        text_printf(out, ":%d", node->origin.line);
    }
    text_puts(out, "\"];\n");
    VEC_EACH(operand, node->operands)
        text_printf(out, "  n%d -> n%d;\n", (*operand)->node->id, node->id);
}

void dot_print(Text *out, const Graph *graph) {
    text_puts(out, "digraph {\n  node [shape=box, fontname=monospace];\n");
    VEC_EACH(node, graph->nodes)
        print_node(out, *node);
    VEC_EACH(output, graph->outputs)
        if (*output)
            text_printf(out, "  n%d [peripheries=2];\n", (*output)->node->id);
    text_puts(out, "}\n");
}
