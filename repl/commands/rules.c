#include "repl/commands/rules.h"

#include "emit/emit.h"
#include "repl/commands/stops.h"
#include "target/changes.h"
#include <stdlib.h>
#include <string.h>

ListedRule rule_at(const Session *session, int index) {
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        VEC_EACH(own, session->host.hooks.rules)
            if (own->pass == pass && index-- == 0)
                return (ListedRule){&own->rule, pass};
        const Rule *rule;
        for (int i = 0; (rule = pipeline_pass(pass)->rule_at(i)); i++)
            if (index-- == 0)
                return (ListedRule){rule, pass};
    }
    return (ListedRule){NULL};
}

bool rule_answers_to(const Rule *rule, const char *name) {
    size_t stem = strlen(rule->name) - strlen("OP");
    return str_equal(rule->name, name) ||
           (str_ends_with(rule->name, "-OP") && strncmp(rule->name, name, stem) == 0 &&
            op_find(name + stem));
}

const Rule *find_rule(const Session *session, const char *name, Diag *d) {
    Suggestion suggestion = {.word = name};
    const Rule *rule;
    for (int i = 0; (rule = rule_at(session, i).rule); i++) {
        if (rule_answers_to(rule, name))
            return rule;
        suggestion_offer(&suggestion, rule->name);
    }
    if (suggestion.best)
        diag_fail(d, "there is no rule '%s'; did you mean '%s'?", name, suggestion.best);
    diag_fail(d, "there is no rule '%s'; `info rules` lists them", name);
    return NULL;
}

int disabled_place(const Session *session, const char *name) {
    for (int i = 0; i < session->host.disabled.count; i++)
        if (str_equal(session->host.disabled.items[i], name))
            return i;
    return -1;
}

/* A foreign compiler's step, as #N or by its words; or an edit of its kernel. NULL for none. */
static const char *foreign_rule(Invocation *call) {
    Session *session = call->session;
    const Stages *stages = &session->stepper.stages;
    const char *text = call->text;
    if (changes_have_edit(&session->host, text) ||
        (strchr(text, ' ') && disabled_place(session, text) >= 0))
        return text;
    if ((*text != '#' && !str_starts_with(text, "the ")) ||
        !session_prepare_steps(session, call->diag))
        return NULL;
    long wanted = *text == '#' ? strtol(text + 1, NULL, 10) : 0;
    for (int number = 1; number <= stages->log.count; number++) {
        const char *rule = stages->log.items[number - 1].rule;
        if ((number == wanted || str_equal(rule, text)) && stages_is_optional(stages, number))
            return rule;
    }
    diag_fail(call->diag, "%s has no step '%s' that can be disabled alone", stages->target.name,
              text);
    return NULL;
}

static const char *own_rule(Invocation *call, bool is_enabled) {
    const Rule *rule =
        expect_words(call, 1, 1) ? find_rule(call->session, word_at(call, 0), call->diag) : NULL;
    if (rule && rule->is_required && !is_enabled)
        diag_fail(call->diag, "the pipeline cannot do without %s", word_at(call, 0));
    return call->diag->failure || !rule ? NULL : rule->name;
}

static bool switch_rule(Invocation *call, bool is_enabled) {
    Session *session = call->session;
    RuleNames *disabled = &session->host.disabled;
    if (word_at(call, 0) && !word_at(call, 0)[strspn(word_at(call, 0), "0123456789")])
        return expect_words(call, 1, 1) && breakpoint_switch(call, word_at(call, 0), is_enabled);
    const char *foreign = foreign_rule(call);
    const char *name = foreign || call->diag->failure ? foreign : own_rule(call, is_enabled);
    if (!name)
        return false;
    int place = disabled_place(session, name);
    if (is_enabled && place >= 0)
        disabled->items[place] = disabled->items[--disabled->count];
    if (!is_enabled && place < 0)
        VEC_PUSH(&session->arena, *disabled, arena_strdup(&session->arena, name));
    session->host.hooks.changes++;
    if (foreign && *call->text == '#')
        text_printf(&call->out, "That is %s.\n", name);
    return !foreign || !live_has_recording(session) || stops_judge_changes(call);
}

static bool enable_command(Invocation *call) {
    return switch_rule(call, true);
}

static bool disable_command(Invocation *call) {
    return switch_rule(call, false);
}

const Command rules_commands[] = {
    {"disable", NULL, disable_command, CHANGING, AT_PROMPT, RULES,
     "disable RULE | disable #REWRITE | disable N",
     "lower without an optional rule or one of Inductor's steps, or pass over a breakpoint",
     "disable inline-producer"},
    {"enable", NULL, enable_command, CHANGING, AT_PROMPT, RULES, "enable RULE | enable N",
     "undo `disable`", "enable inline-producer"},
    {NULL},
};
