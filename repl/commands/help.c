/* help.c: help, ops and doctor: what tgdb and this machine can do. */
#include "repl/commands.h"
#include "step/json.h"
#include "target/builtin/cache.h"

#include <string.h>

enum { LINE_WIDTH = 100 };

static void list_command_line(Text *out, const Command *command, bool with_alias) {
    const char *alias = with_alias && command->aliases ? command->aliases + 1 : "";
    text_printf(out, "  %-17s %-4.*s %s\n", command->name, (int)strcspn(alias, " "), alias,
                command->summary);
}

static void list_commands(Text *out, CommandFlag where) {
    for (int i = 0; command_at(i); i++) {
        const Command *command = command_at(i);
        if (command->flags & where)
            list_command_line(out, command, where == AT_PROMPT);
    }
}

void print_usage(Text *out) {
    text_puts(
        out,
        "tgdb: gdb for tensor compilers\n\n"
        "usage: tgdb [GRAPH] [-ex CMD] [-x FILE] [--batch]   open the prompt\n"
        "       tgdb COMMAND [ARGS]                          `tgdb help COMMAND` explains one\n\n"
        "commands:\n");
    list_commands(out, IN_SHELL);
    text_puts(out, "\nflags:\n");
    options_describe(out);
    text_puts(
        out,
        "\nexit status: 0 no finding, 1 a bug, a crash or a failed expect, 2 bad usage or input,\n"
        "3 tgdb failed, 125 cannot tell here\n");
}

void describe_command(Text *out, const Command *command) {
    text_printf(out, "%s\n  %s\n", command->usage, command->summary);
    if (command->example)
        text_printf(out, "  for example: %s\n", command->example);
}

static bool help_command(Invocation *call) {
    if (!expect_words(call, 0, 1))
        return false;
    if (!word_at(call, 0)) {
        if (call->session->is_prompt)
            list_commands(&call->out, AT_PROMPT);
        else
            print_usage(&call->out);
        return true;
    }
    const Command *command = command_find(word_at(call, 0), AT_PROMPT, call->diag);
    if (command)
        describe_command(&call->out, command);
    return command != NULL;
}

static bool apropos_command(Invocation *call) {
    if (!*call->text)
        return expect_words(call, 1, 1);
    for (int i = 0; command_at(i); i++) {
        ScopedText help = {0};
        describe_command(&help, command_at(i));
        if (strcasestr(help.chars, call->text))
            list_command_line(&call->out, command_at(i), true);
    }
    text_puts(&call->out, call->out.length ? "" : "No command mentions that.\n");
    return true;
}

static void list_ops(Text *out) {
    const char *family = NULL;
    size_t line_start = 0;
    for (int i = 0; op_at(i); i++) {
        const Op *op = op_at(i);
        if (op != op_find(op->name))
            continue;
        bool is_new_family = !str_equal(family, op->family);
        if (is_new_family || out->length - line_start + strlen(op->name) >= LINE_WIDTH) {
            text_puts(out, family ? "\n" : "");
            line_start = out->length;
            text_printf(out, "%-11s", is_new_family ? op->family : "");
        }
        family = op->family;
        text_printf(out, " %s", op->name);
    }
    text_puts(out, "\n");
}

static bool ops_command(Invocation *call) {
    const char *name = word_at(call, 0);
    if (!expect_words(call, 0, 1) || (name && !op_find(name) && !op_suggest(name, call->diag)))
        return false;
    if (call->wants_json)
        session_print_json(call->session, json_pack("{s:o}", "ops", ops_as_json(name)));
    else if (!name)
        list_ops(&call->out);
    for (const Op *op = name && !call->wants_json ? op_find(name) : NULL; op;
         op = op->next_overload)
        text_printf(&call->out, "%s.%s%s\n", op->name, op->overloads, op->parameters);
    return true;
}

static void add_check(Invocation *call, json_t *checks, const char *name, bool is_there,
                      const char *detail) {
    json_object_set_new(
        checks, name, json_pack("{s:b, s:o}", "available", is_there, "detail", json_text(detail)));
    if (!call->wants_json)
        text_printf(&call->out, "%-14s %-8s %s\n", name, is_there ? "ok" : "missing", detail);
}

static void check_target(Invocation *call, json_t *checks, const TargetKind *kind) {
    Target target;
    ScopedText found = {0};
    Diag d = {0};
    if (target_find(kind->name, &target, &d) && kind->check)
        kind->check(&call->session->host, &target, &found, &d);
    add_check(call, checks, kind->name, !d.failure,
              d.failure     ? d.message
              : kind->check ? text_str(&found)
                            : "built in");
}

static bool doctor_command(Invocation *call) {
    if (!expect_words(call, 0, 0))
        return false;
    json_t *targets = json_object(), *tools = json_object();
    for (int i = 0; target_kind_at(i); i++)
        check_target(call, targets, target_kind_at(i));
    Text ptx = {0};
    Diag d = {0};
    bool has_nvrtc = host_compile_ptx(&call->session->host, "", &ptx, &d);
    add_check(call, tools, "nvrtc", has_nvrtc, has_nvrtc ? "`kernel K ptx` works" : d.message);
    text_free(&ptx);
    ScopedArena arena = {0};
    const char *cache = cache_folder(&arena);
    add_check(call, tools, "cache", cache != NULL,
              cache ? cache : "set HOME or XDG_CACHE_HOME to keep built kernels");
    json_auto_t *report = json_pack("{s:o, s:o}", "targets", targets, "tools", tools);
    if (call->wants_json)
        session_print_json(call->session, json_incref(report));
    return interrupt_check(call->diag);
}

const Command help_commands[] = {
    {"ops", NULL, ops_command, ABOUT, ANYWHERE, OPS, "ops [NAME]",
     "list the ops, or one op's overloads", "ops sum"},
    {"doctor", NULL, doctor_command, ABOUT, ANYWHERE, 0, "doctor",
     "say what this machine has and lacks", "doctor --json"},
    {"help", " h ", help_command, ABOUT, ANYWHERE, COMMANDS, "help [COMMAND]",
     "list the commands, or explain one", "help print"},
    {"apropos", NULL, apropos_command, ABOUT, AT_PROMPT | TAKES_TEXT, 0, "apropos TEXT",
     "find the commands whose help mentions that", "apropos kernel"},
    {NULL},
};
