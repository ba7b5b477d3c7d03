//! Rows with named columns. They are the members that the command's `--json` has.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use serde::Serialize;
use serde_json::Value;
use slurmlink::Result;

use crate::pointers::{c_string, give, invalid, required, text};
use crate::status::{run, slk_status};

/// Rows with named columns, as they were at one moment. Later versions may add columns.
pub struct slk_table(Vec<Vec<Cell>>);

struct Cell {
    column: String,
    text: CString,
    number: Option<i64>,
}

fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(shown).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

impl slk_table {
    pub(crate) fn new(rows: &[impl Serialize]) -> Box<Self> {
        let cell = |(column, value): (String, Value)| {
            let number =
                value.as_i64().or(value.as_bool().map(i64::from)).or(value.as_null().map(|()| -1));
            Cell { column, text: c_string(shown(&value)), number }
        };
        let row = |row| match serde_json::to_value(row) {
            Ok(Value::Object(members)) => members.into_iter().map(cell).collect(),
            _ => unreachable!("every row is a struct"),
        };
        Self(rows.iter().map(row).collect()).into()
    }
}

/// # Safety
/// `column` must be NULL or a C string.
unsafe fn cell(table: Option<&slk_table>, index: usize, column: *const c_char) -> Result<&Cell> {
    // SAFETY: the caller's promise.
    let column = unsafe { text(column, "column") }?;
    let row =
        required(table, "table")?.0.get(index).ok_or_else(|| invalid("`index` is past the end"))?;
    row.iter().find(|cell| cell.column == column).ok_or_else(|| {
        let names: Vec<_> = row.iter().map(|cell| &*cell.column).collect();
        invalid(format!("there is no column {column:?}, only {}", names.join(", ")))
    })
}

/// How many rows it has.
#[unsafe(no_mangle)]
pub extern "C" fn slk_table_count(table: Option<&slk_table>) -> usize {
    table.map_or(0, |table| table.0.len())
}

/// Gets any column of the row at `index`, counting from 0, as text that is borrowed from the table.
/// A list has commas between its items, and what is absent is "".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_table_text(
    table: Option<&slk_table>,
    index: usize,
    column: *const c_char,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> slk_status {
    // SAFETY: the header's contract.
    run(|| give(out, || Ok(unsafe { cell(table, index, column) }?.text.as_ptr())))
}

/// Gets a number, a moment, or 0 or 1 for a flag; -1 if it is absent, as a limit may be. A column of
/// text is SLK_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn slk_table_number(
    table: Option<&slk_table>,
    index: usize,
    column: *const c_char,
    out: Option<&mut MaybeUninit<i64>>,
) -> slk_status {
    let number = || {
        // SAFETY: the header's contract.
        let cell = unsafe { cell(table, index, column) }?;
        cell.number.ok_or_else(|| invalid(format!("the column {} is text", cell.column)))
    };
    run(|| give(out, number))
}

/// Releases a table.
#[unsafe(no_mangle)]
pub extern "C" fn slk_table_free(table: Option<Box<slk_table>>) {
    drop(table);
}
