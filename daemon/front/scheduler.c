#include "daemon/front/scheduler.h"

#include <string.h>

#include "daemon/front/job.h"
#include "daemon/front/runner.h"
#include "daemon/front/service.h"
#include "daemon/front/waiters.h"

// One user may have this part of the runners that are identifying.
#define USER_SHARE 4

// Returns how many runners are identifying or looking up.
static size_t count_runners(struct service *service) {
    size_t early = 0;
    for (size_t i = 0; i < service->users.count; i++)
        service->users.items[i]->tally = (struct tally){0};
    struct job *job;
    TAILQ_FOREACH(job, &service->jobs, entry) {
        struct tally *tally = &job->user->tally;
        tally->gpus += job->gpu != NULL;
        if (!job->runner)
            continue;
        if (job->options.mode == MODE_LOOKUP) {
            tally->looking++;
            early++;
        } else if (job->admitted) {
            tally->running++;
        } else {
            tally->identifying++;
            early++;
        }
    }
    return early;
}

// Enough to keep each GPU busy, with the next job compiling behind it.
static bool admit(struct job *job) {
    struct tally *tally = &job->user->tally;
    job->admitted = tally->running < 2 * job->service->inventory.count + 2;
    tally->running += job->admitted;
    return job->admitted;
}

static bool may_start(struct job *job, size_t *early) {
    if (!options_are_keyed(&job->options))
        return admit(job);
    struct tally *tally = &job->user->tally;
    size_t *own = job->options.mode == MODE_LOOKUP ? &tally->looking : &tally->identifying;
    size_t most = (size_t)job->service->config->runners;
    if (*own && (*own >= most / USER_SHARE || *early >= most))
        return false;
    ++*own;
    ++*early;
    return true;
}

static void start_runners(struct service *service, size_t early) {
    for (struct job *job = TAILQ_FIRST(&service->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, entry);
        if ((job->state == JOB_PENDING && may_start(job, &early)) ||
            (job->state == JOB_HELD && admit(job)))
            runner_start(job);
    }
}

// A context that the user has already saves its start, and another user's is best left to them.
static int fitness(const struct gpu *gpu, const struct user *user) {
    if (gpu->served)
        return gpu->served == user && gpu->state != WORKER_ENDING ? 3 : 0;
    return gpu->worker || gpu->expected == user ? 2 : 1;
}

static struct gpu *free_gpu_for(const struct job *job) {
    const struct inventory *inventory = &job->service->inventory;
    struct gpu *best = NULL;
    for (size_t i = 0; i < inventory->count; i++) {
        struct gpu *gpu = inventory->gpus[i];
        if (!gpu->job && !gpu->stuck && device_same_model(&gpu->device, &job->device) &&
            !gpu_is_resting(gpu) && (!best || fitness(gpu, job->user) > fitness(best, job->user)))
            best = gpu;
    }
    return best;
}

static bool goes_first(const struct user *a, const struct user *b) {
    return a->tally.gpus != b->tally.gpus ? a->tally.gpus < b->tally.gpus
                                          : a->last_turn < b->last_turn;
}

static bool assign_one(struct service *service) {
    struct job *job, *first = NULL;
    TAILQ_FOREACH(job, &service->jobs, entry)
    if (job->state == JOB_QUEUED && (!first || goes_first(job->user, first->user)) &&
        free_gpu_for(job))
        first = job;
    if (!first)
        return false;
    first->user->tally.gpus++;
    first->user->last_turn = ++service->scheduler.turn;
    gpu_assign(free_gpu_for(first), first);
    job_enter(first, JOB_RUNNING);
    return true;
}

static void fail_stranded(struct service *service) {
    struct error error;
    for (struct job *job = TAILQ_FIRST(&service->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, entry);
        if (job->state == JOB_QUEUED &&
            !inventory_usable(&service->inventory, &job->device, &error))
            job_fail(job, &error);
    }
}

static void on_pass(uv_idle_t *pass) {
    struct service *service = pass->data;
    uv_idle_stop(pass);
    if (service->inventory.unsettled)
        return;
    fail_stranded(service);
    size_t early = count_runners(service);
    while (assign_one(service))
        continue;
    for (size_t i = 0; i < service->inventory.count; i++)
        gpu_advance(service->inventory.gpus[i]);
    start_runners(service, early);
    struct job *job;
    TAILQ_FOREACH(job, &service->jobs, entry)
    if ((job->state == JOB_QUEUED || job->state == JOB_HELD) &&
        strcmp(job->progress.phase, "queued") != 0)
        waiters_report(job, &(struct progress){.phase = "queued"});
}

void scheduler_start(struct service *service) {
    uv_idle_init(service->loop, &service->scheduler.pass);
    service->scheduler.pass.data = service;
}

void scheduler_stop(struct service *service) {
    uv_close((uv_handle_t *)&service->scheduler.pass, NULL);
}

void scheduler_wake(struct service *service) {
    if (!service->stopping)
        uv_idle_start(&service->scheduler.pass, on_pass);
}

bool scheduler_admit(struct job *job) {
    const struct job *other;
    TAILQ_FOREACH(other, &job->service->jobs, entry)
    if (other->user == job->user && other->state == JOB_HELD)
        return false;
    count_runners(job->service);
    return admit(job);
}

void scheduler_expect(const struct job *job) {
    struct gpu *gpu = free_gpu_for(job);
    if (gpu)
        gpu->expected = job->user;
    scheduler_wake(job->service);
}
