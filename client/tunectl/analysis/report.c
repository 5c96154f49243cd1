#include <unistd.h>

#include "client/tunectl/analysis/analysis.h"
#include "client/tunectl/analysis/page.h"
#include "client/tunectl/exchange/stream.h"
#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/terminal.h"
#include "core/alloc.h"

// A browser takes seconds to lay out this many.
#define MAX_RESULTS 1000

static json_t *stored_ids(struct cli *cli, const char *kernel, struct error *error) {
    json_t *filter = json_pack("{s:s*}", "kernel", kernel);
    if (!filter) {
        error_set(error, ERROR_INPUT, "--kernel takes UTF-8 text");
        return NULL;
    }
    json_t *results = cli_collect(cli, "List", filter, "results", error), *result;
    if (!results)
        return NULL;
    json_t *ids = must(json_array());
    size_t i;
    json_array_foreach (results, i, result)
        json_array_append(ids, json_object_get(result, "id"));
    json_decref(results);
    return ids;
}

static json_t *given_ids(char **words) {
    json_t *ids = must(json_array());
    for (; *words; words++) {
        utf8_repair(*words);
        json_array_append_new(ids, json_string(*words));
    }
    return ids;
}

static bool add_results(struct cli *cli, struct page *page, const json_t *ids,
                        struct error *error) {
    size_t count = json_array_size(ids);
    if (count == 0)
        return failure(error, ERROR_FAILED, "there is no result to report. See `tunectl list`.");
    if (count > MAX_RESULTS)
        return failure(error, ERROR_INPUT,
                       "a page holds at most %d results, not %zu. Name some, or use --kernel.",
                       MAX_RESULTS, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        json_t *reply =
            cli_call(cli, "Show", json_pack("{s:O}", "id", json_array_get(ids, i)), error);
        struct result result = {0};
        ok = reply && result_from_json(&result, json_object_get(reply, "result"), error);
        if (ok)
            page_add(page, &result);
        result_clear(&result);
        json_decref(reply);
    }
    return ok;
}

static bool deliver(const struct cli *cli, const struct page *page, const char *output,
                    struct error *error) {
    struct buffer html = {0};
    page_format(page, &html);
    struct sink sink;
    bool ok = (!html.failed || failure_memory(error)) && sink_open(&sink, output, error);
    if (ok) {
        fputs(html.data, sink.file);
        ok = sink_close(&sink, true, error);
    }
    if (ok && output && cli->json)
        print_json_new(json_pack("{s:I, s:I}", "results", (json_int_t)page->count, "bytes",
                                 (json_int_t)html.size));
    else if (ok && output)
        print_text(stdout, STYLE_PLAIN, "Wrote %zu result%s to %s.\n", page->count,
                   page->count == 1 ? "" : "s", output);
    buffer_clear(&html);
    return ok;
}

bool report_run(struct cli *cli, int argc, char **argv, struct error *error) {
    const char *kernel = NULL, *output = NULL;
    const struct flag flags[] = {
        {"--kernel", .text = &kernel}, {"--output", .text = &output, .alias = "-o"}, {0}};
    if (!flags_parse(flags, &argc, argv, error))
        return false;
    if (kernel && argc > 1)
        return failure(error, ERROR_INPUT, "choose results by ID or by --kernel, not both");
    if (!output && (cli->json || isatty(STDOUT_FILENO)))
        return failure(error, ERROR_INPUT, "the report is an HTML page: add --output report.html");

    json_t *ids = argc > 1 ? given_ids(argv + 1) : stored_ids(cli, kernel, error);
    struct page page = {0};
    bool ok = ids && add_results(cli, &page, ids, error) && deliver(cli, &page, output, error);
    page_clear(&page);
    json_decref(ids);
    return ok;
}
