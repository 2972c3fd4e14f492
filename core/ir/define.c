#include "ir/define.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char size_differs_message[] = "a data-dependent size differs from the reference's";

static bool is_scalar(Arg operand) {
    return operand.kind != ARG_VALUE || operand.value->is_scalar;
}

bool operands_are_scalars(const Arg *operands, int count) {
    for (int i = 0; i < count; i++)
        if (!is_scalar(operands[i]))
            return false;
    return true;
}

/* A weaker class of operand matters only when it is of a higher kind. */
static DType outrank(DType strong, DType weak) {
    if (strong == DTYPE_COUNT || weak == DTYPE_COUNT)
        return strong == DTYPE_COUNT ? weak : strong;
    if (dtype_kind(weak) <= dtype_kind(strong))
        return strong;
    return dtype_is_float(strong) ? dtype_complex_of(strong) : dtype_promote(strong, weak);
}

DType promoted_dtype(const Arg *operands, int count) {
    enum { WITH_DIMS, RANK_ZERO, SCALAR };
    DType classes[] = {DTYPE_COUNT, DTYPE_COUNT, DTYPE_COUNT};
    bool is_python = operands_are_scalars(operands, count);
    for (const Arg *arg = operands; arg < operands + count; arg++) {
        if (arg->kind == ARG_NONE)
            continue;
        DType dtype =
            arg->kind == ARG_VALUE ? arg->value->dtype : dtype_of_scalar(arg_number(*arg).kind);
        if (is_scalar(*arg) && !is_python)
            dtype = dtype_default(dtype_kind(dtype));
        DType *class = &classes[is_scalar(*arg)    ? SCALAR
                                : arg->value->rank ? WITH_DIMS
                                                   : RANK_ZERO];
        if (!is_scalar(*arg) && *class != DTYPE_COUNT && !dtypes_mix(*class, dtype))
            graph_fail(arg->value->graph, "%s and %s have no common dtype; cast one of them",
                       dtype_name(*class), dtype_name(dtype));
        *class = *class == DTYPE_COUNT ? dtype : dtype_promote(*class, dtype);
    }
    return outrank(classes[WITH_DIMS], outrank(classes[RANK_ZERO], classes[SCALAR]));
}

Value *operand_in(const Call *c, Arg operand, DType dtype) {
    if (operand.kind == ARG_VALUE)
        return t_cast(operand.value, dtype);
    return t_const(c->graph, operand, dtype);
}

static bool number_fits(Number number, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    if (dtype == BOOL)
        return true;
    if (number.im != 0 && !dtype_is_complex(dtype))
        return false;
    if (!dtype_is_integral(dtype))
        return !isfinite(number.re) || fabs(number.re) <= info->largest;
    if (number_needs_u64(number))
        return dtype == U64;
    if (number.kind <= KIND_INT) /* PyTorch lets a negative integer wrap into an unsigned one */
        return dtype == U64 || (number.integer >= (info->min ? info->min : -info->max) &&
                                number.integer <= info->max);
    return number.re >= (double)info->min && number.re <= info->largest;
}

void require_fits(const Call *c, Arg scalar, DType dtype) {
    if (arg_is_number(scalar) && !number_fits(arg_number(scalar), dtype)) {
        Text text = {0};
        arg_print(&text, scalar);
        graph_fail(c->graph, "%s does not fit in %s", text_move_to(&text, &c->graph->arena),
                   dtype_name(dtype));
    }
}

Value *scalar_in(const Call *c, Arg scalar, DType dtype) {
    require_fits(c, scalar, dtype);
    return operand_in(c, scalar, dtype);
}

Value *scalar_as_tensor(const Call *c, Arg scalar, DType dtype) {
    require_fits(c, scalar, dtype_is_narrow_float(dtype) ? F64 : dtype);
    return operand_in(c, scalar, dtype);
}

Value *scalar_arg(const Call *c, int index) {
    return scalar_in(c, c->arg[index], dtype_arithmetic(c->dtype));
}

bool operand_is_size(Arg operand, Size *size) {
    if (operand.kind == ARG_INT)
        *size = operand.size;
    return (operand.kind == ARG_INT && !operand.needs_u64) ||
           (operand.kind == ARG_VALUE && is_scalar(operand) && t_known_size(operand.value, size));
}

static bool is_operand(const Call *c, int index) {
    const Param *param = &c->op->params.items[index];
    return (param->type == TYPE_TENSOR || param->type == TYPE_OPERAND) && !param->is_list &&
           is_given(c, index);
}

/* A complex operand of a weaker class only makes f16 complex. */
static bool would_be_complex_half(const Arg *operands, int count) {
    Arg strong[MAX_PARAMS];
    int strong_count = 0;
    for (int i = 0; i < count; i++)
        if (!is_scalar(operands[i]) && operands[i].value->rank > 0)
            strong[strong_count++] = operands[i];
    return strong_count > 0 && promoted_dtype(strong, strong_count) == F16;
}

static DType dtype_of_call(const Call *c) {
    Arg operands[MAX_PARAMS];
    int count = 0;
    for (int i = 0; i < c->op->params.count; i++)
        if (is_operand(c, i) && (count == 0 || c->op->flags & OP_PROMOTES))
            operands[count++] = c->arg[i];
    if (count == 0)
        return F32;
    DType dtype = promoted_dtype(operands, count);
    if (dtype == C64 && would_be_complex_half(operands, count))
        graph_unsupported(c->graph, "tgdb has no dtype for f16 with an imaginary part");
    if (c->op->flags & OP_TO_FLOAT && dtype_is_integral(dtype))
        return operands_are_scalars(operands, count) ? F64 : F32;
    return dtype;
}

static Value *prepare_operand(const Call *c, Arg arg) {
    if (!(c->op->flags & OP_PROMOTES))
        return arg.kind == ARG_VALUE ? arg.value : NULL;
    bool stays_wide = is_scalar(arg) && !(c->op->flags & OP_NARROW_SCALARS);
    return t_widen(operand_in(c, arg, stays_wide ? dtype_arithmetic(c->dtype) : c->dtype));
}

static Value *written_to_self(const Call *c, Value *result) {
    const Value *self = c->arg[0].value;
    Shape own = value_shape(self), shape = value_shape(result);
    require(c, dtype_kind(result->dtype) <= dtype_kind(self->dtype),
            "its %s result cannot be written to %s", dtype_name(result->dtype),
            value_type_text(self));
    require(c, shape_equal(&own, &shape), "its result of shape %s cannot be written to %s",
            shape_text(c->graph, &shape), value_type_text(self));
    return t_cast(result, self->dtype);
}

ValueList define_op(Graph *graph, const Op *op, const Arg *args, FoundSizes *found) {
    ValueList results = {0};
    Call c = {graph, op, args, .variant = op->variant, .results = &results, .found = found};
    c.dtype = dtype_of_call(&c);
    require(&c, !(op->flags & OP_NO_BOOL << dtype_kind(c.dtype)), "is not defined for %s",
            dtype_name(c.dtype));
    for (int i = 0; i < op->params.count; i++)
        if (is_operand(&c, i))
            c.x[i] = prepare_operand(&c, args[i]);
    Value *last = op->define(&c);
    if (last)
        yield(&c, last);
    if (results.count == 0)
        graph_unsupported(graph, "tgdb lacks calls that give no result");
    VEC_EACH(result, results) {
        if (op->flags & OP_PROMOTES && (*result)->dtype == dtype_arithmetic(c.dtype))
            *result = t_cast(*result, c.dtype);
        if (op->functional)
            *result = written_to_self(&c, *result);
    }
    return results;
}

ValueList t_call(const Call *c, const char *name, const Arg *args, int count) {
    Arguments arguments = {.are_in_schema_order = true};
    for (int i = 0; i < count; i++)
        arguments_add(&arguments, &c->graph->arena, NULL, args[i]);
    Binding binding = bind_call(c->graph, name, &arguments);
    return define_op(c->graph, binding.op, binding.args, c->found);
}

void yield(const Call *c, Value *result) {
    VEC_PUSH(&c->graph->arena, *c->results, result);
}

Size found_size(const Call *c, Value **count) {
    FoundSizes *found = c->found;
    Graph *owner = c->graph->outer ? c->graph->outer : c->graph;
    if (found->used == found->sizes.count) {
        int64_t value;
        if (!owner->oracle.read(*count, &value, owner->oracle.context, c->graph->diag))
            graph_rethrow(c->graph);
        const char *name = found->used < found->name_count
                               ? found->names[found->used]
                               : arena_printf(&owner->arena, "u.%d", ++owner->last_serial);
        VEC_PUSH(&owner->arena, found->sizes, size_symbol(name, value));
    }
    Size size = found->sizes.items[found->used++];
    Value *expected = t_size(*count, size);
    *count = t_check(expected, t_eq(*count, expected), size_differs_message);
    return size;
}

/* Each true element is scattered to its rank among them, and each false one to a slot of its own
 * behind those. Should a target count differently, every address is still in range. */
Value *places_of_true(const Call *c, Value *mask) {
    Value *ones = t_cast(mask, I64), *count = t_sum_away(ones, 1);
    Size found = found_size(c, &count);
    Value *places = t_addresses(mask), *rank = t_subn(t_scan(ones, P_ADD, 0), 1);
    Value *slots = t_where(mask, rank, t_add(count, places));
    Shape room = SHAPE(size_add(found, mask->shape[0]));
    Value *placed = t_scatter(t_expand(t_number(ones, 0), &room), &slots, places, P_COPY, 0);
    return t_narrow(placed, 0, size_of(0), found);
}

int param_place(const Call *c, const char *name) {
    for (int i = 0; i < c->op->params.count; i++)
        if (str_equal(c->op->params.items[i].name, name))
            return i;
    return -1;
}

Value *tensor_named(const Call *c, const char *name) {
    int place = param_place(c, name);
    return place < 0 ? NULL : c->x[place];
}

Arg arg_named_or(const Call *c, const char *name, Arg otherwise) {
    int place = param_place(c, name);
    return place < 0 ? otherwise : c->arg[place];
}

Arg list_arg(const Call *c, int index) {
    return c->arg[index].kind == ARG_INT ? arg_list(&c->arg[index], 1) : c->arg[index];
}

bool is_result_wanted(const Call *c, int result) {
    Arg mask = c->arg[param_place(c, "output_mask")];
    require(c, result < mask.count, "output_mask needs a flag for each result");
    return mask.items[result].flag;
}

int wrap_dim(const Call *c, int64_t dim, int rank) {
    int count = rank ? rank : 1;
    require(c, dim >= -count && dim < count, "dim %" PRId64 " is out of range [%d, %d]", dim,
            -count, count - 1);
    return (int)(dim < 0 ? dim + count : dim);
}

int dim_arg(const Call *c, int index, const Value *x) {
    return wrap_dim(c, int_arg(c, index), x->rank);
}

DimSet dims_arg(const Call *c, int index, const Value *x) {
    Arg list = c->arg[index].kind == ARG_INT ? arg_list(&c->arg[index], 1) : c->arg[index];
    if (list.kind == ARG_NONE || list.count == 0)
        return dims_below(x->rank);
    DimSet dims = 0;
    for (int i = 0; i < list.count; i++) {
        int dim = wrap_dim(c, list.items[i].size.value, x->rank);
        require(c, !dims_have(dims, dim), "dim %d is given twice", dim);
        dims |= 1U << dim;
    }
    return dims & dims_below(x->rank);
}

Shape shape_arg(const Call *c, int index) {
    Arg list = c->arg[index];
    require(c, list.count <= MAX_RANK, "a tensor has at most %d dimensions", MAX_RANK);
    Shape shape = {.rank = list.count};
    for (int dim = 0; dim < list.count; dim++)
        shape.dim[dim] = list.items[dim].size;
    return shape;
}

int choice_arg(const Call *c, int index, const char *choices) {
    if (!is_given(c, index))
        return -1;
    const char *given = c->arg[index].string, *next = choices;
    for (int place = 0; *next; place++) {
        size_t length = strcspn(next, "|");
        if (length == strlen(given) && strncmp(next, given, length) == 0)
            return place;
        next += length + (next[length] == '|');
    }
    graph_fail(c->graph, "'%s' must be one of %s, not \"%s\"", c->op->params.items[index].name,
               choices, given);
}

DimOrder format_arg(const Call *c, int index, const Value *x, MemoryFormat otherwise) {
    MemoryFormat format = is_given(c, index) ? c->arg[index].format : otherwise;
    if (format == PRESERVE_FORMAT)
        return value_order(x);
    if (format == CONTIGUOUS_FORMAT)
        return order_row_major();
    int rank = format == CHANNELS_LAST ? 4 : 5;
    require(c, x->rank == rank, "%s needs rank %d", memory_format_names[format], rank);
    return order_channels_last(rank);
}

void require_same_dtypes(const Call *c, const Value *a, const Value *b) {
    require(c, !b || a->dtype == b->dtype, "needs tensors of one dtype, got %s and %s",
            dtype_name(a->dtype), dtype_name(b->dtype));
}

void require_rank(const Call *c, int index, int rank) {
    require(c, c->x[index]->rank == rank, "'%s' must have rank %d, but is %s",
            c->op->params.items[index].name, rank, value_type_text(c->arg[index].value));
}
