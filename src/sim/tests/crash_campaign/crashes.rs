//! The crashes of the campaign, each drawn from a seed.

use std::f64::consts::{PI, TAU};

use crate::physics::GRAVITY;

/// The acceleration with which a vehicle is towed up to its crash speed, m/s².
pub const TOW_ACCELERATION: f64 = 0.6 * GRAVITY;

/// The density of a loose rock, kg/m³.
const ROCK_DENSITY: f64 = 2500.0;

/// A built-in tracked vehicle, in SI units.
#[derive(Clone, Copy)]
pub struct Tank {
    pub name: &'static str,
    top_speed: f64,
    half_width: f64,
    /// The size of its obstacles, relative to those of the `m113`.
    pub scale: f64,
}

const TANKS: [Tank; 3] = [
    Tank { name: "m113", top_speed: 18.0, half_width: 1.27, scale: 1.0 },
    Tank { name: "mbt", top_speed: 19.0, half_width: 1.75, scale: 1.3 },
    // Its motors reach 0.4 m/s. This is the speed of a fall from a table.
    Tank { name: "tracked-robot", top_speed: 4.0, half_width: 0.37, scale: 0.22 },
];

pub const KINDS: [&str; 9] = ["pole", "rocks", "wall", "cliff", "hills", "kerb", "car", "tank", "shell"];

/// One run. The main vehicle is towed to `tow_velocity`, and then drives on by itself for `seconds`.
pub struct Crash {
    pub kind: &'static str,
    pub tank: Tank,
    /// The main vehicle, which in a car crash is the car.
    pub vehicle: &'static str,
    /// Overrides in the syntax of `--set`.
    pub settings: Vec<String>,
    pub tow_velocity: [f64; 2],
    pub seconds: f64,
}

impl Crash {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let kind = KINDS[(seed % KINDS.len() as u64) as usize];
        let meets_a_vehicle = ["car", "tank", "shell"].contains(&kind);
        let tank = TANKS[[0, 1, 0, 1, 2][random.usize(..if meets_a_vehicle { 4 } else { 5 })]];
        let (is_unbreakable, other_tank) = (random.bool(), TANKS[random.usize(..2)]);
        let car = ["sedan", "sports", "hmmwv", "truck-8x8"][random.usize(..4)];
        let mut between = |low: f64, high: f64| low + (high - low) * random.f64();
        let (scale, speed) = (tank.scale, tank.top_speed * between(0.02, 1.2).sqrt().min(1.0));
        let run_up = |speed: f64| speed * speed / (2.0 * TOW_ACCELERATION) + 8.0 * scale;
        let mut crash = Self {
            kind,
            tank,
            vehicle: tank.name,
            settings: Vec::new(),
            tow_velocity: [speed, 0.0],
            seconds: 5.0,
        };
        let ahead = run_up(speed);
        let obstacle = |shape: String, position: [f64; 3], rotation: [f64; 3]| {
            format!("{shape}, position = {position:?}, rotation = {rotation:?}")
        };
        let obstacles = |tables: &[String]| format!("terrain.obstacle=[{{ {} }}]", tables.join(" }, { "));
        let block = |size: [f64; 3]| format!("box.size = {size:?}");
        let parked = |name: &str, position: [f64; 2], heading: f64| {
            format!(
                "other_vehicle=[{{ name = 'other', vehicle = '{name}', position = {position:?}, heading = {heading} }}]"
            )
        };
        match kind {
            "pole" => {
                let (radius, length) = (between(0.04, 0.5) * scale, between(0.3, 2.0) * scale);
                let side = between(0.6, 1.0) * (tank.half_width + radius) * between(-1.0, 1.0).signum();
                let shape = format!("cylinder = {{ radius = {radius}, length = {length} }}");
                crash.settings.push(obstacles(&[obstacle(shape, [ahead, side, length / 2.0], [0.0; 3])]));
            }
            "rocks" => {
                let mut rock = |index: u32, height: f64| {
                    let size = [(); 3].map(|()| between(0.2, 1.1) * scale);
                    let position = [
                        ahead + f64::from(index) * 1.7 * scale,
                        between(-1.3, 1.3) * tank.half_width,
                        height * scale,
                    ];
                    let mass = ROCK_DENSITY * size.iter().product::<f64>();
                    let table = obstacle(block(size), position, [(); 3].map(|()| between(0.0, PI)));
                    if height > 0.0 { format!("{table}, mass = {mass}") } else { table }
                };
                crash.settings.push(obstacles(&[0, 2, 4, 6, 8].map(|index| rock(index, 0.0))));
                let loose = [1, 3, 5].map(|index| rock(index, 1.0));
                crash.settings.push(format!("body=[{{ {} }}]", loose.join(" }, { ")));
            }
            "wall" => {
                let (angle, height) =
                    (between(0.1, PI / 2.0) * between(-1.0, 1.0).signum(), between(0.3, 3.0) * scale);
                let middle = ahead + (tank.half_width + 2.0 * scale) / angle.sin().abs();
                let wall = obstacle(
                    block([200.0 * scale, 2.0 * scale, height]),
                    [middle, 0.0, height / 2.0],
                    [0.0, 0.0, angle],
                );
                crash.settings.push(obstacles(&[wall]));
            }
            "cliff" => {
                let (angle, height) = (between(-1.2, 1.2), between(0.5, 15.0) * scale);
                let to_edge = ahead * angle.cos() + 4.0 * scale;
                let position =
                    [(to_edge - 100.0) * angle.cos(), (to_edge - 100.0) * angle.sin(), height / 2.0];
                crash.settings.push(obstacles(&[obstacle(
                    block([200.0, 400.0, height]),
                    position,
                    [0.0, 0.0, angle],
                )]));
                crash.seconds = 9.0;
            }
            "hills" => {
                let (hills, size) = (
                    between(0.0, 1e6) as u32,
                    [400.0, 400.0, between(30.0, 80.0)].map(|length| length * scale),
                );
                let hills =
                    format!("seed = {hills}, wavelength = {}, roughness = 0.55, points = 257", 120.0 * scale);
                crash.settings.push(format!("terrain.ground={{ hills = {{ {hills} }}, size = {size:?} }}"));
                let spawn = [(); 2].map(|()| between(-40.0, 40.0) * scale);
                crash.settings.push(format!(
                    "terrain.spawn={{ position = {spawn:?}, heading = {} }}",
                    between(0.0, TAU)
                ));
                (crash.tow_velocity, crash.seconds) = ([0.0; 2], 12.0);
            }
            "kerb" => {
                let (direction, height) = (between(0.3, PI / 2.0), between(0.08, 0.45) * scale);
                crash.tow_velocity = [speed * direction.cos(), speed * direction.sin()];
                let position = [0.0, (ahead - 8.0 * scale) * direction.sin() + 5.0 * scale, height / 2.0];
                crash.settings.push(obstacles(&[obstacle(
                    block([400.0, 2.0 * scale, height]),
                    position,
                    [0.0; 3],
                )]));
                crash.settings.push("terrain.material=[{ name = 'ice' }]".into());
            }
            "car" => {
                let speed = between(5.0, if ["sedan", "sports"].contains(&car) { 65.0 } else { 28.0 });
                (crash.vehicle, crash.tow_velocity, crash.seconds) = (car, [speed, 0.0], 3.5);
                crash.settings.push(parked(
                    tank.name,
                    [run_up(speed) + 4.0, between(-3.0, 3.0)],
                    between(0.0, TAU),
                ));
            }
            "tank" => {
                crash.settings.push(parked(
                    other_tank.name,
                    [ahead + 4.0, between(-4.0, 4.0)],
                    between(0.0, TAU),
                ));
            }
            _ => {
                (crash.vehicle, crash.tow_velocity, crash.seconds) = ("mbt", [0.0; 2], 3.0);
                crash.settings.push(parked(
                    tank.name,
                    [between(25.0, 45.0), between(-2.5, 2.5)],
                    between(0.0, TAU),
                ));
            }
        }
        if is_unbreakable && crash.vehicle == tank.name {
            crash.settings.push("vehicle.tracks.unbreakable=true".into());
        }
        crash
    }
}
