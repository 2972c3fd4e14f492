/* check.c: the `check` command. Its search is in scripts/python/tgdb/torch/check/. */
#include "repl/commands/check.h"

#include "base/inputs.h"
#include "io/program.h"
#include "repl/commands.h"
#include "repl/display/display.h"
#include "target/python/bridge.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char python_line[] = "import sys; sys.path[:] = filter(None, sys.path); "
                                  "import tgdb.live.check; tgdb.live.check.main()";

static bool serve(Host *host, CommandLine line, Service *service, Diag *d) {
    ProgramOptions options = {line, .diff = {.skips_localising = true}};
    options.command.settings = json_pack("{s:b}", "is_paused", true);
    service->display = display_ruling;
    bool ok =
        target_find("ref", &options.diff.against, d) && program_serve(host, &options, service, d);
    json_decref(options.command.settings);
    return ok;
}

static void announce(const char *folder) {
    printf("%s\n%s\n", tgdb_version, folder);
    fflush(stdout);
}

void serve_parent(Session *session, Diag *d) {
    Service service = {.announce = announce};
    serve(&session->host, (CommandLine){(const char *const[]){"the program"}, 0}, &service, d);
    fputs(text_str(&service.untold), stderr);
    text_free(&service.untold);
    json_decref(service.result);
}

static json_t *words_as_json(const Words *words) {
    json_t *list = json_array();
    VEC_EACH(word, *words)
        json_array_append_new(list, json_text(*word));
    return list;
}

static bool check_usage(Invocation *call) {
    const Options *o = call->options;
    if (!expect_words(call, 1, 2))
        return false;
    if (o->on && !str_is_listed(" cpu cuda ", o->on))
        return diag_fail(call->diag, "check runs on cpu or cuda, and not on '%s'", o->on);
    if (o->command.count || o->rest.count || o->settings.count || o->calls || o->graph > 0)
        return diag_fail(call->diag, "usage: %s", call->command->usage);
    VEC_EACH(path, o->words) {
        ScopedText text = {0};
        if (!file_read(*path, &text, call->diag))
            return false;
        if (!str_ends_with(*path, ".py"))
            return diag_fail(
                call->diag,
                "check takes Python files that hold a kernel and its reference, and %s "
                "does not end in .py; `tgdb diff` judges a graph",
                *path);
        inputs_add(*path);
    }
    return !o->output || file_check_writable(o->output, call->diag);
}

static char *request_for(const Invocation *call) {
    const Options *o = call->options;
    double timeout = bridge_timeout(&call->session->host);
    json_t *request = json_pack("{s:o, s:s?, s:f, s:i}", "assume", words_as_json(&o->assumptions),
                                "device", o->on, "timeout", timeout < 1e9 ? timeout : 0, "runs",
                                o->runs > 0 ? (int)o->runs : 2);
    json_object_set_new(request, "is_jax", json_boolean(script_uses_jax(word_at(call, 0))));
    char *text = json_dumps(request, JSON_ENSURE_ASCII);
    json_decref(request);
    return text;
}

static bool show_result(Invocation *call, const json_t *result) {
    json_t *json = json_object_get(result, "json");
    const char *test = json_text_at(json, "test"), *text = json_text_at(result, "text");
    if (!json)
        return diag_fail_as(call->diag,
                            json_flag_at(result, "is_of_input") ? FAIL_INPUT : FAIL_UNAVAILABLE,
                            "%s", json_text_at(result, "error"));
    Verdict verdict = 0;
    while (verdict < CRASH && !str_equal(verdict_names[verdict], json_text_at(json, "verdict")))
        verdict++;
    call->status = verdict_status(verdict, call->options->strict);
    if (test && call->options->output &&
        !file_write(call->options->output, test, strlen(test), call->diag))
        return false;
    if (call->wants_json) {
        session_print_json(call->session, json_incref(json));
    } else {
        display_verdict(&call->out, verdict);
        text_printf(&call->out, "%s\n", strchr(text, ' ') + 1);
    }
    return true;
}

static bool check_command(Invocation *call) {
    if (!check_usage(call))
        return false;
    Host *host = &call->session->host;
    char *request = request_for(call);
    const char *words[] = {bridge_python(host), "-c", python_line, request, word_at(call, 0),
                           word_at(call, 1)};
    CommandLine line = {words, COUNT_OF(words) - !word_at(call, 1), .is_tgdbs_own = true};
    Service service = {0};
    bool ok = serve(host, line, &service, call->diag) &&
              (service.result
                   ? show_result(call, service.result)
                   : diag_fail_as(call->diag, FAIL_INTERNAL, "the check ended without a result"));
    free(request);
    json_decref(service.result);
    text_free(&service.untold);
    return ok;
}

const Command check_commands[] = {
    {"check", NULL, check_command, JOBS, IN_SHELL | WRITES_FILE, FILES,
     "check REFERENCE.py [KERNEL.py] [--assume TEXT] [-o TEST.py]",
     "look for inputs that break a kernel of your own",
     "check reference.py kernel.py --assume contiguous"},
    {NULL},
};
