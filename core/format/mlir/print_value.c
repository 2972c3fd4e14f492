/* print_value.c: types, literals, and the helper ops that make an argument a value. */
#include "format/mlir/printer.h"

#include "ir/parameters.h"
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_IN_DECIMAL = 64 };

static const char int_type[] = "!torch.int", float_type[] = "!torch.float";

static bool is_literal(const Value *value) {
    return value->node->input && value->node->input->role == ROLE_CONST;
}

const char *printer_type(Printer *p, const Value *value) {
    if (value->is_scalar && dtype_is_complex(value->dtype))
        diag_fail_as(p->diag, FAIL_UNAVAILABLE, "the torch dialect has no complex scalars");
    if (value->is_scalar)
        return value->dtype == BOOL ? "!torch.bool" : value->dtype == I64 ? int_type : float_type;
    Text type = {0};
    text_puts(&type, "!torch.vtensor<[");
    for (int dim = 0; dim < value->rank; dim++) {
        text_puts(&type, dim ? "," : "");
        if (value->shape[dim].expression && !is_literal(value))
            text_puts(&type, "?");
        else
            text_printf(&type, "%" PRId64, value->shape[dim].value);
    }
    text_printf(&type, "],%s>", dtypes[value->dtype].mlir_name);
    return text_move_to(&type, &p->arena);
}

Operand printer_value(Printer *p, const Value *value) {
    return (Operand){arena_printf(&p->arena, "%%%s", value->name), printer_type(p, value)};
}

static void note_bearer(Printer *p, Size size, const Value *value) {
    if (size.expression && !map_get_bytes(&p->bearers, &size, sizeof size))
        map_put_bytes(&p->bearers, &p->arena, &size, sizeof size, (void *)value);
}

void printer_note_sizes(Printer *p, const Value *value) {
    if (value->has_size)
        note_bearer(p, value->size, value);
    for (int dim = 0; dim < value->rank && !is_literal(value); dim++)
        note_bearer(p, value->shape[dim], value);
}

/* MLIR wants a point in each float, and has no words for NaN and the infinities. */
static void print_real(Text *out, double real, DType dtype) {
    uint64_t bits = 0;
    number_store(dtype, &bits, number_float(real));
    if (!isfinite(real)) {
        text_printf(out, "0x%" PRIX64, bits);
        return;
    }
    ScopedText digits = {0};
    real_print(&digits, real, dtype == F32 ? F32 : F64);
    size_t whole = strcspn(digits.chars, ".e");
    text_printf(out, "%.*s%s%s", (int)whole, digits.chars, digits.chars[whole] == '.' ? "" : ".0",
                digits.chars + whole);
}

void printer_number(Text *out, Number number, DType dtype) {
    if (dtype_is_integral(dtype)) {
        number_print(out, number, dtype);
        return;
    }
    text_puts(out, dtype_is_complex(dtype) ? "(" : "");
    print_real(out, number.re, dtype_part(dtype));
    if (dtype_is_complex(dtype)) {
        text_puts(out, ",");
        print_real(out, number.im, dtype_part(dtype));
        text_puts(out, ")");
    }
}

static void print_nested(Text *out, const Tensor *tensor, int dim, int64_t *next) {
    if (dim == tensor->rank) {
        printer_number(out, tensor_get(tensor, (*next)++), tensor->dtype);
        return;
    }
    for (int64_t i = 0; i < tensor->shape[dim]; i++) {
        text_puts(out, i ? ", " : "[");
        print_nested(out, tensor, dim + 1, next);
    }
    text_puts(out, "]");
}

static void print_elements(Text *out, const Tensor *tensor) {
    static const char digits[] = "0123456789ABCDEF";
    if (data_of_tensor((Tensor *)tensor).kind == DATA_FULL) {
        printer_number(out, tensor_get(tensor, 0), tensor->dtype);
    } else if (tensor->count <= MOST_IN_DECIMAL || tensor->dtype == BOOL) {
        print_nested(out, tensor, 0, &(int64_t){0});
    } else if (tensor_fetch_or_note(tensor)) {
        text_puts(out, "\"0x");
        for (size_t i = 0; i < tensor_byte_count(tensor); i++) {
            unsigned char byte = (unsigned char)tensor->bytes[i];
            text_append(out, (const char[]){digits[byte >> 4], digits[byte & 15]}, 2);
        }
        text_puts(out, "\"");
    }
}

void printer_dense(Text *out, const Tensor *tensor, bool with_data) {
    text_puts(out, with_data ? "dense<" : "");
    if (with_data && tensor->count > 0)
        print_elements(out, tensor);
    text_puts(out, with_data ? "> : tensor<" : ": tensor<");
    for (int dim = 0; dim < tensor->rank; dim++)
        text_printf(out, "%" PRId64 "x", tensor->shape[dim]);
    text_printf(out, "%s>", dtypes[tensor->dtype].mlir_name);
}

void printer_string(Text *out, const char *string) {
    text_puts(out, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
            text_printf(out, "\\%02X", *c);
        else
            text_append(out, (const char *)c, 1);
    }
    text_puts(out, "\"");
}

/* Its name is a number, which no value of the graph has. Takes the text. */
static Operand helper(Printer *p, const char *type, Text *definition) {
    char *name = map_get(&p->made, definition->chars);
    if (!name) {
        name = arena_printf(&p->arena, "%%%d", p->serial++);
        map_put(&p->made, &p->arena, definition->chars, name);
        text_printf(p->out, "  %s = %s\n", name, definition->chars);
    }
    text_free(definition);
    return (Operand){name, type};
}

static Operand constant(Printer *p, const char *kind, Arg arg) {
    Text definition = {0};
    text_printf(&definition, "torch.constant.%s%s", kind, arg.kind == ARG_NONE ? "" : " ");
    if (arg.kind == ARG_STRING)
        printer_string(&definition, arg.string);
    else if (arg.kind != ARG_NONE)
        printer_number(&definition, arg_number(arg), dtype_of_scalar(arg_number(arg).kind));
    return helper(p, arena_printf(&p->arena, "!torch.%s", kind), &definition);
}

static Operand applied(Printer *p, const char *op, Operand a, Operand b, const char *type) {
    Text definition = {0};
    if (b.name)
        text_printf(&definition, "torch.%s %s, %s : %s, %s -> %s", op, a.name, b.name, a.type,
                    b.type, type);
    else
        text_printf(&definition, "torch.%s %s : %s -> %s", op, a.name, a.type, type);
    return helper(p, type, &definition);
}

/* A symbol that no value bears is as good as its present value. */
static Operand size_operand(Printer *p, Size size) {
    static const char *const ops[] = {
        [SIZE_SUM] = "aten.add.int",           [SIZE_PRODUCT] = "aten.mul.int",
        [SIZE_QUOTIENT] = "aten.floordiv.int", [SIZE_REMAINDER] = "aten.remainder.int",
        [SIZE_LEAST] = "prim.min.int",         [SIZE_GREATEST] = "prim.max.int"};
    const Value *bearer = map_get_bytes(&p->bearers, &size, sizeof size);
    for (int dim = 0; bearer && dim < bearer->rank; dim++)
        if (size_same(bearer->shape[dim], size))
            return applied(p, "aten.size.int", printer_value(p, bearer),
                           constant(p, "int", arg_int(dim)), int_type);
    if (bearer)
        return printer_value(p, bearer);
    Size a, b;
    SizeForm form = size_split(size, &a, &b);
    if (form <= SIZE_SYMBOL)
        return constant(p, "int", arg_int(size.value));
    Operand first = size_operand(p, a);
    return applied(p, ops[form], first, size_operand(p, b), int_type);
}

static const char *item_type(Arg list, const Param *param) {
    bool has_tensor = param && param->type == TYPE_TENSOR,
         has_none = param && param->has_optional_items;
    Kind kind = param && param->type == TYPE_FLOAT ? KIND_FLOAT : list.count ? KIND_BOOL : KIND_INT;
    for (const Arg *item = list.items; item < list.items + list.count; item++) {
        has_tensor |= item->kind == ARG_VALUE && !item->value->is_scalar;
        has_none |= item->kind == ARG_NONE;
        Kind own = item->kind == ARG_VALUE ? dtype_kind(item->value->dtype)
                   : arg_is_number(*item)  ? arg_number(*item).kind
                                           : kind;
        kind = own > kind ? own : kind;
    }
    if (has_tensor || has_none)
        return has_none ? "optional<vtensor>" : "vtensor";
    if (param && param->type == TYPE_SCALAR)
        return "number";
    return kind == KIND_BOOL ? "bool" : kind == KIND_INT ? "int" : "float";
}

static Operand list_operand(Printer *p, Arg list, const Param *param) {
    const char *items = item_type(list, param);
    const char *type = arena_printf(&p->arena, "!torch.list<%s>", items);
    ParamType wanted = str_equal(items, "float")    ? TYPE_FLOAT
                       : str_equal(items, "number") ? TYPE_SCALAR
                                                    : TYPE_ANY;
    Text definition = {0}, types = {0};
    text_puts(&definition, "torch.prim.ListConstruct");
    for (int i = 0; i < list.count; i++) {
        Operand item = printer_operand(p, list.items[i], &(Param){.type = wanted});
        text_printf(&definition, "%s %s", i ? "," : "", item.name);
        text_printf(&types, "%s%s", i ? ", " : "", item.type);
    }
    text_printf(&definition, " : (%s) -> %s", text_str(&types), type);
    text_free(&types);
    return helper(p, type, &definition);
}

static Operand as_written(Printer *p, Arg arg, const Param *param) {
    switch (arg.kind) {
    case ARG_VALUE:
        return value_is_just_a_size(arg.value) ? size_operand(p, arg.value->size)
                                               : printer_value(p, arg.value);
    case ARG_INT:
        return size_operand(p, arg.size);
    case ARG_BOOL:
        return constant(p, "bool", arg);
    case ARG_FLOAT:
        return constant(p, "float", arg);
    case ARG_STRING:
        return constant(p, "str", arg);
    case ARG_DTYPE:
        return constant(p, "int", arg_int(dtypes[arg.dtype].torch_code));
    case ARG_FORMAT:
        return constant(p, "int", arg_int(arg.format));
    case ARG_LIST:
        return list_operand(p, arg, param);
    default:
        if (arg.kind == ARG_COMPLEX)
            diag_fail_as(p->diag, FAIL_UNAVAILABLE, "the torch dialect has no complex scalars");
        return constant(p, "none", ARG_NOTHING);
    }
}

/* The dialect converts no number by itself, and its scalars are never bools. */
Operand printer_operand(Printer *p, Arg arg, const Param *param) {
    bool is_single = param && arg.kind != ARG_LIST && arg.kind != ARG_NONE;
    bool wants_float = is_single && param->type == TYPE_FLOAT;
    bool wants_number = wants_float || (is_single && param->type == TYPE_SCALAR);
    if (wants_number && arg.kind == ARG_BOOL)
        arg = arg_int(arg.flag);
    if (wants_float && arg.kind == ARG_INT && !arg.size.expression)
        arg = arg_float(arg_number(arg).re);
    Operand operand = as_written(p, arg, param);
    if (wants_number && str_equal(operand.type, "!torch.bool"))
        operand = applied(p, "aten.Int.bool", operand, (Operand){0}, int_type);
    return wants_float && !str_equal(operand.type, float_type)
               ? applied(p, "aten.Float.Scalar", operand, (Operand){0}, float_type)
               : operand;
}
