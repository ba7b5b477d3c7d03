! Prints the same line as mpi.c.
program sums
  use mpi
  implicit none
  integer :: rank, ranks, total, node, local, status
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, status)
  call MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node, status)
  call MPI_Comm_size(node, local, status)
  call MPI_Comm_free(node, status)
  print '(4(a,i0))', 'rank ', rank, ' of ', ranks, ' sum ', total, ' local ', local
  call MPI_Finalize(status)
end program sums
