//! The declarations of the header, read from the regular form that cbindgen writes.

pub struct Item {
    pub doc: Vec<String>,
    pub kind: Kind,
}

pub enum Kind {
    Constant(String, i64),
    Handle(String),
    Struct(String, Vec<Variable>),
    /// The name and type are those of its result.
    Function(Variable, Vec<Variable>),
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// Such as `char**`, with no `const`.
    pub c_type: String,
    pub length: Option<String>,
}

fn variable(text: &str) -> Variable {
    let text = text.trim().trim_end_matches(']');
    let (text, length) =
        text.split_once('[').map_or((text, None), |(text, length)| (text, Some(length.into())));
    let (c_type, name) = text.split_at(text.rfind([' ', '*']).unwrap() + 1);
    Variable { name: name.into(), c_type: c_type.replace("const", "").replace(' ', ""), length }
}

pub fn read(header: &str) -> Vec<Item> {
    let (mut items, mut doc, mut pending) = (Vec::new(), Vec::new(), String::new());
    let mut members = Vec::new();
    for line in header.lines().map(str::trim).skip_while(|line| !line.starts_with("#include")) {
        let words: Vec<_> = line.trim_end_matches([',', ';']).split(' ').collect();
        let kind = match words[..] {
            ["/**"] => {
                doc.clear();
                continue;
            }
            ["*", ..] => {
                doc.push(line[1..].trim().to_owned());
                continue;
            }
            ["#define", name, value] | [name, "=", value] => {
                Kind::Constant(name.into(), value.parse().unwrap())
            }
            ["typedef", "struct", name, _] => Kind::Handle(name.into()),
            ["}", name] if !members.is_empty() => {
                Kind::Struct(name.into(), std::mem::take(&mut members))
            }
            ["" | "*/" | "}" | "typedef" | "extern", ..] => continue,
            _ if line.starts_with('#') => continue,
            _ => {
                pending += line;
                let Some(whole) = pending.strip_suffix(';').map(String::from) else { continue };
                pending.clear();
                let Some((result, list)) = whole.trim_end_matches(')').split_once('(') else {
                    members.push(variable(&whole));
                    continue;
                };
                Kind::Function(
                    variable(result),
                    list.split(',').filter(|&it| it != "void").map(variable).collect(),
                )
            }
        };
        items.push(Item { doc: doc.clone(), kind });
    }
    items
}
