#include "ref/engine.h"

#include <inttypes.h>
#include <stdlib.h>

static Memory take_spare(Engine *engine, int place) {
    Memory taken = engine->spare[place];
    engine->spare_count--;
    memmove(&engine->spare[place], &engine->spare[place + 1],
            (size_t)(engine->spare_count - place) * sizeof(Memory));
    return taken;
}

static void free_spare(Engine *engine, size_t bytes) {
    for (size_t freed = 0; freed < bytes && engine->spare_count > 0;) {
        Memory oldest = take_spare(engine, 0);
        engine->kind->release(engine, oldest.start);
        freed += oldest.bytes;
    }
}

static int fitting_spare(const Engine *engine, size_t bytes) {
    int best = -1;
    for (int i = 0; i < engine->spare_count; i++) {
        size_t own = engine->spare[i].bytes;
        if (own >= bytes && own / 2 <= bytes && (best < 0 || own <= engine->spare[best].bytes))
            best = i;
    }
    return best;
}

static void trim_spare(Engine *engine, size_t wanted) {
    size_t held = 0, most = wanted > engine->kind->most_spare ? wanted : engine->kind->most_spare;
    for (int i = 0; i < engine->spare_count; i++)
        held += engine->spare[i].bytes;
    free_spare(engine, held > most ? held - most : 0);
}

static char *allocate_anew(Engine *engine, size_t bytes, Diag *d) {
    trim_spare(engine, bytes);
    char *start = engine->kind->allocate(engine, bytes, d);
    if (start || d->failure || !engine->kind->is_remote)
        return start;
    free_spare(engine, SIZE_MAX);
    start = engine->kind->allocate(engine, bytes, d);
    engine->has_failed |= !start;
    if (!start)
        diag_fail_as(d, FAIL_UNAVAILABLE, "the GPU has too little free memory");
    return start;
}

Memory engine_allocate(Engine *engine, int64_t count, size_t size, Diag *d) {
    const size_t least = 512;
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    bytes = engine->kind->is_remote && bytes < least ? least : bytes;
    int place = fitting_spare(engine, bytes);
    if (place >= 0)
        return take_spare(engine, place);
    Memory memory = {allocate_anew(engine, bytes, d), bytes};
    if (!memory.start && !d->failure)
        diag_fail(d, "not enough memory for the reference to hold %" PRId64 " elements", count);
    return memory;
}

void engine_release(Engine *engine, Memory *memory) {
    if (memory->start && memory->bytes < engine->kind->least_reused) {
        engine->kind->release(engine, memory->start);
    } else if (memory->start) {
        free_spare(engine, engine->spare_count == MOST_SPARE);
        engine->spare[engine->spare_count++] = *memory;
    }
    *memory = (Memory){0};
}

void engine_run(Engine *engine, Job job) {
    if (job.items > 0)
        engine->kind->run(engine, &job);
}

void engine_end(Engine *engine) {
    free_spare(engine, SIZE_MAX);
    if (engine->kind->end)
        engine->kind->end(engine);
    free(engine);
}
