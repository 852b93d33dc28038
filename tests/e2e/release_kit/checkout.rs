//! A copy of what the release scripts read, with shell scripts in place of the compiled programs.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox::process::{Run, scratch};
use sandbox::registry::Registry;
use sandbox::{root, tool};

use crate::harness::*;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PLACEHOLDER: &str = "registry.invalid/cluster-steps:unpublished";

const COPY_AND_STAGE: &str = r#"
cp -r "$ROOT"/{Cargo.toml,Cargo.lock,LICENSE,tasks} .
for arch in amd64 arm64; do
    stage=target/stage/$arch
    mkdir -p $stage/root/usr/local/bin
    printf '#!/bin/sh\necho "${0##*/} for %s"\n' $arch >$stage/root/usr/local/bin/cluster-steps
    chmod +x $stage/root/usr/local/bin/cluster-steps
    ln -s cluster-steps $stage/root/usr/local/bin/wait-ready
    printf '%s\n' "only-$arch v1.0.0+extra|MIT/Apache-2.0|" 'twice v2.0.0|MIT|' 'twice v2.0.0|MIT| (*)' >$stage/crates.txt
    echo 'glibc v2.34|LGPL-2.1-or-later|' >$stage/libraries.txt
done"#;

pub struct Checkout {
    pub folder: PathBuf,
}

impl Checkout {
    pub fn new() -> Self {
        Self::with_umask("022")
    }

    pub fn with_umask(umask: &str) -> Self {
        let folder = scratch();
        let script = format!("umask {umask}{COPY_AND_STAGE}");
        shell(&script)
            .env("ROOT", root())
            .inside(&folder)
            .run()
            .ok();
        Self { folder }
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Gives oras and cosign the registry's password, as `docker login` would.
    pub fn log_in(&self, registry: &Registry) {
        self.write("docker/config.json", registry.docker_config());
    }

    /// The release script, with arguments that hold no spaces.
    pub fn release(&self, line: &str) -> Run {
        let script = Run::new(tool("venv/bin/python"))
            .arg("-B")
            .arg(root().join(".ci/release"));
        self.prepare(script.words(line))
    }

    /// A bash script that finds oras and cosign on its PATH.
    pub fn shell(&self, script: &str) -> Run {
        self.prepare(shell(script))
    }

    fn prepare(&self, run: Run) -> Run {
        let path = format!("{}:/usr/bin:/bin", tool("packagers/bin").display());
        run.env("PATH", path)
            .env("DOCKER_CONFIG", self.path("docker"))
            .inside(&self.folder)
    }
}
