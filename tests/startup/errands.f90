program errands
  implicit none
  include 'mpif.h'
  integer :: rank, size, total, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  call MPI_Allreduce(rank + 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  if (total == size * (size + 1) / 2) print '(a, i0, a, i0)', 'right at ', rank, ' of ', size
end program
