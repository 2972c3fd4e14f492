/* loop_ir.h: the inside of a kernel: loops over rows, and in each row a list of instructions in SSA
 * form, among them loops over the inner dims. There is no complex dtype here, only its parts. */
#pragma once
#include "ir/graph.h"

typedef struct Instr Instr;

typedef struct Term {
    const Instr *atom; /* an i64 whose range is known */
    Size factor;
} Term;

/* offset + the sum of the terms, which are sorted by their atoms' ids. */
typedef struct Index {
    Size offset;
    int count;
    Term *terms;
} Index;

typedef struct Range {
    Size low, high; /* both included */
} Range;

static inline Range range_below(Size size) {
    return (Range){size_of(0), size_offset(size, -1)};
}

typedef enum {
    I_VARIABLE,    /* of a loop, from 0 to below `size` */
    I_QUOTIENT,    /* index / size */
    I_REMAINDER,   /* index % size */
    I_CLAMP,       /* index, held within [0, size) */
    I_BOUND,       /* in[0] if it is within [0, size); else 0, and the check fails */
    I_INDEX,       /* index, as a value */
    I_CONSTANT,    /* number */
    I_SCALAR,      /* number, which is the run-time scalar `node` and must not be compiled in */
    I_LOAD,        /* buffer[index] */
    I_APPLY,       /* prim(in[0], in[1]) */
    I_CAST,        /* in[0] */
    I_SELECT,      /* in[0] ? in[1] : in[2] */
    I_RECALL,      /* what `kept` gave at this place of an earlier loop */
    I_ACCUMULATOR, /* starts at number; the only value that changes */
    I_TOTAL,       /* the accumulator in[0], after its loop, over all lanes */
    /* These give no value. */
    I_ACCUMULATE, /* in[0] = prim(in[0], in[1]) */
    I_STORE,      /* buffer[index] = in[0] */
    I_CHECK,      /* fails unless in[0] */
    I_SORT,       /* buffer[index + k * step], k < size, gets the order of `keys` */
    I_LOOP,       /* runs `body` over the inner dims */
} InstrKind;

typedef struct Block {
    Instr **items;
    int count, capacity;
} Block;

struct Instr {
    InstrKind kind;
    int id;
    DType dtype;
    const Node *node; /* the primitive that it implements */
    bool is_inner;    /* depends on an inner variable */
    bool is_kept;     /* for a later loop */
    Prim prim;
    Instr *in[3];
    Index index;
    Size size;
    Number number;
    int buffer;
    int check;   /* its place in the nest's checks */
    Range range; /* of an atom */
    union {
        Block body;
        const Instr *kept;
        struct {
            int buffer;
            Index index;
            Size step, result_step;
            DType dtype;
            bool is_descending;
        } keys;
    };
};

typedef struct Nest {
    Block rows, inner; /* the variables, outermost first */
    Block body;
    Block all;    /* by id */
    Block checks; /* the instructions that can fail */
} Nest;

static inline bool instr_gives_value(const Instr *instr) {
    return instr->kind < I_ACCUMULATE;
}
Size block_trip_count(const Block *variables);
const char *check_message(const Instr *check);

static inline Index index_constant(Size size) {
    return (Index){.offset = size};
}
Index index_of(Arena *arena, const Instr *atom);
Index index_add(Arena *arena, Index a, Index b, Size times); /* a + b * times */
Size index_factor(Index index, const Instr *atom);
Range index_range(Index index);
bool index_is_surely_below(Index index, Size size); /* and not negative, whatever the symbols are */

/* How a dialect writes the pieces of an index. */
typedef struct IndexSpelling {
    void (*atom)(Text *out, const Instr *atom, void *context);
    void (*size)(Text *out, Size size, void *context);
    void *context;
} IndexSpelling;

void index_print(Text *out, Index index, const IndexSpelling *spelling);
void instr_print_name(Text *out, const Instr *instr); /* i0 for rows, r1 inner, v2 a value */
