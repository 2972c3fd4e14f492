/* read_numbers.c: arithmetic on sizes and other numbers, and their conversions. */
#include "format/mlir/dialect.h"
#include "format/mlir/site.h"

#include <math.h>

DType dtype_for_tensor(const Site *site, Arg number) {
    WrittenTypes types = read_result_types(site->r, site->s);
    Arg code = site->operands->count > 1 ? operand(site, 1) : ARG_NOTHING;
    DType dtype;
    if (types.count && types.items->has_dtype)
        return types.items->dtype;
    if (code.kind == ARG_INT && dialect_dtype_of_code(code.size.value, &dtype))
        return dtype;
    dtype = number.kind == ARG_VALUE ? number.value->dtype
            : arg_is_number(number)  ? dtype_of_scalar(arg_number(number).kind)
                                     : F32;
    return dtype == F64 && site->operands->count > 1 ? F32 : dtype; /* as torch.tensor() */
}

static void number_to_tensor(const Site *site) {
    Arg number = operand(site, 0), dtype = arg_dtype(dtype_for_tensor(site, number));
    give(site, arg_value(GRAPH_CALL(site->r->graph, "scalar_tensor", number, dtype)));
}

/* The variant is the dtype. */
static void to_number(const Site *site) {
    Graph *graph = site->r->graph;
    Arg x = operand(site, 0);
    DType dtype = I64;
    dtype_from_name(site->variant, &dtype);
    if (x.kind == ARG_VALUE && !x.value->is_scalar)
        x = arg_value(GRAPH_CALL(graph, "item", x));
    if (x.kind == ARG_VALUE ? x.value->dtype == dtype : x.kind == ARG_INT && dtype == I64)
        give(site, x);
    else if (arg_is_number(x) && !(x.kind == ARG_INT && x.size.expression && dtype == F64))
        give(site, arg_of_number(number_cast(arg_number(x), dtype)));
    else
        give(site, arg_value(dtype == BOOL
                                 ? GRAPH_CALL(graph, "ne", x, arg_int(0))
                                 : GRAPH_CALL(graph, dtype == I64 ? "sym_int" : "sym_float", x)));
}

static bool fold_sizes(const char *op, Size a, Size b, Arg *result) {
    static const struct {
        const char *op;
        Size (*apply)(Size, Size);
    } folds[] = {{"add", size_add},      {"sub", size_sub},     {"mul", size_mul},
                 {"minimum", size_min},  {"maximum", size_max}, {"floor_divide", size_floordiv},
                 {"remainder", size_mod}};
    for (int i = 0; i < COUNT_OF(folds); i++) {
        bool divides = folds[i].apply == size_floordiv || folds[i].apply == size_mod;
        if (str_equal(op, folds[i].op) && !(divides && b.value == 0)) {
            *result = arg_size(folds[i].apply(a, b));
            return true;
        }
    }
    const char *holding = a.value < b.value   ? " lt le ne "
                          : a.value > b.value ? " gt ge ne "
                                              : " le ge eq ";
    *result = arg_bool(str_is_listed(holding, op));
    return str_is_listed(" lt le gt ge eq ne ", op);
}

/* The variant is tgdb's op, for operands that are not both sizes. */
static void arithmetic(const Site *site) {
    const char *op = site->variant;
    bool is_unary = str_is_listed(" neg logical_not sqrt ", op);
    Arg a = operand(site, 0), b = is_unary ? ARG_NOTHING : operand(site, 1), result;
    if (a.kind == ARG_INT && str_equal(op, "neg"))
        result = arg_size(size_sub(size_of(0), a.size));
    else if (a.kind == ARG_BOOL && str_equal(op, "logical_not"))
        result = arg_bool(!a.flag);
    else if (a.kind == ARG_BOOL && b.kind == ARG_BOOL && str_starts_with(op, "logical_"))
        result = arg_bool(str_ends_with(op, "and") ? a.flag && b.flag : a.flag || b.flag);
    else if (a.kind != ARG_INT || b.kind != ARG_INT || !fold_sizes(op, a.size, b.size, &result))
        result = arg_value(graph_call_with(site->r->graph, op, (Arg[]){a, b}, is_unary ? 1 : 2));
    give(site, result);
}

static void absolute(const Site *site) {
    Arg x = operand(site, 0);
    give(site, x.kind == ARG_INT ? arg_size(size_max(x.size, size_sub(size_of(0), x.size)))
                                 : arg_value(GRAPH_CALL(site->r->graph, "abs", x)));
}

static void ceiling(const Site *site) {
    Arg x = operand(site, 0);
    if (x.kind == ARG_FLOAT)
        x = arg_float(ceil(x.re));
    else if (x.kind == ARG_VALUE)
        x = arg_value(GRAPH_CALL(site->r->graph, "ceil", x));
    to_number(&(Site){site->r, site->s, &(Args){&x, 1}, site->results, "i64"});
}

static Size size_operand(const Site *site, int place) {
    return operand_of_kind(site, place, ARG_INT).size;
}

/* Of Python's range(start, stop, step). */
static void range_length(const Site *site) {
    Size start = size_operand(site, 0), stop = size_operand(site, 1), step = size_operand(site, 2);
    graph_require(site->r->graph, step.value != 0, "a range's step cannot be 0");
    Size backward = size_floordiv(size_sub(start, stop), step);
    give(site, arg_size(size_max(size_sub(size_of(0), backward), size_of(0))));
}

/* The operands are the place, the start and the step. */
static void range_item(const Site *site) {
    Size passed = size_mul(size_operand(site, 0), size_operand(site, 2));
    give(site, arg_size(size_add(size_operand(site, 1), passed)));
}

#define ON_NUMBERS(op) " aten." op " aten." op ".int aten." op ".float aten." op ".float_int "

const PlainOp number_ops[] = {
    {" prim.NumToTensor.Scalar aten.tensor.int aten.tensor.float aten.tensor.bool ",
     number_to_tensor},
    {" aten.Int.Tensor aten.Int.Scalar aten.Int.float aten.Int.bool aten.IntImplicit ", to_number,
     "i64"},
    {" aten.Float.Tensor aten.Float.Scalar aten.FloatImplicit ", to_number, "f64"},
    {" aten.Bool.Tensor aten.Bool.int aten.Bool.float ", to_number, "bool"},
    {ON_NUMBERS("add"), arithmetic, "add"},
    {ON_NUMBERS("sub"), arithmetic, "sub"},
    {ON_NUMBERS("mul") "aten.mul.int_float ", arithmetic, "mul"},
    {ON_NUMBERS("div"), arithmetic, "div"},
    {ON_NUMBERS("eq"), arithmetic, "eq"},
    {ON_NUMBERS("ne"), arithmetic, "ne"},
    {ON_NUMBERS("lt"), arithmetic, "lt"},
    {ON_NUMBERS("le"), arithmetic, "le"},
    {ON_NUMBERS("gt"), arithmetic, "gt"},
    {ON_NUMBERS("ge"), arithmetic, "ge"},
    {" aten.neg.int aten.neg.float ", arithmetic, "neg"},
    {" aten.sqrt.int ", arithmetic, "sqrt"},
    {" aten.floordiv.int ", arithmetic, "floor_divide"},
    {" aten.remainder.int ", arithmetic, "remainder"},
    {" prim.min.int ", arithmetic, "minimum"},
    {" prim.max.int ", arithmetic, "maximum"},
    {" aten.__not__ ", arithmetic, "logical_not"},
    {" aten.__and__.bool ", arithmetic, "logical_and"},
    {" aten.__or__.bool ", arithmetic, "logical_or"},
    {" aten.pow.int_float ", arithmetic, "pow"},
    {" prim.abs.Scalar ", absolute},
    {" aten.ceil.float aten.ceil.Scalar ", ceiling},
    {" aten.__range_length ", range_length},
    {" aten.__derive_index ", range_item},
    {0},
};
