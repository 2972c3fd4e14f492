/* reimport.h: edits that keep an imported model's nodes as its file has them (ir/original.h).
 *
 * A spelling holds only for the types, and some of the values, that its node had. So the edit is
 * made on the originals, and their importer then spells the result anew. Values keep their names.
 */
#pragma once
#include "reduce/edit.h"
#include "reduce/shrink.h"

/* Has the graph a language, and does the edit name only values that its originals see? */
bool edit_suits_originals(const Graph *graph, const Edit *edit);
/* As graph_edit and graph_shrink, for a graph that has a language. */
Graph *originals_edit(Host *host, const Graph *graph, const Edit *edit, Diag *d);
Graph *originals_shrink(Host *host, const Graph *graph, const Shrink *shrink, Diag *d);
