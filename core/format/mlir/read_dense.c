/* read_dense.c: the data of a literal: numbers in brackets, hexadecimal bytes, or a resource. */
#include "format/mlir/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { ALIGNMENT_DIGITS = 8 }; /* with which a resource starts */
enum { LARGEST_SKETCHED = 256 };

static Number read_element(Reader *r, const Word **at, DType dtype) {
    if (!word_is(*at, "("))
        return arg_number(read_number(r, at, dtype_part(dtype)));
    const Word *inner = *at + 1;
    *at = word_after(*at + ((*at)->span == 0));
    double re = arg_number(read_number(r, &inner, dtype_part(dtype))).re;
    inner = word_after(inner);
    return number_complex(re, arg_number(read_number(r, &inner, dtype_part(dtype))).re);
}

static void repeat_first(Tensor *tensor) {
    size_t bytes = (size_t)dtypes[tensor->dtype].bytes;
    for (int64_t i = 1; i < tensor->count; i++)
        memcpy(tensor->bytes + (size_t)i * bytes, tensor->bytes, bytes);
}

static void read_elements(Reader *r, const Word *bracket, Tensor *tensor) {
    int64_t count = 0;
    for (const Word *at = bracket + 1; at < bracket + bracket->span;) {
        if (word_is(at, "[") || word_is(at, "]") || word_is(at, ",")) {
            at++;
            continue;
        }
        Number number = read_element(r, &at, tensor->dtype);
        if (count < tensor->count)
            tensor_set(tensor, count, number);
        count++;
    }
    if (count == 1 && !word_is(bracket + 1, "["))
        repeat_first(tensor);
    else if (count != tensor->count)
        reader_fail(r, bracket, "this has %" PRId64 " element%s, but its type has %" PRId64, count,
                    plural(count), tensor->count);
}

static int digit_at(Reader *r, const Word *string, const char *at) {
    if (!isxdigit((unsigned char)*at))
        reader_fail(r, string, "expected hexadecimal digits");
    return *at <= '9' ? *at - '0' : tolower((unsigned char)*at) - 'a' + 10;
}

/* Some versions of MLIR pack eight bools into a byte. */
static void read_bytes(Reader *r, const Word *string, size_t skipped, Tensor *tensor) {
    size_t head = strlen("\"0x") + skipped, wanted = tensor_byte_count(tensor);
    size_t given = string->length > head ? (string->length - head - 1) / 2 : 0;
    bool is_packed = tensor->dtype == BOOL && given != wanted && given == (wanted + 7) / 8;
    bool is_repeated = wanted > 0 && given == (size_t)dtypes[tensor->dtype].bytes && !is_packed;
    if (given != wanted && !is_packed && !is_repeated)
        reader_fail(r, string, "this has %zu byte%s, but its type needs %zu", given,
                    plural((long long)given), wanted);
    for (size_t i = 0; i < (is_repeated ? given : wanted); i++) {
        const char *at = string->start + head + 2 * (is_packed ? i / 8 : i);
        int byte = digit_at(r, string, at) << 4 | digit_at(r, string, at + 1);
        byte = is_packed ? byte >> i % 8 & 1 : byte;
        tensor->bytes[i] = (char)(tensor->dtype == BOOL ? byte != 0 : byte);
    }
    if (is_repeated)
        repeat_first(tensor);
}

/* Of `randint<SEED, LOW, HIGH>` and its kin, which tgdb records. */
static bool read_generator(Reader *r, const Word *at, Data *data) {
    for (DataKind kind = DATA_ARANGE; kind < DATA_KIND_COUNT; kind++) {
        if (!word_is(at, data_generator_names[kind]))
            continue;
        *data = (Data){kind};
        int64_t *fields[] = {&data->seed, &data->low, &data->high};
        at++;
        for (int i = 0; i < (kind == DATA_RANDINT ? COUNT_OF(fields) : 1); i++) {
            at += at->kind != WORD_END; /* the bracket, or a comma */
            *fields[i] = number_cast(arg_number(read_number(r, &at, I64)), I64).integer;
        }
        return true;
    }
    return false;
}

static bool read_stored(Reader *r, const Word *at, Tensor *tensor) {
    const Word *resource =
        word_is(at, "dense_resource")
            ? outline_definition(r->mlir, r->function->dump, word_text(&r->scratch, at + 2))
            : NULL;
    if (resource && resource[2].kind == WORD_STRING)
        read_bytes(r, resource + 2, ALIGNMENT_DIGITS, tensor);
    else if (!word_is(at, "dense") || word_is(at + 2, ".") || word_is(at + 2, "\"...\""))
        return false;
    else if (at[2].kind == WORD_STRING)
        read_bytes(r, at + 2, 0, tensor);
    else
        read_elements(r, at + 1, tensor);
    return true;
}

Data read_data(Reader *r, const char *name, const ResultType *type, const Word *attribute) {
    Diag *d = r->graph->diag;
    int64_t sizes[MAX_RANK];
    shape_values(&type->shape, sizes);
    Tensor *zeros = graph_own(r->graph, tensor_new(type->dtype, type->shape.rank, sizes, d));
    Data data = seeded_data(r, name, type->dtype);
    if (r->guess->is_sketch &&
        (zeros->count > LARGEST_SKETCHED || (!attribute && dtype_is_integral(type->dtype))))
        return (Data){DATA_ZEROS, .tensor = zeros};
    if (attribute && read_stored(r, attribute, zeros))
        return data_of_tensor(zeros);
    if (attribute && !read_generator(r, attribute, &data))
        reader_note(r, "the text leaves out the data of some constants, so those are seeded");
    data.tensor =
        graph_own(r->graph, data_generate(&data, type->dtype, type->shape.rank, sizes, d));
    return data;
}
