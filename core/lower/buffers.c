/* buffers.c: lets a new buffer take over the memory of an equally large one that is dead. */
#include "base/map.h"
#include "lower/program.h"

static const Rule reuse = {"reuse-buffer", false, "puts a buffer in the memory of a dead one"};

typedef struct FreeSlot {
    int slot;
    struct FreeSlot *next;
} FreeSlot;

typedef struct Pool {
    Arena arena;
    Map by_bytes;
} Pool;

static void take_slot(Lowering *lowering, Pool *pool, Buffer *buffer) {
    int64_t bytes = buffer_bytes(buffer);
    FreeSlot *free_slot = map_get_bytes(&pool->by_bytes, &bytes, sizeof bytes);
    if (free_slot &&
        lowering_decide(lowering, &reuse, value_name(buffer->value), buffer->value->node->source)) {
        buffer->slot = free_slot->slot;
        map_put_bytes(&pool->by_bytes, &pool->arena, &bytes, sizeof bytes, free_slot->next);
    }
}

static void release_dead(Pool *pool, const Program *program, const BufferList *list, int now) {
    VEC_EACH(id, *list) {
        const Buffer *buffer = &program->buffers.items[*id];
        int last_use =
            buffer->last_reader > buffer->last_writer ? buffer->last_reader : buffer->last_writer;
        if (last_use != now || buffer->is_result || buffer->last_writer < 0)
            continue;
        int64_t bytes = buffer_bytes(buffer);
        FreeSlot *free_slot = ARENA_NEW(&pool->arena, FreeSlot, 1);
        *free_slot = (FreeSlot){buffer->slot, map_get_bytes(&pool->by_bytes, &bytes, sizeof bytes)};
        map_put_bytes(&pool->by_bytes, &pool->arena, &bytes, sizeof bytes, free_slot);
    }
}

/* A kernel's own operands are released only after its results have their places. */
static bool run(Lowering *lowering) {
    Program *program = lowering->program;
    Pool pool = {0};
    VEC_EACH(item, program->kernels) {
        const Kernel *kernel = *item;
        VEC_EACH(write, kernel->writes)
            if (program->buffers.items[*write].first_writer == kernel->id)
                take_slot(lowering, &pool, &program->buffers.items[*write]);
        release_dead(&pool, program, &kernel->reads, kernel->id);
        release_dead(&pool, program, &kernel->writes, kernel->id);
    }
    arena_release(&pool.arena);
    return true;
}

static const Rule *rule_at(int index) {
    return index == 0 ? &reuse : NULL;
}

const PassInfo buffers_pass = {run, rule_at, "decides which buffers share memory"};
