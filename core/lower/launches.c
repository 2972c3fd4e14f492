/* launches.c: the order in which kernels run and the buffers that they get, and users' patches to
 * those. A patch comes after the verifier, since it may be meant to be wrong. */
#include "lower/program.h"

static BufferList copy_list(Arena *arena, const BufferList *list) {
    return (BufferList){arena_copy(arena, list->items, (size_t)list->count, sizeof(int)),
                        list->count, list->count};
}

void program_list_launches(Program *program) {
    VEC_EACH(kernel, program->kernels)
        VEC_PUSH(program->arena, program->launches,
                 (Launch){*kernel, copy_list(program->arena, &(*kernel)->reads),
                          copy_list(program->arena, &(*kernel)->writes)});
}

/* A kernel's indices are made for its own buffers, so another must be of the same kind. */
static bool check_arguments(const Program *program, const Launch *launch, const BufferList *given,
                            const BufferList *own, Diag *d) {
    if (given->count != own->count)
        return diag_fail(d, "%s takes %d such buffer%s, not %d", launch->kernel->name, own->count,
                         plural(own->count), given->count);
    for (int i = 0; i < own->count; i++) {
        const Value *wanted = program->buffers.items[own->items[i]].value;
        const Value *other = program->buffers.items[given->items[i]].value;
        if (wanted->dtype != other->dtype || value_count(wanted).value != value_count(other).value)
            return diag_fail(d, "%s cannot take '%s' for '%s': the dtype or the size differs",
                             launch->kernel->name, value_name(other), value_name(wanted));
    }
    return true;
}

static bool same_list(const BufferList *a, const BufferList *b) {
    for (int i = 0; i < a->count; i++)
        if (a->items[i] != b->items[i])
            return false;
    return true;
}

bool launch_same(const Launch *a, const Launch *b) {
    return a->kernel == b->kernel && same_list(&a->reads, &b->reads) &&
           same_list(&a->writes, &b->writes);
}

/* The kernel that the first change is about, or NULL when there is no change. */
static const Kernel *first_changed(const Program *program, const PlanEdit *edit) {
    for (int id = 0; id < program->buffers.count; id++) {
        const Buffer *buffer = &program->buffers.items[id];
        int user = buffer->first_writer >= 0 ? buffer->first_writer : buffer->last_reader;
        if (buffer->slot != edit->slots[id] && user >= 0)
            return program->kernels.items[user];
    }
    for (int i = 0; i < program->launches.count && i < edit->launches.count; i++) {
        const Launch *old = &program->launches.items[i];
        if (!launch_same(old, &edit->launches.items[i]))
            return old->kernel;
    }
    if (program->launches.count > edit->launches.count)
        return program->launches.items[edit->launches.count].kernel;
    return program->launches.count < edit->launches.count
               ? edit->launches.items[program->launches.count].kernel
               : NULL;
}

static bool apply_patch(Lowering *lowering, const UserRule *patch) {
    const Hooks *hooks = lowering->options.hooks;
    Program *program = lowering->program;
    PlanEdit edit = {0};
    if (!hooks->patch_plan(hooks->context, patch, lowering, &edit, lowering->diag) || !edit.slots)
        return !lowering->diag->failure;
    VEC_EACH(launch, edit.launches)
        if (!check_arguments(program, launch, &launch->reads, &launch->kernel->reads,
                             lowering->diag) ||
            !check_arguments(program, launch, &launch->writes, &launch->kernel->writes,
                             lowering->diag))
            return false;
    const Kernel *changed = first_changed(program, &edit);
    if (!changed ||
        !lowering_decide(lowering, &patch->rule, changed->name, VEC_LAST(changed->sources)))
        return true;
    for (int id = 0; id < program->buffers.count; id++)
        program->buffers.items[id].slot = edit.slots[id];
    program->launches = edit.launches;
    return true;
}

bool program_patch_plan(Lowering *lowering) {
    const Hooks *hooks = lowering->options.hooks;
    for (int i = 0; hooks && i < hooks->rules.count; i++) {
        const UserRule *patch = &hooks->rules.items[i];
        if (patch->pass == PASS_BUFFERS && !apply_patch(lowering, patch))
            return diag_prefix(lowering->diag, "patch '%s' failed: ", patch->rule.name);
    }
    return true;
}
