/* One large call, timed from outside: `many COUNT`, `fold COUNT`, `graph FILE`, `pack FILE`,
 * `run PROGRAM` or `wait COMMAND`. */
#include <slurmlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int failure)
{
    if (failure)
        exit(1);
}

static slk_spec *wrap(const char *command, const char *flag)
{
    slk_spec *spec;
    check(slk_spec_new(&spec) || slk_spec_set(spec, "wrap", command) || slk_spec_set(spec, flag, NULL));
    return spec;
}

static void submit_many(slk_client *client, size_t count, bool fold)
{
    const slk_spec *specs[count];
    slk_bulk_options options = {.size = sizeof options, .fold = fold};
    slk_results *results;
    slk_job_id id;
    char command[32];
    for (size_t i = 0; i < count; i++) {
        snprintf(command, sizeof command, "./solve %zu", i);
        specs[i] = wrap(command, "hold");
    }
    check(slk_submit_many(client, specs, count, &options, &results));
    for (size_t i = 0; i < count; i++)
        check(slk_results_get(results, i, &id));
}

int main(int argc, const char **argv)
{
    slk_client *client;
    slk_graph *graph;
    slk_results *results;
    slk_job_id id;
    slk_job *job;
    int32_t status;

    check(argc != 3);
    if (!strcmp(argv[1], "pack"))
        return slk_pack(argv + 2, 1, &status) || status;
    if (!strcmp(argv[1], "run"))
        return slk_run(argv + 2, 1, &status) || status;
    check(slk_client_open(NULL, &client));
    if (!strcmp(argv[1], "graph"))
        return slk_graph_from_file(argv[2], &graph) || slk_submit_graph(client, graph, NULL, &results);
    if (!strcmp(argv[1], "wait"))
        return slk_submit(client, wrap(argv[2], "wait"), &id) || slk_wait(client, id, SLK_FOREVER, &job);
    submit_many(client, atoi(argv[2]), !strcmp(argv[1], "fold"));
    return 0;
}
