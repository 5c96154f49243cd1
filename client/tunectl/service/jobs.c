#include <pwd.h>

#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/service/service.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"

static void add_job(struct table *table, const json_t *job) {
    const struct passwd *user = getpwuid((uid_t)number_in(job, "user"));
    double best_us = number_in(job, "best_us");
    table_cell(table, "%.0f", number_in(job, "id"));
    if (user)
        table_cell(table, "%s", user->pw_name);
    else
        table_cell(table, "%.0f", number_in(job, "user"));
    table_cell(table, "%s", text_in(job, "kernel"));
    table_cell(table, "%s%s", text_in(job, "phase"), flag_in(job, "detached") ? ", detached" : "");
    if (number_in(job, "total") > 0)
        table_cell(table, "%.0f/%.0f", number_in(job, "done"), number_in(job, "total"));
    else
        table_cell(table, "%s", "");
    table_cell(table, "%s", best_us > 0 ? format_time(best_us).text : "");
    table_cell(table, "%.1f s", number_in(job, "elapsed_s"));
    table_cell(table, "%s", text_in(job, "device"));
}

static void print_jobs(const json_t *jobs) {
    static const struct column columns[] = {
        {"JOB", .right = true},      {"USER"},
        {"KERNEL", .shrinks = true}, {"PHASE"},
        {"DONE", .right = true},     {"BEST", .right = true, .optional = true},
        {"ELAPSED", .right = true},  {"DEVICE", .shrinks = true, .optional = true},
    };
    struct table table = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < json_array_size(jobs); i++)
        add_job(&table, json_array_get(jobs, i));
    table_print(&table);
}

bool run_jobs(struct cli *cli, int argc, char **argv, struct error *error) {
    bool all = false;
    const struct flag flags[] = {{"--all", .on = &all}, {0}};
    if (!flags_parse(flags, &argc, argv, error) || !flags_expect(argc, argv, 0, 0, "", error))
        return false;
    json_t *reply = cli_call(cli, "Jobs", must(json_pack("{sb}", "all", all)), error);
    if (!reply)
        return false;
    const json_t *jobs = json_object_get(reply, "jobs");
    if (cli->json)
        print_json(jobs);
    else if (json_array_size(jobs))
        print_jobs(jobs);
    else
        puts("No jobs.");
    json_decref(reply);
    return true;
}

bool run_cancel(struct cli *cli, int argc, char **argv, struct error *error) {
    const struct flag flags[] = {{0}};
    if (!flags_parse(flags, &argc, argv, error) || !flags_expect(argc, argv, 1, -1, "JOB", error))
        return false;
    json_t *jobs = must(json_array());
    bool ok = true;
    for (int i = 1; ok && i < argc; i++) {
        int64_t job = 0;
        ok = parse_integer("JOB", argv[i], 0, INT64_MAX, &job, error);
        json_array_append_new(jobs, json_integer(job));
    }
    for (size_t i = 0; ok && i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        json_t *reply = cli_call(cli, "Cancel", must(json_pack("{sO}", "job", job)), error);
        ok = reply != NULL;
        if (ok && !cli->json)
            printf("Cancelled job %lld.\n", json_integer_value(job));
        json_decref(reply);
    }
    if (ok && cli->json)
        print_json_new(json_pack("{sO}", "cancelled", jobs));
    json_decref(jobs);
    return ok;
}
