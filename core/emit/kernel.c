/* kernel.c: a kernel's function and loops, which is where C and CUDA differ. */
#include "emit/writer.h"

static void begin_line(Writer *w) {
    text_printf(w->out, "%*s", 4 * w->depth, "");
}

static void open_block(Writer *w) {
    text_puts(w->out, " {\n");
    w->depth++;
}

static void close_blocks(Writer *w, int depth) {
    while (w->depth > depth) {
        w->depth--;
        begin_line(w);
        text_puts(w->out, "}\n");
    }
}

static void open_nested_loops(Writer *w, const Block *variables) {
    VEC_EACH(variable, *variables) {
        Text name = {0};
        instr_print_name(&name, *variable);
        begin_line(w);
        text_printf(w->out, "for (int64_t %s = 0; %s < ", name.chars, name.chars);
        write_size(w, (*variable)->size);
        text_printf(w->out, "; %s++)", name.chars);
        open_block(w);
        text_free(&name);
    }
}

/* One strided loop over all the variables together, which are then taken from its counter. */
static void open_shared_loop(Writer *w, const Block *variables, const char *counter,
                             const char *first, const char *step) {
    begin_line(w);
    text_printf(w->out, "for (int64_t %s = %s; %s < ", counter, first, counter);
    write_size(w, block_trip_count(variables));
    text_printf(w->out, "; %s += %s)", counter, step);
    open_block(w);
    for (int i = 0; i < variables->count; i++) {
        Block faster = {variables->items + i + 1, variables->count - i - 1};
        begin_line(w);
        text_puts(w->out, "int64_t ");
        instr_print_name(w->out, variables->items[i]);
        text_printf(w->out, " = %s%s", counter, faster.count ? " / " : "");
        if (faster.count)
            write_size(w, block_trip_count(&faster));
        text_puts(w->out, i ? " % " : "");
        if (i)
            write_size(w, variables->items[i]->size);
        text_puts(w->out, ";\n");
    }
}

static void write_block(Writer *w, const Block *block) {
    const Kernel *kernel = w->kernel;
    VEC_EACH(item, *block) {
        const Instr *instr = *item;
        int depth = w->depth;
        if (instr->kind == I_LOOP) {
            if (kernel->lanes > 1)
                open_shared_loop(w, &kernel->nest->inner, "column", "lane",
                                 arena_printf(&w->scratch, "%d", kernel->lanes));
            else
                open_nested_loops(w, &kernel->nest->inner);
            write_block(w, &instr->body);
            close_blocks(w, depth);
        } else if (instr->kind != I_CONSTANT) {
            begin_line(w);
            if (instr->kind == I_STORE && !instr->is_inner && kernel->lanes > 1)
                text_puts(w->out, "if (lane == 0) ");
            write_statement(w, instr);
            text_printf(w->out, " // %s\n", node_name(instr->node->source));
        }
    }
}

static void write_line(Writer *w, const char *line) {
    begin_line(w);
    text_printf(w->out, "%s\n", line);
}

static void spread_over_threads(Writer *w) {
    Size work = shape_count(&w->kernel->space);
    text_printf(w->out, "#pragma omp parallel for collapse(%d)", w->kernel->nest->rows.count);
    if (work.expression) {
        text_puts(w->out, " if (");
        write_size(w, work);
        text_printf(w->out, " >= %d)", LEAST_THREADED_WORK);
    }
    text_puts(w->out, "\n");
}

/* Opens a loop over the rows of a tile, and writes `start` in it with the row's sum so far. */
static void open_tile_row(Writer *w, const Block *start) {
    begin_line(w);
    text_puts(w->out, "for (int64_t slot = 0; slot < width; slot++)");
    open_block(w);
    write_line(w, arena_printf(&w->scratch, "int64_t i%d = tile + slot;",
                               VEC_LAST(w->kernel->nest->rows)->id));
    VEC_EACH(instr, *start) {
        if ((*instr)->kind == I_ACCUMULATOR)
            write_line(w, arena_printf(&w->scratch, "%s v%d = sums[slot];",
                                       register_type((*instr)->dtype), (*instr)->id));
        else
            write_block(w, &(Block){instr, 1});
    }
}

/* The tiles are outermost, so that what one reads stays in the cache for all the other rows. */
static void open_tiles(Writer *w) {
    const Block *rows = &w->kernel->nest->rows;
    begin_line(w);
    text_puts(w->out, "for (int64_t tile = 0; tile < ");
    write_size(w, VEC_LAST(*rows)->size);
    text_printf(w->out, "; tile += %d)", w->kernel->tile);
    open_block(w);
    open_nested_loops(w, &(Block){rows->items, rows->count - 1});
    begin_line(w);
    text_printf(w->out, "int64_t width = tg_min(%d, ", w->kernel->tile);
    write_size(w, VEC_LAST(*rows)->size);
    text_puts(w->out, " - tile);\n");
}

static void write_tiled_product(Writer *w) {
    const Block *body = &w->kernel->nest->body;
    Block before = {body->items};
    while (body->items[before.count]->kind != I_LOOP)
        before.count++;
    const Block *loop = &body->items[before.count]->body;
    const Instr *sum = VEC_LAST(*loop)->in[0];
    open_tiles(w);
    int depth = w->depth;
    write_line(w, arena_printf(&w->scratch, "%s sums[%d] = {0};", register_type(sum->dtype),
                               w->kernel->tile));
    open_nested_loops(w, &w->kernel->nest->inner);
    text_puts(w->out, "#pragma omp simd\n");
    open_tile_row(w, &before);
    write_block(w, loop);
    write_line(w, arena_printf(&w->scratch, "sums[slot] = v%d;", sum->id));
    close_blocks(w, depth);
    open_tile_row(w, &before);
    write_block(w, &(Block){body->items + before.count + 1, body->count - before.count - 1});
}

static void write_body(Writer *w) {
    const Kernel *kernel = w->kernel;
    const Block *rows = &kernel->nest->rows;
    if (w->device == DEVICE_CUDA) {
        if (kernel->lanes > 1)
            text_printf(w->out, "    int lane = threadIdx.x %% %d;\n", kernel->lanes);
        open_shared_loop(w, rows, "row",
                         arena_printf(&w->scratch, "tg_first_row(%d)", kernel->lanes),
                         arena_printf(&w->scratch, "tg_row_step(%d)", kernel->lanes));
    } else if (kernel->is_threaded) {
        spread_over_threads(w);
    }
    if (w->device == DEVICE_CPU && !kernel->tile)
        open_nested_loops(w, rows);
    if (kernel->tile)
        write_tiled_product(w);
    else
        write_block(w, &kernel->nest->body);
    close_blocks(w, 0);
}

typedef struct Declaration {
    const char *type, *name, *member, *remark;
} Declaration;

typedef VEC(Declaration) Declarations;

static void declare_buffers(Writer *w, Declarations *all, const BufferList *list, bool is_read) {
    for (int i = 0; i < list->count; i++) {
        const Value *value = w->program->buffers.items[list->items[i]].value;
        Text remark = {0};
        text_printf(&remark, "%s: ", value_name(value));
        value_print_type(&remark, value);
        VEC_PUSH(&w->scratch, *all,
                 (Declaration){arena_printf(&w->scratch, "%s%s *%s", is_read ? "const " : "",
                                            memory_type(value->dtype),
                                            w->device == DEVICE_CUDA ? "__restrict__" : "restrict"),
                               arena_printf(&w->scratch, is_read ? "in%d" : "out%d", i), "buffer",
                               text_move_to(&remark, &w->scratch)});
    }
}

static void declare_params(Writer *w, Declarations *all) {
    for (int i = 0; i < w->params.count; i++) {
        const NamedParam *param = &w->params.items[i];
        Number number = param->scalar ? param->scalar->number : number_int(param->size.value);
        DType dtype = number.kind == KIND_FLOAT ? F64 : I64;
        Text remark = {0};
        if (param->scalar)
            text_puts(&remark, node_name(param->scalar->node));
        else
            size_print(&remark, param->size);
        VEC_PUSH(w->program->arena, w->kernel->params, (KernelParam){dtype, number});
        VEC_PUSH(&w->scratch, *all,
                 (Declaration){register_type(dtype), arena_printf(&w->scratch, "p%d", i),
                               dtype_name(dtype), text_move_to(&remark, &w->scratch)});
    }
}

static void write_header(Writer *w) {
    const Kernel *kernel = w->kernel;
    Declarations all = {0};
    declare_buffers(w, &all, &kernel->reads, true);
    declare_buffers(w, &all, &kernel->writes, false);
    declare_params(w, &all);
    if (kernel->nest->checks.count)
        VEC_PUSH(&w->scratch, all,
                 (Declaration){"int32_t", "*failure", "buffer", "the failed check"});
    if (kernel->kind == KERNEL_SORT)
        text_printf(w->out, "TG_DEFINE_ARGSORT(%s_argsort, %s)\n", kernel->name,
                    memory_type(kernel->members.items[0]->operands.items[0]->dtype));
    bool is_cuda = w->device == DEVICE_CUDA;
    text_printf(w->out,
                is_cuda ? "extern \"C\" __global__ void %s(\n"
                        : "void %s(const tg_argument *args) {\n",
                kernel->name);
    for (int i = 0; i < all.count; i++) {
        const Declaration *one = &all.items[i];
        text_printf(w->out, "    %s %s", one->type, one->name);
        if (is_cuda)
            text_puts(w->out, i + 1 < all.count ? "," : "");
        else
            text_printf(w->out, " = args[%d].%s;", i, one->member);
        text_printf(w->out, " // %s\n", one->remark);
    }
    text_puts(w->out, is_cuda ? ") {\n" : "");
}

/* The body comes first, since writing it finds the params. */
void write_kernel(const Program *program, Kernel *kernel, Device device) {
    Text body = {0}, whole = {0};
    Writer w = {&body, program, kernel, device, .depth = 1};
    write_body(&w);
    w.out = &whole;
    write_header(&w);
    text_append(&whole, body.chars, body.length);
    kernel->source = text_move_to(&whole, program->arena);
    text_free(&body);
    arena_release(&w.scratch);
}
