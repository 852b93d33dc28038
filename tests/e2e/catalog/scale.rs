//! Memory and time on generated catalogs.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sandbox::api::saved;
use sandbox::process::{Run, scratch};
use serde_json::Value;

use super::images::*;

pub const MB: usize = 1_000_000;
pub const MIB: u64 = 1 << 20;
const BUNDLE_SIZE: usize = 20_000;

type Format = fn(&[Value]) -> String;

/// A channel is one document, and is parsed whole. docs/benchmarks.md says what a longer one costs.
const CHANNEL_LENGTH: usize = 1000;

/// Splits the package's channel, which is its last object. The newest entries keep the channel's name.
fn with_short_channels(mut objects: Vec<Value>) -> Vec<Value> {
    let mut channel = objects.pop().unwrap();
    let entries = channel["entries"].take();
    for (age, part) in entries
        .as_array()
        .unwrap()
        .rchunks(CHANNEL_LENGTH)
        .enumerate()
    {
        if age > 0 {
            channel["name"] = format!("older-{age}").into();
        }
        channel["entries"] = part.into();
        objects.push(channel.clone());
    }
    objects
}

/// One file with one package, so that every bundle's name is kept. Returns it and its head.
pub fn generate(size: usize, format: Format, tar_options: &str) -> (String, String) {
    let versions: Vec<String> = (0..size / BUNDLE_SIZE)
        .map(|minor| format!("1.{minor}.0"))
        .collect();
    let versions: Vec<&str> = versions.iter().map(String::as_str).collect();
    let noise: Vec<u8> = (0..MB).map(|_| rand::random()).collect();
    let noise = BASE64_STANDARD.encode(noise);
    let folder = scratch();
    let mut file = BufWriter::new(File::create(folder.join("catalog")).unwrap());
    for mut object in with_short_channels(package("big", &versions)) {
        if let Some(properties) = object.get_mut("properties") {
            properties[1]["value"]["description"] = "NOISE".into();
        }
        let start = rand::random_range(0..MB);
        let text = format(&[object]).replace("NOISE", &noise[start..][..BUNDLE_SIZE]);
        file.write_all(text.as_bytes()).unwrap();
    }
    file.flush().unwrap();
    let image = Image::catalog().with_folder(&folder, tar_options).push();
    fs::remove_dir_all(folder).unwrap();
    (image, format!("big.v{}", versions.last().unwrap()))
}

pub struct Cost {
    pub peak_bytes: u64,
    wall: Duration,
    processor: Duration,
}

pub fn measure(program: &Path, (image, head): (String, String)) -> Cost {
    let login = saved(&REGISTRY.docker_config());
    let running = Run::new(program)
        .arg(image)
        .arg("--oci-credentials")
        .arg(login)
        .start();
    let process = PathBuf::from(format!("/proc/{}", running.pid()));
    let mut peak_bytes = 0;
    while running.is_alive() {
        let status = fs::read_to_string(process.join("status")).unwrap();
        if let Some((_, rest)) = status.split_once("VmHWM:") {
            peak_bytes = 1024
                * rest
                    .split_whitespace()
                    .next()
                    .unwrap()
                    .parse::<u64>()
                    .unwrap();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    // The fields utime and stime, in hundredths of a second.
    let stat = fs::read_to_string(process.join("stat")).unwrap();
    let ticks: u64 = stat
        .split(' ')
        .skip(13)
        .take(2)
        .map(|field| field.parse::<u64>().unwrap())
        .sum();
    let ended = running.finish().ok();
    assert_eq!(ended.data()["csv"], head);
    assert!(peak_bytes > 0);
    Cost {
        peak_bytes,
        wall: ended.took,
        processor: Duration::from_millis(10 * ticks),
    }
}

#[test]
#[ignore = "needs OPTIMISED_INSPECT_CATALOG, the path of that program, and 3 GB of disk"]
fn a_gigabyte_takes_under_64_mib_and_ten_times_as_long_as_a_tenth() {
    let program = PathBuf::from(std::env::var("OPTIMISED_INSPECT_CATALOG").unwrap());
    let gzip = "--use-compress-program=gzip";
    for (name, format, tar_options) in [
        ("JSON in gzip", as_json as Format, gzip),
        ("YAML in zstd", as_yaml, "--zstd"),
    ] {
        let [tenth, whole] = [100, 1000].map(|size| {
            let cost = measure(&program, generate(size * MB, format, tar_options));
            let peak = cost.peak_bytes / MIB;
            println!(
                "{name}, {size} MB: {peak} MiB, {:.2?}, of which {:.2?} on a processor",
                cost.wall, cost.processor
            );
            cost
        });
        assert!(whole.peak_bytes < 64 * MIB);
        assert!(whole.processor < tenth.processor * 13);
    }
}
