#include "debug/dice.h"

#include "tensor/random.h"
#include <math.h>
#include <string.h>

int64_t roll(Dice *dice, int64_t sides) {
    return random_int(dice->seed, dice->counter++, 0, sides);
}

static Size add_symbol(Graph *graph, int64_t present) {
    Input input = {ROLE_SIZE};
    input.data.tensor = graph_own(graph, tensor_new(I64, 0, NULL, graph->diag));
    tensor_set(input.data.tensor, 0, number_int(present));
    Value *value = graph_add_input(graph, &input, &(ResultType){I64, true}, NULL);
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

static Value *add_input(Dice *dice, DType dtype, const Shape *shape, bool is_index) {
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
    bool is_strided = shape->rank > 0 && one_in(dice, 4);
    Placement placement = is_strided ? roll_placement(dice, shape) : (Placement){0};
    Value *value = graph_add_input(graph, &input, &(ResultType){dtype, false, *shape},
                                   is_strided ? &placement : NULL);
    value_set_name(value, arena_printf(&graph->arena, "x%d", value->id));
    return value;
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

Value *roll_input(Dice *dice) {
    Shape shape = roll_shape(dice);
    return add_input(dice, roll_dtype(dice), &shape, false);
}

static Value *recent_tensor(Dice *dice) {
    int64_t one = roll(dice, dice->tensors.count), other = roll(dice, dice->tensors.count);
    return dice->tensors.items[one > other ? one : other];
}

static bool is_about(const Param *param, const char *word) {
    return strstr(param->name, word) != NULL;
}

/* A later operand is an earlier value, or a new input that is like the first in some way. */
static Value *roll_tensor(Dice *dice, const Param *param, const Value *first) {
    bool is_index = is_about(param, "ind") || is_about(param, "repeats");
    bool is_mask = is_about(param, "mask") || is_about(param, "condition");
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
    if (one_in(dice, 4))
        return arg_size(dice->sizes[roll(dice, COUNT_OF(dice->sizes))]);
    return arg_int(PICK(dice, -1, 0, 0, 1, 1, 1, 2, 2, 3));
}

static Arg roll_number(Dice *dice, bool may_be_integer) {
    static const double reals[] = {0.5, -0.5, 0.3, 1, 2, 1.7, -2.5, 0, 1e-3};
    return may_be_integer && one_in(dice, 2) ? arg_int(PICK(dice, -3, -1, 0, 1, 2, 2, 3, 5))
                                             : arg_float(reals[roll(dice, COUNT_OF(reals))]);
}

/* A signature does not list its words, so the op is left to refuse those of others. */
static Arg roll_word(Dice *dice) {
    static const char *const words[] = {"floor",   "trunc",     "tanh",     "sum",
                                        "mean",    "amax",      "amin",     "prod",
                                        "reflect", "replicate", "circular", "same"};
    return arg_string(words[roll(dice, COUNT_OF(words))]);
}

static Arg roll_item(Dice *dice, const Param *param, const Value *first) {
    switch (param->type) {
    case TYPE_OPERAND:
        return first && one_in(dice, 3) ? roll_number(dice, true)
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

Arg roll_arg(Dice *dice, const Param *param, const Value *first) {
    if (param->has_default && (param->is_own || !one_in(dice, 3)))
        return param->default_value;
    if (param->is_optional && one_in(dice, 3))
        return ARG_NOTHING;
    if (!param->is_list)
        return roll_item(dice, param, first);
    int count = param->repeats > 1 ? param->repeats : PICK(dice, 1, 1, 2, 2, 3);
    count = first && param->type == TYPE_INT && one_in(dice, 3) ? first->rank : count;
    Arg *items = ARENA_NEW(&dice->graph->arena, Arg, count);
    for (int i = 0; i < count; i++) {
        items[i] = roll_item(dice, param, first);
        first = !first && items[i].kind == ARG_VALUE ? items[i].value : first;
    }
    return arg_list(items, count);
}
