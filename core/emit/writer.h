/* writer.h: what the parts of the emitter share. */
#pragma once
#include "lower/program.h"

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
} Writer;

void write_kernel(const Program *program, Kernel *kernel,
                  Device device); /* sets source and params */

const char *register_type(DType dtype); /* f16 and bf16 are held as floats */
const char *memory_type(DType dtype);
void write_size(Writer *w, Size size);
void write_index(Writer *w, Index index);
void write_buffer_name(Writer *w, int buffer);
void write_statement(Writer *w, const Instr *instr); /* any but a loop, without its line's end */
