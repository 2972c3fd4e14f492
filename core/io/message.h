/* message.h: the graph and the recording in a running program's message about one call.
 * scripts/python/tgdb/torch/live/recording.py writes it. */
#pragma once
#include "target/python/reply.h"
#include "target/target.h"

/* Its data is the message's last tensors, and `program` becomes its path. NULL if there is none. */
Graph *message_graph(Host *host, const Reply *message, const char *program, Diag *d);
/* `run` needs recording_free whether or not this succeeds. */
bool message_recording(const Reply *message, Graph *graph, Recording *run, Diag *d);
