/* `drmaa_many bulk|state|hold|cancel COUNT` prints the seconds that this takes for COUNT held jobs. */
#include <slurmlink/drmaa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NO_MESSAGE NULL, 0

static void check(int failure)
{
    if (failure)
        exit(1);
}

int main(int argc, char **argv)
{
    check(argc != 3);
    int count = atoi(argv[2]), bulk = !strcmp(argv[1], "bulk"), state;
    char ids[count][32];
    drmaa_job_template_t *job;
    drmaa_job_ids_t *list;
    struct timespec began, ended;

    check(drmaa_init(NULL, NO_MESSAGE) || drmaa_allocate_job_template(&job, NO_MESSAGE));
    check(drmaa_set_attribute(job, DRMAA_REMOTE_COMMAND, "true", NO_MESSAGE));
    check(drmaa_set_attribute(job, DRMAA_JS_STATE, DRMAA_SUBMISSION_STATE_HOLD, NO_MESSAGE));
    /* The first call loads plugins. */
    for (int i = 0; i < (bulk ? 1 : count); i++)
        check(drmaa_run_job(ids[i], sizeof ids[i], job, NO_MESSAGE));

    clock_gettime(CLOCK_MONOTONIC, &began);
    if (bulk) {
        check(drmaa_run_bulk_jobs(&list, job, 1, count, 1, NO_MESSAGE));
        for (int i = 0; i < count; i++)
            check(drmaa_get_next_job_id(list, ids[i], sizeof ids[i]));
    } else if (!strcmp(argv[1], "state")) {
        for (int i = 0; i < count; i++)
            check(drmaa_job_ps(ids[i], &state, NO_MESSAGE) || state != DRMAA_PS_USER_ON_HOLD);
    } else {
        int action = strcmp(argv[1], "hold") ? DRMAA_CONTROL_TERMINATE : DRMAA_CONTROL_HOLD;
        check(drmaa_control(DRMAA_JOB_IDS_SESSION_ALL, action, NO_MESSAGE));
    }
    clock_gettime(CLOCK_MONOTONIC, &ended);
    printf("%f\n", ended.tv_sec - began.tv_sec + (ended.tv_nsec - began.tv_nsec) / 1e9);
    return 0;
}
