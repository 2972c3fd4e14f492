#include "ref/ref.h"

#include "ir/analysis.h"
#include "ir/call.h"
#include "ref/array.h"
#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* The body of a composite node is run by a Ref of its own, whose `outer` supplies the operands. */
struct Ref {
    const Graph *graph;
    RefOptions options;
    Ref *outer;
    ErrorModel *model, own_model;
    Arena arena;
    Store **stores; /* by the id of a root; inputs are loaded on first use */
    int *last_use;  /* by the id of a root: a node id */
    bool *is_live;
    int next;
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

static Ref *begin(const Graph *graph, const RefOptions *options, const ValueList *kept) {
    Ref *ref = mem_alloc(sizeof *ref);
    *ref = (Ref){.graph = graph, .options = *options, .model = &ref->own_model};
    ref->own_model = (ErrorModel){.product_error = options->product_error,
                                  .may_skip_half_rounding = options->may_skip_half_rounding,
                                  .perturbation_seed = options->perturbation_seed};
    ref->stores = ARENA_NEW(&ref->arena, Store *, graph->values.count);
    ref->is_live = (options->skips_outputs ? graph_nodes_behind
                                           : graph_live_nodes)(graph, options->wanted, &ref->arena);
    find_last_uses(ref, kept);
    return ref;
}

Ref *ref_begin(const Graph *graph, const RefOptions *options) {
    return begin(graph, options, &(ValueList){graph->outputs.items, graph->outputs.count});
}

void ref_end(Ref *ref) {
    for (int id = 0; id < ref->graph->values.count; id++)
        store_release(ref->stores[id]);
    arena_release(&ref->arena);
    free(ref);
}

static Store *store_of(Ref *ref, const Value *root, Diag *d) {
    if (root->stands_for)
        return store_of(ref->outer, root->stands_for->root, d);
    if (!ref->stores[root->id] && root->node->input)
        ref->stores[root->id] = store_from_tensor(root->node->input->data.tensor, d);
    if (!ref->stores[root->id])
        diag_fail_as(d, FAIL_INTERNAL, "the reference no longer holds '%s'", value_name(root));
    return ref->stores[root->id];
}

static bool array_of(Ref *ref, const Value *value, Array *array, Diag *d) {
    *array = (Array){value->dtype, value_layout(value), store_of(ref, value->root, d)};
    return array->store != NULL;
}

/* For a new value this makes its storage; for an in-place result it finds the one written to. */
static bool writable_array(Ref *ref, const Value *value, Array *array, Diag *d) {
    bool has_bounds = ref->options.tracks_bounds;
    if (!value_is_view(value) && !ref->stores[value->id] && !value->node->input) {
        int64_t cells = value_count(value).value * dtype_parts(value->dtype);
        ref->stores[value->id] = store_new(cells, has_bounds, d);
    }
    return array_of(ref, value, array, d) && store_make_writable(array->store, has_bounds, d);
}

static Evaluator *evaluator_of(Prim prim) {
    static Evaluator *const evaluators[PRIM_COUNT] = {
        [P_CAST] = evaluate_cast,     [P_WHERE] = evaluate_where,
        [P_CHECK] = evaluate_check,   [P_COMPLEX] = evaluate_complex,
        [P_PART] = evaluate_part,     [P_COPY] = evaluate_copy,
        [P_CONST] = evaluate_const,   [P_IOTA] = evaluate_iota,
        [P_RESHAPE] = evaluate_copy,  [P_CAT] = evaluate_cat,
        [P_GATHER] = evaluate_gather, [P_SCATTER] = evaluate_scatter,
        [P_REDUCE] = evaluate_reduce, [P_ARGMAX] = evaluate_argmax,
        [P_SCAN] = evaluate_scan,     [P_ARGSORT] = evaluate_argsort,
        [P_MATMUL] = evaluate_matmul,
    };
    return prim_is_arithmetic(prim) ? evaluate_arithmetic : evaluators[prim];
}

static void round_array(const Array *array) {
    DType part = dtype_part(array->dtype);
    int parts = dtype_parts(array->dtype);
    if (dtype_is_integral(part) || part == F64)
        return;
    WALK(walk, &array->layout, 1)
        for (int64_t at = walk.at[0] * parts; at < (walk.at[0] + 1) * parts; at++)
            store_set(array->store, at, estimate_rounded(part, store_get(array->store, at)));
}

static void grant_leeway(const Evaluation *e, const Leeway *leeway) {
    Store *store = e->result.store;
    DType dtype = dtype_part(e->result.dtype);
    for (int64_t at = 0; leeway_is_given(leeway) && store->bounds && at < store->count; at++)
        store_set(store, at, estimate_with_leeway(e->model, dtype, leeway, store_get(store, at)));
}

/* In a body nothing is written twice, so a cast that changes no cell needs no memory of its own. */
static bool shares_operand(Ref *ref, const Node *node, Diag *d) {
    const Value *result = node_result(node);
    if (!ref->outer || node_prim(node) != P_CAST || leeway_is_given(&result->leeway))
        return false;
    const Value *x = node->operands.items[0];
    Array array;
    bool keeps_cells = dtype_is_float(x->dtype) == dtype_is_float(result->dtype) &&
                       dtype_holds(result->dtype, x->dtype);
    if (!keeps_cells || !array_of(ref, x, &array, d) || !array_fills_its_store(&array))
        return false;
    ref->stores[result->id] = store_share(array.store);
    return true;
}

static bool run_primitive(Ref *ref, const Node *node, Diag *d) {
    if (shares_operand(ref, node, d))
        return true;
    Array *operands = mem_alloc((size_t)node->operands.count * sizeof *operands);
    Evaluation e = {node, operands, .model = ref->model, .diag = d};
    bool ok = writable_array(ref, node_result(node), &e.result, d);
    for (int i = 0; ok && i < node->operands.count; i++)
        ok = array_of(ref, node->operands.items[i], &operands[i], d);
    ok = ok && evaluator_of(node_prim(node))(&e);
    if (ok && ref->outer)
        grant_leeway(&e, &node_result(node)->leeway);
    else if (ok)
        round_array(&e.result);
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
    Ref *inner = begin(body, &options, results);
    inner->outer = outer;
    inner->model = outer->model;
    return inner;
}

/* An in-place op may be handed a view of the very memory that it writes, so that is copied first.
 */
static bool copy_result(const Array *to, Array from, Diag *d) {
    Array spare = {from.dtype, layout_dense(from.layout.rank, from.layout.shape)};
    if (from.store == to->store) {
        int64_t cells = layout_count(&spare.layout) * dtype_parts(from.dtype);
        spare.store = store_new(cells, to->store->bounds != NULL, d);
        if (!spare.store)
            return false;
        array_copy(&spare, &from);
        from = spare;
    }
    array_copy(to, &from);
    store_release(spare.store);
    return true;
}

/* Takes over the body's memory where that is laid out alike, and nobody else's. */
static bool deliver(Ref *ref, const Value *result, Ref *inner, const Value *computed, Diag *d) {
    Array from, to = {result->dtype, value_layout(result)};
    if (!array_of(inner, computed, &from, d))
        return false;
    bool takes_over = result->node->results.count == 1 && !value_is_view(result) &&
                      !computed->root->stands_for && from.store->references == 1 &&
                      array_fills_its_store(&from) && layout_is_row_major(&to.layout);
    if (takes_over) {
        ref->stores[result->id] = from.store;
        inner->stores[computed->root->id] = NULL;
    }
    if (!writable_array(ref, result, &to, d) || (!takes_over && !copy_result(&to, from, d)))
        return false;
    round_array(&to);
    if (result->node->op->flags & OP_UNDEFINED)
        array_bound_opaque(&to, true, ref->model);
    return true;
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
    for (int i = 0; ok && i < node->results.count; i++) {
        const Value *result = node->results.items[i];
        if (!value_is_view(result) || node->op->functional)
            ok = deliver(ref, result, inner, body.results.items[i], d);
    }
    ref_end(inner);
    graph_release(body.graph);
    return ok;
}

bool opaque_run(const OpaqueRunner *runner, const Node *node, Tensor *const *operands,
                Tensor **results, Diag *d) {
    if (!runner || !runner->run)
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the opaque op %s needs PyTorch to run it",
                            node->op->name);
    if (!runner->run(node, operands, results, runner->context, d))
        return false;
    for (int i = 0; i < node->results.count; i++) {
        const Value *value = node->results.items[i];
        if (!results[i] || !tensor_has_type_of(results[i], value))
            return diag_fail(d, "%s does not give the written type %s", node->op->name,
                             value_type_text(value));
    }
    return true;
}

static bool store_opaque_result(Ref *ref, const Value *result, Tensor *tensor, bool is_open,
                                Diag *d) {
    Store *store = ref->stores[result->id] = store_from_tensor(tensor, d);
    Array array;
    if (!store || !writable_array(ref, result, &array, d))
        return false;
    array_bound_opaque(&array, is_open, ref->model);
    return true;
}

/* Nothing is known of how an opaque op spreads an error, so only exact operands give it a bound. */
static bool is_opaque_open(Ref *ref, const Node *node, Diag *d) {
    const OpaqueRunner *runner = ref->options.opaque;
    bool is_open = runner->is_undetermined && runner->is_undetermined(node, runner->context);
    VEC_EACH(operand, node->operands) {
        Array array;
        is_open |= array_of(ref, *operand, &array, d) && !array_is_within_an_ulp(&array);
    }
    return is_open;
}

static bool run_opaque(Ref *ref, const Node *node, Diag *d) {
    int operand_count = node->operands.count, count = operand_count + node->results.count;
    Tensor **tensors = mem_alloc((size_t)count * sizeof(Tensor *)),
           **results = tensors + operand_count;
    bool ok = true;
    for (int i = 0; ok && i < operand_count; i++)
        ok = (tensors[i] = ref_read(ref, node->operands.items[i], d)) != NULL;
    ok = ok && opaque_run(ref->options.opaque, node, tensors, results, d);
    bool is_open = ok && is_opaque_open(ref, node, d);
    for (int i = 0; ok && i < node->results.count; i++)
        ok = store_opaque_result(ref, node->results.items[i], results[i], is_open, d);
    for (int i = 0; i < count; i++)
        tensor_release(tensors[i]);
    free(tensors);
    return ok;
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
        ref->model->least_unit = dtype_is_integral(dtype) ? 0 : unit_roundoff(dtype);
    }
    Prim prim = node_prim(node);
    bool ok = (prim == COMPOSITE  ? run_composite
               : prim == P_OPAQUE ? run_opaque
                                  : run_primitive)(ref, node, d);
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
    return interrupt_check(d) && run_node(ref, *evaluated, d);
}

Tensor *ref_read(Ref *ref, const Value *value, Diag *d) {
    Array array;
    if (!array_of(ref, value, &array, d))
        return NULL;
    Tensor *tensor = tensor_new(value->dtype, value->rank, array.layout.shape, d);
    if (!tensor)
        return NULL;
    const Store *store = array.store;
    int64_t next = 0;
    WALK(walk, &array.layout, 1) {
        int64_t at = walk.at[0];
        tensor_set(
            tensor, next++,
            dtype_is_complex(value->dtype)
                ? number_complex(store_cell(store, 2 * at).real, store_cell(store, 2 * at + 1).real)
                : cell_number(store_cell(store, at), value->dtype));
    }
    return tensor;
}

Tensor *ref_read_bounds(Ref *ref, const Value *value, Diag *d) {
    Array array;
    if (!array_of(ref, value, &array, d))
        return NULL;
    Tensor *tensor = tensor_new(F64, value->rank, array.layout.shape, d);
    const double *bounds = array.store->bounds;
    if (!tensor || !bounds)
        return tensor;
    double *next = (double *)tensor->bytes;
    int64_t parts = dtype_parts(value->dtype);
    WALK(walk, &array.layout, 1)
        *next++ = fmax(bounds[walk.at[0] * parts], bounds[(walk.at[0] + 1) * parts - 1]);
    return tensor;
}

/* The kernel that stored a value may go on with more of its digits, as an FMA does. */
static double doubt_left(const Ref *ref, DType dtype, Estimate before, Cell observed) {
    if (dtype_is_integral(dtype) || (dtype_is_half(dtype) && !ref->options.may_skip_half_rounding))
        return 0;
    if (!isfinite(observed.real))
        return dtype_is_half(dtype) ? before.bound : 0;
    return before.bound > SIGN_OPEN ? fmin(2 * before.bound, ulp_of(dtype, observed.real) / 2) : 0;
}

bool ref_adopt(Ref *ref, const Value *value, const Tensor *observed, bool is_sure, Diag *d) {
    Array array;
    if (!writable_array(ref, value, &array, d))
        return false;
    DType dtype = dtype_part(value->dtype);
    int parts = dtype_parts(value->dtype);
    int64_t next = 0;
    WALK(walk, &array.layout, 1) {
        Number number = tensor_get(observed, next++);
        for (int part = 0; part < parts; part++) {
            int64_t at = walk.at[0] * parts + part;
            Cell cell = part ? (Cell){.real = number.im} : cell_of(number);
            store_set(
                array.store, at,
                (Estimate){cell,
                           is_sure ? 0 : doubt_left(ref, dtype, store_get(array.store, at), cell)});
        }
    }
    return true;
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
    Ref *ref = begin(
        outer, &(RefOptions){.wanted = wanted, .skips_outputs = true, .opaque = opaque}, &kept);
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
    Ref *ref = begin(
        graph, &(RefOptions){.wanted = wanted, .skips_outputs = true, .opaque = context}, &kept);
    ref->outer = graph->outer ? run_outer_graph(graph, context, &arena, d) : NULL;
    ScopedTensor *tensor = !d->failure && run_to_end(ref, d) ? ref_read(ref, integer, d) : NULL;
    if (tensor)
        *result = tensor_get(tensor, 0).integer;
    if (ref->outer)
        ref_end(ref->outer);
    ref_end(ref);
    return !d->failure;
}

Oracle ref_oracle(const OpaqueRunner *opaque) {
    return (Oracle){read_integer, (void *)opaque};
}
