#include "target/python/inquiry.h"

#include "target/python/shipment.h"

bool inquire_code(Host *host, const Target *target, Graph *graph, Text *code, Diag *d) {
    Shipment s = {graph, target};
    bool ok = shipment_ask(host, &s, "generated_code", NULL, "generating code", d);
    if (ok)
        text_puts(code, reply_text(&s.reply, "code"));
    shipment_free(&s);
    return ok;
}

static const char *text_of(Arena *arena, const json_t *object, const char *key) {
    return arena_strdup(arena, json_string_value(json_object_get(object, key)));
}

/* By its id or its name. */
static const Node *node_at(const Shipment *s, const json_t *id) {
    const Graph *graph = s->graph;
    if (json_is_string(id))
        return shipment_node_named(s, json_string_value(id));
    json_int_t place = json_is_integer(id) ? json_integer_value(id) : -1;
    return place >= 0 && place < graph->nodes.count ? graph->nodes.items[place] : NULL;
}

/* A pass that runs again later gets a number. */
static void begin_pass(Stages *stages, const char *stage) {
    const char *name = stage;
    for (int i = 0, serial = 1; i < stages->passes.count; i++)
        if (str_equal(stages->passes.items[i], name))
            name = arena_printf(&stages->arena, "%s.%d", stage, ++serial);
    VEC_PUSH(&stages->arena, stages->passes, name);
}

static void add_changes(Stages *stages, const Shipment *s, const json_t *changes) {
    Arena *arena = &stages->arena;
    const char *last = NULL;
    size_t place;
    json_t *change;
    json_array_foreach(changes, place, change) {
        const char *stage = text_of(arena, change, "stage");
        const Node *source = node_at(s, json_object_get(change, "node"));
        if (!str_equal(stage, last))
            begin_pass(stages, stage);
        last = stage;
        VEC_PUSH(arena, stages->log,
                 (Rewrite){(Pass)(stages->passes.count - 1), text_of(arena, change, "rule"),
                           source ? node_name(source) : "the graph", source});
        VEC_PUSH(arena, stages->texts, text_of(arena, change, "text"));
    }
}

static void add_kernel(Stages *stages, const Shipment *s, const json_t *entry) {
    Arena *arena = &stages->arena;
    StageKernel kernel = {text_of(arena, entry, "name"), text_of(arena, entry, "source")};
    size_t place;
    json_t *id;
    json_array_foreach(json_object_get(entry, "nodes"), place, id) {
        if (node_at(s, id))
            VEC_PUSH(arena, kernel.sources, node_at(s, id));
    }
    VEC_PUSH(arena, stages->kernels, kernel);
}

bool inquire_stages(Host *host, const Target *target, Graph *graph, Stages *stages, Diag *d) {
    Shipment s = {graph, target};
    bool ok = shipment_ask(host, &s, "record_stages", NULL, "compiling", d);
    size_t place;
    json_t *entry;
    add_changes(stages, &s, json_object_get(s.reply.header, "changes"));
    json_array_foreach(json_object_get(s.reply.header, "kernels"), place, entry) {
        add_kernel(stages, &s, entry);
    }
    shipment_free(&s);
    return ok &&
           (stages->log.count > 0 ||
            diag_fail_as(d, FAIL_UNAVAILABLE, "%s does not show its passes here", target->name));
}

Tensor *inquire_stage_value(Host *host, const Target *target, Graph *graph, int rewrites,
                            const char *name, Diag *d) {
    Shipment s = {graph, target};
    json_t *which = json_pack("{s:i, s:s}", "rewrites", rewrites, "name", name);
    Tensor *tensor = shipment_ask(host, &s, "stage_value", which, "compiling", d) && s.reply.count
                         ? tensor_share(s.reply.tensors[0])
                         : NULL;
    if (!tensor)
        diag_fail(d, "'%s' is no tensor", name);
    shipment_free(&s);
    return tensor;
}

static Layer layer_of(Arena *arena, const json_t *entry) {
    const json_t *parts = json_object_get(entry, "parts");
    const char **names = ARENA_NEW(arena, const char *, json_array_size(parts) + 1);
    for (size_t i = 0; i < json_array_size(parts); i++)
        names[i] = arena_strdup(arena, json_string_value(json_array_get(parts, i)));
    return (Layer){text_of(arena, entry, "name"), text_of(arena, entry, "parent"), names,
                   (int)json_array_size(parts)};
}

bool inquire_layers(Host *host, const Target *target, Graph *graph, Layers *layers, Diag *d) {
    Shipment s = {graph, target};
    bool ok = shipment_ask(host, &s, "list_layers", NULL, "compiling", d);
    size_t place;
    json_t *entry;
    json_array_foreach(json_object_get(s.reply.header, "layers"), place, entry) {
        VEC_PUSH(layers->arena, *layers, layer_of(layers->arena, entry));
    }
    shipment_free(&s);
    return ok;
}

static bool inquire_text(Host *host, json_t *request, const char *key, Text *out, Diag *d) {
    Reply reply;
    bool ok = bridge_ask(host, request, "describing a compiler", &reply, d);
    if (ok)
        text_puts(out, reply_text(&reply, key));
    reply_free(&reply);
    return ok;
}

bool inquire_setting(Host *host, const Target *target, const Switch *off, Text *setting, Diag *d) {
    Target without = *target;
    without.switched_off = off;
    return inquire_text(host, request_for(&without, "spell_switch"), "setting", setting, d);
}

bool inquire_version(Host *host, const Target *target, Text *found, Diag *d) {
    return inquire_text(host, request_for(target, "describe"), "found", found, d);
}
