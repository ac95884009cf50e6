//! Users' Markdown as a tree of harmless elements, which the page builds node by node. No HTML is ever made.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements give up their form and keep their text, so that no text can exhaust a stack.
const MAX_DEPTH: usize = 16;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Element {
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
            _ if text.is_empty() => {}
            _ => self.children.push(Node::Text(text.to_owned())),
        }
    }

    fn push(&mut self, child: Self) {
        self.children.push(Node::Element(child));
    }
}

pub(crate) fn parse(text: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut current, mut parents) = (Element::default(), Vec::<Element>::new());
    // For each open tag that did not become an element, the text that ends it.
    let (mut endings, mut shown_to) = (Vec::<Option<String>>::new(), 0);
    let parser = Parser::new_ext(text, options);
    // The parser gives no event for a line such as `[TODO]: migrate`.
    let mut definitions = Vec::from_iter(parser.reference_definitions().iter().map(|(_, it)| it.span.clone()));
    definitions.sort_by_key(|span| std::cmp::Reverse(span.start));
    let paragraph = |span: Range<usize>| Element { children: vec![Node::Text(text[span].into())], ..Element::new("p") };
    for (event, span) in parser.into_offset_iter() {
        while let Some(definition) = definitions.pop_if(|it| parents.is_empty() && it.start < span.start) {
            current.push(paragraph(definition));
        }
        match event {
            Event::Start(tag) => {
                let mark = literal_mark(&tag, text, span);
                let element = element_for(&tag, &current).filter(|_| mark.is_empty() && parents.len() < MAX_DEPTH);
                endings.push(element.is_none().then(|| match tag {
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => format!(" ({dest_url})"),
                    _ => mark.into(),
                }));
                current.push_text(mark);
                parents.extend(element.map(|element| std::mem::replace(&mut current, element)));
            }
            Event::End(_) => {
                if let Some(ending) = endings.pop().flatten() {
                    current.push_text(&ending);
                } else if let Some(parent) = parents.pop() {
                    let child = std::mem::replace(&mut current, parent);
                    current.push(finished(child));
                }
            }
            // A backslash is more often part of a path than an escape.
            Event::Text(words) => {
                if std::mem::replace(&mut shown_to, span.end) < span.start && text[..span.start].ends_with('\\') {
                    current.push_text(if words.starts_with('|') { "" } else { "\\" });
                }
                current.push_text(&words);
            }
            Event::Code(code) => {
                current.push(Element { children: vec![Node::Text(code.into_string())], ..Element::new("code") });
            }
            // Agents write lists of lines without blank lines between them, and mean them as lines.
            Event::SoftBreak | Event::HardBreak => {
                current.push_text(if text[span.clone()].starts_with('\\') { "\\" } else { "" });
                current.push(Element::new("br"));
                // And they paste code without one.
                let rest = &text[span.end..];
                let indent = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
                current.push_text(if current.tag == "p" && parents.len() == 1 { indent } else { "" });
            }
            Event::Rule => current.push(Element::new("hr")),
            Event::TaskListMarker(done) => current.push_text(if done { "☑ " } else { "☐ " }),
            Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => current.push_text(&text),
        }
    }
    definitions.into_iter().rev().for_each(|definition| current.push(paragraph(definition)));
    current.children
}

/// The mark around what Markdown takes for emphasis, if it is part of a path, a glob or a name.
fn literal_mark<'a>(tag: &Tag, text: &'a str, span: Range<usize>) -> &'a str {
    let (before, whole, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    let width = match tag {
        Tag::Emphasis => 1,
        Tag::Strong => 2,
        Tag::Strikethrough => 1 + usize::from(whole.starts_with("~~")),
        _ => return "",
    };
    let joins = |c: char| c.is_ascii_alphanumeric() || matches!(c, '/' | '\\');
    let is_within = before.ends_with(joins) || after.trim_start_matches('.').starts_with(joins);
    let is_a_name = whole.starts_with('_') && !whole.contains(' ');
    whole.get(..width).filter(|_| is_within || is_a_name).unwrap_or_default()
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
    if element.tag != "pre" && element.href.is_none() {
        element.children = element.children.into_iter().flat_map(with_links).flat_map(with_chinese_stress).collect();
    }
    element
}

fn with_links(node: Node) -> Vec<Node> {
    let Node::Text(text) = &node else { return vec![node] };
    let mut finder = LinkFinder::new();
    // Chinese puts no space after an address.
    let spans = finder.kinds(&[LinkKind::Url]).url_can_be_iri(false).spans(text);
    let node = |span: linkify::Span| {
        let text = Node::Text(span.as_str().into());
        match span.kind().and_then(|_| link(span.as_str())) {
            Some(link) => Node::Element(Element { children: vec![text], ..link }),
            None => text,
        }
    };
    spans.map(node).collect()
}

/// CommonMark wants a space between `**注意：**` and what follows, which Chinese does not write.
fn with_chinese_stress(node: Node) -> Vec<Node> {
    let Node::Text(text) = &node else { return vec![node] };
    let (mut nodes, mut rest) = (Vec::new(), text.as_str());
    let is_wide_mark = |c: char| !c.is_ascii() && !c.is_alphanumeric();
    while let Some((before, (stressed, after))) =
        rest.split_once("**").and_then(|(a, b)| Some((a, b.split_once("**")?)))
        && (stressed.starts_with(is_wide_mark) || stressed.ends_with(is_wide_mark))
    {
        let strong = Element { children: vec![Node::Text(stressed.into())], ..Element::new("strong") };
        nodes.extend([Node::Text(before.into()), Node::Element(strong)]);
        rest = after;
    }
    nodes.push(Node::Text(rest.into()));
    nodes.retain(|node| !matches!(node, Node::Text(text) if text.is_empty()));
    nodes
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
    fn paths_globs_and_names_are_shown_as_written() {
        let paths = [r"C:\Users\me\.ssh", r"\\server\share\*.txt", "pkg/__init__.py", "call __init__ first"];
        for text in paths.into_iter().chain(["build/*.tmp and cache/*.bin", "src/**/*.ts", "2*3*4", "[TODO]: migrate"])
        {
            assert_eq!(tree(text), json!([{"tag": "p", "children": [text]}]));
        }
        let stressed = |tag, text| json!({"tag": tag, "children": [text]});
        let expected =
            json!([stressed("strong", "Not"), " ", stressed("em", "this one"), ". 用", stressed("em", "新"), "的"]);
        assert_eq!(tree("**Not** _this one_. 用*新*的")[0]["children"], expected);
    }

    #[test]
    fn bare_addresses_chinese_stress_and_pasted_code_are_shown_as_meant() {
        let children = |text| tree(text)[0]["children"].take();
        let link = json!({"tag": "a", "href": "https://a.example/x_y", "children": ["https://a.example/x_y"]});
        assert_eq!(children("见https://a.example/x_y。"), json!(["见", link, "。"]));
        assert_eq!(children("**注意：**这是"), json!([{"tag": "strong", "children": ["注意："]}, "这是"]));
        assert_eq!(children("if x:\n    go()"), json!(["if x:", {"tag": "br", "children": []}, "    go()"]));
    }

    #[test]
    fn only_web_and_mail_links_are_links() {
        for target in
            ["javascript:x", "JaVa&#9;Script:x", "data:text/html,x", "vbscript:x", "/api/tasks", "//a.example"]
        {
            for mark in ["", "!"] {
                let shown = format!("text ({})", target.replace("&#9;", "\t"));
                assert_eq!(tree(&format!("{mark}[text]({target})")), json!([{"tag": "p", "children": [shown]}]));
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
