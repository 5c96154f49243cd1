#include "client/tunectl/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/table.h"
#include "core/alloc.h"
#include "core/image/name.h"
#include "core/recording/winner.h"
#include "core/system/text.h"

#define EXAMPLES_SHOWN 4
#define REASON_LINES_SHOWN 6
#define NAME_WIDTH 100

char *format_value(const json_t *value) {
    return must(json_is_string(value)
                    ? strdup(json_string_value(value))
                    : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
}

char *format_values(const json_t *values) {
    struct buffer out = {0};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)values, name, value) {
        char *text = format_value(value);
        buffer_printf(&out, "%s%s=%s", out.size ? " " : "", name, text);
        free(text);
    }
    return text_take(&out);
}

char *format_candidate(const struct candidate *candidate) {
    char *values = format_values(candidate->parameters);
    if (candidate->carveout < 0)
        return values;
    char *text = must_format("%s%scarveout=%d%%", values, *values ? " " : "", candidate->carveout);
    free(values);
    return text;
}

char *format_winner(const struct size_winner *winner) {
    return format_candidate(&(struct candidate){winner->parameters, winner->carveout});
}

char *format_single(const struct size_table *table) {
    json_t *at;
    double regret;
    if (json_unpack(table->json, "{s{sF so}}", "single", "worst_regret", &regret, "at", &at) != 0)
        return NULL;
    char *winner = format_winner(&table->winners[table->single]), *where = format_values(at);
    char *text = must_format("The best single configuration is %s: at worst, at %s, it takes %.2f "
                             "times as long as the fastest.",
                             winner, where, regret);
    free(where);
    free(winner);
    return text;
}

const char *program_says(const struct result *result, const char *field) {
    return json_string_value(json_object_get(result->program, field));
}

char *format_kernel(const struct result *result) {
    const char *name = result->kernel ? result->kernel : "";
    return strchr(name, '{') && result->symbol ? name_plain(result->symbol) : must(strdup(name));
}

char *format_best(const struct result *result) {
    const char *levers = program_says(result, "levers");
    return result->program ? must(strdup(levers ? levers : "left alone"))
                           : format_candidate(&result->best);
}

char *format_guard(const struct result *result) {
    struct winner winner;
    struct buffer text = {0};
    struct error ignored;
    if (winner_from_json(&winner, result->program, &ignored) && winner.levers) {
        char *block = format_shape(winner.block), *grid = format_shape(winner.grid);
        buffer_printf(&text, "`tunectl run` applies this (%s) to launches with a block of %s and ",
                      winner.levers, block);
        if (*grid)
            buffer_printf(&text, "a grid of %s", grid);
        else if (winner.most_blocks == INT64_MAX)
            buffer_printf(&text, "%" PRId64 " blocks or more", winner.least_blocks);
        else
            buffer_printf(&text, "%" PRId64 " to %" PRId64 " blocks", winner.least_blocks,
                          winner.most_blocks);
        buffer_printf(&text, "%s.",
                      winner.constant_count ? ", whose constant arguments are as recorded" : "");
        free(block);
        free(grid);
    }
    if (winner.source_launch)
        buffer_printf(&text, " In the source, that block is %s.", winner.source_launch);
    if (winner.obstacle)
        buffer_printf(&text, "%sNote: %s.", text.size ? " " : "", winner.obstacle);
    winner_clear(&winner);
    return text.data;
}

char *format_shape(const int64_t shape[3]) {
    struct buffer out = {0};
    int axes = shape[2] > 1 ? 3 : shape[1] > 1 ? 2 : shape[0] > 0;
    for (int axis = 0; axis < axes; axis++)
        buffer_printf(&out, "%s%" PRId64, axis ? "×" : "", shape[axis]);
    return text_take(&out);
}

char *format_marks(const struct result *result) {
    const char *marks[] = {
        result->verified ? NULL : "UNVERIFIED",
        result->hint ? "hint" : NULL,
        result->guessed ? "guessed" : NULL,
        result->disturbed ? "disturbed" : NULL,
        result->search.effort == EFFORT_PARTIAL && !result->hint ? "partial" : NULL,
        result->stale ? "stale" : NULL,
        result->outdated ? "outdated" : NULL,
        result->cold_cache ? "cold" : NULL,
        result->pinned ? "pinned" : NULL,
        result->published ? "published" : NULL,
    };
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (marks[i])
            buffer_printf(&out, "%s%s", out.size ? ", " : "", marks[i]);
    return text_take(&out);
}

char *format_guessed(const struct result *result) {
    if (!result->guessed)
        return NULL;
    return must_format("guessed: its request held %s, so this may not be the answer for your "
                       "program. Check each value, delete its line from \"guesses\", and tune "
                       "again with --force.",
                       result->guessed);
}

const char *format_compiler(const struct result *result) {
    const char *name = result->compiler ? result->compiler : "";
    if (strcmp(name, "nvrtc") == 0)
        return "Measured as NVRTC compiles it. nvcc's code may differ: --compiler nvcc measures "
               "that.";
    return strcmp(name, "nvcc") == 0 ? "Measured as nvcc compiles it." : NULL;
}

bool candidate_same(const struct candidate *a, const struct candidate *b) {
    return a->carveout == b->carveout && json_equal(a->parameters, b->parameters);
}

size_t candidates_with(const struct result *result, enum status status) {
    size_t count = 0;
    for (size_t i = 0; i < result->candidate_count; i++)
        count += result->candidates[i].status == status;
    return count;
}

static void print_heading(const struct result *result) {
    struct buffer line = {0};
    char *problem = format_values(result->problem);
    if (*problem)
        buffer_printf(&line, " (%s)", problem);
    free(problem);
    if (result->device.name)
        buffer_printf(&line, " on %s", result->device.name);
    if (result->toolkit && *result->toolkit)
        buffer_printf(&line, ", toolkit %s", result->toolkit);
    if (result->driver)
        buffer_printf(&line, ", driver %s", result->driver);
    char *kernel = format_kernel(result);
    char *name = text_fit(kernel, NAME_WIDTH), *safe = text_escape(line.data, false);
    print_text(stdout, STYLE_BOLD, "%s", name);
    printf("%s\n\n", safe);
    free(kernel);
    free(name);
    free(safe);
    buffer_clear(&line);
}

static void add_row(struct table *table, const char *role, const struct candidate *candidate,
                    double speedup) {
    table_text(table, role);
    table_take(table, format_candidate(candidate));
    table_style(table, speedup > 0 ? STYLE_BOLD : STYLE_PLAIN);
    table_text(table, candidate->time_us > 0 ? format_time(candidate->time_us).text : "");
    table_number(table, "%.2f×", speedup);
    table_style(table, speedup > 1 ? STYLE_GOOD : STYLE_PLAIN);
    table_number(table, "%.1f%%", 100 * candidate->spread);
    table_take(table, format_shape(candidate->block));
    table_take(table, format_shape(candidate->grid));
    table_take(table, format_shape(candidate->cluster));
    table_number(table, "%.0f", (double)candidate->shared);
    table_number(table, "%.0f", candidate->registers);
    table_number(table, "%.0f%%", 100 * candidate->occupancy);
    table_text(table, candidate->limiter);
}

static void print_cautions(const struct result *result) {
    if (result->hint)
        print_paragraph(
            STYLE_BAD, 0,
            "UNVERIFIED hint: the winner for another problem size. It can launch, but was "
            "neither checked nor timed for this one.");
    else if (!result->verified)
        print_paragraph(STYLE_BAD, 0,
                        "UNVERIFIED: the output check was off, so the winner may compute something "
                        "else than the baseline.");
    char *guessed = format_guessed(result);
    if (guessed)
        print_paragraph(STYLE_WARNING, 0, guessed);
    free(guessed);
    if (result->disturbed)
        print_paragraph(
            STYLE_WARNING, 0,
            "disturbed: another process or throttling affected the timing. Tune again when "
            "the GPU is quiet.");
    if (result->search.effort == EFFORT_PARTIAL && !result->hint)
        print_paragraph(
            STYLE_WARNING, 0,
            "partial: the budget ran out, and this is the best so far. Tune again to go "
            "on.");
    if (result->stale)
        print_paragraph(STYLE_WARNING, 0,
                        "stale: measured with a driver that is no longer the installed one.");
    if (result->outdated)
        print_paragraph(STYLE_WARNING, 0,
                        result->pinned ? "outdated: an earlier release checked it by rules that "
                                         "have since been corrected. Unpin it and tune again."
                                       : "outdated: an earlier release checked it by rules that "
                                         "have since been corrected. Tune again.");
    if (result->cold_cache)
        puts("cold: timed with the L2 cache flushed before each launch.");
}

void print_result_summary(const struct result *result) {
    static const struct column columns[] = {
        {""},
        {"PARAMETERS", .shrinks = true},
        {"TIME", .right = true},
        {"SPEEDUP", .right = true},
        {"SPREAD", .right = true, .optional = true},
        {"BLOCK", .right = true, .optional = true},
        {"GRID", .right = true, .optional = true},
        {"CLUSTER", .right = true, .optional = true},
        {"SHARED", .right = true, .optional = true},
        {"REGS", .right = true, .optional = true},
        {"OCCUPANCY", .right = true, .optional = true},
        {"LIMITER", .optional = true},
    };
    struct table table = {columns, COUNT_OF(columns), .indent = 2, .keeps_text = true};
    print_heading(result);
    add_row(&table, result->hint ? "hint" : "best", &result->best, result->speedup);
    if (result->baseline.parameters)
        add_row(&table, "baseline", &result->baseline, 0);
    table_print(&table);
    putchar('\n');
    print_cautions(result);
}

static void print_indented(const char *text) {
    for (int line = 0; text && *text && line < REASON_LINES_SHOWN; line++) {
        size_t length = strcspn(text, "\n");
        char *part = must(strndup(text, length));
        print_paragraph(STYLE_DIM, 4, part);
        free(part);
        text += length + (text[length] == '\n');
    }
}

// One line names the first few that failed in this way, and the first one's reason follows.
static void print_failures(const struct result *result, enum status status) {
    size_t count = candidates_with(result, status), shown = 0;
    const char *reason = NULL;
    if (!count)
        return;
    print_text(stdout, STYLE_WARNING, "  %zu %s", count, status_name(status));
    for (size_t i = 0; i < result->candidate_count && shown < EXAMPLES_SHOWN; i++) {
        if (result->candidates[i].status != status)
            continue;
        char *text = format_candidate(&result->candidates[i]), *safe = text_escape(text, false);
        reason = shown ? reason : result->candidates[i].reason;
        printf("%s%s", shown++ ? ", " : ": ", safe);
        free(safe);
        free(text);
    }
    printf(count > shown ? " and %zu more\n" : "\n", count - shown);
    print_indented(reason);
}

static void print_search(const struct result *result) {
    struct buffer line = {0};
    buffer_printf(&line, "Tried %" PRId64 " of %.0f combinations (%s)", result->search.tried,
                  result->search.combinations, effort_name(result->search.effort));
    size_t ok = candidates_with(result, STATUS_OK);
    size_t failed = result->candidate_count - ok - candidates_with(result, STATUS_SKIPPED);
    if (result->candidates)
        buffer_printf(&line, ": %zu candidate%s ok, %zu failed", ok, plural(ok), failed);
    buffer_printf(&line, ".");
    print_paragraph(STYLE_PLAIN, 0, line.data);
    buffer_clear(&line);
    for (int status = STATUS_OK + 1; status < STATUS_SKIPPED; status++)
        print_failures(result, status);
}

static void print_check(const struct result *result) {
    if (!result->check.buffer)
        return;
    struct buffer line = {0};
    buffer_printf(&line, "Checked on %s: ",
                  result->check.input_sets > 1 ? "two sets of inputs" : "one set of inputs");
    if (result->check.largest_error == 0)
        buffer_printf(&line, "the winner's `%s` equals the reference", result->check.buffer);
    else
        buffer_printf(&line, "the winner's `%s` is off by at most %.3g, %.3g%% of the tolerance",
                      result->check.buffer, result->check.largest_error, 100 * result->check.share);
    buffer_printf(&line, " (tolerance: %s",
                  result->check.tolerance ? result->check.tolerance : "unknown");
    if (result->check.rtol > 0 || result->check.atol > 0)
        buffer_printf(&line, ", rtol %.2g", result->check.rtol);
    if (result->check.atol > 0)
        buffer_printf(&line, ", atol %.2g", result->check.atol);
    buffer_printf(&line, ").");
    print_paragraph(STYLE_PLAIN, 0, line.data);
    buffer_clear(&line);
}

static void print_phases(const struct phases *phases) {
    const struct {
        const char *name;
        double seconds;
    } parts[] = {
        {"queue", phases->queue_s}, {"compile", phases->compile_s}, {"load", phases->load_s},
        {"fill", phases->fill_s},   {"check", phases->check_s},     {"measure", phases->measure_s},
        {"store", phases->store_s},
    };
    struct buffer text = {0};
    double total = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].seconds <= 0)
            continue;
        buffer_printf(&text, "%s%s %s", total > 0 ? ", " : "Time: ", parts[i].name,
                      format_time(parts[i].seconds * 1e6).text);
        total += parts[i].seconds;
    }
    if (total > 0)
        buffer_printf(&text, "; GPU busy %.0f%%.",
                      phases->gpu_busy_s < total ? 100 * phases->gpu_busy_s / total : 100);
    print_paragraph(STYLE_PLAIN, 0, text.data);
    buffer_clear(&text);
}

void print_result(const struct result *result) {
    print_result_summary(result);
    print_result_steps(result);
    print_result_sizes(result);
    if (result->why)
        print_paragraph(STYLE_PLAIN, 0, result->why);
    char *guard = format_guard(result);
    if (guard)
        print_paragraph(STYLE_PLAIN, 0, guard);
    free(guard);
    for (size_t i = 0; i < result->warning_count; i++) {
        char *text = must_format("warning: %s", result->warnings[i]);
        print_paragraph(STYLE_WARNING, 0, text);
        free(text);
    }
    if (result->hint)
        return;
    print_check(result);
    if (format_compiler(result))
        print_paragraph(STYLE_PLAIN, 0, format_compiler(result));
    print_search(result);
    print_phases(&result->phases);
}
