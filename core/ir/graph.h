/* graph.h: the tensor graph: a list of nodes in program order, with PyTorch's views and mutation.
 *
 * A Graph owns its nodes, values and their text, and none changes once the graph is complete.
 * Building can fail at any depth, so builders throw: they run inside graph_try, and graph_fail
 * returns to it. They hold only arena memory, so nothing leaks. */
#pragma once
#include "base/map.h"
#include "ir/data.h"
#include "ir/op.h"
#include "ir/shape.h"
#include <setjmp.h>

typedef struct Graph Graph;
typedef struct Node Node;
typedef struct Run Run;
typedef struct RegionChange RegionChange;

struct Value {
    Graph *graph;
    Node *node;
    int id;           /* its place in graph->values */
    const char *name; /* NULL for an unused result, written `_` */
    DType dtype;
    bool is_scalar;  /* a Python number: rank 0, and weak in type promotion */
    bool has_size;   /* an integer scalar that can serve as a size, namely `size` */
    bool is_found;   /* that size came from data, so every run has to compute the value */
    bool is_carried; /* from one turn of a loop to the next */
    /* PyTorch would share its memory with another value, which tgdb does not model. */
    bool is_write_protected;
    int rank;
    const Size *shape, *strides;
    Size offset, size;
    Value *root;       /* owns the storage: the value itself, unless it is a view. Always dense */
    Value *stands_for; /* in the body of an op: the outer value whose storage this reads */
    Leeway leeway;
};

typedef enum { ROLE_INPUT, ROLE_CONST, ROLE_STORAGE, ROLE_SCALAR, ROLE_SIZE } Role;

/* An input with strides or an offset is a view of a storage, its one operand. */
typedef struct Input {
    Role role;
    bool is_on_host;
    bool is_implicit; /* a storage that exists only to back one strided input */
    Data data;        /* has no tensor when the input lies in a declared storage */
} Input;

typedef struct Origin {
    const char *file;
    int line;
} Origin;

/* Where PyTorch is told to put a node's results. The built-in targets keep all on one device. */
typedef enum { HOME_UNSAID, HOME_HOST, HOME_DEVICE } Home;

struct Node {
    int id; /* its place in graph->nodes */
    const Op *op;
    const Arg *args;       /* one per parameter of the op, defaults filled */
    VEC(Value *) operands; /* the values among the args, in order */
    VEC(Value *) results;  /* at least one */
    VEC(Size) found_sizes; /* the data-dependent sizes that it introduces */
    const Input *input;    /* of an input */
    const char *overload;  /* as written, or NULL */
    bool is_typed;         /* the file gave its types */
    Home home;
    bool is_on_host;    /* as its home says, or else as all its tensors are */
    Origin origin;      /* in the user's program */
    const Node *source; /* in a lowered graph, the source node it came from; else itself */
    const struct Original *original; /* the node of an imported model whose spelling ends here */
    /* See control.h. */
    const Run *run;  /* that it is a part of, or NULL */
    VEC(Run *) runs; /* of a control node */
    bool is_choice;  /* its result tells its holder which way to go */
    int way;         /* the one that the graph has taken there */
};

/* What functionalize leaves of mutation: when the graph ends, `input` holds `contents`. */
typedef struct Update {
    Value *input, *contents;
} Update;

typedef struct Expectation {
    Value *value;
    Data data;
} Expectation;

typedef struct Option {
    const char *name;
    Arg value;
} Option;

/* A part of what the user named that was not judged. */
typedef struct Unchecked {
    const char *what, *why;
    bool is_for_own_target; /* it matters only on the compiler that the graph was made for */
} Unchecked;

/* Evaluates what a graph being built has computed so far, to learn a data-dependent size. */
typedef struct Oracle {
    bool (*read)(const Value *integer, int64_t *result, void *context, Diag *d);
    void *context;
    /* May be NULL. Gives an oracle that keeps what it has computed, for the nodes that are yet to
     * be added. Of the present values, those may read only `operands`. It needs its `end`. */
    struct Oracle (*follow)(const Graph *graph, Value *const *operands, int count, void *context);
    void (*end)(void *context);
} Oracle;

/* A graph's regions, and the state of control.c while it is built. */
typedef struct Nesting {
    VEC(Region *) regions; /* that it owns */
    Map by_name, run_counts;
    const Run *run;  /* that new nodes are a part of */
    const int *path; /* ways to take, before the oracle is asked for any; borrowed */
    int path_length;
    int most_nodes;             /* unless 0, a loop must end before the graph has so many */
    const RegionChange *change; /* may be NULL; borrowed */
} Nesting;

struct Graph {
    Arena arena;
    int references, place_in_census;
    VEC(Node *) nodes;
    VEC(Value *) values;
    VEC(Value *) outputs; /* NULL is none */
    VEC(Update) updates;
    VEC(Expectation) expectations;
    VEC(Option) options;
    VEC(Unchecked) left_out; /* what its source has and it lacks. Copies and files have none */
    VEC(Tensor *) tensors;
    const char *target; /* the default for --on, or NULL */
    const char *path;   /* where it was read from, or NULL */
    Oracle oracle;
    bool is_lowered;   /* rewrites may have changed strides, so `view` copies when it must */
    bool is_one_build; /* a foreign compiler may build its kernels as one file; a copy is not */
    int last_serial;   /* the largest N in any name of the form stem.N */
    int64_t last_seed; /* of its random ops */
    Graph *outer;      /* of the body of an op: the graph that the op is in */
    Region *region;    /* that it is the graph of, or NULL */
    Nesting nesting;
    jmp_buf *on_failure;
    Diag *diag;
};

Graph *graph_new(void);
Graph *graph_share(Graph *graph);
void graph_release(Graph *graph);                   /* accepts NULL */
bool graph_check_data(const Graph *graph, Diag *d); /* fails if a file of its data has shrunk */
/* tensor_keep for each input that has no more elements than that. */
bool graph_keep_data(const Graph *graph, int64_t most_elements, Diag *d);

/* Runs `build`. If it fails, returns false and takes back the nodes that it added. */
bool graph_try(Graph *graph, void (*build)(Graph *graph, void *context), void *context, Diag *d);
_Noreturn void graph_fail(Graph *graph, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void graph_unsupported(Graph *graph, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void graph_rethrow(Graph *graph); /* graph->diag already holds the cause */
#define graph_require(graph, condition, ...)                                                       \
    ((condition) ? (void)0 : graph_fail(graph, __VA_ARGS__))

/* The parts of a node. To add a whole one, see call.h. */
Node *graph_append(Graph *graph, const Op *op, const Arg *args); /* keeps `args`, uncopied */
Value *node_add_fresh(Graph *graph, Node *node, DType dtype, const Shape *shape,
                      const DimOrder *order); /* NULL order: row-major */
Value *node_add_view(Node *node, Value *of, const Shape *shape, const Size *strides, Size offset);
void node_set_home(Node *node, Home home);
Tensor *graph_own(Graph *graph, Tensor *tensor); /* takes the reference; NULL rethrows */
void value_set_name(Value *value, const char *name);
void value_set_serial_name(Value *value, const char *stem); /* stem.N, new in its graph */

Value *graph_find(const Graph *graph, const char *name);           /* NULL when absent */
bool graph_suggest(const Graph *graph, const char *name, Diag *d); /* fails: no such value */
const Arg *graph_option(const Graph *graph, const char *name);
bool graph_is_random(const Graph *graph);
int graph_op_count(const Graph *graph); /* nodes other than inputs */
/* Marks each input storage that the graph writes to; indexed by value id. */
bool *graph_mutated_inputs(const Graph *graph, Arena *arena);

Value *node_first_named(const Node *node); /* or else its first result */
const char *node_name(const Node *node);   /* of that result, or else of its op */
const Node *graph_node_named(const Graph *graph, const char *name); /* or NULL */
static inline Prim node_prim(const Node *node) {
    return node->op->prim;
}
static inline Value *node_result(const Node *node) {
    return node->results.items[0];
}

static inline const char *value_name(const Value *value) {
    return value->name ? value->name : "_";
}
static inline Shape value_shape(const Value *value) {
    return shape_from(value->shape, value->rank);
}
static inline bool value_is_view(const Value *value) {
    return value->root != value;
}
Size value_count(const Value *value);
Size value_count_in(const Value *value, DimSet dims);
Layout value_layout(const Value *value); /* in present values */
DimOrder value_order(const Value *value);
/* Its strides rise in channels-last order, gaps allowed. Where both formats fit, it is not. */
bool value_looks_channels_last(const Value *value);
bool value_is_surely_row_major(const Value *value); /* whatever the symbols are */
bool value_is_dense(const Value *value); /* no gaps and no repeats, in any order of dims */
bool value_same_type(const Value *a, const Value *b); /* dtype and present shape */
bool tensor_has_type_of(const Tensor *tensor, const Value *value);
void value_print_type(Text *out, const Value *value); /* f32[n, 3]; a scalar is a bare dtype */
/* For messages; lives as long as the graph. */
const char *value_type_text(const Value *value);
const char *shape_text(Graph *graph, const Shape *shape);

/* census.c */
void census_add(Graph *graph);
void census_remove(Graph *graph);
/* Frees the sizes whose symbols no graph has. Call it only while nothing is being built. */
void census_collect_sizes(void);
