/* printer.h: what the parts of the MLIR printer share. */
#pragma once
#include "base/map.h"
#include "format/mlir/dialect.h"
#include "format/mlir/mlir.h"

/* A value of the text. */
typedef struct Operand {
    const char *name, *type;
} Operand;

typedef struct Printer {
    Text *out;
    const Graph *graph;
    MlirPurpose purpose;
    Diag *diag;
    Arena arena;
    Map made;    /* by what stands right of the `=`, to the name of a helper that has it */
    Map bearers; /* by a Size, to a tensor that has it as a dim, or a scalar that is it */
    int serial;
    bool keeps_all_origins; /* even those in the file that the graph was read from */
} Printer;

/* print_value.c */
const char *printer_type(Printer *p, const Value *value);
Operand printer_value(Printer *p, const Value *value);
void printer_note_sizes(Printer *p, const Value *value); /* once the text has defined it */
/* First prints the constants, lists and sizes that it needs. `param` may be NULL. */
Operand printer_operand(Printer *p, Arg arg, const Param *param);
void printer_number(Text *out, Number number, DType dtype);
void printer_dense(Text *out, const Tensor *tensor, bool with_data);
void printer_string(Text *out, const char *string);

/* print.c. `name` has its percent sign. */
void printer_record(Text *out, const char *name, const Value *value, const Tensor *data);
/* The op without its type. Data that is left out goes to `records`. */
void printer_literal(Printer *p, const char *name, const Value *value, const Tensor *data,
                     Text *records);

/* print_call.c */
void printer_location(Printer *p, const Node *node);
void printer_call(Printer *p, const Node *node);
