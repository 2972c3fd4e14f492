/* graph_json.h: a graph without writes as JSON, for scripts/python/tgdb/graph.py. */
#pragma once
#include "ir/call.h"
#include <jansson.h>

json_t *graph_as_json(const Graph *graph, const ValueList *parameters);
