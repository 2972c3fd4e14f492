/* read_objects.c: what a function takes from around it: globals, and TorchScript's modules. Each
 * part is read at its first use. A module's Arg is a string, its key in `Reader.outer_values`. */
#include "format/mlir/site.h"

static const Arg *remember(Reader *r, const char *key, Arg arg) {
    Arg *kept = arena_copy(&r->scratch, &arg, 1, sizeof arg);
    map_put(&r->globals, &r->scratch, key, kept);
    return kept;
}

/* A value that is defined outside the functions. */
typedef struct Outer {
    Statement definition;
    Arg meaning;
} Outer;

static Arg outer_value(Reader *r, const Word *use);

static Arg meaning_of(Reader *r, const Statement *s) {
    Map *own = ARENA_NEW(&r->scratch, Map, 1), *inner = r->values;
    reader_descend(r, s->start);
    r->values = own;
    VEC_EACH(needed, s->operands)
        reader_define(r, word_text(&r->scratch, *needed), outer_value(r, *needed));
    reader_statement(r, s);
    r->values = inner;
    r->depth--;
    return *(const Arg *)map_get(own, s->results.items[0]);
}

static Arg outer_value(Reader *r, const Word *use) {
    const Word *start = outline_outer_value(r->mlir, use);
    const char *key = arena_printf(&r->scratch, "module %td", start ? r->mlir->end - start : 0);
    Outer *outer = map_get(&r->outer_values, key);
    if (outer)
        return outer->meaning;
    Statement s = start ? outline_statement(&r->scratch, start, r->mlir->end) : (Statement){0};
    if (!s.op || s.results.count != 1)
        reader_fail(r, use, "%.100s is not defined", word_text(&r->scratch, use));
    outer = ARENA_NEW(&r->scratch, Outer, 1);
    *outer = (Outer){s, str_equal(s.op, "torch.nn_module") ? arg_string(key) : meaning_of(r, &s)};
    map_put(&r->outer_values, &r->scratch, key, outer);
    return outer->meaning;
}

Arg read_module_input(Reader *r, const Word *type) {
    const Word *start =
        outline_module(r->mlir, r->function->dump, word_text(&r->scratch, type + 2));
    return start ? outer_value(r, start) : ARG_NOTHING;
}

/* What follows `op "name",` in a region, or NULL. */
static const Word *member_of(Reader *r, const Word *brace, const char *op, const char *name) {
    const Word *end = brace ? brace + brace->span : NULL;
    for (const Word *at = brace ? word_find(brace + 1, end, op) : NULL; at;
         at = word_find(at + 1, end, op)) {
        const Word *label = at + 1 + word_is(at + 1, "private");
        if (label->kind == WORD_STRING && str_equal(word_text(&r->scratch, label), name))
            return label + 2;
    }
    return NULL;
}

typedef struct Member {
    Statement module;
    const char *name, *key;
} Member;

/* As in `%module["name"]`. */
static Member member_at(const Site *site) {
    Reader *r = site->r;
    Arg key = operand(site, 0);
    const Outer *module = key.kind == ARG_STRING ? map_get(&r->outer_values, key.string) : NULL;
    if (!module)
        reader_fail(r, site->s->start, "the text has no torch.nn_module for this op to look into");
    const char *name = word_text(&r->scratch, site->s->rest + 2);
    return (Member){module->definition, name, arena_printf(&r->scratch, "%s %s", key.string, name)};
}

static void get_attribute(const Site *site) {
    Reader *r = site->r;
    Member member = member_at(site);
    const Arg *assigned = map_get(&r->globals, member.key);
    const Word *slot = member_of(r, member.module.rest, "torch.slot", member.name);
    if (!slot)
        reader_fail(r, site->s->rest, "this module has no slot %.100s", member.name);
    give(site, assigned ? *assigned : outer_value(r, slot));
}

static void set_attribute(const Site *site) {
    operand(site, 1);
    remember(site->r, member_at(site).key, site->operands->items[1]);
}

static void call_method(const Site *site) {
    Reader *r = site->r;
    Member member = member_at(site);
    const Word *type = member.module.result_types ? member.module.result_types : site->s->rest;
    const char *class_name = arena_printf(&r->scratch, "@%s", word_text(&r->scratch, type + 2));
    const Word *class_type = outline_definition(r->mlir, r->function->dump, class_name);
    const Word *method =
        member_of(r, class_type ? class_type + 1 : NULL, "torch.method", member.name);
    if (!method)
        reader_fail(r, site->s->rest, "this module has no method %.100s", member.name);
    call_function(site, word_text(&r->scratch, method));
}

/* A slot is filled by the module's initialiser, or by a region of its own. */
static Arg first_in_slot(Reader *r, const Word *use, const Word *symbol) {
    const Word *initial =
        outline_initial_value(r->mlir, r->function->dump, word_text(&r->scratch, use));
    if (initial)
        return outer_value(r, initial);
    const Word *brace = symbol ? word_after(symbol + 2) : NULL;
    brace = brace && word_is(brace, "<") ? word_after(brace) : brace;
    if (!brace || !word_is(brace, "{"))
        reader_fail(r, use, "the text gives this slot no value");
    Map *inner = r->values;
    r->values = ARENA_NEW(&r->scratch, Map, 1);
    Args given = reader_block(r, brace);
    r->values = inner;
    return given.count ? given.items[0] : ARG_NOTHING;
}

static Arg first_in_global(Reader *r, const Word *use, const Word *symbol) {
    const Word *data = symbol && word_is(symbol + 1, "{") ? word_after(symbol + 1)
                       : symbol                           ? symbol + 1
                                                          : NULL;
    data = data && (word_is(data, "=") || word_is(data, "(")) ? data + 1 : use + 1;
    return arg_value(read_constant(r, word_text(&r->scratch, use), data));
}

static void get_global(const Site *site) {
    Reader *r = site->r;
    const Word *use = site->s->rest + word_is(site->s->rest, "immutable");
    const char *name = word_text(&r->scratch, use);
    const Word *symbol = outline_definition(r->mlir, r->function->dump, name);
    const Arg *contents = map_get(&r->globals, name);
    if (!contents)
        contents =
            remember(r, name, (site->variant ? first_in_slot : first_in_global)(r, use, symbol));
    give(site, *contents);
}

static void set_global(const Site *site) {
    operand(site, 0);
    remember(site->r, word_text(&site->r->scratch, site->s->rest), site->operands->items[0]);
}

const PlainOp object_ops[] = {
    {" prim.GetAttr ", get_attribute},
    {" prim.SetAttr ", set_attribute},
    {" prim.CallMethod ", call_method},
    {" util.global.load ml_program.global_load_const ", get_global},
    {" global_slot.get ", get_global, "slot"},
    {" global_slot.set ", set_global},
    {0},
};
