#include "repl/commands.h"
#include "repl/commands/rules.h"
#include "step/json.h"

#include <stdlib.h>
#include <string.h>

const char *const break_kind_names[WATCH + 1] = {"pass", "rule", "op",   "node", "kernel",
                                                 "call", "nan",  "line", "watch"};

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

/* A foreign compiler's rules are phrases, such as "the fusion of buf3 into buf7". */
static bool has_words(const char *phrase, const char *words) {
    ScopedArena arena = {0};
    return strstr(arena_printf(&arena, " %s ", phrase), arena_printf(&arena, " %s ", words));
}

static bool is_in_foreign_kernel(const Stages *stages, const Rewrite *rewrite, const char *name) {
    VEC_EACH(kernel, stages->kernels)
        if (kernel->details && (int)rewrite->pass >= stages->first_kernel_pass &&
            str_equal(kernel->name, name) && stage_kernel_computes(kernel, rewrite->source))
            return true;
    return false;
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
        return str_equal(name, rewrite->rule) ||
               (!stepper->stages.lowering && has_words(rewrite->rule, name));
    case BREAK_OP:
        return rewrite->source && str_equal(name, rewrite->source->op->name);
    case BREAK_NODE:
        return rewrite->source && str_equal(name, node_name(rewrite->source));
    case BREAK_KERNEL:
        return str_equal(name, rewrite->subject) ||
               is_in_foreign_kernel(&stepper->stages, rewrite, name);
    case WATCH:
        return is_changed_at(call, breakpoint, number);
    default:
        return false;
    }
}

bool breakpoint_holds(Invocation *call, const char *condition, json_t *place) {
    Session *session = call->session;
    json_auto_t *request =
        json_pack("{s:o, s:o*}", "code", json_string_nocheck(condition), "rewrite", place);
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
                     (!condition || breakpoint_holds(call, condition,
                                                     rewrite_as_json(&session->stepper, rewrite)));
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

static bool is_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

/* A program's later calls are not known yet, so a name in them cannot be checked. */
static const char *name_for(Invocation *call, BreakKind kind, const char *name) {
    Session *session = call->session;
    const char *colon = strrchr(name, ':');
    if (kind >= BREAK_CALL && kind != WATCH && !session->live.flags)
        diag_fail(call->diag, "that needs a program: start tgdb with --args COMMAND");
    else if ((kind == BREAK_CALL && !is_number(name)) ||
             (kind == BREAK_LINE && !(colon && is_number(colon + 1))))
        diag_fail(call->diag, "usage: %s", call->command->usage);
    else if (session->live.flags && kind >= BREAK_OP && kind != WATCH)
        return name;
    return !call->diag->failure && session_prepare_steps(session, call->diag)
               ? resolve(call, kind, name)
               : NULL;
}

void breakpoint_describe(Text *out, const Breakpoint *breakpoint) {
    text_printf(out, "%s%s%s%s%s", break_kind_names[breakpoint->kind], *breakpoint->name ? " " : "",
                breakpoint->name, breakpoint->condition ? " if " : "",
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
    bool is_split = words_split(&all->arena, text, &words, call->diag);
    for (; kind == BREAK_RULE && words.count > 1; words.count--) /* a phrase */
        words.items[words.count - 2] =
            arena_printf(&all->arena, "%s %s", words.items[words.count - 2], VEC_LAST(words));
    if (!is_split || words.count != (kind != BREAK_NAN))
        return diag_fail(call->diag, "usage: %s", call->command->usage);
    const char *name = name_for(call, kind, words.count ? words.items[0] : "");
    if (name && condition)
        breakpoint_holds(call, condition, NULL);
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
    if (call->session->live.flags && strstr(first, ".py:"))
        return add(call, BREAK_LINE, text);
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
     "break pass|rule|op|node|kernel NAME | call N | nan | FILE:LINE [if LUA]",
     "make `continue` stop there. LUA sees node; of a rewrite, number, pass, rule and subject; in "
     "a "
     "program, name, call, phase, verdict, kernel and launch",
     "break rule join-kernel if node.dtype == \"bf16\""},
    {"watch", NULL, watch_command, MOVING, AT_PROMPT | TAKES_TEXT, NODES, "watch NODE [if LUA]",
     "stop at each rewrite that changes a value by more than noise", "watch active"},
    {"delete", " d ", delete_command, MOVING, AT_PROMPT, 0, "delete [N]",
     "remove a breakpoint, or all", "delete 2"},
    {NULL},
};
