/* read_input.c: arguments and constants, and data for those that the text has none for. */
#include "format/mlir/reader.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_SIZE = 4, LARGEST_SKETCHED = 256, LARGEST_INTEGER = 9, LEAST_LIMIT = 2 };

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

static Size symbol_named(Reader *r, const char *wanted, int64_t usual, const int64_t *recorded) {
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

Size read_symbol(Reader *r, const char *name) {
    return symbol_named(r, name, USUAL_SIZE, NULL);
}

/* The statements at the start of the function that name the arguments' sizes. */
typedef struct Bindings {
    Map symbols; /* by the value's name, to its torch.symbolic_int */
    Map shapes;  /* by a tensor's name, to its torch.bind_symbolic_shape */
} Bindings;

static Bindings find_bindings(Reader *r) {
    Bindings b = {0};
    const Word *body = r->function->body, *limit = body + body->span;
    for (const Word *at = body + 1; at < limit; at = word_after(at)) {
        bool is_symbol = word_is(at, "torch.symbolic_int");
        if (!is_symbol && !word_is(at, "torch.bind_symbolic_shape"))
            continue;
        Statement s = outline_statement(&r->scratch, at, limit);
        map_put(is_symbol ? &b.symbols : &b.shapes, &r->scratch,
                word_text(&r->scratch, is_symbol ? at - 2 : at + 1),
                arena_copy(&r->scratch, &s, 1, sizeof s));
    }
    return b;
}

static int64_t integer_attribute(const Statement *s, const char *name, int64_t otherwise) {
    const Word *word = word_of_attribute(s->rest, s->end, name);
    return word && word->kind == WORD_NUMBER ? strtoll(word->start, NULL, 10) : otherwise;
}

/* A number, or one of an affine map's s0, s1, ... False for anything else. */
static bool read_factor(Reader *r, const Bindings *b, const Statement *bind, const Word *at,
                        Size *factor) {
    *factor = size_of(strtoll(at->start + (at->kind != WORD_NUMBER), NULL, 10));
    if (at->kind == WORD_NUMBER)
        return true;
    const Statement *symbol =
        *at->start == 's' && factor->value >= 0 && factor->value < bind->operands.count - 1
            ? map_get(&b->symbols, word_text(&r->scratch, bind->operands.items[factor->value + 1]))
            : NULL;
    if (!symbol)
        return false;
    int64_t least = integer_attribute(symbol, "min_val", 0);
    int64_t most = integer_attribute(symbol, "max_val", INT64_MAX);
    int64_t usual = least > USUAL_SIZE ? least : most < USUAL_SIZE ? most : USUAL_SIZE;
    *factor = symbol_named(r, word_text(&r->scratch, symbol->rest), usual, NULL);
    return true;
}

/* The size that a binding gives a dim, if that is a sum of products. */
static bool read_bound_size(Reader *r, const Bindings *b, const Statement *bind, int dim,
                            Size *size) {
    const Word *map = word_find(bind->rest, bind->end, "affine_map");
    const Word *at = map ? word_find(map + 2, word_after(map + 1), "->") : NULL;
    const Word *end = at ? at + 1 + at[1].span : NULL;
    for (at = at ? at + 1 : NULL; at && dim > 0; dim--)
        at = word_find(at + 1, end, ",");
    Size term = size_of(1), factor;
    *size = size_of(0);
    for (; at && at + 2 <= end && read_factor(r, b, bind, at + 1, &factor); at += 2) {
        term = size_mul(term, factor);
        if (word_is(at + 2, "*"))
            continue;
        *size = size_add(*size, term);
        term = size_of(word_is(at + 2, "-") ? -1 : 1);
        if (!word_is(at + 2, "+") && !word_is(at + 2, "-"))
            return at + 2 == end || word_is(at + 2, ",");
    }
    return false;
}

static Data seeded_data(Reader *r, const char *name, const ResultType *type) {
    const int64_t *limit = map_get(&r->guess->index_limits, name);
    int64_t sizes[MAX_RANK];
    shape_values(&type->shape, sizes);
    Data data = {dtype_is_integral(type->dtype) ? DATA_RANDINT : DATA_RANDN, .seed = ++r->seeds};
    data.low = limit || type->dtype == BOOL ? 0 : 1;
    data.high = type->dtype == BOOL ? 2 : limit ? *limit : LARGEST_INTEGER + 1;
    if (dtype_is_integral(type->dtype) && data.high > dtypes[type->dtype].max)
        data.high = dtypes[type->dtype].max + 1;
    bool is_left_out = r->guess->is_sketch && (shape_count(&type->shape).value > LARGEST_SKETCHED ||
                                               dtype_is_integral(type->dtype));
    Diag *d = r->graph->diag;
    data.tensor = graph_own(
        r->graph, is_left_out ? tensor_new(type->dtype, type->shape.rank, sizes, d)
                              : data_generate(&data, type->dtype, type->shape.rank, sizes, d));
    return data;
}

static Value *add_tensor(Reader *r, const char *name, Role role, const ResultType *type,
                         Tensor *data) {
    Input input = {role, .data = data ? data_of_tensor(data) : seeded_data(r, name, type)};
    Value *value = graph_add_input(r->graph, &input, type, NULL);
    value_set_name(value, name);
    return value;
}

/* Of `ATTRIBUTE<...> : TYPE`. */
static WrittenType type_of_attribute(Reader *r, const Word *attribute) {
    const Word *colon = word_is(attribute, ":") ? attribute : word_after(attribute + 1);
    WrittenType type = word_is(colon, ":") ? read_type(r, colon + 1) : (WrittenType){0};
    bool is_static = type.has_shape && type.has_dtype;
    for (int dim = 0; dim < type.rank; dim++)
        is_static &= type.shape[dim] != DYNAMIC;
    if (!is_static)
        reader_fail(r, attribute, "expected data and its type, as in dense<1.0> : tensor<2xf32>");
    return type;
}

Value *read_constant(Reader *r, const char *name, const Word *attribute) {
    WrittenType written = type_of_attribute(r, attribute);
    ResultType type = {written.dtype, .shape = {written.rank}};
    for (int dim = 0; dim < written.rank; dim++)
        type.shape.dim[dim] = size_of(written.shape[dim]);
    bool is_left_out = r->guess->is_sketch && shape_count(&type.shape).value > LARGEST_SKETCHED;
    Tensor *data = is_left_out ? NULL : read_dense(r, attribute, &written);
    if (!data && !is_left_out)
        reader_note(r, "the text leaves out the data of some constants, so those are seeded");
    return add_tensor(r, reader_new_name(r, name), ROLE_CONST, &type, data);
}

/* What tgdb has noted of an argument: `// tgdb.input %x dense<...> : tensor<...>`. */
static const Word *recorded_attribute(Reader *r, const char *name) {
    const Word *noted = outline_definition(r->mlir, r->function->dump, name);
    return noted ? noted + 1 : NULL;
}

static Value *read_tensor_input(Reader *r, const char *wanted, const WrittenType *written,
                                const Bindings *b) {
    const Word *attribute = recorded_attribute(r, wanted);
    WrittenType recorded = attribute ? type_of_attribute(r, attribute) : (WrittenType){0};
    const Statement *bind = map_get(&b->shapes, wanted);
    const char *name = reader_new_name(r, wanted);
    ResultType type = {written->dtype, .shape = {written->rank}};
    bool is_recorded = attribute && recorded.rank == written->rank && recorded.dtype == type.dtype;
    bool has_its_data = is_recorded;
    for (int dim = 0; dim < written->rank; dim++) {
        Size *size = &type.shape.dim[dim];
        *size = size_of(written->shape[dim]);
        if (size->value == DYNAMIC && !(bind && read_bound_size(r, b, bind, dim, size)))
            *size = symbol_named(r, arena_printf(&r->scratch, "%s_%d", name, dim), USUAL_SIZE,
                                 is_recorded ? &recorded.shape[dim] : NULL);
        has_its_data &= size->value == recorded.shape[dim];
    }
    return add_tensor(r, name, ROLE_INPUT, &type,
                      has_its_data ? read_dense(r, attribute, &recorded) : NULL);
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
    WrittenType recorded = attribute ? type_of_attribute(r, attribute) : (WrittenType){0};
    const Tensor *data = attribute ? read_dense(r, attribute, &recorded) : NULL;
    Number number = given                 ? arg_number(number_in(r, given, dtype))
                    : data && data->count ? tensor_get(data, 0)
                                          : number_float(dtype == F64 ? 0.5 : dtype == I64);
    number = number_cast(number, dtype);
    if (dtype == I64)
        number = number_int(unknown_value(r, name, 1, data ? &number.integer : NULL));
    return dtype == BOOL ? arg_of_number(number)
                         : arg_value(add_scalar(r, name, ROLE_SCALAR, number));
}

void read_parameters(Reader *r) {
    const Word *list = r->function->parameters, *end = list ? list + list->span : NULL;
    Bindings bindings = find_bindings(r);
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
                      : type.kind == SCALAR_TYPE ? read_scalar_input(r, name, type.dtype)
                                                 : ARG_NOTHING);
    }
}

/* No dim of what is indexed is shorter than this, but for those of size 1. */
static int64_t limit_for(const Node *node) {
    const Value *table = node->operands.items[0];
    int64_t limit = INT64_MAX;
    for (int dim = 0; dim < (str_equal(node->op->name, "embedding") ? 1 : table->rank); dim++)
        if (dim < table->rank && table->shape[dim].value > 1 && table->shape[dim].value < limit)
            limit = table->shape[dim].value;
    return limit == INT64_MAX ? 1 : limit;
}

static void lower_limits(int64_t *limits, Arg arg, int64_t limit) {
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        lower_limits(limits, arg.items[i], limit);
    int64_t *own = arg.kind == ARG_VALUE ? &limits[arg.value->id] : NULL;
    if (own && dtype_kind(arg.value->dtype) == KIND_INT && (*own == 0 || limit < *own))
        *own = limit;
}

/* Through arithmetic, only the smallest values are likely to stay in range. */
void note_index_limits(Reader *r) {
    const Graph *graph = r->graph;
    int64_t *limits = ARENA_NEW(&r->guess->arena, int64_t, graph->values.count);
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        int64_t *own = &limits[node_result(node)->id];
        if (node->input && *own)
            map_put(&r->guess->index_limits, &r->guess->arena, node_name(node), own);
        bool computes = node->op->flags & OP_ELEMENTWISE && node->op->flags & OP_PROMOTES;
        for (int i = 0; i < node->op->params.count && node->operands.count; i++) {
            const char *name = node->op->params.items[i].name;
            if (name && str_is_listed(" index indices target ", name))
                lower_limits(limits, node->args[i], limit_for(node));
            else if (*own)
                lower_limits(limits, node->args[i],
                             computes && *own > LEAST_LIMIT ? LEAST_LIMIT : *own);
        }
    }
}
