//! OutGauge and OutSim over UDP, for dashboards and motion platforms. The layouts are those of
//! InSim.txt in Live for Speed.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use crate::math::Vec3;
use crate::math::rotation::{EulerOrder, to_euler};
use crate::sim::{BodyState, Simulation};
use crate::vehicle::{Dashboard, DriverInput};

const INTERVAL: Duration = Duration::from_millis(10);
/// The OutGauge flag that asks a dashboard for metric units.
const PREFERS_KILOMETRES: u16 = 1 << 14;
/// The handbrake's bit in OutGauge's masks of available and lit lamps.
const HANDBRAKE_LAMP: u32 = 1 << 2;
/// The scale of OutSim's fixed-point positions.
const UNITS_PER_METRE: f64 = 65536.0;
/// A larger acceleration comes from a reset or a crash, and is sent as zero to protect motion platforms,
/// m/s².
const MAX_ACCELERATION: f64 = 100.0;

/// The vehicle state from which packets are built.
#[derive(Clone, Copy)]
struct VehicleSample {
    time: f64,
    chassis: BodyState,
    dashboard: Dashboard,
    input: DriverInput,
}

/// The destination of one packet stream.
#[derive(Clone, Copy)]
pub struct UdpTarget {
    pub address: SocketAddr,
    /// The optional last field of a packet. Some programs accept only packets that have it.
    pub id: Option<i32>,
}

/// The physics thread's handle to the sender thread, which sends the latest state every `INTERVAL`.
pub struct Broadcast(triple_buffer::Input<Option<VehicleSample>>);

impl Broadcast {
    pub fn start(outgauge: Option<UdpTarget>, outsim: Option<UdpTarget>) -> io::Result<Self> {
        let open = |to: UdpTarget| {
            let socket = if to.address.is_ipv4() {
                UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
            } else {
                UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))
            };
            socket.map(|socket| (socket, to))
        };
        let sockets = [outgauge.map(open).transpose()?, outsim.map(open).transpose()?];
        let (input, mut latest) = triple_buffer::triple_buffer(&None::<VehicleSample>);
        std::thread::spawn(move || {
            let mut last = None;
            loop {
                std::thread::sleep(INTERVAL);
                let Some(now) = *latest.read() else { continue };
                let before = last.replace(now).unwrap_or(now);
                for (socket, mut packet) in
                    sockets.iter().zip([outgauge_packet(&now), outsim_packet(&now, &before)])
                {
                    let Some((socket, to)) = socket else { continue };
                    packet.extend(to.id.into_iter().flat_map(i32::to_le_bytes));
                    // Send errors are ignored, since the receiving program may start and stop at any time.
                    socket.send_to(&packet, to.address).ok();
                }
            }
        });
        Ok(Self(input))
    }

    pub fn publish(&mut self, simulation: &Simulation, input: DriverInput) {
        let vehicle = simulation.chassis_state().zip(simulation.dashboard());
        self.0.write(vehicle.map(|(chassis, dashboard)| VehicleSample {
            time: simulation.time(),
            chassis,
            dashboard,
            input,
        }));
    }
}

/// Encodes values as little-endian `f32`.
fn floats(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect()
}

fn milliseconds(sample: &VehicleSample) -> [u8; 4] {
    ((sample.time * 1e3).round() as u64 as u32).to_le_bytes()
}

/// Builds an OutGauge packet, without the optional id.
fn outgauge_packet(now @ VehicleSample { dashboard, input, .. }: &VehicleSample) -> Vec<u8> {
    // Turbo, coolant, fuel, oil pressure and oil temperature are not simulated.
    let gauges = floats(&[dashboard.speed.abs(), dashboard.engine_rpm, 0.0, 0.0, 1.0, 0.0, 0.0]);
    let lamps = [HANDBRAKE_LAMP, if input.handbrake > 0.0 { HANDBRAKE_LAMP } else { 0 }]
        .map(u32::to_le_bytes)
        .concat();
    let (gear, pedals) =
        ([(dashboard.gear + 1) as u8, 0], floats(&[input.throttle, input.brake, input.clutch]));
    [
        &milliseconds(now)[..],
        b"GRO\0",
        &PREFERS_KILOMETRES.to_le_bytes(),
        &gear,
        &gauges,
        &lamps,
        &pedals,
        &[0; 32],
    ]
    .concat()
}

/// Builds an OutSim packet, without the optional id. Acceleration is the finite difference from `before`.
fn outsim_packet(now: &VehicleSample, before: &VehicleSample) -> Vec<u8> {
    // Convert to OutSim's axes: at a heading of 0, Y points forward and X to the right.
    let to_outsim_axes = |[x, y, z]: [f64; 3]| [-y, x, z];
    let BodyState { position, velocity, orientation, angular_velocity, .. } = now.chassis;
    let [roll, pitch, yaw] = to_euler(orientation, EulerOrder::Zyx).angles;
    let raw_acceleration =
        (Vec3::from(velocity) - Vec3::from(before.chassis.velocity)) / (now.time - before.time);
    let acceleration =
        if raw_acceleration.norm() < MAX_ACCELERATION { raw_acceleration } else { Vec3::zeros() };
    let motion = [
        to_outsim_axes(angular_velocity),
        [yaw, -pitch, roll],
        to_outsim_axes(acceleration.into()),
        to_outsim_axes(velocity),
    ];
    let fixed_position =
        to_outsim_axes(position).map(|metres| ((metres * UNITS_PER_METRE) as i32).to_le_bytes());
    [&milliseconds(now)[..], &floats(&motion.concat()), &fixed_position.concat()].concat()
}
