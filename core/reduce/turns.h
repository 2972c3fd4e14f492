/* turns.h: a loop with fewer turns. */
#pragma once
#include "target/target.h"

/* A graph of that loop alone, which starts from what the reference carried into `turn`. A scan or a
 * map has only that turn; a while_loop goes on for as long as it did. NULL, with the reason, when
 * there is no such turn. */
Graph *loop_from_turn(Host *host, const Node *loop, int turn, Diag *d);
