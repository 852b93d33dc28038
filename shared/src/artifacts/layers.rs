//! A folder as layers that `oras pull` restores: one for each file in its root, and one archive for each subfolder.

use std::collections::HashSet;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tar::{Archive, Builder, EntryType, Header};
use walkdir::WalkDir;

use super::scan;
use crate::error::{Error, Result};
use crate::input::MIB;
use crate::registry::Blob;

const TITLE: &str = "org.opencontainers.image.title";
const UNPACK: &str = "io.deis.oras.content.unpack";
/// A file is held in memory while it is checked.
const FILE_LIMIT: u64 = 256 * MIB as u64;
const TOTAL_LIMIT: u64 = 2048 * MIB as u64;

pub(super) struct Layer {
    pub(super) title: String,
    pub(super) blob: Blob,
    pub(super) is_folder: bool,
}

pub(super) fn title(descriptor: &Value) -> &str {
    descriptor["annotations"][TITLE].as_str().unwrap_or_default().trim_end_matches('/')
}

pub(super) fn is_folder(descriptor: &Value) -> bool {
    descriptor["annotations"][UNPACK] == "true"
}

type Packer = Builder<GzEncoder<Vec<u8>>>;

fn packer() -> Packer {
    Builder::new(GzEncoder::new(Vec::new(), Compression::fast()))
}

fn append(packer: &mut Packer, path: &Path, kind: EntryType, mode: u32, content: &[u8]) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(content.len() as u64);
    header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
    packer.append_data(&mut header, path, content)
}

impl Layer {
    /// `None`, and a warning, if the file holds a credential.
    pub(super) fn file(title: &str, content: Vec<u8>) -> Option<Self> {
        is_publishable(Path::new(title), &content).then(|| Self {
            title: title.into(),
            blob: Blob::new(content),
            is_folder: false,
        })
    }

    fn folder(title: &str, packer: Packer) -> io::Result<Self> {
        Ok(Self { title: title.into(), blob: Blob::new(packer.into_inner()?.finish()?), is_folder: true })
    }

    pub(super) fn descriptor(&self) -> Value {
        let (media_type, annotations) = match self.is_folder {
            true => ("application/vnd.oci.image.layer.v1.tar+gzip", json!({TITLE: self.title, UNPACK: "true"})),
            false => ("application/vnd.oci.image.layer.v1.tar", json!({TITLE: self.title})),
        };
        let mut descriptor = self.blob.descriptor(media_type);
        descriptor["annotations"] = annotations;
        descriptor
    }

    /// This folder with the files of an earlier push of the same folder that it does not have itself.
    pub(super) fn merged_with(&self, earlier: &[u8]) -> Result<Self> {
        let merge = || -> io::Result<Self> {
            let (mut merged, mut seen) = (packer(), HashSet::<PathBuf>::new());
            for archive in [&self.blob.data[..], earlier] {
                for entry in Archive::new(GzDecoder::new(archive)).entries()? {
                    let mut entry = entry?;
                    let (path, mut header) = (entry.path()?.into_owned(), entry.header().clone());
                    match entry.link_name()?.map(std::borrow::Cow::into_owned) {
                        _ if !seen.insert(path.clone()) => {}
                        Some(target) => merged.append_link(&mut header, path, target)?,
                        None => merged.append_data(&mut header, path, &mut entry)?,
                    }
                }
            }
            Self::folder(&self.title, merged)
        };
        merge().map_err(|error| {
            Error::failed(format!("cannot add to the folder {} that the artifact has: {error}", self.title))
        })
    }
}

fn is_publishable(path: &Path, content: &[u8]) -> bool {
    scan::credential_in(&path.to_string_lossy(), content)
        .inspect(|what| left_out(path, &format!("it holds {what}")))
        .is_none()
}

fn left_out(path: &Path, reason: &str) {
    tracing::warn!("left out {}: {reason}", path.display());
}

pub(super) fn pack(folder: &Path) -> Result<Vec<Layer>> {
    let unreadable = |error: io::Error| Error::input(format!("{}: cannot be read: {error}", folder.display()));
    let mut tops = folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(unreadable)?;
    tops.sort_by_key(std::fs::DirEntry::file_name);
    let sizes =
        WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok()).map(|found| found.len());
    if sizes.filter(|&size| size <= FILE_LIMIT).sum::<u64>() > TOTAL_LIMIT {
        return Err(Error::input(format!("{} holds more than the limit of 2 GiB; push less", folder.display())));
    }

    let mut layers = Vec::new();
    for top in tops {
        let title = top.file_name().to_string_lossy().into_owned();
        if top.file_type().is_ok_and(|kind| kind.is_dir()) {
            layers.push(
                pack_folder(folder, &top.path())
                    .and_then(|packer| Layer::folder(&title, packer))
                    .map_err(unreadable)?,
            );
        } else {
            layers.extend(read(&top.path(), Path::new(&title)).and_then(|(content, _)| Layer::file(&title, content)));
        }
    }
    Ok(layers)
}

fn pack_folder(root: &Path, folder: &Path) -> io::Result<Packer> {
    let mut packer = packer();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let Ok(entry) = entry.inspect_err(|error| left_out(error.path().unwrap_or(folder), "it cannot be read")) else {
            continue;
        };
        let name = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        if entry.file_type().is_dir() {
            append(&mut packer, name, EntryType::Directory, 0o755, &[])?;
        } else if let Some((content, mode)) =
            read(entry.path(), name).filter(|(content, _)| is_publishable(name, content))
        {
            append(&mut packer, name, EntryType::Regular, mode, &content)?;
        }
    }
    Ok(packer)
}

/// A regular file's content and mode. A link is not followed, since it may lead to a mounted Secret.
fn read(path: &Path, name: &Path) -> Option<(Vec<u8>, u32)> {
    let read = || -> io::Result<(Vec<u8>, u32)> {
        let found = path.symlink_metadata()?;
        if !found.is_file() || found.len() > FILE_LIMIT {
            return Err(io::Error::other("it is not a regular file of at most 256 MiB"));
        }
        let mut content = Vec::new();
        std::fs::File::open(path)?.take(FILE_LIMIT).read_to_end(&mut content)?;
        Ok((content, found.permissions().mode() & 0o777))
    };
    read().inspect_err(|error| left_out(name, &error.to_string())).ok()
}
