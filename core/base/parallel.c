#include "base/parallel.h"

#include "base/child.h"
#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 64 };

typedef struct Queue {
    ParallelJob *job;
    void *context;
    int64_t count;
    atomic_llong next;
} Queue;

static void *work_off(void *context) {
    Queue *queue = context;
    for (int64_t number; (number = queue->next++) < queue->count;)
        queue->job(number, queue->context);
    return NULL;
}

/* If a thread cannot be started, the others do its share. */
void parallel_for(int64_t count, int threads, ParallelJob *job, void *context) {
    Queue queue = {job, context, count};
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    threads = count < 2 ? 1 : threads ? threads : process_core_count();
    while (started + 1 < threads && started + 1 < count && started < MOST_THREADS &&
           pthread_create(&helpers[started], NULL, work_off, &queue) == 0)
        started++;
    work_off(&queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
