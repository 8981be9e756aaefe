#include "mpi/watch/call_bytes.h"

static size_t bytes_of(MPI_Count count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return (size_t)(count * size);
}

static size_t bytes_of_side(const arguments *a, const side *s, size_t blocks)
{
    if (!s->counts)
        return blocks ? blocks * bytes_of(s->count, s->type) : 0;
    size_t bytes = 0;
    for (size_t i = 0; i < blocks; i++)
        bytes +=
            bytes_of(a->large ? ((const MPI_Count *)s->counts)[i] : ((const int *)s->counts)[i],
                     s->types ? s->types[i] : s->type);
    return bytes;
}

static call_size size_by_edges(const arguments *a)
{
    int kind, in, out, other;
    PMPI_Topo_test(a->comm, &kind);
    if (kind == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(a->comm, &in, &out, &other);
    } else if (kind == MPI_GRAPH) {
        PMPI_Comm_rank(a->comm, &other);
        PMPI_Graph_neighbors_count(a->comm, other, &in);
        out = in;
    } else {
        PMPI_Cartdim_get(a->comm, &other);
        in = out = 2 * other;
    }
    const size_t sent = (size_t)(traits_of(a->collective)->personal ? out : out > 0);
    return (call_size){
        larger(bytes_of_side(a, &a->send, sent), bytes_of_side(a, &a->receive, (size_t)in)),
        larger(larger(sent, (size_t)in), 1)};
}

call_size size_of_call(const arguments *a)
{
    if (is_neighborhood(a->collective))
        return size_by_edges(a);
    const coll_traits *const t = traits_of(a->collective);
    const bool rooted = collective_has_root(a->collective);
    int between_groups, rank, peers;
    if (a->collective == BARRIER || (rooted && a->root == MPI_PROC_NULL))
        return (call_size){0, 1};
    PMPI_Comm_test_inter(a->comm, &between_groups);
    PMPI_Comm_rank(a->comm, &rank);
    (between_groups && !t->reduces ? PMPI_Comm_remote_size : PMPI_Comm_size)(a->comm, &peers);
    const bool at_root = a->root == (between_groups ? MPI_ROOT : rank);
    const size_t blocks =
        has_rank_blocks(a->collective) && (!rooted || at_root) ? (size_t)peers : 1;

    if (t->reduces || (rooted && has_rank_blocks(a->collective) && at_root == t->personal))
        return (call_size){bytes_of_side(a, &a->send, blocks), blocks};
    const size_t sent = is_all_to_all(a->collective) && a->send.address != MPI_IN_PLACE
                            ? bytes_of_side(a, &a->send, blocks)
                            : 0;
    return (call_size){larger(sent, bytes_of_side(a, &a->receive, blocks)), blocks};
}
