/* options.h: the words of a command, from the shell or from the prompt. Flags may stand anywhere.
 */
#pragma once
#include "base/diag.h"
#include "base/text.h"

typedef struct Words {
    const char **items;
    int count, capacity;
} Words;

/* A command for the prompt that was given in the shell. */
typedef struct Startup {
    bool is_file;
    const char *text;
} Startup;

typedef struct Options {
    Arena arena;
    Words words;   /* those that are not flags */
    Words rest;    /* after `--` */
    Words command; /* after `--args`, unparsed */
    Words loads, python_loads, settings, assumptions;
    VEC(Startup) startup;
    const char *on, *against, *to, *output, *test, *test_output, *script, *shard, *calls;
    double timeout, jobs, test_exit, runs, rtol, atol, graph, count, every,
        step; /* negative if not given */
    double seed;
    bool skips_init, json, strict, batch, in_process, verify_each, quiet, help, version,
        keeps_going;
} Options;

/* After the first word `lua`, flags that tgdb does not know are the script's. Even after a failure,
 * `json` is set if it was given. */
bool options_parse(Options *options, const Words *words, Diag *d);
void options_free(Options *options);
void options_describe(Text *out);
const char *options_flag_at(int index); /* each in turn, then NULL */
/* What the help calls the value of a flag that still lacks it, as TARGET; else NULL. */
const char *options_value_after(const char *word);
/* Splits as a shell does, with quotes and backslashes. */
bool words_split(Arena *arena, const char *line, Words *words, Diag *d);
