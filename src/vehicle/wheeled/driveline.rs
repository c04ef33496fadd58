//! The differentials of a wheeled vehicle: one across each driven axle, and a centre differential between
//! each driven axle and all the driven axles behind it.

use super::axle::Axle;
use crate::physics::World;
use crate::vehicle::powertrain::{Differential, DifferentialSpec, OutputShafts};

/// The differentials that belong to one driven axle.
#[derive(Clone)]
struct Stage {
    /// Index of the axle.
    axle: usize,
    /// `None` for the last driven axle, which takes all the remaining torque.
    centre: Option<Differential>,
    axle_differential: Differential,
}

/// The chain of differentials from the gearbox to the driven wheels, from front to back.
#[derive(Clone)]
pub struct Driveline {
    stages: Vec<Stage>,
    /// The driven wheels' shafts and their nominal shares of the torque.
    pub outputs: OutputShafts,
    /// Mean static loaded radius of the driven wheels, m.
    pub rolling_radius: f64,
}

impl Driveline {
    pub fn build(spec: &DifferentialSpec, axles: &[Axle], world: &mut World) -> Self {
        let driven: Vec<usize> = (0..axles.len()).filter(|&axle| axles[axle].spec.driven).collect();
        let weight = |group: &[usize]| group.iter().map(|&axle| axles[axle].spec.drive_weight()).sum::<f64>();
        let shares = |group: &[usize]| -> OutputShafts {
            let axle_shares = |&axle: &usize| {
                axles[axle].wheels.each_ref().map(|wheel| (wheel.spin, 0.5 * weight(&[axle]) / weight(group)))
            };
            group.iter().flat_map(axle_shares).collect()
        };
        let stage = |(rank, &axle): (usize, &usize)| {
            let (axle_spec, behind) = (&axles[axle].spec, &driven[rank + 1..]);
            let centre = (!behind.is_empty()).then(|| {
                let share = weight(&[axle]) / weight(&driven[rank..]);
                Differential::build(
                    axle_spec.centre_differential.as_ref().unwrap_or(spec),
                    [shares(&[axle]), shares(behind)],
                    share,
                    world,
                )
            });
            let sides = axles[axle].wheels.each_ref().map(|wheel| vec![(wheel.spin, 1.0)]);
            Stage {
                axle,
                centre,
                axle_differential: Differential::build(
                    axle_spec.differential.as_ref().unwrap_or(spec),
                    sides,
                    0.5,
                    world,
                ),
            }
        };
        Self {
            stages: driven.iter().enumerate().map(stage).collect(),
            outputs: shares(&driven),
            rolling_radius: driven.iter().map(|&axle| axles[axle].wheels[0].loaded_radius).sum::<f64>()
                / driven.len() as f64,
        }
    }

    /// Energy dissipated in the differentials in the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        let differentials =
            self.stages.iter().flat_map(|stage| stage.centre.iter().chain([&stage.axle_differential]));
        differentials.map(|differential| world.dissipated_energy(differential.friction)).sum()
    }

    /// Passes the gearbox's output `torque` down the chain, setting each differential's friction and each
    /// wheel's `drive_torque`.
    pub fn update(&self, mut torque: f64, axles: &mut [Axle], world: &mut World) {
        for stage in &self.stages {
            let [axle_torque, behind] =
                stage.centre.as_ref().map_or([torque, 0.0], |centre| centre.update(torque, world));
            for (wheel, share) in
                axles[stage.axle].wheels.iter_mut().zip(stage.axle_differential.update(axle_torque, world))
            {
                wheel.drive_torque = share;
            }
            torque = behind;
        }
    }
}
