#include <stdlib.h>
#include <string.h>

#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/service/service.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"

static json_t *ask(struct cli *cli, int argc, char **argv, const char *method,
                   struct error *error) {
    const struct flag flags[] = {{0}};
    if (!flags_parse(flags, &argc, argv, error) || !flags_expect(argc, argv, 0, 0, "", error))
        return NULL;
    return cli_call(cli, method, NULL, error);
}

static void add_store(struct table *table, const json_t *store) {
    table_cell(table, "store");
    if (*text_in(store, "error")) {
        table_cell(table, "%s", text_in(store, "error"));
        table_style(table, STYLE_BAD);
        return;
    }
    table_cell(table, "%s: %.0f results, %.0f hints, %s", text_in(store, "path"),
               number_in(store, "results"), number_in(store, "hints"),
               format_bytes(number_in(store, "file_bytes")).text);
    const json_t *own = json_object_get(store, "own"), *limits = json_object_get(store, "limits");
    struct buffer share = {0};
    buffer_printf(&share, "%.0f", number_in(own, "rows"));
    if (number_in(limits, "rows") > 0)
        buffer_printf(&share, " of %.0f", number_in(limits, "rows"));
    buffer_printf(&share, " results and hints, %s", format_bytes(number_in(own, "bytes")).text);
    if (number_in(limits, "bytes") > 0)
        buffer_printf(&share, " of %s", format_bytes(number_in(limits, "bytes")).text);
    table_cell(table, "yours");
    table_cell(table, "%s", buffer_text(&share));
    buffer_clear(&share);
}

static void print_overview(const json_t *status) {
    static const struct column columns[] = {{0}, {0}};
    struct table table = {columns, COUNT_OF(columns)};
    const json_t *jobs = json_object_get(status, "jobs");
    const json_t *toolkits = json_object_get(status, "toolkits");
    table_cell(&table, "daemon");
    table_cell(&table, "%s%s, pid %.0f, up %s", text_in(status, "version"),
               flag_in(status, "private") ? " (private)" : "", number_in(status, "pid"),
               number_in(status, "uptime_s") < 60 ? "under a minute"
                                                  : format_age(number_in(status, "uptime_s")).text);
    table_cell(&table, "socket");
    table_cell(&table, "%s", text_in(status, "socket"));
    table_cell(&table, "driver");
    table_cell(&table, "%s", *text_in(status, "driver") ? text_in(status, "driver") : "none");
    for (size_t i = 0; i < json_array_size(toolkits); i++) {
        const json_t *toolkit = json_array_get(toolkits, i);
        table_cell(&table, "%s", i ? "" : "toolkits");
        table_cell(&table, "%s in %s", text_in(toolkit, "name"), text_in(toolkit, "path"));
    }
    table_cell(&table, "jobs");
    table_cell(&table, "%.0f running, %.0f queued", number_in(jobs, "running"),
               number_in(jobs, "queued"));
    add_store(&table, json_object_get(status, "store"));
    table_print(&table);
}

static void print_devices(const json_t *devices) {
    static const struct column columns[] = {
        {"GPU", .right = true},     {"NAME", .shrinks = true}, {"ARCH"},
        {"SMS", .right = true},     {"MEMORY", .right = true}, {"STATE"},
        {"UUID", .optional = true},
    };
    struct table table = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        table_cell(&table, "%.0f", number_in(device, "index"));
        table_cell(&table, "%s", text_in(device, "name"));
        table_cell(&table, "%s", text_in(device, "arch"));
        table_cell(&table, "%.0f", number_in(device, "sm_count"));
        table_cell(&table, "%s", format_bytes(number_in(device, "memory")).text);
        table_cell(&table, "%s", text_in(device, "state"));
        table_cell(&table, "%s", text_in(device, "uuid"));
    }
    putchar('\n');
    table_print(&table);
}

bool run_status(struct cli *cli, int argc, char **argv, struct error *error) {
    json_t *reply = ask(cli, argc, argv, "Status", error);
    if (!reply)
        return false;
    const json_t *status = json_object_get(reply, "status");
    if (cli->json) {
        print_json(status);
    } else {
        print_overview(status);
        if (json_array_size(json_object_get(status, "devices")))
            print_devices(json_object_get(status, "devices"));
        if (*text_in(status, "problem"))
            print_text(stdout, STYLE_BAD, "\nIt cannot tune: %s\n", text_in(status, "problem"));
    }
    json_decref(reply);
    return true;
}

// Each sample's value by its name, with the labels as Prometheus writes them.
static json_t *samples_to_json(const char *text) {
    json_t *samples = must(json_object());
    char *copy = must(strdup(text)), *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *space = strrchr(line, ' ');
        if (*line == '#' || !space)
            continue;
        *space = '\0';
        json_object_set_new(samples, line, json_loads(space + 1, JSON_DECODE_ANY, NULL));
    }
    free(copy);
    return samples;
}

bool run_metrics(struct cli *cli, int argc, char **argv, struct error *error) {
    json_t *reply = ask(cli, argc, argv, "Metrics", error);
    if (!reply)
        return false;
    if (cli->json)
        print_json_new(samples_to_json(text_in(reply, "text")));
    else
        print_text(stdout, STYLE_PLAIN, "%s", text_in(reply, "text"));
    json_decref(reply);
    return true;
}
