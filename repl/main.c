/* main.c: the program: one command from the shell, or else the prompt. */
#include "repl/commands/check.h"
#include "repl/complete.h"
#include "repl/crashes.h"
#include "repl/display/colour.h"
#include "repl/endings.h"
#include "repl/prompt.h"
#include "tgdb_version.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

const char tgdb_version[] = TGDB_VERSION;

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupt_request();
}

/* Whatever scripts print goes to standard error, so that standard output is the JSON alone. */
static void reserve_stdout(Session *session) {
    FILE *results = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    if (!results)
        endings_give_up(errno == ENOMEM ? "out of memory" : "cannot write the result");
    session->results = results;
    endings_owe_json(fileno(results));
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int run_shell_command(Session *session, const Command *command, Options *options, Diag *d) {
    options->words.items++;
    options->words.count--;
    if (options->json && !str_equal(command->name, "lua"))
        reserve_stdout(session);
    return session_configure(session, options, d) ? command_run(session, command, options, NULL, d)
                                                  : 0;
}

static void run_startup(Session *session, const Options *options) {
    VEC_EACH(startup, options->startup) {
        Diag d = {0};
        int status = 0;
        if (session->wants_to_quit || interrupt_pending())
            return;
        if (!startup->is_file)
            status = command_obey(session, startup->text);
        else if (!command_run_file(session, startup->text, &status, &d))
            status = session_report(session, &d, session->prints_json);
        session->first_status = session->first_status ? session->first_status : status;
    }
}

/* Only the user's own folder is read: a graph's may have come from a stranger. */
static void run_init_files(Session *session) {
    static const char *const names[] = {"init.lua", "init"};
    const char *folder = path_user_folder(&session->arena, "XDG_CONFIG_HOME", ".config");
    for (int i = 0; folder && i < COUNT_OF(names); i++) {
        const char *path = arena_printf(&session->arena, "%s/%s", folder, names[i]);
        Diag d = {0};
        if (file_exists(path) && !command_run_file(session, path, &(int){0}, &d))
            session_report(session, &d, false);
    }
}

/* A word that names no file, and looks like none, is a misspelt command. */
static bool load_first_graph(Session *session, const Options *options, Diag *d) {
    const char *path = options->words.count ? options->words.items[0] : NULL;
    session->live.flags = options->command.count ? options : NULL;
    if (path && options->command.count && file_exists(path))
        return diag_fail(d, "--args takes the place of a graph, so there is no use for %s", path);
    if (path && !file_exists(path) && !strpbrk(path, "./") && !str_equal(path, "-"))
        return command_find(path, IN_SHELL, d) != NULL;
    if (options->words.count > 1)
        return diag_fail(d, "the prompt takes one graph, so '%s' is one word too many",
                         options->words.items[1]);
    LoadOptions how = load_options_of(options);
    return !path || session_load(session, path, &how, d);
}

/* As in gdb, only --batch and `quit N` give a status. */
static int run_prompt(Session *session, const Options *options, Diag *d) {
    bool is_interactive = !options->batch && isatty(STDIN_FILENO);
    session->has_no_pager = !is_interactive;
    if (!options->skips_init)
        run_init_files(session);
    session->has_target |= options->on != NULL;
    if (!command_check_flags(NULL, options, d) ||
        (options->on && !target_find(options->on, &session->target, d)) ||
        !session_configure(session, options, d) || !load_first_graph(session, options, d))
        return 0;
    session->is_prompt = true;
    session->is_strict = options->strict;
    session->is_quiet = options->quiet;
    session->prints_json = options->json;
    if (is_interactive && !options->quiet)
        printf("tgdb %s. `help` lists the commands.\n", tgdb_version);
    run_startup(session, options);
    if (!options->batch || (options->startup.count == 0 && !isatty(STDIN_FILENO)))
        prompt_run(session);
    return options->batch || session->has_exit_status ? session->first_status : STATUS_CLEAN;
}

static int run(Session *session, Options *options, Diag *d) {
    const Command *command =
        options->words.count ? command_find(options->words.items[0], IN_SHELL, &(Diag){0}) : NULL;
    if (!options->help && !options->version)
        return command ? run_shell_command(session, command, options, d)
                       : run_prompt(session, options, d);
    Text text = {0};
    if (options->version)
        text_printf(&text, "tgdb %s\n", tgdb_version);
    else if (command)
        describe_command(&text, command);
    else
        print_usage(&text);
    session_print(session, &text);
    return STATUS_CLEAN;
}

/* For the shells' scripts in scripts/release: a word on each line, and <files> if one may stand. */
static void print_completions(Session *session, const char *line) {
    Candidates c;
    complete_in_shell(session, line, &c);
    VEC_EACH(word, c.found)
        puts(*word);
    if (c.takes_files)
        puts("<files>");
    arena_release(&c.arena);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");
    endings_prepare(argv + 1);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    crash_watch_own_process();
    prctl(PR_SET_PTRACER,
          PR_SET_PTRACER_ANY); /* so that gdb may attach, where only a parent could */
    colour_follow(stdout);
    Session session;
    session_init(&session);
    Options options = {0};
    Diag d = {0};
    int status = STATUS_CLEAN;
    if (argc == 3 && str_equal(argv[1], "--complete"))
        print_completions(&session, argv[2]);
    else if (argc == 2 && str_equal(argv[1], "--serve"))
        serve_parent(&session, &d);
    else if (options_parse(&options, &(Words){(const char **)argv + 1, argc - 1}, &d))
        status = run(&session, &options, &d);
    if (fflush(session.results) != 0 || ferror(session.results))
        diag_fail_as(&d, FAIL_INTERNAL, "cannot write the result: %s", strerror(errno));
    if (d.failure)
        status = session_report(&session, &d, options.json);
    session_close(&session);
    options_free(&options);
    return status;
}
