/* notation.c: a tensor's elements, in decimal, in hex or as bits. */
#include "repl/display/display.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_IN_FULL = 256, SHOWN_AT_EDGES = 3, ITEMS_PER_LINE = 8 };

static void break_line(Text *out, int indent) {
    text_printf(out, ",\n%*s", indent, "");
}

/* A float's sign, exponent and fraction stand apart. */
static void print_bits(Text *out, uint64_t bits, DType dtype, int width) {
    int fraction = dtypes[dtype].precision - 1, sign = dtype_has(dtype, NO_SIGN) ? 0 : width - 1;
    for (int bit = width - 1; bit >= 0; bit--) {
        bool ends_field = !dtype_is_integral(dtype) && bit > 0 && (bit == sign || bit == fraction);
        text_printf(out, "%d%s", (int)(bits >> bit & 1), ends_field ? "_" : "");
    }
}

static void print_element(Text *out, const Tensor *tensor, int64_t place, Digits digits) {
    DType dtype = tensor->dtype;
    Number number = tensor_get(tensor, place);
    if (digits == AS_DECIMAL) {
        number_print(out, number, dtype);
        return;
    }
    int parts = 1 + dtype_is_complex(dtype), bytes = dtypes[dtype].bytes / parts;
    text_puts(out, parts > 1 ? "complex(" : "");
    for (int part = 0; part < parts; part++) {
        uint64_t bits = 0;
        memcpy(&bits, tensor->bytes + (place * parts + part) * bytes, (size_t)bytes);
        text_puts(out, part ? ", " : "");
        if (digits == AS_BITS)
            print_bits(out, bits, dtype, dtypes[dtype].bits / parts);
        else if (digits == AS_HEX && !dtype_is_integral(dtype))
            text_printf(out, "%a", part ? number.im : number.re);
        else
            text_printf(out, "0x%0*" PRIx64, digits == AS_HEX ? 1 : 2 * bytes, bits);
    }
    text_puts(out, parts > 1 ? ")" : "");
}

static int items_per_line(Notation notation) {
    return notation.digits == AS_DECIMAL ? ITEMS_PER_LINE : notation.digits == AS_BITS ? 2 : 4;
}

static void display_part(Text *out, const Tensor *tensor, Notation notation, const Layout *layout,
                         int dim, int64_t first) {
    if (dim == tensor->rank) {
        print_element(out, tensor, first, notation.digits);
        return;
    }
    int64_t size = tensor->shape[dim];
    bool is_abridged =
        !notation.is_whole && tensor->count > SHOWN_IN_FULL && size > 2 * (int64_t)SHOWN_AT_EDGES;
    text_puts(out, "[");
    for (int64_t i = 0; i < size; i++) {
        if (i > 0 &&
            (dim + 1 < tensor->rank || (!is_abridged && i % items_per_line(notation) == 0)))
            break_line(out, dim + 1);
        else if (i > 0)
            text_puts(out, ", ");
        if (is_abridged && i == SHOWN_AT_EDGES) {
            text_puts(out, "...");
            i = size - SHOWN_AT_EDGES - 1;
        } else {
            display_part(out, tensor, notation, layout, dim + 1, first + i * layout->strides[dim]);
        }
    }
    text_puts(out, "]");
}

void display_tensor(Text *out, const char *name, const Tensor *tensor, bool is_scalar,
                    Notation notation) {
    Layout layout = tensor_layout(tensor);
    text_printf(out, "%s: ", name);
    if (is_scalar)
        text_puts(out, dtype_name(tensor->dtype));
    else
        tensor_print_type(out, tensor);
    text_puts(out,
              tensor->count > 0 && (tensor->rank > 1 || tensor->count > items_per_line(notation))
                  ? " =\n"
                  : " = ");
    if (tensor->count > 0)
        display_part(out, tensor, notation, &layout, 0, 0);
    text_puts(out, tensor->count > 0 ? "\n" : "[]\n");
}
