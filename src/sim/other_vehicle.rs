//! The `[[other_vehicle]]` tables of a scenario.

use serde::Deserialize;

use crate::files::Quantity;
use crate::terrain::SpawnPoint;

/// An additional vehicle, which is parked or follows an input script: an `[[other_vehicle]]` table of a
/// scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OtherVehicleTable")]
#[non_exhaustive]
pub struct OtherVehicleSpec {
    /// The name by which joints, ropes, the results and the telemetry refer to this vehicle.
    pub name: String,
    /// The name of a built-in vehicle, or the path of a vehicle file.
    pub vehicle: String,
    /// World x and y of the centre of mass, m. The vehicle stands on the highest surface there, unless
    /// `height` is given.
    pub position: [f64; 2],
    /// If given, the vehicle stands on the highest surface below this height, m, such as the road under a
    /// bridge. In a file this is the optional third number of `position`.
    pub height: Option<f64>,
    /// The direction in which the vehicle faces, anticlockwise from +x, rad.
    pub heading: f64,
    /// The name of a built-in input script, or the path of a CSV file. Without one the vehicle stays parked.
    pub inputs: Option<String>,
    /// The forward speed at time zero, m/s.
    pub initial_speed: f64,
}

/// `OtherVehicleSpec` as a file writes it, with the height as part of `position`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct OtherVehicleTable {
    name: String,
    vehicle: String,
    position: SpawnPoint,
    #[serde(default)]
    heading: f64,
    inputs: Option<String>,
    #[serde(default, deserialize_with = "Quantity::speed")]
    initial_speed: f64,
}

impl From<OtherVehicleTable> for OtherVehicleSpec {
    fn from(
        OtherVehicleTable { name, vehicle, position, heading, inputs, initial_speed }: OtherVehicleTable,
    ) -> Self {
        Self {
            name,
            vehicle,
            position: position.point,
            height: position.height,
            heading,
            inputs,
            initial_speed,
        }
    }
}

impl OtherVehicleSpec {
    /// Creates a parked vehicle that faces along +x. `vehicle` is a built-in name or a path, and `position`
    /// is world x and y, m.
    pub fn new(name: &str, vehicle: &str, position: [f64; 2]) -> Self {
        Self {
            name: name.into(),
            vehicle: vehicle.into(),
            position,
            height: None,
            heading: 0.0,
            inputs: None,
            initial_speed: 0.0,
        }
    }
}
