/* read_plain.c: finds the handler of a plain op, and has those for constants, for casts of types,
 * and for questions about a tensor. */
#include "format/mlir/dialect.h"
#include "format/mlir/site.h"

#include <string.h>

void give(const Site *site, Arg result) {
    VEC_PUSH(&site->r->scratch, *site->results, result);
}

Arg known(Arg arg) {
    return arg.kind == ARG_VALUE && arg.value->has_size ? arg_size(arg.value->size) : arg;
}

Arg operand(const Site *site, int place) {
    if (place >= site->operands->count)
        reader_fail(site->r, site->s->start, "%s needs more operands", site->s->op);
    return known(site->operands->items[place]);
}

Arg operand_of_kind(const Site *site, int place, ArgKind kind) {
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

const Value *tensor_operand(const Site *site) {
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

static void imported(const Site *site) {
    WrittenTypes types = read_result_types(site->r, site->s);
    if (types.count == 1 && site->s->operands.count > 0) {
        const char *name = word_text(&site->r->scratch, VEC_LAST(site->s->operands));
        give(site, arg_value(read_input(site->r, name, types.items, site->s->start)));
    }
}

static void rank(const Site *site) {
    give(site, arg_int(tensor_operand(site)->rank));
}

static void count(const Site *site) {
    give(site, arg_size(value_count(tensor_operand(site))));
}

static void dtype_code(const Site *site) {
    give(site, arg_int(dtypes[tensor_operand(site)->dtype].torch_code));
}

bool are_equal(const Site *site, Arg a, Arg b) {
    if (a.kind == ARG_VALUE || b.kind == ARG_VALUE)
        graph_unsupported(site->r->graph, "%s depends on data here", site->s->op);
    if (a.kind == ARG_INT && b.kind == ARG_INT)
        return a.size.value == b.size.value;
    if (a.kind != ARG_LIST || b.kind != ARG_LIST)
        return arg_same(a, b);
    bool holds = a.count == b.count;
    for (int i = 0; holds && i < a.count; i++)
        holds =
            a.items[i].kind != ARG_LIST && are_equal(site, known(a.items[i]), known(b.items[i]));
    return holds;
}

static void compare(const Site *site) {
    bool is_identity = strstr(reader_op_name(site->r, site->s), "__is") != NULL;
    Arg a = operand(site, 0), b = operand(site, 1);
    bool are_same = is_identity ? arg_same(a, b) : are_equal(site, a, b);
    give(site, arg_bool(are_same != (site->variant != NULL)));
}

static void call_own(const Site *site) {
    give(site, arg_value(GRAPH_CALL(site->r->graph, site->variant, operand(site, 0))));
}

static void overwrite(const Site *site) {
    GRAPH_CALL(site->r->graph, "copy_", operand(site, 1), operand(site, 0));
}

static const PlainOp basic_ops[] = {
    {" constant.int constant.float constant.bool constant.str constant.number vtensor.literal "
     "tensor.literal arith.constant ",
     constant},
    {" constant.none constant.device symbolic_int bind_symbolic_shape runtime.assert prim.device "
     "prim.layout prim.Uninitialized aten._assert_scalar aten._assert_tensor_metadata "
     "aten.sym_constrain_range aten.sym_constrain_range_for_size prim.Print aten.warn "
     "aten.format aten.str ",
     ignore},
    {" derefine tensor_static_info_cast prim.unchecked_cast torch_c.from_builtin_tensor "
     "torch_c.to_builtin_tensor torch_c.from_i64 torch_c.to_i64 tensor.cast hal.tensor.export "
     "hal.tensor.barrier util.optimization_barrier ",
     pass_on},
    {" hal.tensor.import ", imported},
    {" aten.dim ", rank},
    {" aten.numel aten.sym_numel ", count},
    {" prim.dtype ", dtype_code},
    {" aten.__is__ aten.eq.bool aten.eq.str aten.eq.device aten.eq.int_list ", compare},
    {" aten.__isnot__ aten.ne.bool aten.ne.str aten.ne.int_list ", compare, "not"},
    {" copy.to_tensor copy.to_vtensor ", call_own, "clone"},
    {" aten.ScalarImplicit ", call_own, "item"},
    {" overwrite.tensor.contents ", overwrite},
    {0},
};

bool read_plain_op(Reader *r, const Statement *s, const Args *operands, Args *results) {
    static const PlainOp *const families[] = {basic_ops, list_ops, number_ops, control_ops,
                                              object_ops};
    const char *name = reader_op_name(r, s);
    for (int i = 0; i < COUNT_OF(families); i++) {
        for (const PlainOp *op = families[i]; op->names; op++) {
            if (str_is_listed(op->names, name)) {
                op->read(&(Site){r, s, operands, results, op->variant});
                return true;
            }
        }
    }
    return false;
}
