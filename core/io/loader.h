/* loader.h: what the files behind load.h share. */
#pragma once
#include "io/load.h"

/* Takes over `graph`. False if that is NULL. */
bool loaded_add(Loaded *loaded, Graph *graph, const char *label, int number);
/* Notes a part of the source that none of its graphs holds. */
void loaded_leave_out(Loaded *loaded, const char *what, const char *why);
void graph_leave_out(Graph *graph, Unchecked part); /* copies the texts */
/* For .tg text that has been decoded, and cut out of any Markdown. */
Graph *load_tidy_text(Host *host, const Text *text, const char *path, const LoadOptions *options,
                      Diag *d);

bool load_mlir(Host *host, const Text *text, const char *path, const LoadOptions *options,
               Loaded *loaded, Diag *d);

/* `adapter` names the module that reads the format; without one, PyTorch does. */
bool load_import(Host *host, const char *path, const char *adapter, const LoadOptions *options,
                 Loaded *loaded, Diag *d);

/* Without the Python that defines a custom op, its recorded results serve as inputs. Takes over
 * `graph`. */
Graph *without_custom_ops(Host *host, Graph *graph, Diag *d);
