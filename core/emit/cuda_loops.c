/* cuda_loops.c: a kernel's loops in CUDA, over the threads that geometry.h launches. */
#include "emit/writer.h"

#include "lower/geometry.h"

/* One digit of a counter that runs over several loops at once. */
typedef struct Digit {
    const char *name, *count;
} Digit;

typedef VEC(Digit) Digits;

static Digits digits_of(Writer *w, const Block *variables) {
    Digits digits = {0};
    VEC_EACH(variable, *variables)
        VEC_PUSH(&w->scratch, digits,
                 (Digit){name_of(w, *variable), size_text(w, (*variable)->size)});
    return digits;
}

static const char *product_from(Writer *w, const Digits *digits, int first) {
    const char *text = first < digits->count ? digits->items[first].count : "1";
    for (int i = first + 1; i < digits->count; i++)
        text = arena_printf(&w->scratch, "%s * %s", text, digits->items[i].count);
    return first + 1 < digits->count ? arena_printf(&w->scratch, "((%s)%s)", index_type(w), text)
                                     : text;
}

static void take_apart(Writer *w, const Digits *digits, const char *counter) {
    for (int i = 0; i < digits->count; i++) {
        bool is_last = i + 1 == digits->count;
        write_line(w, "%s %s = %s%s%s%s%s;", index_type(w), digits->items[i].name, counter,
                   is_last ? "" : " / ", is_last ? "" : product_from(w, digits, i + 1),
                   i ? " % " : "", i ? digits->items[i].count : "");
    }
}

static void open_strided(Writer *w, const Digits *digits, const char *counter, const char *first,
                         const char *step) {
    write_line(w, "for (%s %s = %s; %s < %s; %s += %s) {", index_type(w), counter, first, counter,
               product_from(w, digits, 0), counter, step);
    take_apart(w, digits, counter);
}

static void require_multiple(Writer *w, Text *condition, Size size) {
    Size quotient;
    if (!size_divide_exactly(size, size_of(w->kernel->vector), &quotient))
        text_printf(condition, "%s%s %% %d == 0", condition->length ? " && " : "",
                    size_text(w, size), w->kernel->vector);
}

/* Chunks are packed if every access to one starts at a multiple of its length. Gives whether all of
 * them are known to be packed and full. */
static bool declare_chunks(Writer *w) {
    const Instr *last = VEC_LAST(*kernel_innermost(w->kernel));
    Block accesses = kernel_accesses(w->kernel, &w->scratch);
    ScopedText condition = {0};
    VEC_EACH(access, accesses) {
        Index index = (*access)->index;
        for (int i = 0; access_is_contiguous(w->kernel, *access) && i <= index.count; i++)
            if (i == index.count || index.terms[i].atom != last)
                require_multiple(w, &condition,
                                 i < index.count ? index.terms[i].factor : index.offset);
    }
    const char *size = size_text(w, last->size);
    int vector = w->kernel->vector;
    write_line(w, "const bool is_packed = %s;", condition.length ? condition.chars : "true");
    if (w->kernel->transposed) {
        write_line(w, "const int gap = is_packed ? 1 : TG_SIDE / %d;", vector);
    } else {
        write_line(w, "const int gap = tg_gap<%d>(is_packed, %s);", vector, size);
        write_line(w, "const %s chunks = tg_chunks<%d>(gap, %s);", index_type(w), vector, size);
    }
    require_multiple(w, &condition, last->size);
    return condition.length == 0 && !w->kernel->transposed;
}

static bool is_read_once(const Writer *w, const Instr *load) {
    const Value *whole = w->program->buffers.items[load->buffer].value;
    return kernel_loop_count(w->kernel) == 1 &&
           size_same(value_count(whole), shape_count(&w->kernel->space));
}

static void move_packs(Writer *w, const Block *block, bool are_done) {
    VEC_EACH(item, *block) {
        const Instr *access = *item;
        const char *node = node_name(access->node->source);
        if (!access_is_contiguous(w->kernel, access))
            continue;
        if (access->kind == I_STORE && are_done)
            write_line(w, "tg_store(%s, pack%d, is_packed, gap, left); // %s",
                       address_text(w, access), access->id, node);
        else if (access->kind == I_STORE)
            write_line(w, "tg_pack<%s, %d> pack%d;", memory_type(access->dtype), w->kernel->vector,
                       access->id);
        else if (!are_done)
            write_line(w, "auto pack%d = tg_load%s<%d>(%s, is_packed, gap, left); // %s",
                       access->id, is_read_once(w, access) ? "_once" : "", w->kernel->vector,
                       address_text(w, access), node);
    }
}

/* The block for each element of the chunk whose number is in `chunk`, counted from `start`. */
static void write_chunk(Writer *w, const Block *block, const char *start) {
    const Instr *last = VEC_LAST(*kernel_innermost(w->kernel));
    const char *name = name_of(w, last), *type = index_type(w);
    int vector = w->kernel->vector, depth = w->depth;
    write_line(w, "%s first = %stg_first<%d>(chunk, gap), %s = first;", type, start, vector, name);
    if (w->has_whole_chunks)
        write_line(w, "const int left = %d;", vector);
    else
        write_line(w, "%s left = %s - first;", type, size_text(w, last->size));
    move_packs(w, block, false);
    write_line(w, "#pragma unroll");
    write_line(w, "for (int slot = 0; slot < %d; slot++) if (slot * gap < left) {", vector);
    write_line(w, "%s %s = first + slot * gap;", type, name);
    w->is_in_chunk = true;
    write_block(w, block);
    w->is_in_chunk = false;
    close_blocks(w, depth);
    move_packs(w, block, true);
}

static Digits innermost_digits(Writer *w) {
    Digits digits = digits_of(w, kernel_innermost(w->kernel));
    if (w->kernel->vector > 1)
        VEC_LAST(digits) = (Digit){"chunk", "chunks"};
    return digits;
}

static void write_elements(Writer *w, const Block *block) {
    if (w->kernel->vector > 1)
        write_chunk(w, block, "");
    else
        write_block(w, block);
}

/* NVRTC overlaps the loads of a loop only if it can count the turns, and in 64 bits it does not. */
static void open_counted(Writer *w, const Digits *digits) {
    write_line(w, "#pragma unroll 16");
    write_line(w, "for (int64_t turn = 0, turns = team::turns(%s); turn < turns; turn++) {",
               product_from(w, digits, 0));
    write_line(w, "int64_t column = lane + turn * team::lanes();");
    take_apart(w, digits, "column");
}

/* Neighbouring threads pool their rows, so that each can load a whole pack. They divide the columns
 * among them, and deal out the sums at the end. */
static void write_pooled_rows(Writer *w, const Instr *loop) {
    const Instr *sum = loop_accumulator(loop);
    const char *name = name_of(w, VEC_LAST(w->kernel->nest->rows));
    const char *type = register_type(sum->dtype);
    Digits digits = digits_of(w, &w->kernel->nest->inner);
    int depth = w->depth;
    write_line(w, "const int left = %d, gap = 1, is_packed = true;", w->kernel->vector);
    write_line(w, "%s first = %s - %s %% left;", index_type(w), name, name);
    write_line(w, "%s sums[left];", type);
    write_line(w, "for (int slot = 0; slot < left; slot++) sums[slot] = v%d;", sum->id);
    write_line(w, "#pragma unroll 4");
    open_strided(w, &digits, "column", "lane * left + team::slot() % left", "team::lanes() * left");
    write_line(w, "%s %s = first;", index_type(w), name);
    move_packs(w, &loop->body, false);
    write_line(w, "#pragma unroll");
    write_line(w, "for (int slot = 0; slot < left; slot++) {");
    write_line(w, "%s %s = first + slot;", index_type(w), name);
    resume_row(w);
    w->is_in_chunk = true;
    write_block(w, &loop->body);
    w->is_in_chunk = false;
    write_line(w, "sums[slot] = v%d;", sum->id);
    close_blocks(w, depth + 1);
    move_packs(w, &loop->body, true);
    close_blocks(w, depth);
    write_line(w, "v%d = tg_deal(sums, %s - first, [](%s a, %s b) { return %s; });", sum->id, name,
               type, type, combination_text(w, sum));
}

static void write_loop(Writer *w, const Instr *loop) {
    const Kernel *kernel = w->kernel;
    bool is_shared = kernel->lanes != 1;
    Digits digits = innermost_digits(w);
    if (kernel->turns) {
        write_line(w, "#pragma unroll");
        write_line(w, "for (int turn = 0; turn < %d; turn++) {", kernel->turns);
        write_line(w, "int chunk = %s + turn * %d;", is_shared ? "lane" : "0", kernel->lanes);
        /* The first test folds away, and lets the loads of all full turns start at once. */
        if (w->has_whole_chunks)
            write_line(w, "if (turn < chunks / %d || chunk < chunks) {", kernel->lanes);
        else
            write_line(w, "if (chunk < chunks) {");
    } else if (kernel->is_across && !kernel->has_narrow_indices) {
        open_counted(w, &digits);
    } else if (is_shared || kernel->vector > 1) {
        if (kernel->is_across || kernel->vector > 1)
            write_line(w, "#pragma unroll %d", kernel->is_across ? 16 : 4);
        open_strided(w, &digits, "column", is_shared ? "lane" : "0",
                     is_shared ? "team::lanes()" : "1");
    } else {
        open_loops(w, &kernel->nest->inner, kernel->nest->inner.count);
    }
    write_elements(w, &loop->body);
}

/* All threads of a block go round together. Those past the last row repeat it. */
static void open_shared_rows(Writer *w) {
    const Kernel *kernel = w->kernel;
    Digits rows = digits_of(w, &kernel->nest->rows);
    const char *count = product_from(w, &rows, 0), *type = index_type(w);
    write_line(w, "tg_team<%d, %s, %s> crew;", kernel->lanes, kernel->is_across ? "true" : "false",
               kernel->is_split ? "true" : "false");
    write_line(w, "using team = decltype(crew);");
    write_line(w, "int lane = team::lane();");
    write_line(w, "for (%s group = team::first_row(); group < %s; group += team::row_step()) {",
               type, count);
    write_line(w, "%s row = group + team::slot() < %s ? group + team::slot() : %s - 1;", type,
               count, count);
    take_apart(w, &rows, "row");
}

static void write_tiles(Writer *w) {
    const Kernel *kernel = w->kernel;
    const Block *rows = &kernel->nest->rows;
    Digits digits = digits_of(w, rows);
    for (int i = 0; i < rows->count; i++)
        if (rows->items[i] == kernel->transposed || i + 1 == rows->count)
            digits.items[i] =
                (Digit){i + 1 == rows->count ? "tile_column" : "tile_row",
                        arena_printf(&w->scratch, "tg_tiles(%s)", digits.items[i].count)};
    open_strided(w, &digits, "tile", "blockIdx.x", "gridDim.x");
    write_line(w, "tile_row *= TG_SIDE, tile_column *= TG_SIDE;");
    write_staging(w, "__shared__ ");
    const char *turned = name_of(w, kernel->transposed), *last = name_of(w, VEC_LAST(*rows));
    int chunks = TILE_SIDE / kernel->vector;
    write_line(w, "#pragma unroll");
    write_line(w, "for (int turn = 0; turn < %d; turn++) {", TILE_SIDE * chunks / BLOCK_THREADS);
    write_line(w, "int place = turn * TG_BLOCK + threadIdx.x, chunk = place %% %d;", chunks);
    write_line(w, "%s %s = tile_row + place / %d, %s = tile_column + chunk;", index_type(w), turned,
               chunks, last);
    write_line(w, "if (%s < %s && %s < %s) {", turned, size_text(w, kernel->transposed->size), last,
               size_text(w, VEC_LAST(*rows)->size));
    if (kernel->vector > 1)
        write_chunk(w, &kernel->nest->body, "tile_column + ");
    else
        write_block(w, &kernel->nest->body);
}

void write_cuda_loops(Writer *w) {
    const Kernel *kernel = w->kernel;
    bool has_loops = kernel->nest->inner.count > 0;
    bool pools_rows = kernel->is_across && kernel->vector > 1;
    w->write_loop = pools_rows ? write_pooled_rows : write_loop;
    w->place_in_row = arena_printf(&w->scratch, "turn * %d + slot", kernel->vector);
    w->has_whole_chunks = kernel->vector > 1 && !pools_rows && declare_chunks(w);
    if (kernel->transposed) {
        write_tiles(w);
        return;
    }
    if (kernel->lanes == 1) {
        Digits rows = has_loops ? digits_of(w, &kernel->nest->rows) : innermost_digits(w);
        open_strided(w, &rows, "row", "tg_first_row()", "tg_row_step()");
    } else {
        open_shared_rows(w);
    }
    declare_kept(w, (int64_t)kernel->turns * kernel->vector);
    (has_loops ? write_block : write_elements)(w, &kernel->nest->body);
}
