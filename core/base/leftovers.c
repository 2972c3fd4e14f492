#include "base/leftovers.h"

#include "base/child.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_LEFTOVERS = 1024, LONGEST_PATH = 1000, DEEPEST = 32, MOST_PASSES = 4, UNREADY = -1 };
static const double grace_seconds = 0.3, dying_seconds = 2;

typedef struct Leftover {
    _Atomic pid_t maker; /* 0 for a free place */
    pid_t group;         /* 0 for a path */
    int fds[2];          /* the maker's, or -1 */
    char path[LONGEST_PATH];
} Leftover;

static struct {
    atomic_int count; /* of the places that have ever been used */
    Leftover items[MOST_LEFTOVERS];
} * list;

#define EACH_LEFTOVER(item)                                                                        \
    for (Leftover *item = list ? list->items : NULL; item && item < list->items + list->count;     \
         item++)

bool leftovers_start(void) {
    void *memory =
        mmap(NULL, sizeof *list, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    list = memory == MAP_FAILED ? NULL : memory;
    return list != NULL;
}

static Leftover *add(pid_t group, const char *path) {
    for (int i = 0; list && strlen(path) < LONGEST_PATH && i < MOST_LEFTOVERS; i++) {
        Leftover *item = &list->items[i];
        if (!atomic_compare_exchange_strong(&item->maker, &(pid_t){0}, UNREADY))
            continue;
        item->group = group;
        item->fds[0] = item->fds[1] = -1;
        memcpy(item->path, path, strlen(path) + 1);
        for (int seen = list->count; seen <= i;)
            atomic_compare_exchange_weak(&list->count, &seen, i + 1);
        item->maker = getpid();
        return item;
    }
    return NULL;
}

static Leftover *find_own(pid_t group, const char *path) {
    pid_t self = getpid();
    EACH_LEFTOVER(item)
        if (item->maker == self && item->group == group && str_equal(item->path, path))
            return item;
    return NULL;
}

static void drop(Leftover *item) {
    if (!item)
        return;
    for (int i = 0; i < COUNT_OF(item->fds); i++)
        if (item->fds[i] >= 0)
            close(item->fds[i]);
    item->maker = 0;
}

void leftovers_add_path(const char *path) {
    add(0, path);
}

void leftovers_attach(const char *path, int fd) {
    Leftover *item = find_own(0, path);
    if (item)
        item->fds[0] = fd;
}

void leftovers_drop_path(const char *path) {
    drop(find_own(0, path));
}

bool leftovers_contain(const char *path) {
    EACH_LEFTOVER(item)
        if (item->maker > 0 && !item->group && str_starts_with(path, item->path) &&
            path[strlen(item->path)] == '/')
            return true;
    return false;
}

/* When one end of a pipe closes, the owner of the other gets a signal, here SIGKILL. That reaches
 * grandchildren too, which PR_SET_PDEATHSIG does not. */
void leftovers_add_group(pid_t leader) {
    Leftover *item = add(leader, "");
    if (!item || pipe2(item->fds, O_CLOEXEC) != 0)
        return;
    for (int i = 0; i < COUNT_OF(item->fds); i++) {
        fcntl(item->fds[i], F_SETOWN, -leader);
        fcntl(item->fds[i], F_SETSIG, SIGKILL);
        fcntl(item->fds[i], F_SETFL, O_ASYNC);
    }
}

void leftovers_drop_group(pid_t leader) {
    drop(find_own(leader, ""));
}

static void remove_at(int parent, const char *name, int depth);

static void empty_folder(int folder, int depth) {
    _Alignas(struct dirent64) char entries[1024];
    for (ssize_t length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const char *next = entries; next < entries + length;) {
            const struct dirent64 *entry = (const void *)next;
            if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, ".."))
                remove_at(folder, entry->d_name, depth + 1);
            next += entry->d_reclen;
        }
    }
}

/* A dying program may still add a file, so the outermost folder is tried several times. */
static void remove_at(int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || depth > DEEPEST)
        return;
    for (int pass = 0; pass < (depth ? 1 : MOST_PASSES); pass++) {
        int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder >= 0) {
            empty_folder(folder, depth);
            close(folder);
        }
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
            return;
    }
}

void leftovers_remove_tree(const char *path) {
    remove_at(AT_FDCWD, path, 0);
}

/* Its groups have died with it. */
void leftovers_clear_after(pid_t dead) {
    EACH_LEFTOVER(item) {
        pid_t maker = dead;
        if (!atomic_compare_exchange_strong(&item->maker, &maker, UNREADY))
            continue;
        if (item->group)
            leftovers_clear_after(item->group);
        else
            leftovers_remove_tree(item->path);
        item->maker = 0;
    }
}

/* Reaps what has ended in the groups of `maker`, and in those of their leaders. */
static bool have_groups_ended(pid_t maker) {
    bool have_ended = true;
    EACH_LEFTOVER(item) {
        if (item->maker != maker || !item->group)
            continue;
        pid_t reaped;
        while ((reaped = waitpid(-item->group, NULL, WNOHANG)) > 0)
            continue;
        have_ended &= reaped < 0 && have_groups_ended(item->group);
    }
    return have_ended;
}

static bool stop_own_groups(int signal_number, double seconds) {
    pid_t self = getpid();
    EACH_LEFTOVER(item)
        if (item->maker == self && item->group)
            kill(-item->group, signal_number);
    for (double deadline = clock_seconds() + seconds; !have_groups_ended(self); usleep(500))
        if (clock_seconds() > deadline)
            return false;
    return true;
}

/* As a subreaper, this process inherits its orphaned descendants, and can wait for them. */
void leftovers_end(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!stop_own_groups(SIGTERM, grace_seconds))
        stop_own_groups(SIGKILL, dying_seconds);
    leftovers_clear_after(getpid());
}

static void on_ending_signal(int signal_number) {
    leftovers_end();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* One that is ignored, as under nohup, stays so. */
void leftovers_watch_signals(void) {
    static const int ending[] = {SIGTERM, SIGHUP, SIGPIPE, SIGQUIT, SIGXCPU};
    struct sigaction before, own = {.sa_handler = on_ending_signal};
    sigfillset(&own.sa_mask);
    for (int i = 0; i < COUNT_OF(ending); i++)
        if (sigaction(ending[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(ending[i], &own, NULL);
}
