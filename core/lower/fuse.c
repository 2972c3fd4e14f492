/* fuse.c: divides the graph into kernels, in two steps.
 *
 * First, an elementwise node may be inlined: computed anew wherever it is read. What is left are
 * the members of kernels. Then each member may join the kernel of its latest producer, if it reads
 * that kernel's values only at its own place. A value needs memory only if another kernel reads it.
 */
#include "ir/prim.h"
#include "lower/program.h"

enum { INLINE_PRODUCER, JOIN_KERNEL, CALL_LIBRARY };

static const Rule rules[] = {
    {"inline-producer", false, "computes an elementwise value where it is read"},
    {"join-kernel", false, "adds a reduction or an elementwise value to its producer's kernel"},
    {"call-library", false, "leaves a large matrix product to cuBLAS or OpenBLAS"},
};

enum {
    MOST_INLINED = 96,       /* primitives in one expression; also bounds the recursion over it */
    MOST_REPEATED = 1,       /* ... in one that reads memory and is computed more than once */
    MOST_REPEATED_FREE = 16, /* ... and that reads none */
    MOST_MEMBERS = 24,
    LEAST_LIBRARY_WORK = 1 << 23, /* terms of a product */
    LONGEST_LONE_ROW = 1 << 15,
};

typedef struct Facts {
    int readers;
    const Node *last_reader;
    double reads; /* how often its elements are read, all readers together */
    int cost;     /* of an inlined value */
    bool reads_memory, is_inlined, needs_memory, is_for_library;
} Facts;

typedef struct Fusion {
    Lowering *lowering;
    Program *program;
    Facts *facts; /* by the id of a root */
} Fusion;

static bool is_elementwise_work(Prim prim) {
    return prim_is_elementwise(prim) || prim == P_CONST || prim == P_IOTA || prim == P_RESHAPE ||
           prim == P_CAT || prim == P_GATHER;
}

static bool is_free(const Node *node) {
    return node->input || value_is_view(node_result(node));
}

/* Choices must not follow a symbol's present value, or each value would need a build of its own. */
static double typical(Size size) {
    return (double)size_typical(size);
}

static double reads_by(const Node *reader, const Value *operand) {
    double own = typical(value_count(operand)), results = typical(value_count(node_result(reader)));
    if (node_prim(reader) == P_MATMUL)
        return results * typical(reader->operands.items[0]->shape[operand->rank - 1]);
    if (node_prim(reader) == P_SCATTER && operand != reader->operands.items[0]) {
        Shape written = node_index_shape(reader);
        return typical(shape_count(&written));
    }
    return is_elementwise_work(node_prim(reader)) ? results : own;
}

static bool is_left_to_library(Fusion *f, const Node *node) {
    const Value *factor = node_prim(node) == P_MATMUL ? node->operands.items[0] : NULL;
    return factor && dtype_is_float(factor->dtype) && value_count(factor).value > 0 &&
           (f->lowering->options.device == DEVICE_CUDA || !dtype_is_half(factor->dtype)) &&
           reads_by(node, factor) >= LEAST_LIBRARY_WORK &&
           lowering_decide(f->lowering, &rules[CALL_LIBRARY], node_name(node), node->source);
}

static void count_readers(Fusion *f, const Node *node) {
    bool is_for_library = f->facts[node_result(node)->id].is_for_library =
        is_left_to_library(f, node);
    VEC_EACH(operand, node->operands) {
        Facts *facts = &f->facts[(*operand)->root->id];
        if (facts->last_reader == node && prim_is_elementwise(node_prim(node)) &&
            *operand == node->operands.items[0])
            continue;
        facts->readers++;
        facts->last_reader = node;
        facts->reads += reads_by(node, *operand);
        facts->needs_memory |=
            is_for_library || node_prim(node) == P_OPAQUE || node_prim(node) == P_ARGSORT;
    }
}

static void mark_results(Fusion *f, Arena *scratch) {
    const Graph *graph = f->program->graph;
    const bool *is_kept = lowering_kept_values(f->lowering, scratch);
    VEC_EACH(value, graph->values)
        f->facts[(*value)->root->id].needs_memory |= is_kept[(*value)->id];
    VEC_EACH(output, graph->outputs)
        if (*output)
            f->facts[(*output)->root->id].needs_memory = true;
    VEC_EACH(update, graph->updates)
        f->facts[update->contents->root->id].needs_memory = true;
}

static bool try_inline(Fusion *f, const Node *node) {
    const Value *value = node_result(node);
    Facts *facts = &f->facts[value->id];
    if (facts->needs_memory || !is_elementwise_work(node_prim(node)) ||
        node->operands.count > MOST_INLINED)
        return false;
    facts->cost = node_prim(node) == P_GATHER ? MOST_REPEATED + 1 : node->operands.count > 0;
    VEC_EACH(operand, node->operands) {
        const Facts *of = &f->facts[(*operand)->root->id];
        facts->cost += of->is_inlined ? of->cost : 0;
        facts->reads_memory |=
            of->is_inlined ? of->reads_memory : !is_passed_by_value((*operand)->root);
    }
    bool is_repeated = facts->readers > 1 || facts->reads > typical(value_count(value));
    int most = !is_repeated          ? MOST_INLINED
               : facts->reads_memory ? MOST_REPEATED
                                     : MOST_REPEATED_FREE;
    facts->is_inlined =
        node->operands.count == 0 ||
        (facts->cost <= most &&
         lowering_decide(f->lowering, &rules[INLINE_PRODUCER], node_name(node), node->source));
    return facts->is_inlined;
}

/* The ways in which a node can read a kernel's values at its own place only. */
enum {
    AT_SAME_POINT = 1,   /* by broadcasting within the kernel's space */
    AT_SAME_ADDRESS = 2, /* in row-major order, whatever views have done to the shape */
};

/* The latest kernel that a node reads from, and in which of those ways it does. */
typedef struct Producer {
    int kernel;
    unsigned ways;
} Producer;

static bool is_in_space(const Kernel *kernel, const Value *member) {
    Shape shape = value_shape(member), row = kernel_row_shape(kernel);
    return shape_same(&shape, &row) || shape_same(&shape, &kernel->space);
}

static unsigned ways_of_reading(const Node *node, const Value *operand) {
    Prim prim = node_prim(node);
    Size count = value_count(operand);
    bool is_direct = !value_is_view(operand) &&
                     (prim_is_elementwise(prim) || prim == P_REDUCE || prim == P_ARGMAX);
    bool is_in_order = prim_is_elementwise(prim) && value_is_surely_row_major(operand) &&
                       size_same(count, value_count(operand->root)) &&
                       size_same(count, value_count(node_result(node)));
    return (is_direct ? AT_SAME_POINT : 0) | (is_in_order ? AT_SAME_ADDRESS : 0);
}

static void find_producer(const Fusion *f, const Node *node, unsigned ways, Producer *latest) {
    VEC_EACH(operand, node->operands) {
        const Value *root = (*operand)->root;
        unsigned own = ways & ways_of_reading(node, *operand);
        int kernel = f->program->kernel_of[root->node->id];
        if (kernel >= 0 && !is_in_space(f->program->kernels.items[kernel], root))
            own &= ~(unsigned)AT_SAME_POINT;
        if (f->facts[root->id].is_inlined)
            find_producer(f, root->node, own, latest);
        else if (kernel > latest->kernel)
            *latest = (Producer){kernel, own};
        else if (kernel == latest->kernel)
            latest->ways &= own;
    }
}

static bool is_reduction(const Node *node) {
    return node_prim(node) == P_REDUCE || node_prim(node) == P_ARGMAX;
}

static bool has_begun(const Kernel *kernel, const Node *source) {
    VEC_EACH(member, kernel->members)
        if ((*member)->source == source)
            return true;
    return false;
}

static bool fits_space(const Kernel *kernel, const Node *node) {
    Shape shape = value_shape(is_reduction(node) ? node->operands.items[0] : node_result(node));
    Shape row = kernel_row_shape(kernel);
    if (!is_reduction(node) && shape_same(&shape, &row))
        return true;
    if (kernel->kind != KERNEL_MAP || !shape_same(&shape, &kernel->space))
        return false;
    DimSet inner = is_reduction(node) ? node_dims(node) : kernel->inner;
    bool has_reduction = false;
    VEC_EACH(member, kernel->members)
        has_reduction |= is_reduction(*member);
    /* Elementwise work in the kernel of a full reduction would run on one core. */
    bool is_starved =
        inner == dims_below(shape.rank) && typical(shape_count(&shape)) > LONGEST_LONE_ROW;
    return (!has_reduction || inner == kernel->inner) &&
           (!is_starved || has_begun(kernel, node->source));
}

static Kernel *kernel_to_join(Fusion *f, const Node *node, bool only_to_finish) {
    Producer latest = {-1};
    find_producer(f, node, AT_SAME_POINT | AT_SAME_ADDRESS, &latest);
    if (latest.kernel < 0)
        return NULL;
    Kernel *kernel = f->program->kernels.items[latest.kernel];
    bool has_room = has_begun(kernel, node->source) ||
                    (!only_to_finish && kernel->members.count < MOST_MEMBERS);
    /* While a kernel has no inner dims, its rows may still change. */
    bool fits =
        (latest.ways & AT_SAME_POINT && fits_space(kernel, node)) ||
        (latest.ways & AT_SAME_ADDRESS && kernel->inner &&
         size_same(value_count(node_result(node)), shape_count_in(&kernel->space, ~kernel->inner)));
    bool may_join = has_room && !kernel_is_ordered(kernel) && !kernel->is_for_library && fits;
    if (!may_join ||
        !lowering_decide(f->lowering, &rules[JOIN_KERNEL], node_name(node), node->source))
        return NULL;
    if (is_reduction(node))
        kernel->inner = node_dims(node);
    return kernel;
}

static void add_member(Program *program, Kernel *kernel, const Node *node) {
    VEC_PUSH(program->arena, kernel->members, node);
    program->kernel_of[node->id] = kernel->id;
}

static void add_kernel(Program *program, const Node *node, KernelKind kind, Shape space,
                       DimSet inner) {
    Kernel *kernel = ARENA_NEW(program->arena, Kernel, 1);
    *kernel = (Kernel){.id = program->kernels.count,
                       .kind = kind,
                       .space = space,
                       .inner = inner,
                       .lanes = 1,
                       .vector = 1};
    VEC_PUSH(program->arena, program->kernels, kernel);
    add_member(program, kernel, node);
}

static void start_kernel(Program *program, const Node *node) {
    Shape shape = value_shape(node_result(node));
    Prim prim = node_prim(node);
    if (prim == P_MATMUL) {
        shape.dim[shape.rank] = node->operands.items[0]->shape[shape.rank - 1];
        shape.rank++;
        add_kernel(program, node, KERNEL_PRODUCT, shape, 1U << (shape.rank - 1));
    } else if (prim == P_SCATTER) {
        Shape written = node_index_shape(node);
        add_kernel(program, node, KERNEL_SCATTER_BASE, shape, 0);
        if (shape_count(&written).value > 0)
            add_kernel(program, node, KERNEL_SCATTER, written, node_dims(node));
    } else if (prim == P_SCAN || prim == P_ARGSORT) {
        add_kernel(program, node, prim == P_SCAN ? KERNEL_SCAN : KERNEL_SORT, shape,
                   node_dims(node));
    } else if (is_reduction(node)) {
        add_kernel(program, node, KERNEL_MAP, value_shape(node->operands.items[0]),
                   node_dims(node));
    } else {
        add_kernel(program, node, prim == P_OPAQUE ? KERNEL_OPAQUE : KERNEL_MAP, shape, 0);
    }
}

/* A source op that has begun in a kernel is finished there, before inlining could spread it over
 * its readers. That keeps a softmax whole, and leaves source values in memory for the judge. */
static void place(Fusion *f, const Node *node) {
    bool is_empty = value_count(node_result(node)).value == 0 && node_prim(node) != P_OPAQUE;
    if (is_empty)
        return;
    Kernel *joined = kernel_to_join(f, node, true);
    if (!joined && try_inline(f, node))
        return;
    if (joined || (joined = kernel_to_join(f, node, false))) {
        add_member(f->program, joined, node);
        return;
    }
    start_kernel(f->program, node);
    VEC_LAST(f->program->kernels)->is_for_library = f->facts[node_result(node)->id].is_for_library;
}

static int *minus_ones(Arena *arena, int count) {
    int *numbers = ARENA_NEW(arena, int, count);
    for (int i = 0; i < count; i++)
        numbers[i] = -1;
    return numbers;
}

static bool run(Lowering *lowering) {
    const Graph *graph = lowering->graph;
    Arena scratch = {0}, *arena = &lowering->arena;
    Program *program = lowering->program = ARENA_NEW(arena, Program, 1);
    *program = (Program){graph, arena, minus_ones(arena, graph->nodes.count),
                         minus_ones(arena, graph->values.count)};
    Fusion f = {lowering, program, ARENA_NEW(&scratch, Facts, graph->values.count)};
    const bool *is_live = lowering_live_nodes(lowering, &scratch);
    mark_results(&f, &scratch);
    VEC_EACH(node, graph->nodes)
        if (is_live[(*node)->id] && !is_free(*node))
            count_readers(&f, *node);
    VEC_EACH(node, graph->nodes)
        if (is_live[(*node)->id] && !is_free(*node))
            place(&f, *node);
    program_connect(lowering);
    arena_release(&scratch);
    return true;
}

static const Rule *rule_at(int index) {
    return index < COUNT_OF(rules) ? &rules[index] : NULL;
}

const PassInfo fuse_pass = {run, rule_at, "divides the graph into kernels"};
