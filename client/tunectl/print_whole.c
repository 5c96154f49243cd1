// The parts of a result that go beyond one launch at one size.
#include <inttypes.h>
#include <stdlib.h>

#include "client/tunectl/output.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"
#include "core/image/name.h"
#include "core/system/text.h"
#include "proto/result/answers.h"

char *format_sizes(const struct result *result) {
    json_t *problem = result->problem ? json_copy(result->problem) : NULL, *axis;
    const char *name;
    json_object_foreach (json_object_get(result->sizes, "axes"), name, axis) {
        struct buffer text = {0};
        for (size_t i = 0; i < json_array_size(axis); i++)
            buffer_printf(&text, "%s%lld", i ? "," : "",
                          json_integer_value(json_array_get(axis, i)));
        if (json_is_object(axis))
            buffer_printf(&text, "%lld..%lld", json_integer_value(json_object_get(axis, "from")),
                          json_integer_value(json_object_get(axis, "to")));
        json_object_set_new(problem, name, json_string(buffer_text(&text)));
        buffer_clear(&text);
    }
    char *text = format_values(problem);
    json_decref(problem);
    return text;
}

void print_result_steps(const struct result *result) {
    static const struct column columns[] = {
        {"STEP", .right = true},   {"KERNEL", .shrinks = true}, {"BLOCK", .right = true},
        {"GRID", .right = true},   {"CLUSTER", .right = true},  {"SHARED", .right = true},
        {"REPEAT", .right = true},
    };
    struct result one_size = {.best = result->best};
    struct size_table sizes;
    struct size_choice choice;
    struct error ignored;
    if (result_table(&one_size, &sizes, &ignored) &&
        size_table_choose(&sizes, &(struct size){0}, &choice, &ignored) &&
        (choice.winner->step_count > 1 || choice.launches->repeat != 1)) {
        struct table table = {columns, COUNT_OF(columns), .indent = 2};
        for (size_t i = 0; i < choice.winner->step_count; i++) {
            const struct launch *launch = &choice.launches[i];
            const char *symbol = choice.winner->steps[i].symbol;
            table_cell(&table, "%zu", i);
            table_take(&table, symbol ? name_plain(symbol) : NULL);
            table_take(&table, format_shape(launch->block));
            table_take(&table, format_shape(launch->grid));
            table_take(&table, format_shape(launch->cluster));
            table_number(&table, "%.0f", (double)launch->shared);
            table_cell(&table, "%" PRId64, launch->repeat);
        }
        table_print(&table);
        putchar('\n');
    }
    size_table_clear(&sizes);
}

void print_result_sizes(const struct result *result) {
    static const struct column columns[] = {
        {"SIZES"}, {"WINNER", .shrinks = true}, {"WHERE", .shrinks = true}};
    struct size_table sizes = {0};
    struct error ignored;
    if (result->sizes && result_table(result, &sizes, &ignored)) {
        struct table table = {columns, COUNT_OF(columns), .indent = 2};
        for (const struct size_range *range = sizes.ranges;
             range < sizes.ranges + sizes.range_count; range++)
            for (size_t i = 0; i < range->winner_count; i++) {
                const struct size_winner *winner = &sizes.winners[range->winners[i]];
                struct buffer text = {0};
                size_box_format(&sizes.axes, &range->box, &text);
                table_text(&table, i ? "  or else" : buffer_text(&text));
                table_take(&table, format_winner(winner));
                buffer_clear(&text);
                size_range_format_where(&sizes, range, i, &text);
                table_text(&table, text.data);
                buffer_clear(&text);
            }
        table_print(&table);
        putchar('\n');
        char *single = format_single(&sizes);
        if (single) {
            char *text =
                must_format("Measured at %zu sizes. %s",
                            json_array_size(json_object_get(sizes.json, "measured")), single);
            print_paragraph(STYLE_PLAIN, 0, text);
            free(text);
        }
        free(single);
    }
    size_table_clear(&sizes);
}
