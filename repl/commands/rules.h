/* rules.h: the built-in rules and the user's, as one list. */
#pragma once
#include "repl/session.h"

typedef struct ListedRule {
    const Rule *rule; /* NULL past the end */
    Pass pass;
} ListedRule;

ListedRule rule_at(const Session *session, int index); /* in the order in which they are tried */
/* decompose-OP answers to the name of any one op's rule. */
bool rule_answers_to(const Rule *rule, const char *name);
const Rule *find_rule(const Session *session, const char *name, Diag *d);
int disabled_place(const Session *session, const char *name); /* -1 when it is enabled */
