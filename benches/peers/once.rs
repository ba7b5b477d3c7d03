//! The work of once_c.c through the Rust library. This executable does it when named `once_rust`.

use slurmlink::grid::site_info_xml;
use slurmlink::launch::{Invocation, Pack};
use slurmlink::{
    Action, BulkOptions, Client, EventKind, Graph, JobFilter, JobId, JobSpec, JobUpdate, Owners,
    Reach, Result,
};

pub const NAME: &str = "once_rust";

pub fn once(work: &str, word: &str) -> Result<()> {
    let outcome = match work {
        "pack" => {
            let (pack, commands) = Pack::from_args([word])?.expect("a file of tasks");
            pack.run(commands, |_| {})?
        }
        "run" => match Invocation::from_args([word], false)? {
            Invocation::Run(launch) => launch.run()?,
            _ => panic!("{word} is no program"),
        },
        "plan" => match Invocation::from_args(["--dry-run", word], false)? {
            Invocation::Plan(launch, _) => return launch.plan().map(drop),
            _ => panic!("{word} asks for no plan"),
        },
        _ => return ask(&Client::open()?, work, word),
    };
    assert_eq!(outcome.status, 0);
    Ok(())
}

fn ask(client: &Client, work: &str, word: &str) -> Result<()> {
    match work {
        "graph" => drop(client.submit_graph(&Graph::from_file(word)?, None, |_| {})?),
        "finish" => drop(client.run(&JobSpec::wrap(word))?),
        "key" => _ = client.submit(&JobSpec::wrap("true").hold(true).key(word))?,
        "submit" => _ = client.submit(&JobSpec::from_file(word)?)?,
        "estimate" => _ = client.estimate(&JobSpec::from_file(word)?)?,
        "jobs" => assert!(!client.list_jobs(&JobFilter::default())?.is_empty()),
        "licenses" => assert!(!client.licenses()?.is_empty()),
        "reservations" => assert!(!client.reservations()?.is_empty()),
        "nodes" => assert!(!client.nodes()?.is_empty()),
        "queues" => assert!(!client.queues()?.is_empty()),
        "site-info" => assert!(site_info_xml(word, &client.queues()?).contains("<Queue")),
        "many" | "fold" => {
            let mut options = BulkOptions::default();
            options.fold = work == "fold";
            let numbers = 0..word.parse::<usize>().expect("a count");
            let specs = numbers.map(|n| Ok(JobSpec::wrap(format!("./solve {n}")).hold(true)));
            client.submit_many(specs, &options, |id| _ = id.unwrap())?;
        }
        _ => act(client, work, &word.split(',').map(str::parse).collect::<Result<Vec<_>>>()?)?,
    }
    Ok(())
}

fn act(client: &Client, work: &str, ids: &[JobId]) -> Result<()> {
    let each = |action| client.act_on_many(ids, &action).map(|all| all.iter().flatten().count());
    let done = match work {
        "cancel" => each(Action::Cancel)?,
        "hold" => each(Action::Hold)?,
        "release" => each(Action::Release)?,
        "suspend" => each(Action::Suspend)?,
        "resume" => each(Action::Resume)?,
        "requeue" => each(Action::Requeue { hold: false })?,
        "signal" => each(Action::Signal(libc::SIGCONT as u16, Reach::BatchShell))?,
        "update" => {
            let mut update = JobUpdate::default();
            update.comment = Some("new".into());
            each(Action::Update(update))?
        }
        "steps" => client.steps(Some(ids[0]))?.len(),
        "wait" => client.wait_all(ids, None)?.len(),
        _ => {
            let (mut watcher, mut ended) = (client.watch(Owners::Nobody)?, 0);
            ids.iter().try_for_each(|&id| watcher.follow(id))?;
            while let Some(event) = watcher.next(None)? {
                ended += usize::from(event.kind == EventKind::Ended);
            }
            ended
        }
    };
    assert_eq!(done, ids.len());
    Ok(())
}
