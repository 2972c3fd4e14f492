#include "io/message.h"

#include "base/map.h"
#include "io/formats.h"
#include "ir/analysis.h"
#include <string.h>

Graph *message_graph(Host *host, const Reply *message, const char *program, Diag *d) {
    int first = (int)json_integer_at(message->header, "first_of_graph");
    LoadOptions options = {.lent = message->tensors + first, .lent_count = message->count - first};
    ScopedArena arena = {0};
    const json_t *ways = json_object_get(message->header, "path");
    int *path = ARENA_NEW(&arena, int, json_array_size(ways));
    for (options.path = path; options.path_length < (int)json_array_size(ways);
         options.path_length++)
        *path++ = (int)json_integer_value(json_array_get(ways, (size_t)options.path_length));
    const char *file = message->tensors ? reply_text(message, "graph") : NULL;
    return file ? load_scratch_graph(host, file, program, &options, d) : NULL;
}

/* A recording holds the whole storage of an input that has changed. */
static Tensor *with_new_contents(const Value *input, const Tensor *before, const Tensor *contents,
                                 Diag *d) {
    if (!tensor_fetch(before, d) || !tensor_fetch(contents, d))
        return NULL;
    Tensor *storage = tensor_new(before->dtype, before->rank, before->shape, d);
    Layout layout = value_layout(input);
    if (storage) {
        memcpy(storage->bytes, before->bytes, tensor_byte_count(before));
        tensor_scatter(storage, &layout, contents);
    }
    return storage;
}

/* The program lends that storage itself where it can, and else the elements of the input. */
static bool add_final(Recording *run, const json_t *label, Tensor *now, Diag *d) {
    const Value *input = graph_find(run->graph, json_text_at(label, "input"));
    bool is_whole = json_flag_at(label, "is_whole");
    if (!input || !tensor_has_type_of(now, is_whole ? input->root : input))
        return diag_fail_as(d, FAIL_UNAVAILABLE, "the call changes the shape of an input");
    Tensor **final = &run->finals[input->root->id], *old = *final;
    *final = is_whole ? tensor_share(now)
                      : with_new_contents(input, old ? old : input->root->node->input->data.tensor,
                                          now, d);
    if (!old && !run->stray.has_happened)
        run->stray = (StrayWrite){true, input->root->id, -1};
    tensor_release(old);
    return *final != NULL;
}

static bool add_finals(const Reply *message, int first, Recording *run, Diag *d) {
    const Graph *graph = run->graph;
    const bool *is_mutated = graph_mutated_inputs(graph, &run->arena);
    for (int id = 0; id < graph->values.count; id++)
        if (is_mutated[id] && !run->omits_finals)
            run->finals[id] = tensor_share(graph->values.items[id]->node->input->data.tensor);
    size_t place;
    json_t *label;
    json_array_foreach(json_object_get(message->header, "changed"), place, label) {
        if (!add_final(run, label, message->tensors[first + (int)place], d))
            return false;
    }
    return true;
}

/* The program knows its values by name, and a recording knows them by id. */
static void number_labels(const Reply *message, const Graph *graph) {
    Arena arena = {0};
    Map values = {0};
    VEC_EACH(value, graph->values)
        if ((*value)->name)
            map_put(&values, &arena, (*value)->name, *value);
    size_t place;
    json_t *label;
    json_array_foreach(json_object_get(message->header, "tensors"), place, label) {
        const char *name = json_text_at(label, "value"), *owner = json_text_at(label, "owner");
        const Value *value = name || owner ? map_get(&values, name ? name : owner) : NULL;
        if (value)
            json_object_set_new(label, name ? "value" : "owner",
                                json_integer(name ? value->id : value->root->id));
    }
    arena_release(&arena);
}

bool message_recording(const Reply *message, Graph *graph, Recording *run, Diag *d) {
    Reply labelled = *message;
    labelled.count = (int)json_array_size(json_object_get(message->header, "tensors"));
    number_labels(message, graph);
    if (!reply_to_recording(&labelled, graph, run, d))
        return false;
    run->graph = graph;
    run->is_live = true;
    run->omits_finals = !json_is_array(json_object_get(message->header, "changed"));
    return add_finals(message, labelled.count, run, d);
}
