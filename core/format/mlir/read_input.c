/* read_input.c: arguments and constants, and the sizes that they leave open. */
#include "format/mlir/reader.h"

#include <stdlib.h>
#include <string.h>

static const char *setting_for(Reader *r, const char *name) {
    const ReadOptions *options = r->guess->options;
    const char *prefix = arena_printf(&r->scratch, "%s=", name), *found = NULL;
    for (int i = 0; i < options->setting_count; i++) {
        if (str_starts_with(options->settings[i], prefix)) {
            found = options->settings[i] + strlen(prefix);
            map_put(&r->guess->used_settings, &r->guess->arena, options->settings[i], r->guess);
        }
    }
    return found;
}

static Arg number_in(Reader *r, const char *text, DType dtype) {
    const Word *at = words_scan(&r->scratch, text, strlen(text)), *blamed = r->blamed;
    char *stop;
    strtod(text, &stop);
    graph_require(r->graph, (*text && !*stop) || word_is(at, "true") || word_is(at, "false"),
                  "--set needs a number, not '%.40s'", text);
    Arg number = read_number(r, &at, dtype);
    r->blamed = blamed;
    graph_require(r->graph, dtype != I64 || number.kind == ARG_INT,
                  "--set needs a whole number here, not '%.40s'", text);
    return number;
}

/* `recorded` may be NULL. */
static int64_t unknown_value(Reader *r, const char *name, int64_t usual, const int64_t *recorded) {
    Guess *guess = r->guess;
    VEC_EACH(unknown, guess->unknowns)
        if (str_equal(unknown->name, name))
            return unknown->value;
    const char *own = setting_for(r, name), *all = setting_for(r, "all");
    const char *given = own ? own : all;
    int64_t value = given ? number_in(r, given, I64).size.value : recorded ? *recorded : usual;
    VEC_PUSH(&guess->arena, guess->unknowns,
             (Unknown){arena_strdup(&guess->arena, name), value, given || recorded});
    return value;
}

static Value *add_scalar(Reader *r, const char *name, Role role, Number number) {
    ResultType type = {dtype_of_scalar(number.kind), true};
    Input input = {role};
    input.data.tensor = graph_own(r->graph, tensor_new(type.dtype, 0, NULL, r->graph->diag));
    tensor_set(input.data.tensor, 0, number);
    Value *value = graph_add_input(r->graph, &input, &type, NULL);
    value_set_name(value, name);
    value->has_size = number.kind == KIND_INT;
    value->size = value->has_size ? size_symbol(name, number.integer) : size_of(0);
    return value;
}

Size read_symbol(Reader *r, const char *wanted, int64_t usual, const int64_t *recorded) {
    const Value *known = map_get(&r->symbols, wanted);
    if (known)
        return known->size;
    const char *name = reader_new_name(r, wanted);
    int64_t value = unknown_value(r, name, usual, recorded);
    graph_require(r->graph, value >= 0, "the size %s cannot be negative", name);
    Value *size = add_scalar(r, name, ROLE_SIZE, number_int(value));
    map_put(&r->symbols, &r->scratch, wanted, size);
    return size->size;
}

static Value *add_tensor(Reader *r, const char *name, Role role, const ResultType *type,
                         const Word *attribute) {
    Input input = {role, .data = read_data(r, name, type, attribute)};
    Value *value = graph_add_input(r->graph, &input, type, NULL);
    value_set_name(value, name);
    return value;
}

/* What tgdb has noted of a value: `// tgdb.input %x dense<...> : tensor<...>`. */
static const Word *recorded_attribute(Reader *r, const char *name) {
    const Word *noted = outline_definition(r->mlir, r->function->dump, name);
    return noted && noted->kind == WORD_VALUE ? noted + 1 : NULL;
}

Value *read_constant(Reader *r, const char *name, const Word *attribute) {
    WrittenType written = read_attribute_type(r, attribute);
    ResultType type = {written.dtype, .shape = {written.rank}};
    for (int dim = 0; dim < written.rank; dim++)
        type.shape.dim[dim] = size_of(written.shape[dim]);
    const Word *recorded =
        word_is(attribute + 2, "__elided__") ? recorded_attribute(r, name) : NULL;
    return add_tensor(r, reader_new_name(r, name), ROLE_CONST, &type,
                      recorded ? recorded : attribute);
}

static Value *read_tensor_input(Reader *r, const char *wanted, const WrittenType *written,
                                const Bindings *b) {
    const Word *attribute = recorded_attribute(r, wanted);
    WrittenType recorded = attribute ? read_attribute_type(r, attribute) : (WrittenType){0};
    const char *name = reader_new_name(r, wanted);
    ResultType type = {written->dtype, .shape = {written->rank}};
    bool is_recorded = attribute && recorded.rank == written->rank && recorded.dtype == type.dtype;
    bool has_its_data = is_recorded;
    for (int dim = 0; dim < written->rank; dim++) {
        Size *size = &type.shape.dim[dim];
        *size = size_of(written->shape[dim]);
        if (size->value == DYNAMIC && !read_bound_size(r, b, wanted, dim, size))
            *size = read_symbol(r, arena_printf(&r->scratch, "%s_%d", name, dim), USUAL_SIZE,
                                is_recorded ? &recorded.shape[dim] : NULL);
        has_its_data &= size->value == recorded.shape[dim];
    }
    return add_tensor(r, name, ROLE_INPUT, &type, has_its_data ? attribute : NULL);
}

static void require_rank(Reader *r, const WrittenType *type, const Word *at) {
    if (!type->has_shape)
        reader_fail(r, at, "an argument needs a rank; write its sizes, as in vtensor<[?,4],f32>");
    if (!type->has_dtype)
        reader_note(r, "an argument without a dtype is taken to be f32");
}

Value *read_input(Reader *r, const char *name, const WrittenType *type, const Word *at) {
    require_rank(r, type, at);
    return read_tensor_input(r, name, type, &(Bindings){0});
}

/* ATen takes flags only as literals. */
static Arg read_scalar_input(Reader *r, const char *wanted, DType dtype) {
    const Word *attribute = recorded_attribute(r, wanted);
    const char *name = reader_new_name(r, wanted), *given = setting_for(r, name);
    const Tensor *data =
        attribute ? read_data(r, name, &(ResultType){dtype}, attribute).tensor : NULL;
    Number number = given  ? arg_number(number_in(r, given, dtype))
                    : data ? tensor_get(data, 0)
                           : number_float(dtype == F64 ? 0.5 : dtype == I64);
    number = number_cast(number, dtype);
    if (dtype == I64)
        number = number_int(unknown_value(r, name, 1, data ? &number.integer : NULL));
    return dtype == BOOL ? arg_of_number(number)
                         : arg_value(add_scalar(r, name, ROLE_SCALAR, number));
}

void read_parameters(Reader *r) {
    const Word *list = r->function->parameters, *end = list ? list + list->span : NULL;
    Bindings bindings = read_bindings(r);
    for (const Word *at = list ? list + 1 : NULL; at && at < end; at = word_after(at)) {
        if (at->kind != WORD_VALUE)
            continue;
        const Word *comma = word_find(at, end, ",");
        const Word *bound = word_of_attribute(at, comma ? comma : end, "torch.type_bound");
        const char *name = word_text(&r->scratch, at);
        r->blamed = at;
        WrittenType type = read_type(r, bound ? bound : at + 2);
        if (type.kind == LIST_TYPE)
            graph_unsupported(r->graph, "tgdb has no data for an argument that is a list");
        if (type.kind == TENSOR_TYPE)
            require_rank(r, &type, at);
        reader_define(r, name,
                      type.kind == TENSOR_TYPE
                          ? arg_value(read_tensor_input(r, name, &type, &bindings))
                      : type.kind == SCALAR_TYPE            ? read_scalar_input(r, name, type.dtype)
                      : word_is(at + 2, "!torch.nn.Module") ? read_module_input(r, at + 2)
                                                            : ARG_NOTHING);
    }
}
