/* One piece of work, timed from outside. The arguments are one of
 *   submit|estimate SCRIPT    many|fold COUNT    graph|pack FILE
 *   run PROGRAM               finish COMMAND     key KEY           plan OPTION
 *   jobs|nodes|queues|licenses|reservations all
 *   cancel|hold|release|update|signal|suspend|resume|requeue|steps|wait|events ID,ID,... */
#include <signal.h>
#include <slurmlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    slk_status (*get)(slk_client *, slk_table **);
} TABLES[] = {{"nodes", slk_nodes}, {"queues", slk_queues}, {"licenses", slk_licenses}, {"reservations", slk_reservations}};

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

static size_t count_ends(slk_client *client, const slk_job_id *ids, size_t count)
{
    slk_watcher *watcher;
    slk_event *event;
    size_t ended = 0;
    check(slk_watcher_new(client, SLK_NOBODY, &watcher));
    for (size_t i = 0; i < count; i++)
        check(slk_watcher_follow(watcher, ids[i]));
    while (slk_watcher_next(watcher, SLK_FOREVER, &event) == SLK_OK) {
        ended += slk_event_get_kind(event) == SLK_EVENT_ENDED;
        slk_event_free(event);
    }
    return ended;
}

static slk_status act_on_one(slk_client *client, const char *work, slk_job_id id)
{
    if (!strcmp(work, "suspend"))
        return slk_suspend(client, id);
    if (!strcmp(work, "resume"))
        return slk_resume(client, id);
    if (!strcmp(work, "requeue"))
        return slk_requeue(client, id, false);
    return slk_signal(client, id, SIGCONT, true);
}

static slk_status act_on_many(slk_client *client, const char *work, const slk_job_id *ids, size_t count, slk_results **results)
{
    if (!strcmp(work, "cancel"))
        return slk_cancel_many(client, ids, count, results);
    if (!strcmp(work, "hold"))
        return slk_hold_many(client, ids, count, results);
    if (!strcmp(work, "release"))
        return slk_release_many(client, ids, count, results);
    return slk_update_many(client, ids, count, "comment", "new", results);
}

static void act(slk_client *client, const char *work, const char *list)
{
    slk_job_id ids[strlen(list) / 2 + 1];
    slk_results *results;
    slk_job_list *jobs;
    slk_table *table;
    size_t count = 0;
    for (char *id = strtok(strdup(list), ","); id; id = strtok(NULL, ","))
        check(slk_job_id_parse(id, &ids[count++]));

    if (strstr("cancel hold release update", work)) {
        check(act_on_many(client, work, ids, count, &results));
        for (size_t i = 0; i < count; i++)
            check(slk_results_get(results, i, &ids[i]));
    } else if (!strcmp(work, "wait")) {
        check(slk_wait_all(client, ids, count, SLK_FOREVER, &jobs) || slk_job_list_count(jobs) != count);
    } else if (!strcmp(work, "events")) {
        check(count_ends(client, ids, count) != count);
    } else if (!strcmp(work, "steps")) {
        check(slk_steps(client, ids[0], &table) || !slk_table_count(table));
    } else {
        check(act_on_one(client, work, ids[0]));
    }
}

int main(int argc, const char **argv)
{
    slk_client *client;
    slk_graph *graph;
    slk_plan *plan;
    slk_results *results;
    slk_job_id id;
    slk_spec *spec;
    slk_job *job;
    slk_job_list *jobs;
    slk_table *table;
    int32_t status;

    check(argc != 3);
    if (!strcmp(argv[1], "pack"))
        return slk_pack(argv + 2, 1, &status) || status;
    if (!strcmp(argv[1], "run"))
        return slk_run(argv + 2, 1, &status) || status;
    if (!strcmp(argv[1], "plan"))
        return slk_plan_new(argv + 2, 1, &plan);
    check(slk_client_open(NULL, &client));
    if (!strcmp(argv[1], "graph"))
        return slk_graph_from_file(argv[2], &graph) || slk_submit_graph(client, graph, NULL, &results);
    if (!strcmp(argv[1], "finish"))
        return slk_submit(client, wrap(argv[2], "wait"), &id) || slk_wait(client, id, SLK_FOREVER, &job);
    if (!strcmp(argv[1], "key")) {
        spec = wrap("true", "hold");
        return slk_spec_set(spec, "key", argv[2]) || slk_submit(client, spec, &id);
    }
    if (!strcmp(argv[1], "submit"))
        return slk_spec_from_file(argv[2], &spec) || slk_submit(client, spec, &id);
    if (!strcmp(argv[1], "estimate"))
        return slk_spec_from_file(argv[2], &spec) || slk_estimate(client, spec, &table);
    if (!strcmp(argv[1], "jobs"))
        return slk_list_jobs(client, NULL, &jobs) || !slk_job_list_count(jobs);
    for (size_t i = 0; i < sizeof TABLES / sizeof *TABLES; i++)
        if (!strcmp(argv[1], TABLES[i].name))
            return TABLES[i].get(client, &table) || !slk_table_count(table);
    if (!strcmp(argv[1], "many") || !strcmp(argv[1], "fold"))
        submit_many(client, atoi(argv[2]), !strcmp(argv[1], "fold"));
    else
        act(client, argv[1], argv[2]);
    return 0;
}
