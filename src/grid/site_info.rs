//! The queues as site-info XML.

use std::ops::Range;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::values::{Error, JobType, Need, Offer, Queue, Result, stored, text_file};

/// The queues as one `<SubCluster>`, on the gateway `host`.
pub fn site_info_xml(host: &str, queues: &[Queue]) -> String {
    let element = |name: &str, text: &str| format!("<{name}>{}</{name}>", escaped(text));
    let mut lines =
        vec![r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(), "<SubCluster>".into()];
    for Queue { name, offer, .. } in queues {
        let mpi =
            (!offer.mpi.is_empty()).then(|| format!(r#" mpi="{}""#, escaped(&offer.mpi.join(" "))));
        let rules = [
            ("User", &offer.allowed_users),
            ("Group", &offer.allowed_groups),
            ("Account", &offer.allowed_accounts),
        ];
        let rules =
            rules.iter().flat_map(|(kind, names)| names.iter().map(|name| element(kind, name)));
        lines.push(format!("  <Queue{}>", mpi.unwrap_or_default()));
        lines.push(format!("    {}", element("CEInfo", &format!("{host}/{name}"))));
        lines.extend(
            offer
                .features
                .iter()
                .map(|feature| format!("    {}", element("Feature", feature.name()))),
        );
        lines
            .extend([format!("    <ACL>{}</ACL>", rules.collect::<String>()), "  </Queue>".into()]);
    }
    lines.join("\n") + "\n</SubCluster>\n"
}

/// XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '<' | '>' | '&' | '"' => format!("&#{};", u32::from(c)),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => {
            char::REPLACEMENT_CHARACTER.into()
        }
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}

/// A site's site-info file. Its queues may be anywhere in it, and in any namespace.
#[derive(Debug)]
pub struct SiteInfo {
    path: PathBuf,
    text: String,
    queues: Vec<Listed>,
}

#[derive(Debug)]
struct Listed {
    /// `host/queue`.
    contact: String,
    offer: Offer,
    /// Where `<CEInfo>` is in the text, and each `<Feature>`.
    contact_at: Range<usize>,
    features_at: Vec<Range<usize>>,
}

impl Listed {
    fn host_and_queue(&self) -> (&str, &str) {
        self.contact.rsplit_once('/').unwrap_or(("", &self.contact))
    }
}

impl SiteInfo {
    /// Reads the file `path`, or with `-` standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, text) = text_file::read(path)?;
        let queues = listed(&text).map_err(|error| error.at(name))?;
        Ok(Self { path: path.into(), text, queues })
    }

    /// The `host/queue` of each queue that takes the job.
    pub fn matching<'a>(&'a self, need: &'a Need) -> impl Iterator<Item = &'a str> {
        self.queues
            .iter()
            .filter(|queue| queue.offer.refusal(need).is_none())
            .map(|queue| &*queue.contact)
    }

    /// Rewrites the file's `<Feature>`s for `queues`, and not a byte else. If it lists several
    /// hosts, `host` says which is this one.
    pub fn update(&self, host: Option<&str>, queues: &[Queue]) -> Result<()> {
        stored::save(&self.path, &self.updated(host, queues)?)
    }

    fn updated(&self, host: Option<&str>, queues: &[Queue]) -> Result<String> {
        let ours: Vec<_> = self
            .queues
            .iter()
            .filter(|it| host.is_none_or(|host| it.host_and_queue().0 == host))
            .collect();
        if ours.is_empty()
            || ours.iter().any(|it| it.host_and_queue().0 != ours[0].host_and_queue().0)
        {
            let what = if ours.is_empty() {
                "no queue of this host"
            } else {
                "several hosts; name this one with --host"
            };
            return Err(Error::invalid(format!("{} lists {what}", self.path.display())));
        }
        let (text, mut edits) = (&*self.text, Vec::new());
        let space_before = |at: usize| text[..at].trim_end().len()..at;
        for listed in ours {
            let Some(queue) = queues.iter().find(|queue| queue.name == listed.host_and_queue().1)
            else {
                tracing::warn!("{} is left as it is: Slurm has no such partition", listed.contact);
                continue;
            };
            let Range { start, end } = listed.contact_at;
            let (indent, prefix) = (
                &text[space_before(start)],
                text[start + 1..].split("CEInfo").next().unwrap_or_default(),
            );
            let features = queue
                .offer
                .features
                .iter()
                .map(|it| format!("{indent}<{prefix}Feature>{it}</{prefix}Feature>"));
            edits.push((end..end, features.collect::<String>()));
            edits.extend(
                listed
                    .features_at
                    .iter()
                    .map(|at| (space_before(at.start).start..at.end, String::new())),
            );
        }
        edits.sort_by_key(|(at, _)| (at.start, at.end));
        let (mut new, mut done) = (String::new(), 0);
        for (at, replacement) in edits {
            new.extend([&text[done.min(at.start)..at.start], &replacement]);
            done = at.end.max(done);
        }
        Ok(new + &text[done..])
    }
}

fn listed(text: &str) -> Result<Vec<Listed>> {
    let options =
        ParsingOptions { allow_dtd: true, nodes_limit: 10_000_000, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options)
        .map_err(|error| Error::invalid(error.to_string()))?;
    let at = |node: Node, error: Error| {
        error.at(format_args!("line {}", document.text_pos_at(node.range().start).row))
    };
    let read = |queue: Node| {
        let named = |name| queue.descendants().filter(move |node| node.tag_name().name() == name);
        if let Some(inner) = named("Queue").nth(1) {
            return Err(at(inner, Error::invalid("a <Queue> is inside another")));
        }
        let features = || named("Feature").filter(|node| node.parent() == Some(queue));
        let content = |node: Node| {
            node.children()
                .filter(Node::is_text)
                .filter_map(|it| it.text())
                .collect::<String>()
                .trim()
                .to_owned()
        };
        let contact = named("CEInfo")
            .next()
            .ok_or_else(|| at(queue, Error::invalid("the <Queue> has no <CEInfo>")))?;
        let offer = Offer {
            features: features()
                .map(|node| content(node).parse::<JobType>().map_err(|error| at(node, error)))
                .collect::<Result<_>>()?,
            mpi: queue
                .attribute("mpi")
                .unwrap_or_default()
                .split_whitespace()
                .map(Into::into)
                .collect(),
            allowed_users: named("User").map(content).collect(),
            allowed_groups: named("Group").map(content).collect(),
            allowed_accounts: named("Account").map(content).collect(),
        };
        Ok(Listed {
            contact: content(contact),
            offer,
            contact_at: contact.range(),
            features_at: features().map(|it| it.range()).collect(),
        })
    };
    document.descendants().filter(|node| node.tag_name().name() == "Queue").map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn queue(name: &str, offer: Offer) -> Queue {
        Queue { name: name.into(), offer, ..Queue::default() }
    }

    #[test]
    fn nested_queues_are_refused() {
        let error = listed("<Queue><CEInfo>a/b</CEInfo>\n<Queue/></Queue>").unwrap_err();
        assert_eq!(error.to_string(), "line 2: a <Queue> is inside another");
    }

    proptest! {
        #![proptest_config(crate::values::seeded())]

        #[test]
        fn what_is_published_reads_back(name in "[<>&\"'é;a]{1,6}", features in prop::sample::subsequence(&JobType::ALL, 0..=3)) {
            let offer = Offer { features, mpi: vec![name.clone()], allowed_groups: vec![name.clone()], ..Offer::default() };
            let read = listed(&site_info_xml("h", &[queue(&name, offer.clone())])).unwrap();
            prop_assert_eq!((read[0].host_and_queue(), &read[0].offer), (("h", &*name), &offer));
        }

        #[test]
        fn an_update_changes_only_the_features(mark in "\u{feff}?", space in "|\n  |\r\n\t", prefix in "|g:") {
            let file = |features: &[&str]| {
                let features: String = features.iter().map(|it| format!("{space}<{prefix}Feature>{it}</{prefix}Feature>")).collect();
                format!("{mark}<Site xmlns:g='u'><!-- é --><{prefix}Queue x='1'>{space}<{prefix}CEInfo> h/q </{prefix}CEInfo>{features}{space}<ACL><Rule>vo</Rule></ACL></{prefix}Queue></Site>")
            };
            let text = file(&["single", "mpi"]);
            let info = SiteInfo { path: PathBuf::new(), queues: listed(&text).unwrap(), text };
            let offer = Offer { features: vec![JobType::Multiple], ..Offer::default() };
            prop_assert_eq!(info.updated(None, &[queue("q", offer)]).unwrap(), file(&["multiple"]));
        }
    }
}
