//! Which container logs are still to be fetched, and where each comes from and goes.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};

use super::pod::{ContainerLog, Pod};
use crate::base::error::{Error, Result};
use crate::base::input::{MIB, Name};

const MOST_LINES: usize = 10_000;
pub(super) const MOST_BYTES: usize = 10 * MIB;

/// The logs wait on disk, so that memory does not grow with the cluster. Those of unhealthy pods come out first.
pub(super) struct LogQueue {
    unhealthy: BufWriter<File>,
    healthy: BufWriter<File>,
}

impl LogQueue {
    pub(super) fn create(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            unhealthy: BufWriter::new(tempfile::tempfile_in(folder)?),
            healthy: BufWriter::new(tempfile::tempfile_in(folder)?),
        })
    }

    pub(super) fn add(&mut self, pod: &Pod) -> io::Result<()> {
        let queue = match pod.problem() {
            Some(_) => &mut self.unhealthy,
            None => &mut self.healthy,
        };
        for log in pod.logs() {
            serde_json::to_writer(&mut *queue, &log)?;
        }
        Ok(())
    }

    pub(super) fn into_logs(self) -> io::Result<impl Iterator<Item = ContainerLog>> {
        Ok(read_back(self.unhealthy)?.chain(read_back(self.healthy)?))
    }
}

fn read_back(queue: BufWriter<File>) -> io::Result<impl Iterator<Item = ContainerLog>> {
    let mut file = queue.into_inner()?;
    file.rewind()?;
    let logs = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    Ok(logs.map_while(serde_json::Result::ok))
}

impl ContainerLog {
    /// The names come from the server, and go into a URL and a file's path.
    pub(super) fn check_names(&self) -> Result<()> {
        for name in [&self.namespace, &self.pod, &self.container] {
            name.parse::<Name>().map_err(Error::failed)?;
        }
        Ok(())
    }

    pub(super) fn url(&self) -> String {
        format!(
            "/api/v1/namespaces/{}/pods/{}/log\
             ?container={}&previous={}&tailLines={MOST_LINES}&limitBytes={MOST_BYTES}",
            self.namespace, self.pod, self.container, self.is_previous
        )
    }

    pub(super) fn path(&self, folder: &Path) -> PathBuf {
        let ending = if self.is_previous {
            "previous.log"
        } else {
            "log"
        };
        let pod_folder = folder.join("pods").join(&self.namespace).join(&self.pod);
        pod_folder.join(format!("{}.{ending}", self.container))
    }
}

impl Display for ContainerLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let previous = if self.is_previous { "previous " } else { "" };
        write!(
            f,
            "{previous}log of {}/{}/{}",
            self.namespace, self.pod, self.container
        )
    }
}
