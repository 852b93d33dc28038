//! AWS's XML answers, as a tree of names and text.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use super::Tags;

const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Node {
    pub(super) name: String,
    text: String,
    children: Vec<Node>,
}

impl Node {
    /// The root element, if the document is whole.
    pub(super) fn parse(document: &[u8]) -> Option<Self> {
        let mut reader = Reader::from_str(str::from_utf8(document).ok()?);
        reader.config_mut().expand_empty_elements = true;
        let mut open = vec![Self::default()];
        while open.len() < DEPTH_LIMIT {
            match reader.read_event().ok()? {
                Event::Start(tag) => {
                    open.push(Self { name: str::from_utf8(tag.local_name().as_ref()).ok()?.into(), ..Self::default() })
                }
                Event::Text(text) => open.last_mut()?.text += &text.decode().ok()?,
                Event::GeneralRef(entity) => {
                    open.last_mut()?.text += &unescape(&format!("&{};", entity.decode().ok()?)).ok()?
                }
                Event::End(_) => {
                    let closed = open.pop()?;
                    open.last_mut()?.children.push(closed);
                }
                Event::Eof if open.len() == 1 => return open.pop()?.children.pop(),
                Event::Eof => break,
                _ => {}
            }
        }
        None
    }

    /// The elements at a path like `Roles/member`.
    pub(super) fn all(&self, path: &str) -> Vec<&Self> {
        path.split('/').fold(vec![self], |level, name| {
            level.iter().flat_map(|node| &node.children).filter(|child| child.name == name).collect()
        })
    }

    /// The text at a path, or "".
    pub(super) fn text(&self, path: &str) -> &str {
        self.all(path).first().map_or("", |node| node.text.trim())
    }

    /// The text of the first element of this name at any depth, or "".
    pub(super) fn find(&self, name: &str) -> &str {
        if self.name == name {
            return self.text.trim();
        }
        self.children.iter().map(|child| child.find(name)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// The tags of an IAM, ELB or EC2 object.
    pub(super) fn tags(&self) -> Tags {
        let pairs = |path: &str, key: &'static str, value: &'static str| {
            self.all(path).into_iter().map(move |tag| (tag.text(key).to_owned(), tag.text(value).to_owned()))
        };
        pairs("Tags/member", "Key", "Value").chain(pairs("tagSet/item", "key", "value")).collect()
    }
}
