! The five neighbourhood collectives on a ring, blocking and not. BINDING is 90 or 2008.
program halos
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Comm) :: ring
  type(MPI_Request) :: request
  type(MPI_Datatype) :: types(2)
#else
  use mpi
  implicit none
  integer :: ring, request, types(2)
#endif
  integer, asynchronous :: mine(2), got(2)
  integer :: ranks, rank, below, above, error, which
  integer :: ones(2) = [1, 1], places(2) = [0, 1]
  integer(MPI_ADDRESS_KIND) :: addresses(2) = [0, 4]

  call MPI_Init(error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring, error)
  call MPI_Comm_rank(ring, rank, error)
  call MPI_Cart_shift(ring, 0, 1, below, above, error)
  mine = [10 * rank, 10 * rank + 1]
  types = MPI_INTEGER

  do which = 1, 10
    got = -1
    request = MPI_REQUEST_NULL
    select case (which)
    case (1)
      call MPI_Neighbor_allgather(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, error)
    case (2)
      call MPI_Ineighbor_allgather(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, request, error)
    case (3)
      call MPI_Neighbor_allgatherv(mine, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, error)
    case (4)
      call MPI_Ineighbor_allgatherv(mine, 1, MPI_INTEGER, got, ones, places, MPI_INTEGER, ring, &
                                    request, error)
    case (5)
      call MPI_Neighbor_alltoall(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, error)
    case (6)
      call MPI_Ineighbor_alltoall(mine, 1, MPI_INTEGER, got, 1, MPI_INTEGER, ring, request, error)
    case (7)
      call MPI_Neighbor_alltoallv(mine, ones, places, MPI_INTEGER, got, ones, places, MPI_INTEGER, &
                                  ring, error)
    case (8)
      call MPI_Ineighbor_alltoallv(mine, ones, places, MPI_INTEGER, got, ones, places, &
                                   MPI_INTEGER, ring, request, error)
    case (9)
      call MPI_Neighbor_alltoallw(mine, ones, addresses, types, got, ones, addresses, types, ring, &
                                  error)
    case (10)
      call MPI_Ineighbor_alltoallw(mine, ones, addresses, types, got, ones, addresses, types, ring, &
                                   request, error)
    end select
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (any(got /= [10 * below + merge(1, 0, which > 4), 10 * above])) then
      print *, 'call', which, 'gives', got
      call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end if
  end do
  call MPI_Finalize(error)
end program
