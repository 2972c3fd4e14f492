#include "repl/commands.h"

#include "base/inputs.h"
#include "format/untidy.h"
#include "repl/display/colour.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 32 };

#define TABLE(file) extern const Command file##_commands[];
#include "commands.inc"
#undef TABLE

static int in_order_of_help(const void *first, const void *second) {
    const Command *a = *(const Command *const *)first, *b = *(const Command *const *)second;
    return a->section != b->section ? (int)a->section - (int)b->section : strcmp(a->name, b->name);
}

static struct {
    Arena arena;
    VEC(const Command *) all;
} built_in;

static void gather_built_in(void) {
    static const Command *const tables[] = {
#define TABLE(file) file##_commands,
#include "commands.inc"
#undef TABLE
    };
    if (built_in.all.count)
        return;
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Command *command = tables[i]; command->name; command++)
            VEC_PUSH(&built_in.arena, built_in.all, command);
    qsort(built_in.all.items, (size_t)built_in.all.count, sizeof(Command *), in_order_of_help);
}

static struct {
    Arena arena;
    VEC(Command *) all;
} defined;

const Command *command_at(int index) {
    gather_built_in();
    if (index < built_in.all.count)
        return built_in.all.items[index];
    index -= built_in.all.count;
    return index < defined.all.count ? defined.all.items[index] : NULL;
}

static bool answers_to(const Command *command, const char *word) {
    return str_equal(word, command->name) ||
           (command->aliases && str_is_listed(command->aliases, word));
}

bool command_define(const char *const texts[4], Diag *d) {
    Arena *arena = &defined.arena;
    Command *place = NULL;
    gather_built_in();
    VEC_EACH(command, built_in.all)
        if (answers_to(*command, texts[0]))
            return diag_fail(d, "'%s' is one of tgdb's own commands", texts[0]);
    VEC_EACH(known, defined.all)
        place = answers_to(*known, texts[0]) ? *known : place;
    if (!place)
        VEC_PUSH(arena, defined.all, place = ARENA_NEW(arena, Command, 1));
    *place = (Command){arena_strdup(arena, texts[0]),
                       NULL,
                       defined_command,
                       CHANGING,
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

bool command_check_flags(const Command *command, const Options *o, Diag *d) {
    const char *name = command ? command->name : "the prompt";
    const char *judges = " diff bisect reduce diagnose report fuzz ";
    const struct {
        bool is_given;
        const char *flag, *takers;
    } narrow[] = {
        {o->against, "--against", judges},
        {o->rtol >= 0, "--rtol", judges},
        {o->atol >= 0, "--atol", judges},
        {o->runs > 0, "--runs", " diff bisect reduce diagnose report fuzz check "},
        {o->to, "--to", " lower "},
        {o->script, "--script", " reduce "},
        {o->test, "--test", " reduce "},
        {o->test_exit >= 0, "--test-exit", " reduce "},
        {o->seed > 0, "--seed", " fuzz "},
        {o->test_output, "--test-output", " reduce "},
        {o->shard, "--shard", " fuzz "},
        {o->count >= 0, "--count", " fuzz "},
        {o->step >= 0, "--at", " record "},
        {o->assumptions.count > 0, "--assume", " check "},
    };
    for (int i = 0; i < COUNT_OF(narrow); i++)
        if (narrow[i].is_given && !str_is_listed(narrow[i].takers, name))
            return diag_fail(d, "%s has no use for %s, which is for:%.*s", name, narrow[i].flag,
                             (int)strlen(narrow[i].takers) - 1, narrow[i].takers);
    if (o->output && (!command || str_is_listed(" lua save ", name)))
        return diag_fail(d, "%s has no use for -o", name);
    if (o->output && !*o->output)
        return diag_fail(d, "-o needs a name");
    if (str_equal(o->output, "-") && command->flags & FILLS_FOLDER)
        return diag_fail(d, "%s fills a folder, so -o cannot be standard output", name);
    return !(str_equal(o->output, "-") && command->flags & WRITES_FILE && o->json) ||
           diag_fail(d, "--json and `-o -` cannot share standard output");
}

static int run_and_print(Session *session, const Command *command, const Options *options,
                         const char *text, Diag *d) {
    Invocation call = {session,
                       command,
                       options,
                       text,
                       options->json || session->prints_json || session->question,
                       .diag = d};
    bool ok = command->run(&call);
    if (!mishap_check(d)) {
        ok = false;
        text_truncate(&call.out, 0);
    }
    session_print(session, &call.out);
    if (ok && !session->first_status)
        session->first_status = call.status;
    return ok ? call.status : STATUS_CLEAN;
}

/* What it prints goes to the file of -o, unless it fails. */
static int run_into_file(Session *session, const Command *command, const Options *options,
                         const char *text, Diag *d) {
    char *printed = NULL;
    size_t length = 0;
    bool had_colour = colour_is_on();
    if (!(session->results = open_memstream(&printed, &length)))
        mem_exhausted();
    colour_switch(false);
    int status = run_and_print(session, command, options, text, d);
    colour_switch(had_colour);
    fclose(session->results);
    bool ok = !d->failure && file_write(options->output, printed, length, d);
    free(printed);
    return ok ? status : STATUS_CLEAN;
}

int command_run(Session *session, const Command *command, const Options *options, const char *text,
                Diag *d) {
    FILE *results = session->results;
    int input_count = inputs_count();
    bool is_to_stdout = str_equal(options->output, "-");
    bool is_redirected =
        options->output && !is_to_stdout && !(command->flags & (WRITES_FILE | FILLS_FOLDER));
    if (!command_check_flags(command, options, d))
        return STATUS_CLEAN;
    if (is_to_stdout && command->flags & WRITES_FILE)
        session->results = stderr;
    int status =
        (is_redirected ? run_into_file : run_and_print)(session, command, options, text, d);
    session->results = results;
    inputs_truncate(input_count);
    return status;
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
    ScopedArena arena = {0};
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
    if (--session->depth == 0 && session->is_prompt)
        census_collect_sizes();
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
    ScopedText text = {0};
    inputs_add(path);
    char *rest = file_read(path, &text, d) && untidy_decode(&text, path, d) ? text.chars : NULL;
    for (int number = 1; rest && !d->failure && !session->wants_to_quit; number++) {
        int own = command_run_line(session, strsep(&rest, "\n"), d);
        *status = *status ? *status : own;
        if (d->failure)
            diag_prefix(d, "%s:%d: ", path, number);
    }
    return !d->failure;
}
