/* A program that loads no MPI may start one that does: env, numactl, a shell, a script. So the
 * words of its arguments and of its text are tried as programs in turn. */
#include "run/detect.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These keep the search within some milliseconds. Past them, the launcher decides. */
enum { MOST_FILES = 32, MOST_WORDS = 1000, MOST_SCRIPT_BYTES = 64 << 10 };

typedef struct {
    const host *expected;
    finding *found;
    struct {
        dev_t device;
        ino_t inode;
    } seen[MOST_FILES];
    size_t files, words;
    bool after_shell; /* a shell also runs scripts that are not executable */
} search;

static void try_words(search *s, const char *text, const char *folder);

static bool is_file(const char *name, int mode)
{
    struct stat facts;
    return stat(name, &facts) == 0 && S_ISREG(facts.st_mode) && access(name, mode) == 0;
}

bool find_program(const char *name, file_path *found)
{
    if (strchr(name, '/'))
        return format_path(found, "%s", name) && is_file(name, X_OK);
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        if (format_path(found, "%.*s/%s", length ? length : 1, length ? folder : ".", name) &&
            is_file(found->text, X_OK))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

static bool is_over(const search *s)
{
    const finding *f = s->found;
    return s->files == MOST_FILES || s->words >= MOST_WORDS || f->sign == SIGN_LINKED ||
           (f->sign == SIGN_NAMED && (!s->expected || f->linkage.host == s->expected));
}

static bool is_new(search *s, const char *file)
{
    struct stat facts;
    if (stat(file, &facts) != 0)
        return false;
    for (size_t i = 0; i < s->files; i++)
        if (s->seen[i].device == facts.st_dev && s->seen[i].inode == facts.st_ino)
            return false;
    s->seen[s->files].device = facts.st_dev;
    s->seen[s->files++].inode = facts.st_ino;
    return true;
}

/* A script may use Python only to prepare for its MPI program, so a named program counts more. */
static int weight(const search *s, mpi_sign sign, const host *of)
{
    return sign == NO_SIGN ? 0 : 1 + (sign != SIGN_MPI4PY) + 2 * (of == s->expected);
}

/* Returns whether `file` is a dynamically linked program or module. */
static bool try_linkage(search *s, const char *file, mpi_sign sign)
{
    finding *f = s->found;
    linkage loads;
    if (!probe_linkage(file, &loads))
        return false;
    if (*loads.soname && weight(s, sign, loads.host) > weight(s, f->sign, f->linkage.host)) {
        f->sign = sign;
        f->linkage = loads;
        format_path(&f->user, "%s", file);
    }
    return true;
}

static bool is_python(const char *file)
{
    const char *name = basename(file);
    return (!fnmatch("python*", name, 0) || !fnmatch("pypy*", name, 0)) &&
           !name[strspn(name, "python0123456789.")];
}

static bool is_shell(const char *file)
{
    return !fnmatch("*sh", basename(file), 0) && !strchr(basename(file), '.');
}

/* Tries the interpreter, and then a shell script's lines from the last, where the program
 * usually stands. */
static void try_script(search *s, const char *file)
{
    FILE *stream = fopen(file, "re");
    char *text = stream ? calloc(MOST_SCRIPT_BYTES + 1, 1) : NULL;
    const size_t length = text ? fread(text, 1, MOST_SCRIPT_BYTES, stream) : 0;
    if (stream)
        fclose(stream);
    if (length && strlen(text) == length) {
        file_path folder;
        format_path(&folder, "%.*s", (int)(basename(file) - file), file);
        char *body = text;
        const bool has_interpreter = !strncmp(text, "#!", 2);
        if (has_interpreter)
            try_words(s, strsep(&body, "\n") + 2, folder.text);
        while (body && (!has_interpreter || strstr(text, "sh")) && !is_over(s)) {
            char *end = memrchr(body, '\n', strlen(body)), *line = end ? end + 1 : body;
            if (line[strspn(line, " \t")] != '#')
                try_words(s, line, folder.text);
            if (!end)
                break;
            *end = '\0';
        }
    }
    free(text);
}

static void try_file(search *s, const char *file, mpi_sign sign)
{
    if (is_over(s) || !is_new(s, file))
        return;
    s->after_shell |= is_shell(file);
    file_path module;
    if (is_python(file) && probe_mpi4py(file, &module))
        try_linkage(s, module.text, SIGN_MPI4PY);
    else if (!try_linkage(s, file, sign) && !is_python(file))
        try_script(s, file);
}

/* Replaces a leading $NAME or ${NAME}. One that the script sets for itself, such as $HERE/app, is
 * taken for the script's folder, and so is what stands before $(...)/app. */
static bool expand(const char *word, const char *folder, file_path *result)
{
    const char *rest = word + strcspn(word, "/");
    if (*word == '$') {
        const char *name = word + strspn(word, "${");
        format_path(result, "%.*s", (int)strcspn(name, "}/"), name);
        const char *value = getenv(result->text);
        if (value)
            return format_path(result, "%s%s", value, rest);
    }
    if (*rest && (*word == '$' || (*word == '/' && access(word, F_OK) != 0)))
        return format_path(result, "%s.%s", folder, rest);
    return format_path(result, "%s", word);
}

static void try_word(search *s, const char *word, const char *folder)
{
    file_path name, file;
    s->words++;
    if (*word == '-' || !expand(word, folder, &name))
        return;
    const bool is_script = !fnmatch("*.sh", name.text, 0) && s->after_shell;
    if (find_program(name.text, &file))
        try_file(s, file.text, SIGN_NAMED);
    else if (is_script && is_file(name.text, R_OK))
        try_file(s, name.text, SIGN_NAMED);
    else if (strchr(name.text, '/') && format_path(&file, "%s%s", folder, name.text) &&
             is_file(file.text, X_OK))
        try_file(s, file.text, SIGN_NAMED); /* after a `cd` to the script's folder */
}

static void try_words(search *s, const char *text, const char *folder)
{
    static const char separators[] = " \t\r\n\"'`;&|()<>=";
    while (*(text += strspn(text, separators)) && !is_over(s)) {
        const size_t length = strcspn(text, separators);
        file_path word;
        if (format_path(&word, "%.*s", (int)smaller(length, PATH_MAX), text))
            try_word(s, word.text, folder);
        text += length;
    }
}

void ask_launcher(const host *launcher, finding *found)
{
    *found = (finding){SIGN_LAUNCHER, {"the launcher"}, {.host = launcher}};
    file_path parent, prefix, pattern;
    glob_t libraries;
    if (!format_path(&parent, "/proc/%d/exe", (int)getppid()) ||
        !prefix_of_program(parent.text, &prefix) ||
        !format_path(&pattern, "%s/lib/libmpi.so.[0-9][0-9]", prefix.text) ||
        glob(pattern.text, 0, NULL, &libraries) != 0)
        return;
    const char *library = libraries.gl_pathv[0];
    const host *of;
    if (is_mpi_library(basename(library), &of) && of == launcher) {
        snprintf(found->linkage.soname, sizeof found->linkage.soname, "%s", basename(library));
        format_path(&found->linkage.mpi, "%s", library);
    }
    globfree(&libraries);
}

void detect_mpi(char *const *command, const host *expected, finding *found)
{
    search s = {.expected = expected, .found = found};
    found->sign = NO_SIGN;
    found->linkage = (linkage){0};
    file_path program;
    if (!find_program(command[0], &program))
        return;
    try_file(&s, program.text, SIGN_LINKED);
    for (size_t i = 1; command[i] && !is_over(&s); i++) {
        const bool is_script = i == 1 && is_shell(program.text);
        if (is_file(command[i], is_script ? R_OK : X_OK))
            try_file(&s, command[i], SIGN_NAMED); /* whole, since its name may hold spaces */
        else
            try_words(&s, command[i], "");
    }
    if (found->sign == NO_SIGN && expected && expected == launching_host())
        ask_launcher(expected, found);
}
