/* call.h: adding whole nodes to a graph, and opening composite ones. All but node_expand throw. */
#pragma once
#include "ir/bind.h"

typedef struct ValueList {
    Value **items;
    int count, capacity;
} ValueList;

/* The data-dependent sizes of one call, in the order in which its definition asks for them. */
typedef struct FoundSizes {
    const char *const *names; /* for the symbols; more are invented as needed */
    int name_count;
    VEC(Size) sizes; /* those already here are taken without looking at data */
    int used;
} FoundSizes;

/* `args` are bound, and live in the graph's arena. `found` may be NULL. */
Node *graph_add(Graph *graph, const Op *op, const Arg *args, FoundSizes *found);
Node *graph_call(Graph *graph, const char *name, const Arguments *arguments, FoundSizes *found);
/* The arguments are in the order of the signature, keywords too. Gives the first result. */
Value *graph_call_with(Graph *graph, const char *name, const Arg *args, int count);
#define GRAPH_CALL(graph, name, ...)                                                               \
    graph_call_with(graph, name, (const Arg[]){__VA_ARGS__}, COUNT_OF(((const Arg[]){__VA_ARGS__})))

typedef struct ResultType {
    DType dtype;
    bool is_scalar;
    Shape shape;
} ResultType;

Node *graph_add_opaque(Graph *graph, const Op *op, const Arg *args, const ResultType *types,
                       int count);

/* Where the elements of an input lie. Without `storage`, the input gets one of its own. */
typedef struct Placement {
    Value *storage;
    Shape strides;
    Size offset;
} Placement;

/* Shares the tensor of input->data. A NULL placement is row-major. */
Value *graph_add_input(Graph *graph, const Input *input, const ResultType *type,
                       const Placement *placement);

/* Adds the like of `node`, which is of another graph, with `replace` supplying its operands. */
Node *graph_copy_node(Graph *graph, const Node *node, ValueMap *replace, void *context);
/* Into an empty graph, so that each value keeps its id. */
void graph_copy_nodes(Graph *to, const Graph *from);
/* As graph_copy_node with these arguments, and with results that have no names yet. Not for an
 * input. */
Node *graph_add_like(Graph *graph, const Node *node, const Arg *args, FoundSizes *found);
Arg *node_copy_args(Graph *graph, const Node *node, ValueMap *replace, void *context);
void value_copy_identity(Value *to, const Value *from); /* its name, and its meaning as a size */
/* The target, options, oracle and naming state: all but nodes, outputs and expectations. */
Graph *graph_new_like(const Graph *model);
Data graph_copy_data(Graph *graph, Data data);

/* Builds the definition of `like`'s op from primitives, right in `graph`. For an in-place op the
 * result is what it would write. */
ValueList graph_inline(Graph *graph, const Node *like, const Arg *args);

/* The definition of a composite node as a graph of its own, whose inputs stand for the operands. */
typedef struct Body {
    Graph *graph; /* the caller releases it */
    ValueList results;
} Body;

bool node_expand(const Node *node, Body *body, Diag *d);
