/* regions.c: regions as functions, and the ops that take them as PyTorch's own constructs. */
#include "format/python/writer.h"

#include <string.h>

static const unsigned char regions_py[] = {
#include "core/format/python/regions.py.inc"
    0};

/* PyTorch's while_loop gives only what it carries. */
static bool lacks_construct(const Node *node) {
    return str_equal(node->op->name, "while_loop") && node->results.count > node->args[2].count;
}

static bool needs_opening(const Node *node, Arena *arena) {
    RegionList regions = {0};
    regions_gather(&regions, node, arena);
    bool lacks = lacks_construct(node);
    VEC_EACH(region, regions)
        VEC_EACH(inner, (*region)->graph->nodes)
            lacks |= lacks_construct(*inner);
    return lacks;
}

bool *python_opened(const Graph *graph, const bool *shown, Arena *arena) {
    bool *is_opened = ARENA_NEW(arena, bool, graph->nodes.count);
    VEC_EACH(value, graph->values)
        if (shown && shown[(*value)->id])
            control_mark_holders((*value)->node, is_opened);
    VEC_EACH(node, graph->nodes)
        is_opened[(*node)->id] |= node_is_control(*node) && needs_opening(*node, arena);
    return is_opened;
}

bool python_is_written_out(const Writer *w, const Node *node) {
    return !node->run || w->is_opened[node->run->holder->id];
}

const char *python_region_name(Writer *w, const Region *region) {
    return python_identifier(w, arena_printf(&w->arena, "%s region", region->name));
}

static void note_call(const Node *node, Text *ops, RegionList *nested, Arena *arena) {
    if (node->op->type_region)
        text_printf(ops, " %s ", node->op->name);
    if (str_equal(node->op->name, "invoke_subgraph"))
        VEC_PUSH(arena, *nested, node->args[0].region);
}

/* The names that the parts define are then not given to values. */
static void print_parts(Writer *w, const char *ops) {
    static const char mark[] = "# part: ";
    for (const char *part = strstr((const char *)regions_py, mark), *next; part; part = next) {
        const char *code = strchr(part, '\n') + 1;
        next = strstr(code, mark);
        bool is_called = false;
        char *names = arena_strndup(&w->arena, part, (size_t)(code - 1 - part)) + strlen(mark);
        while (names)
            is_called |= str_is_listed(ops, strsep(&names, " "));
        if (is_called)
            text_printf(w->out, "%.*s%s", (int)(next ? (size_t)(next - code) : strlen(code)), code,
                        next ? "" : "\n\n");
    }
}

static bool is_among(const RegionList *list, const Region *region) {
    VEC_EACH(one, *list)
        if (*one == region)
            return true;
    return false;
}

void python_print_regions(Writer *w) {
    ScopedText ops = {0};
    RegionList used = {0}, nested = {0}, all = graph_regions(w->graph, &w->arena);
    VEC_EACH(node, w->graph->nodes) {
        if (python_is_written_out(w, *node) && !w->is_opened[(*node)->id]) {
            regions_gather(&used, *node, &w->arena);
            note_call(*node, &ops, &nested, &w->arena);
        }
    }
    VEC_EACH(region, used)
        VEC_EACH(node, (*region)->graph->nodes)
            note_call(*node, &ops, &nested, &w->arena);
    print_parts(w, text_str(&ops));
    int first_mark = w->graph->nodes.count;
    VEC_EACH(region, all) {
        if (is_among(&nested, *region))
            text_puts(w->out, "@torch.compiler.nested_compile_region\n");
        if (is_among(&used, *region))
            python_print_region(w, *region, first_mark);
        first_mark += (*region)->graph->nodes.count;
    }
}
