//! Refusing what a route would ignore. A caller who adds `?dry_run=true` or `?subject=1` to a
//! deletion means something other than what would happen.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Query, Request, State};
use axum::http::Method;
use utoipa::openapi::path::{Operation, Parameter, ParameterIn};
use utoipa::openapi::{OpenApi, RefOr};

use super::body::declared_length;
use super::openapi::operations;
use crate::service::{Code, Result};

/// Some clients send `{}` with every call.
const LONGEST_EMPTY_BODY: usize = 2;

/// The query parameters of each call under `/v1`, by its method and route.
pub struct KnownParameters(HashMap<(Method, String), Vec<String>>);

impl KnownParameters {
    pub fn of(document: &mut OpenApi) -> Arc<Self> {
        let calls = operations(document).filter(|(_, route, _)| route.starts_with("/v1/"));
        let by_call = calls.map(|(method, route, operation)| {
            ((method, route.to_owned()), query_parameters(operation))
        });
        Arc::new(Self(by_call.collect()))
    }
}

fn query_parameters(operation: &Operation) -> Vec<String> {
    let name_if_in_query = |parameter: &RefOr<_>| match parameter {
        RefOr::T(Parameter {
            name,
            parameter_in: ParameterIn::Query,
            ..
        }) => Some(name.clone()),
        _ => None,
    };
    let parameters = operation.parameters.iter().flatten();
    parameters.filter_map(name_if_in_query).collect()
}

pub async fn refuse_what_is_ignored(
    State(known): State<Arc<KnownParameters>>,
    route: MatchedPath,
    request: Request,
) -> Result<Request> {
    let call = (request.method().clone(), route.as_str().to_owned());
    let Some(known) = known.0.get(&call) else {
        return Ok(request);
    };
    let Query(sent): Query<Vec<(String, String)>> = Query::try_from_uri(request.uri())
        .map_err(|error| Code::BadRequest.because(error.body_text()))?;
    if let Some((name, _)) = sent.iter().find(|(name, _)| !known.contains(name)) {
        let why = match known.as_slice() {
            [] => "this call takes no query parameters".to_owned(),
            known => format!(
                "unknown query parameter; this call takes {}",
                known.join(", ")
            ),
        };
        return Err(Code::BadRequest.because(why).in_field(name));
    }
    let has_body = declared_length(request.headers()) > Some(LONGEST_EMPTY_BODY);
    if request.method() == Method::DELETE && has_body {
        return Err(Code::BadRequest.because("DELETE takes no body; its URL says what goes"));
    }
    Ok(request)
}
