/* program_print.c: kernels as text, at whatever stage each has reached. */
#include "format/tg/tg.h"
#include "ir/prim.h"
#include "lower/program.h"

typedef struct Printer {
    Text *out;
    const Program *program;
    const Kernel *kernel;
} Printer;

static void spell_atom(Text *out, const Instr *instr, void *context) {
    (void)context;
    if (instr->kind == I_CONSTANT)
        number_print(out, instr->number, instr->dtype);
    else
        instr_print_name(out, instr);
}

static void spell_size(Text *out, Size size, void *context) {
    (void)context;
    bool is_compound = size.expression && !size_symbol_name(size);
    text_puts(out, is_compound ? "(" : "");
    size_print(out, size);
    text_puts(out, is_compound ? ")" : "");
}

static const IndexSpelling spelling = {spell_atom, spell_size, NULL};

static const char *buffer_name(const Printer *p, int buffer) {
    return value_name(p->program->buffers.items[buffer].value);
}

static void print_place(const Printer *p, int buffer, Index index) {
    text_printf(p->out, "%s[", buffer_name(p, buffer));
    index_print(p->out, index, &spelling);
    text_puts(p->out, "]");
}

static void print_call(const Printer *p, const char *name, const Instr *instr) {
    text_printf(p->out, "%s(", name);
    for (int i = 0; i < COUNT_OF(instr->in) && instr->in[i]; i++) {
        text_puts(p->out, i ? ", " : "");
        spell_atom(p->out, instr->in[i], NULL);
    }
    if (instr->kind <= I_CLAMP)
        index_print(p->out, instr->index, &spelling);
    if (instr->kind <= I_BOUND) {
        text_puts(p->out, ", ");
        size_print(p->out, instr->size);
    }
    text_puts(p->out, ")");
}

static void print_operation(const Printer *p, const Instr *instr) {
    static const char *const calls[I_LOOP] = {
        [I_QUOTIENT] = "quotient", [I_REMAINDER] = "remainder", [I_CLAMP] = "clamp",
        [I_BOUND] = "checked",     [I_CAST] = "cast",           [I_SELECT] = "select",
        [I_TOTAL] = "total",       [I_CHECK] = "check"};
    switch (instr->kind) {
    case I_INDEX:
        index_print(p->out, instr->index, &spelling);
        break;
    case I_SCALAR:
        text_puts(p->out, node_name(instr->node));
        break;
    case I_ACCUMULATOR:
        number_print(p->out, instr->number, instr->dtype);
        break;
    case I_LOAD:
        print_place(p, instr->buffer, instr->index);
        break;
    case I_STORE:
        spell_atom(p->out, instr->in[0], NULL);
        break;
    case I_SORT:
        text_puts(p->out, "order of the row at ");
        print_place(p, instr->keys.buffer, instr->keys.index);
        break;
    default:
        print_call(p, calls[instr->kind] ? calls[instr->kind] : prim_short_name(instr->prim),
                   instr);
    }
}

static void print_loop_header(const Printer *p, const Block *variables, int depth,
                              const char *how) {
    text_printf(p->out, "%*sfor ", 2 * depth, "");
    VEC_EACH(variable, *variables) {
        text_puts(p->out, variable == variables->items ? "" : ", ");
        instr_print_name(p->out, *variable);
        text_puts(p->out, " < ");
        size_print(p->out, (*variable)->size);
    }
    text_printf(p->out, "%s:\n", how);
}

static void print_instr(const Printer *p, const Instr *instr) {
    if (instr_gives_value(instr) || instr->kind == I_ACCUMULATE)
        instr_print_name(p->out, instr->kind == I_ACCUMULATE ? instr->in[0] : instr);
    if (instr_gives_value(instr))
        text_printf(p->out, ": %s", dtype_name(instr->dtype));
    if (instr->kind == I_STORE || instr->kind == I_SORT)
        print_place(p, instr->buffer, instr->index);
    text_puts(p->out, instr->kind == I_CHECK ? "" : " = ");
    if (instr->kind == I_RECALL)
        text_printf(p->out, "recall(v%d)", instr->kept->id);
    else
        print_operation(p, instr);
    text_printf(p->out, "  # %s\n", node_name(instr->node->source));
}

static const char *how_loops_run(const Kernel *kernel) {
    if (kernel->is_split)
        return " in parts";
    return kernel->lanes == 1                                        ? ""
           : kernel->lanes != LANES_AT_LAUNCH && kernel->lanes <= 32 ? " across a warp"
                                                                     : " across a block";
}

static void print_block(const Printer *p, const Block *block, int depth) {
    VEC_EACH(item, *block) {
        const Instr *instr = *item;
        if (instr->kind == I_LOOP) {
            print_loop_header(p, &p->kernel->nest->inner, depth, how_loops_run(p->kernel));
            print_block(p, &instr->body, depth + 1);
        } else if (instr->kind != I_CONSTANT) {
            text_printf(p->out, "%*s", 2 * depth, "");
            print_instr(p, instr);
        }
    }
}

static void print_buffers(const Printer *p, const BufferList *list) {
    VEC_EACH(id, *list) {
        text_printf(p->out, "%s%s", id == list->items ? "" : ", ", buffer_name(p, *id));
        int slot = p->program->buffers.items[*id].slot;
        if (slot != *id)
            text_printf(p->out, " in %s", buffer_name(p, slot));
    }
}

static const char *how_rows_run(const Kernel *kernel) {
    if (kernel->is_across)
        return " side by side";
    if (kernel->tile || kernel->transposed)
        return kernel->is_threaded ? " in tiles across threads" : " in tiles";
    return kernel->is_threaded ? " across threads" : "";
}

void kernel_print(Text *out, const Program *program, const Kernel *kernel) {
    if (kernel->source) {
        text_puts(out, kernel->source);
        return;
    }
    Printer p = {out, program, kernel};
    text_printf(out, "kernel %s(", kernel->name);
    print_buffers(&p, &kernel->reads);
    text_puts(out, ") -> (");
    print_buffers(&p, &kernel->writes);
    text_printf(out, ")%s%s%s", kernel->is_for_library ? " by a library" : "",
                kernel->has_narrow_indices ? " with 32-bit indices" : "",
                kernel->vector > 1 ? " in vectors" : "");
    text_puts(out, ":\n");
    if (kernel->nest) {
        bool has_rows = kernel->nest->rows.count > 0;
        if (has_rows)
            print_loop_header(&p, &kernel->nest->rows, 1, how_rows_run(kernel));
        print_block(&p, &kernel->nest->body, 1 + has_rows);
        return;
    }
    VEC_EACH(node, kernel->nodes) {
        text_puts(out, "  ");
        tg_print_node(out, *node);
        text_puts(out, "\n");
    }
}

static bool is_as_made(const Launch *launch, int place) {
    const Kernel *kernel = launch->kernel;
    return kernel->id == place &&
           launch_same(launch, &(Launch){kernel, kernel->reads, kernel->writes});
}

static void print_patched_launches(Text *out, const Program *program) {
    bool is_patched = program->launches.count != program->kernels.count;
    for (int i = 0; i < program->launches.count; i++)
        is_patched |= !is_as_made(&program->launches.items[i], i);
    for (int i = 0; is_patched && i < program->launches.count; i++) {
        const Launch *launch = &program->launches.items[i];
        Printer p = {out, program, launch->kernel};
        text_printf(out, "%s// launch %s(", i ? "" : "\n", launch->kernel->name);
        print_buffers(&p, &launch->reads);
        text_puts(out, ") -> (");
        print_buffers(&p, &launch->writes);
        text_puts(out, ")\n");
    }
}

void program_print(Text *out, const Program *program) {
    VEC_EACH(kernel, program->kernels) {
        text_puts(out, kernel == program->kernels.items ? "" : "\n");
        kernel_print(out, program, *kernel);
    }
    print_patched_launches(out, program);
    if (program->kernels.count == 0)
        text_puts(out, "// no kernels: every result is an input, a view of one, or empty\n");
}
