//! Implements `extends` and `remove`: merges a file's TOML tree into the tree of its base file.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// An error as its global offset (see `Document`) and its message.
pub type ErrorAtOffset = (usize, String);

/// Applies `map` to the span of every key and value, so that errors can be traced to their layer or override.
pub fn map_offsets<'a>(value: Spanned<DeValue<'a>>, map: &impl Fn(usize) -> usize) -> Spanned<DeValue<'a>> {
    let at = |span: std::ops::Range<usize>| map(span.start)..map(span.end);
    let span = at(value.span());
    let value = match value.into_inner() {
        DeValue::Array(items) => {
            DeValue::Array(items.into_iter().map(|item| map_offsets(item, map)).collect())
        }
        DeValue::Table(table) => {
            let entries = table
                .into_iter()
                .map(|(key, item)| (Spanned::new(at(key.span()), key.into_inner()), map_offsets(item, map)));
            DeValue::Table(entries.collect())
        }
        scalar => scalar,
    };
    Spanned::new(span, value)
}

/// The list items that `key` selects: one for an index, or all for `*`.
pub fn items_at<'l, T>(items: &'l mut [T], key: &str) -> Result<&'l mut [T], String> {
    let count = items.len();
    if key == "*" {
        return Ok(items);
    }
    let item = key.parse().ok().and_then(|index: usize| items.get_mut(index)).map(std::slice::from_mut);
    item.ok_or_else(|| {
        format!("`{key}` is not an index into a list of {count}; count from 0, or write * for all")
    })
}

/// Merges `top` into `base`. Tables merge key by key, where British and American spellings match. A table
/// merged into a list edits the items that its keys select, `*` first. Any other value replaces the base.
pub fn merge_into<'a>(
    base: &mut Spanned<DeValue<'a>>,
    top: Spanned<DeValue<'a>>,
) -> Result<(), ErrorAtOffset> {
    let span = top.span();
    match (base.get_mut(), top.into_inner()) {
        (DeValue::Table(base), DeValue::Table(top)) => top.into_iter().try_for_each(|(key, value)| {
            let normalised = |name: &str| name.replace("center", "centre").replace("color", "colour");
            match base.iter_mut().find(|(old, _)| normalised(old.get_ref()) == normalised(key.get_ref())) {
                Some((_, old)) => merge_into(old, value),
                None => {
                    base.insert(key, value);
                    Ok(())
                }
            }
        }),
        (DeValue::Array(items), DeValue::Table(edits)) => {
            let mut edits: Vec<_> = edits.into_iter().collect();
            edits.sort_by_key(|(key, _)| key.get_ref() != "*");
            edits.into_iter().try_for_each(|(key, value)| {
                let items = items_at(items, key.get_ref()).map_err(|cause| (key.span().start, cause))?;
                items.iter_mut().try_for_each(|item| merge_into(item, value.clone()))
            })
        }
        (_, top) => {
            *base = Spanned::new(span, top);
            Ok(())
        }
    }
}

/// Removes from `base` every key in the `remove` list of `top`.
pub fn remove_listed(base: &mut DeValue<'_>, top: &DeValue<'_>) -> Result<(), ErrorAtOffset> {
    let Some(list) = top.get("remove") else { return Ok(()) };
    let malformed = || (list.span().start, "`remove` is a list of keys, as in [\"clutch\"]".to_owned());
    for entry in list.get_ref().as_array().ok_or_else(malformed)? {
        let key = entry.get_ref().as_str().ok_or_else(malformed)?;
        if !remove(base, &key.split('.').collect::<Vec<_>>()) {
            return Err((
                entry.span().start,
                format!("the file that this extends has no `{key:.60}` to remove"),
            ));
        }
    }
    Ok(())
}

/// Removes the key or list item at `path`, and returns whether anything was removed.
fn remove(node: &mut DeValue<'_>, path: &[&str]) -> bool {
    match (node, path) {
        (DeValue::Table(table), [key]) => DeTable::remove(table, *key).is_some(),
        (DeValue::Table(table), [key, rest @ ..]) => {
            table.get_mut(*key).is_some_and(|child| remove(child.get_mut(), rest))
        }
        (DeValue::Array(items), [key]) => {
            let Some(removed) = key.parse().ok().filter(|&index: &usize| index < items.len()) else {
                return false;
            };
            *items = items
                .iter()
                .enumerate()
                .filter(|&(index, _)| index != removed)
                .map(|(_, item)| item.clone())
                .collect();
            true
        }
        (DeValue::Array(items), [key, rest @ ..]) => {
            let items = items_at(items, key).unwrap_or_default();
            items.iter_mut().map(|item| usize::from(remove(item.get_mut(), rest))).sum::<usize>() > 0
        }
        _ => false,
    }
}
