#include "base/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool text_matches(const char *text, const char *pattern)
{
    return text && !fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD);
}

bool speaks_for_job(void)
{
    /* An mpirun may run inside a batch system's job, so its variables come first. */
    static const char *const ranks[] = {
        "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < LENGTH(ranks); i++) {
        const char *const rank = getenv(ranks[i]);
        if (rank)
            return !strcmp(rank, "0");
    }
    return true;
}
