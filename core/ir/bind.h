/* bind.h: matching arguments as written to one overload of an op. */
#pragma once
#include "ir/graph.h"

typedef struct Arguments {
    VEC(Arg) values;
    VEC(const char *) keywords; /* NULL for one given by position */
    bool are_in_schema_order;   /* those by position go on into the keyword-only parameters */
} Arguments;

void arguments_add(Arguments *arguments, Arena *arena, const char *keyword, Arg value);

bool param_fits(const Param *param, Arg arg);

typedef struct Binding {
    const Op *op;
    const char *overload; /* as written, or NULL */
    const Arg *args;      /* in the graph's arena */
} Binding;

/* `name` may end in an overload, as in div.Tensor_mode. Returns the op's first overload or NULL. */
const Op *bind_lookup(Arena *arena, const char *name, const char **overload);
/* Throws when the op is unknown or no overload fits. */
Binding bind_call(Graph *graph, const char *name, const Arguments *arguments);
/* The size that an integer scalar stands for, found from the data if need be.
 * Throws in `building`: the scalar's graph, or the body of an op in it. */
Size value_as_size(Value *scalar, Graph *building);
