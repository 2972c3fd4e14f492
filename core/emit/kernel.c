/* kernel.c: a kernel's function and its arguments. */
#include "emit/writer.h"
#include "lower/geometry.h"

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
    if (kernel->is_for_library)
        text_printf(w->out, "// %s does this product, unless this text is patched or debugged.\n",
                    is_cuda ? "cuBLAS" : "OpenBLAS");
    bool has_wide_blocks =
        is_cuda && (kernel->lanes == LANES_AT_LAUNCH || kernel->lanes > BLOCK_THREADS);
    text_printf(w->out,
                is_cuda ? "extern \"C\" __global__ void %s%s(\n"
                        : "void %s%s(const tg_argument *args) {\n",
                has_wide_blocks ? "TG_WIDE_BLOCKS " : "", kernel->name);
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
    (device == DEVICE_CUDA ? write_cuda_loops : write_cpu_loops)(&w);
    close_blocks(&w, 0);
    w.out = &whole;
    write_header(&w);
    text_append(&whole, body.chars, body.length);
    kernel->source = text_move_to(&whole, program->arena);
    text_free(&body);
    arena_release(&w.scratch);
}
