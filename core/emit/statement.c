/* statement.c: one instruction as C, which is also how CUDA has it. */
#include "emit/writer.h"

#include "ir/prim.h"
#include <inttypes.h>
#include <math.h>

static const struct {
    const char *on_floats, *on_integers;
} templates[] = {
#define POINTWISE(id, name, arity, domain, result, real, integer, spread, ulps, floor, on_floats,  \
                  on_integers)                                                                     \
    [P_##id] = {on_floats, on_integers},
#include "ir/pointwise.def"
#undef POINTWISE
};

/* Where the top bit must not count as a sign. */
static const char *const on_u64[PRIM_COUNT] = {
    [P_ABS] = "$0",
    [P_DIV] = "$1 ? $0 / $1 : 0",
    [P_FMOD] = "$1 ? $0 % $1 : 0",
    [P_POW] = "tg_unsigned_pow($0, $1)",
    [P_MAX] = "$0 > $1 ? $0 : $1",
    [P_MIN] = "$0 < $1 ? $0 : $1",
    [P_SHR] = "$1 < 64 ? $0 >> ($1 & 63) : 0",
    [P_GCD] = "tg_unsigned_gcd($0, $1)",
};

static const char *integer_type(DType dtype, bool has_sign) {
    static const char *const names[] = {
        [1] = "uint8_t", [2] = "uint16_t", [4] = "uint32_t", [8] = "uint64_t"};
    return names[dtypes[dtype].bytes] + has_sign;
}

const char *register_type(DType dtype) {
    if (dtype_is_integral(dtype))
        return dtype == BOOL ? "bool" : integer_type(dtype, !dtype_is_unsigned(dtype));
    return dtype_part(dtype) == F64 ? "double" : "float";
}

const char *memory_type(DType dtype) {
    return dtype == BOOL || dtype_is_narrow_float(dtype) ? integer_type(dtype, false)
                                                         : register_type(dtype);
}

/* What TG_MINIFLOAT stands for in common.h. */
static void write_minifloat(Text *out, DType dtype) {
    const DTypeInfo *info = &dtypes[dtype];
    text_printf(out, ", %d, %d, %d, 0x%x, 0x%x, 0x%x, 0x%x", info->precision - 1,
                info->min_exponent, !dtype_has(dtype, NO_ZERO), float_sign_bit(dtype),
                minifloat_encode(dtype, info->largest),
                minifloat_encode(dtype, round_to(dtype, INFINITY)),
                minifloat_encode(dtype, round_to(dtype, NAN)));
}

static void write_param(Writer *w, NamedParam wanted) {
    int place = 0;
    while (place < w->params.count && !(w->params.items[place].scalar == wanted.scalar &&
                                        size_same(w->params.items[place].size, wanted.size)))
        place++;
    if (place == w->params.count)
        VEC_PUSH(&w->scratch, w->params, wanted);
    text_printf(w->out, "p%d", place);
}

static void write_integer(Text *out, int64_t integer) {
    if (integer == INT64_MIN)
        text_printf(out, "(%" PRId64 " - 1)", integer + 1);
    else
        text_printf(out, integer < 0 ? "(%" PRId64 ")" : "%" PRId64, integer);
}

static void write_size(Writer *w, Size size) {
    if (size.expression)
        write_param(w, (NamedParam){size});
    else
        write_integer(w->out, size.value);
}

static void write_number(Text *out, Number number, DType dtype) {
    if (dtype_is_integral(dtype)) {
        if (dtype == BOOL)
            text_puts(out, number.integer ? "true" : "false");
        else if (dtype == U64)
            text_printf(out, "%" PRIu64 "ULL", (uint64_t)number.integer);
        else
            write_integer(out, number.integer);
        return;
    }
    bool is_negative = signbit(number.re) && !isnan(number.re);
    text_puts(out, is_negative ? "(-" : "");
    if (isfinite(number.re)) {
        real_print(out, fabs(number.re), dtype_arithmetic(dtype));
        text_puts(out, dtype == F64 ? "" : "f");
    } else {
        text_printf(out, "%s%s", dtype == F64 ? "(double)" : "",
                    isnan(number.re) ? "NAN" : "INFINITY");
    }
    text_puts(out, is_negative ? ")" : "");
}

static void write_operand(Text *out, const Instr *instr, void *context) {
    (void)context;
    if (instr->kind == I_CONSTANT)
        write_number(out, instr->number, instr->dtype);
    else
        instr_print_name(out, instr);
}

static void spell_size(Text *out, Size size, void *context) {
    (void)out;
    write_size(context, size);
}

static void write_index(Writer *w, Index index) {
    index_print(w->out, index, &(IndexSpelling){write_operand, spell_size, w});
}

static void write_buffer_name(Writer *w, int buffer) {
    int place = buffer_place(&w->kernel->writes, buffer);
    if (place >= 0)
        text_printf(w->out, "out%d", place);
    else
        text_printf(w->out, "in%d", buffer_place(&w->kernel->reads, buffer));
}

static void write_element(Writer *w, const Instr *access) {
    const Kernel *kernel = w->kernel;
    if (access_is_transposed(kernel, access, kernel->transposed)) {
        text_printf(w->out, "stage%d[%s - tile_column][%s - tile_row]", access->id,
                    name_of(w, VEC_LAST(kernel->nest->rows)), name_of(w, kernel->transposed));
    } else if (w->is_in_chunk && access_is_contiguous(kernel, access)) {
        text_printf(w->out, "pack%d.at[slot]", access->id);
    } else {
        write_buffer_name(w, access->buffer);
        text_puts(w->out, "[");
        write_index(w, access->index);
        text_puts(w->out, "]");
    }
}

/* Besides those of pointwise.def: $2 a third operand, $i the index, $s the size, $b the buffer, $m
 * the element in it, $c the check's number, $t the instruction's own type, $h the stem of the
 * helpers for its narrow float, and $p their last arguments. */
static void write_escape(Writer *w, char letter, const Instr *instr, DType dtype) {
    Text *out = w->out;
    switch (letter) {
    case 'f':
        text_puts(out, dtype == F64 ? "" : "f");
        break;
    case 'u':
        text_puts(out, dtypes[dtype].bytes == 8 ? "(uint64_t)" : "(uint32_t)");
        break;
    case 'w':
        text_printf(out, "%d", 8 * dtypes[dtype].bytes);
        break;
    case '~':
        text_puts(out, dtype == BOOL ? "!" : "~");
        break;
    case 'i':
        write_index(w, instr->index);
        break;
    case 's':
        write_size(w, instr->size);
        break;
    case 'b':
        write_buffer_name(w, instr->buffer);
        break;
    case 'm':
        write_element(w, instr);
        break;
    case 'c':
        text_printf(out, "%d", instr->check + 1);
        break;
    case 't':
        text_puts(out, register_type(instr->dtype));
        break;
    case 'h':
        text_puts(out, dtype_is_half(instr->dtype) ? dtype_name(instr->dtype) : "minifloat");
        break;
    case 'p':
        if (dtype_is_minifloat(instr->dtype))
            write_minifloat(out, instr->dtype);
        break;
    default:
        if (instr->in[letter - '0'])
            write_operand(out, instr->in[letter - '0'], NULL);
        else
            text_puts(out, letter == '0' ? "a" : "b");
    }
}

static void write_template(Writer *w, const char *template, const Instr *instr, DType dtype) {
    for (const char *c = template; *c; c++) {
        if (*c == '$')
            write_escape(w, *++c, instr, dtype);
        else
            text_append(w->out, c, 1);
    }
}

/* Without operands, the instruction applies to `a` and `b`. */
static void write_application(Writer *w, const Instr *instr, DType dtype) {
    bool needs_cast = dtype_is_integral(dtype) && !prim_gives_truth(instr->prim);
    if (needs_cast)
        text_printf(w->out, "(%s)(", register_type(dtype));
    write_template(w,
                   dtype_is_float(dtype)                 ? templates[instr->prim].on_floats
                   : dtype == U64 && on_u64[instr->prim] ? on_u64[instr->prim]
                                                         : templates[instr->prim].on_integers,
                   instr, dtype);
    text_puts(w->out, needs_cast ? ")" : "");
}

static const char *cast_template(DType from, DType to) {
    if (to == BOOL)
        return "$0 != 0";
    if (dtype_is_narrow_float(to))
        return "tg_from_$h(tg_to_$h((float)$0$p)$p)";
    if (dtype_is_float(from) && dtype_is_integral(to))
        return to == U64                     ? "tg_to_u64($0)"
               : truncation_dtype(to) == I64 ? "($t)tg_to_i64($0)"
                                             : "($t)tg_to_i32($0)";
    return "($t)$0";
}

/* Writes a template, or without one the instruction's primitive, to a string. */
static const char *text_of(Writer *w, const char *template, const Instr *instr) {
    Text text = {0}, *out = w->out;
    w->out = &text;
    if (template)
        write_template(w, template, instr, instr->dtype);
    else
        write_application(w, instr, instr->dtype);
    w->out = out;
    return text_move_to(&text, &w->scratch);
}

const char *size_text(Writer *w, Size size) {
    return text_of(w, "$s", &(Instr){.size = size});
}

const char *address_text(Writer *w, const Instr *access) {
    return text_of(w, "$b + ($i)", access);
}

const char *start_text(Writer *w, const Instr *accumulator) {
    return text_of(w, "$0",
                   &(Instr){.in = {&(Instr){I_CONSTANT, .dtype = accumulator->dtype,
                                            .number = accumulator->number}}});
}

const char *combination_text(Writer *w, const Instr *accumulator) {
    return text_of(w, NULL, &(Instr){.dtype = accumulator->dtype, .prim = accumulator->prim});
}

static void write_total(Writer *w, const Instr *instr) {
    const Instr *accumulator = instr->in[0];
    const char *type = register_type(accumulator->dtype);
    write_template(w, accumulator->dtype == instr->dtype ? "" : "($t)", instr, instr->dtype);
    if (w->kernel->lanes == 1) {
        write_operand(w->out, accumulator, NULL);
        return;
    }
    const char *start = start_text(w, accumulator), *combination = combination_text(w, accumulator);
    text_printf(w->out, "crew.total<%s%s>(v%d, %s, [](%s a, %s b) { return %s; })", type,
                w->kernel->is_split && kernel_loop_count(w->kernel) == 1 ? ", true" : "",
                accumulator->id, start, type, type, combination);
}

static void write_sort(Writer *w, const Instr *instr) {
    text_printf(w->out, "%s_argsort(", w->kernel->name);
    write_buffer_name(w, instr->keys.buffer);
    text_puts(w->out, " + (");
    write_index(w, instr->keys.index);
    text_puts(w->out, "), ");
    write_size(w, instr->keys.step);
    write_template(w, ", $b + ($i), ", instr, I64);
    write_size(w, instr->keys.result_step);
    write_template(w, instr->keys.is_descending ? ", $s, true)" : ", $s, false)", instr, I64);
}

static const char *template_of(const Instr *instr) {
    static const char *const simple[I_LOOP] = {
        [I_QUOTIENT] = "($i) / $s",
        [I_REMAINDER] = "($i) % $s",
        [I_CLAMP] = "tg_clamp($i, $s)",
        [I_BOUND] = "tg_checked($0, $s, failure, $c)",
        [I_INDEX] = "$i",
        [I_SELECT] = "$0 ? $1 : $2",
        [I_CHECK] = "tg_check($0, failure, $c)",
    };
    bool is_narrow = dtype_is_narrow_float(instr->dtype);
    if (instr->kind == I_LOAD)
        return is_narrow ? "tg_from_$h($m$p)" : "$m";
    if (instr->kind == I_STORE)
        return is_narrow ? "$m = tg_to_$h($0$p)" : "$m = $0";
    return instr->kind == I_CAST ? cast_template(instr->in[0]->dtype, instr->dtype)
                                 : simple[instr->kind];
}

/* A tuned store to a narrow float rounds by itself, and so passes over a cast that has done the
 * same.
 */
static bool is_rounded_twice(const Writer *w, const Instr *store) {
    return store->kind == I_STORE && w->kernel->vector > 1 && dtype_is_narrow_float(store->dtype) &&
           store->in[0]->kind == I_CAST && store->in[0]->in[0]->dtype == F32;
}

void write_statement(Writer *w, const Instr *instr) {
    if (instr_gives_value(instr))
        text_printf(w->out, "%s v%d = ",
                    instr->kind <= I_BOUND ? index_type(w) : register_type(instr->dtype),
                    instr->id);
    if (instr->kind == I_ACCUMULATE)
        text_printf(w->out, "v%d = ", instr->in[0]->id);
    if (instr->kind == I_APPLY || instr->kind == I_ACCUMULATE)
        write_application(w, instr, instr->in[0]->dtype);
    else if (instr->kind == I_ACCUMULATOR)
        write_number(w->out, instr->number, instr->dtype);
    else if (instr->kind == I_SCALAR)
        write_param(w, (NamedParam){.scalar = instr});
    else if (is_rounded_twice(w, instr))
        write_template(w, "$m = tg_to_$h($0$p)",
                       &(Instr){I_STORE, instr->id, instr->dtype, .in = {instr->in[0]->in[0]},
                                .index = instr->index, .buffer = instr->buffer},
                       F32);
    else if (instr->kind == I_RECALL)
        text_printf(w->out, "kept%d[%s]", instr->kept->id, w->place_in_row);
    else if (instr->kind == I_TOTAL)
        write_total(w, instr);
    else if (instr->kind == I_SORT)
        write_sort(w, instr);
    else
        write_template(w, template_of(instr), instr, instr->dtype);
    text_puts(w->out, ";");
}
