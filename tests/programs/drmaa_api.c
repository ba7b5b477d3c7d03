/* What of the DRMAA binding the Python package does not reach, through the header. */
#include <drmaa.h>

#include "check.h"

int main(void)
{
    char id[DRMAA_JOBNAME_BUFFER], why[8];
    drmaa_job_template_t *job;
    drmaa_attr_names_t *names;
    int count, status;
    CHECK(drmaa_allocate_job_template(&job, why, sizeof why) == DRMAA_ERRNO_NO_ACTIVE_SESSION && strlen(why) == 7);
    CHECK(drmaa_init("elsewhere", NULL, 0) == DRMAA_ERRNO_INVALID_CONTACT_STRING);
    OK(drmaa_init("sandbox", NULL, 0));
    OK(drmaa_allocate_job_template(&job, NULL, 0));
    OK(drmaa_get_attribute_names(&names, NULL, 0));
    OK(drmaa_get_num_attr_names(names, &count));
    while (drmaa_get_next_attr_name(names, id, sizeof id) != DRMAA_ERRNO_NO_MORE_ELEMENTS)
        count -= !drmaa_set_attribute(job, id, "", NULL, 0);
    CHECK(count == 0);
    drmaa_release_attr_names(names);
    drmaa_release_job_ids(NULL);

    CHECK(drmaa_set_attribute(job, DRMAA_TRANSFER_FILES, "i", NULL, 0) == DRMAA_ERRNO_INVALID_ARGUMENT);
    CHECK(drmaa_set_attribute(job, DRMAA_WD, NULL, NULL, 0) == DRMAA_ERRNO_INVALID_ARGUMENT);
    OK(drmaa_set_attribute(job, DRMAA_REMOTE_COMMAND, "true", NULL, 0));
    CHECK(drmaa_run_job(id, 2, job, NULL, 0) == DRMAA_ERRNO_INVALID_ARGUMENT);
    OK(drmaa_run_job(id, sizeof id, job, NULL, 0));
    CHECK(!strcmp(id, "1") && drmaa_control(id, -1, NULL, 0) == DRMAA_ERRNO_INVALID_ARGUMENT);
    OK(drmaa_wait(id, NULL, 0, &status, DRMAA_TIMEOUT_WAIT_FOREVER, NULL, NULL, 0));
    CHECK(!drmaa_wifexited(&count, status, NULL, 0) && count && *drmaa_strerror(-5));
    OK(drmaa_delete_job_template(job, NULL, 0));
    OK(drmaa_exit(NULL, 0));
    puts("done");
    return 0;
}
