/* dialect.h: what the torch dialect calls ops and dtypes. */
#pragma once
#include "ir/graph.h"

enum { A_LIST = -1 };

/* Its signature has every operand. Those of type Any are layouts and devices, which tgdb omits. */
typedef struct DialectOp {
    const Op *schema;
    const char *name; /* torch.aten.add.Tensor */
    int results;      /* or A_LIST */
    const struct DialectOp *next_overload;
} DialectOp;

const DialectOp *dialect_op_named(const char *name);       /* or NULL */
const DialectOp *dialect_overloads_of(const char *own_op); /* the first, or NULL */

bool dialect_dtype_of_code(int64_t code, DType *dtype); /* PyTorch's ScalarType */
