//! Sending diagnostics to one function, for programs that have no `tracing` subscriber of their own.

use std::fmt::{self, Write};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

/// Makes `sink` the process's subscriber for events up to `most_detailed`. It gets each as one
/// line, with control characters escaped. Returns false if there is a subscriber already.
pub fn forward(most_detailed: Level, sink: impl Fn(Level, &str) + Send + Sync + 'static) -> bool {
    tracing::subscriber::set_global_default(Forward { most_detailed, sink }).is_ok()
}

/// `text` with its control characters escaped, so that it stays on one line and cannot steer a
/// terminal.
pub fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect::<String>().into()
}

struct Forward<F> {
    most_detailed: Level,
    sink: F,
}

impl<F: Fn(Level, &str) + 'static> Subscriber for Forward<F> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= self.most_detailed
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        (self.sink)(*event.metadata().level(), &printable(&line));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
