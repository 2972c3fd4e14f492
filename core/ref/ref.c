#include "ref/ref.h"

#include "ir/analysis.h"
#include "ir/call.h"
#include "ref/primitives.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The body of a composite node is run by a Ref of its own, whose `outer` supplies the operands. */
struct Ref {
    const Graph *graph;
    RefOptions options;
    Ref *outer;
    Context *context, own_context;
    const Node *op; /* of the outermost graph, that this is a body of or is at */
    Arena arena;
    Store **stores; /* by the id of a root; inputs are loaded on first use */
    int *last_use;  /* by the id of a root: a node id */
    bool *is_live;
    bool *is_given; /* by value id */
    int next;
    int capacity; /* of those by value id */
};

static void find_last_uses(Ref *ref, const ValueList *kept) {
    const Graph *graph = ref->graph;
    const bool *is_mutated = graph_mutated_inputs(graph, &ref->arena);
    ref->last_use = ARENA_NEW(&ref->arena, int, graph->values.count);
    VEC_EACH(node, graph->nodes) {
        VEC_EACH(operand, (*node)->operands)
            if (ref->is_live[(*node)->id])
                ref->last_use[(*operand)->root->id] = (*node)->id;
    }
    VEC_EACH(value, graph->values)
        if (is_mutated[(*value)->id])
            ref->last_use[(*value)->id] = INT_MAX;
    VEC_EACH(value, *kept)
        if (*value)
            ref->last_use[(*value)->root->id] = INT_MAX;
    VEC_EACH(update, graph->updates)
        ref->last_use[update->contents->root->id] = INT_MAX;
}

/* The GPU that holds the graph's largest input, if a running program has lent that. A small graph
 * is quicker on the host. TGDB_REFERENCE overrules that. */
static Engine *gpu_for(const Graph *graph) {
    const char *wish = getenv("TGDB_REFERENCE");
    const Tensor *largest = NULL;
    VEC_EACH(node, graph->nodes) {
        const Tensor *data = (*node)->input ? (*node)->input->data.tensor : NULL;
        if (data && data->lender && data->device >= 0 && (!largest || data->count > largest->count))
            largest = data;
    }
    bool is_worth = largest && (wish ? str_equal(wish, "gpu") : graph_is_large(graph));
    return is_worth ? cuda_engine_new(largest->lender, largest->device) : NULL;
}

bool ref_needs_host(const Ref *ref) {
    return ref->context->engine->has_failed;
}

/* Without a context, it starts one of its own. */
static Ref *begin(const Graph *graph, const RefOptions *options, const ValueList *kept,
                  Context *context) {
    Ref *ref = mem_alloc(sizeof *ref);
    *ref = (Ref){
        .graph = graph, .options = *options, .context = context, .capacity = graph->values.count};
    if (!context) {
        Engine *host = host_engine_new(), *gpu = options->stays_on_host ? NULL : gpu_for(graph);
        ErrorModel model = {.may_skip_half_rounding = options->may_skip_half_rounding,
                            .perturbation_seed = options->perturbation_seed,
                            .perturbation = options->perturbation};
        ref->own_context = (Context){gpu ? gpu : host, host, model, options->tracks_bounds};
        ref->context = &ref->own_context;
    }
    ref->stores = ARENA_NEW(&ref->arena, Store *, graph->values.count);
    ref->is_given = ARENA_NEW(&ref->arena, bool, graph->values.count);
    for (int id = 0; options->given && id < graph->values.count; id++)
        ref->is_given[id] = options->given[id] != NULL;
    ref->is_live = graph_nodes_up_to(graph, options->wanted, !options->skips_outputs, ref->is_given,
                                     &ref->arena);
    find_last_uses(ref, kept);
    return ref;
}

Ref *ref_begin(const Graph *graph, const RefOptions *options) {
    return begin(graph, options, &(ValueList){graph->outputs.items, graph->outputs.count}, NULL);
}

void ref_end(Ref *ref) {
    Context *own = &ref->own_context;
    for (int id = 0; id < ref->capacity; id++)
        store_release(ref->stores[id]);
    if (own->engine != own->host)
        engine_end(own->engine);
    if (own->host)
        engine_end(own->host);
    arena_release(&ref->arena);
    free(ref);
}

/* Widens the bound of each subnormal number up to 0. Those of f16 are normal in f32, where a target
 * computes them, and the least of f8e8m0 is not. */
static bool allow_flushing(Ref *ref, const Value *root, Diag *d) {
    Store *store = ref->stores[root->id];
    DType part = dtype_part(root->dtype);
    if (!store || ref->outer || !ref->options.flushes_subnormals || !ref->options.tracks_bounds ||
        store->engine != ref->context->host || store->recipe ||
        (part != F32 && part != F64 && part != BF16 && part != F8E8M0))
        return true;
    for (int64_t at = 0; at < store->count; at++) {
        Estimate x = store_get(store, at);
        double size = fabs(x.value.real);
        if (size > 0 && size < smallest_normal(part == F64 ? F64 : F32) && x.bound < size) {
            if (!store_make_writable(store, true, d))
                return false;
            store_set(store, at, (Estimate){x.value, size});
        }
    }
    return true;
}

static Store *store_of(Ref *ref, const Value *root, Diag *d) {
    if (root->stands_for)
        return store_of(ref->outer, root->stands_for->root, d);
    if (!ref->stores[root->id] && root->node->input) {
        ref->stores[root->id] = store_from_tensor(ref->context, ref->context->engine,
                                                  root->node->input->data.tensor, d);
        if (!allow_flushing(ref, root, d))
            return NULL;
    } else if (!ref->stores[root->id]) {
        diag_fail_as(d, FAIL_INTERNAL, "the reference no longer holds '%s'", value_name(root));
    }
    return ref->stores[root->id];
}

static bool array_of(Ref *ref, const Value *value, Array *array, Diag *d) {
    *array = (Array){value->dtype, value_layout(value), store_of(ref, value->root, d)};
    return array->store != NULL;
}

/* Takes over the store. Its cells count as one real array. */
static Store *with_leeway(Store *store, DType dtype, const Leeway *leeway, Diag *d) {
    if (!store || !store->context->tracks_bounds || !leeway_is_given(leeway))
        return store;
    Layout shape = store_shape(store);
    ScopedArray cells = {dtype_part(dtype), shape, store};
    Action action = {STEP_LEEWAY, cells.dtype, .leeway = *leeway};
    return store_of_step(store->context, &action, &shape, &cells, 1, d);
}

/* The result of an op in a new store, rounded to its dtype and laid out as `layout` says. */
static Store *rounded_result(const Array *computed, const Layout *layout, Diag *d) {
    Context *context = computed->store->context;
    DType part = dtype_part(computed->dtype);
    ScopedArray to = {computed->dtype, *layout,
                      store_new(context, context->engine,
                                layout_count(layout) * dtype_parts(computed->dtype), part,
                                computed->store->has_bounds, d)};
    bool rounds = dtype_is_float(part) && part != F64;
    return to.store && array_assign(&to, computed, rounds ? &(Action){STEP_ROUND, part} : NULL, d)
               ? store_share(to.store)
               : NULL;
}

static bool may_be_run_by(const Ref *ref, Rounder rounder) {
    const RefOptions *options = &ref->options;
    bool is_generated = options->is_generated && options->is_generated[ref->op->id];
    bool has_cudnn = options->uses_gpu_libraries && !options->lacks_cudnn;
    return rounder == OF_ANY_KERNEL || (rounder == OF_EAGER ? !is_generated : !has_cudnn);
}

/* What XLA's functions lose beyond libm's, by a sample of 20,000 numbers for each, with a margin.
 * Those that it builds from other ops also round each of those to the op's own f16 or bf16. */
static Leeway roughness_of(const Node *node, const Node *op) {
    static const struct {
        double single, wide, floor, of_half;
    } rough[PRIM_COUNT] = {
        [P_EXPM1] = {4, 4, 0, 2},   [P_LOG1P] = {2, 256, 0, 0},  [P_SINH] = {64, 64, 0, 0},
        [P_COSH] = {64, 64, 0, 0},  [P_ASIN] = {2, 2, 0, 3},     [P_ACOS] = {2, 2, 0, 3},
        [P_ASINH] = {2, 256, 0, 3}, [P_ACOSH] = {2, 256, 0, 3},  [P_ATANH] = {2, 256, 0, 3},
        [P_ERFC] = {32, 256, 0, 0}, [P_LGAMMA] = {16, 16, 8, 0}, [P_ERFINV] = {64, 64, 0, 0},
    };
    Prim prim = node_prim(node);
    DType own = node_result(op)->dtype;
    double in_halves =
        dtype_is_half(own) ? rough[prim].of_half * two_to_the(24 - dtypes[own].precision) : 0;
    return (Leeway){.ulps = in_halves + (node_result(node)->dtype == F64 ? rough[prim].wide
                                                                         : rough[prim].single),
                    .floor = rough[prim].floor + (in_halves > 0 && own == F16 ? 0x1p-14 : 0)};
}

static bool evaluate_known_node(Ref *ref, Evaluation *e) {
    const Value *value = node_result(e->node);
    Layout layout = value_layout(value);
    e->dtype = value->dtype;
    e->shape = layout_dense(layout.rank, layout.shape);
    Store *store = evaluate_primitive(e);
    if (ref->options.has_rough_functions) {
        Leeway rough = roughness_of(e->node, ref->op);
        store = with_leeway(store, e->dtype, &rough, e->diag);
    }
    if (ref->outer) {
        ref->stores[value->id] = may_be_run_by(ref, value->leeway.rounder)
                                     ? with_leeway(store, e->dtype, &value->leeway, e->diag)
                                     : store;
    } else if (store) {
        ref->stores[value->id] =
            rounded_result(&(Array){e->dtype, e->shape, store}, &layout, e->diag);
        store_release(store);
    }
    return ref->stores[value->id] != NULL;
}

static bool evaluate_opaque_node(Ref *ref, const Evaluation *e) {
    Store **results = mem_alloc((size_t)e->node->results.count * sizeof(Store *));
    bool ok = evaluate_opaque(e, results);
    for (int i = 0; i < e->node->results.count; i++)
        ref->stores[e->node->results.items[i]->id] = results[i];
    free(results);
    return ok;
}

static bool run_primitive(Ref *ref, const Node *node, Diag *d) {
    Array *operands = mem_alloc((size_t)node->operands.count * sizeof *operands);
    Evaluation e = {node,          operands, .context = ref->context, .options = &ref->options,
                    .op = ref->op, .diag = d};
    bool ok = true;
    for (int i = 0; ok && i < node->operands.count; i++)
        ok = array_of(ref, node->operands.items[i], &operands[i], d);
    ok = ok && (node_prim(node) == P_OPAQUE ? evaluate_opaque_node(ref, &e)
                                            : evaluate_known_node(ref, &e));
    free(operands);
    return ok;
}

static bool run_to_end(Ref *ref, Diag *d) {
    const Node *node;
    while (ref_step(ref, &node, d))
        continue;
    return !d->failure;
}

static Ref *begin_body(Ref *outer, const Graph *body, const ValueList *results, Arena *arena) {
    bool *wanted = ARENA_NEW(arena, bool, body->values.count);
    VEC_EACH(result, *results)
        wanted[(*result)->id] = true;
    RefOptions options = outer->options;
    options.wanted = wanted;
    options.draws = NULL;
    options.given = NULL;
    Ref *inner = begin(body, &options, results, outer->context);
    inner->outer = outer;
    inner->op = outer->op;
    return inner;
}

static bool writes_result(const Value *result) {
    return !value_is_view(result) || result->node->op->functional;
}

static Store *finished_result(Ref *inner, const Value *result, const Value *computed, Diag *d) {
    Array from;
    if (!array_of(inner, computed, &from, d))
        return NULL;
    Layout layout = value_layout(result);
    if (value_is_view(result))
        layout = layout_dense(layout.rank, layout.shape);
    from.dtype = result->dtype;
    from.layout = layout_broadcast(&from.layout, layout.rank, layout.shape);
    Leeway open = {.is_open = (result->node->op->flags & OP_UNDEFINED) != 0};
    from.store = with_leeway(store_share(from.store), from.dtype, &open, d);
    Store *store = from.store ? rounded_result(&from, &layout, d) : NULL;
    array_release(&from);
    return store;
}

static bool write_in_place(Ref *ref, const Value *result, Store *finished, Diag *d) {
    Array to;
    if (!array_of(ref, result, &to, d) || !store_make_writable(to.store, finished->has_bounds, d))
        return false;
    Array from = array_dense(to.dtype, &to.layout, finished);
    return array_assign(&to, &from, NULL, d);
}

/* All results are computed before any is written in place, since they may read that memory. */
static bool deliver(Ref *ref, const Node *node, Ref *inner, Body *body, Diag *d) {
    int count = node->results.count;
    Store **finished = ARENA_NEW(&body->graph->arena, Store *, count);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        if (writes_result(node->results.items[i]))
            ok = (finished[i] = finished_result(inner, node->results.items[i],
                                                body->results.items[i], d)) != NULL;
    for (int i = 0; i < count; i++) {
        const Value *result = node->results.items[i];
        if (ok && finished[i] && value_is_view(result))
            ok = write_in_place(ref, result, finished[i], d);
        else if (ok && finished[i])
            ref->stores[result->id] = store_share(finished[i]);
        store_release(finished[i]);
    }
    return ok;
}

/* Puts what a foreign target drew in the place of the body's own draw. */
static bool run_with_draw(Ref *inner, const Value *drawn, const Tensor *given, Diag *d) {
    bool is_usable = tensor_has_type_of(given, drawn) && !drawn->root->stands_for;
    const Node *node;
    while (ref_step(inner, &node, d))
        if (is_usable && node == drawn->node && !ref_adopt(inner, drawn, given, false, d))
            return false;
    return !d->failure;
}

static bool run_composite(Ref *ref, const Node *node, Diag *d) {
    Body body;
    if (!node_expand(node, &body, d))
        return false;
    Ref *inner = begin_body(ref, body.graph, &body.results, &body.graph->arena);
    const Tensor *given = ref->options.draws ? ref->options.draws[node->id] : NULL;
    bool ok = given ? run_with_draw(inner, VEC_LAST(body.results), given, d) : run_to_end(inner, d);
    ok = ok && deliver(ref, node, inner, &body, d);
    ref_end(inner);
    graph_release(body.graph);
    return ok;
}

static bool is_given(const Ref *ref, const Node *node) {
    VEC_EACH(result, node->results)
        if (ref->is_given[(*result)->id])
            return true;
    return false;
}

/* The tensors are row-major, and the values need not be. */
static bool take_given(Ref *ref, const Node *node, Diag *d) {
    VEC_EACH(result, node->results) {
        if (!ref->is_given[(*result)->id])
            continue;
        ScopedArray given = array_of_tensor(ref->context, ref->options.given[(*result)->id], d);
        Layout layout = value_layout(*result);
        if (ref->options.perturbation_seed && !dtype_is_integral(given.dtype) &&
            !dtype_is_minifloat(given.dtype)) {
            DType part = dtype_part(given.dtype); /* a kernel may have had more of its digits */
            Leeway doubt = {.ulps = dtype_is_half(part) ? two_to_the(23 - dtypes[part].precision)
                                                        : 0.5};
            given.store = with_leeway(given.store, dtype_arithmetic(given.dtype), &doubt, d);
        }
        if (!given.store)
            return false;
        ref->stores[(*result)->id] = !given.store->recipe && layout_is_row_major(&layout)
                                         ? store_share(given.store)
                                         : rounded_result(&given, &layout, d);
    }
    return !d->failure;
}

static bool computes_nothing(const Node *node) {
    bool are_views = !node->op->functional;
    VEC_EACH(result, node->results)
        are_views &= value_is_view(*result);
    return are_views || node_prim(node) == P_INPUT;
}

static bool run_node(Ref *ref, const Node *node, Diag *d) {
    if (computes_nothing(node))
        return true;
    if (!ref->outer) {
        DType dtype = node_result(node)->dtype;
        ref->context->model.least_unit = dtype_is_integral(dtype) ? 0 : unit_roundoff(dtype);
        ref->op = node;
    }
    bool ok = (is_given(ref, node)            ? take_given
               : node_prim(node) == COMPOSITE ? run_composite
                                              : run_primitive)(ref, node, d);
    VEC_EACH(result, node->results)
        ok = ok && allow_flushing(ref, (*result)->root, d);
    return ok || (!ref->outer && diag_prefix(d, "%s: ", node_name(node->source)));
}

static void release_if_dead(Ref *ref, const Value *value, int now) {
    int id = value->root->id;
    if (ref->last_use[id] <= now) {
        store_release(ref->stores[id]);
        ref->stores[id] = NULL;
    }
}

bool ref_step(Ref *ref, const Node **evaluated, Diag *d) {
    const Graph *graph = ref->graph;
    if (ref->next > 0 && ref->next <= graph->nodes.count) {
        const Node *last = graph->nodes.items[ref->next - 1];
        VEC_EACH(operand, last->operands)
            release_if_dead(ref, *operand, last->id);
        VEC_EACH(result, last->results)
            release_if_dead(ref, *result, last->id);
    }
    while (ref->next < graph->nodes.count && !ref->is_live[ref->next])
        ref->next++;
    if (ref->next++ >= graph->nodes.count)
        return false;
    *evaluated = graph->nodes.items[ref->next - 1];
    return run_node(ref, *evaluated, d) && interrupt_check(d);
}

Tensor *ref_read(Ref *ref, const Value *value, Diag *d) {
    Array array;
    return array_of(ref, value, &array, d) ? array_read(&array, d) : NULL;
}

Tensor *ref_read_bounds(Ref *ref, const Value *value, Diag *d) {
    Array array;
    return array_of(ref, value, &array, d) ? array_read_bounds(&array, d) : NULL;
}

bool ref_measure(Ref *ref, const Value *value, const Tensor *got, Measure *measure, Diag *d) {
    Array expected;
    ScopedArray own = array_of_tensor(ref->context, got, d);
    return own.store && array_of(ref, value, &expected, d) &&
           measure_arrays(&own, &expected, measure, d);
}

static bool leaves_doubt(const Ref *ref, const Array *before) {
    DType part = dtype_part(before->dtype);
    return before->store->has_bounds && dtype_is_float(part) &&
           (dtype_is_half(part) ? ref->options.may_skip_half_rounding : !dtype_is_minifloat(part));
}

bool ref_adopt(Ref *ref, const Value *value, const Tensor *observed, bool is_sure, Diag *d) {
    Array to;
    ScopedArray from = array_of_tensor(ref->context, observed, d);
    if (!from.store || !array_of(ref, value, &to, d))
        return false;
    bool has_doubt = !is_sure && leaves_doubt(ref, &to);
    if (!has_doubt && array_fills_its_store(&to) && !value->root->stands_for) {
        store_release(to.store);
        ref->stores[value->root->id] = store_share(from.store);
        return allow_flushing(ref, value->root, d);
    }
    Action adopt = {STEP_ADOPT, dtype_part(value->dtype)};
    if (!store_make_writable(to.store, false, d) ||
        !array_assign(&to, &from, has_doubt ? &adopt : NULL, d))
        return false;
    to.store->holds_doubts = !value_is_view(value);
    if (!has_doubt && !value_is_view(value))
        store_drop_bounds(to.store);
    return allow_flushing(ref, value->root, d);
}

/* What the placeholders of a body stand for, as they are at the present end of the outer graph. */
static Ref *run_outer_graph(const Graph *body, const OpaqueRunner *opaque, Arena *arena, Diag *d) {
    const Graph *outer = body->outer;
    bool *wanted = ARENA_NEW(arena, bool, outer->values.count);
    ValueList kept = {0};
    VEC_EACH(value, body->values)
        if ((*value)->stands_for)
            VEC_PUSH(arena, kept, (*value)->stands_for);
    VEC_EACH(value, outer->values)
        VEC_EACH(operand, kept)
            wanted[(*value)->id] |= (*value)->root == (*operand)->root;
    Ref *ref =
        begin(outer, &(RefOptions){.wanted = wanted, .skips_outputs = true, .opaque = opaque},
              &kept, NULL);
    run_to_end(ref, d);
    return ref;
}

static bool read_integer(const Value *integer, int64_t *result, void *context, Diag *d) {
    const Graph *graph = integer->graph;
    ScopedArena arena = {0};
    Value *only = (Value *)integer;
    ValueList kept = {&only, 1};
    bool *wanted = ARENA_NEW(&arena, bool, graph->values.count);
    wanted[integer->id] = true;
    Ref *outer = graph->outer ? run_outer_graph(graph, context, &arena, d) : NULL;
    RefOptions options = {.wanted = wanted, .skips_outputs = true, .opaque = context};
    Ref *ref = begin(graph, &options, &kept, outer ? outer->context : NULL);
    ref->outer = outer;
    ref->op = integer->node;
    ScopedTensor *tensor = !d->failure && run_to_end(ref, d) ? ref_read(ref, integer, d) : NULL;
    if (tensor)
        *result = tensor_get(tensor, 0).integer;
    ref_end(ref);
    if (outer)
        ref_end(outer);
    return !d->failure;
}

/* One walk over a graph that is still growing. It keeps all the values from `first_value` on. */
typedef struct Follower {
    Arena arena;
    const Graph *graph;
    void *opaque;
    ValueList operands;
    int first_value;
    Ref *ref; /* from the first question on */
} Follower;

static Ref *begin_following(Follower *f) {
    const Graph *graph = f->graph;
    bool *wanted = ARENA_NEW(&f->arena, bool, graph->values.count);
    VEC_EACH(operand, f->operands)
        wanted[(*operand)->id] = wanted[(*operand)->root->id] = true;
    VEC_EACH(value, graph->values)
        wanted[(*value)->id] |= wanted[(*value)->root->id] || (*value)->id >= f->first_value;
    Ref *ref =
        begin(graph, &(RefOptions){.wanted = wanted, .skips_outputs = true, .opaque = f->opaque},
              &f->operands, NULL);
    for (int id = f->first_value; id < graph->values.count; id++)
        ref->last_use[id] = INT_MAX;
    return ref;
}

static void *grown(Ref *ref, const void *items, int count, int capacity, size_t size) {
    return memcpy(arena_alloc(&ref->arena, (size_t)capacity, size), items, (size_t)count * size);
}

/* A graph has no more nodes than values. */
static void follow_growth(Ref *ref) {
    int old = ref->capacity, nodes = ref->next;
    if (ref->graph->values.count <= old)
        return;
    int room = ref->capacity = 2 * ref->graph->values.count;
    ref->stores = grown(ref, ref->stores, old, room, sizeof(Store *));
    ref->last_use = grown(ref, ref->last_use, old, room, sizeof(int));
    ref->is_given = grown(ref, ref->is_given, old, room, sizeof(bool));
    ref->is_live = grown(ref, ref->is_live, nodes, room, sizeof(bool));
    for (int id = old; id < room; id++)
        ref->last_use[id] = INT_MAX;
    for (int id = nodes; id < room; id++)
        ref->is_live[id] = true;
}

static bool read_following(const Value *integer, int64_t *result, void *context, Diag *d) {
    Follower *f = context;
    if (integer->graph != f->graph)
        return read_integer(integer, result, f->opaque, d);
    if (f->ref)
        follow_growth(f->ref);
    else
        f->ref = begin_following(f);
    ScopedTensor *tensor = run_to_end(f->ref, d) ? ref_read(f->ref, integer, d) : NULL;
    f->ref->next = f->graph->nodes.count;
    if (tensor)
        *result = tensor_get(tensor, 0).integer;
    return tensor != NULL;
}

static void end_following(void *context) {
    Follower *f = context;
    if (f->ref)
        ref_end(f->ref);
    arena_release(&f->arena);
    free(f);
}

static Oracle follow(const Graph *graph, Value *const *operands, int count, void *opaque) {
    Follower *f = mem_alloc(sizeof *f);
    *f = (Follower){.graph = graph, .opaque = opaque, .first_value = graph->values.count};
    f->operands = (ValueList){(Value **)operands, count};
    return (Oracle){read_following, f, .end = end_following};
}

Oracle ref_oracle(const OpaqueRunner *opaque) {
    return (Oracle){read_integer, (void *)opaque, follow};
}
