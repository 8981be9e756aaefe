/* `tutti tune`: checks the options and starts the ranks, whose program is in tune/ranks. */
#include "commands.h"
#include "tune/agenda.h"
#include "tune/preferences.h"

#include <stdlib.h>
#include <unistd.h>

/* Rules hold for one number of ranks, so the report's is best, if this machine has room for it. */
static bool follow_report(tune_preferences *preferences, error_text *why)
{
    static agenda cells;
    int *const ranks = &preferences->grid.launch.ranks;
    if (!agenda_of_report(&cells, preferences->like, &preferences->grid, why))
        return false;
    if (!*ranks && cells.ranks <= sysconf(_SC_NPROCESSORS_ONLN))
        *ranks = cells.ranks;
    return true;
}

int command_tune(int argc, char **argv)
{
    tune_preferences preferences;
    error_text why;
    const options_outcome outcome = take_tune_options(argc, argv, &preferences, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&tune_options, outcome, &why);
    if (preferences.like && !is_launched() && !follow_report(&preferences, &why)) {
        log_line("%s", why.text);
        return EXIT_FAILURE;
    }
    launch("tune", preferences.grid.launch, isatty(STDERR_FILENO) ? "--progress" : NULL, argv + 1,
           &why);
    log_line("%s", why.text);
    return EXIT_FAILURE;
}
