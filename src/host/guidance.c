#include "host/guidance.h"

#include "choose/open_mpi.h"
#include "host/functions.h"
#include "host/job.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef OPEN_MPI

/* MPI_T would give the same values, but starting it loads every component of Open MPI. These are
 * the functions behind it, from opal/mca/base/mca_base_var.h. */
static struct {
    int (*find)(const char *name, int *index);
    int (*get)(int index, const void **value, void *source, const char **file);
    int (*declare)(const char *project, const char *framework, const char *component,
                   const char *name, const char *help, int type, void *enumerator, int bind,
                   int flags, int level, int scope, void *storage);
} mca;
enum { MCA_INT = 0, MCA_UNSIGNED_LONG = 2, MCA_LAST_LEVEL = 8, MCA_READ_ONLY = 1 };

static bool find_function(const char *name, void *field)
{
    const void *const symbol = dlsym(RTLD_NEXT, name);
    memcpy(field, &symbol, sizeof symbol);
    return symbol;
}

/* Few builds have portals4. Declaring its variables makes Open MPI look for their values. */
static void declare_portals_variable(const char *name, int type, void *storage)
{
    char full[128];
    int index;
    snprintf(full, sizeof full, "coll_portals4_%s", name);
    if (mca.find(full, &index) != 0)
        mca.declare("ompi", "coll", "portals4", name, "read by Tutti", type, NULL, 0, 0,
                    MCA_LAST_LEVEL, MCA_READ_ONLY, storage);
}

static const char *look_up(const char *component, const char *name, variable_type type)
{
    static char text[128];
    const void *value = NULL;
    int index;
    snprintf(text, sizeof text, "coll_%s_%s", component, name);
    if (mca.find(text, &index) != 0 || mca.get(index, &value, NULL, NULL) != 0 || !value)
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
    /* Open MPI writes to these until it ends. */
    static int binomial;
    static unsigned long largest;
    if (!find_function("mca_base_var_find_by_name", &mca.find) ||
        !find_function("mca_base_var_get_value", &mca.get) ||
        !find_function("mca_base_var_register", &mca.declare))
        return;
    declare_portals_variable("use_binomial_gather_algorithm", MCA_INT, &binomial);
    declare_portals_variable("max_msg_size", MCA_UNSIGNED_LONG, &largest);
    refusal why;
    if (!open_mpi_rules(&(open_mpi){major_version(), look_up}, &job.settings.book, &why))
        complain("%s; going on without this file", why.text);
}

#else

static void follow_host(void) {}

#endif

bool guidance_read(refusal *why)
{
    if (!settings_read_rules(&job.settings, why))
        return false;
    if (job.settings.follow_host)
        follow_host();
    return true;
}

/* The catalogue lies at another address in each process. */
static void share_list(rule_list *list, size_t count, uintptr_t first_catalogue)
{
    if (job.rank > 0)
        *list = (rule_list){job_allocate(count, sizeof(rule)), count, count};
    host.MPI_Bcast(list->rules, (int)(count * sizeof(rule)), MPI_BYTE, 0, job.world);
    for (rule *r = list->rules; r < list->rules + count; r++)
        if (r->wish.kind == WISH_METHOD)
            r->wish.method.algorithm =
                catalogue +
                ((uintptr_t)r->wish.method.algorithm - first_catalogue) / sizeof *catalogue;
}

void guidance_share(void)
{
    rulebook *const book = &job.settings.book;
    struct {
        size_t counts[COLLECTIVES], fragment;
        uintptr_t catalogue;
        link_model link;
    } first = {{0}, book->fragment, (uintptr_t)catalogue, job.settings.link};
    for (collective which = 0; which < COLLECTIVES; which++)
        first.counts[which] = book->lists[which].count;
    host.MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, job.world);
    book->fragment = first.fragment;
    job.settings.link = first.link;
    for (collective which = 0; which < COLLECTIVES; which++)
        if (first.counts[which])
            share_list(&book->lists[which], first.counts[which], first.catalogue);
}
