//! Watches a simulation for energy from nowhere, without knowing any contact law.

use std::collections::VecDeque;

use super::*;

/// Energy that a contact stores comes back within this many steps, or else stays stored.
const IMPACT_STEPS: usize = 400;
const STEPS_PER_SAMPLE: usize = 5;

/// The kinetic and gravitational energy of every body, and the energy of the wheels, the suspension springs
/// and the hinges, J. The drivetrains are left out.
fn mechanical_energy(world: &World) -> f64 {
    let system = world.system();
    let bodies = system.bodies.iter().filter(|body| body.is_present()).map(|body| {
        let spin = body.pose().local_vector(&body.velocity.angular);
        body.mass() * (body.velocity.linear.norm_squared() / 2.0 + GRAVITY * body.pose().position.z)
            + spin.dot(&spin.component_mul(body.inertia())) / 2.0
    });
    let is_wheel = |name: &str| ["wheel", "idler", "roller", "axle"].iter().any(|part| name.contains(part));
    let wheels = system.shafts.iter().filter(|shaft| is_wheel(&shaft.name));
    let wheels = wheels.map(|shaft| shaft.speed * shaft.speed / shaft.inverse_inertia / 2.0);
    let stored = |stiffness: f64, deflection: f64| stiffness * deflection * deflection / 2.0;
    let carriers = system.chain_drives.iter().flat_map(|drive| {
        drive.carriers.iter().map(|carrier| {
            let at = carrier.position(world[drive.base].pose(), world[carrier.body].pose());
            stored(carrier.spring.stiffness, at - carrier.target)
        })
    });
    bodies.chain(wheels).chain(carriers).chain(system.chains.iter().map(|chain| chain.elastic_energy())).sum()
}

/// The mechanical energy, less the sprockets' work, may fall. It may also dip while a contact is compressed. It
/// must never rise above a level that it has stayed under for longer than an impact lasts.
pub struct EnergyAudit {
    /// The torque and speed signals of every sprocket.
    sprockets: Vec<[crate::SignalId; 2]>,
    steps: usize,
    work: f64,
    recent: VecDeque<f64>,
    ceiling: f64,
    /// The greatest rise so far, J.
    pub gain: f64,
}

impl EnergyAudit {
    pub fn new(simulation: &Simulation) -> Self {
        let torques = simulation.signals().iter().filter(|signal| signal.name.ends_with("sprocket_torque"));
        let with_speed = |torque: &crate::Signal| {
            [torque.id, simulation.signal_id(&torque.name.replace("torque", "speed")).unwrap()]
        };
        let (sprockets, start) = (torques.map(with_speed).collect(), mechanical_energy(simulation.world()));
        Self { sprockets, steps: 0, work: 0.0, recent: VecDeque::new(), ceiling: start, gain: 0.0 }
    }

    /// Call it after each step.
    pub fn update(&mut self, simulation: &Simulation) {
        let powers =
            self.sprockets.iter().map(|&[torque, speed]| simulation.value(torque) * simulation.value(speed));
        (self.work, self.steps) = (self.work + powers.sum::<f64>() / simulation.rate_hz(), self.steps + 1);
        if !self.steps.is_multiple_of(STEPS_PER_SAMPLE) {
            return;
        }
        let level = mechanical_energy(simulation.world()) - self.work;
        self.gain = self.gain.max(level - self.ceiling);
        self.recent.push_back(level);
        if self.recent.len() > IMPACT_STEPS / STEPS_PER_SAMPLE {
            self.recent.pop_front();
            self.ceiling = self.ceiling.min(self.recent.iter().copied().fold(f64::MIN, f64::max));
        }
    }
}

#[test]
fn the_audit_sees_a_push_that_no_sprocket_gave() {
    let mut drive = start("m113", &[]);
    let (mut audit, force) = (EnergyAudit::new(&drive.0), Vec3::z() * 2e5);
    let height = drive.get("z");
    for _ in 0..500 {
        drive.0.pull_chassis(force, &Vec3::zeros());
        drive.0.step(&NEUTRAL).unwrap();
        audit.update(&drive.0);
    }
    let work = force.z * (drive.get("z") - height);
    assert!((0.8 * work..1.01 * work).contains(&audit.gain), "{} of {work} J", audit.gain);
}
