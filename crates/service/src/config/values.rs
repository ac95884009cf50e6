//! Reads single settings, each with a message that shows the accepted form.

use std::{
    fmt,
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use serde::{Deserialize, Deserializer, de::Error};
use taskyard_core::excerpt;
use tracing_subscriber::filter::{LevelFilter, Targets};
use url::Url;

/// Text that must not reach a log.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

/// `""` is none.
pub(crate) fn optional<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Option<T>, D::Error> {
    Ok(Some(String::deserialize(input)?).filter(|text| !text.is_empty()).map(T::from))
}

/// 0 is none.
pub(crate) fn nonzero<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    Ok(Some(u32::deserialize(input)?).filter(|number| *number != 0))
}

pub(crate) fn address<'de, D: Deserializer<'de>>(input: D) -> Result<SocketAddr, D::Error> {
    parse_address(&String::deserialize(input)?)
}

/// `""` is none.
pub(crate) fn optional_address<'de, D: Deserializer<'de>>(input: D) -> Result<Option<SocketAddr>, D::Error> {
    optional::<D, String>(input)?.as_deref().map(parse_address).transpose()
}

fn parse_address<E: Error>(text: &str) -> Result<SocketAddr, E> {
    // Of localhost's two addresses, more clients try the IPv4 one.
    text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        Error::custom(format_args!("{} is not an address. Use the form 127.0.0.1:8080 or [::]:8080.", excerpt(text)))
    })
}

pub(crate) fn parse_web_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("it is not a web address. Use the form https://host.example.com.")
}

/// `""` is none.
pub(crate) fn web_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Url>, D::Error> {
    optional::<_, String>(input)?.map(|text| parse_web_url(&text).map_err(Error::custom)).transpose()
}

pub(crate) fn origins<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let origin = |text: String| match Url::parse(&text) {
        Ok(url) if url.origin().is_tuple() => Ok(url.origin().ascii_serialization()),
        // An editor's or extension's own scheme.
        Ok(url) if url.has_host() => Ok(text.trim_end_matches('/').to_owned()),
        _ if text == "*" => Ok(text),
        _ => Err(format!("{} is not an origin. Use the form https://app.example.com.", excerpt(&text))),
    };
    Vec::<String>::deserialize(input)?.into_iter().map(origin).collect::<Result<_, _>>().map_err(Error::custom)
}

pub(crate) fn data_dir<'de, D: Deserializer<'de>>(input: D) -> Result<PathBuf, D::Error> {
    let Some(path) = optional::<_, PathBuf>(input)? else {
        return Ok(dirs::data_local_dir().unwrap_or_default().join("taskyard"));
    };
    // No shell expands a tilde in a file or in an MCP client's configuration.
    Ok(path.strip_prefix("~").ok().zip(dirs::home_dir()).map(|(rest, home)| home.join(rest)).unwrap_or(path))
}

pub(crate) fn timezone<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let name = String::deserialize(input)?;
    // Looking a zone up lists the whole database, which the default should not cost.
    if name == "UTC" {
        return Ok(name);
    }
    jiff::tz::TimeZone::get(&name).ok().and_then(|zone| zone.iana_name().map(str::to_owned)).ok_or_else(|| {
        Error::custom(format_args!("{} is not a time zone. Use an IANA name, such as Asia/Shanghai.", excerpt(&name)))
    })
}

pub(crate) fn log_filter<'de, D: Deserializer<'de>>(input: D) -> Result<Targets, D::Error> {
    let text = String::deserialize(input)?;
    // The parser would take a misspelt level for the name of a module.
    let levels_known = text.split(',').all(|part| part.contains('=') || part.parse::<LevelFilter>().is_ok());
    text.parse().ok().filter(|_| levels_known).ok_or_else(|| {
        Error::custom(format_args!("{} is not a level. Use error, warn, info, debug or trace.", excerpt(&text)))
    })
}
