/* nest_builder.h: appending to a loop nest, and the index arithmetic that needs new instructions.
 */
#pragma once
#include "base/map.h"
#include "lower/program.h"

typedef struct NestBuilder {
    const Program *program;
    const Kernel *kernel;
    Arena *arena;
    Nest *nest;
    Instr *loop;      /* the inner loop being built, or NULL */
    const Node *node; /* the primitive being translated */
    Arena scratch;
    Map known, known_inner; /* what has been built already, in the row and in this loop */
} NestBuilder;

Instr *nest_new(NestBuilder *b, Instr instr); /* numbered, but in no block */
/* Appends to the inner loop if it depends on it, or says is_inner; else to the row, before the
 * loop. */
Instr *nest_add(NestBuilder *b, Instr instr);
void nest_open_loop(NestBuilder *b);
void nest_close_loop(NestBuilder *b);

/* Instructions by a tag and an index, so that each is built once. */
typedef struct Tag {
    int64_t kind;
    Size size;
} Tag;

Instr *nest_recall(NestBuilder *b, Tag tag, Index index);
Instr *nest_remember(NestBuilder *b, Tag tag, Index index, Instr *instr);

/* An index for each dim of a tensor. */
typedef struct Point {
    Index at[MAX_RANK];
} Point;

/* Of `value`'s element at `point`, which may have more dims, as broadcasting does. */
Index point_address(NestBuilder *b, const Value *value, const Point *point, int rank);
Point point_at_address(NestBuilder *b, const Value *root, Index address);
Index index_clamp(NestBuilder *b, Index index, Size size);
