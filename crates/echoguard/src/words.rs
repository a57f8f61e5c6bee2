//! Reads text eight bytes at a time.
//!
//! Scanning and hashing share this loop, so that a text's length costs one mispredicted branch
//! instead of two.

/// Eight of a letter, which is neither a blank nor a control.
const PADDING: u64 = u64::from_le_bytes([b'x'; 8]);

/// Calls `each` with the bytes as little-endian words, the last one padded with a letter.
#[inline(always)]
pub(crate) fn for_each(bytes: &[u8], mut each: impl FnMut(u64)) {
    let length = bytes.len();
    let last = if let Some(last) = bytes.last_chunk() {
        for word in bytes[..length - 1].as_chunks().0 {
            each(u64::from_le_bytes(*word));
        }
        u64::from_le_bytes(*last) >> (length.wrapping_neg() % 8 * 8)
    } else if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*low))
            | u64::from(u32::from_le_bytes(*high)) << ((length - 4) * 8)
    } else if length > 0 {
        [0, length / 2, length - 1]
            .into_iter()
            .fold(0, |word, at| word | u64::from(bytes[at]) << (at * 8))
    } else {
        return;
    };
    each(last | PADDING << 8 << ((length - 1) % 8 * 8));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_words_are_the_bytes_and_then_padding() {
        for length in 0..40u8 {
            let (mut bytes, mut read) = (Vec::from_iter(200..200 + length), Vec::new());
            super::for_each(&bytes, |word| read.extend(word.to_le_bytes()));
            bytes.resize(bytes.len().next_multiple_of(8), b'x');
            assert_eq!(read, bytes);
        }
    }
}
