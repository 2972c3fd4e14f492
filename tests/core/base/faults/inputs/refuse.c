/* refuse.c: preloaded into tgdb, it refuses the Nth request for memory, a thread or a process.
 * Forks share the count; other programs are left alone.
 *   REFUSE_FIRST, REFUSE_LAST  the requests to refuse, counted from 1
 *   REFUSE_COUNT               a file of 8 bytes, which gets the number of requests */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t bytes);

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static atomic_long *requests;
static long first, last;

__attribute__((constructor)) static void start(void) {
    first = atol(getenv("REFUSE_FIRST"));
    last = atol(getenv("REFUSE_LAST"));
    unsetenv("LD_PRELOAD");
    int fd = open(getenv("REFUSE_COUNT"), O_RDWR);
    requests = mmap(NULL, sizeof *requests, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static bool refuses(void) {
    long number = requests ? ++*requests : -1;
    if (number < first || number > last)
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t bytes) {
    return refuses() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t size) {
    return refuses() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t bytes) {
    return refuses() ? NULL : __libc_realloc(block, bytes);
}

void *mmap(void *address, size_t length, int access, int flags, int fd, off_t offset) {
    return refuses() ? MAP_FAILED
                     : (void *)syscall(SYS_mmap, address, length, access, flags, fd, offset);
}

pid_t fork(void) {
    return refuses() ? -1 : REAL(fork)();
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
    return refuses() ? ENOMEM : REAL(posix_spawnp)(pid, file, actions, attributes, argv, envp);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    return refuses() ? EAGAIN : REAL(pthread_create)(thread, attributes, run, argument);
}
