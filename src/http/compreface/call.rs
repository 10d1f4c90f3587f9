//! CompreFace's keys, paths and query strings.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use uuid::Uuid;

use super::error::{CompreFaceCode, CompreFaceError, Result};
use crate::http::access::text_in_path;
use crate::http::app::App;
use crate::service::{Code, Grant, Name, Service, Target};
use crate::store::Role;

/// The options that the JavaScript SDK joins with further question marks.
const SDK_OPTIONS: [&str; 5] = [
    "limit",
    "det_prob_threshold",
    "prediction_count",
    "face_plugins",
    "status",
];

/// An authorised call: its key's collection, and its parameters from the path and the query.
pub struct CompreFaceCall {
    pub service: Arc<Service>,
    pub collection: Target,
    pub subject_in_path: String,
    /// Nil for an id that is no UUID, since no face has either.
    pub face_id: Uuid,
    query: HashMap<String, String>,
}

impl FromRequestParts<App> for CompreFaceCall {
    type Rejection = CompreFaceError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let (collection, grant) = collection_of_key(&parts.headers, &app.service).await?;
        let target = Target::new(collection.clone(), grant.key);
        parts.extensions.insert(grant);
        parts.extensions.insert(collection);
        let query = parse_query(&parts.uri)
            .ok_or_else(|| CompreFaceCode::BadValue.bad_request("the query string is malformed"))?;
        let subject_in_path = text_in_path(parts, "subject").await?;
        let id_in_path = text_in_path(parts, "id").await?;
        Ok(Self {
            service: app.service.clone(),
            collection: target,
            subject_in_path,
            face_id: id_in_path.parse().unwrap_or_default(),
            query,
        })
    }
}

async fn collection_of_key(headers: &HeaderMap, service: &Service) -> Result<(Name, Grant)> {
    let Some(key) = headers.get("x-api-key") else {
        return Err(CompreFaceCode::MissingHeader.bad_request("Missing header: x-api-key"));
    };
    let secret = key.to_str().unwrap_or_default().trim();
    let grant = service.keys.authenticate(secret).await?;
    let Some(collection) = &grant.collection else {
        let detail = "x-api-key must be a `write` key that is tied to one collection";
        return Err(Code::Forbidden.because(detail).into());
    };
    let collection = Name::new(collection)?;
    grant.allows(Role::Write, Some(&collection))?;
    Ok((collection, grant))
}

fn parse_query(uri: &Uri) -> Option<HashMap<String, String>> {
    let mut query = uri.query().unwrap_or_default().to_owned();
    for option in SDK_OPTIONS {
        query = query.replace(&format!("?{option}="), &format!("&{option}="));
    }
    let mended: Uri = format!("/?{query}").parse().ok()?;
    let Query(parameters) = Query::try_from_uri(&mended).ok()?;
    Some(parameters)
}

impl CompreFaceCall {
    pub fn query_text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|text| text.trim())
    }

    /// `None` if it is missing or empty.
    pub fn query_number(&self, name: &str, least: usize) -> Result<Option<usize>> {
        let text = self.query_text(name).unwrap_or_default();
        if text.is_empty() {
            return Ok(None);
        }
        match text.parse::<u32>() {
            Ok(number) if number as usize >= least => Ok(Some(number as usize)),
            _ => {
                let message = format!("{name} must be a whole number, at least {least}");
                Err(CompreFaceCode::BadValue.bad_request(message))
            }
        }
    }

    /// CompreFace ignores case.
    pub async fn resolve_subject(&self, name: &str) -> Result<Name> {
        let subjects = &self.service.subjects;
        Ok(subjects
            .name_in_any_case(&self.collection, Name::new(name)?)
            .await?)
    }
}
