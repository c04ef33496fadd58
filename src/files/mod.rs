//! File input and output: finding, decoding, parsing and validating users' files, with errors that name the
//! place and the cause, and writing files without losing existing data.

mod builtin;
mod bundle;
mod check;
mod document;
mod edit;
mod error;
mod kind_of;
mod layers;
mod lines;
#[cfg(test)]
pub mod mutation;
mod one_or_many;
mod output;
mod overrides;
mod quantities;
mod quantity;
mod read_log;
mod reader;
mod schema;
mod shaped;
mod source;
mod table;
pub mod units;
mod unpack;
mod xml;

use std::path::PathBuf;

pub use builtin::{Kind, as_first_released};
pub use bundle::{Bundle, Contents, FileName};
pub use check::{ANGLE, Check, FRACTION, Format, NOT_NEGATIVE, POSITIVE, Range, Validate};
pub use document::Document;
pub use edit::{setup_text, text_with_numbers, write_numbers};
pub use error::{InputError, InputErrorKind, unknown};
pub use kind_of::kind_of;
pub use lines::{Line, Lines};
pub use one_or_many::one_or_many;
pub use output::{Output, Outputs, Replaces, unwritable};
pub use overrides::Override;
pub use quantities::Number;
pub use quantity::Quantity;
pub use read_log::open_input;
pub use schema::{Key, Schema};
pub use shaped::{Shaped, shaped_tables};
pub use source::{Location, Source};
pub use table::{DELIMITERS, DecimalMarks, Row, Splitter, Table, is_comment, split_heading};
pub use unpack::unpack;
pub use xml::Element;

/// Escapes user-supplied text for a CSV cell: prefixes an apostrophe if a spreadsheet would evaluate the text
/// as a formula.
pub fn text_cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// The folder for the user's settings, device calibrations and last menu choice. `None` if there is no home folder.
pub fn settings_folder() -> Option<PathBuf> {
    use etcetera::base_strategy::{BaseStrategy, Xdg};
    Some(Xdg::new().ok()?.config_dir().join("grouser"))
}

/// The folder for the user's drives, setups and lap records. `None` if there is no home folder.
pub fn data_folder() -> Option<PathBuf> {
    use etcetera::base_strategy::{BaseStrategy, Xdg};
    Some(Xdg::new().ok()?.data_dir().join("grouser"))
}
