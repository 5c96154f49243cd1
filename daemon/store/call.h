// A Varlink call's way between the loop and the store's thread. A long one runs in steps, each a
// task and a transaction of its own, so that the tasks of jobs get in between.
#pragma once

#include "daemon/store/queue.h"

struct store_call *store_call_start(struct task_queue *queue, const struct store_request *request,
                                    store_reply *reply, void *context);
