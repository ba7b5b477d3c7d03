/* Every rank integrates a share of 4/(1+x^2) over [0, 1]; together they find pi. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const int steps = 1000000;
    int rank, size, node_rank, nodes;
    double share = 0, pi;
    MPI_Comm node;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = rank; i < steps; i += size) {
        double x = (i + 0.5) / steps;
        share += 4 / (1 + x * x) / steps;
    }
    MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &node_rank);
    int first_on_node = node_rank == 0;
    MPI_Reduce(&first_on_node, &nodes, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Comm_free(&node);

    if (rank == 0)
        printf("pi is %.9f, from %d ranks on %d nodes\n", pi, size, nodes);
    MPI_Finalize();
    return 0;
}
