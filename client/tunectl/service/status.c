#include <stdlib.h>
#include <string.h>

#include "client/tunectl/commands.h"
#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/service/service.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"

struct service_status service_status_read(json_t *json) {
    struct service_status status = {"", "", "", "", .sandbox = {"", ""}, .store = {"", "", "", ""}};
    json_t *store = NULL;
    json_unpack(json, "{s?s s?s s?s s?s s?F s?F s?F s?b s?b s?o s?o s?o s?{s?F s?F} s?{s?s s?s}}",
                "version", &status.version, "socket", &status.socket, "driver", &status.driver,
                "problem", &status.problem, "pid", &status.pid, "uptime_s", &status.uptime_s,
                "user", &status.user, "private", &status.private, "admin", &status.admin, "devices",
                &status.devices, "toolkits", &status.toolkits, "store", &store, "jobs", "running",
                &status.running, "queued", &status.queued, "sandbox", "compiler",
                &status.sandbox.compiler, "store", &status.sandbox.store);
    json_unpack(store, "{s?s s?s s?s s?s s?F s?F s?F s?F s?{s?F s?F} s?{s?F s?F}}", "path",
                &status.store.path, "error", &status.store.error, "problem", &status.store.problem,
                "journal", &status.store.journal, "results", &status.store.results, "hints",
                &status.store.hints, "file_bytes", &status.store.file_bytes, "free_bytes",
                &status.store.free_bytes, "own", "rows", &status.store.own.rows, "bytes",
                &status.store.own.bytes, "limits", "rows", &status.store.limits.rows, "bytes",
                &status.store.limits.bytes);
    return status;
}

static json_t *ask(struct cli *cli, int argc, char **argv, const char *method, const char *field,
                   struct error *error) {
    return flags_parse(NULL, &argc, argv, 0, 0, "", error)
               ? cli_ask(cli, method, NULL, field, error)
               : NULL;
}

static void add_store(struct table *table, const struct service_status *status) {
    table_cell(table, "store");
    if (*status->store.error) {
        table_text(table, status->store.error);
        table_style(table, STYLE_BAD);
        return;
    }
    table_cell(table, "%s: %.0f results, %.0f hints, %s", status->store.path, status->store.results,
               status->store.hints, format_bytes(status->store.file_bytes).text);
    if (*status->store.problem) {
        table_text(table, "");
        table_text(table, status->store.problem);
        table_style(table, STYLE_BAD);
    }
    const struct store_share own = status->store.own, limits = status->store.limits;
    struct buffer share = {0};
    buffer_printf(&share, "%.0f", own.rows);
    if (limits.rows > 0)
        buffer_printf(&share, " of %.0f", limits.rows);
    buffer_printf(&share, " results and hints, %s", format_bytes(own.bytes).text);
    if (limits.bytes > 0)
        buffer_printf(&share, " of %s", format_bytes(limits.bytes).text);
    table_cell(table, "yours");
    table_take(table, share.data);
}

static void print_overview(const struct service_status *status) {
    static const struct column columns[] = {{0}, {0}};
    struct table table = {columns, COUNT_OF(columns)};
    table_cell(&table, "daemon");
    table_cell(&table, "%s%s, pid %.0f, up %s", status->version,
               status->private ? " (private)" : "", status->pid,
               status->uptime_s < 60 ? "under a minute" : format_age(status->uptime_s).text);
    table_cell(&table, "socket");
    table_text(&table, status->socket);
    table_cell(&table, "driver");
    table_text(&table, *status->driver ? status->driver : "none");
    for (size_t i = 0; i < json_array_size(status->toolkits); i++) {
        const char *name = "", *path = "";
        json_unpack(json_array_get(status->toolkits, i), "{s?s s?s}", "name", &name, "path", &path);
        table_text(&table, i ? "" : "toolkits");
        table_cell(&table, "%s in %s", name, path);
    }
    table_cell(&table, "jobs");
    table_cell(&table, "%.0f running, %.0f queued", status->running, status->queued);
    add_store(&table, status);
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
        const char *name = "", *arch = "", *state = "", *uuid = "";
        double index = 0, sm_count = 0, memory = 0;
        json_unpack(json_array_get(devices, i), "{s?F s?s s?s s?F s?F s?s s?s}", "index", &index,
                    "name", &name, "arch", &arch, "sm_count", &sm_count, "memory", &memory, "state",
                    &state, "uuid", &uuid);
        table_cell(&table, "%.0f", index);
        table_text(&table, name);
        table_text(&table, arch);
        table_cell(&table, "%.0f", sm_count);
        table_text(&table, format_bytes(memory).text);
        table_text(&table, state);
        table_text(&table, uuid);
    }
    putchar('\n');
    table_print(&table);
}

bool run_status(struct cli *cli, int argc, char **argv, struct error *error) {
    json_t *json = ask(cli, argc, argv, "Status", "status", error);
    if (!json)
        return false;
    const struct service_status status = service_status_read(json);
    if (cli->json) {
        print_json(json);
    } else {
        print_overview(&status);
        if (json_array_size(status.devices))
            print_devices(status.devices);
        if (*status.problem)
            print_text(stdout, STYLE_BAD, "\nIt cannot tune: %s\n", status.problem);
    }
    json_decref(json);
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
    json_t *json = ask(cli, argc, argv, "Metrics", "text", error);
    const char *text = json_is_string(json) ? json_string_value(json) : "";
    if (json && cli->json)
        print_json_new(samples_to_json(text));
    else
        print_text(stdout, STYLE_PLAIN, "%s", text);
    json_decref(json);
    return json != NULL;
}
