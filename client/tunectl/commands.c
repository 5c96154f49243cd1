#include "client/tunectl/commands.h"

#include <stdio.h>
#include <string.h>

#include "client/tunectl/terminal.h"
#include "core/alloc.h"
#include "core/load/load.h"
#include "proto/expr/spelling.h"

#define KERNEL_FILE_USAGE                                                                          \
    "For CUDA source:\n"                                                                           \
    "  -I FOLDER             look for headers there too\n"                                         \
    "  -D NAME[=TEXT]        define a macro\n"                                                     \
    "  --option OPTION       pass an option to the compiler\n"                                     \
    "  --toolkit NAME        compile with this toolkit\n"

// Each table is a section of --help, and ends with a row whose name is NULL.
static const struct command program_commands[] = {
    {"record", "Run a program, and then tune the kernels that take its time",
     "[FLAGS] -- PROGRAM [ARGUMENT...]\n"
     "  --save FOLDER         also write each kept launch as a request with its data\n"
     "  --memory MIB          the most that snapshots may take; by default a third of the GPU's\n"
     "  --force               measure again, even if a result is stored\n"
     "  --exhaustive          skip no parameter combination\n"
     "  --budget N            try at most N combinations for each kernel\n"
     "  --time SECONDS        search at most so long for each kernel\n"
     "  -o, --output FILE     write the report there, not to standard error\n",
     run_record},
    {"run", "Run a program with its stored winners",
     "[FLAGS] -- PROGRAM [ARGUMENT...]\n"
     "  --verbose             say on standard error what is applied, and what is not\n"
     "  --winners FILE        take them from `tunectl export --format winners`, with no daemon\n",
     run_run},
    {0},
};

static const struct command tuning_commands[] = {
    {"tune", "Tune a kernel, or answer from the store",
     "REQUEST [FLAGS]\n"
     "  --force               measure again, even if a result is stored\n"
     "  --exhaustive          skip no parameter combination\n"
     "  --budget N            try at most N combinations\n"
     "  --time SECONDS        search for at most so long\n"
     "  --device GPU          a UUID, or an index in `status`; else the first visible\n"
     "  --detach              leave the job running, and return at once\n"
     "  --lookup              answer from the store only; a miss is exit status 1\n"
     "  --hint                the same, but a miss gives the nearest size's winner, unverified\n"
     "  --at NAME=VALUE       answer for this size of a range\n"
     "  --save-image FILE     write the winner's compiled image\n"
     "  --dry-run             compile, and say what could launch; needs no GPU\n"
     "  --arch sm_NN          the architecture of a dry run; by default the daemon's GPU's\n"
     "  --sm-count N          the number of SMs of a dry run\n" LOAD_FLAGS_USAGE,
     run_tune},
    {"list", "List the stored results",
     "[FLAGS]\n"
     "  --kernel TEXT         only kernels whose name holds the text\n"
     "  --device TEXT         only GPUs whose name holds it\n"
     "  --toolkit TEXT        only toolkits whose version holds it\n"
     "  --stale               only results from a driver that is no longer installed\n"
     "  --all                 every user's results, for an administrator\n"
     "  --sort KEY            age (the default), kernel, device, toolkit, time or speedup\n"
     "  --reverse             in the opposite order\n"
     "  --limit N             only the first N\n",
     run_list},
    {"forget", "Remove stored results", "ID...", run_upkeep},
    {0},
};

static const struct command requests_commands[] = {
    {"space", "Count the combinations that meet a request's constraints",
     "REQUEST [FLAGS]\n"
     "  --sm-count N          for parameters or constraints that use sm_count\n"
     "  --set NAME=VALUE      change a problem value\n",
     run_space},
    {"request", "Check a request, a T1 file or flags, and print the request that results",
     "REQUEST|KERNEL_FILE [FLAGS]\n" LOAD_FLAGS_USAGE, run_request},
    {0},
};

static const struct command explain_commands[] = {
    {"inspect", "List a file's kernels, with their resources and occupancy",
     "FILE [KERNEL]\n"
     "  --arch ARCH           only code that runs there; source is compiled for it (sm_90)\n"
     "  --block THREADS       show occupancy for this block size; may be repeated\n"
     "  --shared BYTES        with so much dynamic shared memory\n"
     "  --carveout PERCENT    with this L1/shared carveout\n"
     "  --full-names          do not shorten names, and show the mangled ones\n" KERNEL_FILE_USAGE,
     run_inspect},
    {"init", "Write a starting request, and list what was guessed",
     "FILE [KERNEL]\n"
     "  -o, --output FILE     write it to a new file, not to standard output\n"
     "  --arch ARCH           use the code for this architecture\n" KERNEL_FILE_USAGE,
     run_init},
    {0},
};

static const struct command analysis_commands[] = {
    {"show", "Show a stored result, and which parameters matter",
     "ID\n"
     "  --candidates          list every candidate, the fastest first\n"
     "  --request             print the request that gave this result\n",
     run_show},
    {"report", "Write stored results as one HTML page",
     "[ID...]\n"
     "  --kernel TEXT         without an ID: only kernels whose name holds this text\n"
     "  -o, --output FILE     instead of standard output\n",
     run_report},
    {"replay", "Run the search on recorded times",
     "SPACE.csv\n"
     "  --budget N            try N rows; by default the search stops by itself\n"
     "  --seed S              1 by default\n"
     "  --prior OTHER.csv     times from elsewhere, as hints; may be repeated\n"
     "  --in-flight N         propose N rows before the first is answered; 1 by default\n"
     "  --timing              also say how long choosing took\n",
     run_replay},
    {0},
};

static const struct command compare_commands[] = {
    {"compare", "Tune one request with several toolkits or images, and compare their outputs",
     "REQUEST...\n"
     "  --toolkit NAME        a build with this toolkit: a name, a version or a folder\n"
     "  --image FILE          a build with this file in place of the request's kernel\n"
     "  --device GPU          a UUID or an index\n"
     "  --force               measure again\n"
     "  --exhaustive          skip no parameter combination\n"
     "  --budget N            try at most N combinations for each build\n"
     "  --time SECONDS        search at most so long for each build\n"
     "  --set NAME=VALUE      change a problem value\n"
     "Repeat --toolkit or --image for each build, or give a request for each. With neither, every\n"
     "toolkit is tried. The flags with which `tune` changes a request work here too.\n",
     run_compare},
    {0},
};

static const struct command exchange_commands[] = {
    {"export", "Write results as our own format, T4, CSV or a C header",
     "[ID...]\n"
     "  --format FORMAT       tuned (lossless), t4, csv, header or winners; else by FILE's ending\n"
     "  -o, --output FILE     instead of standard output; compressed if FILE ends in .gz\n"
     "  --kernel TEXT         only kernels whose name holds TEXT\n"
     "  --prefix NAME         begins each name in a C header; gpu_tuned unless given\n",
     run_export},
    {"import", "Read exported results, or other tuners' files as hints",
     "FILE...\n"
     "  --kernel NAME         the kernel that the hints are for; T4 files do not say\n"
     "  --publish             make it all count for every user; for an administrator\n",
     run_import},
    {0},
};

static const struct command cluster_commands[] = {
    {"cluster", "Tune many requests, or one large space, as a Slurm job array",
     "ACTION ...\n"
     "  submit REQUEST...     submit a task for each request or shard, and a job that merges\n"
     "  status FOLDER         say how each task stands, and why it failed\n"
     "  retry FOLDER [N...]   submit the failed tasks, or these, again, and the merge\n"
     "  task FOLDER N         run one task here, as its job does\n"
     "  merge FOLDER          run the merge here, as its job does\n"
     "  --wait                with submit, status or retry: return when the jobs have ended\n"
     "  --sbatch OPTION       with submit or retry: one for sbatch, as in --sbatch=--time=30\n"
     "With submit:\n"
     "  --shards N            split each request's space into N tasks\n"
     "  --folder FOLDER       a new one that all nodes share; by default gpu-tuned-XXXXXX\n"
     "  --exhaustive          skip no parameter combination\n"
     "  --budget N            try at most N combinations in each task\n"
     "  --time SECONDS        search at most so long in each task\n" LOAD_FLAGS_USAGE,
     run_cluster},
    {0},
};

static const struct command service_commands[] = {
    {"status", "Show the daemon's GPUs, toolkits, queue and store", "", run_status},
    {"jobs", "List the jobs that wait or run",
     "\n"
     "  --all                 every user's; for an administrator\n",
     run_jobs},
    {"cancel", "End jobs; what they measured is kept for the next attempt", "JOB...", run_cancel},
    {"pin", "Keep results from being replaced or collected", "ID...", run_upkeep},
    {"unpin", "Let results be replaced and collected again", "ID...", run_upkeep},
    {"publish", "Make results answers for every user; for an administrator", "ID...", run_upkeep},
    {"unpublish", "Make results their owner's alone again", "ID...", run_upkeep},
    {"gc", "Remove abandoned trials, and old or stale results if asked",
     "\n"
     "  --older-than TIME     also unpinned results and hints older than this, as in 90d\n"
     "  --stale               also unpinned results from another driver than the installed one\n"
     "  --all                 every user's; for an administrator\n"
     "  --dry-run             only list what would go\n",
     run_gc},
    {"metrics", "Print the daemon's counters as Prometheus text", "", run_metrics},
    {"doctor", "Check the socket, driver, toolkit, store and sandbox, and say what to do", "",
     run_doctor},
    {"serve", "With --local: print the private daemon's socket, and keep it until the input ends",
     "", run_serve},
    {0},
};

static const struct {
    const char *title;
    const struct command *commands;
} groups[] = {
    {"Speed up a program as it is", program_commands},
    {"Tune", tuning_commands},
    {"Write requests", requests_commands},
    {"Explain kernels", explain_commands},
    {"Understand results", analysis_commands},
    {"Toolkits", compare_commands},
    {"Exchange results", exchange_commands},
    {"Clusters", cluster_commands},
    {"The service", service_commands},
};

static const char global_flags[] =
    "  --json                print JSON\n"
    "  --local               run on a private daemon that ends with the command\n"
    "  --db FILE             its store; by default in your cache folder\n"
    "  --socket PATH         the daemon's socket; by default $GPU_TUNED_SOCKET, or the system's\n";

const struct command *command_find(const char *name, struct error *error) {
    struct suggestion suggestion = {name};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const struct command *command = groups[i].commands; command->name; command++) {
            if (strcmp(command->name, name) == 0)
                return command;
            suggestion_offer(&suggestion, command->name);
        }
    }
    if (suggestion.nearest)
        error_set(error, ERROR_INPUT, "there is no command \"%s\". Did you mean %s?", name,
                  suggestion.nearest);
    else
        error_set(error, ERROR_INPUT, "there is no %s \"%s\". See `tunectl --help`.",
                  name[0] == '-' ? "global flag" : "command", name);
    return NULL;
}

void help_print_overview(void) {
    puts("Usage: tunectl [GLOBAL FLAGS] COMMAND [ARGUMENTS]\n\n"
         "Finds the fastest correct way to launch a CUDA kernel, and remembers it.");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        print_text(stdout, STYLE_BOLD, "\n%s\n", groups[i].title);
        for (const struct command *command = groups[i].commands; command->name; command++)
            printf("  %-10s %s\n", command->name, command->summary);
    }
    print_text(stdout, STYLE_BOLD, "\nGlobal flags\n");
    printf("%s  --help, --version\n\n`tunectl COMMAND --help` describes a command.\n"
           "Exit status: 0 done, 1 the job failed, 2 wrong usage or input, 3 no daemon or GPU.\n",
           global_flags);
}

void help_print_command(const struct command *command) {
    int first = (int)strcspn(command->usage, "\n");
    const char *rest = command->usage + first + strspn(command->usage + first, "\n");
    printf("Usage: tunectl %s%s%.*s\n\n%s\n", command->name, first ? " " : "", first,
           command->usage, command->summary);
    if (*rest)
        printf("\n%s%s", rest, rest[strlen(rest) - 1] == '\n' ? "" : "\n");
    printf("\nGlobal flags:\n%s", global_flags);
}
