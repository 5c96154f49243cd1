#include "daemon/runner/sizes/forecast.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"

#define BIN_RATIO 1.2 // numbers of waves that lie closer share a cost
#define BINS 128
#define ROUNDS 30
#define DRAWS 1024
#define LEAST_DRAWS 16 // in a cell
#define FOLDS 4
#define CLEARLY_LESS 0.7 // of a squared error
#define DOUBLED_AT 0.02

// All but waves are logarithms.
struct timing {
    int64_t waves; // 0 where it was not timed, or is left out
    size_t bin;
    double per_wave;
};

struct model {
    const struct contest *contest;
    const struct size_grid *grid;
    struct contender *const *contenders;
    size_t count;
    bool by_waves;
    struct timing (*timings)[CONTEST_MAX_SIZES]; // by contender and size
    double (*costs)[BINS];                       // by contender; NaN without a timing
    double factors[CONTEST_MAX_SIZES];
};

double forecast_loss(double regret) {
    return regret * (1 + regret / DOUBLED_AT);
}

static double log_waves(const struct model *model, int64_t waves) {
    return model->by_waves ? log((double)waves) : 0;
}

static size_t bin_of(const struct model *model, int64_t waves) {
    return (size_t)fmin(BINS - 1, round(log_waves(model, waves) / log(BIN_RATIO)));
}

static void fit_costs(struct model *model, size_t c) {
    double sums[BINS] = {0}, counts[BINS] = {0};
    for (size_t size = 0; size < model->contest->size_count; size++) {
        const struct timing *timing = &model->timings[c][size];
        if (timing->waves) {
            sums[timing->bin] += timing->per_wave - model->factors[size];
            counts[timing->bin]++;
        }
    }
    for (size_t bin = 0; bin < BINS; bin++)
        model->costs[c][bin] = counts[bin] ? sums[bin] / counts[bin] : NAN;
}

static void fit_factor(struct model *model, size_t size) {
    double sum = 0, count = 0;
    for (size_t c = 0; c < model->count; c++) {
        const struct timing *timing = &model->timings[c][size];
        if (timing->waves) {
            sum += timing->per_wave - model->costs[c][timing->bin];
            count++;
        }
    }
    model->factors[size] = count ? sum / count : 0;
}

static int64_t waves_timed(const struct model *model, size_t c, size_t size) {
    const struct contender *contender = model->contenders[c];
    return contender_runs_at(contender, size)
               ? contest_waves(model->contest, contender, &model->contest->sizes[size])
               : 0;
}

// Without the sizes of one fold, or with all if it is FOLDS.
static void fit(struct model *model, size_t fold) {
    const struct contest *contest = model->contest;
    memset(model->factors, 0, sizeof model->factors);
    for (size_t c = 0; c < model->count; c++)
        for (size_t size = 0; size < contest->size_count; size++) {
            int64_t waves = size % FOLDS == fold ? 0 : waves_timed(model, c, size);
            model->timings[c][size] = (struct timing){0};
            if (waves)
                model->timings[c][size] = (struct timing){waves, bin_of(model, waves),
                                                          logf(model->contenders[c]->times[size]) -
                                                              log_waves(model, waves)};
        }
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t c = 0; c < model->count; c++)
            fit_costs(model, c);
        for (size_t size = 0; size < contest->size_count; size++)
            fit_factor(model, size);
    }
}

// NaN beyond the waves at which it was timed.
static double cost_at(const double *costs, size_t bin) {
    size_t low = bin, high = bin;
    while (low > 0 && isnan(costs[low]))
        low--;
    while (high + 1 < BINS && isnan(costs[high]))
        high++;
    double share = low == high ? 0 : (double)(bin - low) / (double)(high - low);
    return costs[low] + (costs[high] - costs[low]) * share;
}

// Without the size's own factor. NaN if it was timed at no size that has a weight.
static double predict(const struct model *model, size_t c, int64_t waves, const double *weights) {
    double sum = 0, total = 0;
    for (size_t size = 0; size < model->contest->size_count; size++) {
        const struct timing *timing = &model->timings[c][size];
        if (timing->waves && weights[size] > 0) {
            sum += weights[size] *
                   (timing->per_wave - model->factors[size] - model->costs[c][timing->bin]);
            total += weights[size];
        }
    }
    return total ? log_waves(model, waves) + cost_at(model->costs[c], bin_of(model, waves)) +
                       sum / total
                 : NAN;
}

static void weigh(const struct model *model, const struct size_box *cell, const struct size *size,
                  double *weights) {
    const struct contest *contest = model->contest;
    for (size_t i = 0; i < contest->size_count; i++)
        weights[i] = size_box_holds(cell, &contest->sizes[i])
                         ? grid_nearness(model->grid, size, &contest->sizes[i])
                         : 0;
}

// Adds how far the contenders' errors at a measured size differ from each other, squared.
static void add_errors(const struct model *model, size_t size, double *squares, double *count) {
    const struct size *values = &model->contest->sizes[size];
    struct size_box cell = grid_cell(model->grid, 0);
    for (size_t i = 1; i < model->grid->cell_count && !size_box_holds(&cell, values); i++)
        cell = grid_cell(model->grid, i);
    double weights[CONTEST_MAX_SIZES], sum = 0, foretold = 0;
    weigh(model, &cell, values, weights);
    for (size_t c = 0; c < model->count; c++) {
        int64_t waves = waves_timed(model, c, size);
        double error =
            waves ? predict(model, c, waves, weights) - logf(model->contenders[c]->times[size])
                  : NAN;
        if (!isnan(error)) {
            sum += error;
            *squares += error * error;
            foretold++;
        }
    }
    *squares -= foretold ? sum * sum / foretold : 0;
    *count += foretold;
}

static double error_when_left_out(struct model *model, bool by_waves) {
    double squares = 0, count = 0;
    model->by_waves = by_waves;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        fit(model, fold);
        for (size_t size = fold; size < model->contest->size_count; size += FOLDS)
            add_errors(model, size, &squares, &count);
    }
    return count ? squares / count : INFINITY;
}

// It takes over the prospects, whose regrets hold the logarithms of times so far, or NaN.
static void add_spot(struct forecast *forecast, const struct size *size, struct prospect *prospects,
                     size_t count) {
    float best = INFINITY;
    for (size_t c = 0; c < count; c++)
        best = fminf(best, prospects[c].regret);
    if (isinf(best)) {
        free(prospects);
        return;
    }
    for (size_t c = 0; c < count; c++)
        prospects[c].regret = isnan(prospects[c].regret) ? INFINITY : prospects[c].regret - best;
    forecast->spots = must_grow(forecast->spots, forecast->spot_count, sizeof *forecast->spots);
    forecast->spots[forecast->spot_count++] = (struct spot){*size, prospects};
}

static void add_measured(struct forecast *forecast, const struct model *model, size_t size) {
    struct prospect *prospects = must_calloc(model->count, sizeof *prospects);
    for (size_t c = 0; c < model->count; c++) {
        int64_t waves = model->timings[c][size].waves;
        prospects[c] =
            (struct prospect){waves ? logf(model->contenders[c]->times[size]) : NAN, waves};
    }
    add_spot(forecast, &model->contest->sizes[size], prospects, model->count);
}

static void add_drawn(struct forecast *forecast, const struct model *model,
                      const struct size_box *cell, struct size size) {
    const struct contest *contest = model->contest;
    double weights[CONTEST_MAX_SIZES];
    if (contest_find_size(contest, &size) < contest->size_count)
        return;
    weigh(model, cell, &size, weights);
    struct prospect *prospects = must_calloc(model->count, sizeof *prospects);
    for (size_t c = 0; c < model->count; c++) {
        int64_t waves = contest_waves(contest, model->contenders[c], &size);
        prospects[c] =
            (struct prospect){waves ? (float)predict(model, c, waves, weights) : NAN, waves};
    }
    add_spot(forecast, &size, prospects, model->count);
}

struct forecast forecast_make(const struct contest *contest, const struct size_grid *grid,
                              struct contender *const *contenders, size_t count) {
    struct forecast forecast = {0};
    struct model model = {contest,
                          grid,
                          contenders,
                          count,
                          .timings = must_calloc(count, sizeof *model.timings),
                          .costs = must_calloc(count, sizeof *model.costs)};
    double without = error_when_left_out(&model, false), with = error_when_left_out(&model, true);
    model.by_waves = with < CLEARLY_LESS * without;
    fit(&model, FOLDS);
    for (size_t size = 0; size < contest->size_count; size++)
        add_measured(&forecast, &model, size);
    for (size_t i = 0; i < grid->cell_count; i++) {
        struct size_box cell = grid_cell(grid, i);
        for (size_t draw = 0; draw < LEAST_DRAWS || draw < DRAWS / grid->cell_count; draw++)
            add_drawn(&forecast, &model, &cell, grid_draw(grid, &cell, i * DRAWS + draw));
    }
    free(model.timings);
    free(model.costs);
    return forecast;
}

void forecast_clear(struct forecast *forecast) {
    for (size_t i = 0; i < forecast->spot_count; i++)
        free(forecast->spots[i].prospects);
    free(forecast->spots);
}
