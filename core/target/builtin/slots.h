/* slots.h: the memory of one execution. A slot is taken on first use and released after its last,
 * and watched for writes that the plan does not have. Failures are as for a Backend. */
#pragma once
#include "target/builtin/execute.h"

typedef struct Slots {
    Execution *x;
    const Backend *backend;
    const Peer *peer;
    Arena arena;
    struct Slot *items;
} Slots;

void slots_open(Slots *slots, Execution *x, const Backend *backend, const Peer *peer);
void slots_close(Slots *slots);

bool slots_before_step(Slots *slots, const Step *step);
bool slots_after_step(Slots *slots, const Step *step);
void *slots_address(const Slots *slots, int64_t buffer); /* during a step that has it */

Tensor *slots_read(Slots *slots, const PlanView *view);
bool slots_write(Slots *slots, int64_t buffer, Tensor *tensor); /* releases it; NULL fails */
