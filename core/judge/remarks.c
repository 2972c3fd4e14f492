#include "judge/remarks.h"

#include <math.h>

static bool holds(const Tensor *tensor, bool wants_nan) {
    for (int64_t i = 0; tensor && !dtype_is_integral(tensor->dtype) && i < tensor->count; i++) {
        Number x = tensor_get(tensor, i);
        if (wants_nan ? isnan(x.re) || isnan(x.im) : isinf(x.re) || isinf(x.im))
            return true;
    }
    return false;
}

static const Value *result_that_holds(const Graph *graph, const Recording *run, bool wants_nan) {
    for (int i = 0; i < run->output_count; i++)
        if (holds(run->outputs[i], wants_nan))
            return graph->outputs.items[i];
    return NULL;
}

bool recording_has_nonfinite(const Recording *run) {
    return result_that_holds(run->graph, run, true) || result_that_holds(run->graph, run, false);
}

/* The target's own values count where it shows them, and the reference goes on from those. */
static const Value *result_of_node_that_holds(Ref *ref, const Node *node, const Recording *run,
                                              bool wants_nan, Diag *d) {
    VEC_EACH(result, node->results) {
        Tensor *shown = run->values[(*result)->id].tensor;
        if (dtype_is_integral((*result)->dtype) || (node->input && node->input->is_implicit))
            continue;
        Tensor *tensor = shown ? tensor_share(shown) : ref_read(ref, *result, d);
        bool is_found = holds(tensor, wants_nan);
        tensor_release(tensor);
        if (is_found)
            return *result;
        if (shown && !node->input && !value_is_view(*result) && tensor_has_type_of(shown, *result))
            ref_adopt(ref, *result, shown, true, d);
    }
    return NULL;
}

bool remark_on_nonfinite(Host *host, const Recording *run, const Recording *truth, Diff *diff,
                         Diag *d) {
    const Graph *graph = run->graph;
    const Value *result = result_that_holds(graph, run, true);
    diff->is_nan = result != NULL;
    if (!result && !(result = result_that_holds(graph, run, false)))
        return true;
    Arena scratch = {0};
    bool *wanted = ARENA_NEW(&scratch, bool, graph->values.count);
    VEC_EACH(value, graph->values) /* with the writes to it */
        wanted[(*value)->id] =
            *value == result || ((*value)->root == result->root && (*value)->node->op->functional);
    Ref *ref =
        ref_begin(graph, &(RefOptions){wanted, true, .opaque = &host->opaque, .draws = run->draws});
    const Node *node;
    Diag own = {0}; /* on a target's wrong draws or sizes, the reference may stop early */
    while (!diff->nonfinite && ref_step(ref, &node, &own))
        diff->nonfinite = result_of_node_that_holds(ref, node, run, diff->is_nan, &own);
    diff->nonfinite = diff->nonfinite ? diff->nonfinite : result;
    diff->is_nonfinite_in_truth = result_that_holds(graph, truth, diff->is_nan) != NULL;
    const char *kernel = run->values[diff->nonfinite->id].kernel;
    diff->nonfinite_kernel = kernel ? mem_strdup(kernel) : NULL;
    ref_end(ref);
    arena_release(&scratch);
    return interrupt_check(d);
}

bool remark_on_variation(Host *host, Graph *graph, const Assessment *a, int repeats, Diff *diff,
                         Diag *d) {
    bool varies = a->run.steadiness == VARIES, ok = true;
    repeats -= a->run.steadiness != NOT_REPEATED;
    for (int i = 0; ok && !varies && i < repeats && !target_is_reference(a->target); i++) {
        Recording again;
        ok = target_run(host, a->target, graph, &(Request){.captures = true}, &again, d);
        varies = ok && (again.crash.kind != NO_CRASH || !recording_same_results(&a->run, &again));
        recording_free(&again);
    }
    diff->varying = varies ? a->target->name : diff->varying;
    return ok;
}
