//! Blobs of any size, up and down, in constant memory and without temporary files.

use std::io::{self, Read};
use std::pin::pin;

use bytes::Bytes;
use http::Method;
use reqwest::Response;
use tokio::sync::mpsc;

use super::content::{CHUNKS_IN_FLIGHT, Content};
use super::transport::{self, Request};
use super::{Descriptor, Repository};
use crate::base::context::Context;
use crate::base::error::{Error, Kind, Result};
use crate::base::http as web;
use crate::base::output::log;
use crate::base::retry::with_backoff;

/// A blob as it arrives. Reading blocks.
pub(crate) struct BlobReader {
    chunks: mpsc::Receiver<Bytes>,
    current: Bytes,
    size: u64,
}

impl BlobReader {
    pub(crate) fn size(&self) -> u64 {
        self.size
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            match self.chunks.blocking_recv() {
                Some(chunk) => self.current = chunk,
                None => return Ok(0),
            }
        }
        let part = self.current.split_to(buffer.len().min(self.current.len()));
        buffer[..part.len()].copy_from_slice(&part);
        Ok(part.len())
    }
}

impl Repository {
    /// Uploads a blob in one request, unless the registry has it already.
    pub(crate) async fn put_blob(
        &self,
        blob: &Descriptor,
        content: &dyn Content,
        cx: &Context,
    ) -> Result<()> {
        with_backoff(async || {
            if self.has_blob(blob, cx).await? {
                return Ok(());
            }
            let start = Request::new(Method::POST, self.url("blobs/uploads/")?);
            let started = self.send(&start, cx).await?;
            let mut url = transport::location(&started).ok_or_else(|| {
                Error::transient(format!("{} did not say where to upload", self.server()))
            })?;
            url.query_pairs_mut()
                .append_pair("digest", &blob.digest.to_string());
            log::set_status(&format!("uploading to {}", self.server()));
            let upload = Request::new(Method::PUT, url).with_blob(blob.size, content);
            match self.send(&upload, cx).await {
                // A registry forgets an upload when it restarts.
                Err(error) if error.has_status(404) => Err(error.into_kind(Kind::Transient)),
                other => other.map(drop),
            }
        })
        .await
    }

    async fn has_blob(&self, blob: &Descriptor, cx: &Context) -> Result<bool> {
        let url = self.url(&format!("blobs/{}", blob.digest))?;
        match self.send(&Request::new(Method::HEAD, url), cx).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind == Kind::Transient => Err(error),
            // If more is wrong than a missing blob, the upload says so, and with a reason.
            Err(_) => Ok(false),
        }
    }

    /// Hands a blob to `consume`, on a thread of its own, as it arrives. A broken download is picked up unnoticed.
    /// What `consume` returns counts only once the whole blob has matched its digest.
    pub(crate) async fn read_blob<T: Send + 'static>(
        &self,
        blob: &Descriptor,
        cx: &Context,
        consume: impl FnOnce(&mut dyn Read) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let only = move |mut readers: Vec<BlobReader>| consume(&mut readers[0]);
        self.read_blobs(std::slice::from_ref(blob), cx, only).await
    }

    /// Like [`Self::read_blob`], for several. `consume` must drop each reader before it reads the next.
    pub(crate) async fn read_blobs<T: Send + 'static>(
        &self,
        blobs: &[Descriptor],
        cx: &Context,
        consume: impl FnOnce(Vec<BlobReader>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let connect = |blob: &Descriptor| {
            let (sender, chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
            let reader = BlobReader {
                chunks,
                current: Bytes::new(),
                size: blob.size,
            };
            (sender, reader)
        };
        let (senders, readers): (Vec<_>, Vec<_>) = blobs.iter().map(connect).unzip();
        let what = match blobs {
            [only] => format!("{} from {}", only.digest, self.server()),
            _ => format!("{} layers from {}", blobs.len(), self.server()),
        };
        let mut consumed = pin!(cx.blocking(&what, move || consume(readers)));
        let mut download = pin!(async {
            for (blob, sender) in blobs.iter().zip(senders) {
                self.download(blob, sender, cx).await?;
            }
            Ok::<_, Error>(())
        });
        tokio::select! {
            biased;
            downloaded = &mut download => {
                downloaded?;
                consumed.await
            }
            value = &mut consumed => {
                let value = value?;
                download.await.map(|()| value)
            }
        }
    }

    async fn download(
        &self,
        blob: &Descriptor,
        sender: mpsc::Sender<Bytes>,
        cx: &Context,
    ) -> Result<()> {
        let server = self.server();
        let request = Request::new(Method::GET, self.url(&format!("blobs/{}", blob.digest))?);
        let mut hasher = blob.digest.hasher();
        let mut received = 0;
        with_backoff(async || {
            let mut response = self.send(&request, cx).await?;
            // Not every registry serves ranges, so a second try starts over and skips what we have.
            let mut to_skip = received;
            while let Some(mut chunk) = next_chunk(server, &mut response, cx).await? {
                let skipped = chunk.split_to(chunk.len().min(to_skip));
                to_skip -= skipped.len();
                received += chunk.len();
                if received as u64 > blob.size {
                    return Err(Error::failed(format!(
                        "{server} sent more than the {} bytes of {}",
                        blob.size, blob.digest
                    )));
                }
                hasher.update(&chunk);
                // The consumer may stop early. The digest is still checked.
                let _ = sender.send(chunk).await;
            }
            if (received as u64) < blob.size {
                return Err(Error::transient(format!(
                    "{server} sent only a part of {}",
                    blob.digest
                )));
            }
            Ok(())
        })
        .await?;
        self.check_digest(&blob.digest, &hasher.finish())
    }
}

async fn next_chunk(server: &str, response: &mut Response, cx: &Context) -> Result<Option<Bytes>> {
    cx.request(server, async {
        let chunk = response.chunk().await;
        chunk.map_err(|fault| web::unreachable(server, &fault.without_url()))
    })
    .await
}
