/* graph_json.h: a graph without writes as JSON, for scripts/python/tgdb/graph.py. */
#pragma once
#include "ir/call.h"
#include <jansson.h>

json_t *graph_as_json(const Graph *graph, const ValueList *parameters);
/* Its nodes are the graph's originals (ir/original.h). */
json_t *originals_as_json(const Graph *graph, const ValueList *inputs, const ValueList *outputs);
