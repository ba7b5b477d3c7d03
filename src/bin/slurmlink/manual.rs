//! `slurmlink manual`: the man page and shell completions.

use std::io::{self, Write};

use clap::{Arg, CommandFactory};
use clap_complete::Shell;

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print completions for this shell in place of the man page
    shell: Option<Shell>,
}

pub fn run(arguments: Arguments) -> Status {
    let command = crate::Arguments::command();
    let mut text = Vec::new();
    if let Some(shell) = arguments.shell {
        // `submit` reads sbatch's options itself, so clap has to be told of them.
        let options =
            slurmlink::option_names().map(|(name, letter)| Arg::new(name).long(name).short(letter));
        let mut command = command.mut_subcommand("submit", |submit| submit.args(options));
        clap_complete::generate(shell, &mut command, "slurmlink", &mut text);
    } else {
        let page = clap_mangen::Man::new(command.clone());
        page.render_title(&mut text)?;
        page.render_name_section(&mut text)?;
        page.render_synopsis_section(&mut text)?;
        for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            let (name, about) = (subcommand.get_name(), subcommand.get_about().unwrap_or_default());
            let mut options = Vec::new();
            clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
            let options = String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "");
            write!(text, ".SH \"slurmlink {name}\"\n{about}.\n{options}")?;
        }
    }
    io::stdout().write_all(&text)?;
    Ok(0)
}
