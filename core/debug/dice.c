#include "debug/dice.h"

#include "tensor/random.h"
#include <math.h>
#include <string.h>

int64_t roll(Dice *dice, int64_t sides) {
    return random_int(dice->seed, dice->counter++, 0, sides);
}

static Value *named(Value *input, const char *stem) {
    value_set_name(input, arena_printf(&input->graph->arena, "%s%d", stem, input->id));
    return input;
}

static Value *add_scalar(Graph *graph, Role role, Number number) {
    Input input = {role};
    DType dtype = dtype_of_scalar(number.kind);
    input.data.tensor = graph_own(graph, tensor_new(dtype, 0, NULL, graph->diag));
    tensor_set(input.data.tensor, 0, number);
    return graph_add_input(graph, &input, &(ResultType){dtype, true}, NULL);
}

static Size add_symbol(Graph *graph, int64_t present) {
    Value *value = add_scalar(graph, ROLE_SIZE, number_int(present));
    value_set_name(value, "n");
    value->has_size = true;
    return value->size = size_symbol("n", present);
}

/* The last lies around a vector's width. */
void roll_sizes(Dice *dice) {
    dice->sizes[0] = size_of(PICK(dice, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4));
    dice->sizes[1] = size_of(PICK(dice, 2, 3, 4));
    int middle = PICK(dice, 2, 3, 5, 6);
    dice->sizes[2] = one_in(dice, 3) ? add_symbol(dice->graph, middle) : size_of(middle);
    dice->sizes[3] = size_of(PICK(dice, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65));
}

static void add_special_values(Dice *dice, Data *data) {
    static const double specials[] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN};
    for (int i = 0; i < 2 && data->tensor->count > 0; i++) {
        int64_t place = roll(dice, data->tensor->count);
        tensor_set(data->tensor, place, number_float(specials[roll(dice, COUNT_OF(specials))]));
    }
    data->kind = DATA_STORED;
}

static Placement roll_placement(Dice *dice, const Shape *shape) {
    Placement placement = {.strides = {.rank = shape->rank}, .offset = size_of(roll(dice, 3))};
    Size stride = size_of(1 + roll(dice, 2));
    int64_t innermost = roll(dice, shape->rank);
    for (int place = 0; place < shape->rank; place++) {
        int dim = (int)((innermost + place) % shape->rank);
        placement.strides.dim[dim] = stride;
        stride =
            size_offset(size_mul(stride, size_max(shape->dim[dim], size_of(1))), roll(dice, 2));
    }
    return placement;
}

static Input roll_data(Dice *dice, DType dtype, const Shape *shape, bool is_index) {
    Graph *graph = dice->graph;
    bool is_integral = dtype_is_integral(dtype), is_natural = is_index || dtype <= U8;
    Input input = {ROLE_INPUT};
    input.data = (Data){is_integral ? DATA_RANDINT : PICK(dice, DATA_RANDN, DATA_RANDN, DATA_RAND),
                        .low = is_natural ? 0 : -9, .high = is_index || dtype == BOOL ? 2 : 10};
    input.data.seed = roll(dice, 1000);
    int64_t lengths[MAX_RANK];
    shape_values(shape, lengths);
    input.data.tensor =
        graph_own(graph, data_generate(&input.data, dtype, shape->rank, lengths, graph->diag));
    if (!is_integral && one_in(dice, 12))
        add_special_values(dice, &input.data);
    return input;
}

static Value *add_input(Dice *dice, DType dtype, const Shape *shape, bool is_index) {
    Input input = roll_data(dice, dtype, shape, is_index);
    bool is_strided = shape->rank > 0 && one_in(dice, 4);
    Placement placement = is_strided ? roll_placement(dice, shape) : (Placement){0};
    return named(graph_add_input(dice->graph, &input, &(ResultType){dtype, false, *shape},
                                 is_strided ? &placement : NULL),
                 "x");
}

static DType roll_dtype(Dice *dice) {
    return one_in(dice, 2) ? F32 : (DType)roll(dice, DTYPE_COUNT);
}

/* At most one dim is the long one. */
static Shape roll_shape(Dice *dice) {
    Shape shape = {.rank = PICK(dice, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4)};
    int64_t long_dim = roll(dice, shape.rank + 1);
    for (int dim = 0; dim < shape.rank; dim++)
        shape.dim[dim] = dice->sizes[dim == long_dim ? 3 : roll(dice, 3)];
    return shape;
}

void roll_input(Dice *dice) {
    Shape shape = roll_shape(dice);
    Value *input = add_input(dice, roll_dtype(dice), &shape, false);
    VEC_PUSH(&dice->graph->arena, dice->tensors, input);
}

/* They coincide, overlap or lie side by side. */
void roll_shared_inputs(Dice *dice) {
    Shape shape = SHAPE(dice->sizes[1], dice->sizes[3]);
    int count = (int)shape_count(&shape).value;
    ResultType whole = {roll_dtype(dice), false, SHAPE(size_of((int64_t)2 * count))};
    Input input = roll_data(dice, whole.dtype, &whole.shape, false);
    input.role = ROLE_STORAGE;
    DimOrder order = order_row_major();
    Placement placement = {named(graph_add_input(dice->graph, &input, &whole, NULL), "s"),
                           strides_dense(&shape, &order)};
    for (int i = 0; i < 2; i++) {
        placement.offset = size_of(PICK(dice, 0, 1, count));
        Value *view = graph_add_input(dice->graph, &(Input){ROLE_INPUT},
                                      &(ResultType){whole.dtype, false, shape}, &placement);
        VEC_PUSH(&dice->graph->arena, dice->tensors, named(view, "x"));
    }
}

static Value *recent_tensor(Dice *dice) {
    int64_t one = roll(dice, dice->tensors.count), other = roll(dice, dice->tensors.count);
    return dice->tensors.items[one > other ? one : other];
}

static bool is_about(const Param *param, const char *word) {
    return strstr(param->name, word) != NULL;
}

static Shape roll_snug_shape(Dice *dice, const Param *param, const Value *first) {
    int rank = first ? first->rank : PICK(dice, 1, 2, 2, 3, 3, 4, 4, 4, 5);
    bool is_per_channel = is_about(param, "bias") || is_about(param, "mean") ||
                          is_about(param, "var") || is_about(param, "invstd");
    Shape shape = {.rank = !first ? rank
                           : is_per_channel && !one_in(dice, 4)
                               ? 1
                               : PICK(dice, rank, rank, rank, rank, rank - (rank > 0), 1, 2)};
    for (int dim = 0; dim < shape.rank; dim++)
        shape.dim[dim] = size_of(dice->snug_length);
    return shape;
}

/* A later operand is an earlier value, or a new input that is like the first in some way. */
static Value *roll_tensor(Dice *dice, const Param *param, const Value *first) {
    bool is_index = is_about(param, "ind") || is_about(param, "repeats") ||
                    is_about(param, "offset") || (is_about(param, "target") && one_in(dice, 2));
    bool is_mask = is_about(param, "mask") || is_about(param, "condition");
    if (dice->snug_length) {
        Shape shape = roll_snug_shape(dice, param, first);
        return add_input(dice, is_index ? I64 : is_mask ? BOOL : F32, &shape, is_index);
    }
    if (!is_index && !is_mask && (!first || one_in(dice, 2)))
        return recent_tensor(dice);
    Shape shape = first && !one_in(dice, 4) ? value_shape(first) : roll_shape(dice);
    if (shape.rank > 1 && one_in(dice, 3))
        shape = SHAPE(shape.dim[one_in(dice, 2) ? 1 : shape.rank - 1]);
    DType dtype = is_index          ? I64
                  : is_mask         ? BOOL
                  : one_in(dice, 4) ? roll_dtype(dice)
                                    : first->dtype;
    return add_input(dice, dtype, &shape, is_index);
}

static Arg roll_integer(Dice *dice, const Param *param, const Value *first) {
    int rank = first && first->rank > 0 ? first->rank : 1;
    if (is_about(param, "dim"))
        return arg_int(roll(dice, (int64_t)2 * rank) - rank);
    if (dice->snug_length)
        return arg_int(is_about(param, "padding")  ? 0
                       : is_about(param, "kernel") ? 1
                       : is_about(param, "size") || is_about(param, "shape")
                           ? dice->snug_length
                           : PICK(dice, 0, 1, 1, 1, 1, 1, dice->snug_length));
    if (one_in(dice, 4))
        return arg_size(dice->sizes[roll(dice, COUNT_OF(dice->sizes))]);
    return arg_int(PICK(dice, -1, 0, 0, 1, 1, 1, 2, 2, 3));
}

static Arg roll_number(Dice *dice, bool may_be_integer) {
    static const double reals[] = {0.5, -0.5, 0.3, 1, 2, 1.7, -2.5, 0, 1e-3};
    return may_be_integer && one_in(dice, 2) ? arg_int(PICK(dice, -3, -1, 0, 1, 2, 2, 3, 5))
                                             : arg_float(reals[roll(dice, COUNT_OF(reals))]);
}

static Arg roll_scalar(Dice *dice) {
    Arg number = roll_number(dice, true);
    return one_in(dice, 12)
               ? arg_value(named(add_scalar(dice->graph, ROLE_SCALAR, arg_number(number)), "a"))
               : number;
}

/* tgdb takes a number for any Operand, and ATen only in an overload that says so. */
static bool wants_number(Dice *dice, const Op *op) {
    bool is_either = strchr(op->overloads, '|');
    return strstr(op->overloads, "Scalar") ? !is_either || one_in(dice, 3)
                                           : op->flags & OP_NARROW_SCALARS && one_in(dice, 3);
}

/* A signature does not list its words, so the op is left to refuse those of others. */
static Arg roll_word(Dice *dice) {
    static const char *const words[] = {"floor",   "trunc",     "tanh",     "sum",
                                        "mean",    "amax",      "amin",     "prod",
                                        "reflect", "replicate", "circular", "same"};
    return arg_string(words[roll(dice, COUNT_OF(words))]);
}

static Arg roll_item(Dice *dice, const Op *op, const Param *param, const Value *first) {
    switch (param->type) {
    case TYPE_OPERAND:
        return first && wants_number(dice, op) ? roll_scalar(dice)
                                               : arg_value(roll_tensor(dice, param, first));
    case TYPE_TENSOR:
        return arg_value(roll_tensor(dice, param, first));
    case TYPE_SCALAR:
    case TYPE_FLOAT:
        return roll_number(dice, param->type == TYPE_SCALAR);
    case TYPE_INT:
        return roll_integer(dice, param, first);
    case TYPE_BOOL:
        return arg_bool(one_in(dice, 2));
    case TYPE_STRING:
        return roll_word(dice);
    case TYPE_DTYPE:
        return arg_dtype(roll_dtype(dice));
    default:
        return param->has_default ? param->default_value : ARG_NOTHING;
    }
}

static int roll_length(Dice *dice, const Param *param, const Value *first) {
    if (param->repeats > 1)
        return param->repeats;
    if (!first || param->type != TYPE_INT)
        return PICK(dice, 1, 1, 2, 2, 3);
    bool is_spatial = dice->snug_length && first->rank > 2 && !is_about(param, "input_size");
    return is_spatial && !one_in(dice, 4) ? first->rank - 2
                                          : PICK(dice, first->rank, first->rank, 1, 1, 2, 2, 3);
}

Arg roll_arg(Dice *dice, const Op *op, const Param *param, const Value *first) {
    if (param->has_default && (param->is_own || !one_in(dice, 3)))
        return param->default_value;
    if (param->is_optional && one_in(dice, 3))
        return ARG_NOTHING;
    if (!param->is_list)
        return roll_item(dice, op, param, first);
    int count = roll_length(dice, param, first);
    Arg *items = ARENA_NEW(&dice->graph->arena, Arg, count);
    for (int i = 0; i < count; i++) {
        items[i] = roll_item(dice, op, param, first);
        first = !first && items[i].kind == ARG_VALUE ? items[i].value : first;
    }
    return arg_list(items, count);
}
