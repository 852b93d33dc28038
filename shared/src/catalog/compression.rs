//! Undoes a layer's compression while it streams by.

use std::io::{self, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

use crate::base::input::KIB;
use crate::base::zstd::ZstdFrames;

pub(super) const BUFFER_SIZE: usize = 64 * KIB;

/// Goes by the first bytes, as container engines do, since media types are often wrong.
pub(super) fn decompressed<'a>(blob: &'a mut dyn Read) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    blob.take(4).read_to_end(&mut magic)?;
    let source = BufReader::with_capacity(BUFFER_SIZE, Cursor::new(magic.clone()).chain(blob));
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(source)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(ZstdFrames::new(source))
        }
        _ => Box::new(source),
    })
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    #[test]
    fn every_zstd_frame_is_read_and_skippable_ones_are_left_out() {
        let frame = |text: &str| compress_to_vec(text.as_bytes(), CompressionLevel::Fastest);
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, b'n', b'o'];
        let blob = [skippable.clone(), frame("one "), skippable, frame("two")].concat();
        let text = io::read_to_string(decompressed(&mut &blob[..]).unwrap());
        assert_eq!(text.unwrap(), "one two");
        let mut cut = &blob[..blob.len() - 6];
        assert!(io::read_to_string(decompressed(&mut cut).unwrap()).is_err());
    }
}
