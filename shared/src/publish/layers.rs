//! Layers that `oras pull` restores: one for each file in a folder's root, and one archive for each subfolder.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use futures::future::LocalBoxFuture;
use tar::{Archive, Builder, EntryType, Header};

use super::file::CheckedFile;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::input::{KIB, MIB};
use crate::clients::registry::{BlobWriter, Content, Descriptor, Repository, measure};

const TITLE: &str = "org.opencontainers.image.title";
const UNPACK: &str = "io.deis.oras.content.unpack";
const FILE_TYPE: &str = "application/vnd.oci.image.layer.v1.tar";
const FOLDER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
/// A layer up to this size is kept for its upload. A larger one is made again.
const KEPT_IN_MEMORY: usize = 8 * MIB;
const TAR_BLOCK: u64 = 512;

pub(super) enum Entry {
    Folder { name: PathBuf, modified: u64 },
    File(CheckedFile),
}

impl Entry {
    /// Its path in the artifact.
    pub(super) fn name(&self) -> &Path {
        match self {
            Self::Folder { name, .. } => name,
            Self::File(file) => &file.name,
        }
    }
}

/// One file, or a folder followed by all that is in it, in the order of their names.
#[derive(Clone)]
pub(super) struct Layer(Arc<Vec<Entry>>);

impl Layer {
    pub(super) fn new(entries: Vec<Entry>) -> Self {
        Self(Arc::new(entries))
    }

    pub(super) fn file(file: CheckedFile) -> Self {
        Self::new(vec![Entry::File(file)])
    }

    pub(super) fn title(&self) -> String {
        let first = self.0.first().map(|entry| entry.name().to_string_lossy());
        first.unwrap_or_default().into_owned()
    }

    fn is_folder(&self) -> bool {
        matches!(self.0.first(), Some(Entry::Folder { .. }))
    }

    pub(super) fn has_changed(&self) -> bool {
        let has_changed = |entry: &Entry| matches!(entry, Entry::File(file) if file.has_changed());
        self.0.iter().any(has_changed)
    }

    /// Removes the layers that this one replaces, and returns the one to merge with, if both are folders.
    pub(super) fn take_earlier(&self, layers: &mut Vec<Descriptor>) -> Option<Descriptor> {
        let own_title = self.title();
        let replaced = layers.extract_if(.., |layer| title(layer) == Some(&own_title));
        let earlier = replaced.last()?;
        let is_folder = earlier.annotations.get(UNPACK).is_some_and(|v| v == "true");
        (is_folder && self.is_folder()).then_some(earlier)
    }

    /// Uploads it, together with the files of an earlier push of the same folder that it does not have itself.
    pub(super) async fn upload(
        &self,
        earlier: Option<&Descriptor>,
        repository: &Repository,
        cx: &Context,
    ) -> Result<Descriptor> {
        let content = LayerContent {
            layer: self,
            earlier,
            repository,
            cx,
        };
        let media_type = if self.is_folder() {
            FOLDER_TYPE
        } else {
            FILE_TYPE
        };
        let (mut descriptor, kept) = measure(media_type, &content, KEPT_IN_MEMORY).await?;
        match &kept {
            Some(bytes) => repository.put_blob(&descriptor, bytes, cx).await?,
            None => repository.put_blob(&descriptor, &content, cx).await?,
        }
        descriptor.annotations.insert(TITLE.into(), self.title());
        if self.is_folder() {
            descriptor.annotations.insert(UNPACK.into(), "true".into());
        }
        Ok(descriptor)
    }

    fn write(&self, to: impl Write, earlier: Option<&mut dyn Read>) -> Result<()> {
        let mut to = io::BufWriter::with_capacity(64 * KIB, to);
        let written = match self.0.as_slice() {
            [Entry::File(file)] => file.write_to(&mut to),
            _ => self.write_archive(&mut to, earlier),
        };
        written
            .and_then(|()| to.flush())
            .map_err(|error| Error::failed(format!("cannot pack {}: {error}", self.title())))
    }

    fn write_archive(&self, to: impl Write, earlier: Option<&mut dyn Read>) -> io::Result<()> {
        let mut archive = Builder::new(GzEncoder::new(to, Compression::fast()));
        for entry in self.0.iter() {
            append(&mut archive, entry)?;
        }
        if let Some(earlier) = earlier {
            self.append_earlier(&mut archive, earlier)
                .map_err(|error| {
                    io::Error::other(format!(
                        "cannot add to the folder that the artifact has: {error}"
                    ))
                })?;
        }
        archive.into_inner()?.finish().map(drop)
    }

    fn append_earlier(&self, to: &mut Builder<impl Write>, earlier: impl Read) -> io::Result<()> {
        for entry in Archive::new(MultiGzDecoder::new(earlier)).entries()? {
            let mut entry = entry?;
            let path = entry.path()?;
            let name: PathBuf = (path.components())
                .filter(|part| *part != Component::CurDir)
                .collect();
            if name.as_os_str().is_empty() || self.replaces(&name) {
                continue;
            }
            let mut header = entry.header().clone();
            header.set_size(entry.size());
            match entry.link_name()?.map(|target| target.into_owned()) {
                Some(target) => to.append_link(&mut header, name, target)?,
                None => to.append_data(&mut header, name, &mut entry)?,
            }
        }
        Ok(())
    }

    /// Whether we have something of this name, or a file where its folder was.
    fn replaces(&self, name: &Path) -> bool {
        let find = |name: &Path| {
            let index = self.0.binary_search_by(|entry| entry.name().cmp(name));
            self.0.get(index.ok()?)
        };
        let is_file = |name: &Path| matches!(find(name), Some(Entry::File(_)));
        find(name).is_some() || name.ancestors().any(is_file)
    }
}

fn append(archive: &mut Builder<impl Write>, entry: &Entry) -> io::Result<()> {
    let (kind, mode, size, modified) = match entry {
        Entry::Folder { modified, .. } => (EntryType::Directory, 0o755, 0, *modified),
        Entry::File(file) => (EntryType::Regular, file.mode, file.size, file.modified),
    };
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(modified);
    // Only the header: tar wants to read the content, and a checked file writes it.
    archive.append_data(&mut header, entry.name(), io::empty())?;
    if let Entry::File(file) = entry {
        file.write_to(archive.get_mut())?;
        let padding = size.next_multiple_of(TAR_BLOCK) - size;
        io::copy(&mut io::repeat(0).take(padding), archive.get_mut())?;
    }
    Ok(())
}

struct LayerContent<'a> {
    layer: &'a Layer,
    earlier: Option<&'a Descriptor>,
    repository: &'a Repository,
    cx: &'a Context,
}

impl Content for LayerContent<'_> {
    fn write_to(&self, writer: BlobWriter) -> LocalBoxFuture<'_, Result<()>> {
        let layer = self.layer.clone();
        Box::pin(async move {
            let Some(earlier) = self.earlier else {
                let what = format!("{} to be packed and sent", layer.title());
                let write = move || layer.write(writer, None);
                return self.cx.blocking(&what, write).await;
            };
            let merge = move |earlier: &mut dyn Read| layer.write(writer, Some(earlier));
            self.repository.read_blob(earlier, self.cx, merge).await
        })
    }
}

fn title(layer: &Descriptor) -> Option<&str> {
    let title = layer.annotations.get(TITLE)?;
    Some(title.trim_start_matches("./").trim_end_matches('/'))
}

pub(super) fn are_all_in(ours: &[Descriptor], layers: &[Descriptor]) -> bool {
    ours.iter().all(|own| {
        let is_same = |layer: &Descriptor| layer.digest == own.digest && title(layer) == title(own);
        layers.iter().any(is_same)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(files: &[(&str, &str)], earlier: Option<&[u8]>) -> Vec<u8> {
        let mut entries = vec![Entry::Folder {
            name: "logs".into(),
            modified: 0,
        }];
        for (name, text) in files {
            entries.push(Entry::File(CheckedFile::from_text(name, text)));
        }
        let mut archive = Vec::new();
        let mut earlier = earlier;
        let earlier = earlier.as_mut().map(|bytes| bytes as &mut dyn Read);
        Layer::new(entries).write(&mut archive, earlier).unwrap();
        archive
    }

    #[test]
    fn a_merge_keeps_the_earlier_files_that_are_not_replaced() {
        let long = format!("logs/{}", "n".repeat(200));
        let files = [("logs/a", "old"), ("logs/b/c", "old"), (&long, "old")];
        let earlier = packed(&files, None);
        let merged = packed(&[("logs/a", "new"), ("logs/b", "new")], Some(&earlier));
        let mut listing = Vec::new();
        for entry in Archive::new(MultiGzDecoder::new(&merged[..]))
            .entries()
            .unwrap()
        {
            let entry = entry.unwrap();
            let name = entry.path().unwrap().display().to_string();
            listing.push(format!("{name}={}", io::read_to_string(entry).unwrap()));
        }
        let kept = format!("{long}=old");
        assert_eq!(listing, ["logs=", "logs/a=new", "logs/b=new", &kept]);
    }
}
