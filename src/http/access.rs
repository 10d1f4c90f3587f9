//! Extractors for the key and the names in the URL. They run before any of the body is read.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::App;
use crate::service::{Code, Fault, Grant, Name, Result};
use crate::store::Role;

/// The holder of any valid key.
pub struct Caller(pub Grant);

impl FromRequestParts<App> for Caller {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let header = parts
            .headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, secret) = header
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| {
                Code::Unauthorized.because("send a key in the header `Authorization: Bearer KEY`")
            })?;
        Ok(Self(app.service.authenticate(secret.trim()).await?))
    }
}

/// A caller who has at least the role `ROLE` in the URL's collection.
pub struct Within<const ROLE: u8> {
    pub collection: Name,
    pub grant: Grant,
}

pub type MayMatch = Within<{ Role::Match as u8 }>;
pub type MayWrite = Within<{ Role::Write as u8 }>;
pub type MayAdminister = Within<{ Role::Admin as u8 }>;

impl<const ROLE: u8> FromRequestParts<App> for Within<ROLE> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Caller(grant) = Caller::from_request_parts(parts, app).await?;
        let collection = name_in_path(parts, "collection").await?;
        grant.allows(
            [Role::Match, Role::Write, Role::Admin][usize::from(ROLE)],
            Some(&collection),
        )?;
        Ok(Self { collection, grant })
    }
}

/// A caller with an admin key that is tied to no collection.
pub struct MayManageKeys;

impl FromRequestParts<App> for MayManageKeys {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Caller::from_request_parts(parts, app)
            .await?
            .0
            .allows(Role::Admin, None)
            .map(|()| Self)
    }
}

/// The URL's `{subject}`.
pub struct SubjectName(pub Name);

impl FromRequestParts<App> for SubjectName {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        name_in_path(parts, "subject").await.map(Self)
    }
}

/// The URL's `{id}`.
pub struct Id(pub Uuid);

impl FromRequestParts<App> for Id {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let id = in_path(parts, "id").await?;
        id.parse()
            .map(Self)
            .map_err(|_| Code::NotFound.because("nothing has this id; ids are UUIDs"))
    }
}

async fn name_in_path(parts: &mut Parts, field: &str) -> Result<Name> {
    Name::new(&in_path(parts, field).await?).map_err(|fault| fault.in_field(field))
}

/// Empty if the route has no such part.
pub async fn in_path(parts: &mut Parts, field: &str) -> Result<String> {
    let params = RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|error| Code::BadName.because(error.body_text()))?;
    Ok(params
        .iter()
        .find(|&(key, _)| key == field)
        .map(|(_, value)| value.to_owned())
        .unwrap_or_default())
}

/// The query string.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri)
            .map_err(|error| Code::BadRequest.because(error.body_text()))?;
        Ok(Self(query.0))
    }
}

/// A `limit` from the query string.
pub fn limit(asked: Option<usize>, default: usize, most: usize) -> Result<usize> {
    let limit = Some(asked.unwrap_or(default)).filter(|limit| (1..=most).contains(limit));
    limit.ok_or_else(|| {
        Code::BadRequest
            .because(format!("it must be from 1 to {most}"))
            .in_field("limit")
    })
}
