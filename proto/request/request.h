// A request, parsed and checked. Problem values and sm_count are folded in while parsing, so an
// expression depends on the parameters alone. A *combination* is one value for each parameter,
// held in a `configuration`: an int64_t array in the order of `parameters`.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/buffer.h"
#include "proto/bundle.h"
#include "proto/error.h"
#include "proto/expr/parameter.h"
#include "proto/hash.h"
#include "proto/request/sizes.h"
#include "proto/request/views.h"
#include "proto/scalar.h"

#define REQUEST_MAX_PARAMETERS 64
#define REQUEST_MAX_VALUES 65535 // of one parameter
#define REQUEST_MAX_BUFFERS 128
#define REQUEST_MAX_STEPS 16
#define REQUEST_MAX_SWAPS 8 // of one step
#define REQUEST_MAX_REPEAT 65535
#define REQUEST_MAX_ARGUMENTS 256
#define REQUEST_MAX_ARGUMENT_BYTES 32764 // from CUDA 12.1 on
#define REQUEST_BLOCK_STEP 32            // between the block sizes that are searched by default
#define REQUEST_BLOCK_LIMIT 1024
#define SNAPSHOT_ALIGNMENT 512 // of its size, and of the buffers in it
#define LAUNCH_MAX_GRID_YZ 65535
#define LAUNCH_PORTABLE_CLUSTER 8 // blocks; a kernel must be allowed more
#define LAUNCH_MAX_CLUSTER 16
#define CARVEOUT_DEFAULT (-1)

struct expr;

enum access {
    ACCESS_IN,
    ACCESS_OUT,
    ACCESS_INOUT,
};

enum fill_kind {
    FILL_CONSTANT,    // a
    FILL_UNIFORM,     // from a, up to but without b
    FILL_RAMP,        // a + b * index
    FILL_PERMUTATION, // each of 0 to count - 1 once
    FILL_FILE,
    FILL_SNAPSHOT, // the attached one, from byte a on
};

// `integer` for integer types (the bits of an unsigned one), `real` for the others.
union number {
    int64_t integer;
    double real;
};

struct fill {
    enum fill_kind kind;
    union number a, b;
    uint64_t seed;
    bool made_up; // the request gives none
    char *file;   // a FILE_DATA of exactly the buffer's size
};

struct check {
    bool enabled;
    bool unordered;
    bool sum;      // the elements are partial sums, and only their total counts
    bool measured; // floats, with no tolerance given; those below serve where none can be measured
    uint64_t first, count; // elements
    double rtol, atol;     // floats pass when |found - wanted| <= atol + rtol * |wanted|
    char *expected; // a FILE_DATA of the whole buffer, used instead of the baseline's; or NULL
};

// GPU memory: behind a pointer argument, behind a pointer in a struct, or a symbol. A vector type
// is its scalars. The size does not depend on the parameters.
struct request_buffer {
    char *name;
    enum scalar type;
    uint64_t count;
    enum access access;
    bool symbol;
    bool scratch; // never checked; its access is `inout` with a fill, and `out` without
    struct fill fill;
    struct check check;
    unsigned lanes;       // scalars in one element as the request wrote it: 4 for f32x4
    bool sized_by_device; // `count` depends on sm_count
    int64_t address;      // where it lay in a program, or 0
    bool holds_pointers;  // to such places, which are moved to where those buffers lie now
};

// The arguments lie one after another, each aligned, in a block of `argument_bytes`.
struct argument {
    char *name;
    char *type; // for messages: "f32", "f32*", "struct"
    uint32_t offset, size;
};

enum pointer_kind {
    POINTER_PLAIN,
    POINTER_TENSOR_MAP, // the address begins a struct tensor_map
    POINTER_TEXTURE,    // a handle stands in place of the address
};

// A place in that block that takes a buffer's address plus `buffer_offset` bytes.
struct pointer {
    uint32_t offset;
    uint32_t buffer;
    uint64_t buffer_offset;
    enum pointer_kind kind;
    uint32_t texture; // among the request's
};

// Pairs of buffers that trade places after each launch of a step, in this order. Of the buffers
// that swaps connect, one at most is checked.
struct swaps {
    uint32_t count;
    uint8_t pairs[REQUEST_MAX_SWAPS][2];
};

// One of the launches that make up a candidate.
struct request_step {
    struct argument *arguments;
    size_t argument_count, argument_bytes;
    size_t spare_arguments; // the last so many are for rebuilt kernels alone
    struct pointer *pointers;
    size_t pointer_count;
    bool cooperative;
    struct swaps swaps;
};

enum compiler_choice {
    COMPILER_AUTO,
    COMPILER_NVRTC,
    COMPILER_NVCC,
};

struct request {
    char *kernel; // the name as written, braces and all
    enum compiler_choice compiler;
    char *toolkit;  // a name or version, or NULL
    char **options; // for the compiler
    size_t option_count;
    char **include_dirs; // of use to the client only
    size_t include_dir_count;

    struct size_axes axes; // the problem's ranges. All else is for one size of them

    struct parameter *parameters;
    size_t parameter_count;
    int64_t *baseline;
    struct expr **constraints;
    size_t constraint_count;
    bool default_block; // nobody named the baseline's `block`: see request_lower_baseline()

    bool search_carveouts; // "auto"; otherwise exactly `carveouts`
    int *carveouts;
    size_t carveout_count;

    struct request_buffer *buffers;
    size_t buffer_count;
    struct texture textures[REQUEST_MAX_TEXTURES];
    size_t texture_count;
    struct request_step steps[REQUEST_MAX_STEPS];
    size_t step_count;
    bool has_steps; // it lists them; otherwise there is one

    bool verify; // false only when the request turns the check off
    bool repeatable;
    bool cold_cache;
    int64_t timeout_ms, stack_bytes, heap_bytes; // 0 when not given

    char **kernel_files; // each FILE_KERNEL that a variant can name, once
    size_t kernel_file_count;
    bool uses_sm_count;
    char **notes; // what was assumed or ignored, for the user
    size_t note_count;

    struct request_rules *rules; // the expressions behind the functions below
};

// Values as the expressions give them, which may be out of any GPU's range.
struct launch {
    int64_t block[3], grid[3], shared;
    int64_t cluster[3]; // in blocks; zeros for a launch that names none
    int64_t repeat;     // launches in a row
};

// A launch's expressions, which are NULL where not given.
struct launch_rule {
    struct expr *block[3], *grid[3], *cluster[3], *shared, *repeat;
};

// What decides a binary. Combinations with equal variants share one.
struct variant {
    const char *file; // a FILE_KERNEL; belongs to the request
    char *name;       // with the braces replaced
    char **defines;   // "NAME=VALUE", sorted by name
    size_t define_count;
    int64_t max_registers; // 0 for no cap
    const char *ptx;       // borrowed; if it is there, it is assembled in place of all the above
    // Other instances of the template, to compile in the same unit. They leave its hash alone.
    char **siblings;
    size_t sibling_count;
};

// Combinations of parameters' values, up to SIZE_MAX, whatever the constraints.
struct variant_bounds {
    size_t all;       // of those that shape a variant
    size_t instances; // of those that shape nothing but its name
};

// An `sm_count` of 0 means unknown, which is an error only for a request that uses it. A range of
// sizes has its largest.
struct request *request_parse(const json_t *json, int sm_count, struct error *error);
// For another size. Parameters and variants are the same at all.
struct request *request_parse_at(const json_t *json, int sm_count, const struct size *size,
                                 struct error *error);
// For a client that does not know the GPU. A typical sm_count stands in, so where the request
// `uses_sm_count`, only its names, types and files are to be relied on.
struct request *request_preview(const json_t *json, struct error *error);
// For space_create() and space_count() alone. It checks what is there, but needs only `parameters`,
// and sm_count only where they or the constraints use it. `baseline` is NULL without a valid one.
struct request *request_parse_space(const json_t *json, int sm_count, struct error *error);
void request_destroy(struct request *request);
// Replaces `"defaults": true` by what it stands for. Not for one with `kernel.images` or `steps`.
bool request_spell_out(json_t *json, struct error *error);
// That each file is there, with the size that its buffer needs.
bool request_check_files(const struct request *request, const struct bundle *bundle,
                         struct error *error);

// That a snapshot of so many bytes, or 0 for none, holds each buffer that it is to fill.
bool request_check_snapshot(const struct request *request, uint64_t bytes, struct error *error);

// Whether every constraint holds.
bool request_allows(const struct request *request, const int64_t *configuration);
bool request_launch(const struct request *request, size_t step, const int64_t *configuration,
                    struct launch *launch, struct error *error);
// Whether all but its shared memory keeps the limits that all GPUs share. The message quotes the
// expressions of that step of `request`, unless that is NULL.
bool launch_check_shape(const struct request *request, size_t step, const struct launch *launch,
                        struct error *error);
bool launch_check_cluster(const int64_t cluster[3], const int64_t grid[3], struct error *error);
// The shape, and the shared memory too. Each value then fits an int.
bool launch_is_possible(const struct launch *launch, struct error *error);
int64_t launch_threads(const struct launch *launch); // in a block
int64_t launch_blocks(const struct launch *launch);  // of one that is possible
// "256", or "16x16x1 (256 threads)".
struct block_name {
    char text[96];
} launch_block_name(const struct launch *launch);
// For a job whose baseline cannot launch: about halves the `block` in `baseline`. False, with no
// change, unless the request has a `default_block` and a smaller one runs the same code. The job
// goes on from the lowered baseline, which is also the one that its key holds.
bool request_lower_baseline(const struct request *request, int64_t *baseline);
// The expression as written, for messages. NULL where the request gives none, or several.
const char *request_block_text(const struct request *request, size_t step, int axis);
const char *request_grid_text(const struct request *request, size_t step, int axis);
// Writes the step's `argument_bytes` bytes, with zeros for pointers and padding.
bool request_arguments(const struct request *request, size_t step, const int64_t *configuration,
                       uint8_t *block, struct error *error);
// The steps' variants differ only in file and name.
bool request_variant(const struct request *request, size_t step, const int64_t *configuration,
                     struct variant *variant, struct error *error);
// Whether the parameter has any say in request_variant().
bool request_shapes_variant(const struct request *request, size_t parameter);
struct variant_bounds request_variant_bounds(const struct request *request);
struct hash variant_hash(const struct variant *variant);
void variant_clear(struct variant *variant);

// The meaning of the request and its data files, whatever the spelling and the order of keys. It
// leaves out the kernel's files, all paths, and options that cannot change code (-lineinfo, -I).
// `shape` also leaves out the problem's values and the data, so it is equal across sizes.
struct hash request_meaning(const struct request *request, const struct bundle *bundle);
struct hash request_shape(const struct request *request);
// The folder of headers that a compiler's option ends with: in -Ifoo, or after a lone -I as
// `before`, which may be NULL. It is "" for that lone -I, and NULL for any other option.
const char *request_option_folder(const char *before, const char *option);

json_t *request_problem_json(const struct request *request);
// The start of a size table's JSON (size_table.h): its axes, with no winner and no range.
json_t *request_table_json(const struct request *request);
// A winner of such a table: the combination's constraints and launches, as they follow the size.
json_t *request_winner_json(const struct request *request, const int64_t *configuration,
                            int carveout);
// {"block": 96}, and back. Reading fails for a missing name or a value that is not in its range.
json_t *configuration_to_json(const struct request *request, const int64_t *configuration);
bool configuration_from_json(const struct request *request, const json_t *json,
                             int64_t *configuration, struct error *error);
// Appends "bx=16 by=8".
void configuration_format(const struct request *request, const int64_t *configuration,
                          struct buffer *text);

const char *scalar_name(enum scalar type);
