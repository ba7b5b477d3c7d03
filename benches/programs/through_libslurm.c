/* The least that a program can do with libslurm: the limit for one request per job. */
#include "timed.h"
#include <slurm/slurm.h>
#include <unistd.h>

extern char **environ;
static char directory[4096];
static unsigned variables;

static void set_up(void)
{
    slurm_init(NULL);
    if (!getcwd(directory, sizeof directory))
        exit(1);
    while (environ[variables])
        variables++;
}

static int submit_one(void)
{
    job_desc_msg_t description;
    submit_response_msg_t *reply;
    slurm_init_job_desc_msg(&description);
    description.script = (char *)SCRIPT;
    description.name = "bench";
    description.priority = 0;
    description.user_id = getuid();
    description.group_id = getgid();
    description.work_dir = directory;
    description.environment = environ;
    description.env_size = variables;
    if (slurm_submit_batch_job(&description, &reply))
        return 1;
    slurm_free_submit_response_response_msg(reply);
    return 0;
}

static int query_one(unsigned number)
{
    job_info_msg_t *reply;
    if (slurm_load_job(&reply, number, SHOW_ALL | SHOW_LOCAL))
        return 1;
    slurm_free_job_info_msg(reply);
    return 0;
}

static int list_all(void)
{
    job_info_msg_t *reply;
    if (slurm_load_jobs(0, &reply, SHOW_ALL | SHOW_LOCAL))
        return 1;
    slurm_free_job_info_msg(reply);
    return 0;
}
