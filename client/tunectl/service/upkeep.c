// The commands that decide which results stay, and who sees them.
#include <math.h>

#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/service/service.h"
#include "client/tunectl/terminal.h"
#include "core/alloc.h"

struct mark {
    const char *method, *parameter;
    bool value;
    const char *done;
};

static bool set_mark(struct cli *cli, int argc, char **argv, struct mark mark,
                     struct error *error) {
    const struct flag flags[] = {{0}};
    if (!flags_parse(flags, &argc, argv, error) || !flags_expect(argc, argv, 1, -1, "ID", error))
        return false;
    json_t *ids = must(json_array());
    bool ok = true;
    for (int i = 1; ok && i < argc; i++) {
        utf8_repair(argv[i]);
        json_t *parameters = must(json_pack("{ss sb}", "id", argv[i], mark.parameter, mark.value));
        json_t *reply = cli_call(cli, mark.method, parameters, error);
        ok = reply != NULL;
        if (ok && !cli->json)
            print_text(stdout, STYLE_PLAIN, "%s %s.\n", mark.done, argv[i]);
        json_array_append_new(ids, json_string(argv[i]));
        json_decref(reply);
    }
    if (ok && cli->json)
        print_json_new(json_pack("{sO sb}", "ids", ids, mark.parameter, mark.value));
    json_decref(ids);
    return ok;
}

bool run_pin(struct cli *cli, int argc, char **argv, struct error *error) {
    return set_mark(cli, argc, argv, (struct mark){"Pin", "pinned", true, "Pinned"}, error);
}

bool run_unpin(struct cli *cli, int argc, char **argv, struct error *error) {
    return set_mark(cli, argc, argv, (struct mark){"Pin", "pinned", false, "Unpinned"}, error);
}

bool run_publish(struct cli *cli, int argc, char **argv, struct error *error) {
    return set_mark(cli, argc, argv, (struct mark){"Publish", "published", true, "Published"},
                    error);
}

bool run_unpublish(struct cli *cli, int argc, char **argv, struct error *error) {
    return set_mark(cli, argc, argv, (struct mark){"Publish", "published", false, "Withdrew"},
                    error);
}

static void print_collected(const json_t *ids, bool dry_run, bool chosen) {
    size_t count = json_array_size(ids);
    for (size_t i = 0; i < count; i++)
        print_text(stdout, STYLE_PLAIN, "%s\n", json_string_value(json_array_get(ids, i)));
    printf("%s %zu %s.%s\n", dry_run ? "Would remove" : "Removed", count,
           count == 1 ? "result or hint" : "results or hints",
           chosen ? "" : " Choose some with --stale or --older-than.");
}

bool run_gc(struct cli *cli, int argc, char **argv, struct error *error) {
    double age = 0;
    bool stale = false, all = false, dry_run = false;
    const struct flag flags[] = {
        {"--older-than", .seconds = &age},
        {"--stale", .on = &stale},
        {"--all", .on = &all},
        {"--dry-run", .on = &dry_run},
        {0},
    };
    if (!flags_parse(flags, &argc, argv, error) || !flags_expect(argc, argv, 0, 0, "", error))
        return false;
    json_t *seconds = age > 0 ? json_integer((json_int_t)fmin(ceil(age), 1e15)) : NULL;
    json_t *reply = cli_call(cli, "Collect",
                             must(json_pack("{so* sb sb sb}", "older_than_s", seconds, "stale",
                                            stale, "all", all, "dry_run", dry_run)),
                             error);
    if (!reply)
        return false;
    json_object_set_new(reply, "dry_run", json_boolean(dry_run));
    if (cli->json)
        print_json(reply);
    else
        print_collected(json_object_get(reply, "ids"), dry_run, stale || age > 0);
    json_decref(reply);
    return true;
}
