/* Seeded datatypes of every constructor, nested, against the host's own packing. Tutti must move
 * them all by its own loops. Handles are reused, also after a free that Tutti cannot see. */
#include "support/job.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 1500, MOST_PIECES = 40, MOST_DIMENSIONS = 3, LONG_BYTES = 150000 };

typedef enum {
    CONTIGUOUS,
    VECTOR,
    HVECTOR,
    INDEXED,
    HINDEXED,
    INDEXED_BLOCK,
    HINDEXED_BLOCK,
    STRUCT,
    SUBARRAY,
    DARRAY,
    DUP,
    CONSTRUCTORS
} constructor;

#pragma GCC visibility push(default)
int PMPI_Pack(const void *in, int count, MPI_Datatype type, void *out, int bytes, int *at,
              MPI_Comm comm)
{
    (void)in, (void)count, (void)type, (void)out, (void)bytes, (void)comm;
    *at = 0;
    fail("the host was asked to pack");
}
#pragma GCC visibility pop

static int below(int limit)
{
    static unsigned short seed[3] = {4, 5, 6};
    return (int)(nrand48(seed) % limit);
}

static MPI_Aint extent_of(MPI_Datatype type, MPI_Aint *low)
{
    MPI_Aint unused, extent;
    MPI_Type_get_extent(type, low ? low : &unused, &extent);
    return extent;
}

static MPI_Datatype draw_type(int depth);

static MPI_Datatype draw_list(constructor how, MPI_Datatype part, int depth)
{
    const int count = 1 + below(depth || below(4) ? 4 : MOST_PIECES), same = 1 + below(3);
    const bool one_length = how == INDEXED_BLOCK || how == HINDEXED_BLOCK, backwards = !below(4);
    int lengths[MOST_PIECES], places[MOST_PIECES], edge = 0;
    MPI_Aint offsets[MOST_PIECES], end = 0, low;
    MPI_Datatype parts[MOST_PIECES], made;
    for (int n = 0; n < count; n++) {
        const int i = backwards ? count - 1 - n : n, gap = below(2);
        parts[i] = how == STRUCT ? draw_type(depth) : part;
        lengths[i] = one_length ? same : n ? below(4) : 1;
        places[i] = edge + gap;
        edge += gap + lengths[i];
        const MPI_Aint extent = extent_of(parts[i], &low);
        offsets[i] = end + 3 * gap - low;
        end += 3 * gap + lengths[i] * extent;
    }
    if (how == INDEXED)
        MPI_Type_indexed(count, lengths, places, part, &made);
    else if (how == HINDEXED)
        MPI_Type_create_hindexed(count, lengths, offsets, part, &made);
    else if (how == INDEXED_BLOCK)
        MPI_Type_create_indexed_block(count, same, places, part, &made);
    else if (how == HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block(count, same, offsets, part, &made);
    else
        MPI_Type_create_struct(count, lengths, offsets, parts, &made);
    for (int i = 0; how == STRUCT && i < count; i++)
        MPI_Type_free(&parts[i]);
    return made;
}

static MPI_Datatype draw_array(constructor how, MPI_Datatype part)
{
    const int n = 1 + below(MOST_DIMENSIONS), order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int sizes[MOST_DIMENSIONS], kept[MOST_DIMENSIONS], starts[MOST_DIMENSIONS];
    int ways[MOST_DIMENSIONS], blocks[MOST_DIMENSIONS], grid[MOST_DIMENSIONS], ranks = 1;
    MPI_Datatype made;
    for (int d = 0; d < n; d++) {
        sizes[d] = 3 + below(12 / n);
        kept[d] = 1 + below(sizes[d]);
        starts[d] = below(sizes[d] - kept[d] + 1);
        ways[d] = below(2)   ? MPI_DISTRIBUTE_CYCLIC
                  : below(2) ? MPI_DISTRIBUTE_BLOCK
                             : MPI_DISTRIBUTE_NONE;
        blocks[d] = ways[d] == MPI_DISTRIBUTE_CYCLIC && below(2) ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
        ranks *= grid[d] = ways[d] == MPI_DISTRIBUTE_NONE ? 1 : 1 + below(2);
    }
    if (how == DARRAY)
        MPI_Type_create_darray(ranks, below(ranks), n, sizes, ways, blocks, grid, order, part,
                               &made);
    else
        MPI_Type_create_subarray(n, sizes, kept, starts, order, part, &made);
    return made;
}

/* Its bounds enclose its bytes, so copies of it do not overlap. */
static MPI_Datatype draw_type(int depth)
{
    const MPI_Datatype named[] = {MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT};
    MPI_Datatype made, part, bounded;
    if (!depth || !below(6)) {
        MPI_Type_dup(named[below(COUNT(named))], &made);
        return made;
    }
    part = draw_type(depth - 1);
    const constructor how = (constructor)below(CONSTRUCTORS);
    const int count = 1 + below(9), length = 1 + below(3);
    const int stride = (length + below(2)) * (below(4) ? 1 : -1);
    if (how == CONTIGUOUS)
        MPI_Type_contiguous(count, part, &made);
    else if (how == VECTOR)
        MPI_Type_vector(count, length, stride, part, &made);
    else if (how == HVECTOR)
        MPI_Type_create_hvector(count, length, stride * (extent_of(part, NULL) + 1), part, &made);
    else if (how == DUP)
        MPI_Type_dup(part, &made);
    else
        made = how < SUBARRAY ? draw_list(how, part, depth - 1) : draw_array(how, part);
    MPI_Aint low, span;
    MPI_Type_get_true_extent(made, &low, &span);
    MPI_Type_create_resized(made, low, span + 2 * (MPI_Aint)below(2), &bounded);
    MPI_Type_free(&part);
    MPI_Type_free(&made);
    return bounded;
}

static char *pattern(size_t bytes, int seed)
{
    char *const all = allocate(bytes);
    for (size_t i = 0; i < bytes; i++)
        all[i] = (char)((i + (size_t)seed * 1009) * 2654435761U >> 17);
    return all;
}

/* Each rank sends packed bytes, or elements, and receives the one or the other. */
static void gather(MPI_Datatype type, int count, bool sends_packed, bool receives_packed)
{
    int bytes;
    MPI_Aint low;
    MPI_Type_size(type, &bytes);
    bytes *= count;
    const size_t span = (size_t)(count * extent_of(type, &low)), all = span * (size_t)size;
    char *const got = pattern(all, size), *const expected = pattern(all, size);
    char *const packed = allocate((size_t)bytes);
    for (int turn = 1; turn <= size; turn++) {
        const int who = (rank + turn) % size;
        char *const elements = pattern(span, who);
        MPI_Pack(elements - low, count, type, packed, bytes, &(int){0}, WORLD);
        if (receives_packed)
            memcpy(expected + (size_t)who * (size_t)bytes, packed, (size_t)bytes);
        else
            MPI_Unpack(packed, bytes, &(int){0}, expected + (size_t)who * span - low, count, type,
                       WORLD);
        if (who == rank)
            MPI_Allgather(sends_packed ? packed : elements - low, sends_packed ? bytes : count,
                          sends_packed ? MPI_PACKED : type, receives_packed ? got : got - low,
                          receives_packed ? bytes : count, receives_packed ? MPI_PACKED : type,
                          WORLD);
        free(elements);
    }
    CHECK(!memcmp(got, expected, all), "the bytes differ from the host's");
    free(got);
    free(expected);
    free(packed);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    Dl_info library;
    int (*free_unseen)(MPI_Datatype *);
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_processor_name"), &library), "no host library");
    *(void **)&free_unseen =
        dlsym(dlopen(library.dli_fname, RTLD_NOLOAD | RTLD_LAZY), "PMPI_Type_free");
    for (int trial = 0; trial < TRIALS; trial++) {
        doing("trial %d", trial);
        MPI_Datatype type = committed(draw_type(1 + below(3)));
        const int most = below(10) ? 3 : 1 + (int)(LONG_BYTES / extent_of(type, NULL));
        for (int uses = 1 + below(7); uses > 0; uses--) {
            const int count = 1 + below(most), way = below(3);
            gather(type, count, way == 0, way == 1);
        }
        (below(2) ? MPI_Type_free : free_unseen)(&type);
    }
    return MPI_Finalize();
}
