/* formats.h: the table of file formats, and what the files that load and export them share. */
#pragma once
#include "io/load.h"

typedef struct Export {
    Host *host;
    Graph *graph;
    const Target *target;
    const char *path;
    Text *data_file;
} Export;

typedef bool Loader(Host *host, const char *path, const LoadOptions *options, Loaded *loaded,
                    Diag *d);
typedef bool Exporter(const Export *e, Diag *d);
Loader load_import, load_script;
Exporter export_tg, export_mlir, export_dot, export_program, export_by_adapter;

typedef struct Format {
    const char *suffix;
    Loader *load;        /* NULL for a text, whose contents may tell what it is */
    Exporter *write;     /* NULL if it is only read */
    const char *adapter; /* the Python module that knows the format, unless that is PyTorch */
    bool holds_graph;    /* what is written can be read back */
} Format;

const Format *format_of(const char *path);

/* `text` is NULL for bytecode, and else the file's, decoded. */
bool load_stablehlo(Host *host, const char *path, const Text *text, const LoadOptions *options,
                    Loaded *loaded, Diag *d);

/* Takes over `graph`. False if that is NULL. */
bool loaded_add(Loaded *loaded, Graph *graph, const char *label, int number);
/* Notes a part of the source that none of its graphs holds. */
void loaded_leave_out(Loaded *loaded, const char *what, const char *why);
void graph_leave_out(Graph *graph, Unchecked part); /* copies the texts */
/* For .tg text that has been decoded, and cut out of any Markdown. */
Graph *load_tidy_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                      Diag *d);

/* Without the Python that defines a custom op, its recorded results serve as inputs. Takes over
 * `graph`. */
Graph *without_custom_ops(Host *host, Graph *graph, Diag *d);
/* For a graph that Python has made from `source`. Its data stays mapped after its folder has gone,
 * and is saved anew with the graph. */
Graph *load_scratch_graph(Host *host, const char *path, const char *source,
                          const LoadOptions *options, Diag *d);
