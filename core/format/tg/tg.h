/* tg.h: the .tg text format, in and out. docs/format.md describes it. */
#pragma once
#include "ir/graph.h"

typedef struct ReadOptions {
    Oracle oracle;
    const char *const *settings; /* "n=64": other values for the file's sizes and scalars */
    int setting_count;
    Tensor *const *lent; /* what `lent(K)` stands for in a running program's text; else NULL */
    int lent_count;
    const int *path; /* the ways that its control ops took in that program; else NULL */
    int path_length;
} ReadOptions;

/* `text` ends in a NUL. `path` names it in errors, and its folder is where data files are. */
Graph *tg_parse(const char *text, size_t length, const char *path, const ReadOptions *options,
                Diag *d);

/* Supplies the names in an expression, as new inputs of `graph`. Throws. */
typedef struct NameSource {
    Value *(*find)(Graph *graph, const char *name, void *context);
    void *context;
} NameSource;

/* A graph whose outputs are the value of one expression, such as amax(abs(y[0, 2:5])). */
Graph *tg_parse_expression(const char *text, const NameSource *names, Oracle oracle, Diag *d);
bool tg_is_reserved(const char *name);
bool tg_names_dtype_of(DType written, const Value *value);
bool tg_may_be_defined(const char *name); /* some reserved ones too */

typedef enum {
    TG_LISTING, /* for people: every type, and long data left out */
    TG_WHOLE,   /* reads back with every bit, all data inline */
} TgStyle;

void tg_print(Text *out, const Graph *graph, TgStyle style);
/* A hash of what a graph's originals stand for. A file whose ops were edited no longer has it. */
const char *tg_seal(const Graph *graph, Arena *arena);
void tg_print_node(Text *out, const Node *node); /* one line of a listing, without its newline */
/* Large data goes to a safetensors file beside `path`, named after its contents so that it never
 * replaces other data. `data_file`, if given, receives that file's path, or nothing. */
bool tg_save(const Graph *graph, const char *path, Text *data_file, Diag *d);

/* For those who decide where stored data goes. Prints a reference to the data and returns true, or
 * returns false to have it inline. */
typedef bool DataPlacer(Text *out, const Data *data, const char *name, void *context);

void tg_print_placing(Text *out, const Graph *graph, TgStyle style, DataPlacer *place,
                      void *context);
