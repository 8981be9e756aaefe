"""mpi4py asks for threads, and loads its MPI late and with local symbols."""
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
everyone = list(range(size))

assert world.bcast({"from": rank}, root=size - 1) == {"from": size - 1}
assert world.allgather("x" * rank) == ["x" * k for k in everyone]
assert world.alltoall([(rank, k) for k in everyone]) == [(k, rank) for k in everyone]
assert world.scatter(world.gather(rank)) == rank

ramp = np.arange(100_003, dtype=float)
data = ramp + rank
world.Allreduce(MPI.IN_PLACE, data)
assert (data == size * ramp + sum(everyone)).all()

small = np.full(70, 200, dtype=np.uint8)
world.Allreduce(MPI.IN_PLACE, small)
assert (small == 200 * size % 256).all()


def keep_left(left, right, _datatype):
    right[:] = left


first = MPI.Op.Create(keep_left, commute=False)
world.Scan(ramp + rank, data, first)
assert (data == ramp).all()
first.Free()

data = ramp * rank
world.Ibcast(data, root=1).Wait()
assert (data == ramp).all()
