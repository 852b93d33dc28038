//! The same pushes with oras and with push-artifacts, to registries and with docker configs of many kinds.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rand::prelude::*;
use sandbox::registry::{Behaviour, Fault, Front, Login, Quirk};
use serde_json::Value;

use super::*;

/// `REGISTRY_SEED` chooses other combinations.
const SEED: u64 = 13;
const CASES: usize = 24;

#[derive(Clone, Copy, Debug)]
enum Config {
    Auth,
    UserAndPassword,
    UrlAsKey,
    CredsStore,
    CredHelpers,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    behaviour: Behaviour,
    config: Config,
}

/// Each value about equally often, in a random order.
fn dealt<T: Copy>(values: &[T], random: &mut StdRng) -> Vec<T> {
    let mut hand: Vec<T> = values.iter().copied().cycle().take(CASES).collect();
    hand.shuffle(random);
    hand
}

fn cases(random: &mut StdRng) -> Vec<Case> {
    let logins = [
        Login::Anonymous,
        Login::Basic,
        Login::Token("token"),
        Login::Token("access_token"),
        Login::IdentityToken,
        Login::RegistryToken,
    ];
    let configs = [
        Config::Auth,
        Config::UserAndPassword,
        Config::UrlAsKey,
        Config::CredsStore,
        Config::CredHelpers,
    ];
    let quirks = [
        Quirk::None,
        Quirk::NotFound(""),
        Quirk::NotFound(r#"{"errors": [{"code": "NO_SUCH_THING"}]}"#),
        Quirk::BareCreated,
        Quirk::RelativeLocation,
        Quirk::RedirectsReads,
        Quirk::BlobStorage,
        Quirk::LooseChallenge,
    ];
    let logins = dealt(&logins, random);
    let configs = dealt(&configs, random);
    let quirks = dealt(&quirks, random);
    let mut token_faults = [0, 1, 2].into_iter().cycle();
    let case = |index: usize| {
        let has_token_service = matches!(logins[index], Login::Token(_) | Login::IdentityToken);
        let number = random.random_range(1..12);
        let fault = match has_token_service.then(|| token_faults.next().unwrap()) {
            Some(0) => Fault::TokenService(502),
            Some(1) => Fault::TokenService(429),
            Some(_) => Fault::TokenLapses(random.random_range(1..6)),
            None if index.is_multiple_of(4) => Fault::LostReply(number),
            None => Fault::Request(number, *[408, 429, 500, 503].choose(random).unwrap()),
        };
        Case {
            behaviour: Behaviour {
                login: logins[index],
                fault,
                quirk: quirks[index],
            },
            config: configs[index],
        }
    };
    (0..CASES).map(case).collect()
}

/// A folder with the credential helper `test`, which runs this script.
pub(super) fn helper(script: &str) -> PathBuf {
    let folder = folder(&[("script", &format!("#!/bin/sh\n{script}\n"))]);
    // A file that this process has written may still be open in a child of another test, and then cannot be run.
    shell("cp script docker-credential-test")
        .inside(&folder)
        .run()
        .ok();
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(folder.join("docker-credential-test"), executable).unwrap();
    folder
}

/// The docker config, and a PATH with its helper.
fn log_in(case: Case, host: &str, password: &str) -> (Value, String) {
    let login = case.behaviour.login;
    let pair = BASE64_STANDARD.encode(format!("{}:{password}", Front::USER));
    let entry = match (login, case.config) {
        (Login::Anonymous, _) => json!({}),
        (Login::IdentityToken, _) => json!({"identitytoken": password}),
        (Login::RegistryToken, _) => json!({"registrytoken": password}),
        (_, Config::UserAndPassword) => json!({"username": Front::USER, "password": password}),
        _ => json!({"auth": pair}),
    };
    let config = match case.config {
        Config::UrlAsKey => json!({"auths": {format!("https://{host}/v1/"): entry}}),
        // A helper cannot give a ready-made token.
        _ if login == Login::RegistryToken => json!({"auths": {host: entry}}),
        Config::CredsStore => json!({"auths": {host: {}}, "credsStore": "test"}),
        Config::CredHelpers => json!({"credsStore": "other", "credHelpers": {host: "test"}}),
        Config::Auth | Config::UserAndPassword => json!({"auths": {host: entry}}),
    };
    let user = if login == Login::IdentityToken {
        "<token>"
    } else {
        Front::USER
    };
    let answer = json!({"Username": user, "Secret": password});
    let helper = helper(&format!(
        r#"[ "$1 $(cat)" = "get {host}" ] && echo '{answer}'"#
    ));
    (config, format!("{}:/usr/bin:/bin", helper.display()))
}

/// Pushes with each tool through a front of its own. Returns whether oras succeeded, and our exit code.
fn push_with_both(registry: &Registry, case: Case, password: &str) -> (bool, i32) {
    let files = folder(&[("a.txt", "1"), ("empty", ""), ("logs/b.log", "2")]);
    let [theirs, ours] = ["oras", "ours"].map(|tool| format!("{tool}-{}:run", unique()));

    let front = Front::new(registry, case.behaviour);
    let (config, path) = log_in(case, &front.host, password);
    let oras = Run::new(sandbox::tool("programs/bin/oras"))
        .words(&format!(
            "push {}/{theirs} a.txt empty logs --registry-config",
            front.host
        ))
        .arg(saved(&config.to_string()))
        .env("PATH", path)
        .inside(&files)
        .run();

    // An earlier push, so that ours also downloads.
    let earlier = folder(&[("logs/b.log", "0")]);
    let is_merge = case.behaviour.quirk == Quirk::BlobStorage;
    if is_merge {
        let line = format!("push {}/{ours} logs", registry.host);
        registry.oras(&line).inside(&earlier).run().ok();
    }
    let front = Front::new(registry, case.behaviour);
    let (config, path) = log_in(case, &front.host, password);
    let ended = push(
        &format!("{}/{ours}", front.host),
        &config.to_string(),
        &files,
    )
    .words("--timeout 40s")
    .env("PATH", path)
    .env("RUST_LOG", "trace")
    .run()
    .never_says("CANARY");
    println!("{case:?}\noras: {}\nours: {}", oras.stderr, ended.stderr);

    for (name, code) in [(theirs, oras.code), (ours, ended.code)] {
        if code == 0 {
            let pulled = registry.pull(&format!("{}/{name}", registry.host));
            assert_eq!(listing(&pulled), listing(&files), "{name}: {case:?}");
        }
    }
    (oras.code == 0, ended.code)
}

#[test]
#[ignore = "needs docker-registry"]
fn where_oras_can_push_we_can() {
    let seed = std::env::var("REGISTRY_SEED").map_or(SEED, |seed| seed.parse().unwrap());
    let cases = cases(&mut StdRng::seed_from_u64(seed));
    let registry = Registry::with_basic_auth();
    let push_all = |cases: &[Case]| {
        let mut oras_pushed = 0;
        for &case in cases {
            let (has_oras_pushed, code) = push_with_both(&registry, case, Front::PASSWORD);
            assert_eq!(code, 0, "seed {seed}: {case:?}");
            oras_pushed += usize::from(has_oras_pushed);
        }
        oras_pushed
    };
    let oras_pushed: usize = std::thread::scope(|scope| {
        let parts = cases.chunks(CASES / 3);
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| push_all(part))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    });
    // oras does not send a blob twice, so it fails in some. If it failed in most, the fronts would prove nothing.
    println!("oras pushed in {oras_pushed} of {CASES} cases");
    assert!(oras_pushed > CASES / 2);
}

#[test]
#[ignore = "needs docker-registry"]
fn where_oras_is_refused_we_are() {
    let registry = Registry::with_basic_auth();
    for login in [
        Login::Basic,
        Login::Token("token"),
        Login::IdentityToken,
        Login::RegistryToken,
    ] {
        let case = Case {
            behaviour: Behaviour {
                login,
                fault: Fault::None,
                quirk: Quirk::None,
            },
            config: Config::Auth,
        };
        assert_eq!(
            push_with_both(&registry, case, "CANARY-wrong"),
            (false, 3),
            "{case:?}"
        );
    }
}
