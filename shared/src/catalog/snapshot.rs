//! A Konflux Snapshot: the images that a test run is about.

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::input::document::{self, Scalars};
use crate::base::input::{self, listed};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Component {
    name: String,
    container_image: String,
}

/// The image of the named component, or of the only one. `text` is a Snapshot's spec, or the whole object.
pub(crate) fn image(text: &str, component: Option<&str>) -> Result<String> {
    if let Some(path) = input::as_file_name(text) {
        return Err(Error::input(format!(
            r#"is a file's name, not JSON text; write --snapshot "$(cat {path})""#
        )));
    }
    let snapshot = document::parse(text, Scalars::Resolved)?;
    let spec = snapshot.get("spec").unwrap_or(&snapshot);
    let components = Vec::<Component>::deserialize(&spec["components"]).unwrap_or_default();
    let names = listed(components.iter().map(|component| component.name.as_str()));
    let found = match (component, &components[..]) {
        (_, []) => {
            return Err(Error::input(
                r#"needs components that each have a name and an image, like {"components": [{"name": "catalog", "containerImage": "quay.io/team/catalog:1"}]}"#,
            ));
        }
        (None, [only]) => only,
        (None, _) => {
            return Err(Error::input(format!(
                "has several components; name one of them: {names}"
            )));
        }
        (Some(name), _) => {
            let found = components.iter().find(|component| component.name == name);
            found.ok_or_else(|| {
                Error::input(format!(
                    "has no component {name:?}; its components are: {names}"
                ))
            })?
        }
    };
    Ok(found.container_image.clone())
}
