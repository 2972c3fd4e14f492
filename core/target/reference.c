#include "target/reference.h"

bool request_shows(const Request *request, const Value *value) {
    bool is_computed =
        !value->node->input && (!value_is_view(value) || value->node->op->functional);
    return (request->captures && is_computed) || (request->probed && request->probed[value->id]);
}

/* The source values to show, as linked lists by the value that holds them. */
typedef struct Shown {
    int source;
    struct Shown *next;
} Shown;

static bool show_results(Ref *ref, const Node *node, Shown *const *shown, Recording *run, Diag *d) {
    VEC_EACH(result, node->results) {
        Tensor *tensor = NULL;
        for (const Shown *one = shown[(*result)->id]; one; one = one->next) {
            tensor = tensor ? tensor_share(tensor) : ref_read(ref, *result, d);
            if (!tensor)
                return false;
            run->values[one->source].tensor = tensor;
        }
    }
    return true;
}

static bool read_results(Ref *ref, const Graph *source, const Graph *graph, Value *const *of_source,
                         Recording *run, Diag *d) {
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] &&
            !(run->outputs[i] = ref_read(ref, graph->outputs.items[i], d)))
            return false;
    const bool *is_mutated = graph_mutated_inputs(source, &run->arena);
    for (int id = 0; id < source->values.count; id++) {
        const Value *contents = is_mutated[id] ? of_source[id] : NULL;
        VEC_EACH(update, graph->updates)
            if (is_mutated[id] && update->input == of_source[id])
                contents = update->contents;
        if (contents && !(run->finals[id] = ref_read(ref, contents, d)))
            return false;
    }
    return true;
}

bool evaluate_into_run(const Graph *source, const Graph *graph, Value *const *of_source,
                       const Request *request, const RefOptions *options, Recording *run, Diag *d) {
    recording_init(run, source->outputs.count, source->values.count);
    run->graph = (Graph *)source;
    ScopedArena scratch = {0};
    Shown **shown = ARENA_NEW(&scratch, Shown *, graph->values.count);
    bool *wanted = ARENA_NEW(&scratch, bool, graph->values.count);
    for (int id = 0; id < source->values.count; id++) {
        if (!of_source[id] || !request_shows(request, source->values.items[id]))
            continue;
        int holder = of_source[id]->id;
        shown[holder] = arena_copy(&scratch, &(Shown){id, shown[holder]}, 1, sizeof(Shown));
        wanted[holder] |= request->probed && request->probed[id];
    }
    RefOptions with_wanted = *options;
    with_wanted.wanted = wanted;
    Ref *ref = ref_begin(graph, &with_wanted);
    const Node *node;
    while (ref_step(ref, &node, d) && show_results(ref, node, shown, run, d))
        continue;
    bool ok = !d->failure &&
              (options->skips_outputs || read_results(ref, source, graph, of_source, run, d));
    ref_end(ref);
    return ok;
}

bool reference_run(const Graph *graph, const Request *request, const RefOptions *options,
                   Recording *run, Diag *d) {
    return evaluate_into_run(graph, graph, graph->values.items, request, options, run, d);
}

static bool run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *result, Diag *d) {
    (void)target;
    return reference_run(graph, request, &(RefOptions){.opaque = &host->opaque}, result, d);
}

const TargetKind reference_target = {
    "ref", "the reference: op by op in f64, rounded to each op's dtype", .run = run};
