//! The Fortran module, through programs that `tests/programs/Makefile` builds.

use crate::fixture::*;

#[test]
fn every_kind_of_argument_is_converted_on_every_release() {
    in_cluster(&[], || assert_eq!(sh(&program("fortran_api")).ok(), "done"));
}

#[test]
fn the_example_mpi_program_goes_on_after_its_time_is_nearly_up() {
    in_cluster(&[], || {
        let line = format!("slurmlink run {}", mpi_program("restartable"));
        let mut spec = slurmlink::JobSpec::wrap(line).tasks(2).output("out");
        [("time", "2"), ("open-mode", "append")]
            .iter()
            .for_each(|&(name, value)| spec.set(name, Some(value)).unwrap());
        let id = client().submit(&spec).unwrap();
        start_again(id);
        let job = client().wait(id, SOON).unwrap();
        assert!(job.succeeded() && job.restarts == 1, "{job:?} {}", read("out"));
        assert!(
            read("out").ends_with("going on from step 4\nthe total is 63\n"),
            "{}",
            read("out")
        );
    });
}
