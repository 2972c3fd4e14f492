#include "repl/complete.h"

#include "repl/commands.h"
#include "repl/rules.h"
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static void offer(Candidates *c, const char *name) {
    if (name && str_starts_with(name, c->word))
        VEC_PUSH(&c->arena, c->found, arena_strdup(&c->arena, name));
}

static void offer_files(Candidates *c) {
    glob_t matches;
    if (glob(arena_printf(&c->arena, "%s*", c->word), GLOB_MARK, NULL, &matches) != 0)
        return;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        offer(c, matches.gl_pathv[i]);
    globfree(&matches);
}

static void offer_fixed_names(Candidates *c, unsigned kinds) {
    for (int i = 0; kinds & COMMANDS && command_at(i); i++)
        offer(c, command_at(i)->name);
    for (int i = 0; kinds & TARGETS && target_kind_at(i); i++)
        offer(c, target_kind_at(i)->name);
    for (int i = 0; kinds & TARGETS && strchr(c->word, ':') && i < PASS_COUNT; i++)
        offer(c, arena_printf(&c->arena, "interp:%s", pass_names[i]));
    for (int i = 0; kinds & OPS && op_at(i); i++)
        offer(c, op_at(i)->name);
    for (int i = 0; kinds & TOPICS && info_topic_at(i); i++)
        offer(c, info_topic_at(i));
    for (int i = 0; kinds & BREAK_KINDS && i < WATCH; i++)
        offer(c, break_kind_names[i]);
}

static void offer_session_names(Candidates *c, Session *session, unsigned kinds) {
    Diag ignored = {0};
    const Stepper *stepper = &session->stepper;
    for (int i = 0; kinds & PASSES && i < (stepper->foreign ? stepper->pass_count : PASS_COUNT);
         i++)
        offer(c, stepper->foreign ? stepper->passes[i] : pass_names[i]);
    for (int i = 0; kinds & RULES && stepper->log && i < stepper->rewrite_count; i++)
        offer(c, stepper->log[i].rule);
    for (int i = 0; kinds & RULES && rule_at(session, i).rule; i++)
        offer(c, rule_at(session, i).rule->name);
    for (int id = 0; kinds & NODES && session->graph && id < session->graph->values.count; id++)
        offer(c, session->graph->values.items[id]->name);
    Target target; /* a foreign compile is too slow to start for a Tab */
    if (kinds & KERNELS && session_compiler(session, session->graph, NULL, &target, &ignored) &&
        target.kind->uses_own_passes && session_prepare_steps(session, &ignored))
        VEC_EACH(kernel, session->stepper.whole->program->kernels)
            offer(c, (*kernel)->name);
}

/* The word before may say more than the command does. */
static unsigned kinds_wanted(const Words *before) {
    static const struct {
        const char *word;
        unsigned kinds;
    } cues[] = {{"on", TARGETS},  {"--on", TARGETS}, {"against", TARGETS}, {"--against", TARGETS},
                {"--to", PASSES}, {"-o", FILES},     {"--load", FILES},    {"--script", FILES},
                {"pass", PASSES}, {"rule", RULES},   {"op", OPS},          {"node", NODES}};
    if (before->count == 0)
        return COMMANDS;
    for (int i = 0; before->count > 1 && i < COUNT_OF(cues); i++)
        if (str_equal(VEC_LAST(*before), cues[i].word))
            return cues[i].kinds;
    Diag ignored = {0};
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)command_name_length(before->items[0]),
             before->items[0]);
    const Command *command = command_find(name, AT_PROMPT, &ignored);
    if (command && command->completions & BREAK_KINDS)
        return before->count == 1 ? BREAK_KINDS : KERNELS;
    return command ? command->completions : 0;
}

static int compare_words(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort_unique(Words *words) {
    if (words->count)
        qsort(words->items, (size_t)words->count, sizeof *words->items, compare_words);
    int kept = 0;
    VEC_EACH(word, *words)
        if (kept == 0 || !str_equal(words->items[kept - 1], *word))
            words->items[kept++] = *word;
    words->count = kept;
}

void complete(Session *session, const char *line, Candidates *c) {
    const char *word = line + strlen(line);
    while (word > line && !strchr(" \t([,=", word[-1]))
        word--;
    *c = (Candidates){.word = word};
    Words before = {0};
    Diag ignored = {0};
    words_split(&c->arena, arena_strndup(&c->arena, line, (size_t)(word - line)), &before,
                &ignored);
    unsigned kinds = kinds_wanted(&before);
    for (int i = 0; word[0] == '-' && options_flag_at(i); i++)
        offer(c, options_flag_at(i));
    offer_fixed_names(c, kinds);
    offer_session_names(c, session, kinds);
    if (kinds & FILES && (!(kinds & TARGETS) || c->found.count == 0))
        offer_files(c);
    sort_unique(&c->found);
}
