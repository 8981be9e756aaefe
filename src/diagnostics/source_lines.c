#include "diagnostics/source_lines.h"

#include "diagnostics/names.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

/* The standard search would also ask the servers of DEBUGINFOD_URLS, and keep the job waiting. */
static const Dwfl_Callbacks on_this_machine = {.find_debuginfo = dwfl_build_id_find_debuginfo,
                                               .section_address = dwfl_offline_section_address};

/* The innermost, which may have been inlined. */
static const char *function_in(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Die *scopes = NULL;
    const char *name = NULL;
    const int count = dwarf_getscopes(unit, address, &scopes);
    for (int i = 0; i < count && !name; i++) {
        const int tag = dwarf_tag(&scopes[i]);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            name = dwarf_diename(&scopes[i]);
    }
    free(scopes);
    return name;
}

static void look_up(call_site *site, Dwfl_Module *binary)
{
    /* Clang writes no index of addresses, so the units are searched. */
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = NULL;
    do
        unit = dwfl_module_nextcu(binary, unit, &bias);
    while (unit && dwarf_haspc(unit, site->offset - bias) <= 0);

    const char *function = unit ? function_in(unit, site->offset - bias) : NULL;
    if (function || (function = dwfl_module_addrname(binary, site->offset)))
        copy_printable(site->function, sizeof site->function, function);
    Dwarf_Line *const line = unit ? dwarf_getsrc_die(unit, site->offset - bias) : NULL;
    const char *const file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number;
    if (!file || dwarf_lineno(line, &number) || number <= 0)
        return;
    copy_printable(site->file, sizeof site->file, file);
    site->line = (uint64_t)number;
    site->offset = 0;
}

static void look_up_all(ledger_row *rows, size_t count)
{
    const char *const name = rows->key.site.file;
    Dwfl *const session = dwfl_begin(&on_this_machine);
    Dwfl_Module *const binary = session ? dwfl_report_elf(session, name, name, -1, 0, true) : NULL;
    if (binary && !dwfl_report_end(session, NULL, NULL))
        for (size_t i = 0; i < count; i++)
            look_up(&rows[i].key.site, binary);
    dwfl_end(session);
}

static int by_binary(const void *a, const void *b)
{
    return strcmp(((const ledger_row *)a)->key.site.file, ((const ledger_row *)b)->key.site.file);
}

void find_source_lines(ledger *l)
{
    if (l->count)
        qsort(l->rows, l->count, sizeof *l->rows, by_binary);
    for (size_t first = 0, end; first < l->count; first = end) {
        for (end = first + 1; end < l->count && !by_binary(&l->rows[first], &l->rows[end]);)
            end++;
        look_up_all(&l->rows[first], end - first);
    }
}
