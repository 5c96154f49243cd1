#include "daemon/runner/sizes/course.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/sizes/members.h"

#define LEAST_BUDGET 32 // combinations, at each further size
#define LATER_SHARE 2   // all further searches together try so many times the first one's
#define MAX_ROUNDS 4    // of replacing members that went wrong
#define LARGEST_EVEN 16 // times a prime
#define MAX_SCAN 65536  // values along an axis, for one that a constraint allows

struct course {
    struct visitor *visitor;
    struct contest *contest;
    const struct size_grid *grid;
    const struct request *request;
    struct error *error;
    struct tuner_limits limits; // of one further search
};

static bool allows(const struct course *course, size_t member, const struct size *size) {
    return size_winner_allows(course->contest->members[member]->rule.winners, size);
}

// False for a size that it has, or that the baseline does not allow and so has no reference.
static bool add_size(struct course *course, const struct size *size) {
    struct contest *contest = course->contest;
    if (contest_find_size(contest, size) < contest->size_count ||
        contest->size_count == CONTEST_MAX_SIZES || !allows(course, 0, size))
        return false;
    contest->sizes[contest->size_count++] = *size;
    return true;
}

static struct tuner_limits later_limits(const struct tuner *first, size_t searches) {
    struct tuner_limits limits = first->limits;
    double tried = (double)first->ledger->tried;
    size_t budget = (size_t)fmax(LEAST_BUDGET, fmin(tried, LATER_SHARE * tried / (double)searches));
    if (!limits.exhaustive && (!limits.budget || budget < limits.budget))
        limits.budget = budget;
    limits.time_s *= (1 / COURSE_FIRST_SHARE - 1) / (double)searches;
    return limits;
}

// The size in the cell that a member allows, and that is nearest to `wanted` from below or from
// above. It moves along one axis at a time from its anchor, and twice, for constraints that
// tie axes together. False if it finds none.
static bool allowed_near(const struct course *course, size_t member, const struct size_box *cell,
                         const struct size *wanted, int direction, struct size *found) {
    const struct size_axes *axes = course->grid->axes;
    *found = *wanted;
    if (allows(course, member, wanted))
        return true;
    *found = course->contest->sizes[course->contest->members[member]->anchor];
    for (size_t turn = 0; turn < 2 * axes->count; turn++) {
        size_t i = turn % axes->count;
        struct size tried = *found;
        int64_t *value = &tried.values[i];
        *value = wanted->values[i];
        for (int n = 0;
             n < MAX_SCAN && *value >= cell->low.values[i] && *value <= cell->high.values[i];
             n++, *value += direction * axes->items[i].step)
            if (allows(course, member, &tried)) {
                *found = tried;
                break;
            }
    }
    return size_box_holds(cell, found) && allows(course, member, found);
}

static bool add_near(struct course *course, size_t member, const struct size_box *cell,
                     const struct size *wanted, int direction) {
    struct size size;
    return allowed_near(course, member, cell, wanted, direction, &size) && add_size(course, &size);
}

static bool search_last(struct course *course) {
    return visit_search(course->visitor, course->contest->size_count - 1, course->limits);
}

// Where the baseline does not allow a cell's upper corner, the nearest size stands in.
static bool search_corners(struct course *course) {
    for (size_t i = course->grid->corner_count; i--;) {
        struct size corner = grid_corner(course->grid, i);
        if (add_size(course, &corner) && !search_last(course))
            return false;
    }
    for (size_t i = course->grid->cell_count; i--;) {
        struct size_box cell = grid_cell(course->grid, i);
        if (add_near(course, 0, &cell, &cell.high, -1) && !search_last(course))
            return false;
    }
    return true;
}

static bool excludes_a_member(const struct course *course, const struct size *size) {
    for (size_t i = 0; i < course->contest->member_count; i++)
        if (!allows(course, i, size))
            return true;
    return false;
}

// The corners are round. If constraints keep their winners from other sizes, those get a search.
static bool add_awkward(struct course *course, const struct size_box *cell) {
    const struct contest *contest = course->contest;
    struct size prime = grid_awkward(course->grid, cell, AWKWARD_PRIME);
    struct size past = grid_awkward(course->grid, cell, AWKWARD_PAST_MULTIPLE);
    if (add_near(course, 0, cell, &prime, 1) &&
        excludes_a_member(course, &contest->sizes[contest->size_count - 1]) && !search_last(course))
        return false;
    add_near(course, 0, cell, &past, 1);
    return true;
}

// What goes wrong anywhere is used nowhere, so these need only one cell for each listed value: even
// sizes that are not round, as for a path with vectors, and each axis awkward alone.
static void add_rare(struct course *course, const struct size_box *like) {
    struct size_box cell = grid_roomy_cell(course->grid, like);
    for (int factor = 2; factor <= LARGEST_EVEN; factor *= 2) {
        struct size even = grid_awkward(course->grid, &cell, factor);
        add_near(course, 0, &cell, &even, 1);
    }
    struct size prime = grid_awkward(course->grid, &cell, AWKWARD_PRIME);
    for (size_t i = 0; i < course->grid->axes->count; i++) {
        struct size mixed = cell.high;
        mixed.values[i] = prime.values[i];
        add_near(course, 0, &cell, &mixed, 1);
    }
}

// A member is tried at both ends of what its constraints leave of a cell, and at an awkward size.
static void add_for_members(struct course *course, const struct size_box *cell) {
    struct size prime = grid_awkward(course->grid, cell, AWKWARD_PRIME);
    for (size_t i = 0; i < course->contest->member_count; i++)
        if (course->contest->members[i]->wrong.status == STATUS_OK) {
            add_near(course, i, cell, &cell->high, -1);
            add_near(course, i, cell, &cell->low, 1);
            add_near(course, i, cell, &prime, 1);
        }
}

static bool lacks_a_member(const struct contest *contest, size_t size) {
    for (size_t i = 0; i < contest->member_count; i++)
        if (contest->members[i]->wrong.status == STATUS_OK &&
            contest->members[i]->times[size] == OUTCOME_UNKNOWN)
            return true;
    return false;
}

// A search gives nobody a winner's checks.
static bool confirm_cell(struct course *course, const struct size_box *cell) {
    const struct contest *contest = course->contest;
    size_t chosen = contest->size_count;
    for (size_t size = 0; size < contest->size_count; size++)
        if (size_box_holds(cell, &contest->sizes[size])) {
            if (contest->confirmed[size] == contest->member_count)
                return true;
            chosen = size;
        }
    return chosen == contest->size_count || visit_members(course->visitor, chosen);
}

static bool complete(struct course *course) {
    const struct contest *contest = course->contest;
    bool going = true;
    for (size_t i = 0; i < course->grid->cell_count; i++) {
        struct size_box cell = grid_cell(course->grid, i);
        add_for_members(course, &cell);
    }
    for (size_t size = contest->size_count; going && size--;)
        going = !lacks_a_member(contest, size) || visit_members(course->visitor, size);
    for (size_t i = 0; going && i < course->grid->cell_count; i++) {
        struct size_box cell = grid_cell(course->grid, i);
        going = confirm_cell(course, &cell);
    }
    return going;
}

static bool run(struct course *course) {
    struct contest *contest = course->contest;
    const struct ledger *ledger = course->visitor->first->ledger;
    contest->sizes[0] = size_largest(course->grid->axes);
    contest->searched[contest->size_count++] = true;
    if (!members_admit(contest, course->request,
                       contest_enter(contest, course->request->baseline,
                                     ledger->baseline->candidates[0].carveout),
                       course->error))
        return false;
    visit_record(contest, 0, ledger);
    bool going = search_corners(course) &&
                 members_nominate(contest, course->grid, course->request, course->error) &&
                 members_foresee(contest, course->grid, course->request, course->error);
    for (size_t i = 0; going && i < course->grid->cell_count; i++) {
        struct size_box cell = grid_cell(course->grid, i);
        going = add_awkward(course, &cell);
        add_rare(course, &cell);
    }
    for (size_t round = 0, members = 0; going && round < MAX_ROUNDS; round++) {
        going = members_nominate(contest, course->grid, course->request, course->error);
        if (members == contest->member_count)
            break;
        members = contest->member_count;
        going = going && complete(course);
    }
    return going;
}

bool course_run(struct visitor *visitor, const struct size_grid *grid) {
    struct course *course = must_calloc(1, sizeof *course);
    course->visitor = visitor;
    course->contest = visitor->contest;
    course->grid = grid;
    course->request = visitor->first->ledger->plan->request;
    course->error = visitor->first->error;
    course->limits = later_limits(visitor->first, grid->corner_count - (grid->corner_count > 1));
    bool done = run(course);
    free(course);
    return done;
}
