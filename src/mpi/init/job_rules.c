#include "mpi/init/job_rules.h"

#include "mpi/host/agree.h"
#include "mpi/host/open_mpi_variables.h"
#include "select/open_mpi/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef OPEN_MPI

static const char *look_up(const char *component, const char *name, variable_type type)
{
    static char text[128];
    snprintf(text, sizeof text, "coll_%s_%s", component, name);
    const void *const value = mca_value(text);
    if (!value)
        return NULL;
    if (type == VARIABLE_TEXT)
        return *(const char *const *)value;
    snprintf(text, sizeof text, "%ld",
             type == VARIABLE_SWITCH ? *(const bool *)value
             : type == VARIABLE_INT  ? *(const int *)value
                                     : *(const long *)value);
    return text;
}

/* The library may be newer than the headers that Tutti was built with. */
static int major_version(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, major = OMPI_MAJOR_VERSION;
    PMPI_Get_library_version(version, &length);
    sscanf(version, "Open MPI v%3d", &major);
    return major;
}

static void follow_host(void)
{
    /* Few builds have portals4. */
    static int binomial;
    static unsigned long largest;
    mca_declare("coll", "portals4", "use_binomial_gather_algorithm", MCA_INT, &binomial);
    mca_declare("coll", "portals4", "max_msg_size", MCA_UNSIGNED_LONG, &largest);
    error_text why;
    if (!open_mpi_rules(&(open_mpi){major_version(), look_up}, &job.settings.book, &why))
        log_line("%s; going on without this file", why.text);
}

#else

static void follow_host(void) {}

#endif

bool job_rules_read(error_text *why)
{
    if (!settings_read_rules(&job.settings, why))
        return false;
    if (job.settings.follow_host)
        follow_host();
    return true;
}

/* The catalogue lies at another address in each process. */
static bool share_list(rule_list *list, size_t count, const algorithm *const *first_catalogue)
{
    if (job.rank > 0)
        *list = (rule_list){calloc(count, sizeof(rule)), count, count};
    if (!all_say(list->rules, job.world))
        return false;
    host.MPI_Bcast(list->rules, (int)(count * sizeof(rule)), MPI_BYTE, 0, job.world);
    for (rule *r = list->rules; r < list->rules + count; r++)
        for (size_t i = 0; r->preference.kind == PREFERENCE_METHOD && i < ALGORITHMS; i++)
            if (r->preference.method.algorithm == first_catalogue[i]) {
                r->preference.method.algorithm = catalogue[i];
                break;
            }
    return true;
}

bool job_rules_share(void)
{
    rulebook *const book = &job.settings.book;
    struct {
        size_t counts[COLLECTIVES], fragment;
        const algorithm *catalogue[ALGORITHMS];
        link_model link;
    } first = {{0}, book->fragment, {0}, job.settings.link};
    memcpy(first.catalogue, catalogue, sizeof first.catalogue);
    for (collective which = 0; which < COLLECTIVES; which++)
        first.counts[which] = book->lists[which].count;
    host.MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, job.world);
    book->fragment = first.fragment;
    job.settings.link = first.link;
    for (collective which = 0; which < COLLECTIVES; which++)
        if (first.counts[which] &&
            !share_list(&book->lists[which], first.counts[which], first.catalogue))
            return false;
    return true;
}
