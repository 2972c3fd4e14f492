/* kernel_loops.c: the loop nest of each kind of kernel. */
#include "ir/prim.h"
#include "lower/elements.h"

#include <math.h>

typedef struct Loops {
    NestBuilder b;
    Point point; /* the loop variables, for each dim of the space */
    int rank;
} Loops;

static void add_variables(Loops *l) {
    const Kernel *kernel = l->b.kernel;
    Nest *nest = l->b.nest;
    for (int dim = 0; dim < l->rank; dim++) {
        Size size = kernel->space.dim[dim];
        bool is_inner = dims_have(kernel->inner, dim);
        if (size.value == 1 || (is_inner && kernel->kind == KERNEL_SORT))
            continue;
        Instr *variable = nest_new(&l->b, (Instr){I_VARIABLE, .dtype = I64, .is_inner = is_inner,
                                                  .size = size, .range = range_below(size)});
        VEC_PUSH(l->b.arena, *(is_inner ? &nest->inner : &nest->rows), variable);
        l->point.at[dim] = index_of(l->b.arena, variable);
    }
}

static Instr *operand_here(Loops *l, const Node *node, int index, int part) {
    return element_of(&l->b, node->operands.items[index], &l->point, l->rank, part);
}

static Index address_here(Loops *l, const Value *member) {
    return point_address(&l->b, member, &l->point, member->rank);
}

static void store(Loops *l, const Value *root, Index address, int part, Instr *element) {
    nest_add(&l->b, (Instr){I_STORE, .dtype = element->dtype, .is_inner = true, .in = {element},
                            .buffer = l->b.program->buffer_of[root->id],
                            .index = buffer_address(&l->b, root, address, part)});
}

static Number start_of(Prim combiner, DType dtype) {
    if (combiner == P_ADD || combiner == P_MUL)
        return number_int(combiner == P_MUL);
    if (dtype_is_float(dtype))
        return number_float(combiner == P_MAX ? -INFINITY : INFINITY);
    return number_in_dtype(dtype, combiner == P_MAX ? dtypes[dtype].min : largest_integer(dtype));
}

static Instr *open_accumulation(Loops *l, Prim combiner, DType dtype) {
    Instr *accumulator =
        nest_add(&l->b, (Instr){I_ACCUMULATOR, .dtype = dtype, .prim = combiner,
                                .number = number_cast(start_of(combiner, dtype), dtype)});
    nest_open_loop(&l->b);
    return accumulator;
}

static void accumulate(Loops *l, Instr *accumulator, Instr *element) {
    nest_add(&l->b, (Instr){I_ACCUMULATE, .is_inner = true, .prim = accumulator->prim,
                            .in = {accumulator, element}});
}

static Instr *close_accumulation(Loops *l, Instr *accumulator, Instr *element) {
    accumulate(l, accumulator, element);
    nest_close_loop(&l->b);
    return nest_add(&l->b, (Instr){I_TOTAL, .dtype = accumulator->dtype, .in = {accumulator}});
}

static Instr *reduce(Loops *l, const Node *node, Prim combiner) {
    Instr *accumulator = open_accumulation(l, combiner, node->operands.items[0]->dtype);
    return close_accumulation(l, accumulator, operand_here(l, node, 0, 0));
}

/* Finds the largest element, and then the first place that holds it. */
static Instr *argmax(Loops *l, const Node *node) {
    NestBuilder *b = &l->b;
    Instr *largest = reduce(l, node, P_MAX), *first = open_accumulation(l, P_MIN, I64);
    Instr *element = operand_here(l, node, 0, 0);
    Instr *is_largest = add_apply(b, P_EQ, element, largest);
    if (dtype_is_float(element->dtype))
        is_largest = add_apply(b, P_OR, is_largest, add_apply(b, P_ISNAN, element, NULL));
    Instr *place = add_index(b, l->point.at[node->args[1].size.value]);
    return close_accumulation(
        l, first, add_select(b, is_largest, place, add_constant(b, first->number, I64)));
}

static Instr *product(Loops *l, const Node *node) {
    int rank = l->rank - 1;
    DType dtype = node_result(node)->dtype;
    Instr *sum = open_accumulation(l, P_ADD, dtype), *factors[2];
    for (int i = 0; i < 2; i++) {
        Point point = l->point;
        point.at[rank - 1 - i] = l->point.at[rank];
        factors[i] =
            add_cast(&l->b, element_of(&l->b, node->operands.items[i], &point, rank, 0), dtype);
    }
    return close_accumulation(l, sum, add_apply(&l->b, P_MUL, factors[0], factors[1]));
}

/* NULL for a member that is elementwise. */
static Instr *row_value(Loops *l, const Node *node) {
    Prim prim = node_prim(node);
    if (prim != P_REDUCE && prim != P_MATMUL)
        return prim == P_ARGMAX ? argmax(l, node) : NULL;
    Prim combiner = prim == P_REDUCE ? node_combiner(node) : P_ADD;
    DType dtype = node_result(node)->dtype;
    if (block_trip_count(&l->b.nest->inner).value == 0)
        return add_constant(&l->b, start_of(combiner, dtype), dtype);
    return prim == P_REDUCE ? reduce(l, node, combiner) : product(l, node);
}

static Index row_number(Loops *l) {
    const Kernel *kernel = l->b.kernel;
    Index number = index_constant(size_of(0));
    for (int dim = 0; dim < l->rank; dim++)
        if (!dims_have(kernel->inner, dim))
            number = index_add(l->b.arena, l->point.at[dim], number, kernel->space.dim[dim]);
    return number;
}

static void store_members(Loops *l, bool per_row) {
    const Kernel *kernel = l->b.kernel;
    VEC_EACH(write, kernel->writes) {
        const Value *member = l->b.program->buffers.items[*write].value;
        if (kernel_has_one_per_row(kernel, member) != per_row)
            continue;
        if (!per_row && !l->b.loop)
            nest_open_loop(&l->b);
        l->b.node = member->node;
        Index address = per_row ? row_number(l) : address_here(l, member);
        for (int part = 0; part < dtype_parts(member->dtype); part++)
            store(l, member, address, part, element_computed(&l->b, member, address, part));
    }
    nest_close_loop(&l->b);
}

static void build_map(Loops *l) {
    VEC_EACH(member, l->b.kernel->members) {
        l->b.node = *member;
        Instr *value = row_value(l, *member);
        if (value)
            element_set_row_value(&l->b, node_result(*member), value);
    }
    store_members(l, true);
    store_members(l, false);
}

static void build_scan(Loops *l, const Node *node) {
    const Value *result = node_result(node);
    Instr *running = open_accumulation(l, node_combiner(node), result->dtype);
    accumulate(l, running, operand_here(l, node, 0, 0));
    store(l, result, address_here(l, result), 0,
          nest_add(&l->b,
                   (Instr){I_CAST, .dtype = result->dtype, .is_inner = true, .in = {running}}));
    nest_close_loop(&l->b);
}

static void build_sort(Loops *l, const Node *node) {
    const Value *keys = node->operands.items[0], *result = node_result(node);
    const int *buffer_of = l->b.program->buffer_of;
    int dim = (int)node->args[2].size.value;
    nest_add(&l->b,
             (Instr){I_SORT, .buffer = buffer_of[result->id], .index = address_here(l, result),
                     .size = keys->shape[dim],
                     .keys = {buffer_of[keys->root->id], address_here(l, keys), keys->strides[dim],
                              result->strides[dim], keys->dtype, node->args[1].flag}});
}

static void build_scatter_base(Loops *l, const Node *node) {
    const Value *result = node_result(node);
    for (int part = 0; part < dtype_parts(result->dtype); part++)
        store(l, result, address_here(l, result), part, operand_here(l, node, 0, part));
}

static void build_scatter(Loops *l, const Node *node) {
    NestBuilder *b = &l->b;
    const Value *result = node_result(node);
    Prim combiner = node_combiner(node);
    nest_open_loop(b);
    Point target = element_indices(b, node, &l->point, l->rank);
    Index address = point_address(b, result, &target, result->rank);
    for (int part = 0; part < dtype_parts(result->dtype); part++) {
        Instr *element = operand_here(l, node, node->operands.count - 1, part);
        if (combiner != P_COPY) {
            Instr *old =
                nest_add(b, (Instr){I_LOAD, .dtype = result->dtype, .is_inner = true,
                                    .buffer = b->program->buffer_of[result->id], .index = address});
            element = add_apply(b, combiner, old, element);
        }
        store(l, result, address, part, element);
    }
    nest_close_loop(b);
}

static void mark_used(const Instr *instr, bool *is_used) {
    for (int i = 0; i < COUNT_OF(instr->in); i++)
        if (instr->in[i])
            is_used[instr->in[i]->id] = true;
    for (int i = 0; i < instr->index.count; i++)
        is_used[instr->index.terms[i].atom->id] = true;
}

/* Taking an address apart makes an index for every dim, and most have no reader. */
static void drop_unused(Block *block, bool *is_used) {
    for (int i = block->count - 1; i >= 0; i--) {
        Instr *instr = block->items[i];
        is_used[instr->id] |= !instr_gives_value(instr) || instr->kind == I_BOUND;
        if (instr->kind == I_LOOP)
            drop_unused(&instr->body, is_used);
        if (is_used[instr->id])
            mark_used(instr, is_used);
        else
            instr->index = (Index){0};
    }
    int kept = 0;
    VEC_EACH(instr, *block)
        if (is_used[(*instr)->id])
            block->items[kept++] = *instr;
    block->count = kept;
}

void kernel_build_loops(const Program *program, Kernel *kernel) {
    static void (*const builders[])(Loops *, const Node *) = {
        [KERNEL_SCAN] = build_scan,
        [KERNEL_SORT] = build_sort,
        [KERNEL_SCATTER_BASE] = build_scatter_base,
        [KERNEL_SCATTER] = build_scatter,
    };
    if (kernel->nest || kernel->kind == KERNEL_OPAQUE)
        return;
    kernel->nest = ARENA_NEW(program->arena, Nest, 1);
    const Node *first = kernel->members.items[0];
    Loops l = {{program, kernel, program->arena, kernel->nest, .node = first},
               .rank = kernel->space.rank};
    add_variables(&l);
    if (kernel_is_ordered(kernel))
        builders[kernel->kind](&l, first);
    else
        build_map(&l);
    drop_unused(&kernel->nest->body, ARENA_NEW(&l.b.scratch, bool, kernel->nest->all.count));
    arena_release(&l.b.scratch);
}
