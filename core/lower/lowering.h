/* lowering.h: one run of the passes over a source graph, and the record of its rewrites.
 *
 * Every change asks lowering_decide first, which numbers and logs it. The passes are deterministic,
 * so the state after rewrite N is made on demand: by lowering again with N as the limit. */
#pragma once
#include "ir/call.h"

typedef enum {
    PASS_FUNCTIONALIZE,
    PASS_DECOMPOSE,
    PASS_SIMPLIFY,
    PASS_FUSE,
    PASS_LOOPS,
    PASS_SCHEDULE,
    PASS_BUFFERS,
    PASS_EMIT,
    PASS_COUNT
} Pass;

extern const char *const pass_names[PASS_COUNT];
bool pass_from_name(const char *name, Pass *pass, Diag *d);

typedef enum { DEVICE_CPU, DEVICE_CUDA } Device;

typedef struct Rule {
    const char *name;
    bool is_required; /* the pipeline cannot do without it, so it cannot be disabled */
    const char *summary;
    bool is_from_script;
} Rule;

typedef struct Rewrite {
    Pass pass;
    const char *rule;
    const char *subject; /* the name of the value or kernel that it changed */
    const Node *source;  /* NULL when it concerns the whole graph */
    const Rule *by;      /* NULL in a foreign compiler */
} Rewrite;

typedef struct Sweep Sweep;
typedef struct Kernel Kernel;
typedef struct Lowering Lowering;

typedef struct PlanEdit PlanEdit;

/* A user's rule for a graph pass; or a patch, to the plan in PASS_BUFFERS or a kernel in PASS_EMIT.
 */
typedef struct UserRule {
    Rule rule;
    Pass pass;
    const char *op; /* NULL for every op */
    int handle;     /* the hooks' own */
} UserRule;

typedef struct Hooks {
    VEC(UserRule) rules;
    /* Builds in the sweep's new graph, and leaves `results` empty to decline. A NULL result removes
     * that value. Does not throw. */
    bool (*rewrite)(void *context, const UserRule *rule, Sweep *sweep, const Node *node,
                    ValueList *results, Diag *d);
    /* Leaves `edited` empty to decline. */
    bool (*patch)(void *context, const UserRule *rule, const Lowering *lowering,
                  const Kernel *kernel, Text *edited, Diag *d);
    bool (*patch_plan)(void *context, const UserRule *rule, const Lowering *lowering,
                       PlanEdit *edit, Diag *d);
    void *context;
    int changes; /* counts the changes to `rules` and to which are disabled, so that old lowerings
                    can be told */
} Hooks;

typedef struct RuleNames {
    const char **items;
    int count, capacity;
} RuleNames;

enum { NO_LIMIT = -1 };

/* Which rewrites a trial of bisection makes. */
typedef struct Selection {
    bool (*permits)(const Rule *optional, const Node *source, void *context); /* NULL: all */
    void *context;
    int limit;
    Device device; /* whose passes an interpreter runs */
} Selection;

typedef struct LowerOptions {
    Device device;
    Pass last_pass;
    int limit;          /* on the number of rewrites, or NO_LIMIT */
    const bool *probed; /* by source value id: to be kept in memory; may be NULL */
    const Hooks *hooks; /* may be NULL */
    RuleNames disabled;
    const Selection *selection; /* may be NULL */
    bool verifies_each_rewrite;
} LowerOptions;

struct Lowering {
    Arena arena;
    LowerOptions options;
    Pass pass; /* the one at work, or the last that ran */
    Graph *source, *graph;
    Value **of_source; /* by source value id: what holds it in `graph`, or NULL */
    bool *is_kept;     /* by source value id: computed even if no output needs it */
    VEC(Rewrite) log;
    Guards guards;           /* all sizes that meet them give the same kernels */
    struct Program *program; /* from the fuse pass on */
    Diag *diag;              /* while a pass runs */
};

/* What this process is lowering, for debuggers and for its last words. */
typedef struct Whereabouts {
    const Lowering *lowering; /* NULL when nothing */
    const Rule *rule;         /* the last that this pass asked about, or NULL */
    const Node *source;
} Whereabouts;

extern Whereabouts lowering_now;
void lowering_begin_pass(Lowering *lowering, Pass pass);

Lowering *lowering_new(Graph *source, const LowerOptions *options);
void lowering_free(Lowering *lowering); /* accepts NULL */
DEFINE_POINTER_RELEASE(Lowering, lowering_free)
#define ScopedLowering RELEASED_BY(lowering_free_at) Lowering
/* Runs the passes up to the last one asked for, or up to `buffers`, verifying after each. */
bool lowering_run(Lowering *lowering, Diag *d);
void lowering_print(Text *out, const Lowering *lowering);
const char *lowering_rules_used(const Lowering *lowering, Arena *arena); /* each ending a line */

/* By node id: what the results and the kept values need. */
bool *lowering_live_nodes(const Lowering *lowering, Arena *arena);
bool *lowering_kept_values(const Lowering *lowering, Arena *arena); /* by value id of `graph` */

bool lowering_allows(const Lowering *lowering, const Rule *rule, const Node *source);
/* Logs the rewrite and returns true, unless the rule is disabled or the limit has been reached. */
bool lowering_decide(Lowering *lowering, const Rule *rule, const char *subject, const Node *source);

/* Each pass has its own file. rule_at gives its rules in turn, then NULL. */
typedef struct PassInfo {
    bool (*run)(Lowering *lowering);
    const Rule *(*rule_at)(int index);
    const char *summary;
} PassInfo;

extern const PassInfo functionalize_pass, decompose_pass, simplify_pass, fuse_pass, loops_pass,
    schedule_pass, buffers_pass;
const PassInfo *pass_info(Pass pass); /* up to `buffers` */
