//! The scripts behind `make image`, `make publish` and `make release`, with a real registry and cosign.

mod arm64;
mod bundles;
pub mod checkout;
mod publish;

use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sandbox::process::Run;
use sandbox::registry::Registry;
use sandbox::root;
use serde_json::{Value, json};

use crate::harness::*;
use checkout::{Checkout, VERSION};

const PASSWORD: &str = "CANARY-key-password";

/// A proxy that hangs up on everybody, and tells of each caller. Programs use no proxy for loopback.
fn refusing_proxy() -> (String, Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (tell, callers) = mpsc::channel();
    std::thread::spawn(move || {
        for _connection in listener.incoming() {
            let _ = tell.send(());
        }
    });
    (url, callers)
}

fn make_key(checkout: &Checkout, name: &str) {
    let command = format!("cosign generate-key-pair --output-key-prefix {name}");
    checkout
        .shell(&command)
        .env("COSIGN_PASSWORD", PASSWORD)
        .run()
        .ok();
}

#[test]
#[ignore = "needs docker-registry"]
fn a_release_is_signed_and_verified_with_no_public_service() {
    let (checkout, registry) = (Checkout::new(), Registry::with_basic_auth());
    checkout.log_in(&registry);
    make_key(&checkout, "ours");
    make_key(&checkout, "other");
    let (proxy, callers) = refusing_proxy();
    let watched = |run: Run| {
        run.env("HTTPS_PROXY", &proxy)
            .env("HTTP_PROXY", &proxy)
            .run()
    };
    let run = |script: &str| watched(checkout.shell(script));
    let repository = format!("{}/team/cluster-steps", registry.host);

    checkout.release("image amd64 arm64").run().ok();
    let release = checkout.release(&format!("release --key ours.key {repository}"));
    watched(release.env("COSIGN_PASSWORD", PASSWORD))
        .ok()
        .never_says(PASSWORD);

    let image = format!("{repository}:{VERSION}");
    let digest = run(&format!("oras resolve {image}")).ok().stdout;
    assert_eq!(
        read(checkout.path("target/dist/image.txt")),
        format!("{image}@{digest}")
    );
    let ours = "--key target/dist/cosign.pub --insecure-ignore-tlog";
    run(&format!(
        "cosign verify {ours} {image} $(cut -d ' ' -f 3 target/dist/bundles.txt)"
    ))
    .ok();
    let forged = run(&format!(
        "cosign verify --key other.pub --insecure-ignore-tlog {image}"
    ));
    assert_ne!(forged.says("no matching signatures").code, 0);
    run(&format!(
        "cd target/dist && sha256sum --check SHA256SUMS && cd ../.. &&
         cosign verify-blob {ours} --signature target/dist/SHA256SUMS.sig target/dist/SHA256SUMS"
    ))
    .ok();

    for arch in ["amd64", "arm64"] {
        let one = format!("{repository}@$(oras resolve --platform linux/{arch} {image})");
        run(&format!("cosign verify {ours} {one}")).ok();
        let envelope = run(&format!(
            "cosign verify-attestation {ours} --type cyclonedx {one}"
        ))
        .ok();
        let envelope: Value = serde_json::from_str(&envelope.stdout).unwrap();
        let payload = BASE64_STANDARD
            .decode(envelope["payload"].as_str().unwrap())
            .unwrap();
        let statement: Value = serde_json::from_slice(&payload).unwrap();
        let components = statement["predicate"]["components"].as_array().unwrap();
        let purls: Vec<&Value> = components.iter().map(|it| &it["purl"]).collect();
        let own = format!("pkg:cargo/only-{arch}@1.0.0%2Bextra");
        assert_eq!(
            purls,
            [&own, "pkg:cargo/twice@2.0.0", "pkg:generic/glibc@2.34"]
        );
        assert_eq!(
            components[0]["licenses"],
            json!([{"expression": "MIT OR Apache-2.0"}])
        );

        let name = format!("cluster-steps-{VERSION}-linux-{arch}");
        let unpacked = run(&format!(
            "tar -xf target/dist/{name}.tar.gz && {name}/wait-ready"
        ))
        .ok();
        assert_eq!(unpacked.stdout, format!("wait-ready for {arch}\n"));
        assert!(
            read(checkout.path("target/dist/SHA256SUMS")).contains(&format!("  {name}.tar.gz\n"))
        );
    }
    assert_eq!(
        callers.try_iter().count(),
        0,
        "something tried to leave this machine"
    );
}

#[test]
fn a_release_that_cannot_work_is_refused_before_the_build() {
    let checkout = Checkout::new();
    let check = |image: &str| {
        checkout
            .release("release --check --key cosign.key")
            .arg(image)
    };
    for image in [
        "",
        "cluster-steps",
        "team/cluster-steps",
        "https://127.0.0.1:9/team/steps",
        "127.0.0.1:9/Team/steps",
        "127.0.0.1:9/team/steps/",
        "127.0.0.1:9/team/steps@sha256:00",
        "registry.invalid/cluster-steps",
    ] {
        check(image)
            .run()
            .exits(2)
            .says("a repository that you own");
    }
    let image = "127.0.0.1:9/team/steps";
    check(image).run().exits(2).says("make key");
    make_key(&checkout, "cosign");
    check(image).run().exits(2).says("set COSIGN_PASSWORD");
    let with_password = |password: &str| check(image).env("COSIGN_PASSWORD", password).run();
    with_password("wrong").exits(2).says("its password");
    with_password(PASSWORD).ok();

    let example = read(checkout.path("tasks/examples/claim-pipeline.yaml"));
    checkout.write("tasks/examples/mine.yaml", &example);
    with_password(PASSWORD)
        .exits(2)
        .says("are both the Pipeline claim-pipeline");
    let broken = example
        .replace("name: claim-pipeline", "name: mine")
        .replace("tasks/deprovision-", "tasks/absent-");
    checkout.write("tasks/examples/mine.yaml", broken);
    with_password(PASSWORD)
        .exits(2)
        .says("mine.yaml uses catalog-url");
}

#[test]
fn the_archive_depends_on_no_folder_clock_or_umask() {
    let archive = |checkout: &Checkout, arches: &str| {
        checkout.release(&format!("image {arches}")).run().ok();
        std::fs::read(checkout.path("target/image.tar")).unwrap()
    };
    let first = archive(&Checkout::new(), "amd64 arm64");
    let other = Checkout::with_umask("077");
    other
        .shell("find target -exec touch -h -d 2001-01-01 {} +")
        .run()
        .ok();
    assert!(first == archive(&other, "arm64 amd64"));
    other.write(
        "target/stage/arm64/root/usr/local/bin/cluster-steps",
        "changed",
    );
    assert!(first != archive(&other, "arm64 amd64"));
}

#[test]
fn one_architecture_over_the_budget_fails_the_image() {
    let checkout = Checkout::new();
    checkout.release("image amd64 arm64").run().ok();
    let fill = "head -c 10000000 /dev/urandom >target/stage/arm64/root/noise";
    checkout.shell(fill).run().ok();
    let ended = checkout.release("image amd64 arm64").run();
    ended.exits(1).says("linux/arm64 takes");
    assert!(!checkout.path("target/image.tar").exists());
}

#[test]
fn the_containerfile_gives_the_image_the_same_settings() {
    let checkout = Checkout::new();
    checkout.release("image amd64").run().ok();
    let fetch = format!(
        "oras manifest fetch-config --platform linux/amd64 --oci-layout target/image.tar:{VERSION}"
    );
    let image: Value = serde_json::from_str(&checkout.shell(&fetch).run().ok().stdout).unwrap();
    let config = &image["config"];
    let mut expected = vec![
        format!("USER {}", config["User"].as_str().unwrap()),
        format!("CMD {}", config["Cmd"]),
    ];
    for variable in config["Env"].as_array().unwrap() {
        expected.push(variable.as_str().unwrap().into());
    }
    for (label, value) in config["Labels"].as_object().unwrap() {
        if !label.ends_with(".revision") {
            expected.push(format!("{label}={value}"));
        }
    }
    let containerfile = read(root().join("Containerfile"));
    for setting in expected {
        assert!(
            containerfile.contains(&setting),
            "the Containerfile lacks {setting}"
        );
    }
}
