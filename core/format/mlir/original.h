/* original.h: a function as it was written, which its graph keeps (ir/original.h).
 *
 * The originals' texts add up to the function, as @main, and then those that it calls. Aliases are
 * written out, and literals have no data. A parameter's or a statement's location has the names of
 * its values in the graph, with "" for one that the graph lacks. */
#pragma once
#include "format/mlir/outline.h"

bool is_literal_statement(const Statement *s);
/* The type at that place in a list of them, which may be in brackets; or NULL. */
const Word *type_at_place(const Word *list, const Word *end, int place);
const Word *type_end(const Word *type);
/* Has it only the torch dialect, and a body for each function? Other ops could run any code. */
bool text_is_harmless(const MlirText *mlir, int dump, const Word *from, const Word *to);
