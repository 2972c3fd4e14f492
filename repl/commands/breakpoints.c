#include "repl/commands.h"
#include "repl/commands/rules.h"
#include "step/json.h"

#include <stdlib.h>
#include <string.h>

const char *const break_kind_names[WATCH + 1] = {"pass", "rule", "op", "node", "kernel", "watch"};

const Finding *breakpoint_change(const Breakpoint *breakpoint, int rewrite) {
    VEC_EACH(change, breakpoint->changes)
        if (change->rewrite == rewrite)
            return &change->finding;
    return NULL;
}

static void forget_changes(Breakpoint *breakpoint) {
    arena_release(&breakpoint->changes.arena);
    breakpoint->changes = (Changes){0};
}

/* A graph that was loaded later may lack the value. */
static bool is_changed_at(Invocation *call, Breakpoint *watch, int rewrite) {
    Session *session = call->session;
    if (watch->record != session->stepper.records) {
        Value *value = graph_find(session->graph, watch->name);
        forget_changes(watch);
        if (value && !watch_changes(&session->stepper.stages, value, &watch->changes, call->diag))
            return false;
        watch->record = session->stepper.records;
    }
    return breakpoint_change(watch, rewrite) != NULL;
}

static bool matches(Invocation *call, Breakpoint *breakpoint, int number) {
    const Stepper *stepper = &call->session->stepper;
    const Rewrite *rewrite = &stepper->stages.log.items[number - 1];
    const char *name = breakpoint->name;
    switch (breakpoint->kind) {
    case BREAK_PASS:
        return (number == 1 || rewrite[-1].pass != rewrite->pass || breakpoint->condition) &&
               str_equal(name, stepper->stages.passes.items[rewrite->pass].name);
    case BREAK_RULE:
        return str_equal(name, rewrite->rule);
    case BREAK_OP:
        return rewrite->source && str_equal(name, rewrite->source->op->name);
    case BREAK_NODE:
        return rewrite->source && str_equal(name, node_name(rewrite->source));
    case BREAK_KERNEL:
        return str_equal(name, rewrite->subject);
    default:
        return is_changed_at(call, breakpoint, number);
    }
}

/* For rewrite 0, only its syntax is checked. */
static bool holds(Invocation *call, const char *condition, int number) {
    Session *session = call->session;
    json_auto_t *request =
        json_pack("{s:o, s:o*}", "code", json_string_nocheck(condition), "rewrite",
                  number ? rewrite_as_json(&session->stepper, number) : NULL);
    json_auto_t *outcome = script_call(session_script(session), "tg.commands.condition",
                                       session->graph, request, call->diag);
    return json_flag_at(outcome, "holds");
}

/* A condition is Lua, and may run commands that spoil the record or the breakpoints. */
const Breakpoint *breakpoint_at(Invocation *call, int rewrite) {
    Session *session = call->session;
    Breakpoints *all = &session->breakpoints;
    const Rewrite *log = session->stepper.stages.log.items;
    for (int i = 0, count = all->count, record = session->stepper.records;
         i < count && !call->diag->failure; i++) {
        const char *condition = all->items[i].condition;
        bool stops = !all->items[i].is_disabled && matches(call, &all->items[i], rewrite) &&
                     (!condition || holds(call, condition, rewrite));
        if (all->count != count || session->stepper.records != record ||
            session->stepper.stages.log.items != log) {
            diag_fail(call->diag,
                      "a condition must not change the graph, the rules or the breakpoints");
        } else if (stops) {
            return &all->items[i];
        }
    }
    return NULL;
}

/* Checks the name, and gives it as rewrites have it. */
static const char *resolve(Invocation *call, BreakKind kind, const char *name) {
    const Session *session = call->session;
    const Value *value = graph_find(session->graph, name);
    const Stages *stages = &session->stepper.stages;
    const StageKernel *kernel;
    const Node *node;
    int pass;
    switch (kind) {
    case BREAK_PASS:
        return stages_find_pass(stages, name, &pass, call->diag) ? name : NULL;
    case BREAK_RULE:
        return !stages->lowering || find_rule(session, name, call->diag) ? name : NULL;
    case BREAK_OP:
        VEC_EACH(one, session->graph->nodes)
            if (str_equal((*one)->op->name, name))
                return name;
        return op_find(name) || op_suggest(name, call->diag) ? name : NULL;
    case WATCH:
        return value || graph_suggest(session->graph, name, call->diag) ? name : NULL;
    case BREAK_NODE:
        node = node_named(call, name);
        return node ? node_name(node) : NULL;
    default:
        if (stages->first_kernel_pass == stages->passes.count) {
            diag_fail_as(call->diag, FAIL_UNAVAILABLE, "%s makes all its kernels in one step",
                         stages->target.name);
            return NULL;
        }
        kernel = stages_find_kernel(stages, name, call->diag);
        return kernel ? kernel->name : NULL;
    }
}

void breakpoint_describe(Text *out, const Breakpoint *breakpoint) {
    text_printf(out, "%s %s%s%s", break_kind_names[breakpoint->kind], breakpoint->name,
                breakpoint->condition ? " if " : "",
                breakpoint->condition ? breakpoint->condition : "");
}

/* `text` is "NAME" or "NAME if CONDITION", and lives in the breakpoints' arena. */
static bool add(Invocation *call, BreakKind kind, char *text) {
    Breakpoints *all = &call->session->breakpoints;
    char *condition = strstr(text, " if ");
    Words words = {0};
    if (condition) {
        *condition = '\0';
        condition += strlen(" if ");
    }
    if (!words_split(&all->arena, text, &words, call->diag) || words.count != 1)
        return diag_fail(call->diag, "usage: %s", call->command->usage);
    const char *name = session_prepare_steps(call->session, call->diag)
                           ? resolve(call, kind, words.items[0])
                           : NULL;
    if (name && condition)
        holds(call, condition, 0);
    if (call->diag->failure)
        return false;
    VEC_PUSH(&all->arena, *all,
             (Breakpoint){++all->last_number, kind, arena_strdup(&all->arena, name), condition});
    text_printf(&call->out, "%s %d: ", kind == WATCH ? "Watchpoint" : "Breakpoint",
                all->last_number);
    breakpoint_describe(&call->out, &VEC_LAST(*all));
    text_puts(&call->out, "\n");
    answer(call, json_pack("{s:i}", "breakpoint", all->last_number));
    return true;
}

/* Without a kind, the name is taken for the first thing that it can be. */
static BreakKind guess_kind(Invocation *call, const char *name) {
    static const BreakKind likely[] = {BREAK_PASS, BREAK_NODE, BREAK_OP, BREAK_KERNEL, BREAK_RULE};
    for (int i = 0; i < COUNT_OF(likely); i++) {
        Invocation quiet = *call;
        quiet.diag = &(Diag){0};
        if (resolve(&quiet, likely[i], name))
            return likely[i];
    }
    return WATCH;
}

static bool break_command(Invocation *call) {
    Arena *arena = &call->session->breakpoints.arena;
    char *text = arena_strdup(arena, call->text);
    const char *first = arena_strndup(arena, text, strcspn(text, " \t"));
    for (BreakKind kind = 0; kind < WATCH; kind++)
        if (str_equal(first, break_kind_names[kind]))
            return add(call, kind, text + strlen(first));
    if (!session_prepare_steps(call->session, call->diag))
        return false;
    BreakKind kind = guess_kind(call, first);
    return kind != WATCH ? add(call, kind, text)
                         : diag_fail(call->diag, "usage: %s", call->command->usage);
}

static bool watch_command(Invocation *call) {
    if (call->text[strcspn(call->text, " [")] == '[')
        return diag_fail(call->diag,
                         "watch takes a whole value, and shows the element that changes most");
    return add(call, WATCH, arena_strdup(&call->session->breakpoints.arena, call->text));
}

static Breakpoint *numbered(Invocation *call, const char *word) {
    char *end;
    long number = strtol(word, &end, 10);
    VEC_EACH(breakpoint, call->session->breakpoints)
        if (!*end && breakpoint->number == number)
            return breakpoint;
    diag_fail(call->diag, "there is no breakpoint %s", word);
    return NULL;
}

bool breakpoint_switch(Invocation *call, const char *number, bool is_enabled) {
    Breakpoint *breakpoint = numbered(call, number);
    if (breakpoint)
        breakpoint->is_disabled = !is_enabled;
    return breakpoint != NULL;
}

void breakpoints_free(Breakpoints *all) {
    VEC_EACH(breakpoint, *all)
        forget_changes(breakpoint);
    arena_release(&all->arena);
    *all = (Breakpoints){.last_number = all->last_number};
}

static bool delete_command(Invocation *call) {
    Breakpoints *all = &call->session->breakpoints;
    Breakpoint *breakpoint = word_at(call, 0) ? numbered(call, word_at(call, 0)) : NULL;
    if (!expect_words(call, 0, 1) || call->diag->failure)
        return false;
    if (breakpoint) {
        forget_changes(breakpoint);
        memmove(breakpoint, breakpoint + 1,
                (size_t)(&VEC_LAST(*all) - breakpoint) * sizeof *breakpoint);
    }
    if (!breakpoint || --all->count == 0)
        breakpoints_free(all);
    return true;
}

const Command breakpoints_commands[] = {
    {"break", " b ", break_command, MOVING, AT_PROMPT | TAKES_TEXT, BREAK_KINDS,
     "break pass|rule|op|node|kernel NAME [if LUA]",
     "make `continue` stop at such rewrites; LUA sees number, pass, rule, subject and node",
     "break rule join-kernel if node.dtype == \"bf16\""},
    {"watch", NULL, watch_command, MOVING, AT_PROMPT | TAKES_TEXT, NODES, "watch NODE [if LUA]",
     "stop at each rewrite that changes a value by more than noise", "watch active"},
    {"delete", " d ", delete_command, MOVING, AT_PROMPT, 0, "delete [N]",
     "remove a breakpoint, or all", "delete 2"},
    {NULL},
};
