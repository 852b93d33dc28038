//! The AWS and OCM logins that a person already has.

mod aws;
mod ocm;

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::PathBuf;

use sandbox::process::{Run, scratch};
use sandbox::rosa::Rosa;
use sandbox::rosa::aws::Keys;
use sandbox::server::Call;

use crate::harness::*;
use crate::rosa_harness::*;

/// Someone with a home folder and no credentials file.
struct Person {
    rosa: Rosa,
    home: PathBuf,
    /// Stands for instance metadata, and is the proxy to every host but the sandbox's. Nothing may connect to it.
    elsewhere: TcpListener,
}

impl Person {
    fn new() -> Self {
        let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
        elsewhere.set_nonblocking(true).unwrap();
        Self {
            rosa: rosa(),
            home: scratch(),
            elsewhere,
        }
    }

    fn save(&self, path: &str, text: &str) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn at_home(&self, run: Run) -> Run {
        let elsewhere = format!("http://{}", self.elsewhere.local_addr().unwrap());
        let sandbox_host = self.rosa.proxy.url.split(['/', ':']).nth(3).unwrap();
        run.envs(self.rosa.endpoints())
            .env("HOME", &self.home)
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &elsewhere)
            .env("ALL_PROXY", &elsewhere)
            .env("NO_PROXY", format!("127.0.0.1,localhost,{sandbox_host}"))
    }

    /// With no login and no region.
    fn create(&self, more: &str) -> Run {
        let subnets = self.rosa.aws.subnets.join(",");
        self.at_home(cmd(&format!(
            "rosa-create {SPEC} --cluster-name kx-1 --poll-interval 100ms --oidc per-cluster \
             --subnet-ids {subnets} {more}"
        )))
    }

    fn with_ocm_token(&self, run: Run) -> Run {
        run.env("OCM_TOKEN", &self.rosa.ocm().sso.offline_token)
    }

    fn aws_calls(&self, action: &str) -> Vec<Call> {
        let mut calls = self.rosa.aws.proxy.calls();
        calls.retain(|call| call.param("Action") == action);
        calls
    }
}

impl Drop for Person {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let waiting = self.elsewhere.accept().map(drop);
            assert_eq!(
                waiting.map_err(|error| error.kind()),
                Err(ErrorKind::WouldBlock),
                "something asked instance metadata or a host outside the sandbox"
            );
        }
    }
}

fn profile_keys(keys: &Keys) -> String {
    format!(
        "aws_access_key_id = {}\naws_secret_access_key = {}\n",
        keys.key_id, keys.secret_key
    )
}

#[test]
fn the_credentials_file_and_the_variables_come_first_and_no_saved_login_is_read() {
    let person = Person::new();
    person.save(".aws/config", "not a profile");
    person.save(".ocm.json", "not a login");
    let second = person.rosa.aws.add_user("second");
    let with_variables = |run| {
        let run = person.with_ocm_token(run).envs(second.variables());
        run.env("AWS_PROFILE", "absent").env("OCM_KEYRING", "pass")
    };
    with_variables(person.at_home(person.rosa.create("kx-1 --dry-run")))
        .run()
        .ok()
        .says("AWS login: the credentials file")
        .says("OCM login: the credentials file")
        .says(&format!("AWS identity: {}", person.rosa.aws.arn("user/ci")));
    with_variables(person.create("--dry-run --region us-east-1"))
        .run()
        .ok()
        .says("AWS login: AWS_ACCESS_KEY_ID, which comes before AWS_PROFILE")
        .says("OCM login: OCM_TOKEN")
        .says("user/second");
    assert_eq!(person.aws_calls("GetCallerIdentity").len(), 2);
}
