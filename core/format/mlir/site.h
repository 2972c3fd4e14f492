/* site.h: for the handlers of plain ops. Those need no node of their own, and are worked out as
 * they are read. */
#pragma once
#include "format/mlir/reader.h"

typedef struct Site {
    Reader *r;
    const Statement *s;
    const Args *operands;
    Args *results;
    const char *variant;
} Site;

typedef struct PlainOp {
    const char *names; /* between spaces, and without "torch."; NULL ends a table */
    void (*read)(const Site *site);
    const char *variant;
} PlainOp;

extern const PlainOp list_ops[], number_ops[], control_ops[], object_ops[];

void give(const Site *site, Arg result);
Arg known(Arg arg); /* a scalar that stands for a size becomes that size */
Arg operand(const Site *site, int place);
Arg operand_of_kind(const Site *site, int place, ArgKind kind);
const Value *tensor_operand(const Site *site);
bool are_equal(const Site *site, Arg a, Arg b); /* at the present sizes */
/* The written one, or else that of the second operand, or else the one that suits the number. */
DType dtype_for_tensor(const Site *site, Arg number);
void call_function(const Site *site, const char *name); /* with the site's operands and results */
