/* outline.h: where the functions and the statements of a text lie. */
#pragma once
#include "base/map.h"
#include "format/mlir/mlir.h"
#include "format/mlir/tokens.h"

typedef struct Function {
    const Word *start, *parameters, *body; /* the last two are brackets; each may be NULL */
    const char *name, *label;
    int dump; /* which one of a log it is in */
} Function;

struct MlirText {
    Arena arena;
    const char *text, *path;
    size_t length;
    VEC(const Function *) entries;
    const Word *end;
    Map functions, definitions, modules, slots; /* by dump and name */
    Map outer_values;
};

const Function *outline_function(const MlirText *mlir, int dump, const char *name);
/* The word that names an alias, a class, a global, a resource, or an input with recorded data.
 * The dump's own comes first. NULL if there is none. */
const Word *outline_definition(const MlirText *mlir, int dump, const char *name);

/* The start of the last statement up to there, outside any function, that defines it; or NULL. */
const Word *outline_outer_value(const MlirText *mlir, const Word *use);
/* The start of the last torch.nn_module of that type, or NULL. */
const Word *outline_module(const MlirText *mlir, int dump, const char *type);
/* The value in an initialiser's `@slot(%value : T)`, or NULL. */
const Word *outline_initial_value(const MlirText *mlir, int dump, const char *slot);

/* One op. Its custom syntax is not known, so its parts are told by their look. */
typedef struct Statement {
    const Word *start, *rest, *end; /* `rest` follows the name */
    const char *op;
    VEC(const char *) results; /* with a number after `#`, where several share a name */
    VEC(const Word *) operands;
    VEC(const Word *) regions;
    const Word *result_types, *location; /* may be NULL */
} Statement;

/* `op` is NULL if no op starts there. */
Statement outline_statement(Arena *arena, const Word *start, const Word *limit);
