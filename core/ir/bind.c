#include "ir/bind.h"

#include <string.h>

void arguments_add(Arguments *arguments, Arena *arena, const char *keyword, Arg value) {
    VEC_PUSH(arena, arguments->values, value);
    VEC_PUSH(arena, arguments->keywords, keyword);
}

Size value_as_size(Value *scalar, Graph *graph) {
    graph_require(graph, scalar->is_scalar && scalar->dtype == I64,
                  "'%s' is %s, where an integer scalar is needed", value_name(scalar),
                  value_type_text(scalar));
    if (!scalar->has_size) {
        int64_t value;
        if (!graph->oracle.read(scalar, &value, graph->oracle.context, graph->diag))
            graph_rethrow(graph);
        if (!scalar->name)
            value_set_serial_name(scalar, "u");
        scalar->size = size_symbol(scalar->name, value);
        scalar->has_size = scalar->is_found = true;
    }
    return scalar->size;
}

static bool is_scalar_up_to(Arg arg, Kind most) {
    if (arg.kind == ARG_VALUE)
        return arg.value->is_scalar && dtype_kind(arg.value->dtype) <= most;
    return arg_is_number(arg) && arg_number(arg).kind <= most;
}

static bool item_fits(ParamType type, Arg arg) {
    switch (type) {
    case TYPE_TENSOR:
        return arg.kind == ARG_VALUE && !arg.value->is_scalar;
    case TYPE_SCALAR:
        return is_scalar_up_to(arg, KIND_COMPLEX);
    case TYPE_OPERAND:
        return arg.kind == ARG_VALUE || arg_is_number(arg);
    case TYPE_INT:
        return is_scalar_up_to(arg, KIND_INT) && !is_scalar_up_to(arg, KIND_BOOL) && !arg.needs_u64;
    case TYPE_FLOAT:
        return is_scalar_up_to(arg, KIND_FLOAT);
    case TYPE_BOOL:
        return arg.kind == ARG_BOOL;
    case TYPE_STRING:
        return arg.kind == ARG_STRING;
    case TYPE_DTYPE:
        return arg.kind == ARG_DTYPE;
    case TYPE_FORMAT:
        return arg.kind == ARG_FORMAT;
    case TYPE_REGION:
        return arg.kind == ARG_REGION;
    default:
        return true;
    }
}

bool param_fits(const Param *param, Arg arg) {
    if (arg.kind == ARG_NONE && param->is_optional)
        return true;
    if (!param->is_list || arg.kind != ARG_LIST)
        return (!param->is_list || param->repeats) && item_fits(param->type, arg);
    for (int i = 0; i < arg.count; i++)
        if (!item_fits(param->type, arg.items[i]) &&
            !(arg.items[i].kind == ARG_NONE && param->has_optional_items))
            return false;
    return true;
}

static bool fail_mismatch(const Param *param, Arg arg, Diag *why) {
    static const char *const wanted[] = {"tensor",        "scalar", "tensor or scalar", "integer",
                                         "float",         "bool",   "string",           "dtype",
                                         "memory format", "region"};
    ScopedText got = {0};
    arg_print(&got, arg);
    if (arg.kind == ARG_VALUE)
        text_printf(&got, ", a %s", arg.value->is_scalar ? "scalar" : "tensor");
    const char *article = param->is_list ? "a list of" : param->type == TYPE_INT ? "an" : "a";
    diag_fail(why, "'%s' must be %s %s%s, not %.200s", param->name, article, wanted[param->type],
              param->is_list ? "s" : "", got.chars);
    return false;
}

static int find_param(const Op *op, const char *keyword, int position, Diag *why) {
    Suggestion suggestion = {.word = keyword};
    int positions = 0;
    for (int i = 0; i < op->params.count; i++) {
        const Param *param = &op->params.items[i];
        positions += !param->is_keyword;
        if (keyword ? str_equal(keyword, param->name) : i == position && !param->is_keyword)
            return i;
        if (keyword)
            suggestion_offer(&suggestion, param->name);
    }
    if (keyword)
        diag_fail(why, "there is no argument '%s'", keyword);
    else
        diag_fail(why, "takes at most %d argument%s by position", positions, plural(positions));
    if (suggestion.best)
        diag_append(why, "; did you mean '%s'?", suggestion.best);
    return -1;
}

/* Returns how many arguments fitted before a failure, or -1 when all is well. */
static int match(const Op *op, const Arguments *arguments, Arg *bound, Diag *why) {
    bool is_given[MAX_PARAMS] = {0};
    for (int i = 0; i < arguments->values.count; i++) {
        int place = arguments->are_in_schema_order && i < op->params.count
                        ? i
                        : find_param(op, arguments->keywords.items[i], i, why);
        if (place < 0)
            return i;
        const Param *param = &op->params.items[place];
        bound[place] = arguments->values.items[i];
        bool ok = is_given[place]
                      ? diag_fail(why, "'%s' is given twice", param->name)
                      : param_fits(param, bound[place]) || fail_mismatch(param, bound[place], why);
        if (!ok)
            return i;
        is_given[place] = true;
    }
    for (int place = 0; place < op->params.count; place++) {
        const Param *param = &op->params.items[place];
        if (!is_given[place] && !param->has_default) {
            diag_fail(why, "the argument '%s' is missing", param->name);
            return arguments->values.count;
        }
        if (!is_given[place])
            bound[place] = param->default_value;
    }
    return -1;
}

static Arg as_integer(Arg arg) {
    return arg.kind == ARG_VALUE ? arg_size(value_as_size(arg.value, arg.value->graph)) : arg;
}

/* A seed that is left out is one that the graph has not used, and is then saved with the graph. */
static Arg seed_for(Graph *graph, Arg given) {
    if (given.kind == ARG_NONE)
        return arg_int(++graph->last_seed);
    given = as_integer(given);
    if (given.size.value > graph->last_seed && given.size.value < INT64_MAX / 2)
        graph->last_seed = given.size.value;
    return given;
}

/* Integers become sizes, and a lone integer becomes the list that it stands for. */
static Arg normalize(Graph *graph, const Param *param, Arg arg) {
    if (param->is_seed)
        return seed_for(graph, arg);
    if (param->type != TYPE_INT || arg.kind == ARG_NONE)
        return arg_copy(&graph->arena, arg, NULL, NULL);
    if (!param->is_list)
        return as_integer(arg);
    int count = arg.kind == ARG_LIST ? arg.count : param->repeats;
    Arg *items = ARENA_NEW(&graph->arena, Arg, count);
    for (int i = 0; i < count; i++)
        items[i] = as_integer(arg.kind == ARG_LIST ? arg.items[i] : arg);
    return arg_list(items, count);
}

const Op *bind_lookup(Arena *arena, const char *name, const char **overload) {
    *overload = NULL;
    if (str_starts_with(name, "aten."))
        name += strlen("aten.");
    const Op *op = op_find(name);
    const char *dot = strrchr(name, '.');
    if (op || !dot)
        return op;
    *overload = arena_strdup(arena, dot + 1);
    return op_find(arena_strndup(arena, name, (size_t)(dot - name)));
}

static _Noreturn void fail_overload(Graph *graph, const Op *first, const char *overload) {
    diag_fail(graph->diag, "%s has no overload '%s' here; it has ", first->name, overload);
    for (const Op *op = first; op; op = op->next_overload)
        diag_append(graph->diag, "%s%s", op == first ? "" : "|", op->overloads);
    graph_rethrow(graph);
}

Binding bind_call(Graph *graph, const char *name, const Arguments *arguments) {
    Binding binding = {0};
    const Op *first = bind_lookup(&graph->arena, name, &binding.overload), *closest = NULL;
    if (!first) {
        op_suggest(name, graph->diag);
        graph_rethrow(graph);
    }
    Arg bound[MAX_PARAMS];
    Diag why;
    int most_fitted = -1;
    for (const Op *op = first; op && !binding.op; op = op->next_overload) {
        if (binding.overload && !op_has_overload(op, binding.overload))
            continue;
        diag_clear(&why);
        int fitted = match(op, arguments, bound, &why);
        if (fitted < 0)
            binding.op = op;
        if (fitted > most_fitted) {
            most_fitted = fitted;
            closest = op;
        }
    }
    if (!binding.op && !closest)
        fail_overload(graph, first, binding.overload);
    if (!binding.op) {
        diag_clear(&why);
        match(closest, arguments, bound, &why);
        graph_fail(graph, "%s: %s%s it is %s%s", first->name, why.message,
                   str_ends_with(why.message, "?") ? " In full," : ";", first->name,
                   closest->parameters);
    }
    Arg *args = ARENA_NEW(&graph->arena, Arg, binding.op->params.count);
    for (int i = 0; i < binding.op->params.count; i++)
        args[i] = normalize(graph, &binding.op->params.items[i], bound[i]);
    binding.args = args;
    return binding;
}
