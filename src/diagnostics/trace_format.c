/* Millions of events are printed one by one, since a tree of them would not fit the memory. */
#include "diagnostics/trace_format.h"

#include "diagnostics/names.h"

#include <inttypes.h>

/* Microseconds, from nanoseconds. A float would follow the program's locale. */
#define TIME "%" PRIu64 ".%03u"
#define IN_MICROSECONDS(nanoseconds) (nanoseconds) / 1000, (unsigned)((nanoseconds) % 1000)

static uint64_t nanoseconds_of(double seconds)
{
    return seconds > 0 ? (uint64_t)(1e9 * seconds) : 0;
}

void trace_print_head(FILE *to)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", to);
}

void trace_print_rank(FILE *to, int rank, uint64_t dropped, double last_kept)
{
    static const char *const kinds[] = {"process", "thread"};
    for (size_t i = 0; i < LENGTH(kinds); i++)
        fprintf(to,
                "{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"rank %d\"}},\n",
                kinds[i], rank, rank, rank);
    if (dropped)
        fprintf(to,
                "{\"name\":\"%" PRIu64 " later calls dropped\",\"ph\":\"i\",\"s\":\"p\",\"pid\":%d,"
                "\"tid\":%d,\"ts\":" TIME "},\n",
                dropped, rank, rank, IN_MICROSECONDS(nanoseconds_of(last_kept)));
}

static void begin_event(FILE *to, const traced_call *c, const char *suffix, const char *category,
                        char phase, uint64_t at)
{
    fprintf(to,
            "{\"name\":\"%s%s\",\"cat\":\"%s\",\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":" TIME,
            function_name(c->collective, c->form).text, suffix, category, phase, c->rank, c->track,
            IN_MICROSECONDS(at));
}

static void end_with_arguments(FILE *to, const traced_call *c)
{
    char quoted[2 * COMMUNICATOR_BYTES], *end = quoted;
    for (const char *letter = c->communicator; *letter; *end++ = *letter++)
        if (*letter == '"' || *letter == '\\')
            *end++ = '\\';
    *end = '\0';
    fprintf(to, ",\"args\":{\"bytes\":%zu,\"by\":\"%s\",\"communicator\":\"%s\"}},\n", c->bytes,
            c->how, quoted);
}

/* Calls in flight overlap, which only asynchronous events may. */
static void print_in_flight(FILE *to, const traced_call *c, uint64_t began, uint64_t ended)
{
    begin_event(to, c, "", "in flight", 'b', began);
    fprintf(to, ",\"id2\":{\"local\":\"0x%zx\"}", c->number);
    end_with_arguments(to, c);
    begin_event(to, c, "", "in flight", 'e', ended);
    fprintf(to, ",\"id2\":{\"local\":\"0x%zx\"}},\n", c->number);
}

void trace_print_call(FILE *to, const traced_call *c)
{
    const uint64_t began = nanoseconds_of(c->began),
                   ended = larger(began, nanoseconds_of(c->ended));
    const uint64_t waited = smaller(larger(began, nanoseconds_of(c->waited)), ended);
    if (c->form != BLOCKING) {
        print_in_flight(to, c, began, ended);
        return;
    }
    if (waited > began) {
        begin_event(to, c, " waiting", "waiting", 'X', began);
        fprintf(to, ",\"dur\":" TIME "},\n", IN_MICROSECONDS(waited - began));
    }
    begin_event(to, c, "", "moving", 'X', waited);
    fprintf(to, ",\"dur\":" TIME, IN_MICROSECONDS(ended - waited));
    end_with_arguments(to, c);
}

/* Every other event ends in a comma. */
void trace_print_tail(FILE *to, uint64_t dropped, const char *cut_short)
{
    fprintf(to,
            "{\"name\":\"process_sort_index\",\"ph\":\"M\",\"pid\":0,\"tid\":0,"
            "\"args\":{\"sort_index\":0}}\n],\"otherData\":{\"dropped_calls\":%" PRIu64,
            dropped);
    if (cut_short)
        fprintf(to, ",\"until\":\"%s\"", cut_short);
    fputs("}}\n", to);
}
