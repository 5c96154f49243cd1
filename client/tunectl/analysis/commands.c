#include "client/tunectl/analysis/analysis.h"
#include "client/tunectl/command.h"

const struct command analysis_commands[] = {
    {"show", "Show a stored result, with time against each parameter",
     "ID\n"
     "  --candidates          list every candidate, the fastest first\n"
     "  --request             print the request that gave this result\n",
     show_run},
    {"report", "Write stored results as one HTML page",
     "[ID...]\n"
     "  --kernel TEXT         without an ID: only kernels whose name holds this text\n"
     "  -o, --output FILE     instead of standard output\n",
     report_run},
    {"replay", "Run the search on recorded times",
     "SPACE.csv\n"
     "  --budget N            try N rows; by default the search stops by itself\n"
     "  --seed S              1 by default\n"
     "  --prior OTHER.csv     times from elsewhere, as hints; may be repeated\n"
     "  --in-flight N         propose N rows before the first is answered; 1 by default\n"
     "  --timing              also say how long choosing took\n",
     replay_run},
    {0},
};
