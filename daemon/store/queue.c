#include "daemon/store/queue.h"

#include <signal.h>

static void append(struct task_list *list, struct task *task) {
    task->next = NULL;
    *(list->first ? &list->last->next : &list->first) = task;
    list->last = task;
}

static void serve(void *argument) {
    struct task_queue *queue = argument;
    uv_mutex_lock(&queue->lock);
    while (!queue->ending) {
        struct task *task = queue->waiting.first;
        if (!task) {
            uv_cond_wait(&queue->work, &queue->lock);
            continue;
        }
        queue->waiting.first = task->next;
        uv_mutex_unlock(&queue->lock);
        task->run(task, queue->db);
        uv_mutex_lock(&queue->lock);
        append(&queue->finished, task);
        uv_async_send(&queue->wakeup);
    }
    uv_mutex_unlock(&queue->lock);
}

static void end_thread(struct task_queue *queue) {
    uv_mutex_lock(&queue->lock);
    queue->ending = true;
    uv_cond_signal(&queue->work);
    uv_mutex_unlock(&queue->lock);
    uv_thread_join(&queue->thread);
}

static void on_closed(uv_handle_t *handle) {
    struct task_queue *queue = handle->data;
    uv_cond_destroy(&queue->work);
    uv_mutex_destroy(&queue->lock);
    queue->stopped(queue);
}

static void on_wakeup(uv_async_t *handle) {
    struct task_queue *queue = handle->data;
    uv_mutex_lock(&queue->lock);
    struct task *task = queue->finished.first;
    queue->finished.first = NULL;
    uv_mutex_unlock(&queue->lock);
    while (task) {
        struct task *next = task->next;
        queue->pending--;
        task->finish(task);
        task = next;
    }
    if (queue->stopped && !queue->pending) {
        end_thread(queue);
        uv_close((uv_handle_t *)handle, on_closed);
    }
}

bool task_queue_start(struct task_queue *queue, uv_loop_t *loop, struct database *db,
                      struct error *error) {
    *queue = (struct task_queue){.db = db, .wakeup.data = queue};
    uv_mutex_init(&queue->lock);
    uv_cond_init(&queue->work);
    // Signals are the loop's. With SIGXFSZ blocked, a limit on file size is an ordinary error.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = uv_thread_create(&queue->thread, serve, queue);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0 && (status = uv_async_init(loop, &queue->wakeup, on_wakeup)) != 0)
        end_thread(queue);
    return status == 0 ||
           failure(error, ERROR_FAILED, "cannot start the store's thread: %s", uv_strerror(status));
}

void task_queue_push(struct task_queue *queue, struct task *task) {
    queue->pending++;
    uv_mutex_lock(&queue->lock);
    append(&queue->waiting, task);
    uv_cond_signal(&queue->work);
    uv_mutex_unlock(&queue->lock);
}

void task_queue_stop(struct task_queue *queue, void (*stopped)(struct task_queue *queue)) {
    queue->stopped = stopped;
    uv_async_send(&queue->wakeup);
}
