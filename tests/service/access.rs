//! Keys, and what each may do.

use crate::support::steps::with_new_key;
use crate::support::*;

/// Each role may do all that those before it may.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Match,
    Write,
    Admin,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }
}

/// The least role for each operation under `/v1`, by its id in the OpenAPI document.
fn least_role(operation: &str) -> Role {
    match operation {
        "verify" | "identify" => Role::Match,
        "enroll" | "compare" | "encode" | "import" | "export" => Role::Write,
        "list_collections" | "get_collection" | "list_duplicates" | "mean_face" => Role::Write,
        "list_subjects" | "get_subject" | "patch_subject" | "delete_subject" => Role::Write,
        "list_faces" | "get_face" | "delete_face" | "get_portrait" => Role::Write,
        "list_unusable_faces" => Role::Write,
        "put_collection" | "patch_collection" | "delete_collection" => Role::Admin,
        "renorm" | "train_regional" => Role::Admin,
        "create_key" | "list_keys" | "revoke_key" => Role::Admin,
        other => panic!("say here who may call `{other}`"),
    }
}

/// An operation of the API. If its path names a collection, that is `own`.
struct Route {
    method: String,
    path: String,
    least_role: Role,
}

impl Route {
    fn status_for(&self, client: &Client) -> u16 {
        client.call(&self.method, &self.path, "").status
    }

    /// Whether a key may call it that has this role, and is tied to this collection or to none.
    fn allows(&self, role: Role, tied_to: Option<&str>) -> bool {
        let is_in_reach = tied_to.is_none()
            || self.path == "/v1/collections"
            || (tied_to == Some("own") && self.path.contains("/own"));
        is_in_reach && role >= self.least_role
    }
}

/// Every route under `/v1` in the OpenAPI document.
fn routes(server: &Server) -> Vec<Route> {
    let document = server.get("/openapi.json").json(200);
    let mut routes = Vec::new();
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        if !pattern.starts_with("/v1") {
            continue;
        }
        let path = pattern
            .replace("{collection}", "own")
            .replace("{subject}", "Ann")
            .replace("{id}", &uuid::Uuid::nil().to_string());
        for (method, operation) in operations.as_object().unwrap() {
            routes.push(Route {
                method: method.to_uppercase(),
                path: path.clone(),
                least_role: least_role(operation["operationId"].as_str().unwrap()),
            });
        }
    }
    routes
}

fn key_holder(server: &Server, role: Role, tied_to: Option<&str>) -> Client {
    with_new_key(server, json!({"role": role.name(), "collection": tied_to}))
}

#[test]
fn every_route_holds_against_every_role_and_against_keys_of_another_collection() {
    let server = Server::start();
    server.make("other", json!({}));
    for route in routes(&server) {
        let call = format!("{} {}", route.method, route.path);
        for key in ["", "lk_wrong"] {
            assert_eq!(route.status_for(&server.with_key(key)), 401, "{call}");
        }
        for role in [Role::Match, Role::Write, Role::Admin] {
            for tied_to in [None, Some("own"), Some("other")] {
                // An earlier call may have deleted the collection.
                server.within("own").call("PUT", "", "");
                let status = route.status_for(&key_holder(&server, role, tied_to));
                let case = format!("{status} for {call} as {} of {tied_to:?}", role.name());
                assert_ne!(status, 401, "{case}");
                assert!(status < 500, "{case}");
                assert_eq!(status != 403, route.allows(role, tied_to), "{case}");
            }
        }
    }

    let admin_of_other = key_holder(&server, Role::Admin, Some("other"));
    let listed = admin_of_other.get("/v1/collections").json(200);
    assert_eq!(column(&listed["collections"], "name"), json!(["other"]));
}

#[test]
fn every_route_refuses_a_query_parameter_that_it_does_not_know() {
    let server = Server::start();
    let own = server.make("own", json!({}));
    own.enroll("Ann", photo(0, 0));
    for route in routes(&server) {
        let path = format!("{}?dry_run=true", route.path);
        let reply = server.call(&route.method, &path, "");
        reply.problem(400, "bad_request", "dry_run");
    }
    let with_body = own.call("DELETE", "", json!({"subject": "Ann"}));
    with_body.problem(400, "bad_request", "no body");
    assert_eq!(own.collection()["faces"], 1);
}

#[test]
fn keys_are_listed_in_pages() {
    let server = Server::start();
    server.database.execute(
        "INSERT INTO keys (id, hash, role)
         SELECT gen_random_uuid(), int4send(number), 'match' FROM generate_series(1, 1500) number",
    );
    let first = server.get("/v1/keys").json(200);
    let cursor = first["next_cursor"].as_str().unwrap();
    let second = server.get(&format!("/v1/keys?cursor={cursor}")).json(200);
    assert_eq!(
        [length(&first["keys"]), length(&second["keys"])],
        [1000, 500]
    );
    assert_eq!(second["next_cursor"], Value::Null);

    let listed = succeeds(&mut server.command(&["keys", "list"])).stdout;
    assert_eq!(listed.lines().count(), 1500);
}

#[test]
fn a_match_key_sees_decisions_only_and_stops_when_revoked_on_any_replica() {
    let server = Server::start();
    let replica = Server::on(&server.database, &[]);
    let face_box = server.enroll("Ann", photo(0, 0))["box"].take();
    let key = server
        .post("/v1/keys", json!({"role": "match", "label": "door"}))
        .json(201);
    let secret = key["key"].as_str().unwrap();

    let door = replica.with_key(secret);
    assert_eq!(
        door.verify("Ann", photo(0, 0)),
        json!({"match": true, "box": face_box})
    );
    assert_eq!(
        door.identify(photo(0, 0)),
        json!({"match": true, "subject": "Ann", "box": face_box})
    );
    assert!(!server.database.dump().contains(secret));
    assert!(!server.get("/v1/keys").text().contains(secret));

    let id = key["id"].as_str().unwrap();
    server.delete(&format!("/v1/keys/{id}")).json(204);
    door.post("identify", photo(0, 0))
        .problem(401, "unauthorized", "revoked");

    let tied_to_nothing = json!({"role": "match", "collection": "nowhere"});
    server
        .post("/v1/keys", tied_to_nothing)
        .problem(404, "not_found", "nowhere");
}

#[test]
fn health_metrics_and_docs_need_no_key_and_hold_no_names() {
    let server = Server::start();
    server.enroll("Annabel", photo(0, 0));
    let anyone = server.with_key("");
    for path in [
        "/healthz",
        "/readyz",
        "/docs/",
        "/docs/swagger-ui-bundle.js",
    ] {
        assert_eq!(anyone.get(path).status, 200, "{path}");
    }

    let metrics = anyone.get("/metrics").text();
    let one_enrollment =
        r#"route="/v1/collections/{collection}/subjects/{subject}/faces",status="201"} 1"#;
    assert!(metrics.contains(one_enrollment));
    assert!(!metrics.contains("Annabel"));

    let missing = anyone.get("/nothing");
    missing.problem(404, "not_found", "/docs");
    assert!(missing.headers.contains_key("x-request-id"));
    server
        .get("identify")
        .problem(405, "method_not_allowed", "/docs");
}

fn allows_origin(server: &Server, origin: &str) -> bool {
    let headers = [
        ("Origin", origin),
        ("Access-Control-Request-Method", "POST"),
    ];
    let preflight = server
        .try_call("OPTIONS", "identify", &headers, "")
        .unwrap();
    preflight
        .headers
        .contains_key("access-control-allow-origin")
}

#[test]
fn only_the_listed_origins_may_call_from_a_browser() {
    let closed = Server::start();
    let open = Server::on(
        &closed.database,
        &[("LIKENESS_CORS_ORIGINS", "https://app.example")],
    );
    assert!(allows_origin(&open, "https://app.example"));
    assert!(!allows_origin(&open, "https://other.example"));
    assert!(!allows_origin(&closed, "https://app.example"));
}

#[test]
fn the_committed_openapi_document_is_the_served_one() {
    let served = format!("{:#}\n", Server::start().get("/openapi.json").json(200));
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(file, &served).unwrap();
    }
    let committed = std::fs::read_to_string(file).unwrap();
    assert!(
        committed == served,
        "run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
}
