#include "target/recording.h"

#include <string.h>

bool value_is_drawn(const Value *value) {
    return value->node->op->flags & OP_RANDOM && value == VEC_LAST(value->node->results);
}

void recording_init(Recording *run, int output_count, int value_count) {
    *run = (Recording){.output_count = output_count, .value_count = value_count};
    run->outputs = ARENA_NEW(&run->arena, Tensor *, output_count);
    run->values = ARENA_NEW(&run->arena, Observation, value_count);
    run->finals = ARENA_NEW(&run->arena, Tensor *, value_count);
}

void recording_free(Recording *run) {
    for (int i = 0; i < run->output_count; i++)
        tensor_release(run->outputs[i]);
    for (int id = 0; id < run->value_count; id++) {
        if (run->is_left_shown)
            run->is_left_shown[id] = run->values[id].tensor != NULL;
        tensor_release(run->values[id].tensor);
        tensor_release(run->finals[id]);
    }
    arena_release(&run->arena);
    *run = (Recording){0};
}

void recording_crash(Recording *run, int node, const char *kernel, const char *cause,
                     const char *detail) {
    Crash *crash = &run->crash;
    *crash = (Crash){CRASHED, node};
    snprintf(crash->cause, sizeof crash->cause, "%s", cause);
    snprintf(crash->kernel, sizeof crash->kernel, "%s", kernel);
    snprintf(crash->detail, sizeof crash->detail, "%s", detail);
}

/* A kernel's number changes with the graph around it, so that is left out. */
void crash_print_signature(Text *out, const Crash *crash) {
    const char *place = crash->kernel;
    size_t digits = place[0] == 'k' ? strspn(place + 1, "0123456789") : 0;
    if (digits > 0 && place[1 + digits] == '_')
        place += digits + 2;
    text_printf(out, "%s%s%s", crash->cause, *place ? " in " : "", place);
}

static bool same_tensors(Tensor *const *a, Tensor *const *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] && b[i] ? !tensor_same_bits(a[i], b[i]) : a[i] != b[i])
            return false;
    return true;
}

bool recording_same_results(const Recording *a, const Recording *b) {
    return same_tensors(a->outputs, b->outputs, a->output_count) &&
           same_tensors(a->finals, b->finals, a->value_count);
}

void recording_send(Wire *wire, const Recording *run) {
    wire_put_int(wire, run->output_count);
    wire_put_int(wire, run->value_count);
    wire_put(wire, &run->crash, sizeof run->crash);
    wire_put(wire, &run->stray, sizeof run->stray);
    wire_put_string(wire, run->rules);
    WIRE_PUT_VEC(wire, run->seconds);
    wire_put(wire, &run->copy_rate, sizeof run->copy_rate);
    for (int i = 0; i < run->output_count; i++)
        tensor_send(wire, run->outputs[i]);
    for (int id = 0; id < run->value_count; id++) {
        tensor_send(wire, run->values[id].tensor);
        wire_put_string(wire, run->values[id].kernel);
        wire_put_int(wire, run->values[id].is_read_as_stored);
        tensor_send(wire, run->finals[id]);
    }
}

bool recording_receive(Wire *wire, Recording *run, Diag *d) {
    int output_count = (int)wire_get_int(wire), value_count = (int)wire_get_int(wire);
    recording_init(run, output_count, value_count);
    wire_get(wire, &run->crash, sizeof run->crash);
    wire_get(wire, &run->stray, sizeof run->stray);
    run->rules = wire_get_string(wire, &run->arena);
    WIRE_GET_VEC(wire, &run->arena, run->seconds);
    wire_get(wire, &run->copy_rate, sizeof run->copy_rate);
    for (int i = 0; i < output_count; i++)
        run->outputs[i] = tensor_receive(wire, d);
    for (int id = 0; id < value_count; id++) {
        run->values[id].tensor = tensor_receive(wire, d);
        run->values[id].kernel = wire_get_string(wire, &run->arena);
        run->values[id].is_read_as_stored = wire_get_int(wire);
        run->finals[id] = tensor_receive(wire, d);
    }
    return !wire->broken;
}
