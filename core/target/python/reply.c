#include "target/python/reply.h"

#include <stdlib.h>

void message_send(Wire *wire, const json_t *header, Tensor *const *tensors, int count) {
    char *text = json_dumps(header, JSON_COMPACT);
    wire_put_string(wire, text ? text : "{}");
    free(text);
    wire_put_int(wire, count);
    for (int i = 0; i < count; i++)
        tensor_send(wire, tensors[i]);
    wire_flush(wire);
}

bool message_receive(Wire *wire, Reply *reply, Diag *d) {
    ScopedArena arena = {0};
    const char *text = wire_get_string(wire, &arena);
    reply->header = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    int64_t count = wire_get_int(wire);
    wire->broken |= !reply->header || count < 0 || count > INT32_MAX / 8;
    reply->count = wire->broken ? 0 : (int)count;
    reply->tensors = mem_alloc((size_t)reply->count * sizeof(Tensor *));
    for (int i = 0; i < reply->count; i++)
        reply->tensors[i] = tensor_receive(wire, d);
    return !wire->broken;
}

void reply_free(Reply *reply) {
    json_decref(reply->header);
    for (int i = 0; i < reply->count; i++)
        tensor_release(reply->tensors[i]);
    free(reply->tensors);
    *reply = (Reply){0};
}

const char *reply_text(const Reply *reply, const char *key) {
    return json_text_at(reply->header, key);
}

const char *json_copy_text(Arena *arena, const json_t *object, const char *key) {
    return arena_strdup(arena, json_text_at(object, key));
}

bool reply_has_crashed(const Reply *reply, const Graph *graph, Recording *run) {
    const char *cause = "", *detail = "", *stage = "", *name = "";
    if (!reply->header) {
        run->crash = reply->crash;
    } else if (json_unpack(reply->header, "{s:{s:s, s:s, s:s, s:s}}", "crash", "cause", &cause,
                           "detail", &detail, "stage", &stage, "node", &name) == 0) {
        const Node *node = graph_node_named(graph, name);
        recording_crash(run, node ? node->id : -1, stage, cause, detail);
        run->crash.is_exception = true;
    }
    return run->crash.kind != NO_CRASH;
}

/* -1 for anything but an integer from 0 up to `count`. */
static int index_below(const json_t *number, int count) {
    json_int_t index = json_is_integer(number) ? json_integer_value(number) : -1;
    return index >= 0 && index < count ? (int)index : -1;
}

static bool add_output(Recording *run, int place, const json_t *label, Tensor *tensor) {
    const json_t *owner = json_object_get(label, "owner");
    json_int_t id = json_integer_value(owner);
    if (owner && !run->owners)
        run->owners = ARENA_NEW(&run->arena, int, run->output_count);
    if (owner)
        run->owners[place] = (int)id;
    run->outputs[place] = tensor_share(tensor);
    return id >= -run->output_count && (id < 0 || id < run->value_count);
}

static void add_value(Recording *run, Observation *seen, const json_t *label, Tensor *tensor) {
    const char *kernel = json_text_at(label, "kernel");
    if (kernel)
        seen->kernel = arena_strdup(&run->arena, kernel);
    if (!seen->tensor) {
        seen->tensor = tensor_share(tensor);
        seen->is_guessed = json_flag_at(label, "is_guessed");
        seen->has_passed = json_flag_at(label, "has_passed");
        seen->is_read_as_stored = json_flag_at(label, "is_read_as_stored");
    }
}

static bool add_tensor(Recording *run, const json_t *label, Tensor *tensor) {
    int output = index_below(json_object_get(label, "output"), run->output_count),
        value = index_below(json_object_get(label, "value"), run->value_count),
        final = index_below(json_object_get(label, "final"), run->value_count);
    if (output >= 0 && !run->outputs[output])
        return add_output(run, output, label, tensor);
    if (value >= 0) {
        add_value(run, &run->values[value], label, tensor);
        return true;
    }
    if (final < 0 || run->finals[final])
        return false;
    run->finals[final] = tensor_share(tensor);
    if (json_flag_at(label, "is_stray") && !run->stray.has_happened)
        run->stray = (StrayWrite){true, final, -1};
    return true;
}

static void note_draws(const Graph *graph, Recording *run) {
    run->draws = ARENA_NEW(&run->arena, Tensor *, graph->nodes.count);
    VEC_EACH(value, graph->values)
        if (value_is_drawn(*value))
            run->draws[(*value)->node->id] = run->values[(*value)->id].tensor;
}

/* Of values that were not shown, by name. */
static void note_kernels(const json_t *kernels, const Graph *graph, Recording *run) {
    for (int id = 0; json_object_size(kernels) && id < run->value_count; id++) {
        const char *name = graph->values.items[id]->name;
        if (name && !run->values[id].kernel)
            run->values[id].kernel = json_copy_text(&run->arena, kernels, name);
    }
}

static void describe_run(const Reply *reply, const Graph *graph, Recording *run) {
    const json_t *header = reply->header, *varies = json_object_get(header, "varies");
    run->steadiness = json_is_true(varies) ? VARIES : json_is_false(varies) ? STEADY : NOT_REPEATED;
    run->rules = json_copy_text(&run->arena, header, "rules");
    run->wrong_gradient = json_copy_text(&run->arena, header, "wrong_gradient");
    run->product_error = json_number_value(json_object_get(header, "product_error"));
    run->lacks_cudnn = json_flag_at(header, "lacks_cudnn");
    run->flushes_subnormals = json_flag_at(header, "flushes_subnormals");
    run->has_rough_functions = json_flag_at(header, "has_rough_functions");
    note_kernels(json_object_get(header, "kernel_of"), graph, run);
    run->shows_all_stored = json_flag_at(header, "shows_all_stored");
    run->hides_buffers =
        !run->shows_all_stored && json_object_size(json_object_get(header, "kernel_of")) > 0;
    for (int id = 0; id < run->value_count; id++)
        run->values[id].is_read_as_stored |= json_flag_at(header, "is_read_as_stored");
    const char *what;
    json_t *id, *why;
    json_object_foreach(json_object_get(header, "unchecked"), what, why)
        VEC_PUSH(&run->arena, run->unchecked,
                 (Unchecked){arena_strdup(&run->arena, what),
                             arena_strdup(&run->arena, json_string_value(why))});
    size_t place;
    json_array_foreach(json_object_get(header, "nearly_stored"), place, id) {
        if (index_below(id, run->value_count) >= 0)
            run->values[json_integer_value(id)].is_nearly_stored = true;
    }
    if (json_flag_at(header, "has_own_draws") && graph_is_random(graph))
        note_draws(graph, run);
}

bool reply_to_recording(const Reply *reply, const Graph *graph, Recording *run, Diag *d) {
    if (reply_has_crashed(reply, graph, run))
        return true;
    const json_t *labels = json_object_get(reply->header, "tensors");
    recording_init(run, graph->outputs.count, graph->values.count);
    for (int i = 0; i < reply->count; i++)
        if (!add_tensor(run, json_array_get(labels, (size_t)i), reply->tensors[i]))
            return diag_fail(d, "result %d of the run has no place in its graph", i + 1);
    for (int i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] && !run->outputs[i])
            return diag_fail(d, "the run gives nothing for the output '%s'",
                             value_name(graph->outputs.items[i]));
    describe_run(reply, graph, run);
    return true;
}
