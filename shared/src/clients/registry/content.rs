//! The bytes of a blob to upload, which are made while they are measured or sent.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::LocalBoxFuture;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{RequestBuilder, Response};
use tokio::sync::{Notify, mpsc};

use super::Descriptor;
use super::digest::Hasher;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::{KIB, MIB};

const CHUNK: usize = 64 * KIB;
pub(super) const CHUNKS_IN_FLIGHT: usize = 8;
/// After the last byte a registry checks and moves the blob, which we allow to be this slow.
const STORED_PER_SECOND: u64 = 2 * MIB as u64;

/// The bytes of a blob. They are asked for once for the digest and again for each upload, and must be the same each time.
pub(crate) trait Content {
    fn write_to(&self, writer: BlobWriter) -> LocalBoxFuture<'_, Result<()>>;
}

impl Content for Bytes {
    fn write_to(&self, writer: BlobWriter) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // A reader that has left reports its own reason.
            let _ = writer.0.send(self.clone()).await;
            Ok(())
        })
    }
}

/// Where a blob's bytes go. Writing blocks, so do it in [`Context::blocking`]. It fails once the transfer is given up.
pub(crate) struct BlobWriter(mpsc::Sender<Bytes>);

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK)];
        match self.0.blocking_send(Bytes::copy_from_slice(chunk)) {
            Ok(()) => Ok(chunk.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The descriptor of the content, and the content itself if it has at most `keep_up_to` bytes.
pub(crate) async fn measure(
    media_type: &str,
    content: &dyn Content,
    keep_up_to: usize,
) -> Result<(Descriptor, Option<Bytes>)> {
    let (sender, mut chunks) = mpsc::channel::<Bytes>(CHUNKS_IN_FLIGHT);
    let mut hasher = Hasher::default();
    let mut size = 0;
    let mut kept = Some(Vec::new());
    let hash = async {
        while let Some(chunk) = chunks.recv().await {
            hasher.update(&chunk);
            size += chunk.len() as u64;
            match &mut kept {
                Some(kept) if size <= keep_up_to as u64 => kept.extend_from_slice(&chunk),
                _ => kept = None,
            }
        }
        Ok(())
    };
    tokio::try_join!(content.write_to(BlobWriter(sender)), hash)?;
    let descriptor = Descriptor {
        media_type: media_type.into(),
        digest: hasher.finish(),
        size,
        platform: None,
        annotations: Default::default(),
        other: Default::default(),
    };
    Ok((descriptor, kept.map(Bytes::from)))
}

/// Makes the body of a request while `send` is sending it. The time limit counts from the last progress.
pub(super) async fn send_body(
    server: &str,
    builder: RequestBuilder,
    size: u64,
    content: &dyn Content,
    send: impl AsyncFnOnce(&str, RequestBuilder) -> Result<Response>,
    cx: &Context,
) -> Result<Response> {
    let cx = cx.with_request_limit_at_least(Duration::from_secs(size / STORED_PER_SECOND));
    let (sender, mut chunks) = mpsc::channel(CHUNKS_IN_FLIGHT);
    let progress = Arc::new(Notify::new());
    let reporter = Arc::clone(&progress);
    let body = futures::stream::poll_fn(move |task| {
        reporter.notify_one();
        let chunk = chunks.poll_recv(task);
        chunk.map(|chunk| chunk.map(io::Result::Ok))
    });
    let builder = builder
        .header(CONTENT_TYPE, "application/octet-stream")
        .header(CONTENT_LENGTH, size)
        .body(reqwest::Body::wrap_stream(body));

    let upload = sender.clone();
    let write = async {
        let written = content.write_to(BlobWriter(sender)).await;
        let has_server_left = upload.is_closed();
        drop(upload);
        match written {
            Err(error) if !has_server_left => error,
            _ => std::future::pending().await,
        }
    };
    let stall = async {
        loop {
            let next = async {
                progress.notified().await;
                Ok(())
            };
            if let Err(error) = cx.request(server, next).await {
                return error;
            }
        }
    };
    tokio::select! {
        response = send(server, builder) => response,
        error = write => Err(error),
        error = stall => Err(error),
    }
}
