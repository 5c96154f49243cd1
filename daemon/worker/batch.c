#include "daemon/worker/batch.h"

#include <stddef.h>
#include <stdio.h>

#include "daemon/worker/check.h"
#include "daemon/worker/verdict.h"

// A launch can make the driver wait for the stream, as when it first needs more local memory. The
// gate then gives up after this long, and the trial runs again.
#define GATE_LIMIT_NS 20000000
#define GATE_ATTEMPTS 3
#define SHORTEST_LAUNCH_US 0.5 // no kernel adds less to a graph

struct step_list pass_steps(const struct pass *pass, size_t i) {
    const uint8_t *start = pass->steps + pass->batch->trials[i].offset;
    return (struct step_list){start, start + pass->batch->trials[i].size};
}

static CUresult launch(const struct pass *pass, size_t i, CUstream stream) {
    const struct rig *rig = pass->rig;
    return launch_steps(&rig->regions, &rig->textures, &rig->modules, pass_steps(pass, i), stream);
}

// A round that needs its regions restored is timed with that, less the same without the launches.
struct trial_graphs {
    CUgraphExec rounds, restoring;
};

static CUresult capture(const struct pass *pass, size_t i, bool launches, CUgraphExec *made) {
    struct context *gpu = pass->rig->regions.gpu;
    const struct session_trial *trial = &pass->batch->trials[i];
    CUresult result = gpu->driver.capture_begin(gpu->capture, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (result != CUDA_SUCCESS)
        return result;
    CUstream own = gpu->stream;
    gpu->stream = gpu->capture;
    for (size_t n = 0; n < trial->repeat && result == CUDA_SUCCESS; n++) {
        check_queue_reset(pass->rig, pass_steps(pass, i), trial);
        result = launches ? launch(pass, i, gpu->capture) : result;
    }
    gpu->stream = own;
    CUgraph graph = NULL;
    CUresult ended = gpu->driver.capture_end(gpu->capture, &graph);
    if (result == CUDA_SUCCESS)
        result = ended ? ended : gpu->driver.graph_instantiate(made, graph, 0);
    if (graph)
        gpu->driver.graph_destroy(graph);
    return result;
}

static bool restores(const struct session_layout *layout, bool symbols_only) {
    for (size_t i = 0; layout->restore && i < layout->region_count; i++)
        if (layout->regions[i].access == ACCESS_INOUT &&
            (layout->regions[i].symbol || !symbols_only))
            return true;
    return false;
}

static CUresult find_graph(const struct pass *pass, size_t i, bool launches, CUgraphExec *graph) {
    struct rig *rig = pass->rig;
    struct hasher hasher;
    hasher_start(&hasher, launches ? "graph" : "restoring");
    hasher_add_integer(&hasher, pass->batch->trials[i].repeat);
    if (launches || restores(&rig->regions.layout, true))
        hasher_add(&hasher, pass_steps(pass, i).start, pass->batch->trials[i].size);
    struct hash key = hasher_finish(&hasher);
    *graph = graphs_find(&rig->graphs, key);
    if (*graph)
        return CUDA_SUCCESS;
    CUresult result = capture(pass, i, launches, graph);
    if (result == CUDA_SUCCESS)
        graphs_add(&rig->graphs, pass->rig->regions.gpu, key, *graph);
    return result;
}

static bool subtracts(const struct pass *pass, size_t i) {
    return pass->batch->trials[i].repeat > 1 && restores(&pass->rig->regions.layout, false);
}

static CUresult queue_timed(const struct pass *pass, size_t i, struct trial_graphs graphs) {
    struct context *gpu = pass->rig->regions.gpu;
    struct gate_op gate = {.open = SIGNAL_ADDRESS(gpu, open),
                           .expired = SIGNAL_ADDRESS(gpu, expired) + i * sizeof(uint32_t),
                           .marker = SIGNAL_ADDRESS(gpu, marker),
                           .limit_ns = GATE_LIMIT_NS,
                           .ticket = (uint32_t)i + 1,
                           .position = context_marker(gpu, pass->stage, i)};
    context_queue_one(gpu, gpu->kernels.gate, &gate);
    if (graphs.restoring) {
        context_note(gpu, gpu->driver.event_record(gpu->preludes[i], gpu->stream));
        context_note(gpu, gpu->driver.graph_launch(graphs.restoring, gpu->stream));
    }
    context_note(gpu, gpu->driver.event_record(gpu->starts[i], gpu->stream));
    CUresult result = graphs.rounds ? gpu->driver.graph_launch(graphs.rounds, gpu->stream)
                                    : launch(pass, i, gpu->stream);
    context_note(gpu, gpu->driver.event_record(gpu->ends[i], gpu->stream));
    gpu->signals->open = gate.ticket;
    context_queue_one(gpu, gpu->kernels.mark, &(struct mark_op){gate.marker, gate.position + 1});
    return result;
}

static CUresult queue_trial(const struct pass *pass, size_t i) {
    struct regions *regions = &pass->rig->regions;
    const struct session_trial *trial = &pass->batch->trials[i];
    const struct modules *modules = &pass->rig->modules;
    struct step_list steps = pass_steps(pass, i);
    struct trial_graphs graphs = {0};
    CUresult result = launch_configure(&pass->rig->regions.gpu->driver, modules, steps);
    if (result != CUDA_SUCCESS)
        return result;
    check_queue_reset(pass->rig, steps, trial);
    if (trial->repeat > 1)
        result = find_graph(pass, i, true, &graphs.rounds);
    if (result == CUDA_SUCCESS && subtracts(pass, i))
        result = find_graph(pass, i, false, &graphs.restoring);
    if (result != CUDA_SUCCESS)
        return result;
    if (regions->layout.cold_cache)
        regions_queue_flush(regions);
    result = queue_timed(pass, i, graphs);
    if (result == CUDA_SUCCESS && trial->check != CHECK_NONE)
        check_queue_judge(pass->rig, steps, trial->check, i);
    return result;
}

static void refuse(const struct pass *pass, size_t i, CUresult result) {
    struct session_outcome *outcome = &pass->report->outcomes[i];
    char text[256];
    driver_describe(&pass->rig->regions.gpu->driver, result, text, sizeof text);
    const struct session_step *step = step_next(pass_steps(pass, i), NULL);
    outcome->status = STATUS_UNLAUNCHABLE;
    bool clustered = attributes_get(&step->attributes, ATTRIBUTE_CLUSTER_X, 0);
    if (step_next(pass_steps(pass, i), step))
        snprintf(outcome->reason, sizeof outcome->reason, "the driver refused one of the steps: %s",
                 text);
    else
        snprintf(outcome->reason, sizeof outcome->reason,
                 "the driver refused a block of %u x %u x %u with %u bytes of dynamic shared "
                 "memory%s: %s",
                 step->block[0], step->block[1], step->block[2], step->shared,
                 clustered ? " in its cluster" : "", text);
}

static void start(struct regions *regions, size_t findings_bytes) {
    struct context *gpu = regions->gpu;
    gpu->signals->open = gpu->signals->marker = 0;
    context_note(gpu, gpu->driver.event_record(gpu->batch_start, gpu->stream));
    if (findings_bytes)
        context_queue_set(gpu, regions->findings, findings_bytes, 0);
}

static bool end(const struct pass *pass, enum stage stage, size_t findings_bytes,
                struct error *error) {
    struct rig *rig = pass->rig;
    struct context *gpu = rig->regions.gpu;
    if (findings_bytes)
        regions_queue_checksums(&rig->regions);
    context_note(gpu, gpu->driver.event_record(gpu->batch_end, gpu->stream));
    if (!context_fetch(gpu, rig->findings, rig->regions.findings, findings_bytes, error))
        return false;
    pass->report->busy_s += context_between(gpu, gpu->batch_start, gpu->batch_end) / 1e6;
    if (findings_bytes) {
        pass->report->damage = regions_damage(&rig->regions, rig->findings,
                                              pass->batch->trials[0].check == CHECK_RECORD);
        pass->report->damage.stage = stage;
    }
    return true;
}

static void take_findings(const struct pass *pass, size_t i) {
    struct rig *rig = pass->rig;
    struct session_outcome *outcome = &pass->report->outcomes[i];
    size_t checks = rig->regions.layout.check_count;
    memcpy(&rig->comparisons[i * checks], &rig->findings->comparisons[i * checks],
           checks * sizeof *rig->comparisons);
    outcome->stateful = rig->findings->stateful[i];
    for (const struct session_step *step = NULL; (step = step_next(pass_steps(pass, i), step));)
        outcome->stateful =
            outcome->stateful || modules_find(&rig->modules, step->module)->uses_heap;
    if (rig->findings->trespasses[i].bytes)
        verdict_trespass(&rig->regions.layout, &rig->findings->trespasses[i], outcome);
}

// A hiccup in the restoring would make a sample too short, and the shortest counts. So the same
// trial just before it sets a bound.
static double restoring_us(const struct pass *pass, size_t i) {
    struct context *gpu = pass->rig->regions.gpu;
    const struct session_trial *trial = &pass->batch->trials[i];
    double own = context_between(gpu, gpu->preludes[i], gpu->starts[i]);
    bool repeats =
        i > 0 && pass->report->outcomes[i - 1].time_us > 0 && trial[-1].repeat == trial->repeat &&
        trial[-1].size == trial->size &&
        memcmp(pass_steps(pass, i - 1).start, pass_steps(pass, i).start, trial->size) == 0;
    return repeats ? fmin(own, context_between(gpu, gpu->preludes[i - 1], gpu->starts[i - 1]))
                   : own;
}

// Returns whether it must run again.
static bool take_outcome(const struct pass *pass, size_t i) {
    struct context *gpu = pass->rig->regions.gpu;
    const struct session_trial *trial = &pass->batch->trials[i];
    struct session_outcome *outcome = &pass->report->outcomes[i];
    outcome->time_us = context_between(gpu, gpu->starts[i], gpu->ends[i]) / trial->repeat;
    if (subtracts(pass, i))
        outcome->time_us =
            fmax(SHORTEST_LAUNCH_US, outcome->time_us - restoring_us(pass, i) / trial->repeat);
    if (trial->check != CHECK_NONE)
        take_findings(pass, i);
    bool gated = !gpu->signals->expired[i];
    if (gated && outcome->status == STATUS_OK && outcome->time_us > pass->batch->timeout_ms * 1e3) {
        outcome->status = STATUS_TIMEOUT;
        snprintf(outcome->reason, sizeof outcome->reason,
                 "one launch took %.1f ms, above the limit of %.0f ms (measure.timeout_ms)",
                 outcome->time_us / 1e3, pass->batch->timeout_ms);
    }
    return !gated && outcome->status == STATUS_OK;
}

// Leaves chosen those that must run again.
static bool run_once(struct pass *pass, struct error *error) {
    struct regions *regions = &pass->rig->regions;
    size_t count = pass->batch->count, findings_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (pass->chosen[i] && pass->batch->trials[i].check != CHECK_NONE)
            findings_bytes = regions_findings_size(regions, count);
        regions->gpu->signals->expired[i] = 0;
    }
    start(regions, findings_bytes);
    bool guards_known = false; // what an unchecked launch did to them is not the next one's fault
    for (size_t i = 0; i < count; i++) {
        if (!pass->chosen[i])
            continue;
        bool check = pass->batch->trials[i].check != CHECK_NONE;
        if (check && !guards_known)
            check_queue_guards(regions, SESSION_MAX_TRIALS);
        guards_known = check;
        pass->report->outcomes[i] = (struct session_outcome){0};
        CUresult result = queue_trial(pass, i);
        if (!(pass->chosen[i] = result == CUDA_SUCCESS))
            refuse(pass, i, result);
    }
    if (!end(pass, pass->stage, findings_bytes, error))
        return false;
    for (size_t i = 0; i < count; i++)
        pass->chosen[i] = pass->chosen[i] && take_outcome(pass, i);
    return true;
}

bool batch_run(const struct pass *pass, struct error *error) {
    struct pass rest = *pass;
    for (int attempt = 0; attempt < GATE_ATTEMPTS && !pass->report->damage.happened &&
                          memchr(rest.chosen, true, pass->batch->count);
         attempt++)
        if (!run_once(&rest, error))
            return false;
    return true;
}

void batch_start_untimed(struct rig *rig) {
    start(&rig->regions, regions_findings_size(&rig->regions, 0));
}

void batch_queue_untimed(struct rig *rig, struct step_list steps, enum stage stage, size_t trial) {
    struct context *gpu = rig->regions.gpu;
    struct mark_op mark = {SIGNAL_ADDRESS(gpu, marker), context_marker(gpu, stage, trial)};
    context_note(gpu, launch_configure(&gpu->driver, &rig->modules, steps));
    check_queue_reset(rig, steps, &(struct session_trial){.check = CHECK_FIRST});
    context_queue_one(gpu, gpu->kernels.mark, &mark);
    context_note(gpu,
                 launch_steps(&rig->regions, &rig->textures, &rig->modules, steps, gpu->stream));
    mark.position++;
    context_queue_one(gpu, gpu->kernels.mark, &mark);
    check_queue_views(rig, steps);
}

bool batch_end_untimed(const struct pass *pass, enum stage stage, struct error *error) {
    return end(pass, stage, regions_findings_size(&pass->rig->regions, pass->batch->count), error);
}
