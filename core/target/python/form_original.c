/* form_original.c: an imported graph as the nodes of its own file. */
#include "target/python/job.h"

#include "format/mlir/mlir.h"
#include "format/python/graph_json.h"
#include "ir/original.h"
#include "ir/parameters.h"

ValueList original_inputs(const Graph *graph, Arena *arena) {
    const bool *is_seen = graph_original_values(graph, arena);
    ValueList inputs = {0};
    VEC_EACH(value, graph->values)
        if (is_seen[(*value)->id] && (*value)->node->input)
            VEC_PUSH(arena, inputs, *value);
    return inputs;
}

/* A value inside a spelling does not exist in the model, and so cannot be probed. */
static ValueList expect_results(Job *job) {
    const Graph *graph = job->graph;
    const bool *is_seen = graph_original_values(graph, &job->arena);
    ValueList results = {0};
    for (int i = 0; i < graph->outputs.count; i++) {
        job_expect(job, "output", i);
        VEC_PUSH(&job->arena, results, graph->outputs.items[i]);
    }
    for (int id = 0; job->request.probed && id < graph->values.count; id++) {
        if (job->request.probed[id] && is_seen[id]) {
            job_expect(job, "value", id);
            VEC_PUSH(&job->arena, results, graph->values.items[id]);
        }
    }
    return results;
}

static bool add_mlir(Job *job, const ValueList *results, Diag *d) {
    ScopedText text = {0};
    bool ok = mlir_print_original(&text, job->graph, MLIR_TO_RUN, &(MlirEdit){results}, d);
    json_object_set_new(job->header, "mlir", json_string_nocheck(text_str(&text)));
    return ok;
}

bool job_add_original(Host *host, Job *job, Diag *d) {
    ValueList inputs = original_inputs(job->graph, &job->arena), results = expect_results(job);
    VEC_EACH(input, inputs) {
        Tensor *data = parameter_data(*input, d);
        if (!data)
            return false;
        VEC_PUSH(&job->arena, job->data, data);
    }
    json_object_update_new(job->header, json_pack("{s:o, s:f}", "graph",
                                                  originals_as_json(job->graph, &inputs, &results),
                                                  "timeout", job_seconds_for(host, job->graph)));
    return !str_equal(graph_language(job->graph), "mlir") || add_mlir(job, &results, d);
}
