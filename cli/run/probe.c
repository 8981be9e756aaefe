#include "run/probe.h"

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROBE_SECONDS = 60 };

/* Runs a command, with `variable` set if given, and hands over each line that it prints. */
static void read_output(const char *const *command, const char *variable,
                        void (*take)(char *line, void *result), void *result)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    const pid_t child = fork();
    if (child == 0) {
        /* The program's input must stay unread, and its output clean. */
        const int output = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        const int nothing = open("/dev/null", O_RDWR);
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDERR_FILENO);
        dup2(output, STDOUT_FILENO);
        unsetenv("LD_PRELOAD");
        if (variable)
            setenv(variable, "1", 1);
        alarm(PROBE_SECONDS);
        execv(command[0], (char *const *)command);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    if (output) {
        for (char line[2 * PATH_MAX]; fgets(line, sizeof line, output);) {
            line[strcspn(line, "\n")] = '\0';
            take(line, result);
        }
        fclose(output);
    } else {
        close(ends[0]);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static bool read_at(int file, void *to, size_t bytes, size_t offset)
{
    return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* The loader that a program names. A library names none. */
static bool find_loader(const char *name, file_path *loader)
{
    const int file = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    ElfW(Ehdr) header;
    const bool is_elf = read_at(file, &header, sizeof header, 0) &&
                        !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
                        header.e_phentsize == sizeof(ElfW(Phdr));
    bool has_dynamic_segment = false;
    for (size_t i = 0; is_elf && i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        if (!read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            break;
        has_dynamic_segment |= segment.p_type == PT_DYNAMIC;
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof loader->text &&
            read_at(file, loader->text, segment.p_filesz, segment.p_offset))
            loader->text[segment.p_filesz] = '\0';
    }
    close(file);
    return has_dynamic_segment;
}

bool is_dynamic(const char *file)
{
    return find_loader(file, &(file_path){""});
}

/* A line is "\tNAME => PATH (ADDRESS)", "\tNAME => not found" or "\tPATH (ADDRESS)". */
static void take_library(char *line, void *result)
{
    linkage *found = result;
    char *name = line + strspn(line, "\t"), *address = strrchr(name, '(');
    if (address && address > name)
        address[-1] = '\0';
    char *arrow = strstr(name, " => ");
    const char *place = !address ? "" : arrow ? arrow + strlen(" => ") : name;
    if (arrow)
        *arrow = '\0';
    const char *soname = basename(name);

    if (!*place && arrow && !*found->missing)
        snprintf(found->missing, sizeof found->missing, "%s", soname);
    if (!strncmp(soname, "libasan.so", strlen("libasan.so")))
        format_path(&found->sanitizer, "%s", place);
    if (!*found->soname && is_mpi_library(soname, &found->host)) {
        snprintf(found->soname, sizeof found->soname, "%s", soname);
        format_path(&found->mpi, "%s", place);
    }
}

bool probe_linkage(const char *file, linkage *found)
{
    *found = (linkage){0};
    file_path real; /* $ORIGIN is the folder of the real file, not of a link to it */
    file_path loader = {""}, own_loader = {""};
    if (!realpath(file, real.text) || !find_loader(real.text, &loader))
        return false;
    find_loader("/proc/self/exe", &own_loader);
    if (!*loader.text)
        loader = own_loader;
    /* Another kind of loader, such as musl's, would run the program in earnest. */
    if (strcmp(basename(loader.text), basename(own_loader.text)) != 0)
        return false;
    read_output((const char *[]){loader.text, real.text, NULL}, "LD_TRACE_LOADED_OBJECTS",
                take_library, found);
    return true;
}

static void take_module(char *line, void *module)
{
    if (*line == '/')
        format_path(module, "%s", line);
}

bool probe_mpi4py(const char *python, file_path *module)
{
    /* The working folder is taken off the path, as it is when Python runs a script. */
    static const char question[] = "import sys\n"
                                   "sys.path = [folder for folder in sys.path if folder]\n"
                                   "import mpi4py\n"
                                   "for finder in sys.meta_path:\n"
                                   "    spec = finder.find_spec('mpi4py.MPI', mpi4py.__path__)\n"
                                   "    if spec:\n"
                                   "        print(spec.origin)\n"
                                   "        break\n";
    *module->text = '\0';
    read_output((const char *[]){python, "-c", question, NULL}, NULL, take_module, module);
    return *module->text;
}
