//! An XML file as a tree of elements that know their place in it.

use quick_xml::events::{BytesStart, Event};

use super::{InputError, Range, Source};

const MAX_DEPTH: usize = 64;
const MAX_ELEMENTS: usize = 4_000_000;

/// An element. Names have no namespace prefix.
pub struct Element<'a> {
    source: &'a Source,
    /// The position of its start tag in the source's text.
    offset: usize,
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element<'a>>,
    pub text: String,
}

impl<'a> Element<'a> {
    /// Parses a file whose root element must be called `root`.
    pub fn parse(source: &'a Source, root: &str) -> Result<Self, InputError> {
        let (mut reader, mut open) = (quick_xml::Reader::from_str(&source.text), Vec::<Self>::new());
        reader.config_mut().expand_empty_elements = true;
        let mut count = 0;
        loop {
            let offset = reader.buffer_position() as usize;
            let error = |cause: String| InputError::at(cause, source.place(offset));
            match reader.read_event().map_err(|cause| error(format!("this is not valid XML: {cause}")))? {
                Event::Start(_) if open.len() == MAX_DEPTH => {
                    return Err(error(format!("elements are nested more than {MAX_DEPTH} deep")));
                }
                Event::Start(_) if count == MAX_ELEMENTS => {
                    return Err(error(format!(
                        "this file has more than the limit of {MAX_ELEMENTS} elements"
                    )));
                }
                Event::Start(tag) => {
                    count += 1;
                    let element = Self::start(source, offset, &tag)
                        .map_err(|cause| error(format!("this is not valid XML: {cause}")))?;
                    if open.is_empty() && element.name != root {
                        return Err(error(format!("expected <{root}>, but found <{:.40}>", element.name)));
                    }
                    open.push(element);
                }
                Event::End(_) => match (open.pop(), open.last_mut()) {
                    (Some(element), Some(parent)) => parent.children.push(element),
                    (element, _) => return element.ok_or_else(|| error("this tag closes nothing".into())),
                },
                Event::Text(text) => open
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.text += String::from_utf8_lossy(&text).trim()),
                Event::Eof => {
                    return Err(error(open.last().map_or(
                        format!("there is no <{root}> element"),
                        |element| {
                            format!("the file ends inside <{:.40}>; it may have been cut short", element.name)
                        },
                    )));
                }
                _ => {}
            }
        }
    }

    fn start(source: &'a Source, offset: usize, tag: &BytesStart) -> Result<Self, quick_xml::Error> {
        let (text, mut attributes) = (|bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned(), Vec::new());
        // The check for repeated attributes takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            attributes.push((text(attribute.key.local_name().as_ref()), text(&attribute.value)));
        }
        let name = text(tag.local_name().as_ref());
        Ok(Self { source, offset, name, attributes, children: Vec::new(), text: String::new() })
    }

    pub fn error(&self, cause: impl Into<String>) -> InputError {
        InputError::at(cause, self.source.place(self.offset))
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The children called `name` of the children called `parent`.
    pub fn all_in(&self, parent: &'static str, name: &'static str) -> impl Iterator<Item = &Self> {
        self.all(parent).flat_map(move |parent| parent.all(name))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    /// The value of an attribute that must be there.
    pub fn number(&self, name: &str, range: Range) -> Result<f64, InputError> {
        self.number_if_given(name, range)?
            .ok_or_else(|| self.error(format!("<{}> has no `{name}`", self.name)))
    }

    pub fn number_if_given(&self, name: &str, range: Range) -> Result<Option<f64>, InputError> {
        self.attribute(name).map(|text| self.parse_number(name, text, range)).transpose()
    }

    /// The element's text as a number.
    pub fn content(&self, range: Range) -> Result<f64, InputError> {
        self.parse_number(&self.name, &self.text, range)
    }

    fn parse_number(&self, name: &str, text: &str, Range(min, max): Range) -> Result<f64, InputError> {
        let number = text.parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| {
            self.error(format!("`{name}` must be a number from {min} to {max}, but is `{text:.40}`"))
        })
    }
}
