#include "daemon/store/call.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/store/method.h"

struct store_call {
    struct task task;
    struct task_queue *queue;
    store_reply *reply;
    void *context;
    char *method, *driver;
    struct visit visit;
    bool ok;
    struct error error;

    // The loop's alone.
    enum {
        CALL_RUNNING,
        CALL_REPLYING,
        CALL_PAUSED
    } state;
    bool cancelled, resumed;
};

static void destroy(struct store_call *call) {
    if (call->visit.payload >= 0)
        close(call->visit.payload);
    json_decref(call->visit.parameters);
    buffer_clear(&call->visit.reply);
    free(call->method);
    free(call->driver);
    free(call);
}

static void run(struct task *task, struct database *db) {
    struct store_call *call = (struct store_call *)task;
    call->ok = serve_step(db, call->method, &call->visit, &call->error);
}

static void push(struct store_call *call) {
    call->state = CALL_RUNNING;
    call->resumed = false;
    task_queue_push(call->queue, &call->task);
}

static void finish(struct task *task) {
    struct store_call *call = (struct store_call *)task;
    struct buffer *text = &call->visit.reply;
    enum outcome outcome = call->ok ? call->visit.outcome : OUTCOME_LAST;
    call->state = CALL_REPLYING;
    if (!call->cancelled && outcome != OUTCOME_AGAIN) {
        call->reply(call->context, call->ok ? buffer_text(text) : NULL, call->ok ? text->size : 0,
                    outcome == OUTCOME_CONTINUES, call->ok ? NULL : &call->error);
        buffer_clear(text);
    }
    if (call->cancelled || outcome == OUTCOME_LAST)
        destroy(call);
    else if (call->resumed || outcome == OUTCOME_AGAIN)
        push(call);
    else
        call->state = CALL_PAUSED;
}

static void expire(struct task *task, const struct error *error) {
    struct store_call *call = (struct store_call *)task;
    if (!call->cancelled)
        call->reply(call->context, NULL, 0, false, error);
    call->cancelled = true;
}

struct store_call *store_call_start(struct task_queue *queue, const struct store_request *request,
                                    store_reply *reply, void *context) {
    struct store_call *call = must_calloc(1, sizeof *call);
    call->task = (struct task){.run = run,
                               .finish = finish,
                               .expire = expire,
                               .lengthy = method_is_lengthy(request->method)};
    call->queue = queue;
    call->reply = reply;
    call->context = context;
    call->method = must(strdup(request->method));
    call->driver = request->driver && *request->driver ? must(strdup(request->driver)) : NULL;
    call->visit = (struct visit){
        .caller = {request->user, request->admin, call->driver},
        .parameters = request->parameters,
        .more = request->more,
        .payload = request->payload,
    };
    push(call);
    return call;
}

void store_call_resume(struct store_call *call) {
    if (call->state == CALL_PAUSED)
        push(call);
    else if (call->state == CALL_REPLYING)
        call->resumed = true;
}

void store_call_cancel(struct store_call *call) {
    if (call->state == CALL_PAUSED || task_queue_withdraw(call->queue, &call->task))
        destroy(call);
    else
        call->cancelled = true;
}
