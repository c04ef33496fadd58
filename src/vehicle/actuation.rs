//! Passes demands and faults to a vehicle's actuators and sensors, and declares the demands' signals.

use super::demands::{
    BRAKE_DEMAND, DRIVE_DEMAND, REAR_STEER_ANGLE, ROAD_WHEEL_ANGLE, STEERING_TORQUE, STEERING_WHEEL,
    TARGET_SPEED, THROTTLE_LIMIT,
};
use super::fault::{FaultEffect, FaultSite};
use super::sensors::Subject;
use super::wheeled::Steering;
use super::{InputOverrides, RunningGear, Vehicle, wheel_pattern};
use crate::physics::World;
use crate::signals::{Direction, SignalList};

impl Vehicle {
    /// An empty set of overrides, with a slot for each of this vehicle's inputs.
    pub fn no_overrides(&self) -> InputOverrides {
        InputOverrides::new(self.brakes.len() + self.propulsion.wheel_motors.len())
    }

    /// Whether each slot of a brake or a wheel motor means the same for `other`.
    pub fn has_same_actuators_as(&self, other: &Self) -> bool {
        let names = |vehicle: &Self| {
            let brakes: Vec<_> = vehicle.wheels.iter().map(|(name, _)| name.clone()).collect();
            (
                brakes,
                vehicle.propulsion.wheel_motors.iter().map(|motor| motor.name.clone()).collect::<Vec<_>>(),
            )
        };
        names(self) == names(other)
    }

    /// Hands the demands among `held` to the actuators for this step, and returns the `steering` control that
    /// an angle among them, or a fault, makes of the driver's `steering`.
    pub fn take_demands(&mut self, held: &InputOverrides, steering: f64) -> f64 {
        for (index, brake) in self.brakes.iter_mut().enumerate() {
            brake.demand = held.get(BRAKE_DEMAND.slot + index);
        }
        for (index, motor) in (self.brakes.len()..).zip(&mut self.propulsion.wheel_motors) {
            motor.demand = held.get(DRIVE_DEMAND.slot + index);
        }
        self.throttle_limit = held.get(THROTTLE_LIMIT.slot).unwrap_or(1.0);
        self.target_speed = held.get(TARGET_SPEED.slot).unwrap_or(0.0);
        let RunningGear::Wheeled(wheels) = &mut self.running_gear else { return steering };
        wheels.active_steering_demand = held.get(REAR_STEER_ANGLE.slot);
        wheels.steering.torque_demand = held.get(STEERING_TORQUE.slot);
        let (system, lock) = (&wheels.steering, wheels.steering.hand_wheel_lock());
        if system.torque_demand.is_some() {
            return system.hand_wheel_angle() / lock;
        }
        let demand = (held.get(STEERING_WHEEL.slot).map(|angle| angle / lock))
            .or_else(|| Some(system.input_for_mean_angle(held.get(ROAD_WHEEL_ANGLE.slot)?)))
            .unwrap_or(steering);
        let faulty =
            self.steering_fault.map(|fault| fault.apply(demand * lock, system.hand_wheel_angle()) / lock);
        faulty.unwrap_or(demand).clamp(-1.0, 1.0)
    }

    pub(super) fn steering(&self) -> Option<&Steering> {
        if let RunningGear::Wheeled(wheels) = &self.running_gear { Some(&wheels.steering) } else { None }
    }

    /// The name and unit of each signal whose sensor or actuator can fail, with that part.
    pub fn fault_sites(&self) -> Vec<(String, &'static str, FaultSite)> {
        let steering =
            self.steering().map(|_| (STEERING_WHEEL.name.into(), STEERING_WHEEL.unit, FaultSite::Steering));
        let brakes = self.braked_wheels().map(|(index, name)| {
            (format!("{name}_{}", BRAKE_DEMAND.name), BRAKE_DEMAND.unit, FaultSite::Brake(index))
        });
        let sensors = (self.sensors.signals().entries.into_iter().zip(self.sensors.fault_sites()))
            .map(|((signal, _), site)| (signal.name, signal.unit, site));
        steering.into_iter().chain(brakes).chain(sensors).collect()
    }

    pub fn set_fault(&mut self, site: FaultSite, effect: Option<FaultEffect>) {
        match site {
            FaultSite::Steering => self.steering_fault = effect,
            FaultSite::Brake(index) => self.brakes[index].fault = effect,
            FaultSite::Sensor { sensor, channel } => self.sensors.set_fault(sensor, channel, effect),
        }
    }

    /// The index and the name of each wheel or track that has a brake.
    fn braked_wheels(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.wheels.iter().map(|(name, _)| name.as_str());
        names.enumerate().filter(|&(index, _)| self.brakes[index].max_torque > 0.0)
    }

    pub(super) fn demand_signals(&self) -> SignalList<Self> {
        let mut list = TARGET_SPEED
            .signal(0, Direction::Input, |vehicle: &Self, _: &World| vehicle.target_speed)
            .append(
                THROTTLE_LIMIT
                    .signal(0, Direction::Input, |vehicle: &Self, _: &World| vehicle.throttle_limit),
            );
        for (index, name) in self.braked_wheels() {
            let target = move |vehicle: &Self, _: &World| vehicle.brakes[index].target;
            let signal = BRAKE_DEMAND.signal(index, Direction::Input, target);
            list = list.append(signal.prefixed("_", "_").prefixed(name, wheel_pattern(name)));
        }
        for (index, motor) in self.propulsion.wheel_motors.iter().enumerate() {
            let target = move |vehicle: &Self, _: &World| vehicle.propulsion.wheel_motors[index].target;
            let signal = DRIVE_DEMAND.signal(self.brakes.len() + index, Direction::Input, target).since(5);
            list = list.append(signal.prefixed("_", "_").prefixed(&motor.name, wheel_pattern(&motor.name)));
        }
        list
    }

    /// What the sensors measure.
    pub(super) fn sensor_subject<'a>(&self, world: &'a World) -> Subject<'a> {
        Subject {
            world,
            chassis: self.chassis.body,
            own_bodies: self.assembly.bodies(world),
            steering_wheel: self.steering().map_or(0.0, Steering::hand_wheel_angle),
        }
    }

    /// Starts the sensors again from the present state, so that they do not see a jump as motion.
    pub fn restart_sensors(&mut self, world: &World) {
        self.sensors.restart(&self.sensor_subject(world));
    }
}
