/* program.c: what follows from a division into kernels: their buffers, nodes and names. */
#include "lower/program.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPS_IN_NAME = 3, LONGEST_NAME = 48 };

Shape kernel_row_shape(const Kernel *kernel) {
    return (kernel->kind == KERNEL_PRODUCT ? shape_without : shape_with_ones)(&kernel->space,
                                                                              kernel->inner);
}

bool kernel_has_one_per_row(const Kernel *kernel, const Value *member) {
    return value_count(member).value == shape_count_in(&kernel->space, ~kernel->inner).value;
}

bool kernel_computes(const Kernel *kernel, const Node *source) {
    VEC_EACH(own, kernel->sources)
        if (*own == source)
            return true;
    return false;
}

int buffer_place(const BufferList *list, int buffer) {
    for (int place = 0; place < list->count; place++)
        if (list->items[place] == buffer)
            return place;
    return -1;
}

int64_t buffer_bytes(const Buffer *buffer) {
    return value_count(buffer->value).value * dtypes[buffer->value->dtype].bytes;
}

static Buffer *buffer_for(Program *program, const Value *root) {
    int *id = &program->buffer_of[root->id];
    if (*id < 0) {
        *id = program->buffers.count;
        VEC_PUSH(program->arena, program->buffers, (Buffer){root, -1, -1, -1, .slot = *id});
    }
    return &program->buffers.items[*id];
}

typedef struct Tracer {
    Program *program;
    Kernel *kernel;
    int *seen_by; /* by node id: one more than the last kernel that met it */
} Tracer;

static void add_read(Tracer *t, const Value *root) {
    Buffer *buffer = buffer_for(t->program, root);
    if (buffer->last_reader != t->kernel->id)
        VEC_PUSH(t->program->arena, t->kernel->reads, t->program->buffer_of[root->id]);
    buffer->last_reader = t->kernel->id;
}

static bool add_node(Tracer *t, const Node *node) {
    if (t->seen_by[node->id] == t->kernel->id + 1)
        return false;
    t->seen_by[node->id] = t->kernel->id + 1;
    VEC_PUSH(t->program->arena, t->kernel->nodes, node);
    return true;
}

static void trace(Tracer *t, const Node *node);

static void trace_operand(Tracer *t, const Value *operand) {
    for (const Value *view = operand;
         value_is_view(view) && !view->node->input && add_node(t, view->node);)
        view = view->node->operands.items[0];
    const Value *root = operand->root;
    int maker = t->program->kernel_of[root->node->id];
    bool is_opaque = t->kernel->kind == KERNEL_OPAQUE;
    if (!is_opaque && (is_passed_by_value(root) || value_count(operand).value == 0))
        return;
    if (is_opaque || root->node->input || (maker >= 0 && maker != t->kernel->id))
        add_read(t, root);
    else
        trace(t, root->node);
}

static void trace(Tracer *t, const Node *node) {
    if (!add_node(t, node))
        return;
    bool is_own_scatter = node_prim(node) == P_SCATTER;
    for (int i = 0; i < node->operands.count; i++)
        if (!is_own_scatter || (i == 0) == (t->kernel->kind == KERNEL_SCATTER_BASE))
            trace_operand(t, node->operands.items[i]);
}

static int compare_nodes(const void *a, const void *b) {
    return (*(const Node *const *)a)->id - (*(const Node *const *)b)->id;
}

static void list_sources(Arena *arena, Kernel *kernel) {
    qsort(kernel->nodes.items, (size_t)kernel->nodes.count, sizeof(Node *), compare_nodes);
    VEC_EACH(node, kernel->nodes)
        VEC_PUSH(arena, kernel->sources, (*node)->source);
    qsort(kernel->sources.items, (size_t)kernel->sources.count, sizeof(Node *), compare_nodes);
    int count = 0;
    VEC_EACH(source, kernel->sources)
        if (count == 0 || kernel->sources.items[count - 1] != *source)
            kernel->sources.items[count++] = *source;
    kernel->sources.count = count;
}

/* After its last few source ops that are neither views nor constants. */
static const char *kernel_name(Arena *arena, const Kernel *kernel) {
    const char *ops[MOST_OPS_IN_NAME];
    int count = 0;
    for (int i = kernel->sources.count - 1; i >= 0 && count < MOST_OPS_IN_NAME; i--) {
        const Op *op = kernel->sources.items[i]->op;
        const char *name = op->name + strspn(op->name, "_");
        bool is_telling = !(op->flags & OP_VIEW) && kernel->sources.items[i]->operands.count > 0;
        if ((is_telling || (i == 0 && count == 0)) &&
            (count == 0 || !str_equal(ops[count - 1], name)))
            ops[count++] = name;
    }
    Text name = {0};
    text_printf(&name, "k%d", kernel->id);
    while (count-- > 0)
        text_printf(&name, "_%s", ops[count]);
    text_truncate(&name, LONGEST_NAME);
    for (char *c = name.chars; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '_';
    return text_move_to(&name, arena);
}

static void add_result_buffers(Lowering *lowering, Arena *scratch) {
    Program *program = lowering->program;
    const bool *is_kept = lowering_kept_values(lowering, scratch);
    VEC_EACH(value, program->graph->values)
        if (is_kept[(*value)->id])
            buffer_for(program, (*value)->root);
    VEC_EACH(output, program->graph->outputs)
        if (*output)
            buffer_for(program, (*output)->root)->is_result = true;
    VEC_EACH(update, program->graph->updates)
        buffer_for(program, update->contents->root)->is_result = true;
}

static void list_writes(Program *program, Kernel *kernel) {
    VEC_EACH(member, kernel->members) {
        VEC_EACH(result, (*member)->results) {
            if (program->buffer_of[(*result)->id] < 0 && !kernel_is_ordered(kernel))
                continue;
            Buffer *buffer = buffer_for(program, *result);
            buffer->first_writer = buffer->first_writer < 0 ? kernel->id : buffer->first_writer;
            buffer->last_writer = kernel->id;
            VEC_PUSH(program->arena, kernel->writes, program->buffer_of[(*result)->id]);
        }
    }
}

void program_connect(Lowering *lowering) {
    Program *program = lowering->program;
    ScopedArena scratch = {0};
    Tracer tracer = {program, NULL, ARENA_NEW(&scratch, int, program->graph->nodes.count)};
    VEC_EACH(kernel, program->kernels) {
        tracer.kernel = *kernel;
        VEC_EACH(member, (*kernel)->members)
            trace(&tracer, *member);
        list_sources(program->arena, *kernel);
        (*kernel)->name = kernel_name(program->arena, *kernel);
    }
    add_result_buffers(lowering, &scratch);
    VEC_EACH(kernel, program->kernels)
        list_writes(program, *kernel);
    program_list_launches(program);
}

static bool verify_reads(const Program *program, const Kernel *kernel, const int *holder, Diag *d) {
    VEC_EACH(read, kernel->reads) {
        const Buffer *buffer = &program->buffers.items[*read];
        if (buffer->value->node->input || buffer_bytes(buffer) == 0)
            continue;
        if (buffer->last_writer < 0 || buffer->last_writer >= kernel->id)
            return diag_fail(d, "%s reads '%s' before it is written", kernel->name,
                             value_name(buffer->value));
        if (holder[buffer->slot] != *read)
            return diag_fail(d, "%s reads '%s' after its memory went to another buffer",
                             kernel->name, value_name(buffer->value));
    }
    return true;
}

static bool verify_order(const Block *block, bool *is_defined, Diag *d) {
    VEC_EACH(item, *block) {
        const Instr *instr = *item;
        for (int i = 0; i < COUNT_OF(instr->in); i++)
            if (instr->in[i] && !is_defined[instr->in[i]->id])
                return diag_fail(d, "v%d is used outside its scope", instr->in[i]->id);
        if (instr->kind == I_LOOP) {
            if (!verify_order(&instr->body, is_defined, d))
                return false;
            VEC_EACH(local, instr->body)
                is_defined[(*local)->id] = false;
        }
        is_defined[instr->id] = true;
    }
    return true;
}

bool program_verify(const Program *program, Diag *d) {
    ScopedArena scratch = {0};
    int *holder = ARENA_NEW(&scratch, int, program->buffers.count);
    bool ok = true;
    for (int id = 0; ok && id < program->kernels.count; id++) {
        const Kernel *kernel = program->kernels.items[id];
        VEC_EACH(write, kernel->writes)
            holder[program->buffers.items[*write].slot] = *write;
        ok = verify_reads(program, kernel, holder, d) &&
             (!kernel->nest || verify_order(&kernel->nest->body,
                                            ARENA_NEW(&scratch, bool, kernel->nest->all.count), d));
    }
    return ok;
}
