//! Tells what kind of file a TOML document is, from its top-level keys.

use super::{Document, InputError, Kind};

/// The top-level keys that identify each kind of TOML file.
const IDENTIFYING_KEYS: [(Kind, &[&str]); 4] = [
    (
        Kind::Vehicle,
        &[
            "chassis",
            "engine",
            "clutch",
            "converter",
            "gearbox",
            "differential",
            "steering",
            "axle",
            "tracks",
            "turret",
            "motor",
            "brakes",
            "brake_actuator",
            "controller",
            "sensors",
            "drive_unit",
            "battery",
            "torque_vectoring",
            "skid_steering",
        ],
    ),
    (Kind::Terrain, &["ground", "material", "obstacle", "spawn", "scenery", "trail", "water"]),
    (
        Kind::Scenario,
        &[
            "terrain",
            "vehicle",
            "inputs",
            "duration",
            "solver",
            "body",
            "joint",
            "soft_body",
            "rope",
            "other_vehicle",
            "trailer",
            "sleep",
            "gravity",
            "wind",
            "broad_phase",
            "expect",
            "fault",
            "initial_speed",
            "path",
        ],
    ),
    (Kind::Controls, &["keyboard", "gamepad", "rig", "force", "device"]),
];

/// Picks the kind whose identifying keys match the most top-level keys. A file with no match but an `extends`
/// key is taken to be a vehicle.
pub fn kind_of(document: &Document) -> Result<Kind, InputError> {
    let keys = document.top_level_keys()?;
    // A key with one typo still counts, so that the parser of the right kind can report the typo.
    let is_like = |key: &str, known: &str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
    let votes = IDENTIFYING_KEYS.map(|(kind, known_keys)| {
        (kind, keys.iter().filter(|key| known_keys.iter().any(|known| is_like(key, known))).count())
    });
    let has_key = |name: &str| keys.iter().any(|key| key == name);
    let setup = has_key("extends").then_some(Kind::Vehicle);
    // Both vehicles and scenarios have trailers, but only a vehicle extends another file.
    let shared = |kind: Kind| usize::from(kind == Kind::Scenario && setup.is_some() && has_key("trailer"));
    let winner =
        votes.into_iter().filter(|&(kind, count)| count > shared(kind)).max_by_key(|&(_, count)| count);
    winner.map(|(kind, _)| kind).or(setup).ok_or_else(|| {
        document.error("", "this has no key of a vehicle, a terrain, a scenario or a control profile")
    })
}
