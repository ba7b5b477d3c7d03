/* Prints "rank R of N sum S local L" from every rank. `mpi ACTION RANK` makes one rank misbehave. */
#include "check.h"
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, sum, local;
    MPI_Comm node;
    OK(MPI_Init(&argc, &argv));
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc == 3 && rank == atoi(argv[2])) {
        if (!strcmp(argv[1], "abort"))
            MPI_Abort(MPI_COMM_WORLD, 42);
        if (!strcmp(argv[1], "crash"))
            raise(SIGKILL);
        if (!strcmp(argv[1], "leave"))
            exit(0);
        if (!strcmp(argv[1], "spawn") && !MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN) &&
            MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &node, MPI_ERRCODES_IGNORE))
            puts("spawn is refused");
        if (!strcmp(argv[1], "hang") && puts("hanging") && !fflush(stdout))
            pause();
    }
    OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    OK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    MPI_Comm_size(node, &local);
    MPI_Comm_free(&node);
    printf("rank %d of %d sum %d local %d\n", rank, size, sum, local);
    /* Over TCP, MPICH's UCX device can hang in MPI_Finalize, under its own mpiexec too. */
    if (argc == 2 && !strcmp(argv[1], "abruptly") && !fflush(stdout) && !MPI_Barrier(MPI_COMM_WORLD))
        MPI_Abort(MPI_COMM_WORLD, 0);
    return MPI_Finalize();
}
