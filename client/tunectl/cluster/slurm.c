#include "client/tunectl/cluster/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/alloc.h"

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
    bool ok = save_text(manifest_path(manifest, MANIFEST_SCRIPT), buffer_text(&script), error);
    buffer_clear(&script);
    free(self);
    return ok;
}

static void read_back(int fd, struct buffer *text) {
    char chunk[4096];
    for (ssize_t got, at = 0; (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        buffer_append(text, chunk, (size_t)got);
    while (text->size && text->data[text->size - 1] == '\n')
        text->data[--text->size] = '\0';
    close(fd);
}

static bool run(const char *const *argv, struct buffer *output, struct error *error) {
    int out = memfd_create("output", MFD_CLOEXEC), err = memfd_create("errors", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    pid_t pid;
    int cause = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = -1;
    while (!cause && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;

    struct buffer complaint = {0};
    read_back(out, output);
    read_back(err, &complaint);
    if (cause)
        error_set(error, ERROR_UNAVAILABLE,
                  "cannot run %s: %s.\nUse a machine with Slurm's commands in its PATH.", argv[0],
                  strerror(cause));
    else if (status != 0)
        error_set(error, ERROR_FAILED, "%s failed:\n%s", argv[0], buffer_text(&complaint));
    buffer_clear(&complaint);
    return status == 0;
}

static char *name_option(const struct manifest *manifest, const char *option) {
    struct hash_text hash = hash_format(hash_bytes(manifest->folder, strlen(manifest->folder)));
    return must_format("%s=gpu-tuned-%.12s", option, hash.text);
}

static bool asks_for_gpus(const struct manifest *manifest) {
    for (const char **option = manifest->sbatch; option < manifest->sbatch + manifest->sbatch_count;
         option++)
        if (!strncmp(*option, "--gres", 6) || !strncmp(*option, "--gpus", 6) ||
            !strncmp(*option, "-G", 2))
            return true;
    return getenv("SBATCH_GRES") || getenv("SBATCH_GPUS");
}

// The last of two equal options counts, so the user's come after the defaults and before the rest.
static bool sbatch(const struct manifest *manifest, const char *action, const char *order,
                   const char *log, int64_t *job, struct error *error) {
    char *name = name_option(manifest, "--job-name"),
         *script = manifest_path(manifest, MANIFEST_SCRIPT);
    const char *fixed[] = {"--parsable", name, "--chdir", manifest->folder, order,
                           "--output",   log,  script,    action,           NULL};
    const char **argv = must_calloc(2 + manifest->sbatch_count + COUNT_OF(fixed), sizeof *argv);
    size_t count = 0;
    argv[count++] = "sbatch";
    if (!asks_for_gpus(manifest))
        argv[count++] = "--gres=gpu:1";
    for (size_t i = 0; i < manifest->sbatch_count; i++)
        argv[count++] = manifest->sbatch[i];
    memcpy(argv + count, fixed, sizeof fixed);

    struct buffer output = {0};
    bool ok = run(argv, &output, error);
    const char *last_line = strrchr(buffer_text(&output), '\n');
    *job = strtoll(last_line ? last_line : buffer_text(&output), NULL, 10);
    if (ok && *job <= 0)
        ok = failure(error, ERROR_FAILED, "sbatch named no job: %s", buffer_text(&output));
    buffer_clear(&output);
    free(argv);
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

bool slurm_submit_merge(const struct manifest *manifest, int64_t *job, struct error *error) {
    return sbatch(manifest, "merge", "--dependency=singleton", "merge.log", job, error);
}

bool slurm_query(const struct manifest *manifest, enum step_state *states, struct error *error) {
    char *name = name_option(manifest, "--name");
    const char *argv[] = {"squeue", "--noheader", "--all", "--array", "--format=%t %K", name, NULL};
    struct buffer output = {0};
    bool ok = run(argv, &output, error);
    for (char *rest = output.data, *line; ok && (line = strsep(&rest, "\n"));) {
        const char *index = strchr(line, ' ');
        if (!index)
            continue;
        char *end;
        size_t step = strtoull(index, &end, 10);
        step = end == index ? manifest_tasks(manifest) : step; // the merge is in no array
        enum step_state state = strncmp(line, "PD ", 3) == 0 ? STEP_QUEUED : STEP_RUNNING;
        if (step <= manifest_tasks(manifest) && states[step] < state)
            states[step] = state;
    }
    buffer_clear(&output);
    free(name);
    return ok;
}
