/* target.h: things that run a graph. Commands know them only through this interface. */
#pragma once
#include "base/child.h"
#include "lower/lowering.h"
#include "ref/ref.h"
#include "target/recording.h"

/* What all targets share for the life of a command or a prompt. Start with host_init. */
typedef struct Host {
    Hooks hooks;
    RuleNames disabled;
    double timeout;     /* seconds, for one kernel or pass */
    int threads;        /* for CPU kernels, and trials at once; 0 is one per core */
    bool is_in_process; /* no forks and no workers, for debuggers */
    bool is_expendable; /* a crash here does no harm, so lowering needs no fork */
    bool verifies_each_rewrite;
    OpaqueRunner opaque;
    /* Tells the user something that is no failure. May be NULL. */
    void (*note)(const char *text, void *context);
    void *note_context;
    bool
        has_own_timeout; /* from the user; else PyTorch, whose compiles are slow, gets far longer */
    struct Bridge *bridge; /* to Python; made on first need */
    struct json_t *edits;  /* of foreign kernels: see changes.h */
    /* The call at which a program has stopped, whose compile that program can describe. */
    struct {
        const Graph *graph; /* or NULL */
        struct json_t *(*stages)(void *context, Diag *d);
        void *context;
    } stopped;
    Child workers[2]; /* by Device */
} Host;

void host_init(Host *host);
/* The user's own. Infinity becomes some days, which JSON and every system call can hold. */
void host_set_timeout(Host *host, double seconds);
void host_close(Host *host);          /* ends its workers */
void host_disown_workers(Host *host); /* in a fork, which then starts its own */

void host_note(const Host *host, const char *format, ...) PRINTF_LIKE(2, 3);

typedef struct Request {
    bool captures;      /* show every value that the run holds in memory anyway */
    const bool *probed; /* by value id: show these, even if that changes fusion; may be NULL */
    bool is_timed;      /* repeats each kernel to time it, which may spoil the results */
    bool keeps_names;   /* equal kernels are not merged, so that a debugger finds each */
} Request;

/* A part of a foreign compiler that can be switched off, whole or in its named parts. */
typedef struct Layer {
    const char *name;
    const char *parent; /* the layer that it lies in, which comes earlier; or NULL */
    const char *const *parts;
    int part_count;
    const char *const *places; /* if the parts are the user's own, the FILE:LINE of each; or NULL */
    const char *alibi; /* a layer that clears this one if it cures the failure too; or NULL */
    bool is_local;     /* its parts' names hold in this graph alone, so they are no workaround */
    bool is_only_for_programs; /* the graph's compile does not use it, but a program's may */
} Layer;

typedef struct Layers {
    Arena *arena;
    Layer *items; /* the milder a switch, the earlier */
    int count, capacity;
} Layers;

typedef struct Switch {
    const char *layer;
    const char *const *parts;
    int count;
} Switch;

typedef struct Target Target;
typedef struct Stages Stages;

/* The build finds each `const TargetKind NAME_target` in this folder. */
typedef struct TargetKind {
    const char *name, *summary;
    /* Checks what follows the colon in a name such as interp:fuse. NULL: nothing may. */
    bool (*accepts)(const char *variant, Diag *d);
    /* Fills a zeroed `run`. A crash is a result; false means that no run could be had. */
    bool (*run)(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *run, Diag *d);
    /* Says what it would run on here, or fails with what is missing. */
    bool (*check)(Host *host, const Target *target, Text *found, Diag *d);

    /* Abilities. */
    bool uses_own_passes; /* is made by tgdb's passes, which can be stepped through, for `device` */
    Device device;
    bool hides_values;    /* a look at what it does not capture is slow, and may well change it */
    bool runs_patches;    /* the text of its kernels is what runs */
    bool starts_slowly;   /* so several of its workers run only when -j asks for them */
    bool compiles_slowly; /* so small graphs had better share a compile */
    bool caches_compiles; /* so a second run says nothing of how long a compile takes */
    const char *second_opinion; /* the kind that has the last word on its semantics, or NULL */
    bool runs_named_file;       /* so a graph may not name it */
    bool is_observable;         /* can be judged inside a running program */
    bool takes_switches;        /* such a program can be run again with a layer off, or cut down */
    bool takes_options;         /* those of a graph's `option` lines */
    const char *repro_suffix;   /* of the file that shows its failures without tgdb, or NULL */
    const char *repro_needs;    /* if its adapter writes that file: the package that runs it */
    const char *language; /* whose originals it is given, or several between spaces; or NULL */
    const char *const *variants; /* those that are known without running it */
    int variant_count;
    /* A compiler may have these: the code that it generates; its passes and kernels; a
     * value that only one of its stages has; its layers, and how a user would switch one off. */
    bool (*generate)(Host *host, const Target *target, Graph *graph, Text *code, Diag *d);
    bool (*record_stages)(Stages *stages, Diag *d);
    Tensor *(*stage_value)(Host *host, const Target *target, Graph *graph, int rewrites,
                           const char *name, Diag *d);
    /* Writes what replays a launch under a debugger: see isolate.py. */
    bool (*isolate)(Host *host, const Target *target, Graph *graph, int launch, const char *folder,
                    Diag *d);
    bool (*list_layers)(Host *host, const Target *target, Graph *graph, Layers *layers, Diag *d);
    bool (*spell_switch)(Host *host, const Target *target, const Switch *off, Text *setting,
                         Diag *d);
} TargetKind;

struct Target {
    const TargetKind *kind;
    char name[512];
    /* What a trial of bisection leaves out; else NULL. */
    const Selection *selection;
    const Switch *switched_off;
};

extern const char *const device_names[2]; /* by Device */

bool target_find(const char *name, Target *target, Diag *d);
const TargetKind *target_kind_at(int index);      /* each in turn, then NULL */
const char *target_variant(const Target *target); /* after the colon, or NULL */
Device target_device(const Target *target);
void target_interpreting(Pass pass, Target *target);  /* interp:PASS */
bool target_uses_gpu_libraries(const Target *target); /* and so may get their roundings */
bool target_is_reference(const Target *target);
/* `run` needs recording_free whether or not this succeeds. */
bool target_run(Host *host, const Target *target, Graph *graph, const Request *request,
                Recording *run, Diag *d);

bool target_lacks_passes(const Target *target, Diag *d); /* fails, and says so */
/* The options for lowering a graph as this target would, all the way. */
bool target_lower_options(const Host *host, const Target *target, LowerOptions *options, Diag *d);
/* Lowers in this process, after a trial in another if a user's hooks could crash or hang. */
Lowering *host_lower(Host *host, Graph *graph, const LowerOptions *options, Diag *d);
/* The PTX of a whole CUDA file. Needs NVRTC, but no GPU. */
bool host_compile_ptx(Host *host, const char *source, Text *ptx, Diag *d);
bool target_takes_originals(const Target *target, const Graph *graph);
