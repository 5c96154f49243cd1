#include "client/tunectl/explain/draft_launch.h"

#include "core/image/occupancy.h"
#include "proto/request/request.h"

static const char *const block_names[] = {"bx", "by", "bz"};

static json_t *member(const struct draft *draft, const char *name) {
    return json_object_get(draft->request, name);
}

// A kernel may fix a block of several dimensions. `block` then counts its threads.
static void fix_block(struct draft *draft, const int fixed[3], int threads) {
    json_object_set_new(member(draft, "parameters"), "block", json_pack("[i]", threads));
    if (fixed[0] != threads)
        json_object_set_new(member(draft, "launch"), "block",
                            json_pack("[iii]", fixed[0], fixed[1], fixed[2]));
}

static void vary_flat_block(struct draft *draft, int most) {
    int top = most / WARP_THREADS * WARP_THREADS;
    json_object_set_new(
        member(draft, "parameters"), "block",
        top ? json_pack("{si si si}", "from", WARP_THREADS, "to", top, "step", WARP_THREADS)
            : json_pack("[i]", most));
}

// Returns the expression for the block's threads.
static const char *vary_block(struct draft *draft, int rank, int most) {
    static const int largest[] = {256, 32, 16};
    int usual[3] = {rank == 2 ? 16 : 8, rank == 2 ? 16 : 8, rank == 2 ? 1 : 4};
    for (int axis = rank - 1; usual[0] * usual[1] * usual[2] > most;
         axis = (axis + rank - 1) % rank)
        usual[axis] = (usual[axis] + 1) / 2;
    json_t *block = must(json_array()), *baseline = must(json_object());
    for (int axis = 0; axis < rank; axis++) {
        json_object_set_new(member(draft, "parameters"), block_names[axis],
                            json_pack("{si si si}", "from", axis || usual[0] < 4 ? 1 : 4, "to",
                                      largest[axis], "factor", 2));
        json_array_append_new(block, json_string(block_names[axis]));
        json_object_set_new(baseline, block_names[axis], json_integer(usual[axis]));
    }
    const char *threads = rank == 2 ? "bx * by" : "bx * by * bz";
    json_array_append_new(
        member(draft, "constraints"),
        json_sprintf("%d <= %s <= %d", most < WARP_THREADS ? 1 : WARP_THREADS, threads, most));
    json_object_set_new(member(draft, "launch"), "block", block);
    json_object_set_new(draft->request, "baseline", baseline);
    return threads;
}

static void guess_block(struct draft *draft, int rank) {
    static const char *const reasons[] = {
        "one dimension, since the kernel reads neither threadIdx.y nor threadIdx.z",
        "two dimensions, since the kernel reads threadIdx.y",
        "three dimensions, since the kernel reads threadIdx.z"};
    const struct axis_usage *axes = draft->usage->axes;
    if (!draft->usage->known)
        draft_guess(draft, "launch.block",
                    "one dimension: without PTX, the file does not tell whether the kernel reads "
                    "threadIdx.y");
    else
        draft_guess(draft, "launch.block", "%s%s", reasons[rank - 1],
                    axes[0].global && axes[1].global && axes[2].global
                        ? ""
                        : ". It uses its place in the block, so it may need one certain shape");
    draft_guess(draft, "baseline",
                "a usual block. Give the one in use today: its output is the "
                "reference");
}

// `block` is the launch's, with a text or a number for each of its axes.
static json_t *blocks_to_cover(const char *extent, const json_t *block, size_t axis) {
    const json_t *size = json_array_get(block, axis);
    return !size ? json_string(extent)
           : json_is_string(size)
               ? json_sprintf("ceil_div(%s, %s)", extent, json_string_value(size))
               : json_sprintf("ceil_div(%s, %lld)", extent, json_integer_value(size));
}

static void guess_grid(struct draft *draft, const char *threads) {
    const struct axis_usage *axes = draft->usage->axes;
    const json_t *block = json_object_get(member(draft, "launch"), "block");
    size_t rank = axes[2].block ? 3 : axes[1].block ? 2 : 1;
    json_t *grid = must(json_array());
    const char *why = "a thread for each element";
    if (rank > 1) {
        for (size_t axis = 0; axis < rank; axis++)
            json_array_append_new(grid, !axes[axis].block ? json_integer(1)
                                        : !axes[axis].thread
                                            ? json_string(draft->sides[axis])
                                            : blocks_to_cover(draft->sides[axis], block, axis));
        why = rank == 2 ? "it covers nx by ny, since the kernel reads blockIdx.y"
                        : "it covers nx by ny by nz, since the kernel reads blockIdx.z";
    } else if (!axes[0].block) {
        json_array_append_new(grid, json_integer(1));
        why = "one block, since the kernel does not read blockIdx";
    } else if (draft->rank > 1 && !axes[0].global) {
        json_array_append_new(grid, blocks_to_cover(draft->sides[1], block, 1));
        why = "it covers the rows, since the kernel uses blockIdx.x apart from threadIdx.x";
    } else {
        json_array_append_new(grid, json_sprintf("ceil_div(%s, %s)", draft->elements, threads));
        if (!axes[0].global)
            why = "a thread for each element, but the kernel uses blockIdx.x apart from "
                  "threadIdx.x, so a block may do more or less";
    }
    json_object_set_new(member(draft, "launch"), "grid", grid);
    draft_guess(draft, "launch.grid", "%s", why);
}

void draft_launch(struct draft *draft, const struct kernel_facts *facts) {
    const struct axis_usage *axes = draft->usage->axes;
    int most = facts_max_threads(facts), rank = axes[2].thread ? 3 : axes[1].thread ? 2 : 1;
    const char *threads = "block";
    json_object_update_new(draft->request,
                           must(json_pack("{s{} s[] s{s[s]} s[] sb}", "parameters", "constraints",
                                          "launch", "block", threads, "args", "defaults", true)));
    if (facts->required_block[0])
        fix_block(draft, facts->required_block, most);
    else if (rank == 1)
        vary_flat_block(draft, most);
    else
        threads = vary_block(draft, rank, most);
    if (!facts->required_block[0])
        guess_block(draft, rank);
    guess_grid(draft, threads);
    if (draft->usage->dynamic_shared) {
        json_object_set_new(member(draft, "launch"), "shared", json_sprintf("%s * 8", threads));
        draft_guess(draft, "launch.shared",
                    "8 bytes a thread, since the kernel declares extern __shared__ memory");
    }
    if (draft->usage->grid_sync)
        draft_guess(draft, "launch.cooperative",
                    "left out, but the kernel synchronises its grid: give true, and a grid that "
                    "the GPU holds at once, such as sm_count");
    struct error error;
    must(request_spell_out(draft->request, &error) ? draft->request : NULL);
}
