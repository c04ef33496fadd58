//! The differentials: one across each driven axle, and one between it and all those behind.

use super::axle::Axle;
use crate::physics::World;
use crate::vehicle::powertrain::{Differential, DifferentialSpec, Outputs};

#[derive(Clone)]
struct Stage {
    axle: usize,
    /// The last driven axle has none: it takes what is left.
    centre: Option<Differential>,
    across: Differential,
}

#[derive(Clone)]
pub struct Driveline {
    stages: Vec<Stage>,
    pub outputs: Outputs,
    /// The mean over the driven wheels at rest, m.
    pub rolling_radius: f64,
}

impl Driveline {
    pub fn build(spec: &DifferentialSpec, axles: &[Axle], world: &mut World) -> Self {
        let driven: Vec<usize> = (0..axles.len()).filter(|&axle| axles[axle].spec.driven).collect();
        let weight = |group: &[usize]| group.iter().map(|&axle| axles[axle].spec.drive_weight()).sum::<f64>();
        let shares = |group: &[usize]| -> Outputs {
            let of_axle = |&axle: &usize| {
                axles[axle].wheels.each_ref().map(|wheel| (wheel.spin, 0.5 * weight(&[axle]) / weight(group)))
            };
            group.iter().flat_map(of_axle).collect()
        };
        let stage = |(rank, &axle): (usize, &usize)| {
            let (own, behind) = (&axles[axle].spec, &driven[rank + 1..]);
            let centre = (!behind.is_empty()).then(|| {
                let share = weight(&[axle]) / weight(&driven[rank..]);
                Differential::build(
                    own.centre_differential.as_ref().unwrap_or(spec),
                    [shares(&[axle]), shares(behind)],
                    share,
                    world,
                )
            });
            let sides = axles[axle].wheels.each_ref().map(|wheel| vec![(wheel.spin, 1.0)]);
            Stage {
                axle,
                centre,
                across: Differential::build(own.differential.as_ref().unwrap_or(spec), sides, 0.5, world),
            }
        };
        Self {
            stages: driven.iter().enumerate().map(stage).collect(),
            outputs: shares(&driven),
            rolling_radius: driven.iter().map(|&axle| axles[axle].wheels[0].loaded_radius).sum::<f64>()
                / driven.len() as f64,
        }
    }

    /// In the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        let all = self.stages.iter().flat_map(|stage| stage.centre.iter().chain([&stage.across]));
        all.map(|differential| world.heat_of(differential.friction)).sum()
    }

    pub fn update(&self, mut torque: f64, axles: &mut [Axle], world: &mut World) {
        for stage in &self.stages {
            let [here, behind] =
                stage.centre.as_ref().map_or([torque, 0.0], |centre| centre.update(torque, world));
            for (wheel, share) in axles[stage.axle].wheels.iter_mut().zip(stage.across.update(here, world)) {
                wheel.drive_torque = share;
            }
            torque = behind;
        }
    }
}
