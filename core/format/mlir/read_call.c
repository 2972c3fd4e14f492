/* read_call.c: an op of PyTorch's as a node: tgdb's own op where it has one, else an opaque one. */
#include "format/mlir/dialect.h"
#include "format/mlir/reader.h"

#include <ctype.h>
#include <string.h>

typedef struct Attempt {
    Reader *r;
    const char *name; /* as tgdb would spell it, with its overload */
    Arguments arguments;
    WrittenTypes types;
    Binding binding;
    ValueList results;
} Attempt;

static bool is_operator(const Statement *s) {
    return str_equal(s->op, "torch.operator");
}

const char *reader_op_name(Reader *r, const Statement *s) {
    const Word *generic = is_operator(s) ? word_of_attribute(s->rest, s->end, "name") : NULL;
    const Word *word = s->rest->kind == WORD_STRING || !generic ? s->rest : generic;
    const char *name = is_operator(s) ? word_text(&r->scratch, word) : s->op;
    return str_starts_with(name, "torch.") ? name + strlen("torch.") : name;
}

/* The dialect has dtypes and memory formats as integers. */
static Arg decoded(Reader *r, const Param *param, Arg arg) {
    DType dtype;
    if (arg.kind != ARG_INT)
        return arg;
    if (param->type == TYPE_FORMAT && arg.size.value >= 0 && arg.size.value < MEMORY_FORMAT_COUNT)
        return (Arg){ARG_FORMAT, .format = (MemoryFormat)arg.size.value};
    if (param->type != TYPE_DTYPE && !str_equal(param->name, "dtype"))
        return arg;
    if (!dialect_dtype_of_code(arg.size.value, &dtype))
        graph_unsupported(r->graph, "tgdb has no dtype for PyTorch's number %lld",
                          (long long)arg.size.value);
    return arg_dtype(dtype);
}

/* An in-place op has the operands of its plain form. For an op that the dialect lacks, tgdb's own
 * signature is the best guess. */
static const Op *schema_for(Reader *r, const char *name) {
    const char *full = arena_printf(&r->scratch, "torch.%s", name), *overload;
    const char *mark = str_ends_with(full, "_") ? strrchr(full, '_') : strstr(full, "_.");
    const DialectOp *op = dialect_op_named(full);
    if (!op && mark)
        op = dialect_op_named(
            arena_printf(&r->scratch, "%.*s%s", (int)(mark - full), full, mark + 1));
    const Op *own = op ? NULL : bind_lookup(&r->scratch, name, &overload);
    while (own && own->next_overload && !op_has_overload(own, overload ? overload : "default"))
        own = own->next_overload;
    return op ? op->schema : own;
}

static Arguments arguments_of(Reader *r, const Op *schema, const Args *operands) {
    Arguments arguments = {0};
    for (int i = 0; i < operands->count; i++) {
        const Param *param = schema && i < schema->params.count ? &schema->params.items[i] : NULL;
        Arg arg = param ? decoded(r, param, operands->items[i]) : operands->items[i];
        bool is_left_out = param ? param->type == TYPE_ANY || param->is_own ||
                                       (param->is_keyword && param->has_default &&
                                        arg_same(arg, param->default_value))
                                 : schema != NULL;
        if (!is_left_out)
            arguments_add(&arguments, &r->scratch, param && param->is_keyword ? param->name : NULL,
                          arg);
    }
    return arguments;
}

static void bind(Graph *graph, void *context) {
    Attempt *a = context;
    a->binding = bind_call(graph, a->name, &a->arguments);
}

/* The dialect has overloads of its own, and those with a device. */
static bool find_own_op(Attempt *a) {
    Reader *r = a->r;
    const char *written = a->name, *overload;
    const Op *op = bind_lookup(&r->scratch, written, &overload);
    bool is_found = false;
    const char *names[] = {written, op ? op->name : written};
    for (int i = 0; op && !is_found && i < COUNT_OF(names); i++) {
        a->name = names[i];
        is_found = graph_try(r->graph, bind, a, &(Diag){0});
    }
    a->name = written;
    return is_found && a->binding.op->prim == COMPOSITE;
}

static bool has_written_shape(const Value *value, const WrittenType *type) {
    bool fits = !type->has_shape || type->rank == value->rank;
    for (int dim = 0; fits && type->has_shape && dim < type->rank; dim++)
        fits = type->shape[dim] == DYNAMIC || type->shape[dim] == value->shape[dim].value;
    return fits;
}

/* torch-mlir takes a result's dtype from its type, whatever PyTorch's would be. */
static Value *conformed(Graph *graph, Value *value, const WrittenType *type) {
    graph_require(graph, has_written_shape(value, type),
                  "%s gives %s, which is not the written type", value->node->op->name,
                  value_type_text(value));
    bool is_cast = type->has_dtype && type->dtype != value->dtype && !value->is_scalar;
    return is_cast ? GRAPH_CALL(graph, "_to_copy", arg_value(value), arg_dtype(type->dtype))
                   : value;
}

static void add_own_op(Graph *graph, void *context) {
    Attempt *a = context;
    Node *node = graph_add(graph, a->binding.op, a->binding.args, NULL);
    node->overload = a->binding.overload;
    a->results = (ValueList){0};
    const WrittenType *type = a->types.items, *end = type + a->types.count;
    VEC_EACH(result, node->results) {
        while (type < end && type->kind == NONE_TYPE && node->op->flags & OP_MASKS_RESULTS)
            type++;
        graph_require(graph, type < end, "%s gives %d results", node->op->name,
                      node->results.count);
        VEC_PUSH(&a->r->scratch, a->results, conformed(graph, *result, type));
        type += type->kind != LIST_TYPE;
    }
}

/* A value tensor has no strides, so an op that minds them gets its operand in row-major order. */
static void add_on_dense_operand(Graph *graph, void *context) {
    Attempt *a = context;
    Arg *first = a->arguments.values.items, given = *first;
    *first = arg_value(GRAPH_CALL(graph, "clone", given, (Arg){ARG_FORMAT}));
    Arg *args = arena_copy(&graph->arena, a->binding.args, (size_t)a->binding.op->params.count,
                           sizeof(Arg));
    args[0] = *first;
    *first = given;
    a->binding.args = args;
    add_own_op(graph, a);
}

static bool try_own_op(Attempt *a, Diag *why) {
    const Op *op = a->binding.op;
    const Value *first =
        op->params.count && a->binding.args->kind == ARG_VALUE ? a->binding.args->value : NULL;
    bool is_strided =
        first && !first->is_scalar && (value_is_view(first) || !value_is_surely_row_major(first));
    if (!(is_strided && op->flags & OP_READS_STORAGE) && graph_try(a->r->graph, add_own_op, a, why))
        return true;
    if (!is_strided || op->functional ||
        !(op->flags & (OP_VIEW | OP_FALSE_VIEW | OP_READS_STORAGE)))
        return false;
    diag_clear(why);
    return graph_try(a->r->graph, add_on_dense_operand, a, why);
}

static ResultType opaque_type(Reader *r, const Statement *s, const WrittenType *written) {
    if (written->kind != SCALAR_TYPE && !(written->has_shape && written->has_dtype))
        graph_unsupported(r->graph,
                          "tgdb lacks %.100s, and its result's type is not written in full",
                          reader_op_name(r, s));
    ResultType type = {written->dtype, written->kind == SCALAR_TYPE, {written->rank}};
    for (int dim = 0; dim < written->rank; dim++)
        type.shape.dim[dim] =
            written->shape[dim] == DYNAMIC
                ? read_symbol(r, arena_printf(&r->scratch, "%s_%d", s->results.items[0], dim),
                              USUAL_SIZE, NULL)
                : size_of(written->shape[dim]);
    return type;
}

/* One that is not PyTorch's is a custom op, which keeps its name and attributes as keywords. */
static void make_custom(Attempt *a, const Statement *s) {
    Arena *arena = &a->r->scratch;
    const Word *brace = word_find(s->rest, s->end, "{");
    char *attributes = brace ? arena_strndup(arena, brace->start,
                                             (size_t)(brace[brace->span].start + 1 - brace->start))
                             : NULL;
    for (char *c = attributes; c && *c; c++)
        *c = *c == '\n' || *c == '\r' ? ' ' : *c;
    arguments_add(&a->arguments, arena, "operator", arg_string(word_text(arena, s->rest)));
    arguments_add(&a->arguments, arena, "attributes",
                  attributes ? arg_string(attributes) : ARG_NOTHING);
    a->name = arena_printf(arena, "%s%s.default", strchr(a->name, '.') ? "" : "custom.", a->name);
    reader_note(
        a->r, "operators that are not PyTorch's can be reduced with --test, but not run%s",
        str_starts_with(a->name, "onnx.")
            ? "; torch-mlir-opt --convert-torch-onnx-to-torch turns ONNX's into ones that can"
            : "");
}

static bool is_pytorchs(const char *name) {
    return str_starts_with(name, "aten.") || str_starts_with(name, "prims.");
}

/* As a .tg file can write it. That would read a leading `torch.` as Python's. */
static bool is_plain_name(const char *name) {
    for (const char *c = name; *c; c++) {
        bool starts_part = c == name || c[-1] == '.';
        if (!isalpha((unsigned char)*c) && *c != '_' &&
            (starts_part || (*c != '.' && !isdigit((unsigned char)*c))))
            return false;
    }
    return *name && !str_ends_with(name, ".") && !str_starts_with(name, "aten.torch.");
}

static void add_opaque(Attempt *a, const Statement *s) {
    Reader *r = a->r;
    Graph *graph = r->graph;
    if (s->regions.count || !is_plain_name(a->name) || !(is_operator(s) || is_pytorchs(a->name)))
        graph_unsupported(graph, "tgdb reads the torch dialect, and cannot hold this %.100s",
                          s->op);
    if (!is_pytorchs(a->name))
        make_custom(a, s);
    VEC(ResultType) types = {0};
    VEC_EACH(written, a->types)
        if (written->kind != NONE_TYPE)
            VEC_PUSH(&r->scratch, types, opaque_type(r, s, written));
    int count = a->arguments.values.count;
    if (types.count == 0 || count > MAX_PARAMS)
        graph_unsupported(graph, "tgdb cannot hold %.100s, with %d operands and %d results",
                          a->name, count, types.count);
    Arg args = arg_copy(&graph->arena, arg_list(a->arguments.values.items, count), NULL, NULL);
    const char *name = a->name + (str_starts_with(a->name, "aten.") ? strlen("aten.") : 0);
    Node *node = graph_add_opaque(graph, op_opaque(name, a->arguments.keywords.items, count),
                                  args.items, types.items, types.count);
    a->results = (ValueList){node->results.items, node->results.count};
}

static void give_up_own_op(Reader *r, const Diag *why) {
    if (why->failure == FAIL_INPUT && r->guess->is_lenient)
        reader_note(r, "an op is kept as opaque, since PyTorch would refuse it: %.300s",
                    why->message);
    else if (why->failure != FAIL_UNAVAILABLE)
        *r->graph->diag = *why;
    if (r->graph->diag->failure)
        graph_rethrow(r->graph);
}

static Args results_of(Attempt *a) {
    Args results = {0};
    int next = 0;
    VEC_EACH(type, a->types) {
        bool is_none = (type->kind == NONE_TYPE && a->results.count < a->types.count) ||
                       next == a->results.count;
        VEC_PUSH(&a->r->scratch, results,
                 type->kind == LIST_TYPE
                     ? arg_of_values(&a->r->scratch, a->results.items, a->results.count)
                 : is_none ? ARG_NOTHING
                           : arg_value(a->results.items[next++]));
    }
    return results;
}

/* Those of `to` with a device or a layout differ from a copy only in what they may spare. */
static const char *own_name_for(Attempt *a) {
    if (!str_is_listed(" aten.to.dtype_layout aten.to.prim_Device aten.to.other ", a->name) ||
        !a->arguments.values.count)
        return a->name;
    a->arguments.values.count = a->arguments.keywords.count = 1;
    return "aten._to_copy";
}

Args read_call(Reader *r, const Statement *s, const Args *operands) {
    Attempt a = {r, reader_op_name(r, s), .types = read_result_types(r, s)};
    a.arguments = arguments_of(r, is_pytorchs(a.name) ? schema_for(r, a.name) : NULL, operands);
    a.name = own_name_for(&a);
    Diag why;
    diag_clear(&why);
    bool is_own = is_pytorchs(a.name) && find_own_op(&a);
    graph_require(r->graph, !is_own || a.types.count > 0, "%s has a result, which needs a name",
                  a.name);
    if (is_own && try_own_op(&a, &why))
        return results_of(&a);
    if (is_own)
        give_up_own_op(r, &why);
    add_opaque(&a, s);
    return results_of(&a);
}
