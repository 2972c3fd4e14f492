/* region.h: graphs inside graphs. A region is a small function that an op takes as an argument. It
 * sees only its parameters and the symbolic sizes, and has types but no data.
 *
 * An op uses its regions in one of two ways. A control op (control.h) runs them. Any other op has a
 * definition as usual, which applies them to many elements at once with t_apply.
 * Whatever builds here throws. */
#pragma once
#include "ir/call.h"

struct Region {
    const char *name; /* has no dot */
    const char *stem; /* names its runs. A copy with other types has the same, and another name */
    Graph *graph;     /* its first values are the parameters. An output may be none */
    int parameter_count;
    /* The graph whose nodes use it, and those of its other regions. NULL for one that is only
     * written down, whose parameters' types must then be those that an op gives it. */
    Graph *owner;
    int64_t serial; /* the same in all copies of one written region */
    int depth;      /* 1, unless it uses other regions */
};

typedef struct Parameter {
    ResultType type;
    DimOrder order;
} Parameter;

struct Parameters {
    Parameter *items;
    int count, capacity;
};

/* What a copy of a graph does to the nodes of its regions. Either function may be NULL. */
struct RegionChange {
    /* The node's new arguments, with its old values. `map` gives what those have become. */
    Arg *(*change_args)(Graph *to, const Node *node, ValueMap *map, void *map_context,
                        void *context);
    Value *(*bypass)(const Value *value, void *context); /* an earlier value, or NULL */
    void *context;
};

/* Has no owner, so graph_release of its graph ends it. Parameters come before any other node. */
Region *region_new(const char *name);
/* A region has no data, so an integer that serves as a size in it has a stand-in for its value:
 * `stand_in` for a parameter, 0 for any other scalar, and 1 for a count such as nonzero's. */
Value *region_add_parameter(Region *region, const Parameter *parameter, int64_t stand_in);

/* The same arguments, with regions that belong to `graph` and have the types that `op` gives. */
const Arg *regions_adopt(Graph *graph, const Op *op, const Arg *args);

/* For a RegionTyping: adds a parameter for each item of a list, without its first `dropped` dims.
 */
void parameters_add_like(Parameters *parameters, Graph *graph, Arg list, int dropped);
void parameters_add_element(Parameters *parameters, Graph *graph, DType dtype); /* of rank 0 */

typedef struct RegionList {
    const Region **items;
    int count, capacity;
} RegionList;

/* Adds those that the node uses and the list lacks, each after the ones that it uses itself. */
void regions_gather(RegionList *list, const Node *node, Arena *arena);
RegionList graph_regions(const Graph *graph, Arena *arena); /* that its nodes use */
typedef VEC(const Node *) NodeList;
NodeList graph_all_nodes(const Graph *graph, Arena *arena); /* its own, then those regions' */
/* The symbols that it has from the graph around it. One may be visited several times. */
void region_each_outer_symbol(const Region *region, void (*visit)(Size symbol, void *context),
                              void *context);
bool node_regions_write(const Node *node); /* do they have an in-place op? */

/* region_apply.c: in a definition, builds a region for many elements at once. The first `batched`
 * arguments have `batch_rank` more dims in front than their parameters, and those broadcast. Each
 * result has such dims too, unless it does not depend on the element or is a sum over all. */
ValueList t_apply(const Call *c, const Region *region, ValueList arguments, int batched,
                  int batch_rank);
/* Adds each item of a list to the arguments. A number becomes a scalar. */
void t_add_arguments(const Call *c, ValueList *arguments, Arg list);
