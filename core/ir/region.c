#include "ir/region.h"

#include "ir/analysis.h"
#include "ir/define.h"

enum { MOST_DEPTH = 64 };

static bool read_stand_in(const Value *integer, int64_t *result, void *context, Diag *d) {
    (void)context;
    (void)d;
    *result = integer->is_scalar ? integer->size.value : 1;
    return true;
}

Region *region_new(const char *name) {
    static int64_t last_serial;
    Graph *graph = graph_new();
    Region *region = ARENA_NEW(&graph->arena, Region, 1);
    *region = (Region){.graph = graph, .serial = ++last_serial, .depth = 1};
    region->name = region->stem = arena_strdup(&graph->arena, name);
    graph->region = region;
    graph->oracle = (Oracle){read_stand_in};
    return region;
}

Value *region_add_parameter(Region *region, const Parameter *parameter, int64_t stand_in) {
    Graph *graph = region->graph;
    const ResultType *type = &parameter->type;
    Node *node = graph_append(graph, op_of_prim(P_INPUT), ARENA_NEW(&graph->arena, Arg, 1));
    Input input = {type->is_scalar ? ROLE_SCALAR : ROLE_INPUT};
    node->input = arena_copy(&graph->arena, &input, 1, sizeof input);
    Value *value = node_add_fresh(graph, node, type->dtype, &type->shape, &parameter->order);
    value->is_scalar = type->is_scalar;
    value->size = size_of(stand_in);
    region->parameter_count++;
    return value;
}

static Parameter parameter_like(Graph *graph, Arg item, int dropped) {
    if (item.kind != ARG_VALUE)
        return (Parameter){{dtype_of_scalar(arg_number(item).kind), true}};
    const Value *x = item.value;
    graph_require(graph, x->rank >= dropped, "'%s' has no dim to go along", value_name(x));
    Parameter parameter = {
        {x->dtype, x->is_scalar, shape_from(x->shape + dropped, x->rank - dropped)}};
    Layout layout = {.rank = x->rank - dropped};
    for (int dim = 0; dim < layout.rank; dim++)
        layout.strides[dim] = x->strides[dim + dropped].value;
    parameter.order = value_is_surely_row_major(x)
                          ? order_row_major()
                          : order_following(&parameter.type.shape, &layout, 1);
    return parameter;
}

void parameters_add_like(Parameters *parameters, Graph *graph, Arg list, int dropped) {
    for (int i = 0; i < list.count; i++)
        VEC_PUSH(&graph->arena, *parameters, parameter_like(graph, list.items[i], dropped));
}

void parameters_add_element(Parameters *parameters, Graph *graph, DType dtype) {
    VEC_PUSH(&graph->arena, *parameters, (Parameter){{dtype}});
}

static Graph *owner_for(Graph *graph) {
    return graph->region && graph->region->owner ? graph->region->owner : graph;
}

static bool is_alike(const Value *own, const ResultType *type) {
    return own->dtype == type->dtype && own->is_scalar == type->is_scalar &&
           own->rank == type->shape.rank;
}

static bool has_types(const Region *region, const Parameters *parameters) {
    for (int i = 0; i < parameters->count; i++) {
        const Value *own = region->graph->values.items[i];
        Shape shape = value_shape(own);
        if (!is_alike(own, &parameters->items[i].type) ||
            !shape_equal(&shape, &parameters->items[i].type.shape))
            return false;
    }
    return true;
}

static void require_fit(Graph *graph, const Region *model, const Parameters *parameters) {
    graph_require(graph, model->parameter_count == parameters->count,
                  "the region %s has %d parameter%s, but is given %d", model->name,
                  model->parameter_count, plural(model->parameter_count), parameters->count);
    for (int i = 0; !model->owner && i < parameters->count; i++) {
        const Value *own = model->graph->values.items[i];
        const ResultType *type = &parameters->items[i].type;
        graph_require(graph, is_alike(own, type),
                      "the parameter '%s' of %s is %s, but is given %s%s", value_name(own),
                      model->name, value_type_text(own), dtype_name(type->dtype),
                      type->is_scalar ? "" : shape_text(graph, &type->shape));
    }
}

typedef struct Retyping {
    const Region *model;
    const Parameters *parameters;
    const RegionChange *change;
    Value **map; /* by the id of a value of the model */
} Retyping;

static Value *after_bypass(const Retyping *r, Value *value) {
    for (Value *other; r->change->bypass && (other = r->change->bypass(value, r->change->context));)
        value = other;
    return value;
}

static Value *mapped(Value *old, void *context) {
    const Retyping *r = context;
    return r->map[after_bypass(r, old)->id];
}

/* By node id. What a bypass has left unused is dropped. */
static const bool *kept_nodes(const Retyping *r, Arena *arena) {
    const Graph *from = r->model->graph;
    bool *is_kept = ARENA_NEW(arena, bool, from->nodes.count);
    VEC_EACH(output, from->outputs)
        if (*output)
            is_kept[after_bypass(r, *output)->node->id] = true;
    for (int id = from->nodes.count - 1; id >= 0; id--) {
        const Node *node = from->nodes.items[id];
        is_kept[id] |= !r->change->bypass || node->op->functional || node_regions_write(node) ||
                       node->found_sizes.count || node_result(node)->is_found;
        VEC_EACH(operand, node->operands)
            is_kept[after_bypass(r, *operand)->node->id] |= is_kept[id];
    }
    return is_kept;
}

static Node *retyped_node(Graph *to, Retyping *r, const Node *node) {
    Node changed = *node;
    if (r->change->change_args)
        changed.args = r->change->change_args(to, node, mapped, r, r->change->context);
    return graph_copy_node(to, &changed, mapped, r);
}

static void retype(Graph *to, void *context) {
    Retyping *r = context;
    const Graph *from = r->model->graph;
    r->map = ARENA_NEW(&to->arena, Value *, from->values.count);
    for (int i = 0; i < r->parameters->count; i++) {
        const Value *old = from->values.items[i];
        r->map[i] = region_add_parameter(to->region, &r->parameters->items[i], old->size.value);
        value_copy_identity(r->map[i], old);
    }
    const bool *is_kept = kept_nodes(r, &to->arena);
    VEC_EACH(node, from->nodes) {
        if ((*node)->input || !is_kept[(*node)->id])
            continue;
        const Node *copy = retyped_node(to, r, *node);
        for (int i = 0; i < copy->results.count; i++)
            r->map[(*node)->results.items[i]->id] = copy->results.items[i];
    }
    VEC_EACH(output, from->outputs)
        VEC_PUSH(&to->arena, to->outputs, *output ? mapped(*output, r) : NULL);
}

static const char *free_name(Graph *owner, const char *wanted) {
    const char *name = wanted;
    for (int serial = 1; map_get(&owner->nesting.by_name, name); serial++)
        name = arena_printf(&owner->arena, "%s_%d", wanted, serial);
    return name;
}

static const Region *adopt(Graph *graph, const Region *model, const Parameters *parameters) {
    Graph *owner = owner_for(graph);
    require_fit(graph, model, parameters);
    if (graph->region && graph->region->depth <= model->depth)
        graph->region->depth = model->depth + 1;
    graph_require(graph, model->depth <= MOST_DEPTH, "regions nest more than %d deep", MOST_DEPTH);
    VEC_EACH(known, owner->nesting.regions)
        if ((*known)->serial == model->serial && has_types(*known, parameters))
            return *known;
    Region *copy = region_new(free_name(owner, model->name));
    copy->stem = arena_strdup(&copy->graph->arena, model->stem);
    copy->owner = owner;
    copy->serial = model->serial;
    map_put(&owner->nesting.by_name, &owner->arena, copy->name, owner);
    const RegionChange *change = owner->nesting.change;
    Retyping r = {model, parameters, change ? change : &(RegionChange){0}};
    if (!graph_try(copy->graph, retype, &r, graph->diag)) {
        graph_release(copy->graph);
        diag_prefix(graph->diag, "in the region %s: ", model->name);
        graph_rethrow(graph);
    }
    VEC_PUSH(&owner->arena, owner->nesting.regions, copy);
    return copy;
}

static Arg adopted_arg(Graph *graph, Arg arg, const Parameters *parameters) {
    if (arg.kind == ARG_REGION)
        return arg_region(adopt(graph, arg.region, parameters));
    Arg *items = ARENA_NEW(&graph->arena, Arg, arg.count);
    for (int i = 0; i < arg.count; i++)
        items[i] = adopted_arg(graph, arg.items[i], parameters);
    return arg_list(items, arg.count);
}

const Arg *regions_adopt(Graph *graph, const Op *op, const Arg *args) {
    Arg *own = arena_copy(&graph->arena, args, (size_t)op->params.count, sizeof(Arg));
    for (int place = 0; place < op->params.count; place++) {
        if (op->params.items[place].type != TYPE_REGION || args[place].kind == ARG_NONE)
            continue;
        Parameters parameters = {0};
        op->type_region(&(Call){graph, op, args}, place, &parameters);
        own[place] = adopted_arg(graph, args[place], &parameters);
    }
    return own;
}

static void gather_in(RegionList *list, Arg arg, Arena *arena) {
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        gather_in(list, arg.items[i], arena);
    if (arg.kind != ARG_REGION)
        return;
    VEC_EACH(known, *list)
        if (*known == arg.region)
            return;
    VEC_EACH(node, arg.region->graph->nodes)
        regions_gather(list, *node, arena);
    VEC_PUSH(arena, *list, arg.region);
}

void regions_gather(RegionList *list, const Node *node, Arena *arena) {
    if (node->op->type_region)
        gather_in(list, arg_list(node->args, node->op->params.count), arena);
}

RegionList graph_regions(const Graph *graph, Arena *arena) {
    RegionList list = {0};
    VEC_EACH(node, graph->nodes)
        regions_gather(&list, *node, arena);
    return list;
}

NodeList graph_all_nodes(const Graph *graph, Arena *arena) {
    NodeList nodes = {0};
    VEC_EACH(node, graph->nodes)
        VEC_PUSH(arena, nodes, *node);
    RegionList regions = graph_regions(graph, arena);
    VEC_EACH(region, regions)
        VEC_EACH(node, (*region)->graph->nodes)
            VEC_PUSH(arena, nodes, *node);
    return nodes;
}

bool node_regions_write(const Node *node) {
    ScopedArena arena = {0};
    RegionList list = {0};
    regions_gather(&list, node, &arena);
    VEC_EACH(region, list)
        VEC_EACH(inner, (*region)->graph->nodes)
            if ((*inner)->op->functional)
                return true;
    return false;
}

typedef struct SymbolVisit {
    Arena arena;
    Map own; /* the symbols that the region binds itself */
    void (*visit)(Size symbol, void *context);
    void *context;
} SymbolVisit;

static void note_own_symbol(Size symbol, void *context) {
    SymbolVisit *v = context;
    map_put(&v->own, &v->arena, size_symbol_name(symbol), v);
}

static void visit_if_outer(Size symbol, void *context) {
    const SymbolVisit *v = context;
    if (!map_get(&v->own, size_symbol_name(symbol)))
        v->visit(symbol, v->context);
}

static void visit_symbols_in(SymbolVisit *v, Arg arg) {
    if (arg.kind == ARG_INT)
        size_each_symbol(arg.size, visit_if_outer, v);
    for (int i = 0; arg.kind == ARG_LIST && i < arg.count; i++)
        visit_symbols_in(v, arg.items[i]);
}

void region_each_outer_symbol(const Region *region, void (*visit)(Size symbol, void *context),
                              void *context) {
    SymbolVisit v = {.visit = visit, .context = context};
    VEC_EACH(item, region->graph->values) {
        const Value *value = *item;
        if (value->is_found)
            size_each_symbol(value->size, note_own_symbol, &v);
        VEC_EACH(found, value->node->found_sizes)
            size_each_symbol(*found, note_own_symbol, &v);
        visit_symbols_in(&v, arg_list(value->node->args, value->node->op->params.count));
        for (int dim = 0; dim < value->rank; dim++)
            size_each_symbol(value->shape[dim], visit_if_outer, &v);
    }
    arena_release(&v.arena);
}
