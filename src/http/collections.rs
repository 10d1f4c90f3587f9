//! `/v1/collections`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::access::{Caller, MayAdminister, MayWrite};
use super::body::JsonBody;
use super::face_input::ImageFile;
use super::wire::{CompetitionName, EngineName, IndexName, ValuesName};
use crate::dfm::bstring::fraction;
use crate::dfm::calibration::{Basis, LEAST_SUBJECTS_WITHOUT_PRIOR};
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::model::EngineKind;
use crate::service::{Result, Service, SettingsChange};
use crate::store::{Collection, Index, Role};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_collections))
        .routes(routes!(
            put_collection,
            get_collection,
            patch_collection,
            delete_collection
        ))
        .routes(routes!(renorm))
        .routes(routes!(mean_face))
}

/// What is left out stays as it is, or takes its default in a new collection.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"false_accept_rate": 0.001}))]
struct CollectionSettings {
    #[schema(value_type = Option<EngineName>)]
    engine: Option<EngineKind>,
    encoding: Option<EncodingJson>,
    /// The chance that a stranger's face is accepted, per call. The default is 0.001.
    #[schema(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
    /// Whether each face's features are stored, without which the norm cannot change. The default is true.
    keep_features: Option<bool>,
    /// Whether a 64x64 grey crop of each face is stored. The default is false, and turning it off deletes them.
    keep_crops: Option<bool>,
    #[schema(value_type = Option<IndexName>)]
    index: Option<Index>,
}

/// How features become bits. Only `gabor` offers a choice.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Encoding)]
struct EncodingJson {
    #[schema(value_type = ValuesName)]
    values: Values,
    #[schema(value_type = Option<CompetitionName>)]
    competition: Option<Competition>,
    /// The bits set in each competition: Kite's m or k. The default is half.
    active_bits: Option<u16>,
    /// 48, or 24 for the most relevant ones.
    landmarks: Option<u8>,
}

impl From<CollectionSettings> for SettingsChange {
    fn from(
        CollectionSettings {
            engine,
            encoding,
            false_accept_rate,
            keep_features,
            keep_crops,
            index,
        }: CollectionSettings,
    ) -> Self {
        let encoding = encoding.map(|json| {
            let half = Encoding::new(
                json.values,
                json.competition.unwrap_or(Competition::ByModelGraph),
                json.landmarks.unwrap_or(48),
            );
            Encoding {
                active_bits: json.active_bits.unwrap_or(half.active_bits),
                ..half
            }
        });
        Self {
            engine,
            encoding,
            false_accept_rate,
            keep_features,
            keep_crops,
            index,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Collection)]
struct CollectionJson {
    #[schema(example = "default")]
    name: String,
    #[schema(value_type = EngineName)]
    engine: EngineKind,
    /// The hash of the model that made this collection's faces.
    model: String,
    encoding: EncodingJson,
    #[schema(example = 0.001)]
    false_accept_rate: f64,
    keep_features: bool,
    keep_crops: bool,
    #[schema(value_type = IndexName)]
    index: Index,
    subjects: i64,
    faces: i64,
    /// The number of the present norm.
    #[schema(example = 1)]
    norm: i32,
    /// Null unless a renorm is under way.
    renorm: Option<RenormProgress>,
    thresholds: Thresholds,
}

#[derive(Serialize, ToSchema)]
struct RenormProgress {
    /// The number of the coming norm.
    norm: i32,
    faces_done: i64,
}

/// The largest distances that match, and what they rest on. Null while no one can be accepted.
#[derive(Serialize, ToSchema)]
struct Thresholds {
    /// For compare, and for verifying a subject with one face. More faces make it stricter.
    verify: Option<f64>,
    /// At the gallery's present size.
    identify: Option<f64>,
    /// `shipped`, `blended`, `collection` or `none`.
    basis: &'static str,
    explanation: String,
    /// How many subjects were compared with each other.
    subjects_compared: usize,
    /// The median distance between strangers that the thresholds assume.
    stranger_median: Option<f64>,
}

/// Why a collection without thresholds accepts no one.
pub fn uncalibrated() -> String {
    format!(
        "no one is accepted until {LEAST_SUBJECTS_WITHOUT_PRIOR} subjects are enrolled by graph or features: the thresholds come from their distances"
    )
}

impl From<Collection> for CollectionJson {
    fn from(collection: Collection) -> Self {
        let (basis, explanation) = match collection.calibration.map(|calibration| calibration.basis)
        {
            None => ("none", uncalibrated()),
            Some(Basis::Shipped) => (
                "shipped",
                "the strictest conditions that the model knows: strangers before one camera".into(),
            ),
            Some(Basis::Blended) => (
                "blended",
                "between the model's strict start and the distances between these subjects".into(),
            ),
            Some(Basis::Collection) => (
                "collection",
                "the distances between this collection's subjects".into(),
            ),
        };
        let thresholds = Thresholds {
            verify: collection.threshold(1).map(fraction),
            identify: collection
                .threshold(collection.contents.faces)
                .map(fraction),
            basis,
            explanation,
            subjects_compared: collection
                .calibration
                .map_or(0, |calibration| calibration.subjects),
            stranger_median: collection
                .calibration
                .map(|calibration| calibration.strangers.median),
        };
        let Collection {
            name,
            settings,
            model,
            contents,
            norm,
            renorm,
            ..
        } = collection;
        let Encoding {
            values,
            competition,
            active_bits,
            landmarks,
        } = settings.encoding;
        Self {
            name,
            engine: settings.engine,
            model,
            encoding: EncodingJson {
                values,
                competition: Some(competition),
                active_bits: Some(active_bits),
                landmarks: Some(landmarks),
            },
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            index: settings.index,
            subjects: contents.subjects,
            faces: contents.faces,
            norm: norm.number,
            renorm: renorm.map(|renorm| RenormProgress {
                norm: renorm.norm.number,
                faces_done: renorm.done,
            }),
            thresholds,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct CollectionList {
    collections: Vec<CollectionJson>,
}

/// List the collections that the key may read
#[utoipa::path(get, path = "/v1/collections", responses((status = 200, description = "The collections", body = CollectionList)))]
async fn list_collections(
    State(service): State<Service>,
    Caller(grant): Caller,
) -> Result<Json<CollectionList>> {
    grant.allows(Role::Write, grant.collection.as_deref())?;
    let readable = service
        .collections()
        .await?
        .into_iter()
        .filter(|each| grant.allows(Role::Write, Some(&each.name)).is_ok());
    Ok(Json(CollectionList {
        collections: readable.map(Into::into).collect(),
    }))
}

/// Make a collection, or change it if it exists
#[utoipa::path(put, path = "/v1/collections/{collection}", request_body = CollectionSettings, responses(
    (status = 201, description = "It was made", body = CollectionJson),
    (status = 200, description = "It existed", body = CollectionJson),
))]
async fn put_collection(
    State(service): State<Service>,
    caller: MayAdminister,
    JsonBody(settings): JsonBody<CollectionSettings>,
) -> Result<(StatusCode, Json<CollectionJson>)> {
    let (collection, is_new) = service
        .set_collection(caller.collection, settings.into(), true)
        .await?;
    Ok((
        if is_new {
            StatusCode::CREATED
        } else {
            StatusCode::OK
        },
        Json(collection.into()),
    ))
}

/// Read a collection's settings, counts and thresholds
#[utoipa::path(get, path = "/v1/collections/{collection}", responses((status = 200, description = "The collection", body = CollectionJson)))]
async fn get_collection(
    State(service): State<Service>,
    caller: MayWrite,
) -> Result<Json<CollectionJson>> {
    Ok(Json(service.collection(&caller.collection).await?.into()))
}

/// Change a collection's settings
///
/// The engine and the encoding can only change while it has no faces.
#[utoipa::path(patch, path = "/v1/collections/{collection}", request_body = CollectionSettings,
    responses((status = 200, description = "The collection", body = CollectionJson)))]
async fn patch_collection(
    State(service): State<Service>,
    caller: MayAdminister,
    JsonBody(settings): JsonBody<CollectionSettings>,
) -> Result<Json<CollectionJson>> {
    Ok(Json(
        service
            .set_collection(caller.collection, settings.into(), false)
            .await?
            .0
            .into(),
    ))
}

/// Delete a collection, all its subjects, and the keys tied to it
#[utoipa::path(delete, path = "/v1/collections/{collection}", responses((status = 204, description = "It is gone")))]
async fn delete_collection(
    State(service): State<Service>,
    caller: MayAdminister,
) -> Result<StatusCode> {
    service
        .delete_collection(caller.collection)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Freeze a new norm and re-encode every face
///
/// This also happens by itself whenever the subjects have doubled. Serving goes on, and the collection's
/// `renorm` shows the progress. Templates that callers hold go stale.
#[utoipa::path(post, path = "/v1/collections/{collection}/renorm",
    responses((status = 202, description = "It is done, or under way", body = CollectionJson)))]
async fn renorm(
    State(service): State<Service>,
    caller: MayAdminister,
) -> Result<(StatusCode, Json<CollectionJson>)> {
    Ok((
        StatusCode::ACCEPTED,
        Json(service.renorm(&caller.collection).await?.into()),
    ))
}

/// Draw the norm's mean face
///
/// For `gabor` collections. The amplitudes are the norm's; phases and shape are the model's, since neither is stored.
#[utoipa::path(get, path = "/v1/collections/{collection}/norm/image",
    responses((status = 200, description = "128x128 grey", body = ImageFile, content_type = "image/png")))]
async fn mean_face(State(service): State<Service>, caller: MayWrite) -> Result<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "image/png")],
        service.mean_face(&caller.collection).await?,
    ))
}
