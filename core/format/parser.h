/* parser.h: what the parts of the .tg reader share. All of it throws in the graph being read. */
#pragma once
#include "base/map.h"
#include "format/lexer.h"
#include "format/tg.h"
#include "ir/call.h"
#include "tensor/safetensors.h"

typedef struct Parser {
    Lexer lexer;
    Graph *graph;
    Arena scratch;
    Map names;    /* to Arg: a value, or a size that a written type has bound */
    Map archives; /* by path, to Safetensors */
    VEC(Safetensors *) open_archives;
    const ReadOptions *options;
    const char *folder;
    /* Set for an expression on its own, which may nest calls and index as Python does. */
    const NameSource *outside;
} Parser;

/* expression.c */
Arg parse_expression(Parser *p);
Size parse_size(Parser *p);
Shape parse_sizes(Parser *p);         /* [a, b, ...] */
Arguments parse_arguments(Parser *p); /* (a, b, key=c) */
Value *parse_value_name(Parser *p);

/* subscript.c */
Value *parse_subscript(Parser *p, Value *x);

/* read_data.c */
Data parse_data(Parser *p, DType dtype, const Shape *shape);
