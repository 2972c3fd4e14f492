#include "repl/options.h"

#include <ctype.h>
#include <getopt.h>
#include <histedit.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SWITCH,
    TEXT,
    LIST,
    NUMBER,
    COUNT,
    LARGE_COUNT,
    COMMAND,
    COMMAND_FILE,
    ALL_THE_REST
} FlagKind;

#define FIELD(name) offsetof(Options, name)

static const struct Flag {
    const char *name, *alias, *value;
    FlagKind kind;
    size_t field;
    const char *help;
} flags[] = {
    {"--on", NULL, "TARGET", TEXT, FIELD(on), "what runs the graph"},
    {"--against", NULL, "TARGET", TEXT, FIELD(against), "what to compare with; ref by default"},
    {"--to", NULL, "PASS", TEXT, FIELD(to), "the last pass that `lower` runs"},
    {"-o", "--output", "FILE", TEXT, FIELD(output), "where the result goes"},
    {"--test", NULL, "CMD", TEXT, FIELD(test),
     "reduce while CMD, given a candidate's path, exits 0"},
    {"--test-exit", NULL, "N", COUNT, FIELD(test_exit), "... or exits N"},
    {"--test-output", NULL, "TEXT", TEXT, FIELD(test_output), "... or prints TEXT"},
    {"--script", NULL, "S.lua", TEXT, FIELD(script),
     "reduce with the options that the script returns"},
    {"--load", NULL, "S.lua", LIST, FIELD(loads), "first run a script that adds rules or patches"},
    {"--load-python", NULL, "F.py", LIST, FIELD(python_loads),
     "first run a file that defines custom ops, or adds to Inductor"},
    {"--graph", NULL, "N", COUNT, FIELD(graph), "which of a script's graphs to take, from 1"},
    {"--set", NULL, "n=64", LIST, FIELD(settings), "give a size or a scalar another value"},
    {"--timeout", NULL, "SECONDS", NUMBER, FIELD(timeout),
     "for one kernel, pass or test; 30 by default"},
    {"-j", "--jobs", "N", COUNT, FIELD(jobs), "trials at once, and threads for large CPU kernels"},
    {"--rtol", NULL, "X", NUMBER, FIELD(rtol), "judge results by this relative tolerance"},
    {"--atol", NULL, "X", NUMBER, FIELD(atol), "... and this absolute one"},
    {"--runs", NULL, "N", COUNT, FIELD(runs),
     "diff runs a target N times, to see whether it varies"},
    {"--seed", NULL, "S", LARGE_COUNT, FIELD(seed), "of fuzz's first graph; 0 by default"},
    {"--count", NULL, "N", LARGE_COUNT, FIELD(count), "how many graphs; 1000 by default"},
    {"--shard", NULL, "I/N", TEXT, FIELD(shard), "take only the Ith of every N, from 1"},
    {"--args", NULL, NULL, ALL_THE_REST, FIELD(command),
     "the words after it are the program's command line"},
    {"--keep-going", NULL, NULL, SWITCH, FIELD(keeps_going),
     "go on after the program's first finding"},
    {"--calls", NULL, "A-B", TEXT, FIELD(calls), "judge only these calls of a compiled function"},
    {"--every", NULL, "N", COUNT, FIELD(every), "judge only every Nth call"},
    {"--at", NULL, "STEP", LARGE_COUNT, FIELD(step), "record has each op of this step judged"},
    {"--assume", NULL, "TEXT", LIST, FIELD(assumptions), "what the kernel of `check` may rely on"},
    {"--strict", NULL, NULL, SWITCH, FIELD(strict), "count `precision` as a finding"},
    {"--json", NULL, NULL, SWITCH, FIELD(json), "print one JSON object"},
    {"--in-process", NULL, NULL, SWITCH, FIELD(in_process),
     "use no workers; the default under a debugger"},
    {"--verify-each", NULL, NULL, SWITCH, FIELD(verify_each),
     "verify after each rewrite of a graph"},
    {"-ex", "--ex", "CMD", COMMAND, 0, "run a command of the prompt"},
    {"-x", "--command", "FILE", COMMAND_FILE, 0, "run the commands in a file"},
    {"-nx", "--nx", NULL, SWITCH, FIELD(skips_init), "do not read the start-up files"},
    {"--batch", "-batch", NULL, SWITCH, FIELD(batch),
     "exit after those, with the first nonzero status"},
    {"-q", "--quiet", NULL, SWITCH, FIELD(quiet), "print no greeting and no progress"},
    {"--help", "-h", NULL, SWITCH, FIELD(help), "print this"},
    {"--version", NULL, NULL, SWITCH, FIELD(version), "print the version"},
};

const char *options_flag_at(int index) {
    return index < COUNT_OF(flags) ? flags[index].name : NULL;
}

void options_describe(Text *out) {
    for (const struct Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        text_printf(out, "  %s %-*s %s\n", flag->name, 19 - (int)strlen(flag->name),
                    flag->value ? flag->value : "", flag->help);
}

enum { FIRST_CODE = 256 }; /* getopt's code for the first flag, past every letter */

/* As in gdb, each flag is a long one, after one dash or two. */
static void list_for_getopt(struct option *next) {
    for (int i = 0; i < COUNT_OF(flags); i++)
        for (int k = 0; k < 2; k++) {
            const char *name = k ? flags[i].alias : flags[i].name;
            if (name)
                *next++ = (struct option){name + strspn(name, "-"),
                                          flags[i].value ? required_argument : no_argument, NULL,
                                          FIRST_CODE + i};
        }
}

/* The flag that `word` gives, if any. `*value` may be joined to it, or be `following`. Only the
 * table's own spellings count, since an abbreviation could be the flag of a script. */
static const struct Flag *find_flag(const char *word, const char *following, const char **value) {
    struct option known[2 * COUNT_OF(flags) + 1] = {0};
    list_for_getopt(known);
    const char *argv[] = {"tgdb", word, following, NULL};
    optind = 0;
    int code = getopt_long_only(following ? 3 : 2, (char **)argv, "+:j:", known, NULL);
    code = code == ':' ? optopt : code;
    *value = optarg;
    if (code == 'j' && (!word[2] || isdigit((unsigned char)word[2]))) /* as in -j4 */
        return find_flag("--jobs", optarg, value);
    char given[32];
    snprintf(given, sizeof given, "%.*s", (int)strcspn(word, "="), word);
    const struct Flag *flag = code >= FIRST_CODE ? &flags[code - FIRST_CODE] : NULL;
    return flag && (str_equal(given, flag->name) || (flag->alias && str_equal(given, flag->alias)))
               ? flag
               : NULL;
}

const char *options_value_after(const char *word) {
    const char *joined;
    const struct Flag *flag = find_flag(word, NULL, &joined);
    return flag && !joined ? flag->value : NULL;
}

static bool store_number(const struct Flag *flag, const char *value, double *field, Diag *d) {
    char *end;
    *field = strtod(value, &end);
    double most = flag->kind == COUNT ? 1e6 : 1e15;
    if (end == value || *end || !(*field >= 0) ||
        (flag->kind != NUMBER && (*field != floor(*field) || *field > most)))
        return diag_fail(d, "%s needs a %snumber, 0 or more, not '%s'", flag->name,
                         flag->kind != NUMBER ? "whole " : "", value);
    return true;
}

static bool store(Options *options, const struct Flag *flag, const char *value, Diag *d) {
    void *field = (char *)options + flag->field;
    if (flag->kind == SWITCH)
        *(bool *)field = true;
    else if (!value)
        return diag_fail(d, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    else if (flag->kind == TEXT)
        *(const char **)field = value;
    else if (flag->kind == LIST)
        VEC_PUSH(&options->arena, *(Words *)field, value);
    else if (flag->kind == COMMAND || flag->kind == COMMAND_FILE)
        VEC_PUSH(&options->arena, options->startup, (Startup){flag->kind == COMMAND_FILE, value});
    else
        return store_number(flag, value, field, d);
    return true;
}

static void fail_unknown(const char *word, Diag *d) {
    Suggestion suggestion = {.word = word};
    for (int i = 0; i < COUNT_OF(flags); i++)
        suggestion_offer(&suggestion, flags[i].name);
    if (suggestion.best)
        diag_fail(d, "unknown flag %s; did you mean %s?", word, suggestion.best);
    diag_fail(d, "unknown flag %s; `tgdb --help` lists them", word);
}

/* These mean nothing to `lua`, and scripts may well have flags of the same names. */
static bool yields_to_scripts(const struct Flag *flag) {
    return flag->kind == LARGE_COUNT || flag->field == FIELD(shard) || flag->field == FIELD(runs) ||
           flag->field == FIELD(command) || flag->field == FIELD(keeps_going) ||
           flag->field == FIELD(calls) || flag->field == FIELD(every);
}

static void take_command(Options *options, const Words *words, int *next, Diag *d) {
    if (*next == words->count)
        diag_fail(d, "--args needs a command: --args python train.py");
    while (*next < words->count)
        VEC_PUSH(&options->arena, options->command, words->items[(*next)++]);
}

bool options_parse(Options *options, const Words *words, Diag *d) {
    *options = (Options){.timeout = -1,
                         .jobs = -1,
                         .test_exit = -1,
                         .rtol = -1,
                         .atol = -1,
                         .graph = -1,
                         .count = -1,
                         .every = -1,
                         .step = -1};
    int next = 0;
    while (next < words->count && !str_equal(words->items[next], "--")) {
        const char *word = words->items[next++], *value;
        const char *following = next < words->count ? words->items[next] : NULL;
        const struct Flag *flag = find_flag(word, following, &value);
        bool is_for_script = options->words.count > 1 && str_equal(options->words.items[0], "lua");
        if (flag && is_for_script && yields_to_scripts(flag))
            flag = NULL;
        next += flag && value && value == following;
        if (flag && flag->kind == ALL_THE_REST)
            take_command(options, words, &next, d);
        else if (flag)
            store(options, flag, value, d);
        else if (word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && !is_for_script)
            fail_unknown(word, d);
        else
            VEC_PUSH(&options->arena, options->words, word);
    }
    while (++next < words->count)
        VEC_PUSH(&options->arena, options->rest, words->items[next]);
    return !d->failure;
}

void options_free(Options *options) {
    arena_release(&options->arena);
}

bool words_split(Arena *arena, const char *line, Words *words, Diag *d) {
    if (strchr(line, '\n')) /* the tokenizer would drop what follows */
        return diag_fail(d, "a command must be one line");
    Tokenizer *tokenizer = tok_init(NULL);
    const char **found;
    int count = 0, status = tok_str(tokenizer, arena_printf(arena, "%s\n", line), &count, &found);
    for (int i = 0; status == 0 && i < count; i++)
        VEC_PUSH(arena, *words, arena_strdup(arena, found[i]));
    tok_end(tokenizer);
    return status == 0 || diag_fail(d, "a quote is not closed, or a backslash ends the line");
}
