#include "reduce/random_args.h"

#include "tensor/random.h"
#include <math.h>
#include <string.h>

int64_t random_below(Sampler *sampler, int64_t sides) {
    return random_int(sampler->seed, sampler->counter++, 0, sides);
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
void random_sizes(Sampler *sampler) {
    sampler->sizes[0] = size_of(PICK(sampler, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4));
    sampler->sizes[1] = size_of(PICK(sampler, 2, 3, 4));
    int middle = PICK(sampler, 2, 3, 5, 6);
    sampler->sizes[2] = one_in(sampler, 3) ? add_symbol(sampler->graph, middle) : size_of(middle);
    sampler->sizes[3] = size_of(PICK(sampler, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65));
}

void random_sizes_like(Sampler *sampler, const Value *model) {
    for (int i = 0; i < COUNT_OF(sampler->sizes); i++) {
        int dim = model->rank - COUNT_OF(sampler->sizes) + i;
        sampler->sizes[i] = dim >= 0 ? model->shape[dim] : size_of(PICK(sampler, 1, 2, 3));
    }
}

static void add_special_values(Sampler *sampler, Data *data) {
    static const double specials[] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN};
    for (int i = 0; i < 2 && data->tensor->count > 0; i++) {
        int64_t place = random_below(sampler, data->tensor->count);
        tensor_set(data->tensor, place,
                   number_float(specials[random_below(sampler, COUNT_OF(specials))]));
    }
    data->kind = DATA_STORED;
}

static Placement random_placement(Sampler *sampler, const Shape *shape) {
    Placement placement = {.strides = {.rank = shape->rank},
                           .offset = size_of(random_below(sampler, 3))};
    Size stride = size_of(1 + random_below(sampler, 2));
    int64_t innermost = random_below(sampler, shape->rank);
    for (int place = 0; place < shape->rank; place++) {
        int dim = (int)((innermost + place) % shape->rank);
        placement.strides.dim[dim] = stride;
        stride = size_offset(size_mul(stride, size_max(shape->dim[dim], size_of(1))),
                             random_below(sampler, 2));
    }
    return placement;
}

static Input random_data(Sampler *sampler, DType dtype, const Shape *shape, bool is_index) {
    Graph *graph = sampler->graph;
    bool is_integral = dtype_is_integral(dtype), is_natural = is_index || dtype_is_unsigned(dtype);
    Input input = {ROLE_INPUT};
    input.data =
        (Data){is_integral ? DATA_RANDINT : PICK(sampler, DATA_RANDN, DATA_RANDN, DATA_RAND),
               .low = is_natural ? 0 : -9, .high = is_index || dtype == BOOL ? 2 : 10};
    input.data.seed = random_below(sampler, 1000);
    int64_t lengths[MAX_RANK];
    shape_values(shape, lengths);
    input.data.tensor =
        graph_own(graph, data_generate(&input.data, dtype, shape->rank, lengths, graph->diag));
    if (!is_integral && one_in(sampler, 12))
        add_special_values(sampler, &input.data);
    return input;
}

static Value *add_input(Sampler *sampler, DType dtype, const Shape *shape, bool is_index) {
    Input input = random_data(sampler, dtype, shape, is_index);
    bool is_strided = shape->rank > 0 && one_in(sampler, 4);
    Placement placement = is_strided ? random_placement(sampler, shape) : (Placement){0};
    return named(graph_add_input(sampler->graph, &input, &(ResultType){dtype, false, *shape},
                                 is_strided ? &placement : NULL),
                 "x");
}

/* Few ops of PyTorch take a shell dtype, so those are rare. */
static DType random_dtype(Sampler *sampler) {
    DType dtype = F32;
    bool is_shell = one_in(sampler, 16);
    if (is_shell || one_in(sampler, 2)) {
        do
            dtype = (DType)random_below(sampler, DTYPE_COUNT);
        while (dtype_has(dtype, SHELL) != is_shell);
    }
    return dtype;
}

/* At most one dim is the long one. */
static Shape random_shape(Sampler *sampler) {
    Shape shape = {.rank = PICK(sampler, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4)};
    int64_t long_dim = random_below(sampler, shape.rank + 1);
    for (int dim = 0; dim < shape.rank; dim++)
        shape.dim[dim] = sampler->sizes[dim == long_dim ? 3 : random_below(sampler, 3)];
    return shape;
}

void random_input(Sampler *sampler) {
    Shape shape = random_shape(sampler);
    Value *input = add_input(sampler, random_dtype(sampler), &shape, false);
    VEC_PUSH(&sampler->graph->arena, sampler->tensors, input);
}

/* They coincide, overlap or lie side by side. */
void random_shared_inputs(Sampler *sampler) {
    Shape shape = SHAPE(sampler->sizes[1], sampler->sizes[3]);
    int count = (int)shape_count(&shape).value;
    ResultType whole = {random_dtype(sampler), false, SHAPE(size_of((int64_t)2 * count))};
    Input input = random_data(sampler, whole.dtype, &whole.shape, false);
    input.role = ROLE_STORAGE;
    DimOrder order = order_row_major();
    Placement placement = {named(graph_add_input(sampler->graph, &input, &whole, NULL), "s"),
                           strides_dense(&shape, &order)};
    for (int i = 0; i < 2; i++) {
        placement.offset = size_of(PICK(sampler, 0, 1, count));
        Value *view = graph_add_input(sampler->graph, &(Input){ROLE_INPUT},
                                      &(ResultType){whole.dtype, false, shape}, &placement);
        VEC_PUSH(&sampler->graph->arena, sampler->tensors, named(view, "x"));
    }
}

static Value *recent_tensor(Sampler *sampler) {
    int64_t one = random_below(sampler, sampler->tensors.count),
            other = random_below(sampler, sampler->tensors.count);
    return sampler->tensors.items[one > other ? one : other];
}

static bool is_about(const Param *param, const char *word) {
    return strstr(param->name, word) != NULL;
}

static Shape random_snug_shape(Sampler *sampler, const Param *param, const Value *first) {
    int rank = first ? first->rank : PICK(sampler, 1, 2, 2, 3, 3, 4, 4, 4, 5);
    bool is_per_channel = is_about(param, "bias") || is_about(param, "mean") ||
                          is_about(param, "var") || is_about(param, "invstd");
    Shape shape = {.rank = !first ? rank
                           : is_per_channel && !one_in(sampler, 4)
                               ? 1
                               : PICK(sampler, rank, rank, rank, rank, rank - (rank > 0), 1, 2)};
    for (int dim = 0; dim < shape.rank; dim++)
        shape.dim[dim] = size_of(sampler->snug_length);
    return shape;
}

/* A later operand is an earlier value, or a new input that is like the first in some way. */
static Value *random_tensor(Sampler *sampler, const Param *param, const Value *first) {
    bool is_index = is_about(param, "ind") || is_about(param, "repeats") ||
                    is_about(param, "offset") || (is_about(param, "target") && one_in(sampler, 2));
    bool is_mask = is_about(param, "mask") || is_about(param, "condition");
    if (sampler->snug_length) {
        Shape shape = random_snug_shape(sampler, param, first);
        return add_input(sampler, is_index ? I64 : is_mask ? BOOL : F32, &shape, is_index);
    }
    if (!is_index && !is_mask && (!first || one_in(sampler, 2)))
        return recent_tensor(sampler);
    Shape shape = first && !one_in(sampler, 4) ? value_shape(first) : random_shape(sampler);
    if (shape.rank > 1 && one_in(sampler, 3))
        shape = SHAPE(shape.dim[one_in(sampler, 2) ? 1 : shape.rank - 1]);
    DType dtype = is_index             ? I64
                  : is_mask            ? BOOL
                  : one_in(sampler, 4) ? random_dtype(sampler)
                                       : first->dtype;
    return add_input(sampler, dtype, &shape, is_index);
}

static Arg random_integer(Sampler *sampler, const Param *param, const Value *first) {
    int rank = first && first->rank > 0 ? first->rank : 1;
    if (is_about(param, "dim"))
        return arg_int(random_below(sampler, (int64_t)2 * rank) - rank);
    if (sampler->snug_length)
        return arg_int(is_about(param, "padding")  ? 0
                       : is_about(param, "kernel") ? 1
                       : is_about(param, "size") || is_about(param, "shape")
                           ? sampler->snug_length
                           : PICK(sampler, 0, 1, 1, 1, 1, 1, sampler->snug_length));
    if (one_in(sampler, 4))
        return arg_size(sampler->sizes[random_below(sampler, COUNT_OF(sampler->sizes))]);
    return arg_int(PICK(sampler, -1, 0, 0, 1, 1, 1, 2, 2, 3));
}

static Arg random_number(Sampler *sampler, bool may_be_integer) {
    static const double reals[] = {0.5, -0.5, 0.3, 1, 2, 1.7, -2.5, 0, 1e-3};
    return may_be_integer && one_in(sampler, 2)
               ? arg_int(PICK(sampler, -3, -1, 0, 1, 2, 2, 3, 5))
               : arg_float(reals[random_below(sampler, COUNT_OF(reals))]);
}

static Arg random_scalar(Sampler *sampler) {
    Arg number = random_number(sampler, true);
    return one_in(sampler, 12)
               ? arg_value(named(add_scalar(sampler->graph, ROLE_SCALAR, arg_number(number)), "a"))
               : number;
}

/* tgdb takes a number for any Operand, and ATen only in an overload that says so. */
static bool wants_number(Sampler *sampler, const Op *op) {
    bool is_either = strchr(op->overloads, '|');
    return strstr(op->overloads, "Scalar") ? !is_either || one_in(sampler, 3)
                                           : op->flags & OP_NARROW_SCALARS && one_in(sampler, 3);
}

/* A signature does not list its words, so the op is left to refuse those of others. */
static Arg random_word(Sampler *sampler) {
    static const char *const words[] = {"floor",   "trunc",     "tanh",     "sum",
                                        "mean",    "amax",      "amin",     "prod",
                                        "reflect", "replicate", "circular", "same"};
    return arg_string(words[random_below(sampler, COUNT_OF(words))]);
}

static Arg random_item(Sampler *sampler, const Op *op, const Param *param, const Value *first) {
    switch (param->type) {
    case TYPE_OPERAND:
        return first && wants_number(sampler, op) ? random_scalar(sampler)
                                                  : arg_value(random_tensor(sampler, param, first));
    case TYPE_TENSOR:
        return arg_value(random_tensor(sampler, param, first));
    case TYPE_SCALAR:
    case TYPE_FLOAT:
        return random_number(sampler, param->type == TYPE_SCALAR);
    case TYPE_INT:
        return random_integer(sampler, param, first);
    case TYPE_BOOL:
        return arg_bool(one_in(sampler, 2));
    case TYPE_STRING:
        return random_word(sampler);
    case TYPE_DTYPE:
        return arg_dtype(random_dtype(sampler));
    default:
        return param->has_default ? param->default_value : ARG_NOTHING;
    }
}

static int random_length(Sampler *sampler, const Param *param, const Value *first) {
    if (param->repeats > 1)
        return param->repeats;
    if (!first || param->type != TYPE_INT)
        return PICK(sampler, 1, 1, 2, 2, 3);
    bool is_spatial = sampler->snug_length && first->rank > 2 && !is_about(param, "input_size");
    return is_spatial && !one_in(sampler, 4)
               ? first->rank - 2
               : PICK(sampler, first->rank, first->rank, 1, 1, 2, 2, 3);
}

Arg random_arg(Sampler *sampler, const Op *op, const Param *param, const Value *first) {
    if (param->has_default && (param->is_own || !one_in(sampler, 3)))
        return param->default_value;
    if (param->is_optional && one_in(sampler, 3))
        return ARG_NOTHING;
    if (!param->is_list)
        return random_item(sampler, op, param, first);
    int count = random_length(sampler, param, first);
    Arg *items = ARENA_NEW(&sampler->graph->arena, Arg, count);
    for (int i = 0; i < count; i++) {
        items[i] = random_item(sampler, op, param, first);
        first = !first && items[i].kind == ARG_VALUE ? items[i].value : first;
    }
    return arg_list(items, count);
}
