#include "daemon/runner/sizes/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/alloc.h"
#include "daemon/runner/sizes/ranking.h"

#define MAX_WARNINGS 3
#define WORTH_A_ROW 0.04   // a regret at any one size
#define JOINING_LOSS 0.005 // for each size

void chart_warn(const struct contest *contest, struct tuner *tuner) {
    const struct request *request = tuner->ledger->plan->request;
    for (size_t i = 0, warned = 0; i < contest->count && warned < MAX_WARNINGS; i++) {
        const struct contender *contender = contest->contenders[i];
        if (contender->wrong.status == STATUS_OK || contender->times[0] <= 0 ||
            contender->carveout != contest->members[0]->carveout)
            continue;
        struct buffer text = {0};
        configuration_format(request, contender->configuration, &text);
        buffer_printf(&text, " passes at the largest size, but not at ");
        size_format(&request->axes, &contest->sizes[contender->wrong_at], &text);
        tuner_warn(tuner, "%s, so it is used nowhere: %s. A constraint could keep it to its sizes.",
                   buffer_text(&text), contender->wrong.reason);
        buffer_clear(&text);
        warned++;
    }
}

void chart_disqualify(const struct contest *contest, const struct request *request,
                      struct result *result) {
    for (struct candidate *row = result->candidates;
         row < result->candidates + result->candidate_count; row++) {
        int64_t configuration[REQUEST_MAX_PARAMETERS];
        struct error ignored;
        const struct contender *contender =
            row->status == STATUS_OK &&
                    configuration_from_json(request, row->parameters, configuration, &ignored)
                ? contest_find(contest, configuration, CARVEOUT_DEFAULT)
                : NULL;
        if (!contender || contender->wrong.status == STATUS_OK)
            continue;
        struct buffer text = {0};
        buffer_printf(&text, "at ");
        size_format(&request->axes, &contest->sizes[contender->wrong_at], &text);
        buffer_printf(&text, ": %s", contender->wrong.reason);
        row->status = contender->wrong.status;
        row->reason = must(text.data);
        row->time_us = row->spread = row->samples = 0;
    }
}

struct row {
    struct size_box box;
    struct eligible eligible;
    struct ranking ranking;
    double least_loss; // that its cells had apart
};

struct chart {
    const struct contest *contest;
    const struct size_axes *axes;
    struct forecast forecast;
    struct row rows[SIZES_MAX_CORNERS + CONTEST_MAX_SIZES];
    size_t row_count;
    const struct contender *winners[CONTEST_MAX_MEMBERS];
    size_t winner_count;
};

static json_int_t winner_number(struct chart *chart, const struct contender *member) {
    size_t at = 0;
    while (at < chart->winner_count && chart->winners[at] != member)
        at++;
    chart->winners[at] = member;
    chart->winner_count += at == chart->winner_count;
    return (json_int_t)at;
}

// Next to each other along one axis, and equally along the rest.
static bool adjoins(const struct chart *chart, const struct row *a, const struct row *b) {
    size_t differing = 0;
    for (size_t i = 0; i < chart->axes->count; i++) {
        const struct size_axis *axis = &chart->axes->items[i];
        int64_t next = a->box.high.values[i];
        for (size_t at = axis->count; at-- && axis->values[at] > a->box.high.values[i];)
            next = axis->values[at];
        bool equal = a->box.low.values[i] == b->box.low.values[i] &&
                     a->box.high.values[i] == b->box.high.values[i];
        differing += equal ? 0 : next == b->box.low.values[i] ? 1 : 2;
    }
    return differing == 1;
}

static struct row rank(const struct chart *chart, struct size_box box, struct eligible eligible,
                       const struct row *neighbour) {
    struct row row = {box, eligible,
                      ranking_make(chart->contest, &chart->forecast, &box, &eligible,
                                   neighbour ? neighbour->ranking.items->member : NULL)};
    row.least_loss = row.ranking.loss;
    return row;
}

// Whether it answers for whatever the baseline allows.
static bool ends_open(const struct ranking *ranking) {
    return !ranking->items[ranking->count - 1].member->constrained;
}

// Makes `a` the row for both, if that does about as well.
static bool join(const struct chart *chart, struct row *a, const struct row *b) {
    struct eligible in_both = a->eligible;
    for (size_t i = 0; i < CONTEST_MAX_MEMBERS; i++)
        in_both.members[i] = in_both.members[i] && b->eligible.members[i];
    struct row both = rank(chart, (struct size_box){a->box.low, b->box.high}, in_both, a);
    const struct ranking *joint = &both.ranking;
    both.least_loss = a->least_loss + b->least_loss;
    // Along one axis, ranges say more plainly what limits on blocks would.
    bool plain = chart->axes->count > 1 || joint->count <= a->ranking.count ||
                 joint->count <= b->ranking.count;
    bool as_good = plain && joint->count &&
                   joint->unanswered <= a->ranking.unanswered + b->ranking.unanswered &&
                   ends_open(joint) >= (ends_open(&a->ranking) || ends_open(&b->ranking)) &&
                   joint->loss <= both.least_loss + JOINING_LOSS * (double)joint->spots &&
                   joint->worst_regret <=
                       fmax(WORTH_A_ROW, fmax(a->ranking.worst_regret, b->ranking.worst_regret));
    *a = as_good ? both : *a;
    return as_good;
}

static void merge_rows(struct chart *chart) {
    for (size_t a = 0; a < chart->row_count; a++)
        for (size_t b = a + 1; b < chart->row_count; b++)
            if (adjoins(chart, &chart->rows[a], &chart->rows[b]) &&
                join(chart, &chart->rows[a], &chart->rows[b])) {
                memmove(&chart->rows[b], &chart->rows[b + 1],
                        (--chart->row_count - b) * sizeof *chart->rows);
                b = a;
            }
}

static struct row rank_next(const struct chart *chart, struct size_box box) {
    return rank(chart, box, ranking_eligible(chart->contest, &box),
                chart->row_count ? &chart->rows[chart->row_count - 1] : NULL);
}

static void add_row(struct chart *chart, struct row row) {
    if (row.ranking.count)
        chart->rows[chart->row_count++] = row;
}

// A cell along one axis can be cut at each size that was measured in it.
static void add_cell(struct chart *chart, struct size_box cell) {
    const struct contest *contest = chart->contest;
    struct row whole = rank_next(chart, cell);
    size_t spans = 0, axis = 0;
    for (size_t i = 0; i < chart->axes->count; i++)
        if (cell.low.values[i] < cell.high.values[i])
            spans++, axis = i;
    if (spans != 1 || whole.ranking.worst_regret < WORTH_A_ROW) {
        add_row(chart, whole);
        return;
    }
    while (cell.low.values[axis] < cell.high.values[axis]) {
        struct size_box part = cell;
        for (const struct size *size = contest->sizes; size < contest->sizes + contest->size_count;
             size++)
            if (size_box_holds(&part, size) && size->values[axis] > part.low.values[axis])
                part.high = *size;
        add_row(chart, rank_next(chart, part));
        cell.low = part.high;
    }
}

static void make_rows(struct chart *chart, const struct size_grid *grid) {
    for (size_t i = 0; i < grid->cell_count; i++)
        add_cell(chart, grid_cell(grid, i));
    for (size_t pass = 0; pass < chart->axes->count; pass++)
        merge_rows(chart);
}

static json_t *size_json(const struct size_axes *axes, const struct size *size) {
    json_t *json = must(json_object());
    for (size_t i = 0; i < axes->count; i++)
        json_object_set_new(json, axes->items[i].name, json_integer(size->values[i]));
    return json;
}

static void number_the_largest(struct chart *chart) {
    const struct size *largest = chart->contest->sizes;
    for (const struct row *row = chart->rows; row < chart->rows + chart->row_count; row++)
        for (size_t i = 0; size_box_holds(&row->box, largest) && i < row->ranking.count; i++) {
            const struct ranked *item = &row->ranking.items[i];
            int64_t waves = contest_waves(chart->contest, item->member, largest);
            if (waves && (!item->most_waves || waves <= item->most_waves)) {
                winner_number(chart, item->member);
                return;
            }
        }
}

// A corner that two cells share belongs to the lower one.
static json_t *row_json(struct chart *chart, const struct row *row) {
    json_t *sizes = must(json_object()), *winners = must(json_array());
    for (size_t i = 0; i < chart->axes->count; i++) {
        const struct size_axis *axis = &chart->axes->items[i];
        int64_t low = row->box.low.values[i];
        json_object_set_new(
            sizes, axis->name,
            json_pack("[II]",
                      (json_int_t)(axis->values || low == axis->from ? low : low + axis->step),
                      (json_int_t)row->box.high.values[i]));
    }
    json_t *limits = must(json_array());
    bool limited = false;
    for (const struct ranked *item = row->ranking.items;
         item < row->ranking.items + row->ranking.count; item++) {
        json_array_append_new(winners, json_integer(winner_number(chart, item->member)));
        json_array_append_new(limits, json_integer(item->most_waves * chart->contest->sm_count));
        limited = limited || item->most_waves;
    }
    json_t *json = json_pack("{so so sO*}", "sizes", sizes, "winners", winners, "most_blocks",
                             limited ? limits : NULL);
    json_decref(limits);
    return json;
}

static json_t *time_json(float time) {
    return time > 0 ? json_real(round(time * 1e3) / 1e3) : json_null();
}

static int compare_sizes(const void *a, const void *b, void *sizes) {
    const int64_t *x = ((const struct size *)sizes)[*(const size_t *)a].values;
    const int64_t *y = ((const struct size *)sizes)[*(const size_t *)b].values;
    size_t axis = 0;
    while (axis + 1 < SIZES_MAX_AXES && x[axis] == y[axis])
        axis++;
    return (x[axis] > y[axis]) - (x[axis] < y[axis]);
}

static json_t *measured_json(const struct chart *chart) {
    const struct contest *contest = chart->contest;
    size_t order[CONTEST_MAX_SIZES];
    for (size_t i = 0; i < contest->size_count; i++)
        order[i] = i;
    qsort_r(order, contest->size_count, sizeof *order, compare_sizes, (void *)contest->sizes);
    json_t *all = must(json_array());
    for (const size_t *size = order; size < order + contest->size_count; size++) {
        json_t *times = must(json_array());
        for (size_t i = 0; i < chart->winner_count; i++)
            json_array_append_new(times, time_json(chart->winners[i]->times[*size]));
        json_array_append_new(
            all, json_pack("{so sb so so}", "sizes", size_json(chart->axes, &contest->sizes[*size]),
                           "searched", contest->searched[*size], "baseline_us",
                           time_json(contest->members[0]->times[*size]), "times_us", times));
    }
    return all;
}

json_t *chart_describe(const struct contest *contest, const struct size_grid *grid,
                       struct plan *plan, struct shipment *shipment, bool with_images) {
    struct chart *chart = must_calloc(1, sizeof *chart);
    json_t *json = must(request_table_json(plan->request));
    chart->contest = contest;
    chart->axes = grid->axes;
    chart->forecast = forecast_make(contest, grid, contest->members, contest->member_count);
    make_rows(chart, grid);
    forecast_clear(&chart->forecast);
    number_the_largest(chart);
    for (size_t i = 0; i < chart->row_count; i++)
        json_array_append_new(json_object_get(json, "ranges"), row_json(chart, &chart->rows[i]));
    double regret;
    size_t worst = 0;
    const struct contender *single = contest_single(contest, &regret, &worst);
    if (single)
        json_object_set_new(json, "single",
                            json_pack("{sI sf so}", "winner", winner_number(chart, single),
                                      "worst_regret", round(regret * 1e3) / 1e3, "at",
                                      size_json(chart->axes, &contest->sizes[worst])));
    for (size_t i = 0; i < chart->winner_count; i++)
        json_array_append_new(json_object_get(json, "winners"),
                              shipment_add(shipment, plan, chart->winners[i]->configuration,
                                           chart->winners[i]->carveout, with_images));
    json_object_set_new(json, "measured", measured_json(chart));
    free(chart);
    return json;
}
