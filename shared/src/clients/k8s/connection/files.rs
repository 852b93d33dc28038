//! Reading a kubeconfig and the files that it names, any of which may be a pipe that stays silent.

use std::path::Path;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::input::{self, MIB};
use crate::base::output::log;

const SIZE_LIMIT: usize = 16 * MIB;

/// `what` names the kind of file, for the message of a timeout.
pub(in crate::clients::k8s) async fn read(what: &str, path: &Path, cx: &Context) -> Result<String> {
    // An ordinary file is read again each minute, which must not disturb the log's status.
    if path.is_file() {
        return input::read_file(path, SIZE_LIMIT);
    }
    let what = format!("{what} {}", path.display());
    let path = path.to_owned();
    let read = cx.blocking(&what, move || input::read_file(&path, SIZE_LIMIT));
    log::keeping_status(read).await
}
