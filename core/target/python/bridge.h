/* bridge.h: the Python process that holds the adapters of other compilers and file formats. It is
 * started on first need, lives as long as the host, and is started again after it has died or hung.
 * A request names a `job` and an `adapter`; scripts/python/tgdb/bridge/ lists both. */
#pragma once
#include "target/python/reply.h"
#include "target/target.h"

/* Takes the reference to `request`. A failure that the other side reports is one here. `reply`
 * needs reply_free whether or not this succeeds. */
bool bridge_call(Host *host, json_t *request, Tensor *const *tensors, int count, Reply *reply,
                 Diag *d);
/* The same where a death is a failure too. `doing` completes "Python died while ...". */
bool bridge_ask(Host *host, json_t *request, const char *doing, Reply *reply, Diag *d);

/* Starts the process, which imports torch.compile while the caller goes on. */
void bridge_warm_up(Host *host);
const char *bridge_python(Host *host);
void bridge_suggest_python(Host *host, const char *path); /* it serves unless TGDB_PYTHON is set */
double bridge_timeout(const Host *host);                  /* in seconds, for one compile or run */
/* The text of each module of the package in turn, and its relative path; then NULL. */
const char *bridge_module_at(int index, Arena *arena, const char **path);

/* Runs a file that defines custom ops, now and after each restart. */
bool bridge_load_python(Host *host, const char *path, Diag *d);
/* Python that gives PyTorch what an observed program had added to its compiler. It holds for all
 * later compiles and standalone repros. NULL is none. */
void bridge_use_setup(Host *host, const char *text);
const char *bridge_setup(const Host *host); /* or else one that bridge_load_python has run */
void bridge_trust_custom_ops(Host *host);   /* the user has had Python code of their own run */
bool bridge_has_custom_ops(const Host *host);
void bridge_note_undetermined(Host *host, const Op *op);
bool bridge_is_undetermined(const Host *host, const Op *op);
pid_t bridge_pid(const Host *host); /* 0 when it is not running */
void bridge_restart(Host *host);    /* at the next call */
void bridge_disown(Host *host);     /* the same in a fork, which leaves the process running */
void bridge_close(Host *host);
