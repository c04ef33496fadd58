//! Gathers the signals of a vehicle's parts, in telemetry order.

use super::chassis::Chassis;
use super::energy::EnergyLedger;
use super::powertrain::Propulsion;
use super::{DriverInput, RunningGear, Vehicle};
use crate::signals::SignalList;

/// Panic message for a missing part. It cannot occur: a signal's accessor runs only on the vehicle that
/// listed it, and a vehicle never gains or loses a part.
const SAME_PARTS: &str = "a vehicle keeps the parts that it was built with";

impl Vehicle {
    pub fn signals(&self) -> SignalList<Self> {
        let mut list = SignalList::<Self>::new("Vehicle")
            .include(Chassis::signals(), |vehicle| &vehicle.chassis)
            .include(DriverInput::signals(), |vehicle| &vehicle.input)
            .include(Propulsion::signals(), |vehicle| &vehicle.propulsion);
        list = match &self.running_gear {
            RunningGear::Wheeled(wheeled) => list
                .include(wheeled.signals(), |vehicle| match &vehicle.running_gear {
                    RunningGear::Wheeled(wheeled) => &**wheeled,
                    RunningGear::Tracked(_) => unreachable!("{SAME_PARTS}"),
                })
                .include(EnergyLedger::signals(&self.assembly), |vehicle| &vehicle.ledger),
            RunningGear::Tracked(tracked) => {
                list.include(tracked.signals(), |vehicle| match &vehicle.running_gear {
                    RunningGear::Tracked(tracked) => &**tracked,
                    RunningGear::Wheeled(_) => unreachable!("{SAME_PARTS}"),
                })
            }
        };
        list = list.include(self.propulsion.electric_signals(), |vehicle| &vehicle.propulsion);
        for (index, trailer) in self.trailers.iter().enumerate() {
            list = list.include(trailer.signals(), move |vehicle| &vehicle.trailers[index]);
        }
        if let Some(turret) = &self.turret {
            list = list.include(turret.signals(), |vehicle| vehicle.turret.as_ref().expect(SAME_PARTS));
        }
        list = list.include(self.chassis.aero_signals(), |vehicle| &vehicle.chassis);
        list.append(self.demand_signals()).include(self.sensors.signals(), |vehicle| &vehicle.sensors)
    }
}
