#include "files.h"

#include "hosts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A regular file is written beside its place, and then renamed. A pipe or a device cannot be. */
typedef struct {
    FILE *file;
    file_path target, draft; /* the draft's name is empty if there is none */
} output;

static bool open_output(output *o, const char *name)
{
    struct stat old;
    const bool exists = stat(name, &old) == 0;
    *o = (output){0};
    if (exists && !S_ISREG(old.st_mode))
        return (o->file = fopen(name, "we"));
    errno = ENAMETOOLONG;
    if (exists ? access(name, W_OK) != 0 || !realpath(name, o->target.text)
               : !format_path(&o->target, "%s", name))
        return false;
    if (!format_path(&o->draft, "%s.%d.new", o->target.text, (int)getpid()) ||
        !(o->file = fopen(o->draft.text, "wxe")))
        return false;
    if (exists)
        fchmod(fileno(o->file), old.st_mode & 0777);
    return true;
}

static bool refuse_file(const char *name, error_text *why)
{
    return set_error(why, "cannot write %.300s: %s", name, strerror(errno));
}

bool can_write_file(const char *name, error_text *why)
{
    struct stat old;
    output o;
    if (!strcmp(name, "-") || (stat(name, &old) == 0 && S_ISFIFO(old.st_mode)))
        return true; /* a pipe's reader would take closing it for the end */
    if (!open_output(&o, name))
        return refuse_file(name, why);
    fclose(o.file);
    if (*o.draft.text)
        remove(o.draft.text);
    return true;
}

bool write_file(const char *name, bool (*write)(const void *what, FILE *to), const void *what,
                error_text *why)
{
    if (!strcmp(name, "-"))
        return (write(what, stdout) && !fflush(stdout) && !ferror(stdout)) ||
               refuse_file("the results", why);
    output o;
    if (!open_output(&o, name))
        return refuse_file(name, why);
    const bool drafted = *o.draft.text;
    bool written = write(what, o.file) && !fflush(o.file) && !ferror(o.file) &&
                   (!drafted || !fsync(fileno(o.file)));
    written &= !fclose(o.file);
    if (written && (!drafted || !rename(o.draft.text, o.target.text)))
        return true;
    refuse_file(name, why);
    if (drafted)
        remove(o.draft.text);
    return false;
}
