/* `tutti tune`: checks the options and starts the ranks, whose program is in tune/ranks. */
#include "commands.h"
#include "tune/preferences.h"

#include <stdlib.h>
#include <unistd.h>

int command_tune(int argc, char **argv)
{
    tune_preferences preferences;
    error_text why;
    const options_outcome outcome = take_tune_options(argc, argv, &preferences, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&tune_options, outcome, &why);
    launch("tune", preferences.grid.launch, isatty(STDERR_FILENO) ? "--progress" : NULL, argv + 1,
           &why);
    log_line("%s", why.text);
    return EXIT_FAILURE;
}
