#include "target/python/shipment.h"

#include <string.h>

static json_t *switch_as_json(const Switch *off) {
    if (!off)
        return json_null();
    json_t *parts = json_array();
    for (int i = 0; i < off->count; i++)
        json_array_append_new(parts, json_string(off->parts[i]));
    return json_pack("{s:s, s:o}", "layer", off->layer, "parts", parts);
}

json_t *request_for(const Target *target, const char *job) {
    json_t *request =
        json_pack("{s:s, s:o}", "job", job, "switch", switch_as_json(target->switched_off));
    json_object_set_new(
        request, target->kind->is_guest ? "guest" : "device",
        json_string_nocheck(target->kind->is_guest ? target->name : torch_device(target)));
    return request;
}

bool shipment_send(Host *host, Shipment *s, const char *job, json_t *extra, Diag *d) {
    json_t *request = request_for(s->target, job);
    if (extra)
        json_object_update_new(request, extra);
    if (s->target->kind->pack(host, s, request, d))
        return bridge_call(host, request, s->data.items, s->data.count, &s->reply, d);
    json_decref(request);
    return false;
}

const Node *shipment_node_named(const Shipment *s, const char *name) {
    VEC_EACH(node, s->graph->nodes)
        if (str_equal(node_name(*node), name))
            return *node;
    return NULL;
}

/* An error of CUDA's spoils the process for good. */
bool shipment_has_crashed(Host *host, const Shipment *s, Recording *run) {
    const Reply *reply = &s->reply;
    const char *cause = "", *detail = "", *stage = "", *name = "";
    if (!reply->header) {
        run->crash = reply->crash;
    } else if (json_unpack(reply->header, "{s:{s:s, s:s, s:s, s:s}}", "crash", "cause", &cause,
                           "detail", &detail, "stage", &stage, "node", &name) == 0) {
        const Node *node = shipment_node_named(s, name);
        recording_crash(run, node ? node->id : -1, stage, cause, detail);
        run->crash.is_exception = true;
        if (strstr(detail, "CUDA"))
            bridge_restart(host);
    }
    return run->crash.kind != NO_CRASH;
}

bool shipment_ask(Host *host, Shipment *s, const char *job, json_t *extra, const char *doing,
                  Diag *d) {
    Recording failed = {0};
    return shipment_send(host, s, job, extra, d) &&
           (!shipment_has_crashed(host, s, &failed) ||
            diag_fail_as(d, FAIL_UNAVAILABLE, "%s crashed while %s: %s\n%s", s->target->name, doing,
                         failed.crash.cause, failed.crash.detail));
}

void shipment_free(Shipment *s) {
    reply_free(&s->reply);
    lowering_free(s->portable);
    arena_release(&s->arena);
}
