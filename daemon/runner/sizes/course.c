#include "daemon/runner/sizes/course.h"

#include <math.h>
#include <stdlib.h>

#include "core/alloc.h"
#include "daemon/runner/sizes/members.h"

#define LEAST_BUDGET 32 // combinations, at each further size
#define LATER_SHARE 2   // all further searches together try so many times the first one's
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
    const struct contest *contest = course->contest;
    // A baseline that cannot launch is an error, which its visit reports.
    return member ? contest_waves(contest, contest->members[member], size)
                  : size_winner_allows(contest->members[0]->rule.winners, size);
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

// Moves `size` along one axis, from `start`, to the first that the member allows. False, and no
// change, if there is none in the cell.
static bool scan(const struct course *course, size_t member, const struct size_box *cell,
                 size_t axis, int64_t start, int direction, struct size *size) {
    struct size tried = *size;
    int64_t *value = &tried.values[axis];
    *value = start;
    for (int n = 0;
         n < MAX_SCAN && *value >= cell->low.values[axis] && *value <= cell->high.values[axis];
         n++, *value += direction * course->grid->axes->items[axis].step)
        if (allows(course, member, &tried)) {
            *size = tried;
            return true;
        }
    return false;
}

// The size in the cell that a member allows, and that is nearest to `wanted` from below or from
// above. False if it finds none.
static bool allowed_near(const struct course *course, size_t member, const struct size_box *cell,
                         const struct size *wanted, int direction, struct size *found) {
    const struct size *anchor = &course->contest->sizes[course->contest->members[member]->anchor];
    size_t axes = course->grid->axes->count;
    *found = *wanted;
    if (allows(course, member, wanted))
        return true;
    // One axis at a time, and twice, for constraints that tie axes together.
    *found = *anchor;
    for (size_t turn = 0; turn < 2 * axes; turn++)
        scan(course, member, cell, turn % axes, wanted->values[turn % axes], direction, found);
    bool inside = size_box_holds(cell, found) && allows(course, member, found);
    if (inside && memcmp(found, anchor, sizeof *found) != 0)
        return true;
    // An equation leaves no axis free to move alone. So one follows the others.
    for (size_t i = 0; axes > 1 && i < axes; i++) {
        struct size tied = *wanted;
        if (scan(course, member, cell, i, cell->low.values[i], 1, &tied)) {
            *found = tied;
            return true;
        }
    }
    return inside;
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

// Others may be wrong where a member was, and a search there finds them all at once.
static bool search_where_fallen(struct course *course) {
    const struct contest *contest = course->contest;
    for (size_t i = 0; i < contest->member_count; i++) {
        const struct contender *member = contest->members[i];
        if (member->wrong.status != STATUS_OK && !contest->searched[member->wrong_at] &&
            !visit_search(course->visitor, member->wrong_at, course->limits))
            return false;
    }
    return true;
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
    for (size_t members = 0; going;) {
        going = members_nominate(contest, course->grid, course->request, course->error);
        if (members == contest->member_count)
            break;
        members = contest->member_count;
        going = going && complete(course) && search_where_fallen(course);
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
