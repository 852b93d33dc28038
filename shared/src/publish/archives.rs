//! Looks inside compressed files and archives. They are published as they are, or not at all.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::credential_files;
use super::file::{LeftOut, SIZE_LIMIT};
use crate::base::input::MIB;
use crate::base::redaction::Redactor;
use crate::base::zstd::ZstdFrames;

/// A `.tar.gz` inside a `.tar.gz` has four levels.
const DEEPEST: usize = 6;
/// A zip is read from its end, so one inside another archive has to be held in memory.
const LARGEST_INNER_ZIP: usize = 4 * MIB;
/// What zstd uses up to level 19.
const LARGEST_ZSTD_WINDOW: u64 = 8 * MIB as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Gzip,
    Zstd,
    Tar,
    Zip,
    Unsupported(&'static str),
}

impl Format {
    /// Goes by the first bytes, whatever the file is called.
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1F, 0x8B, 8, ..] => Self::Gzip,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 7, 8, ..] => Self::Zip,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Unsupported("bzip2"),
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Unsupported("xz"),
            [0x5D, 0, 0, _, _, 0xFF, 0xFF, ..] => Self::Unsupported("lzma"),
            [b'L', b'Z', b'I', b'P', 1, ..] => Self::Unsupported("lzip"),
            [b'7', b'z', 0xBC, 0xAF, ..] => Self::Unsupported("7z"),
            [b'R', b'a', b'r', b'!', 0x1A, ..] => Self::Unsupported("rar"),
            [0x04, 0x22, 0x4D, 0x18, ..] => Self::Unsupported("lz4"),
            [0x1F, 0x9D, ..] => Self::Unsupported("compress"),
            _ if matches!(start.get(257..263), Some(b"ustar\0" | b"ustar ")) => Self::Tar,
            _ => return None,
        })
    }
}

/// Fails if anything inside holds a credential, or cannot be read.
pub(super) fn check_file(format: Format, name: &Path, file: &File) -> Result<(), LeftOut> {
    let mut search = Search {
        own_name: unpacked_name(name),
        depth: 0,
        bytes_left: SIZE_LIMIT,
    };
    let mut file = BufReader::new(file);
    match format {
        Format::Zip => search.zip(file),
        other => search.unpack(other, name, &mut file),
    }
}

/// The name of a compressed file's content.
fn unpacked_name(name: &Path) -> PathBuf {
    let extension = name.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("gz" | "gzip" | "zst" | "zstd") => name.with_extension(""),
        _ => name.to_owned(),
    }
}

struct Search {
    /// The name of the outermost file's content, which a message need not repeat.
    own_name: PathBuf,
    depth: usize,
    /// Stops an archive that unpacks to far more than its size.
    bytes_left: u64,
}

impl Search {
    fn unpack(&mut self, format: Format, name: &Path, input: &mut dyn Read) -> Result<(), LeftOut> {
        match format {
            Format::Gzip => self.member(&unpacked_name(name), &mut MultiGzDecoder::new(input)),
            Format::Zstd => self.zstd(&unpacked_name(name), input),
            Format::Tar => self.tar(input),
            Format::Zip => {
                let mut bytes = Vec::new();
                (input.take(LARGEST_INNER_ZIP as u64 + 1)).read_to_end(&mut bytes)?;
                if bytes.len() > LARGEST_INNER_ZIP {
                    return Err(unchecked("it has a zip file of over 4 MiB inside"));
                }
                self.zip(Cursor::new(bytes))
            }
            Format::Unsupported(format) => Err(unchecked(&format!("{format} is not supported"))),
        }
    }

    fn member(&mut self, name: &Path, input: &mut dyn Read) -> Result<(), LeftOut> {
        let start = credential_files::read_start(&mut *input)?;
        let limit = self.bytes_left;
        let mut whole = start.as_slice().chain(input).take(limit);
        if let Some(format) = Format::of(&start) {
            if self.depth + 1 == DEEPEST {
                return Err(unchecked("its archives are nested too deeply"));
            }
            self.depth += 1;
            self.unpack(format, name, &mut whole)?;
            self.depth -= 1;
        } else {
            let hidden = Redactor::default().copy(&mut whole, io::sink())?;
            if hidden > 0 || credential_files::recognise(name, &start, hidden).is_some() {
                return Err(LeftOut(if name == self.own_name {
                    "it holds a credential".into()
                } else {
                    format!("{} in it holds a credential", name.display())
                }));
            }
            self.bytes_left = whole.limit();
        }
        if whole.limit() == 0 {
            return Err(unchecked("it unpacks to more than the limit of 2 GiB"));
        }
        Ok(())
    }

    fn tar(&mut self, input: &mut dyn Read) -> Result<(), LeftOut> {
        let mut archive = tar::Archive::new(input);
        // Archives may have been joined with cat.
        archive.set_ignore_zeros(true);
        for entry in archive.entries()? {
            let mut entry = entry?;
            let name = entry.path()?.into_owned();
            self.member(&name, &mut entry)?;
        }
        Ok(())
    }

    fn zip(&mut self, input: impl Read + Seek) -> Result<(), LeftOut> {
        let mut archive = zip::ZipArchive::new(input).map_err(io::Error::other)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(io::Error::other)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            self.member(Path::new(&name), &mut entry)?;
        }
        Ok(())
    }

    fn zstd(&mut self, name: &Path, input: &mut dyn Read) -> Result<(), LeftOut> {
        let frames = ZstdFrames::new(BufReader::new(input));
        self.member(name, &mut frames.with_largest_window(LARGEST_ZSTD_WINDOW))
    }
}

fn unchecked(reason: &str) -> LeftOut {
    LeftOut(format!("it cannot be checked for credentials: {reason}"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn gzip(content: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(content).unwrap();
        encoder.finish().unwrap()
    }

    fn zstd(content: &[u8]) -> Vec<u8> {
        compress_to_vec(content, CompressionLevel::Fastest)
    }

    fn tar(content: &[u8]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, "a.log", content).unwrap();
        archive.into_inner().unwrap()
    }

    fn zip(content: &[u8]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        archive.start_file("a.log", options).unwrap();
        archive.write_all(content).unwrap();
        archive.finish().unwrap().into_inner()
    }

    fn reason(content: &[u8]) -> Option<String> {
        reason_as("file", content)
    }

    fn reason_as(name: &str, content: &[u8]) -> Option<String> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(content).unwrap();
        file.rewind().unwrap();
        let outcome = check_file(Format::of(content).unwrap(), Path::new(name), &file);
        outcome.err().map(|LeftOut(reason)| reason)
    }

    #[test]
    fn a_credential_is_found_in_any_archive_inside_any_other() {
        let formats = [gzip, zstd, tar, zip];
        for outer in formats {
            for inner in formats {
                assert_eq!(reason(&outer(&inner(b"all passed"))), None);
                let found = reason(&outer(&inner(b"password=hunter2"))).unwrap();
                assert!(found.ends_with("holds a credential"), "{found}");
            }
        }
    }

    #[test]
    fn archives_that_were_joined_are_read_to_the_end() {
        for pack in [gzip, zstd, tar] {
            assert!(reason(&[pack(b"fine\n"), pack(b"password=hunter2")].concat()).is_some());
        }
    }

    #[test]
    fn a_compressed_file_that_is_itself_a_credential_is_found() {
        for name in ["keys.p12.gz", ".pgpass.gz", "a/token.zst"] {
            for pack in [gzip, zstd] {
                let found = reason_as(name, &pack(b"hunter2"));
                assert_eq!(found.unwrap(), "it holds a credential");
            }
        }
        assert!(reason_as("key.der.gz", &gzip(&[0x30, 4, 2, 1, 0, 0])).is_some());
        assert_eq!(reason_as("token.log.gz", &gzip(b"passed")), None);
    }

    #[test]
    fn zstd_frames_are_one_text_with_a_limited_window() {
        let skippable = vec![0x50, 0x2A, 0x4D, 0x18, 2, 0, 0, 0, b'n', b'o'];
        assert_eq!(reason(&[skippable, zstd(b"fine")].concat()), None);
        assert!(reason(&[zstd(b"pass"), zstd(b"word=hunter2")].concat()).is_some());
        let empty_frame = |window: u8| [0x28, 0xB5, 0x2F, 0xFD, 0, window, 1, 0, 0];
        let (eight_mib, sixteen_mib) = (13 << 3, 14 << 3);
        assert_eq!(reason(&empty_frame(eight_mib)), None);
        assert!(reason(&empty_frame(sixteen_mib)).is_some());
    }

    #[test]
    fn what_cannot_be_read_is_left_out() {
        let whole = gzip(b"all passed");
        let nested = (0..DEEPEST).fold(whole.clone(), |content, _| gzip(&content));
        assert!(
            reason(&whole[..whole.len() - 9])
                .unwrap()
                .contains("cannot be read")
        );
        assert!(reason(&nested).unwrap().contains("too deeply"));
        assert!(reason(b"\xFD7zXZ\0").unwrap().contains("xz"));
    }
}
