//! Keys, and what each may do.

use crate::support::*;

/// The least role for each operation under `/v1`, by its id in the OpenAPI document.
fn least_role(operation: &str) -> usize {
    match operation {
        "verify" | "identify" => 0,
        "enroll" | "compare" | "encode" | "import" | "export" => 1,
        "list_collections" | "get_collection" | "list_duplicates" | "mean_face" => 1,
        "list_subjects" | "get_subject" | "patch_subject" | "delete_subject" | "list_faces"
        | "get_face" | "delete_face" => 1,
        "put_collection" | "patch_collection" | "delete_collection" | "renorm"
        | "train_regional" => 2,
        "create_key" | "list_keys" | "revoke_key" => 2,
        other => panic!("say here who may call `{other}`"),
    }
}

#[test]
fn every_route_holds_against_every_role_and_against_keys_of_another_collection() {
    let server = Server::start();
    server.make("other", json!({}));
    let holder = |role: &str, collection: Option<&str>| {
        server.with_key(
            server
                .post("/v1/keys", json!({"role": role, "collection": collection}))
                .json(201)["key"]
                .as_str()
                .unwrap(),
        )
    };
    let document = server.get("/openapi.json").json(200);
    for (template, operations) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with("/v1"))
    {
        let path = template
            .replace("{collection}", "own")
            .replace("{subject}", "Ann")
            .replace("{id}", &uuid::Uuid::nil().to_string());
        for (method, operation) in operations.as_object().unwrap() {
            let status = |client: &Client| client.call(&method.to_uppercase(), &path, "").status;
            assert_eq!(
                [
                    status(&server.with_key("")),
                    status(&server.with_key("lk_wrong"))
                ],
                [401; 2],
                "{method} {path}"
            );
            for (level, role) in ["match", "write", "admin"].into_iter().enumerate() {
                for tie in [None, Some("own"), Some("other")] {
                    server.within("own").call("PUT", "", "");
                    let in_reach = tie.is_none()
                        || template == "/v1/collections"
                        || (tie == Some("own") && path.contains("/own"));
                    let allowed =
                        in_reach && level >= least_role(operation["operationId"].as_str().unwrap());
                    let status = status(&holder(role, tie));
                    assert!(
                        status != 401 && status < 500 && (status != 403) == allowed,
                        "{status} for {method} {path} as {role} of {tie:?}"
                    );
                }
            }
        }
    }
    assert_eq!(
        column(
            &holder("admin", Some("other"))
                .get("/v1/collections")
                .json(200)["collections"],
            "name"
        ),
        json!(["other"])
    );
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
    assert!(
        !server.database.dump().contains(secret) && !server.get("/v1/keys").text().contains(secret)
    );
    server
        .delete(&format!("/v1/keys/{}", key["id"].as_str().unwrap()))
        .json(204);
    door.post("identify", photo(0, 0))
        .problem(401, "unauthorized", "revoked");
    server
        .post(
            "/v1/keys",
            json!({"role": "match", "collection": "nowhere"}),
        )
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
    assert!(
        metrics.contains(
            r#"route="/v1/collections/{collection}/subjects/{subject}/faces",status="201"} 1"#
        ) && !metrics.contains("Annabel")
    );
    let missing = anyone.get("/nothing");
    missing.problem(404, "not_found", "/docs");
    assert!(missing.headers.contains_key("x-request-id"));
    server
        .get("identify")
        .problem(405, "method_not_allowed", "/docs");
}

#[test]
fn only_the_listed_origins_may_call_from_a_browser() {
    let allowed = |server: &Server, origin: &str| {
        let preflight = server.try_call(
            "OPTIONS",
            "identify",
            &[
                ("Origin", origin),
                ("Access-Control-Request-Method", "POST"),
            ],
            "",
        );
        preflight
            .unwrap()
            .headers
            .contains_key("access-control-allow-origin")
    };
    let closed = Server::start();
    let open = Server::on(
        &closed.database,
        &[("LIKENESS_CORS_ORIGINS", "https://app.example")],
    );
    assert!(
        allowed(&open, "https://app.example")
            && !allowed(&open, "https://other.example")
            && !allowed(&closed, "https://app.example")
    );
}

#[test]
fn the_committed_openapi_document_is_the_served_one() {
    let served = format!("{:#}\n", Server::start().get("/openapi.json").json(200));
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(file, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == served,
        "run `UPDATE_OPENAPI=1 cargo test openapi`"
    );
}
