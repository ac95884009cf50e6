//! Values in PostgreSQL's types.

use std::{borrow::Cow, error::Error};

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::{
    sql,
    sql::{DbError, DbResult, Row, Sql},
};

type Converted<T> = Result<T, Box<dyn Error + Sync + Send>>;

#[derive(Debug, thiserror::Error)]
#[error("the store has no value of the type {0}")]
pub(crate) struct Unsupported(Type);

/// PostgreSQL's text cannot hold NUL, and an id can. U+0001 escapes it in a way that keeps order and prefixes.
fn escape(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte > 1) {
        return text.into();
    }
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}").into()
}

fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\u{1}') {
        return text.into();
    }
    text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}").into()
}

impl ToSql for Sql<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match (self, kind) {
            (Sql::Null, _) => Ok(IsNull::Yes),
            (Sql::Int(value), &Type::INT8) => value.to_sql(kind, out),
            (Sql::Int(value), &Type::INT4) => i32::try_from(*value)?.to_sql(kind, out),
            (Sql::Text(text), &Type::TEXT) => escape(text).to_sql(kind, out),
            _ => Err(Unsupported(kind.clone()).into()),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// A statement's parameter. It knows its type, since an unnamed statement is sent without asking the server for it.
#[derive(Debug)]
pub(crate) enum Param<'a> {
    One(&'a Sql<'a>),
    Array(sql::Type, Vec<&'a Sql<'a>>),
}

impl<'a> Param<'a> {
    pub(crate) fn each(values: &'a [Sql<'a>]) -> Vec<Self> {
        values.iter().map(Self::One).collect()
    }

    pub(crate) fn texts(values: &'a [Sql<'a>]) -> Self {
        Self::Array(sql::Type::Text, values.iter().collect())
    }

    pub(crate) fn kind(&self) -> Type {
        match self {
            Self::One(Sql::Null) => Type::UNKNOWN,
            Self::One(Sql::Int(_)) => Type::INT8,
            Self::One(Sql::Text(_)) => Type::TEXT,
            Self::Array(sql::Type::Int, _) => Type::INT8_ARRAY,
            Self::Array(sql::Type::Text, _) => Type::TEXT_ARRAY,
        }
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::One(value) => value.to_sql(kind, out),
            Self::Array(_, values) => values.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Sql<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        Ok(match *kind {
            Type::INT8 => Sql::Int(i64::from_sql(kind, raw)?),
            Type::INT4 => Sql::Int(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => bool::from_sql(kind, raw)?.into(),
            Type::TEXT => Sql::Text(unescape(<&str>::from_sql(kind, raw)?)),
            _ => return Err(Unsupported(kind.clone()).into()),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Sql::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Row for tokio_postgres::Row {
    fn get(&self, column: usize) -> DbResult<Sql<'_>> {
        self.try_get(column).map_err(|error| DbError::Fault(format!("{error}: {:?}", error.source())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_is_reversible_and_keeps_order() {
        let alphabet = ["", "\0", "\u{1}", "\u{2}", "a"];
        let pairs: Vec<String> = alphabet.iter().flat_map(|a| alphabet.map(|b| format!("{a}{b}"))).collect();
        let texts: Vec<String> = pairs.iter().flat_map(|a| pairs.iter().map(move |b| format!("{a}{b}"))).collect();
        for text in &texts {
            assert!(!escape(text).contains('\0'));
            assert_eq!(&unescape(&escape(text)), text);
            for other in &pairs {
                assert_eq!(escape(text).cmp(&escape(other)), text.cmp(other));
            }
        }
    }
}
