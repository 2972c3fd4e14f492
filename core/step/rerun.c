#include "step/rerun.h"

#include "target/python/bridge.h"
#include <stdlib.h>

static const char check_text[] = {
#include "core/format/python/excerpt_check.py.inc"
    0};
static const char cutter_line[] = "import sys; sys.path[0] = sys.argv[1]; "
                                  "import tgdb.torch.excerpt.cut as cut; cut.main(*sys.argv[1:])";

static const char without_caches[] = "torch._inductor.config.fx_graph_cache = False\n"
                                     "torch._functorch.config.enable_autograd_cache = False";

static json_t *excerpt_request(const Host *host, const Ruling *ruling) {
    const Case *failing = ruling->worst;
    bool has_halves = failing->graph && graph_has_halves(failing->graph);
    bool is_full = failing->graph && !has_halves &&
                   json_number_value(json_object_get(failing->message, "product_error")) == 0;
    return json_pack("{s:s, s:O?, s:O?, s:O?, s:o, s:b, s:b, s:f}", "check", check_text, "program",
                     json_object_get(failing->saved, "program"), "process", ruling->process, "site",
                     json_object_get(failing->message, "site"), "cause",
                     json_text(failing->diff.verdict == CRASH ? failing->diff.crash.cause : NULL),
                     "has_halves", has_halves, "has_only_full_precision", is_full, "timeout",
                     bridge_timeout(host));
}

/* Not in the bridge's worker, which has the user's passes loaded already, and cannot be forked. */
static json_t *run_cutter(Host *host, char *folder, char *request, Arena *arena, Diag *d) {
    char *argv[] = {(char *)bridge_python(host), "-c", (char *)cutter_line, folder, request, NULL};
    Text printed = {0};
    int status = 0;
    json_t *excerpt = NULL;
    /* The repro will not have the user's other files. */
    if (program_run_with(argv, (char *[]){"PYTHONPATH=", NULL}, 0, &printed, &status, d))
        excerpt = json_load_file(arena_printf(arena, "%s/excerpt.json", folder), 0, NULL);
    if (!excerpt && !d->failure) {
        host_note(host, "cutting the program down has failed: %s", text_str(&printed));
        excerpt = json_pack("{s:s}", "check", "No repro could be made of the program's code.");
    }
    text_free(&printed);
    return excerpt;
}

json_t *rerun_for_excerpt(Host *host, const Ruling *ruling, Diag *d) {
    Arena arena = {0};
    if (!ruling->worst->options.on.kind->takes_switches)
        return json_pack("{s:s}", "check",
                         "The failure does not show when its graph is compiled again.");
    host_note(host, "no graph shows the failure, so parts of the program are run again, in a "
                    "scratch folder, to make a repro of its own code");
    char *folder = file_make_scratch(&arena, d);
    json_t *request = excerpt_request(host, ruling), *excerpt = NULL;
    char *text = json_dumps(request, 0);
    if (folder && observer_write_package(folder, d))
        excerpt = run_cutter(host, folder, text, &arena, d);
    if (folder)
        file_remove_tree(folder);
    free(text);
    json_decref(request);
    arena_release(&arena);
    return excerpt;
}

typedef struct Rerun {
    const ProgramOptions *options;
    const Ruling *first;
} Rerun;

/* Another finding has ended the run before the failing call was judged. */
static Trial trial_of(const Ruling *first, const Ruling *again) {
    if (!ruling_has_finding(again))
        return again->checked.calls >= first->checked.calls &&
                       again->unchecked.count <= first->unchecked.count
                   ? TRIAL_PASSES
                   : TRIAL_CANNOT_RUN;
    const Case *wanted = first->worst, *found = again->worst;
    return wanted->diff.verdict == found->diff.verdict && wanted->site.call == found->site.call &&
                   str_equal(wanted->site.function, found->site.function)
               ? TRIAL_FAILS
               : TRIAL_CANNOT_RUN;
}

/* `setting` is Python, which runs without the compile caches. NULL leaves the program as it is. */
static Trial run_with(Bisection *b, const char *setting) {
    const Rerun *rerun = b->program;
    ProgramOptions options = *rerun->options;
    options.command.is_muted = true;
    options.command.settings = json_copy(options.command.settings);
    json_object_set_new(options.command.settings, "switch", json_text(setting));
    options.most_calls = rerun->first->checked.calls;
    options.keeps_going = options.saves = false;
    Ruling again = {rerun->first->is_strict};
    Trial trial = program_judge(b->host, &options, &again, &(Diag){0})
                      ? trial_of(rerun->first, &again)
                      : TRIAL_CANNOT_RUN;
    ruling_free(&again);
    json_decref(options.command.settings);
    return trial;
}

/* Without Dynamo there is no call to judge. The first run has held it against the uncompiled
 * function, and would have named it. */
static Trial try_program(Bisection *b, const Target *target) {
    if (str_equal(target->switched_off->layer, "dynamo"))
        return TRIAL_CANNOT_RUN;
    Text setting = {0};
    Trial trial =
        target->kind->spell_switch(b->host, target, target->switched_off, &setting, &(Diag){0})
            ? run_with(b, text_str(&setting))
            : TRIAL_CANNOT_RUN;
    text_free(&setting);
    return trial;
}

/* Every trial runs without the caches, so any switch would seem to cure a failure that needs them.
 * True if it has blamed them, or has found that no trial can tell anything. */
static bool is_gone_without_switch(Bisection *b) {
    b->trials++;
    if (run_with(b, without_caches) != TRIAL_PASSES)
        return false;
    b->trials++;
    if (run_with(b, NULL) == TRIAL_FAILS) {
        VEC_PUSH(&b->arena, b->culprits, (Culprit){"compile cache", .source = b->diff->node});
        b->setting = without_caches;
    } else {
        text_puts(&b->note, "the program does not fail in the same way when it is run again");
    }
    return true;
}

bool rerun_to_bisect(Host *host, const ProgramOptions *options, const Ruling *ruling, Bisection *b,
                     Diag *d) {
    const Case *failing = ruling->worst;
    Diff whole = failing->diff;
    whole.kernel_alone = NULL; /* a trial cannot run a kernel alone */
    *b = (Bisection){.host = host,
                     .options = failing->options,
                     .diff = &failing->diff,
                     .trials = 1,
                     .try_program = try_program};
    const char *layer =
        failing->layer ? failing->layer : json_text_at(failing->saved, "layer_without_replay");
    if (layer) {
        VEC_PUSH(&b->arena, b->culprits,
                 (Culprit){layer, failing->diff.users_rule, .source = whole.node,
                           .place = json_text_at(failing->message, "place")});
        return true;
    }
    Graph *graph = failing->replay ? failing->replay : failing->graph;
    if (!b->options.on.kind->takes_switches) {
        text_puts(&b->note,
                  "no graph shows it, and the compiler has no layers to switch off in a program");
        return true;
    }
    host_note(host, "no graph shows the failure, so bisection runs the program again for each "
                    "trial, up to the failing call");
    b->graph = graph ? graph_share(graph) : graph_new();
    b->program = &(Rerun){options, ruling};
    b->diff = &whole;
    bool ok = is_gone_without_switch(b) ? interrupt_check(d) : bisect_layers(b, d);
    graph_release(b->graph);
    b->graph = NULL;
    b->program = NULL;
    b->diff = &failing->diff;
    return ok;
}
