#include "mpi/watch/turns.h"

#include "mpi/comm/communicators.h"
#include "mpi/host/functions.h"
#include "mpi/watch/clock.h"
#include "mpi/watch/host_faults.h"
#include "mpi/watch/tallies.h"

const char hosts_turn_reason[] = "its turn in --compare";

static cell_samples samples[COLLECTIVES][SIZE_RANGES];
static double set_up_seconds;

void turns_note_set_up(double seconds)
{
    tallies_lock();
    set_up_seconds += seconds;
    tallies_unlock();
}

/* Short-lived communicators must not all begin with the same side. */
void turns_note_made(MPI_Comm comm, double began)
{
    static atomic_ullong made;
    turns_note_set_up(clock_now() - began);
    context *const x = context_of(comm);
    watch *const w = !x || x->declined || x->blank.remote_ranks ? NULL : watch_of(x);
    if (w)
        host.MPI_Allreduce(&(uint64_t){++made}, &w->seed, 1, MPI_INT64_T, MPI_MAX, comm);
}

/* Hosts pass over an empty call, so some programs make it on some ranks only. */
static bool is_empty_or_invalid(const arguments *a, const context *x)
{
    const coll_traits *const t = traits_of(a->collective);
    if (a->collective == BARRIER || t->by_edge || (t->uneven && !t->reduces))
        return false;
    const bool at_root = a->root == x->blank.rank;
    const bool sends = t->reduces || (t->direction == ALL_TO_ROOT && !at_root) ||
                       (is_scatter(a->collective) && at_root);
    const side *const s = sends ? &a->send : &a->receive;
    MPI_Count size = 0;
    if ((t->uneven || s->count > 0) && s->type && s->type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(s->type, &size);
    return size <= 0;
}

call_turn turn_take(const arguments *a)
{
    context *const x = a->form != BLOCKING || job.declined ? NULL : context_of(a->comm);
    watch *const w = !x || x->declined || x->blank.remote_ranks ? NULL : watch_of(x);
    if (!w || is_empty_or_invalid(a, x) || !host_is_interchangeable(a) ||
        (job.settings.reproducible && collective_reduces(a->collective)))
        return NO_TURN;
    const uint64_t seed = w->seed * COLLECTIVES + a->collective;
    return side_for_call(seed, w->turns[a->collective]++) == SIDE_HOST ? HOSTS_TURN : TUTTIS_TURN;
}

void turn_give_back(watch *w, collective which)
{
    w->turns[which]--;
}

void turn_note(collective which, unsigned size_class, call_turn whose, double seconds)
{
    samples_add(&samples[which][range_of_class(size_class)],
                whose == HOSTS_TURN ? SIDE_HOST : SIDE_TUTTI, seconds);
}

void turns_compare(comparison *result)
{
    for (collective which = 0; which < COLLECTIVES; which++)
        for (unsigned cell = 0; cell < SIZE_RANGES; cell++)
            result->cells[which][cell] = projection_of(&samples[which][cell]);
    result->set_up_seconds = set_up_seconds;
    result->turnless_seconds = tallies_turnless_seconds();
}
