//! Searches long text many bytes at once.

const BLOCK: usize = 32;

/// Where the first three bytes in a row start that `is_wanted` picks. It should have no branch.
#[inline(always)]
pub(super) fn find(bytes: &[u8], is_wanted: impl Fn([u8; 3]) -> bool) -> Option<usize> {
    let is_at = |bytes: &[u8], at: usize| is_wanted([bytes[at], bytes[at + 1], bytes[at + 2]]);
    // With no early exit within a block, the compiler uses vector instructions.
    let has_none = |block: &[u8; BLOCK + 2]| {
        let mut found = false;
        for at in 0..BLOCK {
            found |= is_at(block, at);
        }
        !found
    };
    let mut start = 0;
    while bytes[start..].first_chunk().is_some_and(has_none) {
        start += BLOCK;
    }
    let is_last_block = bytes.len() - start < BLOCK + 2;
    if is_last_block && bytes.last_chunk().is_some_and(has_none) {
        return None;
    }
    (start..bytes.len().saturating_sub(2)).find(|&at| is_at(bytes, at))
}

/// Whether `is_wanted` picks some byte.
#[inline(always)]
pub(super) fn any(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> bool {
    let mut last_two = bytes.iter().rev().take(2);
    find(bytes, |[byte, ..]| is_wanted(byte)).is_some() || last_two.any(|&byte| is_wanted(byte))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_match_is_found_at_every_position() {
        let find = |bytes: &[u8]| super::find(bytes, |three| three == *b"abc");
        for length in 0..140 {
            let filler = "x".repeat(length);
            assert_eq!(find(filler.as_bytes()), None);
            for at in 0..=length {
                let (before, after) = filler.split_at(at);
                assert_eq!(find(format!("{before}abc{after}").as_bytes()), Some(at));
                assert_eq!(find(format!("{before}abc{after}abc").as_bytes()), Some(at));
            }
        }
    }
}
