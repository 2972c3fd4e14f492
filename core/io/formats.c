#include "io/formats.h"

/* The first that fits a path is taken, and else the last. */
static const Format formats[] = {
    {".stablehlo.mlir", NULL, export_by_adapter, "stablehlo", .holds_graph = true},
    {".mlirbc", load_import, export_by_adapter, "stablehlo", .holds_graph = true},
    {".mlir", NULL, export_mlir, .holds_graph = true},
    {".onnx", load_import, export_by_adapter, "onnx", .holds_graph = true},
    {".nvfuser.py", load_script, export_by_adapter, "nvfuser", .holds_graph = true},
    {".py", load_script, export_program},
    {".pt2", load_import, NULL},
    {".c", NULL, export_program},
    {".cu", NULL, export_program},
    {".dot", NULL, export_dot},
    {".tg", NULL, export_tg, .holds_graph = true},
};

const Format *format_of(const char *path) {
    const Format *format = formats;
    while (format < formats + COUNT_OF(formats) - 1 && !str_ends_with(path, format->suffix))
        format++;
    return format;
}
