// A C header with the winners and a lookup, for programs that ship without a daemon.
#include "client/tunectl/exchange/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/tunectl/output.h"
#include "client/tunectl/terminal.h"
#include "core/alloc.h"
#include "proto/expr/expr.h"
#include "proto/expr/spelling.h"

static const char top[] =
    "/* Tuned launch configurations, written by `tunectl export`. C99 and C++. */\n"
    "#ifndef @_WINNERS_H\n"
    "#define @_WINNERS_H\n"
    "\n"
    "#include <limits.h>\n"
    "#include <math.h>\n"
    "#include <stddef.h>\n"
    "#include <string.h>\n"
    "\n"
    "#if defined(__cplusplus) && __cplusplus >= 201103L\n"
    "#define @_CXX11\n"
    "#endif\n"
    "\n"
    "struct @_step {\n"
    "    unsigned block[3], grid[3];\n"
    "    unsigned cluster[3]; /* in blocks, or zeros */\n"
    "    unsigned shared;     /* dynamic shared memory, in bytes */\n"
    "    unsigned repeat;     /* how often in a row to launch it */\n"
    "    int carveout, cooperative;\n"
    "};\n"
    "\n"
    "struct @_value {\n"
    "    const char *name;\n"
    "    long long integer;\n"
    "    const char *text; /* NULL unless the parameter's values are texts */\n"
    "};\n"
    "\n"
    "struct @_winner {\n"
    "    const char *id, *kernel, *device, *arch;\n"
    "    int sm_count;\n"
    "    const char *problem; /* \"m=64 n=128\": sorted by name */\n"
    "    unsigned block[3], grid[3];\n"
    "    unsigned shared; /* dynamic shared memory, in bytes */\n"
    "    int carveout;    /* percent, or -1 for the driver's default */\n"
    "    double time_us;\n"
    "    int verified; /* 0: its output was not checked */\n"
    "    int variant;  /* 1: its code was compiled, or chosen, for it */\n"
    "    const struct @_value *parameters; /* up to a NULL name */\n"
    "    const struct @_step *steps;       /* for @_launch() */\n"
    "    unsigned step_count;\n"
    "};\n"
    "\n";

static const char bottom[] =
    "    {NULL, NULL, NULL, NULL, 0, NULL, {0, 0, 0}, {0, 0, 0}, 0, -1, 0, 0, 0, NULL, NULL, 0},\n"
    "};\n"
    "\n"
    "/* The winner for exactly this kernel, GPU and problem, or NULL: then use your baseline. */\n"
    "static inline const struct @_winner *\n"
    "@_find(const char *kernel, const char *device, int sm_count, const char *problem) {\n"
    "    const struct @_winner *row;\n"
    "    for (row = @_winners; row->kernel; row++)\n"
    "        if (row->sm_count == sm_count && strcmp(row->kernel, kernel) == 0 &&\n"
    "            strcmp(row->device, device) == 0 && strcmp(row->problem, problem) == 0)\n"
    "            return row;\n"
    "    return NULL;\n"
    "}\n"
    "\n"
    "/* An integer parameter of a winner, which may be NULL, or else `fallback`. */\n"
    "static inline long long\n"
    "@_parameter(const struct @_winner *winner, const char *name, long long fallback) {\n"
    "    const struct @_value *value;\n"
    "    for (value = winner ? winner->parameters : NULL; value && value->name; value++)\n"
    "        if (!value->text && strcmp(value->name, name) == 0)\n"
    "            return value->integer;\n"
    "    return fallback;\n"
    "}\n"
    "\n"
    "#endif\n";

void header_write(const struct document *document, const char *text) {
    for (; *text; text++)
        if (*text == '@')
            fputs(document->prefix, document->file);
        else
            fputc(*text, document->file);
}

// Octal escapes have a fixed length. A question mark could begin a trigraph.
static void append_string(struct buffer *out, const char *text, const char *after) {
    buffer_printf(out, "\"");
    for (const unsigned char *next = (const unsigned char *)text; next && *next; next++)
        if (*next < ' ' || *next > '~' || strchr("\"\\?", *next))
            buffer_printf(out, "\\%03o", *next);
        else
            buffer_append(out, next, 1);
    buffer_printf(out, "\"%s", after);
}

static bool begin(struct document *document, struct error *error) {
    const char *prefix = document->prefix;
    if (*prefix == '_' || !spelling_is_identifier(prefix))
        return failure(error, ERROR_INPUT,
                       "--prefix must be a letter and then letters, digits or _, not '%s'", prefix);
    header_write(document, top);
    header_write(document, EXPR_C_FUNCTIONS);
    header_write(document, HEADER_LAUNCHING);
    return true;
}

static void write_values(const struct document *document, size_t number, json_t *parameters) {
    struct buffer out = {0};
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value) {
        long long integer = json_integer_value(value);
        buffer_printf(&out, "{");
        append_string(&out, name, ", ");
        // The least integer has no literal of its own.
        if (integer == INT64_MIN)
            buffer_printf(&out, "%lldLL - 1, ", integer + 1);
        else
            buffer_printf(&out, "%lld, ", integer);
        if (json_is_string(value))
            append_string(&out, json_string_value(value), "}, ");
        else
            buffer_printf(&out, "NULL}, ");
    }
    fprintf(document->file, "static const struct %s_value %s_values_%zu[] = {%s{NULL, 0, NULL}};\n",
            document->prefix, document->prefix, number, buffer_text(&out));
    buffer_clear(&out);
}

static void append_triple(struct buffer *out, const int64_t *values) {
    buffer_printf(out, "{%u, %u, %u}, ", (unsigned)values[0], (unsigned)values[1],
                  (unsigned)values[2]);
}

// Names depend on all results, so each waits for the end.
static void take_result(struct document *document, const struct result *result) {
    struct result summary = *result;
    summary.candidates = NULL;
    document->columns = document->columns ? document->columns : must(json_array());
    json_array_append_new(document->columns, must(result_to_json(&summary)));
}

// The lookup takes the first that fits, so of several results for one kernel, GPU and problem, a
// pinned, current, sound and new one comes first.
static int compare_results(const void *a, const void *b) {
    const struct result *x = a, *y = b;
    const int differences[] = {
        y->pinned - x->pinned,
        x->stale - y->stale,
        y->verified - x->verified,
        (x->guessed != NULL) - (y->guessed != NULL),
        x->outdated - y->outdated,
        x->disturbed - y->disturbed,
        (x->search.effort == EFFORT_PARTIAL) - (y->search.effort == EFFORT_PARTIAL),
        (x->created < y->created) - (x->created > y->created),
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i])
            return differences[i];
    return strcmp(x->id ? x->id : "", y->id ? y->id : "");
}

// A program that launches by name sees no marks, so the one who exports must.
static void warn_if_doubtful(const struct document *document, const struct result *result,
                             const char *name) {
    if (result->verified && !result->guessed && !result->outdated)
        return;
    char *marks = format_marks(result);
    fprintf(document->file, "/* %s_%s is marked: %s. */\n", document->prefix, name, marks);
    print_text(stderr, STYLE_WARNING, "warning: %s_%s is marked: %s. See: tunectl show %s\n",
               document->prefix, name, marks, result->id ? result->id : "ID");
    free(marks);
}

static void append_row(const struct document *document, const struct result *result, size_t number,
                       const char *name, struct buffer *row) {
    const struct candidate *best = &result->best;
    struct error cause;
    size_t steps = header_write_named(document, result, name, &cause);
    if (!steps) {
        print_text(stderr, STYLE_WARNING, "warning: %s is left out, since it cannot launch: %s\n",
                   result->id ? result->id : name, cause.message);
        return;
    }
    warn_if_doubtful(document, result, name);
    char *problem = format_problem(result->problem);
    write_values(document, number, best->parameters);
    if (format_compiler(result))
        buffer_printf(row, "    /* %s */\n", format_compiler(result));
    buffer_printf(row, "    {");
    append_string(row, result->id, ", ");
    append_string(row, result->kernel, ", ");
    append_string(row, result->device.name, ", ");
    append_string(row, result->device.arch, ", ");
    buffer_printf(row, "%d, ", result->device.sm_count);
    append_string(row, problem, ",\n     ");
    append_triple(row, best->block);
    append_triple(row, best->grid);
    buffer_printf(row, "%u, %d, %.6e, %d, %d, %s_values_%zu, ", (unsigned)best->shared,
                  best->carveout, best->time_us, result->verified, result->has_image,
                  document->prefix, number);
    buffer_printf(row, "%s_%s_steps, %zu},\n", document->prefix, name, steps);
    free(problem);
}

static bool end(struct document *document, struct error *error) {
    size_t count = 0, taken = json_array_size(document->columns);
    struct result *results = must_calloc(taken, sizeof *results);
    while (count < taken &&
           result_from_json(&results[count], json_array_get(document->columns, count), error))
        count++;
    qsort(results, count, sizeof *results, compare_results);
    struct words names = header_names(results, count);
    struct buffer rows = {0};
    for (size_t i = 0; i < count; i++) {
        append_row(document, &results[i], i, names.items[i], &rows);
        result_clear(&results[i]);
    }
    header_write(document, "\nstatic const struct @_winner @_winners[] = {\n");
    fputs(buffer_text(&rows), document->file);
    header_write(document, bottom);
    buffer_clear(&rows);
    words_clear(&names);
    free(results);
    return count == taken;
}

const struct writer header_writer = {.begin = begin, .result = take_result, .end = end};
