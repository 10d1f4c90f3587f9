//! The parts of the OpenAPI document that all routes share, added here once.

use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    Content, KnownFormat, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, SchemaFormat,
    Type,
};

use super::problem::{MEDIA_TYPE, Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Likeness", description = "Enroll people from photos, then ask who a face belongs to."),
    components(schemas(Problem)),
    security(("key" = [])),
    tags((name = "matching"), (name = "faces"), (name = "subjects"), (name = "collections"), (name = "keys"), (name = "health")),
)]
pub struct Base;

pub fn complete(mut document: OpenApi) -> OpenApi {
    document
        .components
        .get_or_insert_default()
        .add_security_scheme(
            "key",
            SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
        );
    for (path, item) in &mut document.paths.paths {
        let operations = [
            &mut item.get,
            &mut item.put,
            &mut item.post,
            &mut item.patch,
            &mut item.delete,
        ];
        operations
            .into_iter()
            .flatten()
            .for_each(|operation| complete_operation(path, operation));
    }
    document
}

/// The heading that Swagger UI lists a path under, and the module that generators put it in.
fn tag(path: &str) -> &'static str {
    match path
        .rsplit('/')
        .find(|segment| !segment.starts_with('{'))
        .unwrap_or_default()
    {
        "verify" | "identify" | "compare" | "encode" => "matching",
        "faces" => "faces",
        "subjects" | "duplicates" => "subjects",
        "keys" => "keys",
        "healthz" | "readyz" | "metrics" => "health",
        _ => "collections",
    }
}

fn complete_operation(path: &str, operation: &mut Operation) {
    operation.tags = Some(vec![tag(path).into()]);
    let names = path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    operation
        .parameters
        .get_or_insert_default()
        .splice(0..0, names.map(|name| path_parameter(name).into()));
    for (statuses, description) in [
        ("4XX", "The request is at fault"),
        ("5XX", "The service is busy, or has failed"),
    ] {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new()
            .description(description)
            .content(MEDIA_TYPE, content);
        operation
            .responses
            .responses
            .insert(statuses.to_owned(), response.build().into());
    }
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
