//! The Fortran module that a header gives. A C type that it has no rule for stops it.

use crate::declarations::{self, Item, Kind, Variable};

const HEAD: &str = "\
! slurmlink: submit, control and watch Slurm jobs. SPDX-License-Identifier: GPL-2.0-or-later
!
! Generated from slurmlink.h; `./dev generate` writes it again. That header's rules hold, and the
! comments here are its own. These things differ:
! - Strings are Fortran's. Trailing blanks are dropped from those that you pass in.
! - An array has its own size, so there is no count. An `index` counts from 1.
! - What may be NULL, a timeout, a flag and each member of an options struct is an optional
!   argument, and comes after the output. A _free leaves its handle empty.
module slurmlink
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none
  private
  public :: slk_log_callback, slk_set_log_callback

  abstract interface
    subroutine slk_log_callback(level, line)
      integer, intent(in) :: level
      character(len=*), intent(in) :: line
    end subroutine
  end interface
  procedure(slk_log_callback), pointer :: log_callback => null()
";

/// Integers that are true or false.
const FLAGS: [&str; 3] = ["fold", "hold", "to_script"];

pub fn module(header: &str) -> String {
    let items = declarations::read(header);
    let (mut head, mut bodies) = (vec![HEAD.to_owned()], Vec::new());
    for Item { doc, kind } in &items {
        let comment = doc.iter().map(|line| format!("  !> {line}").trim_end().to_owned());
        match kind {
            Kind::Constant(name, value) => {
                head.push(format!("  integer, parameter, public :: {name} = {}", *value as i32))
            }
            Kind::Handle(name) => {
                head.extend([String::new()].into_iter().chain(comment));
                head.push(format!("  type, public :: {name}\n    type(c_ptr), private :: handle = c_null_ptr\n  end type"));
            }
            Kind::Struct(name, members) => {
                head.push(format!(
                    "\n  type, bind(c){} :: {name}",
                    if name == "slk_job_id" { ", public" } else { "" }
                ));
                head.extend(members.iter().map(member));
                head.push("  end type".into());
            }
            Kind::Function(result, _) if result.name == "slk_set_log_callback" => {}
            Kind::Function(result, parameters) => {
                head.push(format!("  public :: {}", result.name));
                bodies.extend(comment);
                bodies.extend(Wrapper::new(&items, doc, parameters).write(result, parameters));
            }
        }
    }
    let helpers = include_str!("helpers.f90");
    format!("{}\n\ncontains\n\n{}\n{helpers}end module\n", head.join("\n"), bodies.join("\n"))
}

/// How C's side of an interface has a value of this type.
fn interoperable(c_type: &str) -> &'static str {
    match c_type {
        _ if c_type.ends_with('*') => "type(c_ptr)",
        "char" => "character(kind=c_char)",
        "bool" => "logical(c_bool)",
        "size_t" => "integer(c_size_t)",
        "int32_t" | "uint32_t" => "integer(c_int32_t)",
        "int64_t" | "uint64_t" => "integer(c_int64_t)",
        "slk_status" | "slk_state" | "slk_event_kind" => "integer(c_int)",
        "slk_job_id" => "type(slk_job_id)",
        other => panic!("there is no rule for {other}"),
    }
}

fn member(Variable { name, c_type, length }: &Variable) -> String {
    let empty = match (&**c_type, &**name) {
        ("char*", _) => "c_null_ptr",
        ("char", _) => "c_null_char",
        (_, "array_task" | "het_offset") => "SLK_WHOLE",
        _ => "0",
    };
    let shape = length.as_ref().map(|length| format!("({length})")).unwrap_or_default();
    format!("    {} :: {name}{shape} = {empty}", interoperable(c_type))
}

/// The parts of a procedure that calls one C function.
#[derive(Default)]
struct Wrapper {
    required: Vec<String>,
    optional: Vec<String>,
    declarations: Vec<String>,
    before: Vec<String>,
    /// For each of C's parameters: its declaration without the name, and what is passed.
    passed: Vec<(String, String)>,
    after: Vec<String>,
}

impl Wrapper {
    fn new(items: &[Item], doc: &[String], parameters: &[Variable]) -> Self {
        let (mut wrapper, doc) = (Self::default(), doc.join(" "));
        for (at, parameter) in parameters.iter().enumerate() {
            let Variable { name, c_type, .. } = parameter;
            let sized = &parameters[at.max(1) - 1].name;
            let by_value = format!("{}, value", interoperable(c_type));
            let options = items.iter().find_map(|item| match &item.kind {
                Kind::Struct(it, members) if it != "slk_job_id" && *c_type == format!("{it}*") => {
                    Some((it, members))
                }
                _ => None,
            });
            let passed = match (&**name, options) {
                ("count" | "size", _) => (
                    by_value,
                    format!(
                        "size({sized}{}, kind=c_size_t)",
                        if name == "size" { "_c" } else { "" }
                    ),
                ),
                ("length", _) => (by_value, format!("len_trim({sized}, c_size_t)")),
                ("out" | "buffer", _) => wrapper.output(parameter),
                (_, Some((c_name, members))) => wrapper.options(c_name, members),
                _ if c_type.ends_with("**") || c_type == "slk_job_id*" => wrapper.array(parameter),
                _ => {
                    let may_be_null = ["may be", "is"]
                        .iter()
                        .any(|verb| doc.contains(&format!("`{name}` {verb} NULL")));
                    (by_value, wrapper.input(parameter, may_be_null))
                }
            };
            wrapper.passed.push(passed);
        }
        wrapper
    }

    fn argument(&mut self, name: &str, declaration: &str, is_optional: bool) {
        let bare = name.trim_end_matches("(:)").to_owned();
        if is_optional {
            self.optional.push(bare)
        } else {
            self.required.push(bare)
        }
        self.declarations.push(format!(
            "{declaration}{} :: {name}",
            if is_optional { ", optional" } else { "" }
        ));
    }

    fn local(&mut self, declaration: &str, name: &str) {
        self.declarations.push(format!("{declaration} :: {name}"));
    }

    /// Returns the expression for C.
    fn input(&mut self, Variable { name, c_type, .. }: &Variable, is_optional: bool) -> String {
        if c_type == "char*" {
            self.argument(name, "character(len=*), intent(in)", is_optional);
            self.local("character(kind=c_char), allocatable, target", &format!("{name}_c(:)"));
            return format!("to_c({name}_c, {name})");
        }
        if c_type.starts_with("slk_") {
            self.argument(
                name,
                &format!("type({}), intent(in)", c_type.trim_end_matches('*')),
                false,
            );
            return if c_type.ends_with('*') { format!("{name}%handle") } else { name.clone() };
        }
        let (own_type, value, otherwise) = match &**name {
            _ if FLAGS.contains(&&**name) => ("logical", format!("merge(1, 0, {name})"), Some("0")),
            "timeout_ms" => ("integer", name.clone(), Some("SLK_FOREVER")),
            "index" => ("integer", "index - 1".into(), None),
            _ => (
                if name.ends_with("_time") { "integer(int64)" } else { "integer" },
                name.clone(),
                is_optional.then_some("0"),
            ),
        };
        self.argument(name, &format!("{own_type}, intent(in)"), otherwise.is_some());
        self.local(interoperable(c_type), &format!("{name}_c"));
        let condition = otherwise.map(|_| format!("if (present({name})) ")).unwrap_or_default();
        self.before.extend(otherwise.map(|otherwise| format!("{name}_c = {otherwise}")));
        self.before.push(format!("{condition}{name}_c = {value}"));
        format!("{name}_c")
    }

    fn options(&mut self, c_name: &str, members: &[Variable]) -> (String, String) {
        self.local(&format!("type({c_name})"), "options_c");
        self.before.push("options_c%size = c_sizeof(options_c)".into());
        for member in &members[1..] {
            let value = self.input(member, true);
            self.before.push(format!("options_c%{} = {value}", member.name));
        }
        (format!("type({c_name}), intent(in)"), "options_c".into())
    }

    fn array(&mut self, Variable { name, c_type, .. }: &Variable) -> (String, String) {
        let (item, list) = (c_type.trim_end_matches('*'), format!("{name}(:)"));
        let own_type =
            if item == "char" { "character(len=*)".into() } else { format!("type({item})") };
        self.argument(&list, &format!("{own_type}, intent(in)"), false);
        if item == "slk_job_id" {
            return ("type(slk_job_id), intent(in), dimension(*)".into(), name.clone());
        }
        self.local("type(c_ptr), allocatable", &format!("{name}_c(:)"));
        if item == "char" {
            self.local(
                "character(kind=c_char), allocatable, target",
                &format!("{name}_bytes(:, :)"),
            );
            self.before.push(format!("call all_to_c({name}, {name}_bytes, {name}_c)"));
        } else {
            self.before.push(format!("allocate ({name}_c(size({name})))"));
            self.before.push(format!("{name}_c(:) = {name}%handle"));
        }
        ("type(c_ptr), intent(in), dimension(*)".into(), format!("{name}_c"))
    }

    fn output(&mut self, Variable { name, c_type, .. }: &Variable) -> (String, String) {
        let (given, text) =
            (&c_type[..c_type.len() - 1], "character(len=:), allocatable, intent(out)");
        let passed = match given {
            "char" => {
                self.argument(name, text, false);
                self.local("character(kind=c_char)", "buffer_c(SLK_JOB_ID_TEXT_SIZE)");
                self.before.push("buffer_c = c_null_char".into());
                self.after.push("buffer = transfer(buffer_c, repeat(' ', size(buffer_c)))".into());
                self.after.push("buffer = buffer(:index(buffer, c_null_char) - 1)".into());
                return ("character(kind=c_char), dimension(*)".into(), "buffer_c".into());
            }
            "char*" => {
                self.argument(name, text, false);
                self.local("type(c_ptr)", "out_c");
                self.before.push("out_c = c_null_ptr".into());
                self.after.push("call from_c(out_c, out)".into());
                "out_c"
            }
            _ if given.ends_with('*') => {
                self.argument(
                    name,
                    &format!("type({}), intent(out)", given.trim_end_matches('*')),
                    false,
                );
                "out%handle"
            }
            _ => {
                self.argument(name, &format!("{}, intent(out)", interoperable(given)), false);
                "out"
            }
        };
        (format!("{}, intent(inout)", interoperable(given)), passed.into())
    }

    fn write(
        mut self,
        Variable { name, c_type, .. }: &Variable,
        parameters: &[Variable],
    ) -> Vec<String> {
        let joined = |items: Vec<&str>| {
            let long = items.iter().map(|item| item.len() + 2).sum::<usize>() > 64;
            items.join(if long { ", &\n        " } else { ", " })
        };
        let call = format!(
            "c_{name}({})",
            joined(self.passed.iter().map(|(_, passed)| &**passed).collect())
        );
        let (own_type, statement) = match &**c_type {
            "void" => (String::new(), format!("call {call}")),
            "char*" => {
                ("character(len=:), allocatable".into(), format!("call from_c({call}, answer)"))
            }
            "bool" => ("logical".into(), format!("answer = logical({call})")),
            "int64_t" => ("integer(int64)".into(), format!("answer = {call}")),
            "slk_job_id" => ("type(slk_job_id)".into(), format!("answer = {call}")),
            _ if c_type.ends_with('*') => (
                format!("type({})", c_type.trim_end_matches('*')),
                format!("answer%handle = {call}"),
            ),
            _ => ("integer".into(), format!("answer = int({call})")),
        };
        if name.ends_with("_free") {
            self.declarations[0] = self.declarations[0].replace("(in)", "(inout)");
            self.after.push(format!("{}%handle = c_null_ptr", self.required[0]));
        }
        let (procedure, result) =
            if c_type == "void" { ("subroutine", "") } else { ("function", " result(answer)") };
        let own = joined(self.required.iter().chain(&self.optional).map(|name| &**name).collect());
        let theirs = joined(parameters.iter().map(|parameter| &*parameter.name).collect());

        let mut interface = vec!["import".to_owned()];
        interface.extend(
            parameters
                .iter()
                .zip(&self.passed)
                .map(|(it, (how, _))| format!("{how} :: {}", it.name)),
        );
        if c_type != "void" {
            interface.push(format!("{} :: c_{name}", interoperable(c_type)));
            self.local(&own_type, "answer");
        }
        let mut lines = self.declarations;
        lines.extend([
            "interface".into(),
            format!("  {procedure} c_{name}({theirs}) &\n          bind(c, name='{name}')"),
        ]);
        lines.extend(interface.iter().map(|line| format!("    {line}")));
        lines.extend([format!("  end {procedure}"), "end interface".into()]);
        lines.extend(self.before.into_iter().chain([statement]).chain(self.after));
        let body = lines.into_iter().map(|line| format!("    {line}"));
        [format!("  {procedure} {name}({own}){result}")]
            .into_iter()
            .chain(body)
            .chain([format!("  end {procedure}\n")])
            .collect()
    }
}
