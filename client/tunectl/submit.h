// One request, from its files to its result: progress on a terminal, Ctrl-C, and compiling with the
// user's nvcc when the request asks for that or the service cannot compile the source.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/tunectl/cli.h"
#include "core/load/load.h"
#include "proto/memfile.h"
#include "proto/result/result.h"

enum submit_mode {
    SUBMIT_TUNE,
    SUBMIT_LOOKUP,
    SUBMIT_OUTPUTS,
};

// Options in io.gputuned.varlink says what these mean. Zero leaves one out.
struct submit_options {
    enum submit_mode mode;
    json_t *parameters; // borrowed
    const char *device;
    bool force, exhaustive, hint, detach, summary;
    int64_t budget;
    double time_s;
    struct {
        int64_t index, count;
    } shard;
    const char *merge; // the name of a FILE_DATA that the caller has added to the bundle

    double started; // the clock_now() from which elapsed_s counts; 0 for this call
};

// A zeroed struct is empty.
struct outcome {
    // NULL when a lookup missed, when the job was detached, and in `outputs` mode.
    json_t *json;
    struct result result; // the same, parsed
    int64_t job;          // 0 when none was needed
    json_t *outputs;      // an array of Output, whose offsets point into `payload`
    struct mapping payload;
};

// After Ctrl-C this fails with ERROR_CANCELLED, and the program ends by that signal once the
// command has returned.
bool submit(struct cli *cli, const struct loaded_request *loaded,
            const struct submit_options *options, struct outcome *outcome, struct error *error);
void outcome_clear(struct outcome *outcome);
