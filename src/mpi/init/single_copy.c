#include "mpi/init/single_copy.h"

#include "base/environment.h"
#include "mpi/host/job.h"
#include "mpi/host/libraries.h"
#include "mpi/host/open_mpi_variables.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BY(variable) "the host's is turned off by " variable
#define SWITCH(name, off)   \
    {                       \
        name, off, BY(name) \
    }

/* Patterns for lists with commas. Both Open MPI and UCX exclude those that begin with ^. */
#define LISTING(words) "?(*,)?(\\\\)@(" words ")?([,:]*)"
#define LACKING(wanted) "@(^" LISTING("cma|sm|shm") "|!(|^*|" LISTING(wanted) "))"

static const struct {
    const char *name, *off, *reason;
} switches[] = {
#ifdef OPEN_MPI /* they count even where their component is not loaded */
    SWITCH("OMPI_MCA_btl_vader_single_copy_mechanism", "@(none|emulated)"),
    SWITCH("OMPI_MCA_btl_sm_single_copy_mechanism", "@(none|emulated)"),
#else
    SWITCH("MPIR_CVAR_CH4_CMA_ENABLE", SWITCHED_OFF),
    SWITCH("MPIR_PARAM_CH4_CMA_ENABLE", SWITCHED_OFF),
    SWITCH("MPICH_CH4_CMA_ENABLE", SWITCHED_OFF),
    SWITCH("MPICH_SMP_SINGLE_COPY_MODE", "none"),
    SWITCH("I_MPI_SHM_CMA", SWITCHED_OFF),
    SWITCH("I_MPI_SHM_LMT", "@(shm|" SWITCHED_OFF ")"),
    SWITCH("MV2_SMP_USE_CMA", SWITCHED_OFF),
    SWITCH("MVP_SMP_USE_CMA", SWITCHED_OFF),
#endif
    SWITCH("FI_SHM_DISABLE_CMA", SWITCHED_ON),
};

static const char *open_mpi_objection(void)
{
    enum { VADER_NONE = 3, VADER_EMULATED = 4 };
    const int *const mechanism = mca_preference("btl_vader_single_copy_mechanism");
    if (mechanism && (*mechanism == VADER_NONE || *mechanism == VADER_EMULATED))
        return BY("btl_vader_single_copy_mechanism");
    const char *const *const components = mca_preference("smsc");
    return components && text_matches(*components, LACKING("cma|xpmem|knem")) ? BY("smsc") : NULL;
}

/* UCX itself is asked, since it also reads files. */
static bool ucx_lacks_cma(void *ucx)
{
    enum { PRINT_SETTINGS = 1 };
    int8_t (*read_settings)(const char *prefix, const char *file, void **settings);
    void (*print)(const void *settings, FILE *to, const char *title, int flags);
    void (*release)(void *settings);
    void *all;
    if (!library_function_in(ucx, "ucp_config_read", (void *)&read_settings) ||
        !library_function_in(ucx, "ucp_config_print", (void *)&print) ||
        !library_function_in(ucx, "ucp_config_release", (void *)&release) ||
        read_settings(NULL, NULL, &all))
        return false;
    char *text = NULL;
    size_t bytes;
    FILE *const stream = open_memstream(&text, &bytes);
    if (stream) {
        print(all, stream, "", PRINT_SETTINGS);
        fclose(stream);
    }
    release(all);
    bool lacks = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        lacks |= text_matches(line, "UCX_TLS=" LACKING("cma|sm|shm|all"));
    free(text);
    return lacks;
}

static const char *ucx_objection(void)
{
    void *const ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!ucx)
        return NULL;
    const bool lacks = ucx_lacks_cma(ucx);
    dlclose(ucx);
    return lacks ? BY("UCX_TLS") : NULL;
}

const char *single_copy_objection(void)
{
    if (job.settings.single_copy != SINGLE_COPY_AUTO)
        return job.settings.single_copy == SINGLE_COPY_OFF ? "TUTTI_SINGLE_COPY is off" : NULL;
    if (library_is_loaded("vgpreload_core-*"))
        return "Valgrind cannot see what another process writes";
    for (size_t i = 0; i < LENGTH(switches); i++)
        if (text_matches(getenv(switches[i].name), switches[i].off))
            return switches[i].reason;
    const char *const objection = open_mpi_objection();
    return objection ? objection : ucx_objection();
}
