#include "mpi/datatype/pack.h"

#include "mpi/host/errors.h"
#include "mpi/host/functions.h"
#include "mpi/host/job.h"

#include <limits.h>

typedef enum { PACK, UNPACK } direction;

bool host_can_pack(MPI_Datatype handle)
{
    const char unread = 0; /* MPICH checks the type only if there is something to send */
    return PMPI_Send(&unread, 1, handle, MPI_PROC_NULL, 0, job.self) == MPI_SUCCESS;
}

int byte_run(size_t bytes, MPI_Datatype *type)
{
    enum { GIBIBYTE = 1 << 30 };
    *type = MPI_BYTE;
    if (bytes <= INT_MAX)
        return (int)bytes;
    const int lengths[] = {(int)(bytes / GIBIBYTE), (int)(bytes % GIBIBYTE)};
    const MPI_Aint places[] = {0, (MPI_Aint)(bytes - bytes % GIBIBYTE)};
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    PMPI_Type_contiguous(GIBIBYTE, MPI_BYTE, &parts[0]);
    PMPI_Type_create_struct(2, lengths, places, parts, type);
    PMPI_Type_commit(type);
    host.MPI_Type_free(&parts[0]);
    return 1;
}

void free_byte_run(MPI_Datatype type)
{
    if (type != MPI_BYTE)
        host.MPI_Type_free(&type);
}

/* MPI_Pack counts in int, and some hosts refuse it MPI_BOTTOM. A message to oneself does not. */
static int move_by_message(direction way, MPI_Datatype handle, const layout *l, void *elements,
                           int count, void *packed)
{
    MPI_Datatype bytes;
    const int length = byte_run((size_t)count * l->element.size, &bytes), tag = job_take_tags();
    const int error = tag < 0       ? MPI_ERR_NO_MEM
                      : way == PACK ? PMPI_Sendrecv(elements, count, handle, 0, tag, packed, length,
                                                    bytes, 0, tag, job.self, MPI_STATUS_IGNORE)
                                    : PMPI_Sendrecv(packed, length, bytes, 0, tag, elements, count,
                                                    handle, 0, tag, job.self, MPI_STATUS_IGNORE);
    job_return_tags(tag);
    free_byte_run(bytes);
    return error;
}

static int move_some(direction way, MPI_Datatype handle, const layout *l, void *elements, int count,
                     void *packed)
{
    if (l->element.size > INT_MAX || !elements)
        return move_by_message(way, handle, l, elements, count, packed);
    const int bytes = count * (int)l->element.size;
    int position = 0;
    return way == PACK ? PMPI_Pack(elements, count, handle, packed, bytes, &position, job.self)
                       : PMPI_Unpack(packed, bytes, &position, elements, count, handle, job.self);
}

static void move(direction way, MPI_Datatype handle, const layout *l, intptr_t elements,
                 size_t count, char *packed)
{
    const size_t most = larger(INT_MAX / l->element.size, 1);
    for (size_t done = 0; done < count; done += most)
        if (move_some(way, handle, l, (void *)(elements + (ptrdiff_t)done * l->extent),
                      (int)smaller(most, count - done), packed + done * l->element.size))
            abort_job("the host MPI could not pack a datatype");
}

void host_pack(MPI_Datatype handle, const layout *l, const void *elements, size_t count,
               void *packed)
{
    move(PACK, handle, l, (intptr_t)elements, count, packed);
}

void host_unpack(MPI_Datatype handle, const layout *l, void *elements, size_t count,
                 const void *packed)
{
    move(UNPACK, handle, l, (intptr_t)elements, count, (char *)packed);
}
