/* settings.c: the commands that change the session. */
#include "repl/commands.h"
#include "repl/display/colour.h"
#include "step/json.h"

#include <stdlib.h>
#include <string.h>

static bool load_and_say(Invocation *call, const char *path, const LoadOptions *options) {
    if (!session_load(call->session, path, options, call->diag))
        return false;
    const Graph *graph = call->session->graph;
    int ops = graph_op_count(graph);
    text_printf(&call->out, "Loaded %s: %d op%s, %d output%s.\n", graph->path, ops, plural(ops),
                graph->outputs.count, plural(graph->outputs.count));
    return true;
}

static bool load_command(Invocation *call) {
    LoadOptions options = load_options_of(call->options);
    return expect_words(call, 1, 1) && load_and_say(call, word_at(call, 0), &options);
}

static bool target_command(Invocation *call) {
    Session *session = call->session;
    Target target;
    if (!expect_words(call, 0, 1) ||
        !session_target(session, session->graph, word_at(call, 0), "ref", &target, call->diag))
        return false;
    text_printf(&call->out, "The target is %s.\n", target.name);
    if (word_at(call, 0)) {
        session->target = target;
        session->has_target = true;
    }
    for (int i = 0; !word_at(call, 0) && target_kind_at(i); i++)
        text_printf(&call->out, "  %-9s %s\n", target_kind_at(i)->name, target_kind_at(i)->summary);
    return true;
}

static bool set_timeout(Invocation *call, const char *value) {
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds > 0))
        return diag_fail(call->diag, "the timeout is a number of seconds above 0, not '%s'", value);
    host_set_timeout(&call->session->host, seconds);
    return true;
}

/* Settings give way to a graph's own names. */
static bool is_setting(const Session *session, const char *name) {
    return str_is_listed(" timeout pagination color colour ", name) &&
           !(session->graph && graph_find(session->graph, name));
}

static bool change_setting(Invocation *call, const char *name, const char *value) {
    if (str_equal(name, "timeout"))
        return set_timeout(call, value);
    if (!str_is_listed(" on off ", value))
        return diag_fail(call->diag, "%s is on or off, not '%s'", name, value);
    if (str_equal(name, "pagination"))
        call->session->has_no_pager = str_equal(value, "off");
    else
        colour_switch(str_equal(value, "on"));
    return true;
}

static bool set_command(Invocation *call) {
    Session *session = call->session;
    ScopedArena arena = {0};
    size_t length = strcspn(call->text, " =");
    const char *name = arena_strndup(&arena, call->text, length);
    const char *value = call->text + length + strspn(call->text + length, " =");
    bool ok;
    if (!*name || !*value) {
        ok = expect_words(call, 1, 1);
    } else if (is_setting(session, name)) {
        ok = change_setting(call, name, value);
    } else {
        Words settings = {0};
        LoadOptions options = session->loaded_with;
        for (int i = 0; i < options.setting_count; i++)
            VEC_PUSH(&arena, settings, options.settings[i]);
        VEC_PUSH(&arena, settings, arena_printf(&arena, "%s=%s", name, value));
        options.settings = settings.items;
        options.setting_count = settings.count;
        ok = session_needs_graph(session, call->diag) &&
             (session->graph->path ||
              diag_fail(call->diag, "this graph has no file to be read again")) &&
             load_and_say(call, session->graph->path, &options);
    }
    return ok;
}

static bool source_command(Invocation *call) {
    return expect_words(call, 1, 1) &&
           command_run_file(call->session, word_at(call, 0), &call->status, call->diag);
}

static bool lua_command(Invocation *call) {
    Script *script = session_script(call->session);
    ScopedArena arena = {0};
    Words words = {0};
    if (call->text)
        words_split(&arena, call->text, &words, &(Diag){0});
    VEC_EACH(word, call->options->words)
        VEC_PUSH(&arena, words, *word);
    VEC_EACH(word, call->options->rest)
        VEC_PUSH(&arena, words, *word);
    bool ok;
    if (words.count > 0 && (!call->text || str_ends_with(words.items[0], ".lua")))
        ok = script_run_file(script, words.items[0], words.items + 1, words.count - 1, call->diag);
    else
        ok = call->text && *call->text ? script_run_line(script, call->text, call->diag)
                                       : expect_words(call, 1, 1);
    fflush(stdout);
    return ok;
}

bool defined_command(Invocation *call) {
    ScopedArena arena = {0};
    Words words = {0};
    json_t *list = json_array();
    words_split(&arena, call->text, &words, &(Diag){0});
    VEC_EACH(word, words)
        json_array_append_new(list, json_string_nocheck(*word));
    json_auto_t *request = json_pack("{s:s, s:o, s:o}", "name", call->command->name, "text",
                                     json_string_nocheck(call->text), "words", list);
    json_t *result = script_call(session_script(call->session), "tg.commands.defined", NULL,
                                 request, call->diag);
    call->status = (int)json_integer_at(result, "status");
    fflush(stdout);
    answer(call, result);
    return !call->diag->failure;
}

static bool quit_command(Invocation *call) {
    if (!expect_words(call, 0, 1))
        return false;
    const char *word = word_at(call, 0);
    if (word) {
        char *end;
        long status = strtol(word, &end, 10);
        if (end == word || *end || status < 0 || status > UINT8_MAX)
            return diag_fail(call->diag, "a status is a number from 0 to 255, not '%s'", word);
        call->session->has_exit_status = true;
        call->session->first_status = (int)status;
    }
    call->session->wants_to_quit = true;
    return true;
}

const Command settings_commands[] = {
    {"lua", NULL, lua_command, JOBS, ANYWHERE | TAKES_TEXT, FILES, "lua S.lua [ARGS] | lua CODE",
     "run a Lua script, or at the prompt a line of Lua", "lua #tg.current():ops()"},
    {"load", " file ", load_command, CHANGING, AT_PROMPT, FILES, "load FILE [--set n=64]",
     "load a graph", "load model.tg"},
    {"target", NULL, target_command, CHANGING, AT_PROMPT, TARGETS, "target [T]",
     "choose the target, or list them", "target cuda"},
    {"set", NULL, set_command, CHANGING, AT_PROMPT | TAKES_TEXT, NODES,
     "set NAME=VALUE | set timeout SECONDS | set pagination|color on|off",
     "give a size or a scalar another value, or change a setting", "set n=64"},
    {"source", NULL, source_command, CHANGING, AT_PROMPT, FILES, "source FILE",
     "run a file of commands, or a .lua script", "source rule.lua"},
    {"quit", " q exit ", quit_command, CHANGING, AT_PROMPT, 0, "quit [STATUS]",
     "leave; so does Ctrl-D", "quit 1"},
    {NULL},
};
