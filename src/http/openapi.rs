//! The parts of the OpenAPI document that all routes share, added here once.

use axum::http::Method;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    Content, KnownFormat, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, SchemaFormat,
    Type,
};

use super::problem::{PROBLEM_MEDIA_TYPE, ProblemJson};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Likeness",
        description = "Enroll people from photos, then ask who a face belongs to.",
    ),
    components(schemas(ProblemJson)),
    security(("key" = [])),
    tags(
        (name = "matching"),
        (name = "faces"),
        (name = "subjects"),
        (name = "collections"),
        (name = "keys"),
        (name = "health"),
    ),
)]
pub struct BaseDocument;

/// Adds the security scheme, and each operation's tag, path parameters and error responses.
pub fn complete(mut document: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("key", bearer);
    for (_, path, operation) in operations(&mut document) {
        operation.tags = Some(vec![tag(path).into()]);
        add_path_parameters(operation, path);
        add_error_responses(operation);
    }
    document
}

/// Each with its method and its path.
pub fn operations(document: &mut OpenApi) -> impl Iterator<Item = (Method, &str, &mut Operation)> {
    document.paths.paths.iter_mut().flat_map(|(path, item)| {
        let by_method = [
            (Method::GET, &mut item.get),
            (Method::PUT, &mut item.put),
            (Method::POST, &mut item.post),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ];
        let by_method = by_method.into_iter();
        by_method
            .filter_map(|(method, operation)| Some((method, path.as_str(), operation.as_mut()?)))
    })
}

/// The heading that Swagger UI lists a path under, and the module that generators put it in.
fn tag(path: &str) -> &'static str {
    let last_fixed_segment = path.rsplit('/').find(|segment| !segment.starts_with('{'));
    match last_fixed_segment.unwrap_or_default() {
        "verify" | "identify" | "compare" | "encode" => "matching",
        "faces" | "portrait" => "faces",
        "subjects" | "duplicates" => "subjects",
        "keys" => "keys",
        "healthz" | "readyz" | "metrics" => "health",
        _ => "collections",
    }
}

/// They go before the query's parameters.
fn add_path_parameters(operation: &mut Operation, path: &str) {
    let names = path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameters = operation.parameters.get_or_insert_default();
    parameters.splice(0..0, names.map(|name| path_parameter(name).into()));
}

fn path_parameter(name: &str) -> Parameter {
    let text = ObjectBuilder::new().schema_type(Type::String);
    let schema = match name {
        "id" => text.format(Some(SchemaFormat::KnownFormat(KnownFormat::Uuid))),
        "collection" => text.min_length(Some(1)).examples(["default"]),
        _ => text.min_length(Some(1)).examples(["Ann"]),
    };
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(schema))
        .build()
}

fn add_error_responses(operation: &mut Operation) {
    let responses = &mut operation.responses.responses;
    for (statuses, description) in [
        ("4XX", "The request is at fault"),
        ("5XX", "The service is busy, or has failed"),
    ] {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new()
            .description(description)
            .content(PROBLEM_MEDIA_TYPE, content)
            .build();
        responses.insert(statuses.to_owned(), response.into());
    }
}
