/* Exchanges keys through Slurm's libpmi2, and prints what each rank learned.
 * With an argument, each rank reads only the last rank's keys. */
#include "check.h"
#include <slurm/pmi2.h>

int main(int argc, char **argv)
{
    (void)argv;
    int spawned, size, rank, appnum, length, found, sum = 0;
    char job[64], key[PMI2_MAX_KEYLEN], value[PMI2_MAX_VALLEN], leader[16];
    OK(PMI2_Init(&spawned, &size, &rank, &appnum));
    OK(PMI2_Job_GetId(job, sizeof job));

    for (int round = 0; round < 2; round++) {
        snprintf(key, sizeof key, "key-%d-%d", round, rank);
        snprintf(value, sizeof value, "a=b; c %d", rank);
        OK(PMI2_KVS_Put(key, value));
        OK(PMI2_KVS_Fence());
        for (int other = argc > 1 ? size - 1 : 0, read; other < size; other++) {
            snprintf(key, sizeof key, "key-%d-%d", round, other);
            OK(PMI2_KVS_Get(job, other, key, value, sizeof value, &length));
            CHECK(sscanf(value, "a=b; c %d", &read) == 1 && read == other);
            sum += round * read;
        }
    }

    snprintf(leader, sizeof leader, "%d", rank);
    if (!strcmp(getenv("SLURM_LOCALID"), "0"))
        OK(PMI2_Info_PutNodeAttr("leader", leader));
    OK(PMI2_Info_GetNodeAttr("leader", leader, sizeof leader, &found, 1));
    OK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found));
    CHECK(found);
    printf("rank %d of %d sum %d leader %s map %s\n", rank, size, sum, leader, value);
    return PMI2_Finalize();
}
