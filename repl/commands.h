/* commands.h: the one table of commands, which serves the shell, the prompt, completion and help.
 */
#pragma once
#include "repl/session.h"

typedef struct Invocation {
    Session *session;
    const struct Command *command;
    const Options *options; /* its words are those after the command's name */
    const char *text;       /* the same as typed, at the prompt */
    bool wants_json;
    Text out; /* printed afterwards */
    int status;
    Diag *diag;
} Invocation;

typedef enum {
    IN_SHELL = 1 << 0,
    AT_PROMPT = 1 << 1,
    REPEATS = 1 << 2,    /* on an empty line */
    TAKES_TEXT = 1 << 3, /* its arguments are not split into words and flags */
    /* What -o names. With neither, it gets what the command prints. */
    WRITES_FILE = 1 << 4,
    FILLS_FOLDER = 1 << 5,
    RUNS_PROGRAMS = 1 << 6, /* observes a script, or the command after --args */
    ANYWHERE = IN_SHELL | AT_PROMPT,
    MOVES = AT_PROMPT | REPEATS,
} CommandFlag;

typedef enum { JOBS, MOVING, LOOKING, CHANGING, ABOUT } Section; /* of the help */

typedef enum {
    FILES = 1 << 0,
    NODES = 1 << 1,
    TARGETS = 1 << 2,
    PASSES = 1 << 3,
    RULES = 1 << 4,
    KERNELS = 1 << 5,
    COMMANDS = 1 << 6,
    OPS = 1 << 7,
    TOPICS = 1 << 8,
    BREAK_KINDS = 1 << 9,
} Completion;

/* False after a failure. A finding is no failure, and only sets the status. */
typedef bool Handler(Invocation *call);

/* A file of commands/ lists its own in `const Command FILE_commands[]`, which the build finds. */
typedef struct Command {
    const char *name, *aliases; /* as " s st " */
    Handler *run;
    Section section;
    unsigned flags, completions;
    const char *usage, *summary, *example;
} Command;

const Command *command_at(int index); /* each in turn, then NULL */
/* Adds a script's, or replaces it. See Console. */
bool command_define(const char *const texts[4], Diag *d);
void commands_forget_defined(void);
size_t command_name_length(const char *line);
/* At the prompt, a unique prefix will do. */
const Command *command_find(const char *word, CommandFlag where, Diag *d);
/* Refuses a flag that would do nothing. A NULL command is the start of the prompt. */
bool command_check_flags(const Command *command, const Options *options, Diag *d);
/* Both return an exit status, which is 0 when `d` holds a failure. */
int command_run(Session *session, const Command *command, const Options *options, const char *text,
                Diag *d);
int command_run_line(Session *session, const char *line, Diag *d);
/* As command_run_line, but reports a failure. */
int command_obey(Session *session, const char *line);
bool command_run_file(Session *session, const char *path, int *status, Diag *d);

static inline const char *word_at(const Invocation *call, int index) { /* NULL when absent */
    return index < call->options->words.count ? call->options->words.items[index] : NULL;
}
static inline void answer(Invocation *call, json_t *found) { /* for tg.ask; releases it */
    session_answer(call->session, found);
}
/* A source node of the loaded graph, by a value's name or as KERNEL:LINE. NULL after a failure. */
const Node *node_named(Invocation *call, const char *word);
/* By its name, its number or a node; without a name, that of a program's stop. NULL after a
 * failure. */
const StageKernel *kernel_named(Invocation *call, const Stages *stages, const char *name);
bool expect_words(Invocation *call, int least, int most);

Handler defined_command; /* runs one that a script has added */

extern const char tgdb_version[];
const char *info_topic_at(int index); /* each in turn, then NULL */
void print_usage(Text *out);
void describe_command(Text *out, const Command *command);
