/* define.h: what the definition of an op is given, and helpers for reading its arguments.
 * Everything here throws; messages need not name the op. */
#pragma once
#include "ir/build.h"
#include "ir/call.h"

struct Call {
    Graph *graph;
    const Op *op;
    const Arg *arg; /* as bound: one per parameter */
    /* The Tensor and Operand arguments as values, or NULL. Under OP_PROMOTES they are all in the
     * promoted dtype, widened for arithmetic, and the result is rounded back afterwards. */
    Value *x[MAX_PARAMS];
    DType dtype; /* the promoted dtype, else the first tensor's */
    int variant;
    ValueList *results;
    FoundSizes *found;
};

ValueList define_op(Graph *graph, const Op *op, const Arg *args, FoundSizes *found);

#define require(c, ...) graph_require((c)->graph, __VA_ARGS__)

/* Builds another op's definition here, with its own promotion and its rounding to f16 or bf16. The
 * arguments follow its signature, keyword-only ones too, and may stop early. `name` may end in an
 * overload. T_CALL gives the first result. */
ValueList t_call(const Call *c, const char *name, const Arg *args, int count);
#define T_CALL_ALL(c, name, ...)                                                                   \
    t_call(c, name, (const Arg[]){__VA_ARGS__}, COUNT_OF(((const Arg[]){__VA_ARGS__})))
#define T_CALL(c, name, ...) (T_CALL_ALL(c, name, __VA_ARGS__).items[0])

/* For ops with several results: each but the last is yielded, and the last is returned. */
void yield(const Call *c, Value *result);
/* The count in an i64 tensor of rank 0, as a new symbolic size. Use *count from then on: it fails
 * at run time if the data gives another count. */
Size found_size(const Call *c, Value **count);
/* Where a bool vector is true: an i64 vector of a data-dependent size. */
Value *places_of_true(const Call *c, Value *mask);
extern const char size_differs_message[];

DType promoted_dtype(const Arg *operands, int count); /* PyTorch's result_type; skips none */
bool operands_are_scalars(const Arg *operands, int count);
Value *operand_in(const Call *c, Arg operand, DType dtype); /* a literal that is too large wraps */
Value *scalar_in(const Call *c, Arg scalar, DType dtype);   /* ... is refused */
Value *scalar_arg(const Call *c, int index);                /* in the dtype of the arithmetic */
Value *scalar_as_tensor(const Call *c, Arg scalar, DType dtype); /* only halves may overflow */
bool operand_is_size(Arg operand, Size *size);

int param_place(const Call *c, const char *name); /* -1 when this overload has no such one */
/* For definitions that serve several signatures. NULL when it is none, or there is no such one. */
Value *tensor_named(const Call *c, const char *name);
static inline Arg arg_named(const Call *c, const char *name) {
    return c->arg[param_place(c, name)];
}
Arg arg_named_or(const Call *c, const char *name, Arg otherwise); /* if there is no such one */
Arg list_arg(const Call *c, int index);                           /* one integer is a list of one */
bool is_result_wanted(const Call *c, int result);                 /* by the argument output_mask */
static inline bool is_given(const Call *c, int index) {
    return c->arg[index].kind != ARG_NONE;
}
static inline int64_t int_arg(const Call *c, int index) { /* a size is arg[index].size */
    return size_fixed(c->arg[index].size);
}
static inline DType dtype_arg(const Call *c, int index, DType otherwise) {
    return is_given(c, index) ? c->arg[index].dtype : otherwise;
}
/* Negative dims count from the end, and rank 0 accepts dims 0 and -1. */
int wrap_dim(const Call *c, int64_t dim, int rank);
int dim_arg(const Call *c, int index, const Value *x);
DimSet dims_arg(const Call *c, int index, const Value *x); /* none or [] is all of them */
Shape shape_arg(const Call *c, int index);
/* The place of a string argument among choices such as "none|tanh". None gives -1. */
int choice_arg(const Call *c, int index, const char *choices);
/* The order of dims that a memory format asks for; none is `otherwise`. */
DimOrder format_arg(const Call *c, int index, const Value *x, MemoryFormat otherwise);
void require_fits(const Call *c, Arg scalar, DType dtype);               /* checks literals only */
void require_same_dtypes(const Call *c, const Value *a, const Value *b); /* b may be NULL */
void require_rank(const Call *c, int index, int rank);

/* Arithmetic on two sizes stays symbolic. NULL when the operands are anything else. */
Value *on_sizes(const Call *c, Size (*operation)(Size, Size));
