//! Reading users' files, and saying exactly what is wrong with them.

mod builtin;
mod check;
mod document;
mod error;
mod one_or_many;
mod overrides;
mod shaped;
mod source;

pub use builtin::Kind;
pub use check::{ANGLE, Check, FRACTION, Format, NOT_NEGATIVE, POSITIVE, Range, Validate};
pub use document::Document;
pub use error::{FileError, unknown};
pub use one_or_many::one_or_many;
pub use overrides::Override;
pub use shaped::{Shaped, shaped_tables};
pub use source::{Location, Source};
