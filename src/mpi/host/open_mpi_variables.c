/* MPI_T would give the same values, but starting it loads every component of Open MPI. These are
 * the functions behind it. */
#include "mpi/host/open_mpi_variables.h"

#include "mpi/host/libraries.h"

#include <stdio.h>

enum { MCA_SOURCE_DEFAULT = 0, MCA_LAST_LEVEL = 8, MCA_READ_ONLY = 1 };

static const void *look_up(const char *name, int *source)
{
    int (*find)(const char *name, int *index);
    int (*get)(int index, const void **value, int *source, const char **file);
    const void *value;
    int index;
    const bool found = library_function("mca_base_var_find_by_name", (void *)&find) &&
                       library_function("mca_base_var_get_value", (void *)&get) &&
                       !find(name, &index) && !get(index, &value, source, NULL);
    return found ? value : NULL;
}

const void *mca_value(const char *name)
{
    return look_up(name, NULL);
}

const void *mca_preference(const char *name)
{
    int source = MCA_SOURCE_DEFAULT;
    const void *const value = look_up(name, &source);
    return source == MCA_SOURCE_DEFAULT ? NULL : value;
}

void mca_declare(const char *framework, const char *component, const char *name, mca_type type,
                 void *storage)
{
    int (*declare)(const char *project, const char *framework, const char *component,
                   const char *name, const char *help, int type, void *enumerator, int bind,
                   int flags, int level, int scope, void *storage);
    char full[128];
    snprintf(full, sizeof full, "%s_%s_%s", framework, component, name);
    if (!mca_value(full) && library_function("mca_base_var_register", (void *)&declare))
        declare("ompi", framework, component, name, "read by Tutti", (int)type, NULL, 0, 0,
                MCA_LAST_LEVEL, MCA_READ_ONLY, storage);
}
