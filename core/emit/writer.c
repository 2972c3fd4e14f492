/* writer.c: lines, blocks and plain loops. */
#include "emit/writer.h"

static void indent(Writer *w) {
    for (int level = 0; level < w->depth; level++)
        text_append(w->out, "    ", 4);
}

void write_line(Writer *w, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (*format != '#')
        indent(w);
    text_vprintf(w->out, format, args);
    va_end(args);
    w->depth += str_ends_with(format, "{");
    text_puts(w->out, "\n");
}

void close_blocks(Writer *w, int depth) {
    while (w->depth > depth) {
        w->depth--;
        write_line(w, "}");
    }
}

const char *name_of(Writer *w, const Instr *instr) {
    Text name = {0};
    instr_print_name(&name, instr);
    return text_move_to(&name, &w->scratch);
}

const char *index_type(const Writer *w) {
    return w->kernel->has_narrow_indices ? "int" : "int64_t";
}

void open_loop(Writer *w, const Instr *variable) {
    const char *name = name_of(w, variable);
    write_line(w, "for (%s %s = 0; %s < %s; %s++) {", index_type(w), name, name,
               size_text(w, variable->size), name);
}

void open_loops(Writer *w, const Block *variables, int count) {
    for (int i = 0; i < count; i++)
        open_loop(w, variables->items[i]);
}

static void write_instr(Writer *w, const Instr *instr) {
    const char *node = node_name(instr->node->source);
    if (instr->kind == I_CONSTANT)
        return;
    indent(w);
    if (instr->kind == I_STORE && !instr->is_inner && w->kernel->lanes != 1)
        text_puts(w->out, "if (lane == 0) ");
    write_statement(w, instr);
    text_printf(w->out, " // %s\n", node);
    if (instr->is_kept)
        write_line(w, "kept%d[%s] = v%d; // %s", instr->id, w->place_in_row, instr->id, node);
}

void write_block(Writer *w, const Block *block) {
    VEC_EACH(instr, *block) {
        int depth = w->depth;
        ((*instr)->kind == I_LOOP ? w->write_loop : write_instr)(w, *instr);
        close_blocks(w, depth);
    }
}

void resume_row(Writer *w) {
    for (Instr *const *instr = w->kernel->nest->body.items; (*instr)->kind != I_LOOP; instr++) {
        if ((*instr)->kind == I_ACCUMULATOR)
            write_line(w, "%s v%d = sums[slot];", register_type((*instr)->dtype), (*instr)->id);
        else
            write_instr(w, *instr);
    }
}

void declare_kept(Writer *w, int64_t count) {
    VEC_EACH(instr, w->kernel->nest->all)
        if ((*instr)->is_kept)
            write_line(w, "%s kept%d[%lld];", register_type((*instr)->dtype), (*instr)->id,
                       (long long)count);
}

void write_staging(Writer *w, const char *storage) {
    const Kernel *kernel = w->kernel;
    const Instr *last = VEC_LAST(kernel->nest->rows);
    const char *turned = name_of(w, kernel->transposed), *along = name_of(w, last);
    write_line(w, "%s %s = tile_row, %s = tile_column;", index_type(w), turned, along);
    VEC_EACH(item, kernel->nest->body) {
        const Instr *load = *item;
        if (!access_is_transposed(kernel, load, kernel->transposed))
            continue;
        write_line(w, "%s%s stage%d[TG_SIDE][TG_SIDE + 1];", storage, memory_type(load->dtype),
                   load->id);
        write_line(w, "TG_STAGE(stage%d, %s, %s, %s - %s, %s - %s); // %s", load->id,
                   address_text(w, load), size_text(w, index_factor(load->index, last)),
                   size_text(w, last->size), along, size_text(w, kernel->transposed->size), turned,
                   node_name(load->node->source));
    }
}
