//! Reading users' files, and saying exactly what is wrong with them.

mod builtin;
mod check;
mod document;
mod error;
mod overrides;
mod source;

pub use builtin::Kind;
pub use check::{Check, FRACTION, Format, NOT_NEGATIVE, POSITIVE, Range, Validate};
pub use document::Document;
pub use error::{FileError, unknown};
pub use overrides::Override;
pub use source::{Location, Source};
