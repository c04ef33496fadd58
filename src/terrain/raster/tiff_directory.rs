//! Looks at a TIFF's image directories directly, for two things that the `tiff` crate cannot do.

/// The tags NewSubfileType and PhotometricInterpretation.
const SUBFILE_TYPE: usize = 254;
const PHOTOMETRIC: usize = 262;
/// The subfile type of a mask at full resolution.
const MASK: usize = 4;
const BLACK_IS_ZERO: usize = 1;
/// A file has one directory for its image and one for each overview, and as many again for their masks.
const MAX_DIRECTORIES: usize = 128;

/// A TIFF or BigTIFF file of either byte order.
struct Layout<'a> {
    bytes: &'a [u8],
    /// The size of an offset, and of a directory's count of entries.
    word: usize,
    count_size: usize,
}

impl<'a> Layout<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let classic = Self { bytes, word: 4, count_size: 2 };
        Some(if classic.number(2, 2)? == 43 { Self { bytes, word: 8, count_size: 8 } } else { classic })
    }

    fn is_little_endian(&self) -> bool {
        self.bytes.starts_with(b"I")
    }

    fn number(&self, at: usize, size: usize) -> Option<usize> {
        let (digits, add) = (self.bytes.get(at..)?.get(..size)?.iter(), |sum: usize, &byte: &u8| {
            sum << 8 | usize::from(byte)
        });
        Some(if self.is_little_endian() { digits.rev().fold(0, add) } else { digits.fold(0, add) })
    }

    fn put(&self, copy: &mut [u8], at: usize, size: usize, number: usize) {
        let place = &mut copy[at..at + size];
        place.copy_from_slice(&(number as u64).to_le_bytes()[..size]);
        if !self.is_little_endian() {
            place.reverse();
        }
    }

    /// The offsets of a directory's entries, and of its link to the next directory. An entry is a tag and
    /// a type of two bytes each, and then a count and a value of one word each.
    fn entries(&self, directory: usize) -> Option<(impl Iterator<Item = usize> + Clone + use<>, usize)> {
        let (first, size) = (directory.checked_add(self.count_size)?, 4 + 2 * self.word);
        let end = self.number(directory, self.count_size)?.checked_mul(size)?.checked_add(first)?;
        (end <= self.bytes.len()).then(|| ((first..end).step_by(size), end))
    }
}

/// Returns `None` if a tag of the first directory claims more values than the file has bytes. The
/// decoder would reserve room for them all.
pub fn check_tag_sizes(bytes: &[u8]) -> Option<()> {
    let file = Layout::of(bytes)?;
    let (mut entries, _) = file.entries(file.number(file.word, file.word)?)?;
    entries
        .all(|entry| file.number(entry + 4, file.word).is_some_and(|count| count <= bytes.len()))
        .then_some(())
}

/// If the file has an internal mask, returns a copy of the file in which that mask is the first image,
/// and is marked as grey. The decoder refuses an image that is marked as a mask.
pub fn mask_as_first_image(bytes: &[u8]) -> Option<Vec<u8>> {
    let file = Layout::of(bytes)?;
    let mut link = file.word;
    for _ in 0..MAX_DIRECTORIES {
        let directory = file.number(link, file.word).filter(|&offset| offset != 0)?;
        let entries;
        (entries, link) = file.entries(directory)?;
        let value_of = |tag| {
            entries
                .clone()
                .find(|&entry| file.number(entry, 2) == Some(tag))
                .map(|entry| entry + 4 + file.word)
        };
        if value_of(SUBFILE_TYPE).and_then(|value| file.number(value, 4)) == Some(MASK) {
            let mut copy = bytes.to_vec();
            file.put(&mut copy, file.word, file.word, directory);
            file.put(&mut copy, value_of(PHOTOMETRIC)?, 2, BLACK_IS_ZERO);
            return Some(copy);
        }
    }
    None
}
