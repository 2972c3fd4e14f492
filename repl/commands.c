#include "repl/commands.h"

#include <ctype.h>
#include <string.h>

enum { ANYWHERE = IN_SHELL | AT_PROMPT, MOVES = AT_PROMPT | REPEATS, DEEPEST_NESTING = 32 };

static const Command commands[] = {
    {"run", "r", run_command, ANYWHERE, TARGETS | FILES, "run [GRAPH] [--on T]",
     "run a graph, print its outputs, and check its expectations", "run model.tg --on cpu"},
    {"lower", NULL, lower_command, ANYWHERE, TARGETS | FILES, "lower [GRAPH] [--on T] [--to PASS]",
     "print a stage of the lowering; by default the kernels", "lower model.tg --on cuda"},
    {"diff", NULL, diff_command, ANYWHERE, TARGETS | FILES, "diff [GRAPH] [--on T] [--against T]",
     "tell a bug from noise, and find where it starts", "diff model.tg --on cuda --against cpu"},
    {"bisect", NULL, bisect_command, ANYWHERE, TARGETS | FILES, "bisect [GRAPH] [--on T]",
     "find the rewrite or the layer that makes a graph fail", "bisect bug.py --on inductor"},
    {"reduce", NULL, reduce_command, ANYWHERE, TARGETS | FILES,
     "reduce [GRAPH] -o OUT [--on T | --test CMD | --script S.lua]", "shrink a failing graph",
     "reduce model.tg --on cpu -o small.tg"},
    {"diagnose", NULL, diagnose_command, ANYWHERE, TARGETS | FILES,
     "diagnose [GRAPH] [--on T] [-o FOLDER]", "diff, reduce and bisect, and write a bug report",
     "diagnose bug.py --on inductor -o report"},
    {"fuzz", NULL, fuzz_command, ANYWHERE, TARGETS,
     "fuzz [--on T] [--seed S] [--count N] [--shard I/N] [-o FOLDER]",
     "judge random graphs, and reduce and group the findings",
     "fuzz --on cpu --count 1000 -o found"},
    {"import", NULL, export_command, ANYWHERE, FILES, "import SOURCE -o G.tg [--graph N] [-- ARGS]",
     "turn a script, a dump or a .pt2 archive into a .tg file", "import bug.py -o bug.tg"},
    {"export", NULL, export_command, ANYWHERE, FILES, "export [GRAPH] -o OUT.py [--on T]",
     "write a repro that needs only PyTorch", "export small.tg -o repro.py"},
    {"lua", NULL, lua_command, ANYWHERE | TAKES_TEXT, FILES, "lua S.lua [ARGS] | lua CODE",
     "run a Lua script, or at the prompt a line of Lua", "lua #tg.current():ops()"},
    {"ops", NULL, ops_command, ANYWHERE, OPS, "ops [NAME]", "list the ops, or one op's overloads",
     "ops sum"},
    {"doctor", NULL, doctor_command, ANYWHERE, 0, "doctor", "say what this machine has and lacks",
     NULL},
    {"help", "h", help_command, ANYWHERE, COMMANDS, "help [COMMAND]",
     "list the commands, or explain one", "help print"},

    {"next", "n", next_command, MOVES, 0, "next [N]", "go to the end of the next pass", NULL},
    {"step", "s", step_command, MOVES, 0, "step [N]", "make the next rewrite", "step 10"},
    {"finish", "f", finish_command, MOVES, 0, "finish", "go to the end of this pass", NULL},
    {"continue", "c", continue_command, MOVES, 0, "continue",
     "go on to a breakpoint, or to the end", NULL},
    {"until", "u", until_command, AT_PROMPT, PASSES, "until PASS", "go to the end of a pass",
     "until fuse"},
    {"goto", NULL, goto_command, AT_PROMPT, 0, "goto N",
     "go to just after rewrite N; 0 is the source", "goto 12"},
    {"reverse-next", "rn", reverse_next_command, MOVES, 0, "reverse-next [N]", "go back a pass",
     NULL},
    {"reverse-step", "rs", reverse_step_command, MOVES, 0, "reverse-step [N]",
     "take back a rewrite", NULL},
    {"reverse-continue", "rc", reverse_continue_command, MOVES, 0, "reverse-continue",
     "go back to a breakpoint, or to the source", NULL},
    {"break", "b", break_command, AT_PROMPT, BREAK_KINDS, "break pass|rule|op|node|kernel NAME",
     "make `continue` stop at such rewrites", "break rule join-kernel"},
    {"delete", "d", delete_command, AT_PROMPT, 0, "delete [N]", "remove a breakpoint, or all",
     NULL},

    {"list", "l", list_command, AT_PROMPT, NODES, "list [NODE]",
     "show the program as it is here, or its lines for one source node", "list softmax"},
    {"changes", NULL, changes_command, AT_PROMPT, 0, "changes",
     "show what this rewrite or pass changed", NULL},
    {"print", "p", print_command, AT_PROMPT | TAKES_TEXT, NODES, "print EXPR [on T]",
     "show a value on a target, even one that was fused away",
     "print amax(abs(y[0, 2:5])) on cuda"},
    {"kernel", "k", kernel_command, AT_PROMPT, KERNELS | NODES, "kernel [K] [ptx]",
     "show generated code: all of it, or a kernel by name, number or node", "kernel 3 ptx"},
    {"backtrace", "bt", backtrace_command, AT_PROMPT, NODES, "backtrace NODE",
     "list the rewrites that a source node has been through", "backtrace gelu"},
    {"info", "i", info_command, AT_PROMPT, TOPICS,
     "info passes|rules|kernels|buffers|breakpoints|workers", "list those", "info kernels"},

    {"load", "file", load_command, AT_PROMPT, FILES, "load FILE [--set n=64]", "load a graph",
     "load model.tg"},
    {"save", NULL, save_command, AT_PROMPT, FILES, "save FILE",
     "write the source graph, with its data", "save copy.tg"},
    {"target", NULL, target_command, AT_PROMPT, TARGETS, "target [T]",
     "choose the target, or list them", "target cuda"},
    {"set", NULL, set_command, AT_PROMPT | TAKES_TEXT, NODES,
     "set NAME=VALUE | set timeout SECONDS",
     "give a size or a scalar another value, or change the timeout", "set n=64"},
    {"disable", NULL, disable_command, AT_PROMPT, RULES, "disable RULE",
     "lower without an optional rule", "disable inline-producer"},
    {"enable", NULL, enable_command, AT_PROMPT, RULES, "enable RULE", "undo `disable`", NULL},
    {"source", NULL, source_command, AT_PROMPT, FILES, "source FILE",
     "run a file of commands, or a .lua script", "source rule.lua"},
    {"quit", "q", quit_command, AT_PROMPT, 0, "quit [STATUS]", "leave; so does Ctrl-D", NULL},
};

const Command *command_at(int index) {
    return index < COUNT_OF(commands) ? &commands[index] : NULL;
}

static void fail_to_find(const char *word, unsigned where, int prefixed, Diag *d) {
    Suggestion suggestion = {.word = word};
    diag_fail(d, prefixed ? "'%s' could be" : "there is no command '%s'", word);
    for (const Command *command = commands; command < commands + COUNT_OF(commands); command++) {
        if (command->flags & where)
            suggestion_offer(&suggestion, command->name);
        if (prefixed && str_starts_with(command->name, word))
            diag_append(d, " %s", command->name);
    }
    if (!prefixed && suggestion.best)
        diag_append(d, "; did you mean '%s'?", suggestion.best);
    else if (!prefixed)
        diag_append(d, "; `help` lists them");
}

const Command *command_find(const char *word, CommandFlag where, Diag *d) {
    const Command *found = NULL;
    int prefixed = 0;
    if (where == AT_PROMPT && str_equal(word, "exit"))
        word = "quit";
    for (const Command *command = commands; command < commands + COUNT_OF(commands); command++) {
        if (command->flags & where && (str_equal(word, command->name) ||
                                       (where == AT_PROMPT && str_equal(word, command->alias))))
            return command;
        if (where == AT_PROMPT && str_starts_with(command->name, word)) {
            found = command;
            prefixed++;
        }
    }
    if (prefixed != 1)
        fail_to_find(word, where, prefixed, d);
    return prefixed == 1 ? found : NULL;
}

bool expect_words(Invocation *call, int least, int most) {
    int count = call->options->words.count;
    if (count > most)
        return diag_fail(call->diag, "'%s' is one word too many; usage: %s", word_at(call, most),
                         call->command->usage);
    return count >= least || diag_fail(call->diag, "usage: %s", call->command->usage);
}

int command_run(Session *session, const Command *command, const Options *options, const char *text,
                Diag *d) {
    Invocation call = {session,  command, options, text, options->json || session->prints_json,
                       .diag = d};
    bool ok = command->run(&call);
    session_print(session, &call.out);
    if (ok && !session->first_status)
        session->first_status = call.status;
    return ok ? call.status : STATUS_CLEAN;
}

/* A timeout given with one command is for that command alone. */
static int run_with_flags(Session *session, const Command *command, const char *text, Arena *arena,
                          Diag *d) {
    Words words = {0};
    Options options;
    double timeout = session->host.timeout;
    bool had_own_timeout = session->host.has_own_timeout;
    bool takes_text = command->flags & TAKES_TEXT;
    if (!takes_text && !words_split(arena, text, &words, d))
        return STATUS_CLEAN;
    int status = options_parse(&options, &words, d) && session_configure(session, &options, d)
                     ? command_run(session, command, &options, text, d)
                     : STATUS_CLEAN;
    if (options.timeout > 0) {
        session->host.timeout = timeout;
        session->host.has_own_timeout = had_own_timeout;
    }
    options_free(&options);
    return status;
}

int command_run_line(Session *session, const char *line, Diag *d) {
    Arena arena = {0};
    line += strspn(line, " \t");
    size_t length = strlen(line), name_length = strcspn(line, " \t\r\n");
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    if (length == 0 || line[0] == '#')
        return STATUS_CLEAN;
    if (session->depth == DEEPEST_NESTING)
        return diag_fail(d, "commands nest more than %d deep", DEEPEST_NESTING);
    const char *text = arena_strndup(&arena, line, length) + name_length;
    const Command *command = command_find(arena_strndup(&arena, line, name_length), AT_PROMPT, d);
    session->depth++;
    int status = command ? run_with_flags(session, command, text + strspn(text, " \t"), &arena, d)
                         : STATUS_CLEAN;
    session->depth--;
    arena_release(&arena);
    return status;
}

int command_obey(Session *session, const char *line) {
    Diag d = {0};
    int status = command_run_line(session, line, &d);
    if (d.failure)
        status = session_report(session, &d, session->prints_json || strstr(line, " --json"));
    if (!session->first_status)
        session->first_status = status;
    return status;
}

/* As in gdb, an error ends the file. */
bool command_run_file(Session *session, const char *path, int *status, Diag *d) {
    if (str_ends_with(path, ".lua"))
        return script_run_file(session_script(session), path, NULL, 0, d);
    Text text = {0};
    char *rest = file_read(path, &text, d) ? text.chars : NULL;
    for (int number = 1; rest && !d->failure && !session->wants_to_quit; number++) {
        int own = command_run_line(session, strsep(&rest, "\n"), d);
        *status = *status ? *status : own;
        if (d->failure)
            diag_prefix(d, "%s:%d: ", path, number);
    }
    text_free(&text);
    return !d->failure;
}
