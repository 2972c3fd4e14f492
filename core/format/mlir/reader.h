/* reader.h: what the parts of the MLIR reader share. All of it throws in the graph being read. */
#pragma once
#include "format/mlir/outline.h"
#include "ir/call.h"

/* A size or a scalar argument that the text leaves open. */
typedef struct Unknown {
    const char *name;
    int64_t value;
    bool is_fixed; /* by the user, or by recorded data */
} Unknown;

/* What is assumed, and kept from one attempt at reading to the next. */
typedef struct Guess {
    Arena arena;
    const ReadOptions *options;
    VEC(Unknown) unknowns;
    Map index_limits; /* by an input's name, to int64_t: its values serve as indices below that */
    Map used_settings;
    bool is_sketch;  /* large data is left as zeros */
    bool is_lenient; /* an op that PyTorch would refuse becomes opaque */
    Text notes;
} Guess;

enum { DYNAMIC = -1, USUAL_SIZE = 4 };

typedef struct WrittenType {
    enum { OTHER_TYPE, TENSOR_TYPE, SCALAR_TYPE, NONE_TYPE, LIST_TYPE } kind;
    bool has_dtype, has_shape;
    DType dtype;
    int rank;
    int64_t shape[MAX_RANK];
} WrittenType;

typedef VEC(Arg) Args;

typedef struct Reader {
    const MlirText *mlir;
    const Function *function;
    Guess *guess;
    Graph *graph;
    Arena scratch;
    Map *values; /* of the function at hand: by its names, to Arg */
    Map globals; /* and attributes that were set, to Arg */
    Map taken, symbols, outer_values, changed_lists;
    const Word *blamed;
    int depth, statements; /* of calls and regions; and how many have been read */
    int64_t seeds;
    const char *counted; /* how far lines have been counted, and to what */
    int line;
} Reader;

/* read.c */
Graph *reader_attempt(const MlirText *mlir, const Function *function, Guess *guess, int *statements,
                      Diag *d);
_Noreturn void reader_fail(Reader *r, const Word *at, const char *format, ...) PRINTF_LIKE(3, 4);
void reader_note(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3); /* once, however often */
const char *reader_new_name(Reader *r, const char *wanted);
void reader_define(Reader *r, const char *name, Arg meaning);
void reader_descend(Reader *r, const Word *at); /* the caller lowers `depth` again */
void reader_statement(Reader *r, const Statement *s);
Args reader_block(Reader *r, const Word *brace); /* gives the operands of its last op */

bool reader_is_terminator(const char *op);

/* read_original.c: for a graph that is complete. It does not throw. */
void read_originals(Reader *r);

/* read_type.c */
WrittenType read_type(Reader *r, const Word *at);
typedef VEC(WrittenType) WrittenTypes;
WrittenTypes read_result_types(Reader *r, const Statement *s);
Arg read_number(Reader *r, const Word **at, DType dtype); /* hexadecimal gives that dtype's bits */
WrittenType read_attribute_type(Reader *r, const Word *attribute); /* of `NAME<...> : TYPE` */

/* read_dense.c: `dense<...>` and its kin. Without an attribute, or data in it, that is seeded. */
Data read_data(Reader *r, const char *name, const ResultType *type, const Word *attribute);

/* guess.c */
Data seeded_data(Reader *r, const char *name, DType dtype); /* without its tensor */
void note_index_limits(Reader *r);

/* read_symbols.c */
typedef struct Bindings {
    Map symbols; /* by the value's name, to its torch.symbolic_int */
    Map shapes;  /* by a tensor's name, to its torch.bind_symbolic_shape */
} Bindings;

Bindings read_bindings(Reader *r);
/* False unless a binding gives that dim a size, as a sum of products. */
bool read_bound_size(Reader *r, const Bindings *b, const char *tensor, int dim, Size *size);

/* read_input.c */
void read_parameters(Reader *r);
Value *read_input(Reader *r, const char *name, const WrittenType *type, const Word *at);
Value *read_constant(Reader *r, const char *name, const Word *attribute);
Size read_symbol(Reader *r, const char *name, int64_t usual, const int64_t *recorded); /* or NULL */

/* read_plain.c: the ops that need no node of their own. False for another. */
bool read_plain_op(Reader *r, const Statement *s, const Args *operands, Args *results);

/* read_lists.c: a list as it is now, after any changes. Anything else stays as it is. */
Arg reader_latest(Reader *r, Arg arg);

/* read_objects.c: the last module of the type `!torch.nn.Module<"NAME">`, or none. */
Arg read_module_input(Reader *r, const Word *type);

/* read_call.c */
const char *reader_op_name(Reader *r,
                           const Statement *s); /* also an operator's; without "torch." */
Args read_call(Reader *r, const Statement *s, const Args *operands);
