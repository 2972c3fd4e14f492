/* read_original.c: once a function has been read, keeps its statements with the graph. */
#include "format/mlir/original.h"
#include "format/mlir/reader.h"

#include "ir/original.h"
#include <string.h>

enum { MOST_ALIASES = 16 };

typedef struct Keeper {
    Reader *r;
    Text text;                     /* since the last original */
    Original **originals, *latest; /* the first by node id */
    int latest_id;
    bool *is_given; /* by value id */
    VEC(const Function *) callees;
    const char *obstacle; /* why the function cannot be kept */
} Keeper;

static void give_up(Keeper *k, const char *obstacle) {
    k->obstacle = k->obstacle ? k->obstacle : obstacle;
}

static void note_callee(Keeper *k, const Word *symbol) {
    Reader *r = k->r;
    const Function *callee =
        outline_function(r->mlir, r->function->dump, word_text(&r->scratch, symbol));
    VEC_EACH(known, k->callees)
        callee = *known == callee ? NULL : callee;
    if (callee && (str_equal(callee->name, "@main") || !word_is(callee->start, "func.func")))
        give_up(k, "it calls a function that cannot stand beside it");
    else if (callee)
        VEC_PUSH(&r->scratch, k->callees, callee);
}

static void copy_words(Keeper *k, const Word *from, const Word *to, int depth);

static void copy_alias(Keeper *k, const Word *use, int depth) {
    Reader *r = k->r;
    const Word *alias = outline_definition(r->mlir, r->function->dump, word_text(&r->scratch, use));
    if (!alias || *use->start == '#' || depth == MOST_ALIASES)
        give_up(k, "it has an alias that tgdb does not know");
    else
        copy_words(k, alias + 2, type_end(alias + 2), depth + 1);
}

/* Without locations and comments. */
static void copy_words(Keeper *k, const Word *from, const Word *to, int depth) {
    if (!text_is_harmless(k->r->mlir, k->r->function->dump, from, to))
        give_up(k, "it has ops or types of another dialect");
    for (const Word *at = from; at < to && !k->obstacle; at++) {
        if (word_is(at, "loc") && word_is(at + 1, "(")) {
            at = word_after(at + 1) - 1;
            continue;
        }
        const char *gap = at == from ? at->start : at[-1].start + at[-1].length;
        size_t width = (size_t)(at->start - gap);
        text_puts(&k->text, memchr(gap, '\n', width) ? "\n    " : width ? " " : "");
        if (*at->start == '@')
            note_callee(k, at);
        if (word_is(at, "dense_resource"))
            give_up(k, "it has a resource that is no literal of the function itself");
        if (strchr("!#", *at->start) && !memchr(at->start, '.', at->length))
            copy_alias(k, at, depth);
        else
            text_append(&k->text, at->start, at->length);
    }
}

static Value *value_named(const Keeper *k, const char *name) {
    const Arg *meaning = map_get(k->r->values, name);
    return meaning && meaning->kind == ARG_VALUE ? meaning->value : NULL;
}

/* Only such a value can be an argument or a result of a compiled function. */
static bool is_whole_tensor(Keeper *k, const Word *type) {
    if (!type || word_is(type, "!torch.tensor") || *type->start != '!')
        return false;
    WrittenType written = read_type(k->r, type);
    return written.kind == TENSOR_TYPE && written.has_shape && written.has_dtype;
}

static void keep_header(Keeper *k) {
    const Function *function = k->r->function;
    const Word *list = function->parameters, *end = list ? list + list->span : NULL;
    text_puts(&k->text, "func.func @main(");
    for (const Word *at = list ? list + 1 : NULL; at && at < end;) {
        const Word *comma = word_find(at, end, ","), *stop = comma ? comma : end;
        const Value *value = value_named(k, word_text(&k->r->scratch, at));
        bool is_number = word_is(at + 2, "!torch.int") || word_is(at + 2, "!torch.float");
        if (!value || !(is_number || is_whole_tensor(k, at + 2)))
            give_up(k, "an argument is no number, and no value tensor with a rank and a dtype");
        copy_words(k, at, stop, 0);
        text_printf(&k->text, " loc(\"%s\")%s", value ? value->name : "", comma ? ", " : "");
        at = stop + 1;
    }
    text_puts(&k->text, ") ");
    const Word *attributes = word_find(function->start, function->body, "attributes");
    if (attributes)
        copy_words(k, attributes, word_after(attributes + 1), 0);
    text_puts(&k->text, " {\n");
}

static void add_text(Keeper *k, Original *original) {
    original->text = arena_printf(&k->r->graph->arena, "%s%s", original->text, text_str(&k->text));
    text_truncate(&k->text, 0);
}

/* The items of a list come later than the op that gives it, and join that op's original. */
static void add_original(Keeper *k, const Statement *s, ValueList results) {
    Arena *arena = &k->r->graph->arena;
    int id = 0;
    VEC_EACH(result, results)
        id = (*result)->node->id > id ? (*result)->node->id : id;
    if (!k->originals[id]) {
        Original own = {"mlir", s->regions.count ? arena_strdup(arena, s->op) : "", ""};
        k->originals[id] = arena_copy(arena, &own, 1, sizeof own);
    }
    VEC_EACH(result, results)
        VEC_PUSH(arena, k->originals[id]->results, *result);
    if (!k->latest || id > k->latest_id) {
        add_text(k, k->latest = k->originals[id]);
        k->latest_id = id;
    }
}

static void keep_statement(Keeper *k, const Statement *s) {
    const Word *type = type_at_place(s->result_types, s->end, 0);
    if (is_literal_statement(s) && type) {
        text_printf(&k->text, "%s = torch.vtensor.literal() : ", s->results.items[0]);
        copy_words(k, type, type_end(type), 0);
    } else {
        copy_words(k, s->start, s->end, 0);
    }
    ValueList results = {0};
    text_puts(&k->text, " loc(");
    for (int i = 0; i < s->results.count; i++) {
        Value *value = value_named(k, s->results.items[i]);
        bool is_new = value && !k->is_given[value->id] && !value->is_scalar &&
                      is_whole_tensor(k, type_at_place(s->result_types, s->end, i)) &&
                      (!value->node->input || is_literal_statement(s));
        text_printf(&k->text, "%s\"%s\"", i ? ", " : "", is_new ? value->name : "");
        if (is_new)
            k->is_given[value->id] = true;
        if (is_new && !value->node->input)
            VEC_PUSH(&k->r->scratch, results, value);
    }
    text_puts(&k->text, ")\n");
    if (results.count)
        add_original(k, s, results);
}

static void keep_return(Keeper *k, const Statement *s) {
    const Word *colon = word_find(s->rest, s->end, ":");
    const Graph *graph = k->r->graph;
    bool are_tensors = colon && s->operands.count == graph->outputs.count;
    for (int i = 0; are_tensors && i < s->operands.count; i++)
        are_tensors = is_whole_tensor(k, type_at_place(colon + 1, s->end, i)) &&
                      graph->outputs.items[i] && k->is_given[graph->outputs.items[i]->id];
    if (!are_tensors)
        give_up(k, "a result is no value tensor with a rank and a dtype");
    copy_words(k, s->start, s->end, 0);
    text_puts(&k->text, "\n}\n");
}

static void keep_callees(Keeper *k) {
    for (int i = 0; i < k->callees.count; i++) {
        const Function *callee = k->callees.items[i];
        text_printf(&k->text, "func.func private %s", callee->name);
        copy_words(k, callee->parameters, word_after(callee->body), 0);
        text_puts(&k->text, "\n");
    }
}

static void keep_function(Graph *graph, void *context) {
    Keeper *k = context;
    Reader *r = k->r;
    VEC_EACH(node, graph->nodes) {
        k->is_given[node_result(*node)->id] = (*node)->input && (*node)->input->role == ROLE_INPUT;
        if ((*node)->op->functional)
            give_up(k, "it writes to a tensor");
    }
    keep_header(k);
    const Word *at = r->function->body + 1, *limit = r->function->body + r->function->body->span;
    if (*at->start == '^' && word_find(at, limit, ":"))
        at = word_find(at, limit, ":") + 1;
    Statement s = outline_statement(&r->scratch, at, limit);
    for (; !k->obstacle && !reader_is_terminator(s.op);
         s = outline_statement(&r->scratch, s.end, limit))
        keep_statement(k, &s);
    if (!k->obstacle)
        keep_return(k, &s);
    keep_callees(k);
}

/* An original's operands are those of its ops that other originals give, or that are inputs. */
static void attach_originals(Keeper *k) {
    Graph *graph = k->r->graph;
    int *user = ARENA_NEW(&k->r->scratch, int, graph->values.count), serial = 1;
    ValueList operands = {0};
    VEC_EACH(item, graph->nodes) {
        Node *node = *item;
        VEC_EACH(operand, node->operands) {
            int id = (*operand)->id;
            bool is_there = user[id] || ((*operand)->node->input && k->is_given[id]);
            if (is_there && user[id] != serial)
                VEC_PUSH(&graph->arena, operands, *operand);
            user[id] = is_there ? serial : 0;
        }
        Original *original = k->originals[node->id];
        if (!original)
            continue;
        original->operands = operands;
        operands = (ValueList){0};
        VEC_EACH(result, original->results)
            user[(*result)->id] = serial;
        serial++;
        node->original = original;
    }
}

void read_originals(Reader *r) {
    Graph *graph = r->graph;
    Keeper k = {r, .originals = ARENA_NEW(&r->scratch, Original *, graph->nodes.count),
                .is_given = ARENA_NEW(&r->scratch, bool, graph->values.count)};
    if (!graph_try(graph, keep_function, &k, &(Diag){0}))
        give_up(&k, "it has a type that tgdb does not know");
    if (!k.obstacle && k.latest) {
        add_text(&k, k.latest);
        attach_originals(&k);
    }
    if (k.obstacle)
        VEC_PUSH(
            &graph->arena, graph->left_out,
            (Unchecked){"the function as it was written",
                        arena_printf(&graph->arena, "tgdb wrote it anew, since %s", k.obstacle),
                        true});
    text_free(&k.text);
}
