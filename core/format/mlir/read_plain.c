/* read_plain.c: the ops that need no node of their own: constants, lists, casts of types, and
 * arithmetic on sizes. They are worked out as they are read. */
#include "format/mlir/dialect.h"
#include "format/mlir/reader.h"

#include <string.h>

enum { MOST_UNROLLED_OPS = 100000 };

typedef struct Site {
    Reader *r;
    const Statement *s;
    const Args *operands;
    Args *results;
    const char *variant;
} Site;

static void give(const Site *site, Arg result) {
    VEC_PUSH(&site->r->scratch, *site->results, result);
}

static Arg operand(const Site *site, int place) {
    if (place >= site->operands->count)
        reader_fail(site->r, site->s->start, "%s needs more operands", site->s->op);
    Arg arg = site->operands->items[place];
    return arg.kind == ARG_VALUE && arg.value->has_size ? arg_size(arg.value->size) : arg;
}

static Arg operand_of_kind(const Site *site, int place, ArgKind kind) {
    static const char *const names[] = {[ARG_VALUE] = "a tensor",
                                        [ARG_LIST] = "a list",
                                        [ARG_INT] = "an integer",
                                        [ARG_BOOL] = "a bool"};
    Arg arg = operand(site, place);
    if (arg.kind == ARG_VALUE && arg.value->is_scalar && kind != ARG_VALUE)
        graph_unsupported(site->r->graph, "%s depends on data here", site->s->op);
    if (arg.kind != kind)
        reader_fail(site->r, site->s->start, "%s needs %s", site->s->op, names[kind]);
    return arg;
}

static const Value *tensor_operand(const Site *site) {
    return operand_of_kind(site, 0, ARG_VALUE).value;
}

static const char *result_name(const Site *site) {
    return site->s->results.count ? site->s->results.items[0] : "unused";
}

static const Word *attribute_of(const Site *site) {
    const Statement *s = site->s;
    const Word *value = word_of_attribute(s->rest, s->end, "value");
    return value ? value : s->rest + word_is(s->rest, "(");
}

static void ignore(const Site *site) {
    while (site->results->count < site->s->results.count)
        give(site, ARG_NOTHING);
}

static void pass_on(const Site *site) {
    for (int i = 0; i < site->s->results.count; i++) {
        operand(site, i);
        give(site, site->operands->items[i]);
    }
}

static void constant(const Site *site) {
    const Word *at = attribute_of(site);
    if (str_starts_with(at->start, "dense"))
        give(site, arg_value(read_constant(site->r, result_name(site), at)));
    else if (at->kind == WORD_STRING)
        give(site, arg_string(word_text(&site->r->graph->arena, at)));
    else
        give(site, read_number(site->r, &at, str_ends_with(site->s->op, "float") ? F64 : I64));
}

static void global(const Site *site) {
    Reader *r = site->r;
    const Word *symbol = site->s->rest + word_is(site->s->rest, "immutable");
    const char *name = word_text(&r->scratch, symbol);
    const Word *defined = outline_definition(r->mlir, r->function->dump, name);
    const Word *data = defined && word_is(defined + 1, "{") ? word_after(defined + 1)
                       : defined                            ? defined + 1
                                                            : NULL;
    data = data && (word_is(data, "=") || word_is(data, "(")) ? data + 1 : symbol + 1;
    if (!map_get(&r->globals, name))
        map_put(&r->globals, &r->scratch, name, read_constant(r, name, data));
    give(site, arg_value(map_get(&r->globals, name)));
}

static void imported(const Site *site) {
    WrittenTypes types = read_result_types(site->r, site->s);
    if (types.count == 1 && site->s->operands.count > 0) {
        const char *name = word_text(&site->r->scratch, VEC_LAST(site->s->operands));
        give(site, arg_value(read_input(site->r, name, types.items, site->s->start)));
    }
}

static void pack(const Site *site) {
    for (int i = 0; str_ends_with(site->s->op, "ListConstruct") && i < site->operands->count; i++)
        if (site->operands->items[i].kind == ARG_LIST)
            graph_unsupported(site->r->graph, "tgdb has no lists of lists");
    give(site, arg_list(site->operands->items, site->operands->count));
}

static void unpack(const Site *site) {
    Arg list = operand_of_kind(site, 0, ARG_LIST);
    for (int i = 0; i < list.count; i++)
        give(site, list.items[i]);
}

static void pick(const Site *site, Arg list) {
    int64_t place = operand_of_kind(site, 1, ARG_INT).size.value;
    graph_require(site->r->graph, place >= -list.count && place < list.count,
                  "%s: the place %lld is out of range", site->s->op, (long long)place);
    give(site, list.items[place < 0 ? place + list.count : place]);
}

static void item_of_list(const Site *site) {
    pick(site, operand_of_kind(site, 0, ARG_LIST));
}

static void length(const Site *site) {
    give(site, arg_int(operand_of_kind(site, 0, ARG_LIST).count));
}

static void sizes(const Site *site) {
    const Value *x = tensor_operand(site);
    Arg list = arg_of_sizes(&site->r->scratch, x->shape, x->rank);
    if (site->operands->count > 1)
        pick(site, list);
    else
        give(site, list);
}

static void rank(const Site *site) {
    give(site, arg_int(tensor_operand(site)->rank));
}

static void count(const Site *site) {
    give(site, arg_size(value_count(tensor_operand(site))));
}

static void dtype_code(const Site *site) {
    give(site, arg_int(dialect_dtype_code(tensor_operand(site)->dtype)));
}

static void is_none(const Site *site) {
    bool are_same = arg_same(operand(site, 0), operand(site, 1));
    give(site, arg_bool(are_same != (site->variant != NULL)));
}

static const Word *region(const Site *site, int place) {
    if (place >= site->s->regions.count)
        reader_fail(site->r, site->s->start, "%s lacks a region", site->s->op);
    return site->s->regions.items[place];
}

static void first_region(const Site *site) {
    int place = site->variant ? !operand_of_kind(site, 0, ARG_BOOL).flag : 0;
    *site->results = reader_block(site->r, region(site, place));
}

/* The body takes the turn's number and the carried values, and gives back whether to go on in the
 * number's place. The operands are the most turns, and then the same. */
static void unroll(const Site *site) {
    Reader *r = site->r;
    const Word *body = region(site, 0), *parameters = *body[1].start == '^' ? body + 2 : NULL;
    Size turns = operand_of_kind(site, 0, ARG_INT).size;
    if (turns.expression)
        reader_note(r, "a loop is unrolled, so the graph holds only for these sizes");
    Args state = {0};
    for (int i = 1; i < site->operands->count; i++)
        VEC_PUSH(&r->scratch, state, site->operands->items[i]);
    const Site carried = {r, site->s, &state};
    int first = r->statements;
    for (int turn = 0; turn < turns.value && operand_of_kind(&carried, 0, ARG_BOOL).flag; turn++) {
        if (r->statements - first > MOST_UNROLLED_OPS)
            graph_unsupported(r->graph, "this loop unrolls to more than %d ops", MOST_UNROLLED_OPS);
        state.items[0] = arg_int(turn);
        reader_pass(r, parameters, &state, body);
        state = reader_block(r, body);
    }
    for (int i = 1; i < state.count; i++)
        give(site, state.items[i]);
}

static void call_own(const Site *site) {
    give(site, arg_value(GRAPH_CALL(site->r->graph, site->variant, operand(site, 0))));
}

static void overwrite(const Site *site) {
    GRAPH_CALL(site->r->graph, "copy_", operand(site, 1), operand(site, 0));
}

static void number_to_tensor(const Site *site) {
    WrittenTypes types = read_result_types(site->r, site->s);
    Arg number = operand(site, 0);
    DType dtype = types.count && types.items->has_dtype ? types.items->dtype
                  : number.kind == ARG_VALUE            ? number.value->dtype
                  : arg_is_number(number)               ? dtype_of_scalar(arg_number(number).kind)
                                                        : F32;
    give(site, arg_value(GRAPH_CALL(site->r->graph, "scalar_tensor", number, arg_dtype(dtype))));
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

#define ON_NUMBERS(op) " aten." op " aten." op ".int aten." op ".float aten." op ".float_int "

static const struct {
    const char *ops; /* without "torch." */
    void (*read)(const Site *site);
    const char *variant;
} handlers[] = {
    {" constant.int constant.float constant.bool constant.str constant.number vtensor.literal "
     "tensor.literal arith.constant ",
     constant},
    {" constant.none constant.device symbolic_int bind_symbolic_shape runtime.assert prim.device "
     "prim.layout prim.Uninitialized aten._assert_scalar aten._assert_tensor_metadata "
     "aten.sym_constrain_range aten.sym_constrain_range_for_size ",
     ignore},
    {" derefine tensor_static_info_cast prim.unchecked_cast torch_c.from_builtin_tensor "
     "torch_c.to_builtin_tensor torch_c.from_i64 torch_c.to_i64 tensor.cast hal.tensor.export "
     "hal.tensor.barrier util.optimization_barrier ",
     pass_on},
    {" util.global.load ml_program.global_load_const ", global},
    {" hal.tensor.import ", imported},
    {" prim.ListConstruct prim.TupleConstruct ", pack},
    {" prim.ListUnpack prim.TupleUnpack ", unpack},
    {" aten.__getitem__.t prim.TupleIndex ", item_of_list},
    {" aten.len.t ", length},
    {" aten.size aten.size.int aten.sym_size.int ", sizes},
    {" aten.dim ", rank},
    {" aten.numel aten.sym_numel ", count},
    {" prim.dtype ", dtype_code},
    {" aten.__is__ ", is_none},
    {" aten.__isnot__ ", is_none, "not"},
    {" prim.If ", first_region, "chosen"},
    {" prim.Loop ", unroll},
    {" shape.calculate dtype.calculate ", first_region},
    {" copy.to_tensor copy.to_vtensor ", call_own, "clone"},
    {" aten.ScalarImplicit ", call_own, "item"},
    {" overwrite.tensor.contents ", overwrite},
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
};

bool read_plain_op(Reader *r, const Statement *s, const Args *operands, Args *results) {
    const char *name = reader_op_name(r, s);
    for (int i = 0; i < COUNT_OF(handlers); i++) {
        if (str_is_listed(handlers[i].ops, name)) {
            handlers[i].read(&(Site){r, s, operands, results, handlers[i].variant});
            return true;
        }
    }
    return false;
}
