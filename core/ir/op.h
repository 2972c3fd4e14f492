/* op.h: the table of ops. An op is a row in its family's file under ops/: a signature, and a
 * definition that builds it from primitives. Its result types follow from running the definition.
 */
#pragma once
#include "base/diag.h"
#include "ir/arg.h"
#include "ir/prim_id.h"

typedef enum {
    /* Results are new and row-major, unless one of these says otherwise. */
    OP_VIEW = 1 << 0,        /* what the definition makes as a view of an argument is one */
    OP_OWN_ORDER = 1 << 1,   /* new, with its dims in the order that the definition gives them */
    OP_ELEMENTWISE = 1 << 2, /* new, laid out like its operands; scalars alone give a scalar */
    OP_SCALAR = 1 << 3,      /* a Python number */
    /* The definition gets its tensors and operands promoted and ready for arithmetic. */
    OP_PROMOTES = 1 << 4,
    OP_TO_FLOAT = 1 << 5,       /* integers promote to a float */
    OP_NARROW_SCALARS = 1 << 6, /* a scalar is first rounded to f16 or bf16, as tensors are */
    /* The promoted dtype, or else the first argument's, is refused when it is of this kind. */
    OP_NO_BOOL = 1 << 7,
    OP_NO_INT = 1 << 8,
    OP_NO_FLOAT = 1 << 9,
    OP_NO_COMPLEX = 1 << 10,
    OP_IN_PLACE = 1 << 11,      /* NAME_ exists too: it writes the result to its first argument */
    OP_READS_STORAGE = 1 << 12, /* sees the memory under its first argument, not just its values */
    OP_FALSE_VIEW = 1 << 13,    /* a view in PyTorch and a copy here, so neither may be written */
    OP_KEEPS_ORDER = 1 << 14,   /* new, with its dims in the order of the first argument's */
    OP_KEEPS_FORMAT = 1 << 15,  /* new, and channels-last if all of its tensors are */

    OP_UNDEFINED = 1 << 16, /* PyTorch leaves the contents open, so any will do */

    OP_MASKS_RESULTS = 1 << 17, /* the results that PyTorch gives as None are left out */
    OP_GIVES_LIST = 1 << 18,    /* PyTorch gives a list, even of one */
    OP_HAS_COPY = 1 << 19,      /* of a view: NAME_copy exists too, and gives new tensors */
    /* Its last result is drawn at random, and any others follow from that one. Unless it has a
     * `seed`, it gets that keyword, which is tgdb's own. */
    OP_RANDOM = 1 << 20,
    /* It gets the keyword `f32_statistics`, which is tgdb's own: on a GPU, what a norm of f16 or
     * bf16 saves for its backward pass is f32. */
    OP_SAVES_STATISTICS = 1 << 21,
    OP_CONTROL = 1 << 28, /* it runs its regions; see control.h */

    OP_FLOATS_ONLY = OP_NO_BOOL | OP_NO_INT | OP_NO_COMPLEX,
    OP_ARITHMETIC = OP_ELEMENTWISE | OP_PROMOTES | OP_IN_PLACE,
    OP_MATH = OP_ARITHMETIC | OP_TO_FLOAT,
} OpFlag;

typedef struct Call Call;
typedef Value *Definition(const Call *c);
/* Gives the types of the parameters of the regions at `place`. Of the call, only the graph, the op
 * and the arguments are set. */
typedef struct Parameters Parameters;
typedef void RegionTyping(const Call *c, int place, Parameters *parameters);

/* The signature is ATen's: "sum.dim_IntList(Tensor self, int[1]? dim, *, DType? dtype=none)".
 * Several overloads may share a row ("add.Tensor|Scalar"); none named means "default". Types are
 * Tensor, Scalar, Operand (either), int, float, bool, str, DType, Format, Region and Any. `?`
 * allows none;
 * `[]` makes a list, and `[2]` also lets one integer stand for two.
 * A row {"arccos = acos"} gives another name to all the forms of an op further up.
 * A row named NAME_ is the in-place form of the row above, where ATen's two differ in more. */
typedef struct OpRow {
    const char *signature;
    Definition *define;
    unsigned flags;
    int variant;               /* lets one definition serve several rows */
    RegionTyping *type_region; /* of an op that takes regions */
} OpRow;

typedef enum {
    TYPE_TENSOR,
    TYPE_SCALAR,
    TYPE_OPERAND,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_BOOL,
    TYPE_STRING,
    TYPE_DTYPE,
    TYPE_FORMAT,
    TYPE_REGION,
    TYPE_ANY,
} ParamType;

typedef struct Param {
    const char *name;
    ParamType type;
    bool is_list, is_optional, has_optional_items, is_keyword, has_default;
    bool is_own;  /* a keyword that a flag adds, and PyTorch does not have */
    bool is_seed; /* the one of OP_RANDOM */
    int repeats;  /* the N of int[N] */
    Arg default_value;
} Param;

enum { MAX_PARAMS = 20 };

typedef struct Op {
    const char *name, *overloads, *family;
    const char *parameters; /* as text, with the parentheses */
    VEC(Param) params;
    Prim prim;
    Definition *define;
    unsigned flags;
    int variant;
    RegionTyping *type_region;
    const struct Op *functional; /* of an in-place op: the one whose result it writes */
    struct Op *next_overload;
} Op;

/* Ops live as long as the process. */
const Op *op_find(const char *name); /* the first overload, or NULL */
const Op *op_of_prim(Prim prim);
const Op *op_at(int index); /* every overload of every op in turn, then NULL */
bool op_has_overload(const Op *op, const char *overload);
const Op *op_of_signature(const char *signature); /* in no table, and with no definition */
bool op_suggest(const char *name, Diag *d);       /* fails: no such op */
/* Is it opaque, and by its name in-place? It writes to a copy of its first operand. */
bool op_is_opaque_write(const Op *op);
/* An op that only PyTorch can run, taking exactly these arguments. NULL keywords are positions. */
const Op *op_opaque(const char *name, const char *const *keywords, int count);
