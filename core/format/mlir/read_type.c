/* read_type.c: types and numbers. */
#include "format/mlir/dialect.h"
#include "format/mlir/reader.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ALIASES = 16 };

/* Builtin tensors leave the sign out. */
static void read_element_type(Reader *r, const char *at, WrittenType *type) {
    const char *name = arena_strndup(&r->scratch, at, strcspn(at, ">, \n"));
    for (type->dtype = 0; type->dtype < DTYPE_COUNT; type->dtype++) {
        const char *own = dtypes[type->dtype].mlir_name;
        if (!own)
            continue;
        type->has_dtype = dtype_is_complex(type->dtype)
                              ? str_starts_with(at, own)
                              : str_equal(name, own) || (*own == 's' && str_equal(name, own + 1));
        if (type->has_dtype)
            return;
    }
    type->dtype = F32;
    if (!str_equal(name, "unk"))
        graph_unsupported(r->graph, "tgdb has no dtype for %.40s", name);
}

/* Reads `2x?x` or `2,?`, and gives what follows. */
static const char *read_dims(Reader *r, const char *at, char separator, WrittenType *type) {
    type->has_shape = *at != '*';
    at += type->has_shape ? 0 : 1 + (at[1] == separator);
    while (at += strspn(at, " \t\r\n"), *at == '?' || isdigit((unsigned char)*at)) {
        graph_require(r->graph, type->rank < MAX_RANK, "a tensor has at most %d dims", MAX_RANK);
        char *stop = (char *)at + 1;
        type->shape[type->rank++] = *at == '?' ? DYNAMIC : strtoll(at, &stop, 10);
        at = stop + strspn(stop, " ");
        at += *at == separator;
    }
    return at;
}

static WrittenType read_torch_tensor(Reader *r, const Word *bracket) {
    WrittenType type = {TENSOR_TYPE, .dtype = F32};
    if (!word_is(bracket, "<"))
        return type;
    const Word *comma = word_find(bracket + 1, bracket + bracket->span, ",");
    if (!comma)
        reader_fail(r, bracket, "expected sizes and a dtype, as in <[2,?],f32>");
    if (word_is(bracket + 1, "[") && *read_dims(r, bracket[1].start + 1, ',', &type) != ']')
        reader_fail(r, bracket + 1, "a size is a whole number or `?`");
    read_element_type(r, comma[1].start, &type);
    return type;
}

/* A dialect's own types have a dot in their names, and aliases have none. */
static const Word *behind_aliases(Reader *r, const Word *at) {
    for (int depth = 0; *at->start == '!' && !memchr(at->start, '.', at->length); depth++) {
        const char *name = word_text(&r->scratch, at);
        const Word *alias = outline_definition(r->mlir, r->function->dump, name);
        if (!alias || !word_is(alias + 1, "="))
            reader_fail(r, at, "the type %.100s is not defined", name);
        if (depth == MOST_ALIASES)
            reader_fail(r, at, "this type leads through more than %d aliases", MOST_ALIASES);
        at = alias + 2;
    }
    return at;
}

WrittenType read_type(Reader *r, const Word *at) {
    static const struct {
        const char *name;
        WrittenType type;
    } plain[] = {
        {"!torch.int", {SCALAR_TYPE, true, .dtype = I64}},
        {"!torch.float", {SCALAR_TYPE, true, .dtype = F64}},
        {"!torch.bool", {SCALAR_TYPE, true, .dtype = BOOL}},
        {"!torch.number", {SCALAR_TYPE, false, .dtype = F64}},
        {"!torch.none", {NONE_TYPE}},
        {"!torch.list", {LIST_TYPE}},
    };
    at = behind_aliases(r, at);
    for (int i = 0; i < COUNT_OF(plain); i++)
        if (word_is(at, plain[i].name))
            return plain[i].type;
    if (word_is(at, "!torch.vtensor") || word_is(at, "!torch.tensor"))
        return read_torch_tensor(r, at + 1);
    WrittenType type = {word_is(at, "tensor") && word_is(at + 1, "<") ? TENSOR_TYPE : OTHER_TYPE};
    if (type.kind == TENSOR_TYPE)
        read_element_type(r, read_dims(r, at[2].start, 'x', &type), &type);
    return type;
}

WrittenTypes read_result_types(Reader *r, const Statement *s) {
    WrittenTypes types = {0};
    const Word *at = s->result_types;
    at = at && word_is(at, "(") ? at + 1 : at;
    while (types.count < s->results.count) {
        if (!at)
            reader_fail(r, s->start, "%s needs a type for each of its results", s->op);
        VEC_PUSH(&r->scratch, types, read_type(r, at));
        at = word_find(at, s->end, ",");
        at = at ? at + 1 : NULL;
    }
    return types;
}

WrittenType read_attribute_type(Reader *r, const Word *attribute) {
    const Word *colon = word_is(attribute, ":") ? attribute : word_after(attribute + 1);
    WrittenType type = word_is(colon, ":") ? read_type(r, colon + 1) : (WrittenType){0};
    bool is_static = type.has_shape && type.has_dtype;
    for (int dim = 0; dim < type.rank; dim++)
        is_static &= type.shape[dim] != DYNAMIC;
    if (!is_static)
        reader_fail(r, attribute, "expected data and its type, as in dense<1.0> : tensor<2xf32>");
    return type;
}

Arg read_number(Reader *r, const Word **at, DType dtype) {
    bool is_negative = word_is(*at, "-");
    const Word *word = *at + is_negative;
    *at = word_after(word);
    if (word_is(word, "true") || word_is(word, "false"))
        return arg_bool(*word->start == 't');
    bool is_hex = str_starts_with(word->start, "0x");
    char *stop;
    errno = 0;
    uint64_t bits = strtoull(word->start, &stop, is_hex ? 16 : 10);
    bool is_whole = word->kind == WORD_NUMBER && stop == word->start + word->length;
    if (is_whole && is_hex && dtype_is_float(dtype))
        return arg_of_number(number_load(dtype, &bits));
    if (is_whole && !errno && dtype == U64 && !is_negative)
        return arg_of_number(number_in_dtype(U64, (int64_t)bits));
    if (is_whole && !errno && !dtype_is_float(dtype))
        return arg_int((int64_t)(is_negative ? 0 - bits : bits));
    double real = strtod(word->start, &stop);
    if (!word->length || stop != word->start + word->length)
        reader_fail(r, word, "expected a number");
    return arg_float(is_negative ? -real : real);
}
