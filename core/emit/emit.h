/* emit.h: the last pass, which writes each kernel as C or CUDA, and the whole pipeline.
 *
 * A kernel takes its read buffers, its written ones, its params, and, if it has checks, a pointer
 * to the number of the one that failed, counted from 1. */
#pragma once
#include "lower/program.h"

/* Runs the passes up to options->last_pass. NULL on failure. */
Lowering *pipeline_run(Graph *source, const LowerOptions *options, Diag *d);
const PassInfo *pipeline_pass(Pass pass);

void emit_preamble(Text *out, Device device, bool has_patches); /* the fixed text */
/* A whole file for the compiler: the fixed text, then `only`, or all kernels if that is NULL. */
void emit_file(Text *out, const Lowering *lowering, const Kernel *only);
const char *memory_type(DType dtype); /* in generated code; a complex number is two of these */
