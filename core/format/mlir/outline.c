#include "format/mlir/outline.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RESULTS = 1 << 16 };

/* Passes over `%a, %b:2 =`. NULL if that is not what starts there. */
static const Word *after_results(const Word *at) {
    for (; at->kind == WORD_VALUE; at++) {
        at += word_is(at + 1, ":") && at[2].kind == WORD_NUMBER ? 3 : 1;
        if (!word_is(at, ","))
            return word_is(at, "=") ? at + 1 : NULL;
    }
    return NULL;
}

static bool is_op_name(const Word *word) {
    bool is_dotted = memchr(word->start, '.', word->length) != NULL;
    if (word->kind == WORD_STRING)
        return is_dotted && word_is(word + 1, "(") && !word_is(word - 1, "torch.operator");
    return word->kind == WORD_BARE &&
           (is_dotted || word_is(word, "return") || word_is(word, "call"));
}

static bool starts_statement(const Word *at) {
    return is_op_name(at) || (at->kind == WORD_MARKED && *at->start == '^') ||
           (!word_is(at - 1, ",") && after_results(at));
}

static void add_results(Arena *arena, Statement *s, const Word *stop) {
    for (const Word *at = s->start; at < stop; at++) {
        if (at->kind != WORD_VALUE)
            continue;
        long count = word_is(at + 1, ":") ? strtol(at[2].start, NULL, 10) : 1;
        const char *name = word_text(arena, at);
        for (long i = 0; i < count && s->results.count < MOST_RESULTS; i++)
            VEC_PUSH(arena, s->results, i ? arena_printf(arena, "%s#%ld", name, i) : name);
    }
}

/* The other thing in braces is a dictionary of attributes. */
static bool is_region(const Word *at) {
    if (!word_is(at, "{") || !starts_statement(at + 1))
        return false;
    return at[1].kind != WORD_BARE ||
           (at->span == 2 ? word_is(at + 1, "torch.prim.If.yield")
                          : !word_is(at + 2, "=") && !word_is(at + 2, ","));
}

static void add_parts(Arena *arena, Statement *s) {
    const Word *colon = word_find(s->rest, s->end, ":"), *arrow = word_find(s->rest, s->end, "->");
    for (const Word *at = s->rest; at < (colon ? colon : s->end);) {
        if (at->kind == WORD_VALUE)
            VEC_PUSH(arena, s->operands, at);
        if (is_region(at))
            VEC_PUSH(arena, s->regions, at);
        at = word_is(at, "{") ? word_after(at) : at + 1;
    }
    s->result_types = arrow ? arrow + 1 : colon ? colon + 1 : NULL;
    s->location = word_find(s->rest, s->end, "loc");
}

Statement outline_statement(Arena *arena, const Word *start, const Word *limit) {
    const Word *name = after_results(start) ? after_results(start) : start;
    Statement s = {start, name + 1, name + 1};
    if (name >= limit || (name->kind != WORD_BARE && name->kind != WORD_STRING))
        return s;
    s.op = word_text(arena, name);
    while (s.end < limit && !starts_statement(s.end))
        s.end = word_after(s.end);
    s.end = s.end < limit ? s.end : limit;
    add_results(arena, &s, name);
    add_parts(arena, &s);
    return s;
}

static const void *look_up(const Map *map, int dump, const char *name) {
    Text key = {0};
    text_printf(&key, "%d %s", dump, name);
    const void *own = map_get(map, key.chars);
    text_free(&key);
    return own ? own : map_get(map, name);
}

static void enter(MlirText *mlir, Map *map, int dump, const char *name, const void *item) {
    map_put(map, &mlir->arena, arena_printf(&mlir->arena, "%d %s", dump, name), (void *)item);
    if (!map_get(map, name))
        map_put(map, &mlir->arena, name, (void *)item);
}

const Function *outline_function(const MlirText *mlir, int dump, const char *name) {
    return look_up(&mlir->functions, dump, name);
}

const Word *outline_definition(const MlirText *mlir, int dump, const char *name) {
    return look_up(&mlir->definitions, dump, name);
}

typedef VEC(const Word *) Definitions; /* of one name, in order */

static void enter_outer_value(MlirText *mlir, const Word *at) {
    Definitions *all = map_get_bytes(&mlir->outer_values, at->start, at->length);
    all = all ? all : ARENA_NEW(&mlir->arena, Definitions, 1);
    VEC_PUSH(&mlir->arena, *all, at);
    map_put_bytes(&mlir->outer_values, &mlir->arena, at->start, at->length, all);
}

const Word *outline_outer_value(const MlirText *mlir, const Word *use) {
    const Definitions *all = map_get_bytes(&mlir->outer_values, use->start, use->length);
    int low = 0, high = all ? all->count : 0;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (all->items[middle] <= use)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? all->items[low - 1] : NULL;
}

const Word *outline_initial_value(const MlirText *mlir, int dump, const char *slot) {
    return look_up(&mlir->slots, dump, slot);
}

const Word *outline_module(const MlirText *mlir, int dump, const char *type) {
    return look_up(&mlir->modules, dump, type);
}

static const Word *symbol_after(const Word *keyword) {
    const Word *at = keyword + 1;
    while ((at->kind == WORD_BARE || at->kind == WORD_STRING) &&
           at < keyword + 3) /* private, mutable */
        at++;
    return at->kind == WORD_MARKED && *at->start == '@' ? at : NULL;
}

/* A declaration has no body. One that is cut short has a body without a span. */
static Function custom_function(Arena *arena, const Word *start) {
    const Word *symbol = symbol_after(start), *at = word_after(symbol + 1);
    while (at->kind != WORD_END && at->kind != WORD_DUMP && !is_op_name(at) && !word_is(at, "}") &&
           (!word_is(at, "{") || word_is(at - 1, "attributes")))
        at = word_after(at);
    return (Function){start, symbol + 1, word_is(at, "{") ? at : NULL, word_text(arena, symbol)};
}

static Function generic_function(Arena *arena, const Word *start) {
    const Word *at = word_after(start + 1);
    at = word_is(at, "<") ? word_after(at) : at;
    const Word *name = word_of_attribute(start, word_after(word_after(at)), "sym_name");
    const Word *body = word_is(at, "(") && word_is(at + 1, "{") ? at + 1 : NULL;
    return (Function){start, body && word_is(body + 2, "(") ? body + 2 : NULL, body,
                      arena_printf(arena, "@%s", name ? word_text(arena, name) : "main")};
}

static Function function_at(Arena *arena, const Word *at) {
    if (word_is(at, "\"func.func\"") && word_is(at + 1, "("))
        return generic_function(arena, at);
    bool is_keyword = word_is(at, "func.func") || word_is(at, "util.func") || word_is(at, "func");
    return is_keyword && symbol_after(at) && word_is(symbol_after(at) + 1, "(")
               ? custom_function(arena, at)
               : (Function){0};
}

static const Word *defined_at(const Word *at) {
    if (word_is(at, "util.global") || word_is(at, "ml_program.global") ||
        word_is(at, "torch.class_type") || word_is(at, "torch.global_slot"))
        return symbol_after(at);
    if (word_is(at, "tgdb.input"))
        return at + 1;
    bool is_alias = at->kind == WORD_MARKED && word_is(at + 1, "=") &&
                    (*at->start == '!' || word_is(at + 2, "loc"));
    bool is_resource = word_is(at + 1, ":") && str_starts_with(at[2].start, "\"0x");
    return is_alias || is_resource ? at : NULL;
}

static const char *label_of(Arena *arena, const Function *function, const Word *dump) {
    size_t length = dump ? strcspn(dump->start, "/*\r\n") : 0;
    while (length > 0 && dump->start[length - 1] == ' ')
        length--;
    Text label = {0};
    text_puts_printable(&label, function->name, strlen(function->name));
    text_puts(&label, dump ? ", " : "");
    text_puts_printable(&label, dump ? dump->start : "", length);
    return text_move_to(&label, arena);
}

static void drop_callees(MlirText *mlir, const Map *called) {
    int count = 0;
    VEC_EACH(entry, mlir->entries)
        if (!map_get(called, (*entry)->name))
            mlir->entries.items[count++] = *entry;
    mlir->entries.count = count ? count : mlir->entries.count;
}

/* What lies outside the functions. */
static void survey_outer(MlirText *mlir, const Word *at, int dump) {
    Arena *arena = &mlir->arena;
    if (at->kind == WORD_VALUE && word_is(at + 1, "="))
        enter_outer_value(mlir, at);
    if (at->kind == WORD_VALUE && word_is(at + 2, "torch.nn_module") && word_is(at + 3, "{")) {
        const Word *type = word_after(at + 3) + 1;
        enter(mlir, &mlir->modules, dump, word_text(arena, type + 2), at);
    }
    if (*at->start == '@' && word_is(at + 1, "(") && at[2].kind == WORD_VALUE)
        enter(mlir, &mlir->slots, dump, word_text(arena, at), at + 2);
}

/* A method's function is named after its class, which is the first of the call's types. */
static const char *callee_at(Arena *arena, const Word *at) {
    if (word_is(at, "call") || word_is(at, "func.call") || word_is(at, "util.call"))
        return word_text(arena, at + 1);
    if (!word_is(at, "torch.prim.CallMethod") || !word_is(at + 5, "("))
        return NULL;
    const Word *type = word_after(at + 5) + 1;
    return arena_printf(arena, "@%s.%s", word_text(arena, type + 2), word_text(arena, at + 3));
}

static void survey(MlirText *mlir, const Word *at) {
    Arena *arena = &mlir->arena;
    const Word *header = NULL, *function_end = NULL;
    Map called = {0};
    for (int dump = 0; at->kind != WORD_END; at++) {
        dump += at->kind == WORD_DUMP;
        header = at->kind == WORD_DUMP ? at : header;
        if (defined_at(at))
            enter(mlir, &mlir->definitions, dump, word_text(arena, defined_at(at)), defined_at(at));
        if (!function_end || at > function_end)
            survey_outer(mlir, at, dump);
        const char *callee = callee_at(arena, at);
        if (callee)
            map_put(&called, arena, callee, mlir);
        Function found = function_at(arena, at);
        if (!found.body)
            continue;
        function_end = found.body + found.body->span;
        found.dump = dump;
        found.label = label_of(arena, &found, header);
        const Function *function = arena_copy(arena, &found, 1, sizeof found);
        enter(mlir, &mlir->functions, dump, found.name, function);
        VEC_PUSH(arena, mlir->entries, function);
    }
    mlir->end = at;
    drop_callees(mlir, &called);
}

bool mlir_is_likely(const char *text) {
    return strstr(text, "!torch.") && strstr(text, "func") && !str_starts_with(text, "tg ") &&
           !strstr(text, "\ntg ");
}

MlirText *mlir_open(const char *text, size_t length, const char *path) {
    MlirText *mlir = mem_alloc(sizeof *mlir);
    *mlir = (MlirText){.text = text, .path = path, .length = length};
    survey(mlir, words_scan(&mlir->arena, text, length));
    return mlir;
}

void mlir_close(MlirText *mlir) {
    arena_release(&mlir->arena);
    free(mlir);
}

int mlir_function_count(const MlirText *mlir) {
    return mlir->entries.count;
}

const char *mlir_function_label(const MlirText *mlir, int index) {
    return mlir->entries.items[index]->label;
}
