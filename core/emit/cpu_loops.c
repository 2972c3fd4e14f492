/* cpu_loops.c: a kernel's loops in C, with OpenMP for threads and vectors. */
#include "emit/writer.h"

enum { PARTS = 16 }; /* of a split row, whatever the cores are, so that the bits stay the same */

static void spread_over_threads(Writer *w, const char *how) {
    Size work = shape_count(&w->kernel->space);
    if (work.expression)
        write_line(w, "#pragma omp parallel for %s if (%s%s >= %d)", how,
                   *how == 's' ? "parallel: " : "", size_text(w, work), LEAST_THREADED_WORK);
    else
        write_line(w, "#pragma omp parallel for %s", how);
}

static void spread_loops(Writer *w, int count) {
    if (w->kernel->is_threaded)
        spread_over_threads(w, arena_printf(&w->scratch, "collapse(%d)", count));
}

/* The innermost is the one that becomes vectors. */
static void open_vector_loops(Writer *w, const Block *variables, bool is_threaded) {
    if (is_threaded && variables->count == 1) {
        spread_over_threads(w, "simd");
    } else {
        if (is_threaded)
            spread_loops(w, variables->count - 1);
        open_loops(w, variables, variables->count - 1);
        write_line(w, "#pragma omp simd");
    }
    open_loop(w, VEC_LAST(*variables));
}

static void combine_all(Writer *w, const Instr *accumulator, const char *array, const char *count) {
    write_line(w, "for (int slot = 0; slot < %s; slot++) {", count);
    write_line(w, "%s a = v%d, b = %s[slot];", register_type(accumulator->dtype), accumulator->id,
               array);
    write_line(w, "v%d = %s;", accumulator->id, combination_text(w, accumulator));
    close_blocks(w, w->depth - 1);
}

/* Sums from `start` to `end` in fixed lanes, so that no bit depends on the width of a register. */
static void write_lanes(Writer *w, const Instr *loop, const char *start, const char *end) {
    const Block *inner = &w->kernel->nest->inner;
    const Instr *sum = loop_accumulator(loop);
    const char *type = register_type(sum->dtype);
    int lanes = w->kernel->vector, depth = w->depth;
    write_line(w, "%s lanes[%d];", type, lanes);
    write_line(w, "int64_t used = tg_min(%d, %s - %s);", lanes, end, start);
    write_line(w, "for (int slot = 0; slot < used; slot++) lanes[slot] = v%d;", sum->id);
    open_loops(w, inner, inner->count - 1);
    write_line(w, "for (int64_t first = %s; first < %s; first += %d) {", start, end, lanes);
    write_line(w, "int64_t width = tg_min(%d, %s - first);", lanes, end);
    write_line(w, "#pragma omp simd");
    write_line(w, "for (int64_t slot = 0; slot < width; slot++) {");
    write_line(w, "int64_t %s = first + slot;", name_of(w, VEC_LAST(*inner)));
    write_line(w, "%s v%d = lanes[slot];", type, sum->id);
    write_block(w, &loop->body);
    write_line(w, "lanes[slot] = v%d;", sum->id);
    close_blocks(w, depth);
    combine_all(w, sum, "lanes", "used");
}

static void write_parts(Writer *w, const Instr *loop, const char *length) {
    const Instr *sum = loop_accumulator(loop);
    const char *type = register_type(sum->dtype);
    write_line(w, "%s parts[%d], start = v%d;", type, PARTS, sum->id);
    spread_over_threads(w, "collapse(1)");
    write_line(w, "for (int part = 0; part < %d; part++) {", PARTS);
    write_line(
        w,
        "int64_t share = (int64_t)%s / %d + 1, from = part * share, to = tg_min(from + share, %s);",
        length, PARTS, length);
    write_line(w, "%s v%d = start;", type, sum->id);
    write_lanes(w, loop, "from", "to");
    write_line(w, "parts[part] = v%d;", sum->id);
    close_blocks(w, w->depth - 1);
    combine_all(w, sum, "parts", arena_printf(&w->scratch, "%d", PARTS));
}

static void write_loop(Writer *w, const Instr *loop) {
    const Kernel *kernel = w->kernel;
    const Block *inner = &kernel->nest->inner;
    if (kernel->vector > 1 && loop_accumulator(loop)) {
        const char *length = size_text(w, VEC_LAST(*inner)->size);
        write_line(w, "{");
        if (kernel->is_split)
            write_parts(w, loop, length);
        else
            write_lanes(w, loop, "0", length);
        return;
    }
    if (kernel->vector > 1)
        open_vector_loops(w, inner, kernel->is_split);
    else
        open_loops(w, inner, inner->count);
    write_block(w, &loop->body);
}

/* Opens a loop over the rows of a tile, and starts each row with its sum so far. */
static void open_tile_row(Writer *w) {
    write_line(w, "for (int64_t slot = 0; slot < width; slot++) {");
    write_line(w, "int64_t %s = tile + slot;", name_of(w, VEC_LAST(w->kernel->nest->rows)));
    resume_row(w);
}

/* The tiles are outermost, so that what one reads stays in the cache for all the other rows. */
static void open_tiles(Writer *w) {
    const Block *rows = &w->kernel->nest->rows;
    const char *size = size_text(w, VEC_LAST(*rows)->size);
    spread_loops(w, rows->count);
    write_line(w, "for (int64_t tile = 0; tile < %s; tile += %d) {", size, w->kernel->tile);
    open_loops(w, rows, rows->count - 1);
    write_line(w, "int64_t width = tg_min(%d, %s - tile);", w->kernel->tile, size);
}

static void write_tiled_rows(Writer *w) {
    const Block *body = &w->kernel->nest->body, *inner = &w->kernel->nest->inner;
    int place = 0;
    while (body->items[place]->kind != I_LOOP)
        place++;
    const Instr *loop = body->items[place], *sum = loop_accumulator(loop);
    open_tiles(w);
    int depth = w->depth;
    write_line(w, "%s sums[%d];", register_type(sum->dtype), w->kernel->tile);
    write_line(w, "for (int slot = 0; slot < width; slot++) sums[slot] = %s;", start_text(w, sum));
    open_loops(w, inner, inner->count);
    write_line(w, "#pragma omp simd");
    open_tile_row(w);
    write_block(w, &loop->body);
    write_line(w, "sums[slot] = v%d;", sum->id);
    close_blocks(w, depth);
    open_tile_row(w);
    write_block(w, &(Block){body->items + place + 1, body->count - place - 1});
}

static void open_within_tile(Writer *w, const Instr *variable, const char *start) {
    const char *name = name_of(w, variable);
    write_line(w, "for (int64_t %s = %s; %s < %s_end; %s++) {", name, start, name, start, name);
}

static void open_transposed(Writer *w) {
    const Block *rows = &w->kernel->nest->rows;
    const Instr *turned = w->kernel->transposed, *last = VEC_LAST(*rows);
    spread_loops(w, rows->count);
    VEC_EACH(variable, *rows) {
        const char *tile = *variable == turned ? "tile_row"
                           : *variable == last ? "tile_column"
                                               : NULL;
        if (tile)
            write_line(w, "for (int64_t %s = 0; %s < %s; %s += TG_SIDE) {", tile, tile,
                       size_text(w, (*variable)->size), tile);
        else
            open_loop(w, *variable);
    }
    write_staging(w, "");
    write_line(w, "int64_t tile_row_end = tg_min(tile_row + TG_SIDE, %s);",
               size_text(w, turned->size));
    write_line(w, "int64_t tile_column_end = tg_min(tile_column + TG_SIDE, %s);",
               size_text(w, last->size));
    open_within_tile(w, turned, "tile_row");
    if (w->kernel->vector > 1)
        write_line(w, "#pragma omp simd");
    open_within_tile(w, last, "tile_column");
}

void write_cpu_loops(Writer *w) {
    const Kernel *kernel = w->kernel;
    const Nest *nest = kernel->nest;
    w->write_loop = write_loop;
    w->place_in_row = nest->inner.count ? name_of(w, VEC_LAST(nest->inner)) : NULL;
    if (kernel->tile) {
        write_tiled_rows(w);
        return;
    }
    if (kernel->transposed) {
        open_transposed(w);
    } else if (kernel->vector > 1 && nest->inner.count == 0) {
        open_vector_loops(w, &nest->rows, kernel->is_threaded);
    } else {
        spread_loops(w, nest->rows.count);
        open_loops(w, &nest->rows, nest->rows.count);
    }
    declare_kept(w, block_trip_count(&nest->inner).value);
    write_block(w, &nest->body);
}
