/* Prints a plan's first CPU for each rank, and its host file. The arguments are the options. */
#include "check.h"
#include <slurmlink.h>

int main(int argc, const char **argv)
{
    slk_plan *plan;
    OK(slk_plan_new(argv + 1, argc - 1, &plan));
    for (size_t rank = 0; rank < slk_plan_rank_count(plan); rank++)
        printf("%s %d\n", slk_plan_node(plan, rank), slk_plan_cpu(plan, rank, 0));
    printf("%s", slk_plan_text(plan, SLK_PLAN_HOST_FILE));
    slk_plan_free(plan);
    return 0;
}
