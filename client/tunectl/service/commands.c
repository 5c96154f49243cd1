#include "client/tunectl/command.h"
#include "client/tunectl/service/service.h"

const struct command service_commands[] = {
    {"status", "Show the daemon's GPUs, toolkits, queue and store", "", run_status},
    {"jobs", "List the jobs that wait or run",
     "\n"
     "  --all                 every user's; for an administrator\n",
     run_jobs},
    {"cancel", "End jobs; what they measured is kept for the next attempt", "JOB...", run_cancel},
    {"pin", "Keep results from being replaced or collected", "ID...", run_pin},
    {"unpin", "Let results be replaced and collected again", "ID...", run_unpin},
    {"publish", "Make results answers for every user; for an administrator", "ID...", run_publish},
    {"unpublish", "Make results their owner's alone again", "ID...", run_unpublish},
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
    {0},
};
