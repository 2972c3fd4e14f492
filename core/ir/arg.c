#include "ir/arg.h"

#include "ir/region.h"
#include <math.h>

const char *const memory_format_names[MEMORY_FORMAT_COUNT] = {
    "contiguous_format", "preserve_format", "channels_last", "channels_last_3d"};

Arg arg_of_number(Number number) {
    switch (number.kind) {
    case KIND_BOOL:
        return arg_bool(number.integer);
    case KIND_INT:
        return (Arg){ARG_INT, number_needs_u64(number), .size = size_of(number.integer)};
    case KIND_FLOAT:
        return arg_float(number.re);
    default:
        return (Arg){ARG_COMPLEX, .re = number.re, .im = number.im};
    }
}

Number arg_number(Arg arg) {
    switch (arg.kind) {
    case ARG_BOOL:
        return number_bool(arg.flag);
    case ARG_INT:
        return number_in_dtype(arg.needs_u64 ? U64 : I64, arg.size.value);
    case ARG_FLOAT:
        return number_float(arg.re);
    default:
        return number_complex(arg.re, arg.im);
    }
}

Arg arg_of_sizes(Arena *arena, const Size *sizes, int count) {
    Arg *items = ARENA_NEW(arena, Arg, count);
    for (int i = 0; i < count; i++)
        items[i] = arg_size(sizes[i]);
    return arg_list(items, count);
}

Arg arg_of_values(Arena *arena, Value *const *values, int count) {
    Arg *items = ARENA_NEW(arena, Arg, count);
    for (int i = 0; i < count; i++)
        items[i] = arg_value(values[i]);
    return arg_list(items, count);
}

bool arg_from_word(const char *word, Arg *arg) {
    static const struct {
        const char *word;
        Arg arg;
    } words[] = {
        {"none", {.kind = ARG_NONE}},         {"true", {ARG_BOOL, .flag = true}},
        {"false", {ARG_BOOL, .flag = false}}, {"inf", {ARG_FLOAT, .re = INFINITY}},
        {"nan", {ARG_FLOAT, .re = NAN}},
    };
    for (int i = 0; i < COUNT_OF(words); i++) {
        *arg = words[i].arg;
        if (str_equal(word, words[i].word))
            return true;
    }
    for (MemoryFormat format = 0; format < MEMORY_FORMAT_COUNT; format++) {
        *arg = (Arg){ARG_FORMAT, .format = format};
        if (str_equal(word, memory_format_names[format]))
            return true;
    }
    *arg = arg_dtype(BOOL);
    return dtype_from_name(word, &arg->dtype);
}

bool arg_is(Arg arg, double number) {
    if (!arg_is_number(arg) || (arg.kind == ARG_INT && arg.size.expression))
        return false;
    Number own = arg_number(arg);
    return own.re == number && !signbit(own.re) == !signbit(number) && own.im == 0;
}

bool arg_same(Arg a, Arg b) {
    if (a.kind != b.kind)
        return false;
    switch (a.kind) {
    case ARG_NONE:
        return true;
    case ARG_VALUE:
        return a.value == b.value;
    case ARG_REGION:
        return a.region == b.region;
    case ARG_INT:
        return size_same(a.size, b.size) && a.needs_u64 == b.needs_u64;
    case ARG_STRING:
        return str_equal(a.string, b.string);
    case ARG_DTYPE:
        return a.dtype == b.dtype;
    case ARG_FORMAT:
        return a.format == b.format;
    case ARG_LIST:
        for (int i = 0; a.count == b.count && i < a.count; i++)
            if (!arg_same(a.items[i], b.items[i]))
                return false;
        return a.count == b.count;
    default:
        return number_same_bits(arg_number(a), arg_number(b));
    }
}

Arg arg_copy(Arena *arena, Arg arg, ValueMap *replace, void *context) {
    if (arg.kind == ARG_VALUE && replace)
        return arg_value(replace(arg.value, context));
    if (arg.kind == ARG_STRING)
        return arg_string(arena_strdup(arena, arg.string));
    if (arg.kind != ARG_LIST)
        return arg;
    Arg *items = ARENA_NEW(arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = arg_copy(arena, arg.items[i], replace, context);
    return arg_list(items, arg.count);
}

void arg_print(Text *out, Arg arg) {
    switch (arg.kind) {
    case ARG_NONE:
        text_puts(out, "none");
        break;
    case ARG_VALUE:
        text_puts(out, value_name(arg.value));
        break;
    case ARG_INT:
        if (arg.needs_u64)
            number_print(out, arg_number(arg), U64);
        else
            size_print(out, arg.size);
        break;
    case ARG_REGION:
        text_puts(out, arg.region->name);
        break;
    case ARG_STRING:
        text_quote(out, arg.string);
        break;
    case ARG_DTYPE:
        text_puts(out, dtype_name(arg.dtype));
        break;
    case ARG_FORMAT:
        text_puts(out, memory_format_names[arg.format]);
        break;
    case ARG_LIST:
        text_puts(out, "[");
        for (int i = 0; i < arg.count; i++) {
            text_puts(out, i ? ", " : "");
            arg_print(out, arg.items[i]);
        }
        text_puts(out, "]");
        break;
    default:
        number_print(out, arg_number(arg), F64);
    }
}
