#include "daemon/store/store.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "daemon/store/aliases.h"
#include "daemon/store/call.h"
#include "daemon/store/file.h"
#include "daemon/store/tuning.h"

struct store {
    struct task_queue queue; // first, so that its callback finds the store
    struct database writer;
    struct database reader; // the loop's: it never waits for a lock
    struct buffer answer;
};

// One of the calls that end in a store_done, with copies of its arguments.
struct errand {
    struct task task;
    struct store_query query;
    json_t *json, *request;
    int image;
    store_done *done;
    void *context;
    json_t *answer;
    struct error error;
};

static void destroy(struct task_queue *queue) {
    struct store *store = (struct store *)queue;
    database_close(&store->reader);
    database_close(&store->writer);
    buffer_clear(&store->answer);
    free(store);
}

struct store *store_open(uv_loop_t *loop, const char *path, const struct store_limits *limits,
                         struct error *error) {
    struct store *store = must_calloc(1, sizeof *store);
    store->writer.limits = *limits;
    if (!file_open(&store->writer, path, error) ||
        !database_connect(&store->reader, store->writer.path, 0, error) ||
        !task_queue_start(&store->queue, loop, &store->writer,
                          limits->stall_ms ? (uint64_t)limits->stall_ms : STORE_STALL_MS, error)) {
        destroy(&store->queue);
        return NULL;
    }
    return store;
}

void store_close(struct store *store) {
    task_queue_stop(&store->queue, destroy);
}

const char *store_lookup(struct store *store, int64_t user, const char *digest,
                         const char *environment, bool settled, size_t *size) {
    struct alias alias = {user, digest, environment};
    if (!aliases_lookup(&store->reader, &alias, settled, &store->answer))
        return NULL;
    *size = store->answer.size;
    return store->answer.data;
}

#define QUERY_TEXTS(query)                                                                         \
    {                                                                                              \
        &(query).key, &(query).shape, &(query).kernel, &(query).digest, &(query).environment,      \
            &(query).device                                                                        \
    }

static void finish_errand(struct task *task) {
    struct errand *errand = (struct errand *)task;
    if (errand->done)
        errand->done(errand->context, errand->answer, errand->answer ? NULL : &errand->error);
    const char **texts[] = QUERY_TEXTS(errand->query);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free((char *)*texts[i]);
    if (errand->image >= 0)
        close(errand->image);
    json_decref(errand->answer);
    json_decref(errand->json);
    json_decref(errand->request);
    free(errand);
}

static void expire_errand(struct task *task, const struct error *error) {
    struct errand *errand = (struct errand *)task;
    if (errand->done)
        errand->done(errand->context, NULL, error);
    errand->done = NULL;
}

static struct errand *create_errand(void (*run)(struct task *, struct database *),
                                    const struct store_query *query, store_done *done,
                                    void *context) {
    struct errand *errand = must_calloc(1, sizeof *errand);
    errand->task = (struct task){.run = run, .finish = finish_errand, .expire = expire_errand};
    errand->query = *query;
    errand->image = -1;
    errand->done = done;
    errand->context = context;
    const char **texts[] = QUERY_TEXTS(errand->query);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i])
            *texts[i] = must(strdup(*texts[i]));
    return errand;
}

static void run_find(struct task *task, struct database *db) {
    struct errand *errand = (struct errand *)task;
    errand->answer = tuning_find(db, &errand->query, &errand->error);
}

void store_find(struct store *store, const struct store_query *query, store_done *done,
                void *context) {
    task_queue_push(&store->queue, &create_errand(run_find, query, done, context)->task);
}

static void run_add_trials(struct task *task, struct database *db) {
    struct errand *errand = (struct errand *)task;
    errand->answer =
        tuning_add_trials(db, errand->query.user, errand->query.key, errand->json, &errand->error);
}

void store_add_trials(struct store *store, int64_t user, const char *key, json_t *candidates,
                      store_done *done, void *context) {
    struct errand *errand = create_errand(
        run_add_trials, &(struct store_query){.user = user, .key = key}, done, context);
    errand->json = candidates;
    task_queue_push(&store->queue, &errand->task);
}

static void run_save(struct task *task, struct database *db) {
    struct errand *errand = (struct errand *)task;
    struct mapping image = {0};
    if (errand->image < 0 || memfile_map(errand->image, &image, &errand->error))
        errand->answer = tuning_save(db, errand->query.user, errand->json, errand->request, image,
                                     &errand->error);
    memfile_unmap(&image);
}

void store_save(struct store *store, int64_t user, json_t *result, json_t *request, int image,
                store_done *done, void *context) {
    struct errand *errand =
        create_errand(run_save, &(struct store_query){.user = user}, done, context);
    errand->json = result;
    errand->request = request;
    errand->image = image;
    task_queue_push(&store->queue, &errand->task);
}

static void run_describe(struct task *task, struct database *db) {
    struct errand *errand = (struct errand *)task;
    errand->answer = file_describe(db, errand->query.user, &errand->error);
}

void store_describe(struct store *store, int64_t user, store_done *done, void *context) {
    struct store_query query = {.user = user};
    task_queue_push(&store->queue, &create_errand(run_describe, &query, done, context)->task);
}

struct store_call *store_call(struct store *store, const struct store_request *request,
                              store_reply *reply, void *context) {
    return store_call_start(&store->queue, request, reply, context);
}
