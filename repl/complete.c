#include "repl/complete.h"

#include "repl/commands.h"
#include "repl/commands/rules.h"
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

static void offer_target(Candidates *c, const TargetKind *kind) {
    offer(c, arena_printf(&c->arena, "%s%s", kind->name, kind->runs_named_file ? ":" : ""));
    for (int i = 0; strchr(c->word, ':') && i < kind->variant_count; i++)
        offer(c, arena_printf(&c->arena, "%s:%s", kind->name, kind->variants[i]));
}

static void offer_fixed_names(Candidates *c, unsigned kinds) {
    for (int i = 0; c->word[0] == '-' && options_flag_at(i); i++)
        offer(c, options_flag_at(i));
    for (int i = 0; kinds & COMMANDS && command_at(i); i++)
        offer(c, command_at(i)->name);
    for (int i = 0; kinds & TARGETS && target_kind_at(i); i++)
        offer_target(c, target_kind_at(i));
    for (int i = 0; kinds & OPS && op_at(i); i++)
        offer(c, op_at(i)->name);
    for (int i = 0; kinds & TOPICS && info_topic_at(i); i++)
        offer(c, info_topic_at(i));
    for (int i = 0; kinds & BREAK_KINDS && i < WATCH; i++)
        offer(c, break_kind_names[i]);
}

static void offer_session_names(Candidates *c, Session *session, unsigned kinds) {
    Diag ignored = {0};
    const Stages *stages = &session->stepper.stages;
    for (int i = 0; kinds & PASSES && i < stages->passes.count; i++)
        offer(c, stages->passes.items[i].name);
    for (int i = 0; kinds & PASSES && stages->passes.count == 0 && i < PASS_COUNT; i++)
        offer(c, pass_names[i]);
    for (int i = 0; kinds & RULES && i < stages->log.count; i++)
        offer(c, stages->log.items[i].rule);
    for (int i = 0; kinds & RULES && rule_at(session, i).rule; i++)
        offer(c, rule_at(session, i).rule->name);
    for (int id = 0; kinds & NODES && session->graph && id < session->graph->values.count; id++)
        offer(c, session->graph->values.items[id]->name);
    Target target; /* a foreign compile is too slow to start for a Tab */
    if (kinds & KERNELS && session_compiler(session, session->graph, NULL, &target, &ignored) &&
        target.kind->uses_own_passes && session_prepare_steps(session, &ignored))
        VEC_EACH(kernel, stages->kernels)
            offer(c, kernel->name);
}

/* By what the help calls a flag's value. One such as S.lua is a file. */
static unsigned kinds_of_value(const char *value) {
    if (str_equal(value, "TARGET"))
        return TARGETS;
    if (str_equal(value, "PASS"))
        return PASSES;
    return str_is_listed(" FILE FOLDER ", value) || strchr(value, '.') ? FILES : 0;
}

/* The word before may say more than the command does. */
static unsigned kinds_wanted(const Words *before) {
    static const struct {
        const char *word;
        unsigned kinds;
    } cues[] = {{"on", TARGETS}, {"against", TARGETS}, {"pass", PASSES},
                {"rule", RULES}, {"op", OPS},          {"node", NODES}};
    if (before->count == 0)
        return COMMANDS;
    if (options_value_after(VEC_LAST(*before)))
        return kinds_of_value(options_value_after(VEC_LAST(*before)));
    for (int i = 0; before->count > 1 && i < COUNT_OF(cues); i++)
        if (str_equal(VEC_LAST(*before), cues[i].word))
            return cues[i].kinds;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)command_name_length(before->items[0]),
             before->items[0]);
    const Command *command = command_find(name, AT_PROMPT, &(Diag){0});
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
    words_split(&c->arena, arena_strndup(&c->arena, line, (size_t)(word - line)), &before,
                &(Diag){0});
    unsigned kinds = kinds_wanted(&before);
    offer_fixed_names(c, kinds);
    offer_session_names(c, session, kinds);
    if (kinds & FILES && (!(kinds & TARGETS) || c->found.count == 0))
        offer_files(c);
    sort_unique(&c->found);
}

static bool names_a_file_target(const char *word) {
    size_t length = strcspn(word, ":");
    Target target;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    return word[length] && target_find(name, &target, &(Diag){0}) && target.kind->runs_named_file;
}

/* In the shell, targets follow only their flags, and the first word may be a graph. */
static unsigned offer_shell_operand(Candidates *c, const Words *before) {
    Options options;
    options_parse(&options, before, &(Diag){0});
    const char *first = options.words.count ? options.words.items[0] : NULL;
    options_free(&options);
    if (first) {
        const Command *command = command_find(first, IN_SHELL, &(Diag){0});
        return command ? command->completions & ~(unsigned)TARGETS : 0;
    }
    for (int i = 0; command_at(i); i++)
        if (command_at(i)->flags & IN_SHELL)
            offer(c, command_at(i)->name);
    return FILES;
}

static void offer_shell_word(Candidates *c, Session *session, const Words *before) {
    const char *value = before->count ? options_value_after(VEC_LAST(*before)) : NULL;
    unsigned kinds = value ? kinds_of_value(value) : offer_shell_operand(c, before);
    c->takes_files =
        (kinds & FILES && c->word[0] != '-') || (kinds & TARGETS && names_a_file_target(c->word));
    if (kinds & TARGETS && c->takes_files)
        return;
    offer_fixed_names(c, kinds);
    offer_session_names(c, session, kinds & PASSES);
    sort_unique(&c->found);
}

void complete_in_shell(Session *session, const char *line, Candidates *c) {
    *c = (Candidates){.takes_files = true};
    Words words = {0};
    /* With a mark at the end, there is a last word even if none of it has been typed. */
    if (!words_split(&c->arena, arena_printf(&c->arena, "%s?", line), &words, &(Diag){0}) ||
        words.count < 2)
        return;
    const char *last = VEC_LAST(words), *equals = last[0] == '-' ? strchr(last, '=') : NULL;
    const char *typed = equals ? equals + 1 : last;
    c->word = arena_strndup(&c->arena, typed, strlen(typed) - 1);
    Words before = {words.items + 1, words.count - 2};
    VEC_EACH(word, before)
        if (str_equal(*word, "--"))
            return;
    if (equals) /* --on=cpu is --on cpu */
        before.items[before.count++] = arena_strndup(&c->arena, last, (size_t)(equals - last));
    offer_shell_word(c, session, &before);
    if (equals)
        VEC_EACH(found, c->found)
            *found = arena_printf(&c->arena, "%s=%s", VEC_LAST(before), *found);
}
