//! Users' Markdown as a tree of harmless elements, which the page builds node by node. No HTML is ever made.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements give up their form and keep their text, so that no text can exhaust a stack.
const MAX_DEPTH: usize = 16;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, ..Self::default() }
    }

    fn push_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.to_owned())),
        }
    }

    fn push(&mut self, child: Self) {
        self.children.push(Node::Element(child));
    }
}

pub fn parse(text: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut current, mut parents) = (Element::default(), Vec::<Element>::new());
    // For each open tag, whether it became an element.
    let mut kept = Vec::new();
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(tag) => {
                let element = element_for(&tag, &current).filter(|_| parents.len() < MAX_DEPTH);
                kept.push(element.is_some());
                parents.extend(element.map(|element| std::mem::replace(&mut current, element)));
            }
            Event::End(_) => {
                if let Some(parent) = parents.pop_if(|_| kept.last() == Some(&true)) {
                    let child = std::mem::replace(&mut current, parent);
                    current.push(finished(child));
                }
                kept.pop();
            }
            Event::Code(code) => {
                current.push(Element { children: vec![Node::Text(code.into_string())], ..Element::new("code") });
            }
            // Agents write lists of lines without blank lines between them, and mean them as lines.
            Event::SoftBreak | Event::HardBreak => current.push(Element::new("br")),
            Event::Rule => current.push(Element::new("hr")),
            Event::TaskListMarker(done) => current.push_text(if done { "☑ " } else { "☐ " }),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => current.push_text(&text),
        }
    }
    current.children
}

/// The element that stands for `tag`. With none, its content goes straight into `parent`.
fn element_for(tag: &Tag, parent: &Element) -> Option<Element> {
    Some(Element::new(match tag {
        Tag::Paragraph => "p",
        // The page's own headings come above a user's.
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::List(start) => return Some(Element { start: *start, ..Element::new("ol") }),
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell if parent.tag == "thead" => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => return link(&format!("mailto:{dest_url}")),
        // An image is a link to it, since the board loads nothing from elsewhere.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => return link(dest_url),
        _ => return None,
    }))
}

fn link(target: &str) -> Option<Element> {
    let url = url::Url::parse(target).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"))?;
    Some(Element { href: Some(url.into()), ..Element::new("a") })
}

/// Adds what HTML wants and Markdown leaves out.
fn finished(mut element: Element) -> Element {
    let wrap = |tag, children| Node::Element(Element { children, ..Element::new(tag) });
    match (element.tag, &element.href) {
        ("thead", _) => element.children = vec![wrap("tr", element.children)],
        ("table", _) if element.children.len() > 1 => {
            let rows = element.children.split_off(1);
            element.children.push(wrap("tbody", rows));
        }
        (_, Some(href)) if element.children.is_empty() => element.children.push(Node::Text(href.clone())),
        _ => {}
    }
    element
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn tree(text: &str) -> Value {
        json!(parse(text))
    }

    #[test]
    fn raw_html_stays_text() {
        assert_eq!(tree("a <b onclick=x>b</b>"), json!([{"tag": "p", "children": ["a <b onclick=x>b</b>"]}]));
        assert_eq!(tree("<script>x()</script>"), json!([{"tag": "pre", "children": ["<script>x()</script>"]}]));
    }

    #[test]
    fn only_web_and_mail_links_are_links() {
        for target in
            ["javascript:x", "JaVa&#9;Script:x", "data:text/html,x", "vbscript:x", "/api/tasks", "//a.example"]
        {
            for mark in ["", "!"] {
                assert_eq!(tree(&format!("{mark}[text]({target})")), json!([{"tag": "p", "children": ["text"]}]));
            }
        }
        assert_eq!(tree("<a@b.example>")[0]["children"][0]["href"], "mailto:a@b.example");
        let image = json!({"tag": "a", "href": "https://a.example/x.png", "children": ["https://a.example/x.png"]});
        assert_eq!(tree("![](https://a.example/x.png)")[0]["children"][0], image);
    }

    #[test]
    fn a_table_has_a_head_and_a_body() {
        let part = |part, cell, text| json!({"tag": part, "children": [{"tag": "tr", "children": [{"tag": cell, "children": [text]}]}]});
        assert_eq!(tree("|a|\n|-|\n|1|")[0]["children"], json!([part("thead", "th", "a"), part("tbody", "td", "1")]));
    }

    #[test]
    fn endless_nesting_is_cut_and_keeps_its_text() {
        let written = tree(&format!("{} deep", ">".repeat(30_000))).to_string();
        assert_eq!(written.matches("blockquote").count(), MAX_DEPTH);
        assert!(written.contains("deep"));
    }
}
