#include <stdlib.h>
#include <time.h>

#include "client/tunectl/analysis/timetable.h"
#include "client/tunectl/commands.h"
#include "client/tunectl/flags.h"
#include "client/tunectl/output.h"
#include "client/tunectl/table.h"
#include "core/alloc.h"

struct replay {
    int64_t budget, seed, in_flight; // a budget of 0 leaves stopping to the search
    bool timing;
    struct timetable timetable;
    struct search *search;
    size_t *points; // in the order of their proposal
    size_t count;
    size_t settled_after; // rows, or 0
    double choosing_ms, longest_ms;
};

// Not the wall clock, so that a busy machine does not count against the search.
static double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool propose(struct replay *replay) {
    if (replay->budget && replay->count == (size_t)replay->budget)
        return false;
    double start = cpu_ms();
    if (!search_propose(replay->search, &replay->points[replay->count]))
        return false;
    double spent = cpu_ms() - start;
    replay->choosing_ms += spent;
    replay->longest_ms = fmax(replay->longest_ms, spent);
    replay->count++;
    return true;
}

static void play(struct replay *replay) {
    replay->points = must_calloc(replay->timetable.space.count + 1, sizeof *replay->points);
    for (size_t told = 0;; told++) {
        while (replay->count - told < (size_t)replay->in_flight && propose(replay))
            continue;
        if (told == replay->count)
            return;
        size_t point = replay->points[told];
        search_tell(replay->search, point, replay->timetable.times[point]);
        if (!replay->settled_after && search_settled(replay->search))
            replay->settled_after = told + 1;
        if (replay->settled_after && !replay->budget) {
            replay->count = told + 1; // as in a job, those in flight are dropped
            return;
        }
    }
}

static double best_recorded(const struct timetable *timetable) {
    double best = SEARCH_FAILED;
    for (size_t i = 0; i < timetable->space.count; i++)
        best = fmin(best, timetable->times[i]);
    return best;
}

static void print_as_json(const struct replay *replay) {
    const struct timetable *timetable = &replay->timetable;
    json_t *evaluated = must(json_array());
    size_t best = replay->points[0];
    for (size_t i = 0; i < replay->count; i++) {
        json_array_append_new(evaluated, recording_point_json(timetable, replay->points[i]));
        if (timetable->times[replay->points[i]] < timetable->times[best])
            best = replay->points[i];
    }
    json_t *json = must(json_pack("{s:o}", "evaluated", evaluated));
    if (isfinite(timetable->times[best]))
        json_object_update_new(json, json_pack("{s:{s:o, s:f}, s:f}", "best", "parameters",
                                               recording_point_json(timetable, best), "time_ms",
                                               timetable->times[best], "score",
                                               best_recorded(timetable) / timetable->times[best]));
    if (replay->settled_after)
        json_object_set_new(json, "settled_after", json_integer((json_int_t)replay->settled_after));
    if (replay->timing)
        json_object_set_new(json, "choice_ms",
                            json_pack("{s:f, s:f}", "mean",
                                      replay->choosing_ms / (double)replay->count, "max",
                                      replay->longest_ms));
    print_json_new(json);
}

static void print_gains(const struct replay *replay) {
    static const struct column columns[] = {{"TRIAL", .right = true},
                                            {"TIME", .right = true},
                                            {"SCORE", .right = true},
                                            {"NEW BEST", .shrinks = true}};
    struct table table = {columns, COUNT_OF(columns)};
    double best = SEARCH_FAILED, goal = best_recorded(&replay->timetable);
    for (size_t i = 0; i < replay->count; i++) {
        if (replay->timetable.times[replay->points[i]] >= best)
            continue;
        best = replay->timetable.times[replay->points[i]];
        json_t *values = recording_point_json(&replay->timetable, replay->points[i]);
        table_cell(&table, "%zu", i + 1);
        table_text(&table, format_time(best * 1e3).text);
        table_cell(&table, "%.3f", goal / best);
        table_take(&table, format_values(values));
        json_decref(values);
    }
    table_print(&table);
    printf("\nTried %zu of %zu rows. ", replay->count, replay->timetable.space.count);
    puts(isfinite(best) ? "The score is the file's best time over the best found." : "All failed.");
    if (replay->settled_after)
        printf("The search settled after %zu trials.\n", replay->settled_after);
    if (replay->timing)
        printf("A choice took %.2f ms on average, and %.2f ms at most.\n",
               replay->choosing_ms / (double)replay->count, replay->longest_ms);
}

static bool add_prior(struct replay *replay, const char *path, struct error *error) {
    struct timetable prior = {0};
    size_t shared = 0;
    bool ok = timetable_read(&prior, path, error) &&
              (recording_add_prior(&replay->timetable, &prior, replay->search, &shared, error) ||
               failure_within(error, "%s: ", path));
    if (ok && shared == 0)
        print_text(stderr, STYLE_WARNING, "warning: no row of %s is in this space\n", path);
    timetable_clear(&prior);
    return ok;
}

bool run_replay(struct cli *cli, int argc, char **argv, struct error *error) {
    struct replay replay = {.seed = 1, .in_flight = 1};
    struct flag_list priors = {0};
    const struct flag flags[] = {
        {"--budget", .integer = &replay.budget, .min = 1},
        {"--seed", .integer = &replay.seed},
        {"--prior", .list = &priors},
        {"--in-flight", .integer = &replay.in_flight, .min = 1},
        {"--timing", .on = &replay.timing},
        {0},
    };
    if (!flags_parse(flags, &argc, argv, 1, 1, "SPACE.csv", error))
        return false;
    if (priors.count > SEARCH_MAX_PRIORS)
        return failure(error, ERROR_INPUT, "--prior can be given at most %d times",
                       SEARCH_MAX_PRIORS);

    bool ok = timetable_read(&replay.timetable, argv[1], error);
    if (ok)
        replay.search = search_create(&replay.timetable.space, (uint64_t)replay.seed);
    for (size_t i = 0; ok && i < priors.count; i++)
        ok = add_prior(&replay, priors.items[i], error);
    if (ok) {
        play(&replay);
        (cli->json ? print_as_json : print_gains)(&replay);
    }
    free(replay.points);
    search_destroy(replay.search);
    timetable_clear(&replay.timetable);
    return ok;
}
