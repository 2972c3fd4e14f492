/* mlir.h: the text of MLIR's torch dialect, in and out. docs/mlir.md describes what is read. */
#pragma once
#include "format/tg/tg.h"
#include "ir/call.h"

/* A text with its functions found: a module, a fragment, or a log with several dumps. */
typedef struct MlirText MlirText;

bool mlir_is_likely(const char *text); /* for a file whose name does not tell */
/* Borrows `text`, which ends in a NUL. */
MlirText *mlir_open(const char *text, size_t length, const char *path);
void mlir_close(MlirText *mlir);
int mlir_function_count(const MlirText *mlir); /* of those that nothing calls */
const char *mlir_function_label(const MlirText *mlir, int index);
/* `notes` gets a line for each thing that had to be assumed. */
Graph *mlir_read(const MlirText *mlir, int index, const ReadOptions *options, Text *notes, Diag *d);

typedef enum {
    MLIR_TO_KEEP, /* with origins, and with the arguments' data in comments that mlir_read knows */
    MLIR_TO_RUN,  /* scalar inputs are constants, and each op's location is its source's name */
} MlirPurpose;

/* The graph has no writes and no primitives; see lower/portable.h. */
bool mlir_print(Text *out, const Graph *graph, MlirPurpose purpose, Diag *d);
bool mlir_has_op_for(const Node *node); /* else it is written as a torch.operator */

/* By value id. Each may be NULL. */
typedef struct MlirEdit {
    const ValueList *outputs;
    const bool *is_cut;   /* becomes an argument */
    Value *const *bypass; /* an earlier value that takes its place */
    Tensor *const *data;  /* of each cut value, and of inputs that change */
    bool prunes;          /* what no output needs is left out */
} MlirEdit;

/* Prints the function that the graph was read from. Its language must be "mlir". */
bool mlir_print_original(Text *out, const Graph *graph, MlirPurpose purpose, const MlirEdit *edit,
                         Diag *d);
