/* read_data.c: what stands right of the `=` of an input: a literal, a generator or a file. */
#include "format/tg/parser.h"

#include "tensor/npy.h"
#include <inttypes.h>

enum { MOST_UNREHEARSED = 1 << 24 };

static Arg parse_element(Parser *p, DType dtype) {
    const char *at = p->lexer.token.start;
    Arg arg = parse_expression(p);
    if (arg.kind == ARG_VALUE && arg.value->has_size)
        arg = arg_size(arg.value->size);
    if (!arg_is_number(arg))
        lexer_fail(&p->lexer, at, "expected a number");
    Number written = arg_number(arg), held = number_cast(written, dtype);
    bool is_kept =
        held.re == written.re && (written.kind > KIND_INT || held.integer == written.integer);
    if ((written.im != 0 && !dtype_is_complex(dtype)) || (dtype_is_integral(dtype) && !is_kept))
        lexer_fail(&p->lexer, at, "this number does not fit in %s", dtype_name(dtype));
    return arg;
}

static void parse_nested(Parser *p, Tensor *tensor, int dim, int64_t *next) {
    if (dim == tensor->rank) {
        tensor_set(tensor, (*next)++, arg_number(parse_element(p, tensor->dtype)));
        return;
    }
    const char *at = p->lexer.token.start;
    lexer_expect(&p->lexer, "[");
    /* One flat list may stand for all the dims. */
    bool is_flat = dim == 0 && !token_is(p->lexer.token, "[");
    int64_t wanted = is_flat ? tensor->count : tensor->shape[dim], count = 0;
    while (!token_is(p->lexer.token, "]")) {
        if (count++ == wanted)
            lexer_fail(&p->lexer, p->lexer.token.start,
                       "the type has room for only %" PRId64 " items in this list", wanted);
        parse_nested(p, tensor, is_flat ? tensor->rank : dim + 1, next);
        if (!lexer_take(&p->lexer, ","))
            break;
    }
    if (!lexer_take(&p->lexer, "]"))
        lexer_fail_expected(&p->lexer, "',' or ']'");
    if (count != wanted)
        lexer_fail(&p->lexer, at, "this list has %" PRId64 " item%s, but the type needs %" PRId64,
                   count, plural(count), wanted);
}

static Tensor *read_from_archive(Parser *p, const char *path, const char *key) {
    Diag *d = p->graph->diag;
    Safetensors *archive = map_get(&p->archives, path);
    if (!archive) {
        Mapping *file = mapping_open(path, d);
        archive = file ? safetensors_open(file, d) : NULL;
        mapping_release(file);
        VEC_PUSH(&p->scratch, p->open_archives, archive);
        map_put(&p->archives, &p->scratch, path, archive);
    }
    return archive ? safetensors_get(archive, key, d) : NULL;
}

static Tensor *read_npy(const char *path, Diag *d) {
    Mapping *file = mapping_open(path, d);
    Tensor *tensor = file ? npy_read(file, d) : NULL;
    mapping_release(file);
    return tensor;
}

static void parse_file(Parser *p, Data *data, DType dtype) {
    Diag *d = p->graph->diag;
    const char *at = p->lexer.token.start;
    data->file = lexer_string(&p->lexer);
    data->key = lexer_take(&p->lexer, ",") ? lexer_string(&p->lexer) : NULL;
    p->lexer.blamed = at;
    if (!data->key && str_ends_with(data->file, ".safetensors"))
        lexer_fail(&p->lexer, at, "say which tensor: file(\"%s\", \"key\")", data->file);
    const char *path = path_inside(&p->scratch, p->folder, data->file, d);
    if (!path)
        graph_rethrow(p->graph);
    data->tensor = data->key ? read_from_archive(p, path, data->key) : read_npy(path, d);
    if (!data->tensor)
        diag_prefix(d, "%s: ", data->file);
    const Tensor *stored = graph_own(p->graph, data->tensor);
    if (dtype_has(stored->dtype, PACKED) && dtypes[stored->dtype].unpacked == dtype)
        data->tensor = graph_own(p->graph, tensor_unpack(stored, d));
}

static void require_type(Parser *p, const Data *data, DType dtype, const Shape *shape) {
    Shape held = {.rank = data->tensor->rank};
    for (int dim = 0; dim < held.rank; dim++)
        held.dim[dim] = size_of(data->tensor->shape[dim]);
    graph_require(p->graph, data->tensor->dtype == dtype && shape_equal(&held, shape),
                  "%s holds %s%s, not %s%s", data->file, dtype_name(data->tensor->dtype),
                  shape_text(p->graph, &held), dtype_name(dtype), shape_text(p->graph, shape));
}

/* lent(K) is the elements of an input, and lent_storage(K) the memory that they lie in. */
static Data parse_lent(Parser *p, DType dtype, const Shape *shape) {
    Data data = {DATA_STORED, .file = "the program"};
    data.is_storage = str_equal(lexer_name(&p->lexer, "data"), "lent_storage");
    lexer_expect(&p->lexer, "(");
    int64_t place = parse_size(p).value;
    lexer_expect(&p->lexer, ")");
    graph_require(p->graph, place >= 0 && place < p->options->lent_count,
                  "the program has lent no such tensor");
    data.tensor = graph_own(p->graph, tensor_share(p->options->lent[place]));
    Shape flat = SHAPE(size_of(data.tensor->count));
    require_type(p, &data, dtype, data.is_storage ? &flat : shape);
    return data;
}

static void parse_generator(Parser *p, Data *data, DType dtype) {
    if (data->kind == DATA_FULL)
        data->fill = parse_element(p, dtype);
    if (data->kind == DATA_RANDINT) {
        data->low = parse_size(p).value;
        lexer_expect(&p->lexer, ",");
        data->high = parse_size(p).value;
        lexer_take(&p->lexer, ",");
    }
    if (data->kind >= DATA_RAND && lexer_take(&p->lexer, "seed")) {
        lexer_expect(&p->lexer, "=");
        data->seed = parse_size(p).value;
    }
}

static DataKind generator_named(Parser *p, const char *name, const char *at) {
    for (DataKind kind = DATA_ZEROS; kind < DATA_KIND_COUNT; kind++)
        if (str_equal(name, data_generator_names[kind]))
            return kind;
    if (!str_equal(name, "file"))
        lexer_fail(&p->lexer, at,
                   "'%s' is no source of data; there are zeros, ones, full, arange, rand, randn, "
                   "randint and file",
                   name);
    return DATA_STORED;
}

static void generate(Parser *p, Data *data, DType dtype, const Shape *shape) {
    int64_t sizes[MAX_RANK];
    shape_values(shape, sizes);
    bool was_little = p->generated <= MOST_UNREHEARSED;
    p->generated = size_add(size_of(p->generated), shape_count(shape)).value;
    if (was_little && p->generated > MOST_UNREHEARSED && p->rehearse)
        p->rehearse(p);
    if (p->is_rehearsal)
        data->kind = DATA_ZEROS;
    data->tensor =
        graph_own(p->graph, data_generate(data, dtype, shape->rank, sizes, p->graph->diag));
}

Data parse_data(Parser *p, DType dtype, const Shape *shape) {
    Lexer *lexer = &p->lexer;
    const char *at = lexer->blamed = lexer->token.start;
    int64_t sizes[MAX_RANK], next = 0;
    shape_values(shape, sizes);
    if (p->options->lent &&
        (token_is(lexer->token, "lent") || token_is(lexer->token, "lent_storage")))
        return parse_lent(p, dtype, shape);
    Data data = {DATA_STORED};
    if (lexer->token.kind != T_NAME || token_is(lexer->token, "complex") ||
        token_is(lexer->token, "float") || !token_is(lexer_peek(lexer), "(")) {
        data.tensor = graph_own(p->graph, tensor_new(dtype, shape->rank, sizes, p->graph->diag));
        parse_nested(p, data.tensor, 0, &next);
        return data;
    }
    data.kind = generator_named(p, lexer_name(lexer, "data"), at);
    lexer_expect(lexer, "(");
    if (data.kind == DATA_STORED)
        parse_file(p, &data, dtype);
    else
        parse_generator(p, &data, dtype);
    lexer_expect(lexer, ")");
    lexer->blamed = at;
    if (data.kind == DATA_STORED)
        require_type(p, &data, dtype, shape);
    else
        generate(p, &data, dtype, shape);
    return data;
}
