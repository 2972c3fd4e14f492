/* python.h: a graph as PyTorch code. What the targets run and what `export` writes is the same
 * text. Names become valid identifiers and strings stay strings, so nothing in a graph becomes
 * code. */
#pragma once
#include "ir/graph.h"

/* Writes the expression that gives an input storage's data, as a dense tensor on its device. */
typedef void PythonData(Text *out, const Value *storage, void *context);

typedef struct PythonOptions {
    const bool *shown; /* by value id: returned after the outputs, as they are at their lines */
    PythonData *data;
    void *context;
    bool marks_nodes; /* Each op's line ends in "  # node ID". After the graph's own come the ids of
                         its regions' nodes. */
} PythonOptions;

/* Defines `program` and `make_inputs`, which use the globals torch, aten and device. Fails on an
 * opaque op that could reach outside the process. */
bool python_print(Text *out, const Graph *graph, const PythonOptions *options, Diag *d);
/* By node id: the control ops that are written as their runs, since a value in those is shown, or
 * since PyTorch has no such construct. */
bool *python_opened(const Graph *graph, const bool *shown, Arena *arena);
void python_print_literal(Text *out, Arg arg); /* of an argument without values or symbols */
/* The last arguments of a call such as torch.full that makes an input's data. */
void python_end_factory_call(Text *out, const Value *storage);
void python_print_tensor(Text *out, const Value *storage,
                         int indent); /* torch.tensor([...], ...) */
const bool *python_parameters(const Graph *graph,
                              Arena *arena); /* by value id: those of `program` */
/* Text could name a program or a file, so only a few options may have it. The bridge is stricter.
 */
bool python_may_set(const Option *option);
bool python_check_op(const Op *op, Arena *arena, Diag *d); /* fails if no graph may call it */
const char *python_device(const Value *input);

/* An opaque op is "ns.name.overload" if it is custom, and else ATen's or of prims. */
bool op_is_custom(const Op *op);
/* An opaque op whose last argument is `written_places=[...]` gets copies of the arguments at those
 * places, and gives the copies after its own results. */
bool op_writes_to_copies(const Op *op);
void op_print_python_path(Text *out, const Op *op); /* under torch.ops */
