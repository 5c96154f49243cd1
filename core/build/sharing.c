#include "core/build/sharing.h"

#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/alloc.h"
#include "core/build/blame.h"
#include "core/build/outbox.h"
#include "core/build/pace.h"
#include "core/build/record.h"
#include "core/image/image.h"
#include "core/image/name.h"
#include "core/words.h"
#include "proto/clock.h"

#define MIN_INSTANCES 4
#define MAX_UNIT_FAILURES 2        // a variant that has been in so many goes alone
#define MAX_IMAGE_BYTES (16 << 20) // each instance keeps a copy
// A job's first variants come in a burst. Units are formed once it has paused for this long.
#define LINGER_NS 20000000

enum family_state {
    FAMILY_NEW,
    FAMILY_WITNESS_BUILDING,
    FAMILY_WITNESS_BUILT,
    FAMILY_TRUSTED,
    FAMILY_UNFAITHFUL,
};

struct family {
    struct hash hash;
    enum family_state state;
    const struct member *witness;
    struct buffer image; // the witness's own
    bool failed;         // a unit did, for no one instance's fault
};

struct member {
    size_t id;
    struct variant variant;
    json_t *json; // the variant borrows from it
    struct family *family;
    bool queued, alone;
    int failures;
};

struct unit {
    struct member *members[SHARE_MAX];
    size_t count;
    const struct member *witness; // it comes after the members, if it is there
    double started;
    bool held; // its build waits for the witness's
    struct build build;
};

struct sharing_builder {
    struct builder builder;
    struct builder *inner;
    struct outbox outbox;
    int timer; // runs while it lingers
    struct member **members;
    struct family **families;
    struct unit *units; // the inner builder's ids are indices into these
    size_t member_count, family_count, unit_count;
    size_t queued, running;
    struct pace pace;
};

bool sharing_suits(const struct request *request) {
    struct variant_bounds bounds = request_variant_bounds(request);
    return bounds.all > BUILD_FEW_VARIANTS && bounds.instances >= MIN_INSTANCES;
}

bool sharing_takes_one_round(const struct request *request, size_t parallelism) {
    struct variant_bounds bounds = request_variant_bounds(request);
    return sharing_suits(request) && bounds.all == bounds.instances &&
           bounds.all <= parallelism * SHARE_MAX;
}

static struct family *family_of(struct sharing_builder *sharing, struct variant variant) {
    variant.name = NULL;
    struct hash hash = variant_hash(&variant);
    for (size_t i = 0; i < sharing->family_count; i++)
        if (hash_equal(sharing->families[i]->hash, hash))
            return sharing->families[i];
    struct family *family = must_calloc(1, sizeof *family);
    family->hash = hash;
    sharing->families = must_grow(sharing->families, sharing->family_count, sizeof(void *));
    return sharing->families[sharing->family_count++] = family;
}

static bool goes_apart(const struct family *family) {
    return family->state == FAMILY_UNFAITHFUL ||
           (family->failed && family->state != FAMILY_TRUSTED);
}

static bool is_instance(const char *name) {
    bool is_template;
    free(name_expression(name, false, &is_template));
    return is_template && strncmp(name, "_Z", 2) != 0;
}

static void start(struct sharing_builder *sharing, struct unit unit) {
    char *siblings[SHARE_MAX];
    struct variant variant = unit.members[0]->variant;
    variant.siblings = siblings;
    variant.sibling_count = 0;
    for (size_t i = 0; i < unit.count; i++) {
        unit.members[i]->queued = false;
        if (i)
            siblings[variant.sibling_count++] = unit.members[i]->variant.name;
    }
    if (unit.witness)
        siblings[variant.sibling_count++] = unit.witness->variant.name;
    unit.started = clock_now();
    sharing->queued -= unit.count;
    sharing->running++;
    sharing->units = must_grow(sharing->units, sharing->unit_count, sizeof unit);
    sharing->units[sharing->unit_count] = unit;
    sharing->inner->submit(sharing->inner, sharing->unit_count++, &variant);
}

static bool lingers(const struct sharing_builder *sharing) {
    struct itimerspec left = {0};
    timerfd_gettime(sharing->timer, &left);
    return left.it_value.tv_nsec;
}

// The unit for the member at `first`, which is the oldest in the queue. The queue is spread evenly
// over the free cores. False if it is too early to tell.
static bool form_unit(struct sharing_builder *sharing, size_t first, struct unit *unit) {
    struct member *member = sharing->members[first];
    struct family *family = member->family;
    *unit = (struct unit){{member}, 1};
    if (member->alone || goes_apart(family))
        return true;
    if (family->state == FAMILY_NEW) {
        family->state = FAMILY_WITNESS_BUILDING;
        family->witness = member;
        return true;
    }
    if (lingers(sharing))
        return false;
    size_t free_cores = sharing->builder.parallelism - sharing->running;
    size_t even = (sharing->queued + free_cores - 1) / free_cores;
    size_t most = sharing->builder.share ? sharing->builder.share : SHARE_MAX;
    for (size_t i = first + 1; i < sharing->member_count; i++) {
        struct member *other = sharing->members[i];
        if (unit->count < even && unit->count < most && other->queued && !other->alone &&
            other->family == family)
            unit->members[unit->count++] = other;
    }
    if (unit->count > 1 && family->state != FAMILY_TRUSTED)
        unit->witness = family->witness;
    return true;
}

static void start_queued(struct sharing_builder *sharing) {
    struct unit unit;
    for (size_t i = 0; sharing->queued && sharing->running < sharing->builder.parallelism; i++) {
        if (!sharing->members[i]->queued)
            continue;
        if (!form_unit(sharing, i, &unit))
            return;
        start(sharing, unit);
    }
}

static void enqueue(struct sharing_builder *sharing, struct member *member) {
    member->queued = true;
    sharing->queued++;
}

static void submit(struct builder *builder, size_t id, const struct variant *variant) {
    struct sharing_builder *sharing = (struct sharing_builder *)builder;
    struct member *member = must_calloc(1, sizeof *member);
    *member = (struct member){.json = variant_to_json(variant, id),
                              .family = family_of(sharing, *variant),
                              .alone = !is_instance(variant->name)};
    variant_from_json(&member->variant, &member->id, member->json);
    sharing->members = must_grow(sharing->members, sharing->member_count, sizeof(void *));
    enqueue(sharing, sharing->members[sharing->member_count++] = member);
    if (!builder->share)
        timerfd_settime(sharing->timer, 0, &(struct itimerspec){.it_value.tv_nsec = LINGER_NS},
                        NULL);
    start_queued(sharing);
}

static void enqueue_all(struct sharing_builder *sharing, const struct unit *unit) {
    for (size_t i = 0; i < unit->count; i++)
        enqueue(sharing, unit->members[i]);
}

static void take_failure(struct sharing_builder *sharing, const struct unit *unit) {
    const char *log = buffer_text(&unit->build.log);
    bool explained = unit->witness && log_blames_instance(log, unit->witness->variant.name);
    for (size_t i = 0; i < unit->count; i++) {
        struct member *member = unit->members[i];
        bool blamed = log_blames_instance(log, member->variant.name);
        member->alone = blamed || ++member->failures == MAX_UNIT_FAILURES;
        explained = explained || blamed;
    }
    for (size_t i = 0; !explained && i < unit->count; i++)
        unit->members[i]->alone = unit->members[i]->family->failed = true;
    enqueue_all(sharing, unit);
}

static bool is_faithful(const struct unit *unit, const struct words *symbols) {
    const struct buffer *alone = &unit->members[0]->family->image, *shared = &unit->build.image;
    return shared->size <= MAX_IMAGE_BYTES && symbols->count == unit->count + !!unit->witness &&
           (!unit->witness || image_same_kernel(alone->data, alone->size, shared->data,
                                                shared->size, symbols->items[unit->count]));
}

static void take_success(struct sharing_builder *sharing, const struct unit *unit) {
    struct family *family = unit->members[0]->family;
    struct words symbols = {0};
    char *rest = unit->build.symbol.data;
    for (const char *symbol; (symbol = strsep(&rest, "\n"));)
        words_add(&symbols, "%s", symbol);
    bool witnessed = !unit->witness || unit->witness == family->witness;
    bool judged = witnessed && family->state != FAMILY_UNFAITHFUL;
    bool usable = judged && symbols.items && is_faithful(unit, &symbols);
    if (judged)
        family->state = usable ? FAMILY_TRUSTED : FAMILY_UNFAITHFUL;
    for (size_t i = 0; usable && i < unit->count; i++) {
        struct build build = {unit->members[i]->id, .ok = true};
        buffer_append(&build.image, unit->build.image.data, unit->build.image.size);
        buffer_printf(&build.symbol, "%s", symbols.items[i]);
        outbox_put(&sharing->outbox, build);
    }
    if (!usable)
        enqueue_all(sharing, unit);
    words_clear(&symbols);
}

static void take_shared(struct sharing_builder *sharing, struct unit *unit) {
    const struct family *family = unit->members[0]->family;
    unit->held = unit->build.ok && family->state == FAMILY_WITNESS_BUILDING;
    if (unit->held)
        return;
    (unit->build.ok ? take_success : take_failure)(sharing, unit);
    build_clear(&unit->build);
}

static void take_lone(struct sharing_builder *sharing, struct member *member, struct build build) {
    struct family *family = member->family;
    if (family->witness == member) {
        buffer_append(&family->image, build.image.data, build.ok ? build.image.size : 0);
        family->witness = build.ok ? member : NULL;
        family->state = build.ok ? FAMILY_WITNESS_BUILT : FAMILY_NEW;
        for (size_t i = 0; i < sharing->unit_count; i++)
            if (sharing->units[i].held)
                take_shared(sharing, &sharing->units[i]);
    }
    build.id = member->id;
    outbox_put(&sharing->outbox, build);
}

static bool all_apart(const struct sharing_builder *sharing) {
    for (size_t i = 0; i < sharing->family_count; i++)
        if (!goes_apart(sharing->families[i]))
            return false;
    return true;
}

static void take_unit(struct sharing_builder *sharing, struct build build) {
    struct unit *unit = &sharing->units[build.id];
    sharing->running--;
    if (build.ok)
        pace_note(&sharing->pace, unit->count + !!unit->witness, clock_now() - unit->started);
    if (unit->count == 1) {
        take_lone(sharing, unit->members[0], build);
    } else {
        unit->build = build;
        take_shared(sharing, unit);
    }
    sharing->builder.share = all_apart(sharing) ? 1 : pace_share(&sharing->pace, SHARE_MAX);
}

static bool collect(struct builder *builder, struct build *build) {
    struct sharing_builder *sharing = (struct sharing_builder *)builder;
    uint64_t expirations;
    while (read(sharing->timer, &expirations, sizeof expirations) > 0)
        continue;
    for (struct build done; sharing->inner->collect(sharing->inner, &done);)
        take_unit(sharing, done);
    start_queued(sharing);
    return outbox_take(&sharing->outbox, build);
}

static void destroy(struct builder *builder) {
    struct sharing_builder *sharing = (struct sharing_builder *)builder;
    sharing->inner->destroy(sharing->inner);
    for (size_t i = 0; i < sharing->unit_count; i++)
        build_clear(&sharing->units[i].build);
    for (size_t i = 0; i < sharing->member_count; i++) {
        variant_clear(&sharing->members[i]->variant);
        json_decref(sharing->members[i]->json);
        free(sharing->members[i]);
    }
    for (size_t i = 0; i < sharing->family_count; i++) {
        buffer_clear(&sharing->families[i]->image);
        free(sharing->families[i]);
    }
    free(sharing->units);
    free(sharing->members);
    free(sharing->families);
    outbox_close(&sharing->outbox);
    close(sharing->timer);
    free(sharing);
}

struct builder *sharing_builder_create(struct builder *inner) {
    struct outbox outbox;
    struct error ignored;
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer < 0)
        return inner;
    if (!outbox_open(&outbox, &ignored)) {
        close(timer);
        return inner;
    }
    outbox_watch(&outbox, inner->fd);
    outbox_watch(&outbox, timer);
    struct sharing_builder *sharing = must_calloc(1, sizeof *sharing);
    *sharing = (struct sharing_builder){
        {inner->parallelism, outbox.fd, submit, collect, destroy}, inner, outbox, timer};
    return &sharing->builder;
}
