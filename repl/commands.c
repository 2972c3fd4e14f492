#include "repl/commands.h"

#include "format/untidy.h"
#include <ctype.h>
#include <string.h>

enum { ANYWHERE = IN_SHELL | AT_PROMPT, MOVES = AT_PROMPT | REPEATS, DEEPEST_NESTING = 32 };

static const Command commands[] = {
    {"run", " r ", run_command, ANYWHERE, TARGETS | FILES, "run [GRAPH] [--on T]",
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
    {"report", NULL, report_command, ANYWHERE, TARGETS | FILES,
     "report [GRAPH] [--on T] [-o FILE.html]", "diff and bisect, and show the result on a web page",
     "report model.tg --on cpu -o bug.html"},
    {"fuzz", NULL, fuzz_command, ANYWHERE, TARGETS,
     "fuzz [--on T] [--seed S] [--count N] [--shard I/N] [-o FOLDER]",
     "judge random graphs, and reduce and group the findings",
     "fuzz --on cpu --count 1000 -o found"},
    {"import", NULL, export_command, ANYWHERE, FILES, "import SOURCE -o G.tg [--graph N] [-- ARGS]",
     "turn a script, a dump, or a .pt2, .mlir or .onnx file into a .tg file",
     "import bug.py -o bug.tg"},
    {"export", NULL, export_command, ANYWHERE, FILES,
     "export [GRAPH] -o OUT.py|.c|.cu|.mlir|.onnx|.nvfuser.py|.dot [--on T]",
     "write a standalone repro, another compiler's format, or a drawing",
     "export small.tg -o repro.py"},
    {"lua", NULL, lua_command, ANYWHERE | TAKES_TEXT, FILES, "lua S.lua [ARGS] | lua CODE",
     "run a Lua script, or at the prompt a line of Lua", "lua #tg.current():ops()"},
    {"ops", NULL, ops_command, ANYWHERE, OPS, "ops [NAME]", "list the ops, or one op's overloads",
     "ops sum"},
    {"doctor", NULL, doctor_command, ANYWHERE, 0, "doctor", "say what this machine has and lacks",
     "doctor --json"},
    {"help", " h ", help_command, ANYWHERE, COMMANDS, "help [COMMAND]",
     "list the commands, or explain one", "help print"},
    {"apropos", NULL, apropos_command, AT_PROMPT | TAKES_TEXT, 0, "apropos TEXT",
     "find the commands whose help mentions that", "apropos kernel"},

    {"next", " n ", next_command, MOVES, 0, "next [N]", "go to the end of the next pass", "next 2"},
    {"step", " s st ", step_command, MOVES, 0, "step [N]", "make the next rewrite", "step 10"},
    {"finish", " f ", finish_command, MOVES, 0, "finish", "go to the end of this pass", "finish"},
    {"continue", " c ", continue_command, MOVES, 0, "continue",
     "go on to a breakpoint, or to the end", "continue"},
    {"until", " u ", until_command, AT_PROMPT, PASSES, "until PASS", "go to the end of a pass",
     "until fuse"},
    {"goto", NULL, goto_command, AT_PROMPT, 0, "goto N",
     "go to just after rewrite N; 0 is the source", "goto 12"},
    {"reverse-next", " rn ", reverse_next_command, MOVES, 0, "reverse-next [N]", "go back a pass",
     "reverse-next 2"},
    {"reverse-step", " rs ", reverse_step_command, MOVES, 0, "reverse-step [N]",
     "take back a rewrite", "reverse-step 5"},
    {"reverse-continue", " rc ", reverse_continue_command, MOVES, 0, "reverse-continue",
     "go back to a breakpoint, or to the source", "reverse-continue"},
    {"break", " b ", break_command, AT_PROMPT | TAKES_TEXT, BREAK_KINDS,
     "break pass|rule|op|node|kernel NAME [if LUA]",
     "make `continue` stop at such rewrites; LUA sees number, pass, rule, subject and node",
     "break rule join-kernel if node.dtype == \"bf16\""},
    {"watch", NULL, watch_command, AT_PROMPT | TAKES_TEXT, NODES, "watch NODE [if LUA]",
     "stop at each rewrite that changes a value by more than noise", "watch active"},
    {"delete", " d ", delete_command, AT_PROMPT, 0, "delete [N]", "remove a breakpoint, or all",
     "delete 2"},

    {"list", " l ", list_command, AT_PROMPT, NODES, "list [NODE]",
     "show the program as it is here, or its lines for one source node", "list softmax"},
    {"changes", NULL, changes_command, AT_PROMPT, 0, "changes",
     "show what this rewrite or pass changed", "changes"},
    {"print", " p ", print_command, AT_PROMPT | TAKES_TEXT, NODES, "print EXPR [on T]",
     "show a value on a target, ref by default; print/x gives hex floats, /t bits, /z bits in hex, "
     "/f every "
     "element",
     "print/x amax(abs(y[0, 2:5])) on cuda"},
    {"stats", NULL, stats_command, AT_PROMPT | TAKES_TEXT, NODES, "stats EXPR [on T] [against T]",
     "give the range, the NaNs and a histogram of a value, or of its error", "stats y on cuda"},
    {"plot", NULL, plot_command, AT_PROMPT | TAKES_TEXT, NODES, "plot EXPR [on T] [against T]",
     "draw a heat map of a value, or of the error between two targets",
     "plot y[0] on cuda against ref"},
    {"kernel", " k ", kernel_command, AT_PROMPT, KERNELS | NODES, "kernel [K] [ptx]",
     "show generated code: all of it, or a kernel by name, number or node", "kernel 3 ptx"},
    {"backtrace", " bt where ", backtrace_command, AT_PROMPT, NODES | KERNELS,
     "backtrace [NODE | KERNEL:LINE]",
     "go from a kernel's lines through the rewrites to the source node and its Python",
     "backtrace gelu"},
    {"info", " i ", info_command, AT_PROMPT, TOPICS,
     "info passes|rules|kernels|buffers|breakpoints|workers",
     "list the passes, rules, kernels, buffers, breakpoints or workers", "info kernels"},

    {"load", " file ", load_command, AT_PROMPT, FILES, "load FILE [--set n=64]", "load a graph",
     "load model.tg"},
    {"save", NULL, save_command, AT_PROMPT, FILES, "save FILE",
     "write the source graph, with its data", "save copy.tg"},
    {"target", NULL, target_command, AT_PROMPT, TARGETS, "target [T]",
     "choose the target, or list them", "target cuda"},
    {"set", NULL, set_command, AT_PROMPT | TAKES_TEXT, NODES,
     "set NAME=VALUE | set timeout SECONDS | set pagination|color on|off",
     "give a size or a scalar another value, or change a setting", "set n=64"},
    {"disable", NULL, disable_command, AT_PROMPT, RULES, "disable RULE | disable N",
     "lower without an optional rule, or pass over a breakpoint", "disable inline-producer"},
    {"enable", NULL, enable_command, AT_PROMPT, RULES, "enable RULE | enable N", "undo `disable`",
     "enable inline-producer"},
    {"edit", NULL, edit_command, AT_PROMPT, KERNELS | NODES, "edit K",
     "open a kernel in $EDITOR, rebuild it and diff again", "edit k3_gelu"},
    {"source", NULL, source_command, AT_PROMPT, FILES, "source FILE",
     "run a file of commands, or a .lua script", "source rule.lua"},
    {"quit", " q exit ", quit_command, AT_PROMPT, 0, "quit [STATUS]", "leave; so does Ctrl-D",
     "quit 1"},
};

static struct {
    Arena arena;
    VEC(Command *) all;
} defined;

const Command *command_at(int index) {
    if (index < COUNT_OF(commands))
        return &commands[index];
    index -= COUNT_OF(commands);
    return index < defined.all.count ? defined.all.items[index] : NULL;
}

static bool answers_to(const Command *command, const char *word) {
    return str_equal(word, command->name) ||
           (command->aliases && str_is_listed(command->aliases, word));
}

bool command_define(const char *const texts[4], Diag *d) {
    Arena *arena = &defined.arena;
    Command *place = NULL;
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (answers_to(&commands[i], texts[0]))
            return diag_fail(d, "'%s' is one of tgdb's own commands", texts[0]);
    VEC_EACH(known, defined.all)
        place = answers_to(*known, texts[0]) ? *known : place;
    if (!place)
        VEC_PUSH(arena, defined.all, place = ARENA_NEW(arena, Command, 1));
    *place = (Command){arena_strdup(arena, texts[0]),
                       NULL,
                       defined_command,
                       AT_PROMPT | TAKES_TEXT,
                       NODES,
                       arena_strdup(arena, texts[1]),
                       arena_strdup(arena, texts[2]),
                       arena_strdup(arena, texts[3])};
    return true;
}

void commands_forget_defined(void) {
    arena_release(&defined.arena);
    memset(&defined, 0, sizeof defined);
}

size_t command_name_length(const char *line) {
    return *line ? 1 + strcspn(line + 1, " \t\r\n/") : 0;
}

/* For the words of gdb that have no command here. */
static const char *instead_of(const char *word) {
    static const char *const advice[][2] = {
        {" x ", "`print/z EXPR` shows a value's bits"},
        {" ptype whatis ", "`list NODE` shows a value's type"},
        {" frame up down ", "`backtrace` shows where a node comes from, and `goto N` goes there"},
        {" tbreak condition ignore ",
         "`break ... if LUA` takes a condition, and `delete N` removes it"},
        {" display ", "`watch NODE` stops where a value changes"},
    };
    for (int i = 0; i < COUNT_OF(advice); i++)
        if (str_is_listed(advice[i][0], word))
            return advice[i][1];
    return NULL;
}

static void fail_to_find(const char *word, unsigned where, int prefixed, Diag *d) {
    Suggestion suggestion = {.word = word};
    diag_fail(d, prefixed ? "'%s' could be" : "there is no command '%s'", word);
    const Command *command;
    for (int i = 0; (command = command_at(i)); i++) {
        if (command->flags & where)
            suggestion_offer(&suggestion, command->name);
        if (prefixed && str_starts_with(command->name, word))
            diag_append(d, " %s", command->name);
    }
    if (!prefixed && where == AT_PROMPT && instead_of(word))
        diag_append(d, "; %s", instead_of(word));
    else if (!prefixed && suggestion.best)
        diag_append(d, "; did you mean '%s'?", suggestion.best);
    else if (!prefixed)
        diag_append(d, "; `help` lists them");
}

const Command *command_find(const char *word, CommandFlag where, Diag *d) {
    const Command *found = NULL, *command;
    int prefixed = 0;
    for (int i = 0; (command = command_at(i)); i++) {
        if (command->flags & where &&
            (where == AT_PROMPT ? answers_to(command, word) : str_equal(word, command->name)))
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
    Invocation call = {session,
                       command,
                       options,
                       text,
                       options->json || session->prints_json || session->question,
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
    size_t length = strlen(line), name_length = command_name_length(line);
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
        return session_run_script(session, path, d);
    Text text = {0};
    char *rest = file_read(path, &text, d) && untidy_decode(&text, path, d) ? text.chars : NULL;
    for (int number = 1; rest && !d->failure && !session->wants_to_quit; number++) {
        int own = command_run_line(session, strsep(&rest, "\n"), d);
        *status = *status ? *status : own;
        if (d->failure)
            diag_prefix(d, "%s:%d: ", path, number);
    }
    text_free(&text);
    return !d->failure;
}
