/* read_control.c: calls, branches and loops. The graph holds the path that the present sizes take.
 */
#include "format/mlir/site.h"

enum { MOST_UNROLLED_OPS = 100000 };

/* Gives the names in a bracket, which may be NULL, their meanings. */
static void pass(Reader *r, const Word *parameters, const Args *operands, const Word *taker) {
    const Word *end = parameters ? parameters + parameters->span : NULL;
    int count = 0;
    for (const Word *at = parameters ? parameters + 1 : NULL; at && at < end; at = word_after(at))
        if (at->kind == WORD_VALUE && count++ < operands->count)
            reader_define(r, word_text(&r->scratch, at), operands->items[count - 1]);
    if (count != operands->count)
        reader_fail(r, taker, "this takes %d operand%s, not %d", count, plural(count),
                    operands->count);
}

void call_function(const Site *site, const char *name) {
    Reader *r = site->r;
    const Function *callee = outline_function(r->mlir, r->function->dump, name);
    if (!callee)
        reader_fail(r, site->s->rest, "the text has no body for this function");
    Map *outer = r->values;
    r->values = ARENA_NEW(&r->scratch, Map, 1);
    pass(r, callee->parameters, site->operands, site->s->rest);
    *site->results = reader_block(r, callee->body);
    r->values = outer;
}

static void call(const Site *site) {
    const Word *named = word_of_attribute(site->s->rest, site->s->end, "callee");
    call_function(site, word_text(&site->r->scratch, named ? named : site->s->rest));
}

static void raise_error(const Site *site) {
    Arg message = operand(site, 0);
    reader_fail(site->r, site->s->start, "the function raises an error here: %.200s",
                message.kind == ARG_STRING ? message.string : "one of its checks fails");
}

static const Word *region(const Site *site, int place) {
    if (place >= site->s->regions.count)
        reader_fail(site->r, site->s->start, "%s lacks a region", site->s->op);
    return site->s->regions.items[place];
}

static void first_region(const Site *site) {
    int place = site->variant ? !operand_of_kind(site, 0, ARG_BOOL).flag : 0;
    *site->results = reader_block(site->r, region(site, place));
}

/* The body takes the turn's number and the carried values, and gives back whether to go on in the
 * number's place. The operands are the most turns, and then the same. */
static void unroll(const Site *site) {
    Reader *r = site->r;
    const Word *body = region(site, 0), *parameters = *body[1].start == '^' ? body + 2 : NULL;
    Size turns = operand_of_kind(site, 0, ARG_INT).size;
    if (turns.expression)
        reader_note(r, "a loop is unrolled, so the graph holds only for these sizes");
    Args state = {0};
    for (int i = 1; i < site->operands->count; i++)
        VEC_PUSH(&r->scratch, state, site->operands->items[i]);
    const Site carried = {r, site->s, &state};
    int first = r->statements;
    for (int turn = 0; turn < turns.value && operand_of_kind(&carried, 0, ARG_BOOL).flag; turn++) {
        if (r->statements - first > MOST_UNROLLED_OPS)
            graph_unsupported(r->graph, "this loop unrolls to more than %d ops", MOST_UNROLLED_OPS);
        state.items[0] = arg_int(turn);
        pass(r, parameters, &state, body);
        state = reader_block(r, body);
    }
    for (int i = 1; i < state.count; i++)
        give(site, state.items[i]);
}

const PlainOp control_ops[] = {
    {" call func.call util.call ", call},
    {" prim.If ", first_region, "chosen"},
    {" prim.Loop ", unroll},
    {" shape.calculate dtype.calculate ", first_region},
    {" prim.RaiseException ", raise_error},
    {0},
};
