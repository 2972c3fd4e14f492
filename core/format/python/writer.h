/* writer.h: what the parts of the Python printer share. */
#pragma once
#include "base/map.h"
#include "format/python/python.h"
#include "ir/control.h"

typedef struct Writer {
    const Graph *graph;
    Text *out, line; /* a line is held back, since it may need others before it */
    Arena arena;
    Map identifiers, taken, defined;
    bool marks_nodes;
    bool *is_operand;      /* by value id, of something other than an input */
    const bool *is_opened; /* as python_opened gives it */
    int first_mark;        /* what the ids of its nodes count from */
} Writer;

typedef struct Need {
    Writer *w;
    int value_count; /* those that the text has defined so far */
} Need;

const char *python_identifier(Writer *w, const char *name); /* valid, and its own */
const char *python_name(Writer *w, const Value *value);
/* Gives a symbol a line that defines it, unless it has one. The context is a Need. */
void python_define_symbol(Size symbol, void *context);

void python_print_number(Text *out, Number number, DType dtype);

void python_print_arg(Writer *w, Arg arg, Need *need); /* to the held line */
void python_print_node(Writer *w, const Node *node);
bool python_filters_results(const Node *node);
void python_print_region(Writer *w, const Region *region, int first_mark);

/* regions.c */
bool python_is_written_out(const Writer *w, const Node *node); /* not in a whole control op */
const char *python_region_name(Writer *w, const Region *region);
void python_print_regions(Writer *w); /* with the functions that call them */
