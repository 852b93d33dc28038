//! The archive that `make image` writes.

use sandbox::api::saved;
use sandbox::process::scratch;
use sandbox::registry::Registry;
use sandbox::root;

use crate::harness::*;

#[test]
#[ignore = "needs target/image.tar and docker-registry"]
fn publishing_pins_every_image_to_the_digest_that_the_registry_serves() {
    let (registry, folder) = (Registry::with_basic_auth(), scratch());
    let publish = |image: &str| {
        let script =
            format!(r#"cp -r "$ROOT/tasks" . && "$ROOT/.ci/publish" "$ROOT/target/image.tar" '{image}' tasks"#);
        let flags = format!("--to-registry-config {}", saved(&registry.docker_config()).display());
        shell(&script).env("ROOT", root()).env("ORAS_FLAGS", flags).inside(&folder).run()
    };
    publish("").exits(2).says("a repository that you own");
    let image = format!("{}/team/cluster-steps:v1", registry.host);
    publish(&image).ok();
    let pinned = format!("image: {image}@{}", registry.oras(&format!("resolve {image}")).run().ok().stdout.trim());
    let text: String = files_under(&folder).iter().map(read).collect();
    assert_eq!(text.matches(&pinned).count(), text.matches(" image: ").count());
    assert!(text.contains(&pinned));
}
