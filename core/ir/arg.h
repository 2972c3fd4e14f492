/* arg.h: an argument of an op: a value of the graph, or a literal. */
#pragma once
#include "ir/size.h"
#include "tensor/number.h"

typedef struct Value Value;
typedef struct Region Region;

typedef enum {
    CONTIGUOUS_FORMAT,
    PRESERVE_FORMAT,
    CHANNELS_LAST,
    CHANNELS_LAST_3D,
    MEMORY_FORMAT_COUNT
} MemoryFormat;

extern const char *const memory_format_names[MEMORY_FORMAT_COUNT];

typedef enum {
    ARG_NONE,
    ARG_VALUE,
    ARG_BOOL,
    ARG_INT,
    ARG_FLOAT,
    ARG_COMPLEX,
    ARG_STRING,
    ARG_DTYPE,
    ARG_FORMAT,
    ARG_LIST,
    ARG_REGION,
} ArgKind;

typedef struct Arg {
    ArgKind kind;
    bool needs_u64; /* of an integer: it is a scalar of 2^63 or more, and `size` has its bits */
    union {
        Value *value;
        const Region *region;
        bool flag;
        Size size;
        struct {
            double re, im;
        };
        const char *string;
        DType dtype;
        MemoryFormat format;
        struct {
            const struct Arg *items;
            int count;
        };
    };
} Arg;

#define ARG_NOTHING ((Arg){.kind = ARG_NONE})
static inline Arg arg_value(Value *value) { /* NULL is none */
    return (Arg){value ? ARG_VALUE : ARG_NONE, .value = value};
}
static inline Arg arg_region(const Region *region) {
    return (Arg){ARG_REGION, .region = region};
}
static inline Arg arg_bool(bool flag) {
    return (Arg){ARG_BOOL, .flag = flag};
}
static inline Arg arg_size(Size size) {
    return (Arg){ARG_INT, .size = size};
}
static inline Arg arg_int(int64_t integer) {
    return arg_size(size_of(integer));
}
static inline Arg arg_float(double real) {
    return (Arg){ARG_FLOAT, .re = real};
}
static inline Arg arg_string(const char *string) {
    return (Arg){ARG_STRING, .string = string};
}
static inline Arg arg_dtype(DType dtype) {
    return (Arg){ARG_DTYPE, .dtype = dtype};
}
static inline Arg arg_list(const Arg *items, int count) {
    return (Arg){ARG_LIST, .items = items, .count = count};
}
Arg arg_of_number(Number number);
Arg arg_of_sizes(Arena *arena, const Size *sizes, int count);
Arg arg_of_values(Arena *arena, Value *const *values, int count);
/* The literal that a bare word stands for: true, none, inf, a dtype, a memory format. */
bool arg_from_word(const char *word, Arg *arg);

static inline bool arg_is_number(Arg arg) {
    return arg.kind >= ARG_BOOL && arg.kind <= ARG_COMPLEX;
}
Number arg_number(Arg arg); /* of one for which arg_is_number holds */
/* Is it this very number, written out: not a symbol's present value, and not the other zero? */
bool arg_is(Arg arg, double number);
bool arg_same(Arg a, Arg b);

/* A deep copy, in which `replace` (if given) supplies each value. */
typedef Value *ValueMap(Value *value, void *context);
Arg arg_copy(Arena *arena, Arg arg, ValueMap *replace, void *context);
void arg_print(Text *out, Arg arg);
