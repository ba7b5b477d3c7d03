/* The same work through slurmlink's C ABI, reading the script anew for every job. */
#include "timed.h"
#include <slurmlink.h>

static slk_client *client;

static void set_up(void)
{
    if (slk_client_open(NULL, &client))
        exit(1);
}

static int submit_one(void)
{
    slk_spec *spec;
    slk_job_id id;
    if (slk_spec_from_script(SCRIPT, strlen(SCRIPT), &spec) || slk_submit(client, spec, &id))
        return 1;
    slk_spec_free(spec);
    return 0;
}

static int query_one(unsigned number)
{
    slk_job *found;
    if (slk_query(client, slk_job_id_from_number(number), &found))
        return 1;
    int wrong = slk_job_state(found) != SLK_PENDING;
    slk_job_free(found);
    return wrong;
}

static int list_all(void)
{
    slk_job_list *jobs;
    int wrong = 0;
    if (slk_list_jobs(client, NULL, &jobs))
        return 1;
    for (size_t i = 0; i < slk_job_list_count(jobs); i++)
        wrong |= slk_job_state(slk_job_list_get(jobs, i)) != SLK_PENDING;
    slk_job_list_free(jobs);
    return wrong;
}
