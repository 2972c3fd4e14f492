#include "emit/emit.h"

#include "emit/writer.h"

static const char cpu_text[] = {
#include "core/emit/runtime/cpu.h.inc"
    0};
static const char cuda_text[] = {
#include "core/emit/runtime/cuda.cu.inc"
    0};
static const char common_text[] = {
#include "core/emit/runtime/common.h.inc"
    0};

static const Rule emit_kernel = {"emit-kernel", true, "writes a kernel as C or CUDA"};

static bool apply_patch(Lowering *lowering, const UserRule *patch, Kernel *kernel) {
    const Hooks *hooks = lowering->options.hooks;
    ScopedText edited = {0};
    bool ok = hooks->patch(hooks->context, patch, lowering, kernel, &edited, lowering->diag);
    if (ok && edited.chars && !str_equal(edited.chars, kernel->source)) {
        lowering_decide(lowering, &patch->rule, kernel->name, VEC_LAST(kernel->sources));
        text_puts(&edited, str_ends_with(edited.chars, "\n") ? "" : "\n");
        kernel->source = arena_strdup(&lowering->arena, edited.chars);
        kernel->is_patched = true;
    }
    return ok ||
           diag_prefix(lowering->diag, "patch '%s' failed on %s: ", patch->rule.name, kernel->name);
}

static bool run(Lowering *lowering) {
    const Hooks *hooks = lowering->options.hooks;
    VEC_EACH(item, lowering->program->kernels) {
        Kernel *kernel = *item;
        if (!kernel->nest ||
            !lowering_decide(lowering, &emit_kernel, kernel->name, VEC_LAST(kernel->sources)))
            continue;
        write_kernel(lowering->program, kernel, lowering->options.device);
        for (int i = 0; hooks && i < hooks->rules.count; i++) {
            const UserRule *patch = &hooks->rules.items[i];
            if (patch->pass == PASS_EMIT &&
                lowering_allows(lowering, &patch->rule, VEC_LAST(kernel->sources)) &&
                !apply_patch(lowering, patch, kernel))
                return false;
        }
    }
    return true;
}

static const Rule *rule_at(int index) {
    return index == 0 ? &emit_kernel : NULL;
}

const PassInfo *pipeline_pass(Pass pass) {
    static const PassInfo emit_pass = {run, rule_at, "writes each kernel as C or CUDA"};
    return pass == PASS_EMIT ? &emit_pass : pass_info(pass);
}

Lowering *pipeline_run(Graph *source, const LowerOptions *options, Diag *d) {
    Whereabouts outer = lowering_now; /* a user's rule may lower another graph */
    Lowering *lowering = lowering_new(source, options);
    bool ok = lowering_run(lowering, d);
    if (ok && options->last_pass == PASS_EMIT) {
        lowering_begin_pass(lowering, PASS_EMIT);
        ok = run(lowering);
    }
    lowering_now = outer;
    if (ok)
        return lowering;
    lowering_free(lowering);
    return NULL;
}

void emit_preamble(Text *out, Device device, bool has_patches) {
    if (device == DEVICE_CPU && has_patches)
        text_puts(out, "#include <math.h>\n"); /* a patch may use any of it */
    text_printf(out, "%s\n%s", device == DEVICE_CUDA ? cuda_text : cpu_text, common_text);
}

void emit_file(Text *out, const Lowering *lowering, const Kernel *only) {
    emit_preamble(out, lowering->options.device, false);
    VEC_EACH(kernel, lowering->program->kernels)
        if ((*kernel)->source && (!only || only == *kernel))
            text_printf(out, "\n%s", (*kernel)->source);
}
