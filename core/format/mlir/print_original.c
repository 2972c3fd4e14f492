/* print_original.c: the function that a graph has kept as it was written, perhaps after an edit. */
#include "format/mlir/original.h"
#include "format/mlir/printer.h"

#include "ir/original.h"
#include "ir/parameters.h"
#include <string.h>

/* A value of the graph, as the text has it. */
typedef struct Written {
    const char *name, *type;
} Written;

typedef struct Rewriter {
    Printer p;
    const MlirEdit *edit;
    const Function *function;
    VEC(Statement) statements; /* the last is the return */
    Map values;                /* of the graph, by name */
    Written *written;          /* by value id */
    Map renamed, live;         /* by a name in the text */
    Text constants, records;
} Rewriter;

static const char *text_between(Rewriter *w, const Word *from, const Word *to) {
    const char *end = to[-1].start + to[-1].length;
    return arena_strndup(&w->p.arena, from->start, to > from ? (size_t)(end - from->start) : 0);
}

static Value *value_in(Rewriter *w, const Word *location, int place) {
    const Word *name =
        location ? type_at_place(location + 1, word_after(location + 1), place) : NULL;
    return name ? map_get(&w->values, word_text(&w->p.arena, name)) : NULL;
}

static bool is_cut(const Rewriter *w, const Value *value) {
    return value && w->edit->is_cut && w->edit->is_cut[value->id];
}

static Tensor *data_of(Rewriter *w, const Value *value) {
    Tensor *given = w->edit->data ? w->edit->data[value->id] : NULL;
    return given ? tensor_share(given) : parameter_data(value, w->p.diag);
}

static const char *plain_name(Rewriter *w, const Word *use) {
    char *name = word_text(&w->p.arena, use);
    if (str_ends_with(name, "#0"))
        name[strlen(name) - 2] = '\0';
    return name;
}

static const char *name_after_edit(const Rewriter *w, const char *name) {
    for (const char *other; (other = map_get(&w->renamed, name));)
        name = other;
    return name;
}

static void note_written(Rewriter *w, const Value *value, const char *name, const Word *type) {
    if (value && type)
        w->written[value->id] = (Written){name, text_between(w, type, type_end(type))};
}

static const Word *next_parameter(const Rewriter *w, const Word *previous) {
    const Word *list = w->function->parameters, *end = list + list->span;
    const Word *before = previous ? word_find(previous, end, ",") : list;
    return before && before + 1 < end ? before + 1 : NULL;
}

static const Word *location_of_parameter(const Rewriter *w, const Word *parameter) {
    return word_find(parameter, word_after(w->function->parameters), "loc");
}

static bool survey_function(Rewriter *w) {
    const Graph *graph = w->p.graph;
    Arena *arena = &w->p.arena;
    VEC_EACH(value, graph->values)
        if ((*value)->name)
            map_put(&w->values, arena, (*value)->name, *value);
    for (const Word *at = NULL; (at = next_parameter(w, at));) {
        const Value *value = value_in(w, location_of_parameter(w, at), 0);
        if (!value || !value->node->input)
            return false;
        note_written(w, value, word_text(arena, at), at + 2);
    }
    const Word *limit = w->function->body + w->function->body->span;
    for (const Word *at = w->function->body + 1; at < limit; at = VEC_LAST(w->statements).end) {
        Statement s = outline_statement(arena, at, limit);
        const Value *first = value_in(w, s.location, 0);
        if (!s.op || (is_literal_statement(&s) && !(first && first->node->input && s.result_types)))
            return false;
        for (int i = 0; i < s.results.count; i++)
            note_written(w, value_in(w, s.location, i), s.results.items[i],
                         type_at_place(s.result_types, s.end, i));
        VEC_PUSH(arena, w->statements, s);
    }
    return w->statements.count && VEC_LAST(w->statements).operands.count == graph->outputs.count;
}

/* Its type is written wherever it is used, so that must stay. */
static bool fits_written_type(const Value *value, const Tensor *data) {
    bool fits = data->dtype == value->dtype && data->rank == value->rank;
    for (int dim = 0; fits && dim < value->rank; dim++)
        fits = data->shape[dim] == value->shape[dim].value || value->shape[dim].expression;
    return fits;
}

static bool apply_edit(Rewriter *w, const Value *value) {
    Arena *arena = &w->p.arena;
    Written *own = &w->written[value->id];
    const Value *other = w->edit->bypass ? w->edit->bypass[value->id] : NULL;
    const Tensor *data = w->edit->data ? w->edit->data[value->id] : NULL;
    if (((other || is_cut(w, value)) && !own->name) || (data && !fits_written_type(value, data)) ||
        (other && !str_equal(own->type, w->written[other->id].type)))
        return diag_fail(w->p.diag, "the type that is written for '%s' would not fit", value->name);
    const char *fresh = arena_printf(arena, "%%%s", value_name(value));
    if (is_cut(w, value) && !(value->node->input && value->node->input->role == ROLE_INPUT))
        map_put(&w->renamed, arena, own->name, arena_printf(arena, "%s_cut", fresh));
    else if (other)
        map_put(&w->renamed, arena, own->name, (void *)w->written[other->id].name);
    return true;
}

/* One that the function already returns keeps any cast of its type. */
static Written returned(Rewriter *w, const Value *value) {
    const Statement *s = &VEC_LAST(w->statements);
    const Word *colon = word_find(s->rest, s->end, ":");
    Written own = w->written[value->id];
    for (int i = s->operands.count - 1; i >= 0; i--) {
        const Word *type = colon ? type_at_place(colon + 1, s->end, i) : NULL;
        if (w->p.graph->outputs.items[i] == value && type)
            own = (Written){plain_name(w, s->operands.items[i]),
                            text_between(w, type, type_end(type))};
    }
    if (!own.name)
        diag_fail(w->p.diag, "the function as it was written has no '%s'", value_name(value));
    return own.name ? (Written){name_after_edit(w, own.name), own.type} : (Written){"", ""};
}

static bool is_live(const Rewriter *w, const char *name) {
    return !w->edit->prunes || map_get(&w->live, name);
}

/* Or it says something of a value that is, or changes a list. */
static bool is_needed(Rewriter *w, const Statement *s) {
    VEC_EACH(result, s->results)
        if (is_live(w, *result))
            return true;
    bool has_effect = s->results.count == 0 || strstr(s->op, "append") ||
                      strstr(s->op, "_set_item") || strstr(s->op, "insert");
    return !w->edit->prunes ||
           (has_effect && s->operands.count &&
            is_live(w, name_after_edit(w, plain_name(w, s->operands.items[0]))));
}

static bool *needed_statements(Rewriter *w, ValueList outputs) {
    Arena *arena = &w->p.arena;
    bool *is_kept = ARENA_NEW(arena, bool, w->statements.count);
    VEC_EACH(output, outputs)
        map_put(&w->live, arena, returned(w, *output).name, w);
    for (int i = w->statements.count - 2; i >= 0; i--) {
        const Statement *s = &w->statements.items[i];
        is_kept[i] = is_needed(w, s);
        for (const Word *at = s->rest; is_kept[i] && at < s->end; at++)
            if (at->kind == WORD_VALUE)
                map_put(&w->live, arena, name_after_edit(w, plain_name(w, at)), w);
    }
    return is_kept;
}

static void print_parameter(Rewriter *w, Text *list, const Value *value, const char *name,
                            const char *text) {
    bool is_constant = value->is_scalar && w->p.purpose == MLIR_TO_RUN;
    ScopedTensor *data = is_constant || w->p.purpose == MLIR_TO_KEEP ? data_of(w, value) : NULL;
    if (is_constant && data) {
        text_printf(&w->constants, "  %s = torch.constant.%s ", name,
                    value->dtype == I64 ? "int" : "float");
        printer_number(&w->constants, tensor_get(data, 0), value->dtype);
        text_puts(&w->constants, "\n");
        return;
    }
    text_printf(list, "%s%s%s", list->length ? ", " : "", name, text);
    if (data)
        printer_record(&w->records, name, value, data);
}

static void print_header(Rewriter *w, ValueList outputs) {
    ScopedText list = {0};
    for (const Word *at = NULL; (at = next_parameter(w, at));) {
        const Word *location = location_of_parameter(w, at);
        const char *name = word_text(&w->p.arena, at);
        if (is_live(w, name))
            print_parameter(w, &list, value_in(w, location, 0), name,
                            text_between(w, at + 1, location));
    }
    VEC_EACH(value, w->p.graph->values) {
        const Written *own = &w->written[(*value)->id];
        const char *name = is_cut(w, *value) ? map_get(&w->renamed, own->name) : NULL;
        if (name && is_live(w, name))
            print_parameter(w, &list, *value, name, arena_printf(&w->p.arena, ": %s", own->type));
    }
    text_printf(w->p.out, "func.func @main(%s) -> (", text_str(&list));
    VEC_EACH(output, outputs)
        text_printf(w->p.out, "%s%s", output == outputs.items ? "" : ", ",
                    returned(w, *output).type);
    const char *attributes =
        text_between(w, word_after(w->function->parameters), w->function->body);
    text_printf(w->p.out, ") %s%s{\n%s", attributes, *attributes ? " " : "",
                text_str(&w->constants));
}

static void print_literal(Rewriter *w, const Statement *s) {
    const Value *value = value_in(w, s->location, 0);
    ScopedTensor *data = data_of(w, value);
    text_printf(w->p.out, "%s = ", s->results.items[0]);
    if (data)
        printer_literal(&w->p, s->results.items[0], value, data, &w->records);
    text_printf(w->p.out, " : %s", w->written[value->id].type);
}

static void print_words(Rewriter *w, const Statement *s) {
    const Word *end = s->location ? s->location : s->end;
    for (const Word *at = s->start; at < end; at++) {
        const char *gap = at == s->start ? at->start : at[-1].start + at[-1].length;
        const char *name = at >= s->rest && at->kind == WORD_VALUE ? plain_name(w, at) : NULL;
        text_append(w->p.out, gap, (size_t)(at->start - gap));
        if (name && map_get(&w->renamed, name))
            text_puts(w->p.out, name_after_edit(w, name));
        else
            text_append(w->p.out, at->start, at->length);
    }
}

static void print_statement(Rewriter *w, const Statement *s) {
    const Value *value = value_in(w, s->location, 0);
    text_puts(w->p.out, "  ");
    (is_literal_statement(s) ? print_literal : print_words)(w, s);
    if (value && !value->node->input)
        printer_location(&w->p, value->node);
    text_puts(w->p.out, "\n");
}

static void print_function(Rewriter *w, ValueList outputs) {
    Text *out = w->p.out;
    const bool *is_kept = needed_statements(w, outputs);
    print_header(w, outputs);
    size_t body = out->length;
    for (int i = 0; i < w->statements.count; i++)
        if (is_kept[i])
            print_statement(w, &w->statements.items[i]);
    bool has_calls = strchr(out->chars + body, '@') != NULL;
    VEC_EACH(output, outputs)
        text_printf(out, "%s%s", output == outputs.items ? "  return " : ", ",
                    returned(w, *output).name);
    VEC_EACH(output, outputs)
        text_printf(out, "%s%s", output == outputs.items ? " : " : ", ", returned(w, *output).type);
    text_printf(out, "\n}\n%s%s", has_calls ? word_after(w->function->body)->start : "",
                text_str(&w->records));
}

/* The text may come from a stranger's .tg file. */
static bool open_function(Rewriter *w, const MlirText *mlir) {
    const Function *function = w->function = outline_function(mlir, 0, "@main");
    bool is_whole = function && function->parameters && function->parameters->span &&
                    function->body->span && function->start->start == mlir->text;
    return (is_whole && text_is_harmless(mlir, 0, function->start, mlir->end) &&
            survey_function(w)) ||
           diag_fail(w->p.diag, "the MLIR that the graph keeps after `as` is damaged");
}

bool mlir_print_original(Text *out, const Graph *graph, MlirPurpose purpose, const MlirEdit *edit,
                         Diag *d) {
    ScopedText whole = {0};
    VEC_EACH(node, graph->nodes)
        text_puts(&whole, (*node)->original ? (*node)->original->text : "");
    MlirText *mlir = mlir_open(text_str(&whole), whole.length, "");
    Rewriter w = {{out, graph, purpose, d}, edit};
    w.p.keeps_all_origins = edit->prunes;
    w.written = ARENA_NEW(&w.p.arena, Written, graph->values.count);
    bool ok = open_function(&w, mlir);
    VEC_EACH(value, graph->values)
        ok = ok && apply_edit(&w, *value);
    ValueList same = {graph->outputs.items, graph->outputs.count};
    if (ok)
        print_function(&w, edit->outputs ? *edit->outputs : same);
    text_free(&w.constants);
    text_free(&w.records);
    arena_release(&w.p.arena);
    mlir_close(mlir);
    return ok && !d->failure;
}
