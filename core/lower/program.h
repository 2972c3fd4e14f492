/* program.h: a graph of primitives divided into kernels, as the passes from `fuse` on refine it.
 * Everything lives in the Lowering's arena. */
#pragma once
#include "lower/loop_ir.h"
#include "lower/lowering.h"

typedef struct Buffer {
    const Value *value;            /* a root, so dense and row-major */
    int first_writer, last_writer; /* kernels; -1 for an input, or when it is empty */
    int last_reader;
    bool is_result; /* read when the program has ended */
    int slot;       /* buffers with one slot share their memory */
} Buffer;

typedef enum {
    KERNEL_MAP,     /* one value per point of the space, and reductions over the inner dims */
    KERNEL_PRODUCT, /* a matmul, with the contracted dim last, and elementwise work on its result */
    KERNEL_SCAN,
    KERNEL_SORT,
    KERNEL_SCATTER_BASE, /* copies a scatter's operand */
    KERNEL_SCATTER,      /* then writes into that copy */
    KERNEL_OPAQUE,       /* no code: the host calls PyTorch */
} KernelKind;

typedef struct BufferList {
    int *items;
    int count, capacity;
} BufferList;

/* An argument of a kernel that is passed by value: a symbolic size or a run-time scalar. */
typedef struct KernelParam {
    DType dtype; /* I64 or F64 */
    Number number;
} KernelParam;

enum { LEAST_THREADED_WORK = 1 << 20 }; /* points of a kernel's space */

enum { LANES_AT_LAUNCH = 0, TILE_SIDE = 64 };

struct Kernel {
    const char *name;
    int id;
    KernelKind kind;
    /* fuse: a row is a point of the dims that are not inner. */
    Shape space;
    DimSet inner;
    bool is_for_library; /* a lone product of two buffers. A BLAS does it, unless it is patched */
    VEC(const Node *) members; /* the nodes that it exists for; others are inlined into them */
    VEC(const Node *) nodes;   /* members and inlined ones, in order */
    VEC(const Node *) sources; /* the source nodes behind those, in order */
    BufferList reads, writes;
    /* loops */
    Nest *nest;
    /* schedule */
    int lanes;  /* how many threads of a block share a row's inner loops */
    int vector; /* how many neighbouring elements, or if it goes across, rows, are taken together */
    int turns;  /* unless 0, the loops on a GPU are unrolled, and a lane goes round so often */
    int tile;   /* unless 0, so many neighbouring rows go through their one inner loop together */
    const Instr *transposed; /* the row variable along which loads are staged, or NULL */
    bool is_across;          /* neighbouring threads take neighbouring rows */
    bool is_split;           /* several blocks or cores share a row */
    bool has_narrow_indices;
    bool is_threaded; /* on a CPU, rows are spread over threads when there is enough work */
    /* emit */
    bool is_patched;
    const char *source;
    VEC(KernelParam) params;
};

/* One run of a kernel. Only a user's patch gives it other buffers than the kernel's own. */
typedef struct Launch {
    const Kernel *kernel;
    BufferList reads, writes;
} Launch;

typedef struct Launches {
    Launch *items;
    int count, capacity;
} Launches;

/* What a patch leaves, in the program's arena. */
struct PlanEdit {
    int *slots; /* by buffer */
    Launches launches;
};

typedef struct Program {
    const Graph *graph;
    Arena *arena;
    int *kernel_of; /* by node id: the kernel that it is a member of, or -1 */
    int *buffer_of; /* by value id, for roots in memory; else -1 */
    VEC(Kernel *) kernels;
    VEC(Buffer) buffers;
    Launches launches;
} Program;

/* A run-time scalar is passed by value wherever a kernel reads it. */
static inline bool is_passed_by_value(const Value *root) {
    return root->node->input && root->is_scalar;
}
static inline bool kernel_is_ordered(const Kernel *kernel) { /* its inner loop must stay serial */
    return kernel->kind != KERNEL_MAP && kernel->kind != KERNEL_PRODUCT;
}
Shape kernel_row_shape(const Kernel *kernel);                           /* of a reduction in it */
bool kernel_has_one_per_row(const Kernel *kernel, const Value *member); /* in any shape */
bool kernel_computes(const Kernel *kernel, const Node *source);
int buffer_place(const BufferList *list, int buffer); /* -1 when absent */
int64_t buffer_bytes(const Buffer *buffer);

void program_connect(
    Lowering *lowering); /* after fusion: finds the buffers, and names the kernels */
bool launch_same(const Launch *a, const Launch *b);
void program_list_launches(Program *program);
bool program_patch_plan(Lowering *lowering);
void kernel_build_loops(const Program *program, Kernel *kernel);
bool program_verify(const Program *program, Diag *d);
void program_print(Text *out, const Program *program);
void kernel_print(Text *out, const Program *program, const Kernel *kernel);
