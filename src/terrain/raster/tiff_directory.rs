//! Reads a TIFF's image file directories directly, for two things that the `tiff` crate cannot do: rejecting
//! oversized tags before it allocates for them, and decoding an internal mask.

/// The tags NewSubfileType and PhotometricInterpretation.
const SUBFILE_TYPE: usize = 254;
const PHOTOMETRIC: usize = 262;
/// The subfile type of a mask at full resolution.
const MASK: usize = 4;
/// The photometric interpretation of an ordinary greyscale image.
const BLACK_IS_ZERO: usize = 1;
/// Bounds the walk along the directories, whose links may form a loop. A valid file has one directory for its
/// image, one for each overview, and as many again for their masks.
const MAX_DIRECTORIES: usize = 128;

/// A TIFF or BigTIFF file of either byte order.
struct TiffFile<'a> {
    bytes: &'a [u8],
    /// The size of an offset in bytes: 4 in TIFF, and 8 in BigTIFF.
    offset_size: usize,
    /// The size of a directory's entry count in bytes.
    count_size: usize,
}

impl<'a> TiffFile<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let classic = Self { bytes, offset_size: 4, count_size: 2 };
        Some(if classic.read_uint(2, 2)? == 43 {
            Self { bytes, offset_size: 8, count_size: 8 }
        } else {
            classic
        })
    }

    fn is_little_endian(&self) -> bool {
        self.bytes.starts_with(b"I")
    }

    /// Reads the unsigned integer of `size` bytes at offset `at`, or returns `None` past the end of the file.
    fn read_uint(&self, at: usize, size: usize) -> Option<usize> {
        let (digits, add) = (self.bytes.get(at..)?.get(..size)?.iter(), |sum: usize, &byte: &u8| {
            sum << 8 | usize::from(byte)
        });
        Some(if self.is_little_endian() { digits.rev().fold(0, add) } else { digits.fold(0, add) })
    }

    /// Writes an unsigned integer of `size` bytes at offset `at` of `copy`, in the file's byte order.
    fn write_uint(&self, copy: &mut [u8], at: usize, size: usize, value: usize) {
        let field = &mut copy[at..at + size];
        field.copy_from_slice(&(value as u64).to_le_bytes()[..size]);
        if !self.is_little_endian() {
            field.reverse();
        }
    }

    /// The offsets of a directory's entries, and the offset of its link to the next directory. An entry is a
    /// tag and a type of two bytes each, and then a count and a value of `offset_size` bytes each.
    fn entries(&self, directory: usize) -> Option<(impl Iterator<Item = usize> + Clone + use<>, usize)> {
        let (first, size) = (directory.checked_add(self.count_size)?, 4 + 2 * self.offset_size);
        let end = self.read_uint(directory, self.count_size)?.checked_mul(size)?.checked_add(first)?;
        (end <= self.bytes.len()).then(|| ((first..end).step_by(size), end))
    }
}

/// Returns `None` if the first directory is truncated, or if one of its tags claims more values than the file
/// has bytes. The decoder would allocate room for all of those values.
pub fn check_tag_sizes(bytes: &[u8]) -> Option<()> {
    let file = TiffFile::new(bytes)?;
    let (mut entries, _) = file.entries(file.read_uint(file.offset_size, file.offset_size)?)?;
    entries
        .all(|entry| file.read_uint(entry + 4, file.offset_size).is_some_and(|count| count <= bytes.len()))
        .then_some(())
}

/// If the file has an internal mask, returns a copy of the file in which that mask is the first image and is
/// marked as greyscale, because the decoder rejects an image that is marked as a mask.
pub fn mask_as_first_image(bytes: &[u8]) -> Option<Vec<u8>> {
    let file = TiffFile::new(bytes)?;
    let mut link = file.offset_size;
    for _ in 0..MAX_DIRECTORIES {
        let directory = file.read_uint(link, file.offset_size).filter(|&offset| offset != 0)?;
        let entries;
        (entries, link) = file.entries(directory)?;
        let value_of = |tag| {
            entries
                .clone()
                .find(|&entry| file.read_uint(entry, 2) == Some(tag))
                .map(|entry| entry + 4 + file.offset_size)
        };
        if value_of(SUBFILE_TYPE).and_then(|value| file.read_uint(value, 4)) == Some(MASK) {
            let mut copy = bytes.to_vec();
            file.write_uint(&mut copy, file.offset_size, file.offset_size, directory);
            file.write_uint(&mut copy, value_of(PHOTOMETRIC)?, 2, BLACK_IS_ZERO);
            return Some(copy);
        }
    }
    None
}
