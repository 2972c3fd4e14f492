#include "target/builtin/slots.h"

#include "base/hash.h"
#include <inttypes.h>

typedef struct Slot {
    void *address;           /* NULL while it is not needed */
    size_t bytes;            /* of its largest buffer */
    int input;               /* the buffer that starts it with an input's data, or -1 */
    const Step *last_step;   /* NULL keeps it to the end */
    const PlanView *watched; /* of an input that must keep `hash` */
    uint64_t hash;
} Slot;

static const PlanBuffer *buffer_at(const Slots *slots, int64_t buffer) {
    return &slots->x->plan->buffers.items[buffer];
}

static Slot *slot_of(const Slots *slots, int64_t buffer) {
    return &slots->items[buffer_at(slots, buffer)->slot];
}

static size_t bytes_of(const PlanBuffer *buffer) {
    return (size_t)buffer->count * (size_t)dtypes[buffer->dtype].bytes;
}

void slots_open(Slots *slots, Execution *x, const Backend *backend, const Peer *peer) {
    const Plan *plan = x->plan;
    *slots = (Slots){x, backend, peer};
    slots->items = ARENA_NEW(&slots->arena, Slot, plan->buffers.count);
    for (int id = 0; id < plan->buffers.count; id++)
        slots->items[id].input = -1;
    for (int id = 0; id < plan->buffers.count; id++) {
        Slot *slot = slot_of(slots, id);
        size_t bytes = bytes_of(buffer_at(slots, id));
        slot->bytes = bytes > slot->bytes ? bytes : slot->bytes;
        slot->input = buffer_at(slots, id)->input >= 0 ? id : slot->input;
    }
    VEC_EACH(step, plan->steps)
        for (int i = 0; i < step_buffer_count(step); i++)
            slot_of(slots, step_buffer(plan, step, i))->last_step = step;
    for (int i = 0; i < plan->facts.after.count; i++)
        slot_of(slots, plan->views.items[plan->facts.after.first + i].buffer)->last_step = NULL;
    for (int i = 0; i < plan->facts.inputs.count; i++) {
        const PlanView *view = &plan->views.items[plan->facts.inputs.first + i];
        if (slot_of(slots, view->buffer)->input == view->buffer)
            slot_of(slots, view->buffer)->watched = view;
    }
}

static void release(Slots *slots, Slot *slot) {
    if (slot->address)
        slots->backend->release(slots->x, slot->address, slot->bytes);
    slot->address = NULL;
}

void slots_close(Slots *slots) {
    for (int id = 0; id < slots->x->plan->buffers.count; id++)
        release(slots, &slots->items[id]);
    arena_release(&slots->arena);
}

void *slots_address(const Slots *slots, int64_t buffer) {
    return slot_of(slots, buffer)->address;
}

bool slots_write(Slots *slots, int64_t buffer, Tensor *tensor) {
    bool ok = tensor && (tensor->count == 0 ||
                         slots->backend->upload(slots->x, slots_address(slots, buffer),
                                                tensor->bytes, tensor_byte_count(tensor)));
    tensor_release(tensor);
    return ok;
}

static uint64_t hash_of(const Tensor *tensor) {
    return hash_bytes(tensor->bytes, tensor_byte_count(tensor), 0);
}

static bool provide(Slots *slots, Slot *slot) {
    if (slot->address)
        return true;
    if (!slots->backend->allocate(slots->x, slot->bytes, &slot->address))
        return false;
    if (slot->input < 0)
        return true;
    Tensor *data = slots->peer->input(buffer_at(slots, slot->input)->input, slots->peer->context,
                                      slots->x->diag);
    if (data && slot->watched)
        slot->hash = hash_of(data);
    return slots_write(slots, slot->input, data);
}

Tensor *slots_read(Slots *slots, const PlanView *view) {
    const PlanBuffer *buffer = buffer_at(slots, view->buffer);
    Diag *d = slots->x->diag;
    bool is_whole = view->layout.offset == 0 && layout_is_row_major(&view->layout) &&
                    layout_count(&view->layout) == buffer->count;
    ScopedTensor *whole = is_whole
                              ? tensor_new(buffer->dtype, view->layout.rank, view->layout.shape, d)
                              : tensor_new(buffer->dtype, 1, &buffer->count, d);
    bool ok = whole && provide(slots, slot_of(slots, view->buffer)) &&
              (buffer->count == 0 ||
               slots->backend->download(slots->x, whole->bytes, slots_address(slots, view->buffer),
                                        bytes_of(buffer)));
    return ok ? tensor_gather(whole, &view->layout, d) : NULL;
}

bool slots_before_step(Slots *slots, const Step *step) {
    for (int i = 0; i < step_buffer_count(step); i++)
        if (!provide(slots, slot_of(slots, step_buffer(slots->x->plan, step, i))))
            return false;
    return true;
}

static bool check_input(Slots *slots, const Slot *slot, const Step *step) {
    Recording *run = slots->x->run;
    if (!slot->watched || run->stray.has_happened)
        return true;
    Tensor *now = slots_read(slots, slot->watched);
    if (now && hash_of(now) != slot->hash) {
        run->stray = (StrayWrite){true, slot->watched->id, step->node};
        snprintf(run->stray.kernel, sizeof run->stray.kernel, "%s", step->kernel);
        run->finals[slot->watched->id] = tensor_share(now);
    }
    tensor_release(now);
    return now != NULL;
}

static bool check_margins(Slots *slots, int64_t buffer) {
    const Slot *slot = slot_of(slots, buffer);
    Damage damage = {0};
    if (slots->backend->find_damage &&
        !slots->backend->find_damage(slots->x, slot->address, slot->bytes, &damage))
        return false;
    if (!damage.is_found)
        return true;
    char detail[128];
    const PlanBuffer *damaged = buffer_at(slots, buffer);
    int64_t size = dtypes[damaged->dtype].bytes;
    snprintf(detail, sizeof detail, "at element %" PRId64 " of '%s', which has %" PRId64,
             (damage.offset - (damage.offset < 0 ? size - 1 : 0)) / size, damaged->name,
             damaged->count);
    return execution_crash(slots->x, "a write outside a buffer", detail);
}

bool slots_after_step(Slots *slots, const Step *step) {
    const Plan *plan = slots->x->plan;
    for (int i = 0; i < step_buffer_count(step); i++) {
        int64_t buffer = step_buffer(plan, step, i);
        if (!check_input(slots, slot_of(slots, buffer), step) ||
            (i >= step->reads.count && !check_margins(slots, buffer)))
            return false;
    }
    for (int i = 0; i < step_buffer_count(step); i++) {
        Slot *slot = slot_of(slots, step_buffer(plan, step, i));
        if (slot->last_step == step)
            release(slots, slot);
    }
    return true;
}
