/* edit.c: `edit`, which makes a patch of what the user's editor leaves of a kernel. */
#include "repl/commands/stops.h"
#include "step/json.h"
#include "target/changes.h"

/* NULL after a failure. */
static const char *source_to_edit(Invocation *call, const StageKernel *found) {
    const Stages *stages = &call->session->stepper.stages;
    const char *source = NULL;
    if (stages->lowering)
        source = stages->lowering->program->kernels.items[found - stages->kernels.items]->source;
    else if (json_flag_at(found->details, "can_be_edited"))
        source = found->source;
    if (!source)
        diag_fail(call->diag, "%s is %s, and has no code",
                  word_at(call, 0) ? word_at(call, 0) : found->name,
                  stages->lowering ? "an opaque op" : "a library's call");
    return source;
}

static bool edit_command(Invocation *call) {
    Session *session = call->session;
    const Stages *stages = &session->stepper.stages;
    Target target;
    if (!expect_words(call, !live_is_stopped(session), 1) ||
        !session_prepare_steps(session, call->diag) ||
        !session_compiler(session, session->graph, NULL, &target, call->diag))
        return false;
    if (stages->kernels.count > 0 && !target.kind->runs_patches &&
        !(stages->record && stages->marks_lines))
        return diag_fail_as(
            call->diag, FAIL_UNAVAILABLE,
            "the kernels of %s cannot be edited; those of cpu, cuda and inductor can", target.name);
    const StageKernel *kernel = kernel_named(call, stages, word_at(call, 0));
    const char *source = kernel ? source_to_edit(call, kernel) : NULL;
    if (!source)
        return false;
    json_auto_t *request = json_pack("{s:s, s:o, s:s, s:b}", "name", kernel->name, "source",
                                     json_string_nocheck(source), "target", target.name,
                                     "is_foreign", !stages->lowering);
    json_auto_t *outcome =
        script_call(session_script(session), "tg.commands.edit", NULL, request, call->diag);
    const char *patch = json_text_at(outcome, "patch"), *edited = json_text_at(outcome, "edited");
    if (!patch) {
        text_puts(&call->out, outcome ? "No changes.\n" : "");
        return !call->diag->failure;
    }
    if (edited)
        changes_add_edit(&session->host, patch, json_text_at(request, "name"),
                         json_text_at(request, "source"), edited);
    text_printf(&call->out, "The edit is the rule %s, which `disable` takes back.\n", patch);
    session_print(session, &call->out);
    if (edited && live_has_recording(session))
        return stops_judge_changes(call);
    call->status = command_run_line(session, "diff", call->diag);
    return !call->diag->failure;
}

const Command edit_commands[] = {
    {"edit", NULL, edit_command, CHANGING, AT_PROMPT, KERNELS | NODES, "edit K",
     "open a kernel in $EDITOR, rebuild it and diff again", "edit k3_gelu"},
    {NULL},
};
