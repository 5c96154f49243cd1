#include "client/tunectl/analysis/curve.h"

#include <math.h>
#include <stdlib.h>

#include "client/tunectl/analysis/html.h"
#include "client/tunectl/output.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"
#include "proto/result/answers.h"

#define LARGEST_ONLY                                                                               \
    "What follows is of %s alone. A candidate that beats the winner there "                        \
    "is slower or wrong at other sizes."

// The plot's area within the picture, in pixels.
enum {
    LEFT = 70,
    TOP = 12,
    WIDTH = 860,
    HEIGHT = 240,
};

struct stop {
    char *size, *winner;
    double volume; // the product of its sizes
    double time_us, baseline_us;
    bool searched;
};

struct curve {
    struct stop *stops;
    size_t count;
    bool one_axis;
};

static void add_stop(struct curve *curve, const struct size_table *table, const json_t *measured) {
    const json_t *sizes = json_object_get(measured, "sizes");
    struct size size = {0};
    struct size_choice choice;
    struct error ignored;
    struct stop stop = {.volume = 1,
                        .baseline_us = json_number_value(json_object_get(measured, "baseline_us")),
                        .searched = json_is_true(json_object_get(measured, "searched"))};
    for (size_t i = 0; i < table->axes.count; i++) {
        size.values[i] = json_integer_value(json_object_get(sizes, table->axes.items[i].name));
        stop.volume *= fmax(1, (double)size.values[i]);
    }
    if (!size_table_choose(table, &size, &choice, &ignored))
        return;
    stop.time_us = json_number_value(json_array_get(json_object_get(measured, "times_us"),
                                                    (size_t)(choice.winner - table->winners)));
    if (stop.time_us <= 0 || stop.baseline_us <= 0)
        return;
    stop.size = format_values(sizes);
    stop.winner = format_winner(choice.winner);
    curve->stops = must_grow(curve->stops, curve->count, sizeof stop);
    curve->stops[curve->count++] = stop;
}

static struct curve curve_of(const struct result *result) {
    const json_t *measured = json_object_get(result->sizes, "measured");
    struct curve curve = {0};
    struct size_table table = {0};
    struct error ignored;
    bool parsed = measured && result_table(result, &table, &ignored);
    for (size_t i = 0; parsed && i < json_array_size(measured); i++)
        add_stop(&curve, &table, json_array_get(measured, i));
    curve.one_axis = table.axes.count == 1;
    size_table_clear(&table);
    return curve;
}

static void curve_clear(struct curve *curve) {
    for (size_t i = 0; curve->stops && i < curve->count; i++) {
        free(curve->stops[i].size);
        free(curve->stops[i].winner);
    }
    free(curve->stops);
}

void curve_print(const struct result *result) {
    static const struct column columns[] = {
        {"SIZE"},
        {"WINNER", .shrinks = true},
        {"TIME", .right = true},
        {"BASELINE", .right = true, .optional = true},
        {"SPEEDUP", .right = true},
    };
    struct table table = {columns, COUNT_OF(columns), .indent = 2};
    struct curve curve = curve_of(result);
    for (const struct stop *stop = curve.stops; stop && stop < curve.stops + curve.count; stop++) {
        if (!stop->searched)
            continue;
        table_text(&table, stop->size);
        table_text(&table, stop->winner);
        table_text(&table, format_time(stop->time_us).text);
        table_text(&table, format_time(stop->baseline_us).text);
        table_number(&table, "%.2f×", stop->baseline_us / stop->time_us);
    }
    if (table.cell_count) {
        print_text(stdout, STYLE_BOLD, "\nTime against size\n");
        table_print(&table);
        char *size = format_values(result->problem), *note = must_format(LARGEST_ONLY, size);
        putchar('\n');
        print_paragraph(STYLE_DIM, 0, note);
        free(note);
        free(size);
    }
    curve_clear(&curve);
}

// Both scales are logarithmic.
struct frame {
    double least_volume, most_volume, least_us, most_us;
};

static double share(double value, double low, double high) {
    return high > low ? log(value / low) / log(high / low) : 0.5;
}

static void draw_axes(struct buffer *out, struct frame frame) {
    for (int i = 0; i <= 4; i++) {
        int x = LEFT + WIDTH * i / 4, y = TOP + HEIGHT * (4 - i) / 4;
        double time = frame.least_us * pow(frame.most_us / frame.least_us, i / 4.0);
        buffer_printf(out,
                      "<path d=\"M%d %dh%dM%d %dv%d\"/><text x=\"%d\" y=\"%d\" "
                      "text-anchor=\"end\">%s</text><text x=\"%d\" y=\"%d\" "
                      "text-anchor=\"middle\">%.0f</text>",
                      LEFT, y, WIDTH, x, TOP, HEIGHT, LEFT - 10, y + 4, format_time(time).text, x,
                      TOP + HEIGHT + 22,
                      frame.least_volume * pow(frame.most_volume / frame.least_volume, i / 4.0));
    }
}

static void draw_dot(struct buffer *out, struct frame frame, const struct stop *stop, bool winner) {
    double time = winner ? stop->time_us : stop->baseline_us;
    buffer_printf(out, "\n<circle cx=\"%.0f\" cy=\"%.0f\" r=\"%d\" class=\"%s\">",
                  LEFT + WIDTH * share(stop->volume, frame.least_volume, frame.most_volume),
                  TOP + HEIGHT * (1 - share(time, frame.least_us, frame.most_us)), winner ? 3 : 5,
                  winner ? "winner" : "baseline");
    html_text(out, "<title>%s: ", stop->size);
    html_text(out, "%s", winner ? stop->winner : "the baseline");
    buffer_printf(out, ", %s</title></circle>", format_time(time).text);
}

static void draw_rows(struct buffer *out, const struct curve *curve) {
    buffer_printf(out, "<div class=scroll><table class=rows><tr><th>Size<th>Winner<th class=n>Time"
                       "<th class=n>Baseline<th class=n>Speedup");
    for (const struct stop *stop = curve->stops; stop < curve->stops + curve->count; stop++) {
        if (!stop->searched)
            continue;
        html_text(out, "\n<tr><td>%s", stop->size);
        html_text(out, "<td>%s", stop->winner);
        buffer_printf(out, "<td class=n>%s<td class=n>%s<td class=n>%.2f×",
                      format_time(stop->time_us).text, format_time(stop->baseline_us).text,
                      stop->baseline_us / stop->time_us);
    }
    buffer_printf(out, "</table></div>");
}

void curve_figure(struct buffer *out, const struct result *result) {
    struct curve curve = curve_of(result);
    if (!curve.stops)
        return;
    struct frame frame = {INFINITY, 0, INFINITY, 0};
    for (const struct stop *stop = curve.stops; stop < curve.stops + curve.count; stop++)
        frame = (struct frame){fmin(frame.least_volume, stop->volume),
                               fmax(frame.most_volume, stop->volume),
                               fmin(frame.least_us, fmin(stop->time_us, stop->baseline_us) / 1.05),
                               fmax(frame.most_us, fmax(stop->time_us, stop->baseline_us) * 1.05)};
    buffer_printf(out,
                  "<figure><figcaption>Time against size</figcaption><svg role=\"img\" "
                  "aria-label=\"The winner's and the baseline's time at each size\" "
                  "viewBox=\"0 0 %d %d\">",
                  LEFT + WIDTH + 50, TOP + HEIGHT + 30);
    draw_axes(out, frame);
    for (int winners = 0; winners < 2; winners++)
        for (size_t i = 0; i < curve.count; i++)
            draw_dot(out, frame, &curve.stops[i], winners);
    buffer_printf(out,
                  "</svg><p class=legend>%sLower is faster. <span class=winner>winner</span> <span "
                  "class=baseline>baseline</span></p>",
                  curve.one_axis ? "" : "Across: the product of the sizes. ");
    draw_rows(out, &curve);
    html_take(out, "</figure>\n<p>" LARGEST_ONLY "</p>\n", format_values(result->problem));
    curve_clear(&curve);
}

static void draw_range(struct buffer *out, const struct size_table *table,
                       const struct size_range *range) {
    struct buffer sizes = {0};
    size_box_format(&table->axes, &range->box, &sizes);
    for (size_t i = 0; i < range->winner_count; i++) {
        const struct size_winner *winner = &table->winners[range->winners[i]];
        html_text(out, "\n<tr><td>%s", i ? "or else" : buffer_text(&sizes));
        html_take(out, "<td>%s", format_winner(winner));
        struct buffer where = {0};
        size_range_format_where(table, range, i, &where);
        html_take(out, "<td>%s", where.data);
    }
    buffer_clear(&sizes);
}

void curve_ranges(struct buffer *out, const struct result *result) {
    struct size_table table = {0};
    struct error ignored;
    if (result->sizes && result_table(result, &table, &ignored)) {
        bool conditional = false;
        for (size_t i = 0; i < table.winner_count; i++)
            conditional |= table.winners[i].when != NULL;
        for (size_t i = 0; i < table.range_count; i++)
            for (size_t place = 0; place < table.ranges[i].winner_count; place++)
                conditional |= table.ranges[i].most_blocks[place] != 0;
        buffer_printf(out,
                      "<figure><figcaption>Winners by size</figcaption><div class=scroll>"
                      "<table class=rows><tr><th>Sizes<th>Winner<th>%s",
                      conditional ? "Where" : "");
        for (size_t i = 0; i < table.range_count; i++)
            draw_range(out, &table, &table.ranges[i]);
        buffer_printf(out, "</table></div>");
        char *single = format_single(&table);
        if (single)
            html_take(out, "<p>%s</p>", single);
        buffer_printf(out, "</figure>\n");
    }
    size_table_clear(&table);
}
