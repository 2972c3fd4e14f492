/* parser.h: what the parts of the .tg reader share. All of it throws in the graph being read. */
#pragma once
#include "base/map.h"
#include "format/tg/lexer.h"
#include "format/tg/tg.h"
#include "ir/call.h"
#include "tensor/safetensors.h"

typedef struct Parser {
    Lexer lexer;
    Graph *graph;
    Arena scratch;
    Map names;            /* to Arg: a value, or a size that a written type has bound */
    Map outer_names;      /* while a region is read: those of the graph around it */
    VEC(Graph *) regions; /* as they are written; the graph makes its own copies */
    Map archives;         /* by path, to Safetensors */
    VEC(Safetensors *) open_archives;
    const ReadOptions *options;
    const char *folder;
    /* Generating large data takes long, so before that, `rehearse` reads the text without any. */
    void (*rehearse)(struct Parser *p);
    int64_t generated; /* elements */
    bool is_rehearsal;
    const char *seal; /* that an `as` has given, or NULL */
    /* Set for an expression on its own, which may nest calls and index as Python does. */
    const NameSource *outside;
} Parser;

/* names.c */
typedef struct Name {
    const char *text, *at;
} Name;

Name parse_name(Parser *p);
void define_name(Parser *p, Name name, Arg meaning);
DType parse_dtype(Parser *p);
void parse_origin(Parser *p, Node *node); /* and before it, `on cpu` or `on device` after a call */

/* read_node.c */
/* One name on the left of a node's `=`. */
typedef struct Binder {
    Name name;
    const char *type_at; /* NULL without a type */
    ResultType type;
    Name new_sizes[MAX_RANK]; /* for the dims whose size is a new name */
    Shape strides;            /* of an `auto` op; rank 0 means row-major */
} Binder;

typedef VEC(Binder) Binders;

void read_node(Parser *p);
Value *call_on(Parser *p, const char *op, Value *x, const char *keyword, Arg other);
Node *add_opaque(Parser *p, const char *name, const Arguments *arguments, const Binders *binders);

/* read_auto.c: adds tgdb's own op if that gives the written types, and else an opaque one. */
void read_auto_node(Parser *p, const char *name, const Arguments *arguments,
                    const Binders *binders);

/* read_region.c */
void read_region(Parser *p); /* after its first word */
const Arg *look_outside_region(Parser *p, const char *name, const char *at); /* or NULL */

/* read.c */
void finish_line(Lexer *lexer);

/* read_original.c */
void parse_original(Parser *p, Node *node); /* if `as` follows */
void check_seal(Parser *p); /* at the end: a graph that was edited loses its originals */

/* expression.c */
Arg parse_expression(Parser *p);
Size parse_size(Parser *p);
Shape parse_sizes(Parser *p);         /* [a, b, ...] */
Arguments parse_arguments(Parser *p); /* (a, b, key=c) */
Value *parse_value_name(Parser *p);
Value *parse_subscript(Parser *p, Value *x);

/* spelling.c. A name that the file has defined comes before any of these. */
bool python_dtype(const char *name, DType *dtype);
bool python_literal(const char *word, Arg *arg);
bool python_conversion(const char *name, const Arguments *arguments,
                       Arg *result); /* float('inf') */
const char *python_op_name(const char *name);
bool python_skip_placement(Parser *p, const char *keyword); /* the value of `device=` and its kin */
void python_skip_releases(Parser *p);                       /* the `;  x = None` of FX's code */

/* read_data.c */
Data parse_data(Parser *p, DType dtype, const Shape *shape);
