/* writer.h: what the parts of the emitter share. */
#pragma once
#include "emit/emit.h"
#include "lower/access.h"

/* A param is declared once, however often the kernel uses it. */
typedef struct NamedParam {
    Size size;
    const Instr *scalar; /* NULL for a size */
} NamedParam;

typedef struct Writer {
    Text *out;
    const Program *program;
    Kernel *kernel;
    Device device;
    Arena scratch;
    VEC(NamedParam) params;
    int depth;
    void (*write_loop)(struct Writer *w, const Instr *loop); /* may leave blocks open */
    const char *place_in_row;                                /* of a value that is kept */
    bool is_in_chunk, has_whole_chunks; /* in CUDA: there, contiguous accesses go to packs */
} Writer;

void write_kernel(const Program *program, Kernel *kernel,
                  Device device); /* sets source and params */

const char *register_type(DType dtype);              /* narrow floats are held as floats */
void write_statement(Writer *w, const Instr *instr); /* any but a loop, without its line's end */
/* Pieces of text, which live as long as the writer. */
const char *size_text(Writer *w, Size size);
const char *address_text(Writer *w, const Instr *access);
const char *start_text(Writer *w, const Instr *accumulator);
const char *combination_text(Writer *w, const Instr *accumulator); /* of `a` and `b` */

/* writer.c. A line that ends in a brace opens a block. */
void write_line(Writer *w, const char *format, ...) PRINTF_LIKE(2, 3);
void close_blocks(Writer *w, int depth);
const char *name_of(Writer *w, const Instr *instr);
const char *index_type(const Writer *w);
void open_loop(Writer *w, const Instr *variable);
void open_loops(Writer *w, const Block *variables, int count); /* over the first so many */
void write_block(Writer *w, const Block *block);
/* What comes before the kernel's one loop, with the sum so far taken from `sums[slot]`. */
void resume_row(Writer *w);
void declare_kept(Writer *w, int64_t count);
/* Copies the transposed operands of the tile at `tile_row` and `tile_column` into arrays. */
void write_staging(Writer *w, const char *storage);

void write_cpu_loops(Writer *w);
void write_cuda_loops(Writer *w);
