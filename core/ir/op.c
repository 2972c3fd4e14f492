#include "ir/op.h"

#include "base/map.h"
#include "ir/prim.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define FAMILY(name) extern const OpRow name##_ops[];
#include "ir/ops/families.def"
#undef FAMILY

static struct {
    Arena arena;
    Map by_name, opaque;
    VEC(const Op *) all;
    const Op *prims[PRIM_COUNT];
} table;

static bool take(const char **text, const char *expected) {
    bool matches = str_starts_with(*text, expected);
    *text += matches ? strlen(expected) : 0;
    return matches;
}

static char *take_until(const char **text, const char *stops) {
    size_t length = strcspn(*text, stops);
    *text += length;
    return arena_strndup(&table.arena, *text - length, length);
}

static Arg parse_default(const char **text) {
    if (take(text, "[")) {
        VEC(Arg) items = {0};
        for (; !take(text, "]"); take(text, ", "))
            VEC_PUSH(&table.arena, items, parse_default(text));
        return arg_list(items.items, items.count);
    }
    if (take(text, "'")) {
        Arg string = arg_string(take_until(text, "'"));
        take(text, "'");
        return string;
    }
    const char *word = take_until(text, ",])");
    Arg arg;
    if (arg_from_word(word, &arg))
        return arg;
    return strpbrk(word, ".e") ? arg_float(strtod(word, NULL)) : arg_int(strtoll(word, NULL, 10));
}

static Param parse_param(const char **text) {
    static const char *const types[] = {"Tensor", "Scalar", "Operand", "int",    "float", "bool",
                                        "str",    "DType",  "Format",  "Region", "Any"};
    Param param = {0};
    while (param.type < TYPE_ANY && !take(text, types[param.type]))
        param.type++;
    bool is_known = param.type < TYPE_ANY || take(text, types[TYPE_ANY]);
    assert(is_known);
    param.is_optional = take(text, "?");
    param.is_list = take(text, "[");
    if (param.is_list) {
        param.has_optional_items = param.is_optional;
        param.repeats = (int)strtol(take_until(text, "]"), NULL, 10);
        take(text, "]");
        param.is_optional = take(text, "?");
    }
    take(text, " ");
    param.name = take_until(text, "=,)");
    param.has_default = take(text, "=");
    if (param.has_default)
        param.default_value = parse_default(text);
    return param;
}

/* Namespaces are lower case and come before the op; "prims.iota.default" has all three parts. */
static void parse_name(Op *op, const char **text) {
    const char *start = *text;
    if (!take(text, "tg.") && !take(text, "prims."))
        take(text, "quantized_decomposed.");
    take_until(text, ".(");
    op->name = arena_strndup(&table.arena, start, (size_t)(*text - start));
    op->overloads = take(text, ".") ? take_until(text, "(") : "default";
}

static Param *add_own_keyword(Op *op, const char *text) {
    Param param = parse_param(&text);
    param.is_keyword = param.is_own = true;
    VEC_PUSH(&table.arena, op->params, param);
    return &VEC_LAST(op->params);
}

static void parse_signature(Op *op, const char *text) {
    parse_name(op, &text);
    op->parameters = text++;
    for (bool is_keyword = false; !take(&text, ")"); take(&text, ", ")) {
        is_keyword |= take(&text, "*, ");
        VEC_PUSH(&table.arena, op->params, parse_param(&text));
        VEC_LAST(op->params).is_keyword = is_keyword;
    }
    if (op->flags & OP_RANDOM && !strstr(op->parameters, " seed"))
        add_own_keyword(op, "int? seed=none)")->is_seed = true;
    if (op->flags & OP_SAVES_STATISTICS)
        add_own_keyword(op, "bool f32_statistics=false)");
    if (op->flags & OP_CONTROL) {
        add_own_keyword(op, "Operand[] yields=[])");
        add_own_keyword(op, "Operand[] choices=[])");
    }
    assert(op->params.count <= MAX_PARAMS);
}

static const Op *enter(Op op) {
    Op *entered = arena_copy(&table.arena, &op, 1, sizeof op);
    Op *last = map_get(&table.by_name, op.name);
    for (const Op *other = last; other; other = other->next_overload)
        assert(!str_equal(other->parameters, op.parameters));
    while (last && last->next_overload)
        last = last->next_overload;
    if (last)
        last->next_overload = entered;
    else
        map_put(&table.by_name, &table.arena, op.name, entered);
    VEC_PUSH(&table.arena, table.all, entered);
    return entered;
}

static void enter_with_derived_forms(Op op) {
    const Op *plain = enter(op);
    if (op.flags & OP_HAS_COPY) {
        op.name = arena_printf(&table.arena, "%s_copy", plain->name);
        op.flags &= ~(unsigned)(OP_VIEW | OP_FALSE_VIEW | OP_HAS_COPY);
        enter(op);
    } else if (op.flags & OP_IN_PLACE) {
        op.name = arena_printf(&table.arena, "%s_", plain->name);
        op.functional = plain;
        enter(op);
    }
}

static void enter_alias(const char *family, const char *text) {
    const char *name = take_until(&text, " ");
    take(&text, " = ");
    const Op *first = map_get(&table.by_name, text);
    assert(first);
    for (const Op *original = first; original; original = original->next_overload) {
        Op op = *original;
        op.name = name;
        op.family = family;
        op.next_overload = NULL;
        op.flags &= ~(unsigned)OP_HAS_COPY;
        enter_with_derived_forms(op);
    }
}

static void enter_family(const char *family, const OpRow *rows) {
    for (const OpRow *row = rows; row->signature; row++) {
        Op op = {.family = family,
                 .define = row->define,
                 .flags = row->flags,
                 .variant = row->variant,
                 .type_region = row->type_region};
        if (!row->define) {
            enter_alias(family, row->signature);
            continue;
        }
        parse_signature(&op, row->signature);
        if (str_ends_with(op.name, "_") && !str_ends_with(op.name, "__"))
            op.functional = VEC_LAST(table.all);
        enter_with_derived_forms(op);
    }
}

static void fill_table(void) {
    if (table.all.count)
        return;
#define FAMILY(name) enter_family(#name, name##_ops);
#include "ir/ops/families.def"
#undef FAMILY
    for (Prim prim = COMPOSITE + 1; prim <= P_INPUT; prim++) {
        Op op = {.family = "primitive", .prim = prim};
        parse_signature(&op, prim_signature(prim));
        table.prims[prim] =
            prim == P_INPUT ? arena_copy(&table.arena, &op, 1, sizeof op) : enter(op);
    }
}

const Op *op_find(const char *name) {
    fill_table();
    return map_get(&table.by_name, name);
}

const Op *op_of_prim(Prim prim) {
    fill_table();
    return table.prims[prim];
}

const Op *op_at(int index) {
    fill_table();
    return index < table.all.count ? table.all.items[index] : NULL;
}

const Op *op_of_signature(const char *signature) {
    Op *op = ARENA_NEW(&table.arena, Op, 1);
    parse_signature(op, signature);
    return op;
}

bool op_has_overload(const Op *op, const char *overload) {
    for (const char *next = op->overloads; *next; take(&next, "|")) {
        size_t length = strcspn(next, "|");
        if (length == strlen(overload) && strncmp(next, overload, length) == 0)
            return true;
        next += length;
    }
    return false;
}

bool op_suggest(const char *name, Diag *d) {
    Suggestion suggestion = {.word = name};
    for (int i = 0; op_at(i); i++)
        suggestion_offer(&suggestion, op_at(i)->name);
    diag_fail(d, "unknown op '%s'", name);
    if (suggestion.best)
        return diag_append(d, "; did you mean '%s'?", suggestion.best);
    return diag_append(d,
                       "; `tgdb ops` lists them, and `opaque` before an op leaves it to PyTorch");
}

bool op_is_opaque_write(const Op *op) {
    return op->prim == P_OPAQUE && (str_ends_with(op->name, "_") || strstr(op->name, "_."));
}

const Op *op_opaque(const char *name, const char *const *keywords, int count) {
    ScopedText key = {0};
    text_puts(&key, name);
    for (int i = 0; i < count; i++)
        text_printf(&key, ",%s", keywords[i] ? keywords[i] : "");
    Op *op = map_get(&table.opaque, key.chars);
    if (!op) {
        op = ARENA_NEW(&table.arena, Op, 1);
        *op = (Op){.name = arena_strdup(&table.arena, name), .family = "opaque", .prim = P_OPAQUE};
        for (int i = 0; i < count; i++)
            VEC_PUSH(&table.arena, op->params,
                     (Param){.name = arena_strdup(&table.arena, keywords[i]),
                             .type = TYPE_ANY,
                             .is_keyword = keywords[i] != NULL});
        map_put(&table.opaque, &table.arena, key.chars, op);
    }
    return op;
}
