/* Ends a job with the status that a node reports after the kernel's out-of-memory killer. */
#include "check.h"
#include <slurm/slurm.h>

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    slurm_init(NULL);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t job = {.job_id = atoi(argv[1]), .step_id = NO_VAL, .step_het_comp = NO_VAL};
    return slurm_complete_job(&job, 253);
#else
    return slurm_complete_job(atoi(argv[1]), 253);
#endif
}
