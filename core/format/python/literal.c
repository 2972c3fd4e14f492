/* literal.c: numbers and data as Python. */
#include "format/python/writer.h"

#include <math.h>

enum { LINE_WIDTH = 96 };

static void print_real(Text *out, double real, DType dtype) {
    if (isfinite(real))
        real_print(out, real, dtype);
    else
        text_puts(out, isnan(real) ? "torch.nan" : real > 0 ? "torch.inf" : "-torch.inf");
}

void python_print_number(Text *out, Number number, DType dtype) {
    if (number.kind <= KIND_INT) {
        if (number.kind == KIND_BOOL)
            text_puts(out, number.integer ? "True" : "False");
        else
            number_print(out, number, dtype);
        return;
    }
    text_puts(out, number.kind == KIND_COMPLEX ? "complex(" : "");
    print_real(out, number.re, dtype);
    if (number.kind == KIND_COMPLEX) {
        text_puts(out, ", ");
        print_real(out, number.im, dtype);
        text_puts(out, ")");
    }
}

void python_print_literal(Text *out, Arg arg) {
    if (arg_is_number(arg))
        python_print_number(out, arg_number(arg), F64);
    else if (arg.kind == ARG_STRING)
        text_quote(out, arg.string);
    else if (arg.kind == ARG_DTYPE || arg.kind == ARG_FORMAT)
        text_printf(out, "torch.%s",
                    arg.kind == ARG_DTYPE ? dtypes[arg.dtype].long_name
                                          : memory_format_names[arg.format]);
    else
        text_puts(out, "None");
}

const char *python_device(const Value *input) {
    bool is_on_host = input->node->input->is_on_host;
    VEC_EACH(view, input->graph->values) /* a storage is wherever its inputs are */
        is_on_host |=
            (*view)->root == input && (*view)->node->input && (*view)->node->input->is_on_host;
    return is_on_host ? "\"cpu\"" : "device";
}

void python_end_factory_call(Text *out, const Value *storage) {
    bool is_packed = dtype_has(storage->dtype, PACKED);
    text_printf(out, ", dtype=torch.%s, device=%s)",
                dtypes[is_packed ? U8 : storage->dtype].long_name, python_device(storage));
    if (is_packed)
        text_printf(out, ".view(torch.%s)", dtypes[storage->dtype].long_name);
}

void python_print_tensor(Text *out, const Value *storage, int indent) {
    const Tensor *tensor = storage->node->input->data.tensor;
    size_t line_start = out->length;
    text_puts(out, tensor->rank ? "torch.tensor([" : "torch.tensor(");
    for (int64_t i = 0; i < tensor->count; i++) {
        text_puts(out, i ? "," : "");
        if (out->length - line_start + 24 > LINE_WIDTH) {
            line_start = out->length;
            text_printf(out, "\n%*s", indent + 3, "");
        }
        text_puts(out, i ? " " : "");
        python_print_number(out, tensor_get(tensor, i), tensor->dtype);
    }
    text_puts(out, tensor->rank ? "]" : "");
    python_end_factory_call(out, storage);
    for (int dim = 0; tensor->rank > 1 && dim < tensor->rank; dim++)
        text_printf(out, "%s%lld%s", dim ? ", " : ".reshape(", (long long)tensor->shape[dim],
                    dim + 1 == tensor->rank ? ")" : "");
}
