/* edit.c: `edit`, which makes a patch of what the user's editor leaves of a kernel. */
#include "repl/commands.h"
#include "step/json.h"

static bool edit_command(Invocation *call) {
    Session *session = call->session;
    Target target;
    if (!expect_words(call, 1, 1) || !session_needs_graph(session, call->diag) ||
        !session_compiler(session, session->graph, NULL, &target, call->diag))
        return false;
    if (!target.kind->runs_patches)
        return diag_fail_as(call->diag, FAIL_UNAVAILABLE,
                            "the kernels of %s cannot be edited; those of cpu and cuda can",
                            target.name);
    const Stages *stages = &session->stepper.stages;
    const StageKernel *found = session_prepare_steps(session, call->diag)
                                   ? stages_find_kernel(stages, word_at(call, 0), call->diag)
                                   : NULL;
    const Kernel *kernel =
        found ? stages->lowering->program->kernels.items[found - stages->kernels.items] : NULL;
    if (!kernel || !kernel->source)
        return diag_fail(call->diag, "%s is an opaque op, and has no code", word_at(call, 0));
    json_auto_t *request = json_pack("{s:s, s:o, s:s}", "name", kernel->name, "source",
                                     json_string_nocheck(kernel->source), "target", target.name);
    json_auto_t *outcome =
        script_call(session_script(session), "tg.commands.edit", NULL, request, call->diag);
    const char *patch = json_text_at(outcome, "patch");
    if (patch) {
        text_printf(&call->out, "The edit is the rule %s, which `disable` takes back.\n", patch);
        session_print(session, &call->out);
        call->status = command_run_line(session, "diff", call->diag);
    } else if (outcome) {
        text_puts(&call->out, "No changes.\n");
    }
    return !call->diag->failure;
}

const Command edit_commands[] = {
    {"edit", NULL, edit_command, CHANGING, AT_PROMPT, KERNELS | NODES, "edit K",
     "open a kernel in $EDITOR, rebuild it and diff again", "edit k3_gelu"},
    {NULL},
};
