#include "client/tunectl/submit.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/tunectl/platform.h"
#include "client/tunectl/progress.h"
#include "client/tunectl/signals.h"
#include "client/tunectl/supplier.h"
#include "client/tunectl/visible.h"
#include "core/alloc.h"
#include "core/load/steps.h"
#include "core/system/path.h"
#include "proto/clock.h"

// Files up to this size are read sooner than the daemon is asked whether it would take them.
#define SMALL_FILES_BYTES (4 << 20)

// What all attempts share.
struct tune_errand {
    struct cli *cli;
    const struct loaded_request *loaded;
    double started;
    struct outcome *outcome;
    const struct attachment *attachments;
    size_t attachment_count;
};

// One Tune call.
struct attempt {
    struct outcome *outcome;
    bool detach;
    struct channel channel;
    struct progress_line line;
    struct supplier supplier;
    int signals;
    bool finished;
};

static bool attach(const struct attachment *attachment, struct channel *channel,
                   struct error *error) {
    json_t *call = json_pack("{ss s{sI}}", "method", "io.gputuned.Attach", "parameters", "bytes",
                             (json_int_t)attachment->bytes);
    json_t *reply = channel_send_new(channel, call, attachment->descriptor, NO_DEADLINE, error)
                        ? connection_receive(channel, NULL, NO_DEADLINE, error)
                        : NULL;
    json_decref(reply);
    return reply != NULL;
}

static bool send_call(const struct tune_errand *errand, struct job_options options,
                      const struct local_compiler *compiler, struct channel *channel,
                      struct error *error) {
    const struct loaded_request *loaded = errand->loaded;
    struct hash digest;
    json_t *files;
    int payload;
    bool connected = cli_connect(errand->cli, channel, error);
    for (size_t i = 0; connected && i < errand->attachment_count; i++)
        connected = attach(&errand->attachments[i], channel, error);
    if (!connected || !bundle_digest(&loaded->bundle, loaded->json, &digest, error) ||
        !bundle_pack(&loaded->bundle, &files, &payload, error))
        return false;
    if (compiler) {
        options.compiler.toolkit = compiler->toolkit;
        options.compiler.fingerprint = compiler->fingerprint.text;
        options.compiler.name = compiler->nvcc ? "nvcc" : "nvrtc";
        options.compiler.parallelism = (int64_t)compiler->parallelism;
    }
    json_t *parameters =
        must(json_pack("{sO so ss so}", "request", loaded->json, "files", files, "digest",
                       hash_format(digest).text, "options", job_options_to_json(&options)));
    bool sent = cli_send(channel, "Tune", parameters, true, payload, error);
    close(payload);
    return sent;
}

static bool take_reply(struct attempt *attempt, json_t *reply, bool continues,
                       struct error *error) {
    struct outcome *outcome = attempt->outcome;
    json_t *progress = NULL, *build = NULL, *result = NULL, *outputs = NULL;
    json_unpack(reply, "{s?o s?o s?o s?o}", "progress", &progress, "build", &build, "result",
                &result, "outputs", &outputs);
    if (json_is_object(progress))
        outcome->job = progress_update(&attempt->line, progress);
    attempt->finished = !continues || (json_is_object(progress) && attempt->detach);
    if (continues)
        return !json_is_object(build) || supplier_accept(&attempt->supplier, build, error);
    outcome->json = json_is_null(result) ? NULL : json_incref(result);
    outcome->outputs = json_incref(outputs);
    return (!outcome->json || result_from_json(&outcome->result, outcome->json, error)) &&
           memfile_take(channel_take_fd(&attempt->channel), &outcome->payload, error);
}

static bool take_replies(struct attempt *attempt, struct error *error) {
    bool ok = true, continues;
    size_t size;
    for (const char *text;
         ok && !attempt->finished && (text = channel_next(&attempt->channel, &size));) {
        json_t *message = channel_parse(text, size, error);
        json_t *reply = message ? connection_read_reply(message, &continues, error) : NULL;
        ok = reply && take_reply(attempt, reply, continues, error);
        json_decref(reply);
    }
    return ok;
}

static bool follow(struct attempt *attempt, struct error *error) {
    while (!attempt->finished) {
        if (!supplier_deliver(&attempt->supplier, error))
            return false;
        const struct builder *builder = attempt->supplier.builder;
        struct pollfd fds[] = {{attempt->signals, POLLIN},
                               {attempt->channel.fd, POLLIN},
                               {builder ? builder->fd : -1, POLLIN}};
        int timeout = clock_poll_timeout(progress_draw(&attempt->line));
        if (poll(fds, COUNT_OF(fds), timeout) < 0 && errno != EINTR)
            return failure(error, ERROR_FAILED, "poll: %s", strerror(errno));
        if (fds[0].revents)
            return failure(error, ERROR_CANCELLED,
                           "cancelled. The same command goes on from what was measured.");
        if (fds[1].revents && !channel_fill(&attempt->channel, error))
            return failure(error, ERROR_UNAVAILABLE,
                           "the daemon went away before it answered.\n"
                           "The same command goes on from what was measured.");
        if (!take_replies(attempt, error))
            return false;
    }
    return true;
}

static bool call_tune(const struct tune_errand *errand, struct job_options options,
                      const struct local_compiler *compiler, struct error *error) {
    struct attempt attempt = {errand->outcome, options.detach,
                              .supplier = {errand->cli, compiler, &errand->loaded->bundle}};
    channel_init(&attempt.channel, -1, 0);
    bool ok = send_call(errand, options, compiler, &attempt.channel, error);
    sigset_t before;
    attempt.signals = hold_signals(&before);
    progress_start(&attempt.line, errand->started);
    ok = ok && follow(&attempt, error);
    channel_close(&attempt.channel);
    progress_end(&attempt.line);
    supplier_clear(&attempt.supplier);
    release_signals(attempt.signals, &before);
    if (!ok)
        outcome_clear(errand->outcome);
    return ok;
}

// A daemon that does not answer is for the job itself to report.
static struct platform ask_platform(struct cli *cli, const struct job_options *options) {
    struct error ignored;
    json_t *status = cli_ask(cli, "Status", NULL, "status", &ignored);
    struct platform platform = platform_of_device(
        platform_device(json_object_get(status, "devices"), options->device, options->visible));
    json_decref(status);
    return platform;
}

// `why` is the daemon's reason for not compiling, or NULL. It matters only if we cannot either.
static bool call_with_compiler(const struct tune_errand *errand, struct job_options options,
                               const char *why, struct error *error) {
    const struct loaded_request *loaded = errand->loaded;
    const struct local_source source = {loaded->request, &loaded->bundle, loaded->folder,
                                        ask_platform(errand->cli, &options)};
    struct local_compiler compiler = {0};
    bool opened =
        options.detach
            ? failure(error, ERROR_INPUT,
                      "this source is compiled on your side, so tunectl has to stay until the "
                      "job ends.\nLeave --detach out, or tune a cubin.")
            : local_compiler_open(&compiler, &source, error);
    if (!opened && why && error->kind != ERROR_CANCELLED)
        error_append(error, "\nThe daemon left compiling to tunectl: %.*s", (int)strcspn(why, "\n"),
                     why);
    if (!opened)
        return false;
    bool ok = call_tune(errand, options, &compiler, error);
    local_compiler_close(&compiler);
    return ok;
}

// Nobody would hear why a detached job failed. A lookup compiles the baseline and finds the kernel,
// and does not wait for a GPU.
static bool check_before_detaching(const struct tune_errand *errand,
                                   const struct job_options *options, struct error *error) {
    const struct job_options lookup = {MODE_LOOKUP, .device = options->device,
                                       .visible = options->visible, .summary = true};
    bool ok = call_tune(errand, lookup, NULL, error);
    outcome_clear(errand->outcome);
    return ok;
}

// Notes under the file's name how much of it will be sent, which is `most` at most.
static void weigh_file(json_t *sizes, const char *folder, const char *name, uint64_t most) {
    char *path = name ? path_join(folder, name) : NULL;
    struct stat file;
    if (path && stat(path, &file) == 0)
        json_object_set_new_nocheck(
            sizes, name, json_integer((uint64_t)file.st_size < most ? file.st_size : (off_t)most));
    free(path);
}

static json_int_t weigh_files(const struct loaded_request *loaded) {
    const struct request *request = loaded->request;
    json_t *sizes = must(json_object()), *size;
    for (size_t i = 0; i < request->kernel_file_count; i++)
        weigh_file(sizes, loaded->folder, request->kernel_files[i], UINT64_MAX);
    for (size_t i = 0; i < request->buffer_count; i++) {
        const struct request_buffer *buffer = &request->buffers[i];
        uint64_t most =
            buffer->sized_by_device ? UINT64_MAX : buffer->count * scalar_size(buffer->type);
        weigh_file(sizes, loaded->folder, buffer->fill.file, most);
        weigh_file(sizes, loaded->folder, buffer->check.expected, most);
    }
    json_int_t total = 0;
    const char *name;
    json_object_foreach (sizes, name, size)
        total += json_integer_value(size);
    json_decref(sizes);
    return total;
}

bool submit_read_files(struct cli *cli, struct loaded_request *loaded, const char *path,
                       struct error *error) {
    json_int_t bytes = weigh_files(loaded), limit = bytes;
    if (bytes > SMALL_FILES_BYTES) {
        json_t *status = cli_ask(cli, "Status", NULL, "status", error);
        if (!status)
            return false;
        json_unpack(status, "{s{sI}}", "limits", "user_bytes", &limit);
        json_decref(status);
    }
    if (bytes > limit)
        error_set(error, ERROR_LIMIT,
                  "its files hold %lld bytes, and the service takes %lld from one user "
                  "(user_bytes). Use less data, or ask the administrator to raise that",
                  bytes, limit);
    else if (files_read(loaded, error))
        return true;
    return loaded->origin != FROM_FLAGS &&
           failure_within(error, "%s: ", strcmp(path, "-") == 0 ? "standard input" : path);
}

struct job_options submit_limits(struct job_options options, const struct loaded_request *loaded) {
    if (!options.budget && options.time_s <= 0 && !options.exhaustive) {
        options.budget = loaded->budget;
        options.time_s = loaded->time_s;
    }
    return options;
}

bool submit(struct cli *cli, const struct loaded_request *loaded, struct job_options options,
            double started, struct outcome *outcome, struct error *error) {
    const struct tune_errand errand = {cli, loaded, started, outcome};
    *outcome = (struct outcome){0};
    options.visible = visible_gpus(cli);
    bool asked = loaded->request->compiler != COMPILER_NVRTC &&
                 !local_source_tries_nvrtc(loaded->request, &loaded->bundle);
    bool ok = asked ? call_with_compiler(&errand, options, NULL, error)
                    : (!options.detach || check_before_detaching(&errand, &options, error)) &&
                          call_tune(&errand, options, NULL, error);
    if (!ok && !asked && error->kind == ERROR_NEEDS_COMPILER) {
        const struct error first = *error;
        ok = call_with_compiler(&errand, options, first.message, error);
    }
    json_decref(options.visible);
    if (ok && outcome->json) {
        outcome->result.elapsed_s = round((clock_now() - started) * 1e6) / 1e6;
        json_object_set_new(outcome->json, "elapsed_s", json_real(outcome->result.elapsed_s));
    }
    return ok;
}

bool submit_recording(struct cli *cli, const struct loaded_request *loaded,
                      const struct attachment *attachments, size_t count,
                      struct job_options options, struct outcome *outcome, struct error *error) {
    *outcome = (struct outcome){0};
    return call_tune(&(struct tune_errand){cli, loaded, clock_now(), outcome, attachments, count},
                     options, NULL, error);
}

void outcome_clear(struct outcome *outcome) {
    json_decref(outcome->json);
    json_decref(outcome->outputs);
    result_clear(&outcome->result);
    memfile_unmap(&outcome->payload);
    *outcome = (struct outcome){0};
}
