//! Extractors for the key and the names in the URL. They run before any of the body is read, and
//! leave the `Grant` and the collection's `Name` in the request for its reader.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::app::App;
use super::disclosure::Disclosure;
use super::wire::parse_name;
use crate::service::{CallRate, Code, Fault, Grant, Name, Result, Target};
use crate::store::Role;

/// The holder of any valid key.
pub struct Authenticated(pub Grant);

impl FromRequestParts<App> for Authenticated {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let secret = bearer_secret(&parts.headers).ok_or_else(|| {
            Code::Unauthorized.because("send a key in the header `Authorization: Bearer KEY`")
        })?;
        let grant = app.service.keys.authenticate(secret).await?;
        parts.extensions.insert(grant.clone());
        Ok(Self(grant))
    }
}

fn bearer_secret(headers: &HeaderMap) -> Option<&str> {
    let authorization = headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// A caller who has at least the role `ROLE` in the URL's collection. The role is given by its
/// number, since a const parameter cannot be an enum.
pub struct Authorized<const ROLE: u8> {
    pub collection: Target,
    pub grant: Grant,
}

pub type MayMatch = Authorized<{ Role::Match as u8 }>;
pub type MayWrite = Authorized<{ Role::Write as u8 }>;
pub type MayAdminister = Authorized<{ Role::Admin as u8 }>;

impl<const ROLE: u8> Authorized<ROLE> {
    const LEAST_ROLE: Role = [Role::Match, Role::Write, Role::Admin][ROLE as usize];

    pub fn disclosure(&self) -> Disclosure {
        Disclosure::for_role(self.grant.role)
    }

    pub fn rate(&self, asked: Option<f64>) -> Result<CallRate> {
        CallRate::new(asked, self.grant.role)
    }
}

impl<const ROLE: u8> FromRequestParts<App> for Authorized<ROLE> {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Authenticated(grant) = Authenticated::from_request_parts(parts, app).await?;
        let collection = name_in_path(parts, "collection").await?;
        grant.allows(Self::LEAST_ROLE, Some(&collection))?;
        parts.extensions.insert(collection.clone());
        Ok(Self {
            collection: Target::new(collection, grant.key),
            grant,
        })
    }
}

/// A caller with an admin key that is tied to no collection.
pub struct MayManageKeys;

impl FromRequestParts<App> for MayManageKeys {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Authenticated(grant) = Authenticated::from_request_parts(parts, app).await?;
        grant.allows(Role::Admin, None)?;
        Ok(Self)
    }
}

/// The URL's `{subject}`.
pub struct SubjectInPath(pub Name);

impl FromRequestParts<App> for SubjectInPath {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        name_in_path(parts, "subject").await.map(Self)
    }
}

/// The URL's `{id}`.
pub struct IdInPath(pub Uuid);

impl FromRequestParts<App> for IdInPath {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        let id = text_in_path(parts, "id").await?;
        id.parse()
            .map(Self)
            .map_err(|_| Code::NotFound.because("nothing has this id; ids are UUIDs"))
    }
}

async fn name_in_path(parts: &mut Parts, field: &str) -> Result<Name> {
    let text = text_in_path(parts, field).await?;
    parse_name(&text, field)
}

/// Empty if the route has no such part.
pub async fn text_in_path(parts: &mut Parts, field: &str) -> Result<String> {
    let params = RawPathParams::from_request_parts(parts, &())
        .await
        .map_err(|error| Code::BadName.because(error.body_text()))?;
    let param = params.iter().find(|&(key, _)| key == field);
    Ok(param.map(|(_, text)| text.to_owned()).unwrap_or_default())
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
