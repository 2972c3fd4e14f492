#include "target/python/job.h"

#include "ir/original.h"
#include "target/changes.h"
#include <string.h>

static const double seconds_for_an_op = 0.25; /* that a compile gets, besides the usual timeout */

static json_t *switch_as_json(const Switch *off) {
    if (!off)
        return json_null();
    json_t *parts = json_array();
    for (int i = 0; i < off->count; i++)
        json_array_append_new(parts, json_string(off->parts[i]));
    return json_pack("{s:s, s:o}", "layer", off->layer, "parts", parts);
}

json_t *job_header(const Target *target, const char *name) {
    return json_pack("{s:s, s:o, s:o}", "job", name, "adapter", json_string_nocheck(target->name),
                     "switch", switch_as_json(target->switched_off));
}

double job_seconds_for(const Host *host, const Graph *graph) {
    return host->timeout + (host->has_own_timeout ? 0 : graph->nodes.count * seconds_for_an_op);
}

void job_expect(Job *job, const char *label, int number) {
    json_array_append_new(json_object_get(job->header, "results"),
                          json_pack("{s:i}", label, number));
}

void job_name_value(Job *job, const char *name, const Value *source) {
    json_t *ids = json_object_get(job->header, "value_ids");
    if (!json_object_get(ids, name))
        json_object_set_new_nocheck(ids, name, json_array());
    json_array_append_new(json_object_get(ids, name), json_integer(source->id));
}

const bool *job_comparable_values(Job *job) {
    const Graph *graph = job->graph;
    bool *is_used = ARENA_NEW(&job->arena, bool, graph->values.count);
    VEC_EACH(node, graph->nodes) {
        is_used[node_result(*node)->id] = true;
        VEC_EACH(operand, (*node)->operands)
            is_used[(*operand)->id] = true;
    }
    VEC_EACH(output, graph->outputs)
        if (*output)
            is_used[(*output)->id] = true;
    return is_used;
}

/* The form is asked for each time, since a user's file may be edited at the prompt. */
static bool add_graph(Host *host, Job *job, bool is_judged, Diag *d) {
    Reply wish;
    bool ok = bridge_ask(host, job_header(job->target, "load"), "loading a compiler", &wish, d);
    const char *form = reply_text(&wish, "form"), *language = reply_text(&wish, "language");
    const char *own = graph_language(job->graph);
    bool is_own =
        language && own && str_is_listed(arena_printf(&job->arena, " %s ", language), own);
    if (is_own && is_judged && graph_is_random(job->graph))
        job->why_not_original = "it draws random numbers, so tgdb wrote it anew with its own";
    job->has_originals = is_own && !job->why_not_original;
    ok = ok && (job->has_originals           ? job_add_original(host, job, d)
                : str_equal(form, "pytorch") ? job_add_pytorch(host, job, d)
                                             : job_add_portable(host, job, &wish, d));
    reply_free(&wish);
    return ok;
}

bool job_send(Host *host, Job *job, const char *name, json_t *extra, Diag *d) {
    job->header = job_header(job->target, name);
    json_object_update_new(job->header, json_pack("{s:[], s:{}, s:b}", "results", "value_ids",
                                                  "wants_values", job->request.captures));
    json_object_set_new(job->header, "is_probed", json_boolean(job->request.probed));
    json_object_set_new(job->header, "is_one_build", json_boolean(job->graph->is_one_build));
    json_object_set_new(job->header, "changes", changes_as_json(host));
    if (extra)
        json_object_update_new(job->header, extra);
    bool ok = add_graph(host, job, str_equal(name, "run"), d);
    for (int i = 0; i < job->more_count; i++)
        VEC_PUSH(&job->arena, job->data, tensor_share(job->more[i]));
    ok = ok && bridge_call(host, json_incref(job->header), job->data.items, job->data.count,
                           &job->reply, d);
    const json_t *crash = json_object_get(job->reply.header, "crash");
    const char *detail = json_text_at(crash, "detail");
    if (detail && strstr(detail, "CUDA")) /* an error of CUDA's spoils the process for good */
        bridge_restart(host);
    return ok;
}

bool job_ask(Host *host, Job *job, const char *name, json_t *extra, const char *doing, Diag *d) {
    Recording failed = {0};
    return job_send(host, job, name, extra, d) &&
           (!reply_has_crashed(&job->reply, job->graph, &failed) ||
            diag_fail_as(d, FAIL_UNAVAILABLE, "%s crashed while %s: %s\n%s", job->target->name,
                         doing, failed.crash.cause, failed.crash.detail));
}

void job_free(Job *job) {
    VEC_EACH(tensor, job->data)
        tensor_release(*tensor);
    json_decref(job->header);
    reply_free(&job->reply);
    arena_release(&job->arena);
}
