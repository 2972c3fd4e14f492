/* leftovers.h: the temporary paths and process groups that must not outlive their maker.
 * The list is shared by all forks, so that a parent can clear up after a child that has died.
 * Without leftovers_start, or once the list is full, nothing is noted. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

bool leftovers_start(void); /* before the first fork; false without memory */
/* From now on, a signal that ends this process first calls leftovers_end. */
void leftovers_watch_signals(void);

/* Note a path before making it. */
void leftovers_add_path(const char *path);
void leftovers_attach(const char *path, int fd); /* to be closed when the path is dropped */
void leftovers_drop_path(const char *path);
bool leftovers_contain(const char *path); /* it lies in a noted folder */
/* Of a child that leads a group. The system kills that group if this process dies, in any way. */
void leftovers_add_group(pid_t leader);
void leftovers_drop_group(pid_t leader);

/* These three are safe in a signal handler. */
void leftovers_remove_tree(const char *path); /* noted or not; follows no links */
void leftovers_clear_after(pid_t dead);
void leftovers_end(void); /* stops this process's groups, waits for them, and removes its paths */
