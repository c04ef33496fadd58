//! A trailer's table, the static loads of a chain of trailers, and the rules between its units.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Document, InputError, Range, Validate};
use crate::vehicle::chassis::ChassisSpec;
use crate::vehicle::limits::POSITION_RANGE;
use crate::vehicle::statics::{self, Station};
use crate::vehicle::wheeled::{AxleSpec, WheeledSpec, validate_axles};

const MAX_TRAILERS: usize = 16;

/// The joint between a trailer and the unit ahead of it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CouplingType {
    Ball,
    FifthWheel,
    Drawbar,
    Turntable,
}

/// A `[[trailer]]` table of a vehicle, or the `[trailer]` table of a scenario.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TrailerSpec {
    /// Position `[x, y, z]` of the kingpin or the towing eye, which attaches to the `chassis.hitch` of the unit
    /// ahead. All of a trailer's positions are in its own frame.
    #[schemars(extend("x-unit" = "m"))]
    pub(super) coupling: [f64; 3],
    /// The joint at the coupling. `ball`: free in roll, pitch and yaw, as is the eye of a rigid drawbar.
    /// `fifth-wheel`: carries roll. `drawbar`: a hinged drawbar, which carries no weight. `turntable`: free in yaw
    /// alone, on a dolly that has a hinged drawbar.
    #[schemars(extend("x-default" = "`fifth-wheel` if the hitch is not behind the last axle of its unit, else `ball`"))]
    pub(super) coupling_type: Option<CouplingType>,
    /// Distance from the eye of a hinged drawbar back to its hinge.
    #[schemars(extend("x-unit" = "m"))]
    pub(super) drawbar_length: Option<f64>,
    /// The trailer's sprung body. Its `hitch` tows the next trailer.
    pub chassis: ChassisSpec,
    /// The trailer's axles, from front to back. They are neither driven nor steered.
    pub axle: Vec<AxleSpec>,
}

/// How one trailer rests on level ground.
pub struct TrailerLoads {
    /// The force in each spring of one side, N.
    pub springs: Vec<f64>,
    /// The mass that rests on the hitch of the unit ahead, kg.
    pub coupling: f64,
}

impl TrailerSpec {
    /// Reads the `.tir` files that the axles name. `key` is the path of this table.
    pub fn load(&mut self, document: &Document, key: &str) -> Result<(), InputError> {
        (self.axle.iter_mut().enumerate())
            .try_for_each(|(index, axle)| axle.tyre.load(document, &format!("{key}.axle.{index}.tyre")))
    }

    /// Reads the chassis' glTF model, if any. Call it after validation, because it builds the shapes.
    pub fn load_model(&mut self, document: &Document, key: &str) -> Result<(), InputError> {
        self.chassis.load(document, &format!("{key}.chassis"))
    }

    pub(in crate::vehicle) fn wheeled(&self) -> WheeledSpec<'_> {
        let (steering, differential, brakes) = Default::default();
        WheeledSpec {
            axles: &self.axle,
            steering,
            differential,
            drive_units: &[],
            brakes,
            controller: None,
            centre_of_mass: self.chassis.centre_of_mass.into(),
        }
    }

    /// The type of coupling behind a unit with these `axles`, and its hitch at `hitch_x`.
    pub(in crate::vehicle) fn coupling_behind(&self, axles: &[AxleSpec], hitch_x: f64) -> CouplingType {
        let is_over_axles = axles.last().is_some_and(|last| hitch_x >= last.position);
        self.coupling_type.unwrap_or(if is_over_axles {
            CouplingType::FifthWheel
        } else {
            CouplingType::Ball
        })
    }

    /// The distance by which the coupling is higher than the hitch of `ahead`, and that from it back to the last axle,
    /// m.
    pub(in crate::vehicle) fn coupling_mismatch(&self, ahead: &ChassisSpec) -> [f64; 2] {
        let last = self.axle.last().map_or(0.0, |axle| axle.position);
        let is_rigid = !self.has(CouplingType::Drawbar);
        [
            f64::from(is_rigid) * (self.coupling[2] - ahead.hitch.unwrap_or_default()[2]),
            self.coupling[0] - last,
        ]
    }

    fn has(&self, coupling_type: CouplingType) -> bool {
        self.coupling_type == Some(coupling_type)
    }

    fn stations(&self) -> Vec<Station> {
        self.axle.iter().map(Station::from).collect()
    }

    fn hitch_x(&self) -> f64 {
        self.chassis.hitch.unwrap_or_default()[0]
    }

    /// The static loads of each trailer of a chain. Each rests level, and passes its coupling's load on to the unit
    /// ahead.
    pub fn static_loads(chain: &[Self]) -> Vec<TrailerLoads> {
        let mut loads: Vec<TrailerLoads> = Vec::new();
        for (index, trailer) in chain.iter().enumerate().rev() {
            let (stations, carried) =
                (trailer.stations(), loads.last().map_or(0.0, |behind| behind.coupling));
            let mut masses =
                vec![(trailer.chassis.mass, trailer.chassis.centre_of_mass[0]), (carried, trailer.hitch_x())];
            let dolly = chain[..index].last().filter(|_| trailer.has(CouplingType::Turntable));
            let (springs, coupling) = if let Some(dolly) = dolly {
                // A turntable makes one body of the trailer and its dolly, which rests on the dolly's springs.
                let shift = trailer.coupling[0] - dolly.hitch_x();
                masses.push((dolly.chassis.mass, dolly.chassis.centre_of_mass[0] + shift));
                let support = statics::spring_centre(&dolly.stations()) + shift;
                let (springs, supported) = statics::loads_with_support(&masses, &stations, support);
                (springs, supported - dolly.chassis.mass)
            } else if !trailer.has(CouplingType::Drawbar) {
                statics::loads_with_support(&masses, &stations, trailer.coupling[0])
            } else if chain.get(index + 1).is_some_and(|behind| behind.has(CouplingType::Turntable)) {
                (statics::level_loads(trailer.chassis.mass + carried, &stations), 0.0)
            } else {
                (statics::static_loads(&masses, &stations), 0.0)
            };
            loads.push(TrailerLoads { springs, coupling });
        }
        loads.reverse();
        loads
    }

    /// Checks the rules between the units of a chain behind `tractor`. Each trailer must have passed its own
    /// validation. `key_of` gives the path of a trailer's table.
    pub fn validate_chain(
        chain: &[Self],
        tractor: &ChassisSpec,
        key_of: impl Fn(usize) -> String,
        check: &mut Check,
    ) {
        let cause = format!("a vehicle tows at most {MAX_TRAILERS} trailers");
        check.require("trailer", chain.len() <= MAX_TRAILERS, cause);
        for (index, trailer) in chain.iter().enumerate() {
            let (ahead, behind) = (chain[..index].last(), chain.get(index + 1));
            let (hitch, unit) =
                ahead.map_or((tractor.hitch, "a vehicle"), |ahead| (ahead.chassis.hitch, "a trailer ahead"));
            check.require(
                &key_of(index),
                hitch.is_some(),
                format!("a trailer needs {unit} that has a `chassis.hitch`"),
            );
            let carries_roll = trailer.has(CouplingType::FifthWheel) || trailer.has(CouplingType::Turntable);
            let cause =
                "a trailer on single wheels would fall over without `coupling_type = \"fifth-wheel\"`";
            check.require(
                &key_of(index),
                carries_roll || trailer.axle.iter().any(|axle| axle.track > 0.0),
                cause,
            );
            let key = format!("{}.coupling_type", key_of(index));
            let is_on_dolly = ahead.is_some_and(|ahead| ahead.has(CouplingType::Drawbar));
            let cause = "a `turntable` sits on a dolly: a trailer ahead whose `coupling_type` is `drawbar`";
            check.require(&key, !trailer.has(CouplingType::Turntable) || is_on_dolly, cause);
            let holds_its_pitch = trailer.axle.iter().filter(|axle| !axle.suspension.tandem).count() > 1
                || behind.is_some_and(|behind| behind.has(CouplingType::Turntable));
            let cause = "a hinged `drawbar` carries no weight, so its trailer needs two separate axles, or a trailer \
                         behind it on a `turntable`; a rigid drawbar is a `ball`";
            check.require(&key, !trailer.has(CouplingType::Drawbar) || holds_its_pitch, cause);
        }
        if !check.is_ok() {
            return;
        }
        for (index, loads) in Self::static_loads(chain).iter().enumerate() {
            check.require(
                &format!("{}.chassis.centre_of_mass", key_of(index)),
                loads.springs.iter().all(|&load| load > 0.0),
                "the centre of mass is so far to one end that an axle would lift",
            );
        }
    }
}

impl Validate for TrailerSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("coupling", &self.coupling, POSITION_RANGE);
        check.within_if_given("drawbar_length", self.drawbar_length, Range(0.01, 100.0));
        let key = if self.drawbar_length.is_some() { "drawbar_length" } else { "coupling_type" };
        let cause = "`coupling_type = \"drawbar\"` and `drawbar_length` go together";
        check.require(key, self.has(CouplingType::Drawbar) == self.drawbar_length.is_some(), cause);
        check.table("chassis", &self.chassis);
        validate_axles(&self.axle, 1, check);
        for (index, axle) in self.axle.iter().enumerate() {
            check.require(
                &format!("axle.{index}"),
                !axle.driven && !axle.steered && axle.active_steering.is_none(),
                "a trailer's axles are neither driven nor steered",
            );
            check.require(
                "coupling",
                self.coupling[0] > axle.position,
                "the coupling must be ahead of the axles",
            );
        }
        if check.is_ok() {
            self.wheeled().validate(check);
        }
    }
}
