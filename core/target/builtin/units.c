/* units.c: divides a plan's kernels into files that are built apart.
 *
 * Kernels that differ only in their names and remarks are built once. Which file one goes to
 * follows from its own text, so after a change most files are still in the cache. */
#include "target/builtin/plan.h"

#include "base/hash.h"
#include "base/map.h"
#include <string.h>

/* So many kernels repay the start of a compiler. Optimising takes far longer for each. */
enum { LIGHT_IN_A_UNIT = 16, HEAVY_IN_A_UNIT = 6, MOST_UNITS = 256 };

/* Patches may lean on each other, so they stay together. */
typedef enum { LIGHT, HEAVY, PATCHED, CLASS_COUNT } Class;

typedef struct Function {
    const Kernel *kernel; /* the first with this text */
    uint64_t hash;
    int unit;
} Function;

typedef VEC(Function *) Functions;

/* With symbolic sizes the answer must not depend on their values, or each would need a new build.
 */
static bool is_heavy(const Kernel *kernel) {
    Size points = shape_count(&kernel->space);
    return points.expression || points.value >= LEAST_THREADED_WORK || kernel->vector > 1;
}

static Text bare_text(const Kernel *kernel) {
    Text text = {0};
    size_t name_length = strlen(kernel->name);
    for (const char *c = kernel->source; *c;) {
        size_t plain = strcspn(c + 1, "/k") + 1;
        if (c[0] == '/' && c[1] == '/')
            c += strcspn(c, "\n");
        else if (strncmp(c, kernel->name, name_length) == 0)
            c += name_length;
        else
            text_append(&text, (c += plain) - plain, plain);
    }
    return text;
}

static Function *function_for(const Kernel *kernel, Map *by_text, Functions *class, Arena *arena) {
    ScopedText text = bare_text(kernel);
    Function *function = by_text && !kernel->is_patched ? map_get(by_text, text_str(&text)) : NULL;
    if (!function) {
        function = arena_copy(arena, &(Function){kernel, hash_bytes(text.chars, text.length, 0)}, 1,
                              sizeof *function);
        VEC_PUSH(arena, *class, function);
        if (by_text && !kernel->is_patched)
            map_put(by_text, arena, text_str(&text), function);
    }
    return function;
}

static void add_unit(Plan *plan, Device device, const Functions *class, uint64_t mask,
                     uint64_t bucket) {
    Text source = {0};
    Unit unit = {0};
    VEC_EACH(item, *class) {
        const Kernel *kernel = (*item)->kernel;
        if (((*item)->hash & mask) != bucket)
            continue;
        if (source.length == 0)
            emit_preamble(&source, device, VEC_LAST(*class)->kernel->is_patched);
        text_printf(&source, "\n%s", kernel->source);
        unit.is_heavy |= is_heavy(kernel);
        unit.uses_openmp |= kernel->is_threaded || kernel->vector > 1 || kernel->tile;
        (*item)->unit = plan->units.count;
    }
    unit.source = text_move_to(&source, &plan->arena);
    if (*unit.source)
        VEC_PUSH(&plan->arena, plan->units, unit);
}

/* A small program is one file: the classes of its kernels are not worth a second compiler. */
static void add_units(Plan *plan, Device device, Functions classes[CLASS_COUNT], Arena *arena) {
    if (classes[LIGHT].count + classes[HEAVY].count + classes[PATCHED].count <= LIGHT_IN_A_UNIT) {
        for (Class class = HEAVY; class < CLASS_COUNT; class ++)
            VEC_EACH(function, classes[class])
                VEC_PUSH(arena, classes[LIGHT], *function);
        add_unit(plan, device, &classes[LIGHT], 0, 0);
        return;
    }
    for (Class class = 0; class < CLASS_COUNT; class ++) {
        int share = class == HEAVY || device == DEVICE_CUDA ? HEAVY_IN_A_UNIT : LIGHT_IN_A_UNIT,
            count = 1;
        while (class != PATCHED && count * share < classes[class].count && count < MOST_UNITS)
            count *= 2;
        for (int bucket = 0; bucket < count; bucket++)
            add_unit(plan, device, &classes[class], (uint64_t)count - 1, (uint64_t)bucket);
    }
}

void plan_add_units(Plan *plan, const Lowering *lowering, bool shares) {
    const Program *program = lowering->program;
    ScopedArena arena = {0};
    Map by_text = {0};
    Functions classes[CLASS_COUNT] = {0};
    Function **functions = ARENA_NEW(&arena, Function *, program->kernels.count);
    VEC_EACH(item, program->kernels) {
        const Kernel *kernel = *item;
        Class class = kernel->is_patched ? PATCHED : is_heavy(kernel) ? HEAVY : LIGHT;
        if (kernel->source)
            functions[kernel->id] =
                function_for(kernel, shares ? &by_text : NULL, &classes[class], &arena);
    }
    add_units(plan, lowering->options.device, classes, &arena);
    VEC_EACH(step, plan->steps) {
        const Function *function = functions[step->kernel_id];
        step->unit = function ? function->unit : 0;
        snprintf(step->function, sizeof step->function, "%s",
                 function ? function->kernel->name : "");
    }
}
