/* Submits a batch script, follows the job, and prints its states, exit code and output.
 *
 *     cc gateway.c -o gateway $(pkg-config --cflags --libs slurmlink)
 *     ./gateway flow.sh
 */
#include <slurmlink.h>
#include <stdio.h>
#include <stdlib.h>

static void check(slk_status status)
{
    if (status != SLK_OK) {
        fprintf(stderr, "gateway: %s\n", slk_last_error());
        exit(2);
    }
}

static void show(const slk_job *job)
{
    printf("job %u is %s %s\n", slk_job_get_id(job).number, slk_state_name(slk_job_state(job)),
           slk_job_nodes(job));
    fflush(stdout);
}

static void print_output(slk_job_id id)
{
    char name[64];
    snprintf(name, sizeof name, "gateway.%u.out", id.number);
    FILE *file = fopen(name, "r");
    if (!file)
        return;
    for (int byte; (byte = getc(file)) != EOF;)
        putchar(byte);
    fclose(file);
}

int main(int argc, char **argv)
{
    slk_client *client;
    slk_spec *spec;
    slk_job_id id;
    slk_job *job;

    check(slk_client_open(NULL, &client));
    check(slk_spec_from_file(argc == 2 ? argv[1] : "flow.sh", &spec));
    check(slk_spec_set(spec, "output", "gateway.%j.out"));
    check(slk_spec_set(spec, "wait", NULL)); /* asks Slurm to say when the job ends */
    check(slk_submit(client, spec, &id));
    slk_spec_free(spec);

    check(slk_query(client, id, &job));
    show(job);
    slk_job_free(job);

    check(slk_wait_started(client, id, SLK_FOREVER, &job));
    show(job);
    slk_job_free(job);

    check(slk_wait(client, id, SLK_FOREVER, &job));
    show(job);
    printf("exit code %d\n", slk_job_exit_code(job));
    print_output(id);

    int completed = slk_job_state(job) == SLK_COMPLETED;
    slk_job_free(job);
    slk_client_free(client);
    return completed ? 0 : 1;
}
