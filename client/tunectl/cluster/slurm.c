#include "client/tunectl/cluster/slurm.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/alloc.h"
#include "core/system/path.h"
#include "core/system/process.h"
#include "core/system/text.h"
#include "proto/fields.h"
#include "proto/memfile.h"

#define CLUSTER_FILE "cluster"
#define MAX_CLUSTER_BYTES 256

// The store is on the node's own disk, so tasks neither share a lock nor depend on NFS for one.
static const char script_body[] =
    "scratch=$(mktemp -d \"${SLURM_TMPDIR:-${TMPDIR:-/tmp}}/gpu-tuned-job-XXXXXX\") || exit\n"
    "trap 'rm -rf \"$scratch\"' EXIT\n"
    "trap 'exit 143' TERM\n"
    "[ \"$1\" = task ] || SLURM_ARRAY_TASK_ID=\n"
    "\"$tunectl\" --local --db \"$scratch/store.db\" cluster \"$1\" . $SLURM_ARRAY_TASK_ID\n";

bool slurm_prepare(const struct manifest *manifest, struct error *error) {
    char *self = realpath("/proc/self/exe", NULL);
    struct buffer script = {0};
    buffer_printf(&script, "#!/bin/sh\ntunectl='");
    for (const char *at = self ? self : "tunectl"; *at; at++)
        buffer_printf(&script, *at == '\'' ? "'\\%c'" : "%c", *at);
    buffer_printf(&script, "'\n%s", script_body);
    bool ok = save_text(path_join(manifest->folder, MANIFEST_SCRIPT), buffer_text(&script), error);
    buffer_clear(&script);
    free(self);
    return ok;
}

static bool run(char *const *words, struct buffer *output, struct error *error) {
    int errors = memfile_create(error);
    if (errors < 0)
        return false;
    struct process process;
    // Those variables choose which jobs squeue lists, and how.
    const struct process_setup setup = {words, .errors = errors, .without = "SQUEUE_"};
    bool ok = process_start(&process, &setup, error);
    if (!ok) {
        error_append(error, ".\nUse a machine with Slurm's commands in its PATH.");
    } else {
        struct buffer complaint = {0};
        process_read(process.fd, output, SIZE_MAX, true);
        close(process.fd);
        ok = process_wait(process.pid) == 0;
        lseek(errors, 0, SEEK_SET);
        process_read(errors, &complaint, sizeof error->message, true);
        if (!ok)
            error_set(error, ERROR_FAILED, "%s failed:\n%s", words[0], text_chomp(&complaint));
        buffer_clear(&complaint);
    }
    close(errors);
    return ok;
}

static char *name_option(const struct manifest *manifest, const char *option) {
    struct hash_text hash = hash_format(hash_bytes(manifest->folder, strlen(manifest->folder)));
    return must_format("%s=gpu-tuned-%.12s", option, hash.text);
}

// sbatch names the cluster if it was told of any. All later jobs and questions go there.
static void add_cluster(struct words *words, const struct manifest *manifest) {
    char *path = path_join(manifest->folder, CLUSTER_FILE);
    struct buffer name = {0};
    struct error local;
    if (buffer_read_file(&name, path, MAX_CLUSTER_BYTES, &local))
        words_add(words, "--clusters=%s", text_chomp(&name));
    buffer_clear(&name);
    free(path);
}

static const char *after(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

// In a list such as "tmpfs:10G,gres/gpu:h100=2".
static bool names_gpus(const char *resources) {
    regex_t pattern;
    if (!resources || regcomp(&pattern, "(^|,)(gres[:/])?(gpu|mps|shard|none)([:=,]|$)",
                              REG_EXTENDED | REG_ICASE | REG_NOSUB))
        return false;
    bool named = regexec(&pattern, resources, 0, NULL, 0) == 0;
    regfree(&pattern);
    return named;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

// One GPU, unless the user's options or variables say how many. Other resources stay.
static void add_gpu(struct words *words, const struct manifest *manifest) {
    const char *gres = getenv("SBATCH_GRES");
    bool asked = is_set("SBATCH_GPUS") || is_set("SBATCH_GPUS_PER_NODE") ||
                 is_set("SBATCH_GPUS_PER_SOCKET") || is_set("SBATCH_GPUS_PER_TASK") ||
                 names_gpus(getenv("SBATCH_TRES_PER_TASK"));
    for (size_t i = 0; i < manifest->sbatch.count; i++) {
        const char *option = manifest->sbatch.items[i];
        asked |= after(option, "--gpus") || after(option, "-G") ||
                 names_gpus(after(option, "--tres-per-task="));
        gres = after(option, "--gres=") ? after(option, "--gres=") : gres;
    }
    if (!asked && !names_gpus(gres))
        words_add(words, "--gres=%s%sgpu:1", gres ? gres : "", gres && *gres ? "," : "");
}

// The last of two equal options counts, so the user's come first.
static bool sbatch(const struct manifest *manifest, const char *action, const char *order,
                   const char *log, int64_t *job, struct error *error) {
    char *name = name_option(manifest, "--job-name"),
         *script = path_join(manifest->folder, MANIFEST_SCRIPT);
    const char *fixed[] = {"--parsable", name,   "--chdir", manifest->folder, order, "--output",
                           log,          script, action};
    struct words words = {0};
    words_add(&words, "sbatch");
    for (size_t i = 0; i < manifest->sbatch.count; i++)
        words_add(&words, "%s", manifest->sbatch.items[i]);
    add_gpu(&words, manifest);
    add_cluster(&words, manifest);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        words_add(&words, "%s", fixed[i]);

    struct buffer output = {0};
    bool ok = run(words.items, &output, error);
    const char *last_line = strrchr(text_chomp(&output), '\n');
    char *cluster; // the line is JOB, or JOB;CLUSTER
    *job = strtoll(last_line ? last_line : buffer_text(&output), &cluster, 10);
    if (ok && *job <= 0)
        ok = failure(error, ERROR_FAILED, "sbatch named no job: %s", buffer_text(&output));
    if (ok && *cluster++ == ';')
        ok = save_text(path_join(manifest->folder, CLUSTER_FILE), cluster, error);
    buffer_clear(&output);
    words_clear(&words);
    free(script);
    free(name);
    return ok;
}

bool slurm_submit_tasks(const struct manifest *manifest, const char *array, int64_t *job,
                        struct error *error) {
    char *option = must_format("--array=%s", array);
    bool ok = sbatch(manifest, "task", option, "task-%a.log", job, error);
    free(option);
    return ok;
}

// One of the run's jobs in the queue.
struct queued_job {
    enum step_state state;
    int64_t array; // 0 for the merge, which is in none
    size_t step;
};

static bool list_queue(const struct manifest *manifest, struct buffer *lines, struct error *error) {
    struct words words = {0};
    static const char *const fixed[] = {"squeue", "--noheader", "--all", "--array",
                                        "--format=%F %t %K"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        words_add(&words, "%s", fixed[i]);
    words_take(&words, name_option(manifest, "--name"));
    add_cluster(&words, manifest);
    bool ok = run(words.items, lines, error);
    words_clear(&words);
    return ok;
}

// It passes over other lines, such as the one that names a cluster.
static bool next_job(const struct manifest *manifest, char **lines, struct queued_job *job) {
    // Pending, or requeued and held.
    static const char *const waiting[] = {"PD", "RD", "RF", "RH", "RQ", "SE"};
    for (char *line; (line = strsep(lines, "\n"));) {
        char *rest, state[8], index[24];
        int64_t array = strtoll(line, &rest, 10);
        if (array <= 0 || sscanf(rest, "%7s %23s", state, index) != 2)
            continue;
        size_t task = strtoull(index, &rest, 10);
        bool waits = word_position(state, waiting, COUNT_OF(waiting)) < COUNT_OF(waiting);
        *job = (struct queued_job){waits ? STEP_QUEUED : STEP_RUNNING, rest == index ? 0 : array,
                                   rest == index ? manifest_tasks(manifest) : task};
        if (job->step <= manifest_tasks(manifest))
            return true;
    }
    return false;
}

// `singleton` keeps two merges apart. It does not wait for a task that was requeued, which has a
// later number than the merge, so each array is named as well.
bool slurm_submit_merge(const struct manifest *manifest, int64_t *job, struct error *error) {
    struct buffer lines = {0}, order = {0};
    bool ok = list_queue(manifest, &lines, error);
    buffer_printf(&order, "--dependency=");
    struct queued_job queued;
    for (char *rest = lines.data; ok && next_job(manifest, &rest, &queued);) {
        char after_array[40];
        snprintf(after_array, sizeof after_array, "afterany:%" PRId64 ",", queued.array);
        if (queued.array && !strstr(buffer_text(&order), after_array))
            buffer_printf(&order, "%s", after_array);
    }
    buffer_printf(&order, "singleton");
    ok = ok && sbatch(manifest, "merge", buffer_text(&order), "merge.log", job, error);
    buffer_clear(&lines);
    buffer_clear(&order);
    return ok;
}

bool slurm_query(const struct manifest *manifest, enum step_state *states, struct error *error) {
    struct buffer lines = {0};
    bool ok = list_queue(manifest, &lines, error);
    struct queued_job job;
    for (char *rest = lines.data; ok && next_job(manifest, &rest, &job);)
        if (states[job.step] < job.state)
            states[job.step] = job.state;
    buffer_clear(&lines);
    return ok;
}
