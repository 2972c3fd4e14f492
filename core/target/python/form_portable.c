/* form_portable.c: a graph as nodes without writes, in the ops that the target takes; and as MLIR.
 */
#include "target/python/job.h"

#include "format/mlir/mlir.h"
#include "format/python/graph_json.h"
#include "ir/parameters.h"
#include "ir/region.h"
#include "lower/portable.h"

/* tgdb's definition of a random op draws what the reference does, and no other would. */
static bool *declined_nodes(const Graph *graph, const json_t *choice, bool reads_mlir,
                            Arena *arena) {
    bool *is_declined = ARENA_NEW(arena, bool, graph->nodes.count);
    VEC_EACH(node, graph->nodes)
        is_declined[(*node)->id] =
            !node_gives_just_sizes(*node) &&
            ((*node)->op->flags & OP_RANDOM || (reads_mlir && !mlir_has_op_for(*node)));
    size_t place;
    json_t *id;
    json_array_foreach(json_object_get(choice, "declined"), place, id) {
        if (json_integer_value(id) >= 0 && json_integer_value(id) < graph->nodes.count)
            is_declined[json_integer_value(id)] = true;
    }
    return is_declined;
}

static bool respell_declined(Host *host, Job *job, Lowering *portable, bool reads_mlir, Diag *d) {
    const Graph *graph = portable->graph;
    ValueList parameters = graph_parameters(graph, &job->arena);
    json_t *request = job_header(job->target, "choose");
    json_object_set_new(request, "graph", graph_as_json(graph, &parameters));
    Reply choice;
    bool ok = bridge_ask(host, request, "choosing ops", &choice, d);
    const bool *is_declined = declined_nodes(graph, choice.header, reads_mlir, &job->arena);
    VEC_EACH(node, graph->nodes)
        if (portable->source == job->graph)
            job->is_respelt[(*node)->source->id] |= is_declined[(*node)->id];
    reply_free(&choice);
    return ok && portable_expand(portable, is_declined, d);
}

static bool add_mlir(const Graph *graph, json_t *request, Diag *d) {
    ScopedText text = {0};
    bool ok = mlir_print(&text, graph, MLIR_TO_RUN, d);
    json_object_set_new(request, "mlir", json_string_nocheck(text_str(&text)));
    return ok;
}

/* A strided input has a storage that the user never named. */
static const char *name_for_user(const Graph *source, const Value *storage) {
    VEC_EACH(value, source->values)
        if (storage->node->input->is_implicit && (*value)->root == storage && *value != storage &&
            (*value)->node->input)
            return (*value)->name;
    return storage->name;
}

/* In the order that portable.h gives. */
static void expect_results(Job *job) {
    const Graph *source = job->graph;
    const bool *is_mutated = graph_mutated_inputs(source, &job->arena);
    json_t *written = json_array();
    for (int i = 0; i < source->outputs.count; i++)
        if (source->outputs.items[i])
            job_expect(job, "output", i);
    for (int id = 0; job->request.probed && id < source->values.count; id++)
        if (job->request.probed[id])
            job_expect(job, "value", id);
    VEC_EACH(value, source->values) {
        if (is_mutated[(*value)->id]) {
            job_expect(job, "final", (*value)->id);
            json_array_append_new(written, json_string_nocheck(name_for_user(source, *value)));
        }
    }
    json_object_set_new(job->header, "written", written);
}

/* Views are among them, since here they are ops like any other. */
static void name_values(Job *job, const Lowering *portable) {
    const bool *is_comparable = job_comparable_values(job);
    VEC_EACH(item, job->graph->values) {
        const Value *value = *item, *holder = portable->of_source[value->id];
        if (is_comparable[value->id] && !value->node->input && !value_is_just_a_size(value) &&
            holder && holder->name && holder->dtype == value->dtype)
            job_name_value(job, holder->name, value);
    }
}

static bool add_nodes(const Host *host, Job *job, const Graph *graph, Diag *d) {
    ValueList parameters = graph_parameters(graph, &job->arena);
    VEC_EACH(parameter, parameters) {
        Tensor *data = parameter_data(*parameter, d);
        if (!data)
            return false;
        VEC_PUSH(&job->arena, job->data, data);
    }
    json_object_update_new(job->header,
                           json_pack("{s:o, s:f}", "graph", graph_as_json(graph, &parameters),
                                     "timeout", job_seconds_for(host, graph)));
    return true;
}

static bool add_region(Host *host, Job *job, const Region *region, json_t *regions, Diag *d) {
    ScopedLowering *portable = portable_begin_closed(region->graph, NULL, d);
    if (!portable || !respell_declined(host, job, portable, false, d))
        return false;
    ValueList parameters = graph_parameters(portable->graph, &job->arena);
    json_object_set_new(regions, region->name, graph_as_json(portable->graph, &parameters));
    return true;
}

/* Each comes after those that it uses. */
static bool add_regions(Host *host, Job *job, Diag *d) {
    json_t *regions = json_object();
    json_object_set_new(job->header, "regions", regions);
    RegionList all = graph_regions(job->graph, &job->arena);
    VEC_EACH(region, all)
        if (!add_region(host, job, *region, regions, d))
            return false;
    return true;
}

bool job_add_portable(Host *host, Job *job, const Reply *wish, Diag *d) {
    bool with_mlir = str_equal(reply_text(wish, "form"), "mlir");
    bool keeps_control = json_flag_at(wish->header, "takes_regions") && !with_mlir &&
                         control_can_close(job->graph, job->request.probed);
    job->is_respelt = ARENA_NEW(&job->arena, bool, job->graph->nodes.count);
    ScopedLowering *portable = (keeps_control ? portable_begin_closed : portable_begin)(
        (Graph *)job->graph, job->request.probed, d);
    bool ok = portable && respell_declined(host, job, portable, with_mlir, d) &&
              (!keeps_control || add_regions(host, job, d)) &&
              add_nodes(host, job, portable->graph, d) &&
              (!with_mlir || add_mlir(portable->graph, job->header, d));
    if (ok) {
        expect_results(job);
        name_values(job, portable);
    }
    return ok;
}
