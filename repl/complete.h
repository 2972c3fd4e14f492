/* complete.h: what the word at the end of a line could become. */
#pragma once
#include "repl/session.h"

typedef struct Candidates {
    Arena arena;
    const char *word; /* as far as it has been typed */
    Words found;      /* sorted; a folder ends in a slash */
    bool takes_files; /* in the shell, which finds them itself */
} Candidates;

void complete(Session *session, const char *line, Candidates *candidates);
/* `line` starts with the program's name. */
void complete_in_shell(Session *session, const char *line, Candidates *candidates);
