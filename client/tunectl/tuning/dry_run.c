#include "client/tunectl/tuning/dry_run.h"

#include <stdlib.h>
#include <string.h>

#include "client/tunectl/output.h"
#include "client/tunectl/platform.h"
#include "client/tunectl/table.h"
#include "client/tunectl/tuning/prospects.h"
#include "client/tunectl/visible.h"
#include "core/alloc.h"
#include "core/plan/notes.h"
#include "core/words.h"
#include "proto/request/guesses.h"

#define DEFAULT_ARCH "sm_90"
#define DEFAULT_SM_COUNT 132

static bool choose_gpu(struct cli *cli, const char *arch, struct prospects *prospects,
                       struct words *warnings, struct error *error) {
    int sm_count = 0;
    json_t *reply = arch ? NULL : cli_call(cli, "Status", NULL, error);
    json_t *devices = json_object_get(json_object_get(reply, "status"), "devices");
    json_t *visible = json_array_size(devices) > 1 ? visible_gpus(cli) : NULL;
    json_t *device = platform_device(devices, NULL, visible);
    json_decref(visible);
    prospects->source.platform = platform_of_device(device);
    if (!arch && json_unpack(device, "{ss si}", "arch", &arch, "sm_count", &sm_count) != 0) {
        arch = DEFAULT_ARCH;
        sm_count = DEFAULT_SM_COUNT;
        words_add(warnings,
                  "No service with a GPU answers, so this is for %s with %d SMs. "
                  "Name another GPU with --arch and --sm-count.",
                  arch, prospects->sm_count ? prospects->sm_count : sm_count);
    }
    prospects->sm_count = prospects->sm_count ? prospects->sm_count : sm_count;
    bool ok = architecture_parse(arch, &prospects->architecture, error);
    json_decref(reply);
    return ok;
}

static void add_warnings(const struct prospects *prospects, struct words *warnings) {
    const struct request *request = prospects->source.request;
    size_t baseline;
    bool from_ptx = false;
    for (size_t i = 0; i < prospects->plan.binaries.count; i++)
        from_ptx = from_ptx || prospects->plan.binaries.items[i]->loadable.kernel.ptx_isa;
    if (!prospects->architecture.known)
        words_add(warnings,
                  "This release has no table for sm_%d, and uses the limits of "
                  "the nearest architecture.",
                  prospects->architecture.sm);
    if (prospects->plan.space.sampled)
        words_add(warnings, "These are a sample of about %.3g combinations.",
                  prospects->plan.space.combinations);
    if (from_ptx)
        words_add(warnings, "PTX has no register count until the driver compiles it, so "
                            "large blocks may still fail to launch.");
    bool cooperative = false;
    for (size_t i = 0; i < request->step_count; i++)
        cooperative = cooperative || request->steps[i].cooperative;
    if (cooperative && !prospects->sm_count)
        words_add(warnings, "Without --sm-count, it is not checked that a cooperative grid "
                            "fits the GPU.");
    bool found = space_find(&prospects->plan.space, request->baseline, &baseline);
    while (found && prospects->items[baseline].verdict.status == STATUS_UNLAUNCHABLE &&
           request_lower_baseline(request, request->baseline))
        found = space_find(&prospects->plan.space, request->baseline, &baseline);
    if (found && prospects->items[baseline].verdict.reason)
        words_add(warnings, "The baseline would fail, and the job with it: %s",
                  prospects->items[baseline].verdict.reason);
    if (prospects->lacks_nvcc)
        words_add(warnings, "nvcc might compile what NVRTC cannot, but none was found. Put "
                            "it on PATH, or its toolkit in CUDA_HOME.");
    notes_on_builds(&prospects->plan.binaries, warnings);
}

static const char *status_of(const struct prospect *prospect) {
    return prospect->verdict.status == STATUS_OK ? "launchable"
                                                 : status_name(prospect->verdict.status);
}

static const struct kernel_facts *facts_of(const struct prospect *prospect) {
    const struct binary *code = step_code(prospect->steps.items);
    return code ? &code->facts : NULL;
}

static struct occupancy occupancy_at(const struct prospects *prospects,
                                     const struct prospect *prospect) {
    return prospect->verdict.reason
               ? (struct occupancy){0}
               : plan_occupancy(&prospects->plan, prospect->steps.items, CARVEOUT_DEFAULT);
}

static json_t *prospect_to_json(const struct prospects *prospects, size_t point) {
    const struct prospect *prospect = &prospects->items[point];
    const struct kernel_facts *facts = facts_of(prospect);
    struct occupancy occupancy = occupancy_at(prospects, prospect);
    struct candidate candidate = {
        .parameters = plan_parameters(&prospects->plan, point),
        .status = prospect->verdict.status,
        .reason = prospect->verdict.reason,
        .registers = facts ? facts->registers : 0,
        .occupancy = occupancy.fraction,
        .limiter = prospect->verdict.reason ? NULL : (char *)limiter_name(occupancy.limiter),
    };
    candidate_set_launch(&candidate, &prospect->steps.items->launch);
    json_t *json = must(candidate_to_json(&candidate));
    json_decref(candidate.parameters);
    json_object_del(json, "carveout");
    json_object_set_new(json, "status", json_string(status_of(prospect)));
    if (facts)
        json_object_set_new(json, "static_shared", json_integer(facts->static_shared));
    return json;
}

static void print_as_json(const struct prospects *prospects, struct words *warnings) {
    json_t *candidates = must(json_array());
    for (size_t point = 0; point < prospects->plan.space.count; point++)
        json_array_append_new(candidates, prospect_to_json(prospects, point));
    print_json_new(json_pack(
        "{ss so so* ss* ss* so so}", "kernel", prospects->source.request->kernel, "arch",
        json_sprintf("sm_%d", prospects->architecture.sm), "sm_count",
        prospects->sm_count ? json_integer(prospects->sm_count) : NULL, "toolkit",
        prospects->toolkit[0] ? prospects->toolkit : NULL, "compiler", prospects->compiler,
        "warnings", words_to_json(warnings->items, warnings->count), "candidates", candidates));
}

static void add_row(struct table *table, const struct prospects *prospects, size_t point) {
    const struct prospect *prospect = &prospects->items[point];
    const struct kernel_facts *facts = facts_of(prospect);
    struct occupancy occupancy = occupancy_at(prospects, prospect);
    table_take(table, plan_describe(&prospects->plan, point));
    table_text(table, status_of(prospect));
    table_style(table, prospect->verdict.reason ? STYLE_BAD : STYLE_GOOD);
    table_cell(table, "%.0d", facts ? facts->registers : 0);
    table_text(table, facts ? format_bytes((double)facts->static_shared +
                                           (double)prospect->steps.items->launch.shared)
                                  .text
                            : "");
    table_take(table,
               prospect->verdict.reason ? NULL : must_format("%.0f %%", 100 * occupancy.fraction));
    table_text(table, prospect->verdict.reason ? "" : limiter_name(occupancy.limiter));
}

// Reasons are too long for a column, and must not be cut.
static void print_as_text(const struct prospects *prospects, const struct words *warnings) {
    static const struct column columns[] = {
        {"PARAMETERS", .shrinks = true},
        {"STATUS"},
        {"REGISTERS", .right = true},
        {"SHARED", .right = true, .optional = true},
        {"OCCUPANCY", .right = true, .optional = true},
        {"LIMITED BY", .optional = true},
    };
    struct table table = {columns, COUNT_OF(columns)};
    size_t counts[STATUS_COUNT] = {0}, total = prospects->plan.space.count;
    for (size_t point = 0; point < total; point++) {
        add_row(&table, prospects, point);
        counts[prospects->items[point].verdict.status]++;
    }
    table_print(&table);
    if (counts[STATUS_OK] < total)
        putchar('\n');
    for (size_t point = 0; point < total; point++) {
        if (!prospects->items[point].verdict.reason)
            continue;
        char *parameters = plan_describe(&prospects->plan, point);
        print_text(stdout, STYLE_PLAIN, "%s: %s\n", parameters,
                   prospects->items[point].verdict.reason);
        free(parameters);
    }
    print_text(stdout, STYLE_BOLD,
               "\nOn sm_%d: %zu launchable, %zu compile_error, %zu unlaunchable.",
               prospects->architecture.sm, counts[STATUS_OK], counts[STATUS_COMPILE_ERROR],
               counts[STATUS_UNLAUNCHABLE]);
    size_t variants = prospects->plan.binaries.count;
    if (prospects->compiler)
        print_text(stdout, STYLE_PLAIN, " Compiled %zu variant%s with %s %s.", variants,
                   plural(variants), prospects->compiler, prospects->toolkit);
    puts(" Nothing was run or timed.");
    for (size_t i = 0; i < warnings->count; i++)
        print_text(stdout, STYLE_WARNING, "warning: %s\n", warnings->items[i]);
}

bool dry_run_print(struct cli *cli, const struct loaded_request *loaded, const char *arch,
                   int sm_count, struct error *error) {
    struct prospects prospects = {{NULL, &loaded->bundle, loaded->folder}, .sm_count = sm_count};
    struct request *request = NULL;
    struct words warnings = {0};
    bool ok = choose_gpu(cli, arch, &prospects, &warnings, error) &&
              (request = request_parse(loaded->json, prospects.sm_count, error)) &&
              request_check_files(request, &loaded->bundle, error);
    prospects.source.request = request;
    ok = ok && prospects_make(&prospects, error);
    if (ok) {
        add_warnings(&prospects, &warnings);
        json_t *guesses = guesses_warning(loaded->json);
        if (guesses)
            words_add(&warnings, "%s", json_string_value(guesses));
        json_decref(guesses);
        if (cli->json)
            print_as_json(&prospects, &warnings);
        else
            print_as_text(&prospects, &warnings);
    }
    prospects_clear(&prospects);
    request_destroy(request);
    words_clear(&warnings);
    return ok;
}
