// One thread that runs tasks in order, and hands each back to the loop. A task belongs to the queue
// from task_queue_push() until its `finish` is called.
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "daemon/store/database.h"

struct task {
    void (*run)(struct task *task, struct database *db); // on the thread
    void (*finish)(struct task *task);                   // on the loop
    struct task *next;
};

struct task_list {
    struct task *first, *last;
};

struct task_queue {
    struct database *db; // the thread's alone
    uv_thread_t thread;
    uv_async_t wakeup;

    uv_mutex_t lock;
    uv_cond_t work;
    struct task_list waiting, finished;
    bool ending;

    // The loop's alone.
    size_t pending;
    void (*stopped)(struct task_queue *queue);
};

bool task_queue_start(struct task_queue *queue, uv_loop_t *loop, struct database *db,
                      struct error *error);
void task_queue_push(struct task_queue *queue, struct task *task);
// Ends the thread once no task is left, and then calls `stopped`, which may free the queue.
void task_queue_stop(struct task_queue *queue, void (*stopped)(struct task_queue *queue));
