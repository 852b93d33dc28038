//! The tags of a repository that start in one way. A repository may have very many others.

use std::collections::BTreeSet;

use http::header::LINK;
use http::{HeaderMap, Method};
use serde::Deserialize;

use super::Repository;
use super::transport::Request;
use crate::base::context::Context;
use crate::base::error::{Result, none_if_404};
use crate::base::retry::with_backoff;

const PAGE_SIZE: &str = "100";

#[derive(Deserialize)]
struct Page {
    tags: Option<Vec<String>>,
}

impl Repository {
    /// The tags that start with `prefix`. `neighbour` is a tag that sorts shortly before them.
    ///
    /// It asks twice, from two places, since neither serves everywhere. Quay repeats its answer to the same question
    /// for two minutes, and distribution 3 passes over a tag if the list is to start after one that does not exist.
    pub(crate) async fn tags(
        &self,
        prefix: &str,
        neighbour: &str,
        cx: &Context,
    ) -> Result<BTreeSet<String>> {
        let never_used = format!("{neighbour}.{}", rand::random::<u32>());
        let mut found = BTreeSet::new();
        for start in [never_used.as_str(), neighbour] {
            let start = Some(start).filter(|start| *start < prefix);
            match self.tags_after(start, prefix, cx).await {
                // Some registries start only where one of their own pages ended.
                Err(error)
                    if [400, 404, 405]
                        .iter()
                        .any(|&status| error.has_status(status)) =>
                {
                    let all = none_if_404(self.tags_after(None, prefix, cx).await)?;
                    return Ok(all.unwrap_or_default());
                }
                outcome => found.extend(outcome?),
            }
        }
        Ok(found)
    }

    async fn tags_after(
        &self,
        start: Option<&str>,
        prefix: &str,
        cx: &Context,
    ) -> Result<BTreeSet<String>> {
        let mut url = self.url("tags/list")?;
        url.query_pairs_mut()
            .append_pair("n", PAGE_SIZE)
            .extend_pairs(start.map(|start| ("last", start)));
        let mut found = BTreeSet::new();
        loop {
            let request = Request::new(Method::GET, url.clone());
            let (page, next) = with_backoff(async || {
                let reply = self.exchange(&request, cx).await?;
                Ok((
                    reply.json::<Page>(self.server())?,
                    next_query(&reply.headers),
                ))
            })
            .await?;
            let tags = page.tags.unwrap_or_default();
            let is_done = has_passed(&tags, prefix);
            found.extend(tags.into_iter().filter(|tag| tag.starts_with(prefix)));
            match next {
                Some(next) if !is_done && url.query() != Some(&next) => url.set_query(Some(&next)),
                _ => return Ok(found),
            }
        }
    }
}

/// Whether the list is in order, and this page ends after all tags with the prefix.
fn has_passed(page: &[String], prefix: &str) -> bool {
    let is_past = |last: &String| last.as_str() > prefix && !last.starts_with(prefix);
    page.is_sorted() && page.last().is_some_and(is_past)
}

/// Only the query is taken, so that a link cannot lead the login to another host.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let links = headers.get(LINK)?.to_str().ok()?;
    let next = links.split(',').find(|link| link.contains("next"))?;
    let (address, _) = next.split_once('>')?;
    Some(address.split_once('?')?.1.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_on_until_it_has_passed_the_prefix() {
        let has_passed = |page: &[&str]| {
            let page: Vec<_> = page.iter().map(|tag| tag.to_string()).collect();
            has_passed(&page, "run.push-")
        };
        assert!(has_passed(&["run.push-1", "z"]));
        assert!(!has_passed(&["run-2", "run.push-1"]) && !has_passed(&["a", "run-2"]));
        assert!(!has_passed(&["z", "y"]) && !has_passed(&[]));
    }

    #[test]
    fn only_the_query_of_a_link_is_followed() {
        let link = r#"<https://other.invalid/v2/a/tags/list?n=100&last=b>; rel="next""#;
        let headers = HeaderMap::from_iter([(LINK, link.parse().unwrap())]);
        assert_eq!(next_query(&headers).unwrap(), "n=100&last=b");
        assert_eq!(next_query(&HeaderMap::new()), None);
    }
}
