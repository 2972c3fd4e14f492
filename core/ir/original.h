/* original.h: the nodes of an imported model, as its own file has them.
 *
 * An importer spells each in one or more ops, which give its meaning. The last of those carries the
 * Original, so that the model's own compiler can be given the node itself. Copies and lowered
 * graphs have none. */
#pragma once
#include "ir/call.h"

typedef struct Original {
    const char *language;        /* the format that reads `text`, such as "onnx" */
    const char *label;           /* for people; empty if the op says the same */
    const char *text;            /* all of the node but its operands' data */
    ValueList operands, results; /* NULL for one that is left out */
} Original;

/* That of the graph's originals if they compute its outputs without other ops; else NULL. */
const char *graph_language(const Graph *graph);
/* By value id: the inputs and results that the originals see. The rest lie inside spellings. */
bool *graph_original_values(const Graph *graph, Arena *arena);
const Original *value_original(const Value *value); /* that has it as a result, or NULL */
/* For a copy whose nodes and values have the model's ids. */
void graph_copy_originals(Graph *copy, const Graph *model);
