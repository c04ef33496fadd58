//! One track: the closed chain of shoes, and the sprocket and wheels inside it.

use super::guide::Shoes;
use super::layout::Layout;
use super::mounts;
use super::shoe_contacts::ShoeContacts;
use super::spec::TracksSpec;
use super::sprocket::Sprocket;
use super::wheel::{Axle, Wheel};
use crate::math::{Mat3, Pose, Vec2, Vec3};
use crate::physics::collision::Response;
use crate::physics::dynamics::{Body, Chain, LinkLoad, Spring};
use crate::physics::geometry::{Aabb, Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World, save_state};
use crate::signals::SignalList;
use crate::vehicle::chassis::Chassis;
use crate::visual::{Appearance, Colour, Visual};

/// A hinge's ratio of damping to stiffness, s.
const LINK_RELAXATION: f64 = 2e-4;
/// The natural frequency of a shoe twisting about x on one hinge's bushings, rad/s. It must stay low compared
/// with the step rate, since the chain's direct solve leaves the coupling of twist and yaw to the iterations.
const TWIST_FREQUENCY: f64 = 500.0;
/// The natural frequency of a shoe yawing about z on one hinge's bushings, rad/s.
const BEND_FREQUENCY: f64 = 2500.0;
/// The lower bound on the denominator of the slip ratio, which keeps it finite at rest, m/s.
const MIN_SLIP_SPEED: f64 = 0.1;
const STEEL: Colour = [0.46, 0.43, 0.40];

/// One side's shoes, sprocket and wheels, and the contacts among them and with the ground.
#[derive(Clone)]
pub struct Track {
    /// "left" or "right": the prefix of this track's body and signal names.
    name: &'static str,
    spec: TracksSpec,
    hull: Id<Body>,
    chain: Id<Chain>,
    shoes: Shoes,
    contacts: ShoeContacts,
    pub sprocket: Sprocket,
    /// The road wheels from front to back, the idler, then the rollers.
    wheels: Vec<Wheel>,
    /// The centre of the track's ground contact at the design height, in the hull's frame.
    contact_centre: Vec3,
}

save_state!(Track { contacts, sprocket, wheels; skip: name, spec, hull, chain, shoes, contact_centre });

impl Track {
    /// Adds one track to the world. `side` is 0 for the left and 1 for the right. `ground_loads` gives the
    /// static ground reaction under each road wheel, N.
    pub fn build(
        spec: &TracksSpec,
        side: usize,
        ground_loads: &[f64],
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        debug_assert_eq!(ground_loads.len(), spec.road_wheels.positions.len(), "one load per road wheel");
        let (name, hull) = (["left", "right"][side], chassis.body);
        let on_hull =
            |at: Vec2| Vec3::new(at.x, [0.5, -0.5][side] * spec.tread, at.y) - chassis.centre_of_mass;
        let layout = Layout::new(spec, spec.shoes[side]).expect("a validated track fits");
        let tension = spec.idler.preload / layout.idler_pull.x.abs();

        let mut wheels = Vec::new();
        let road_wheels = &spec.road_wheels;
        for (index, ((&x, pull), load)) in
            road_wheels.positions.iter().zip(&layout.road_wheel_pulls).zip(ground_loads).enumerate()
        {
            let (name, centre) = (format!("{name}_wheel{index}"), on_hull(Vec2::new(x, spec.wheel_height())));
            let axle =
                mounts::road_wheel_arm(&name, spec, hull, centre, pull * tension + Vec2::y() * *load, world);
            wheels.push(Wheel::build(
                &name,
                spec,
                axle,
                road_wheels.radius,
                road_wheels.inertia,
                world,
                visuals,
            ));
        }
        let idler = format!("{name}_idler");
        let axle = mounts::tensioner(
            &idler,
            spec,
            hull,
            on_hull(layout.idler),
            -layout.idler_pull.x.signum(),
            world,
        );
        wheels.push(Wheel::build(&idler, spec, axle, spec.idler.radius, spec.idler.inertia, world, visuals));
        for (index, (centre, rollers)) in spec.rollers().enumerate() {
            let axle = Axle { carrier: hull, offset: on_hull(centre) };
            wheels.push(Wheel::build(
                &format!("{name}_roller{index}"),
                spec,
                axle,
                rollers.radius,
                rollers.inertia,
                world,
                visuals,
            ));
        }
        let centre = on_hull(spec.sprocket.position.into());
        let sprocket =
            Sprocket::build(&format!("{name}_sprocket"), spec, hull, centre, layout.pins[0], world, visuals);

        let pins: Vec<Vec3> = layout.pins.iter().map(|&pin| on_hull(pin)).collect();
        // One box stands for the track in the broad phase. It has room for wheel droop and for track sag.
        let bounds =
            Aabb::from_points(&pins).grown(spec.shoe.width / 2.0 + Vec2::from(road_wheels.arm).norm());
        let envelope = Fixture::new(Shape::Convex(Convex::cuboid(bounds.size())), Pose::at(bounds.centre()));
        let sensor = world.attach(hull, Fixture { response: Response::Sensor, ..envelope });
        let contacts = ShoeContacts::new(&spec.shoe, pins.len(), sensor);
        let chain = add_shoes(name, spec, &pins, &contacts.shape, *world[hull].pose(), world);
        world.register_chain_shape(sensor, chain, contacts.shape.clone());
        let (body, shape) = (Id::new(world[chain].bodies.start), Shape::Convex(contacts.shape.clone()));
        visuals.push(Visual {
            body,
            offset: Pose::IDENTITY,
            shape,
            colour: STEEL,
            finish: Appearance::Chain(chain),
        });

        let contact_centre = on_hull(Vec2::x() * spec.mean_road_wheel_x());
        Self {
            name,
            spec: spec.clone(),
            hull,
            chain,
            shoes: Shoes::default(),
            contacts,
            sprocket,
            wheels,
            contact_centre,
        }
    }

    /// Adds this step's contacts of the shoes with the sprocket, the wheels and the surroundings.
    #[inline(always)]
    pub fn before_solve(&mut self, world: &mut World) {
        self.shoes.update(world[self.chain].bodies.clone(), world);
        self.sprocket.before_solve(&self.spec, &self.shoes, world);
        for (index, wheel) in self.wheels.iter_mut().enumerate() {
            let ground_resistance = if index < self.spec.road_wheels.positions.len() {
                self.contacts.rolling_resistance
            } else {
                0.0
            };
            wheel.before_solve(&self.spec, &self.shoes, ground_resistance, world);
        }
        self.contacts.before_solve(&self.shoes.all, world);
    }

    pub fn after_solve(&mut self, world: &World) {
        self.sprocket.after_solve(world);
        self.wheels.iter_mut().for_each(|wheel| wheel.after_solve(world));
        self.contacts.after_solve(world);
    }

    /// The velocity of the surface under this track, m/s.
    pub fn surface_velocity(&self) -> Vec3 {
        self.contacts.support.velocity
    }

    /// This track's output signals. `rolling_radius` is track speed divided by sprocket speed, m.
    pub fn signals(&self, rolling_radius: f64) -> SignalList<Self> {
        let list = SignalList::<Self>::new("Tracks")
            .output(
                "sprocket_speed",
                "rad/s",
                "Sprocket speed relative to the hull, positive forwards.",
                |track, world| track.sprocket.speed(world),
            )
            .output("sprocket_torque", "N·m", "Torque that the sprocket puts into the track.", |track, _| {
                track.sprocket.torque
            })
            .output("tension", "N", "Mean tension over the track's links.", |track, world| {
                let links = &world[track.chain].links;
                links.iter().map(LinkLoad::tension).sum::<f64>() / links.len() as f64
            })
            .output("max_tension", "N", "Greatest tension in any link.", |track, world| {
                world[track.chain].links.iter().map(LinkLoad::tension).fold(0.0, f64::max)
            })
            .output(
                "slip",
                "",
                "Track speed less the speed over the surface under it, divided by the greater of the two.",
                move |track, world| {
                    let (hull, track_speed) =
                        (&world[track.hull], track.sprocket.speed(world) * rolling_radius);
                    let over_ground = hull.velocity_at(&hull.pose().point(&track.contact_centre))
                        - track.surface_velocity();
                    let ground_speed = over_ground.dot(&hull.pose().axis(0));
                    (track_speed - ground_speed)
                        / track_speed.abs().max(ground_speed.abs()).max(MIN_SLIP_SPEED)
                },
            )
            .output("link_opening", "m", "Widest gap between the two halves of any hinge.", |track, world| {
                world[track.chain].hinge_gaps(world.bodies()).fold(0.0, f64::max)
            })
            .output(
                "misalignment",
                "m",
                "Greatest sideways distance of a guided shoe from its wheel's plane.",
                |track, _| track.wheels.iter().map(|wheel| wheel.misalignment).fold(0.0, f64::max),
            );
        let design_height = self.contact_centre.z + self.spec.wheel_height();
        let road_wheel = |index: usize| {
            SignalList::<Self>::new("Tracks")
                .output(
                    "travel",
                    "m",
                    "Road wheel's travel from its design height, positive in bump.",
                    move |track, world| {
                        world[track.hull].pose().local_point(&track.wheels[index].centre(world)).z
                            - design_height
                    },
                )
                .output("load", "N", "Road wheel's load on the track.", move |track, _| {
                    track.wheels[index].load
                })
                .prefixed(&format!("wheel{index}_"), "wheelN_")
        };
        let road_wheels = (0..self.spec.road_wheels.positions.len()).map(road_wheel);
        road_wheels.fold(list, SignalList::append).prefixed(&format!("{}_", self.name), "SIDE_")
    }
}

/// Adds a shoe body between each pin and the next, and the chain that hinges them. `pins` are in the hull's
/// frame.
fn add_shoes(
    side: &str,
    spec: &TracksSpec,
    pins: &[Vec3],
    shape: &Convex,
    hull: Pose,
    world: &mut World,
) -> Id<Chain> {
    let (shoe, first) = (&spec.shoe, world.bodies().len());
    let inertia = MassProperties::of(shape, shoe.mass).inertia;
    for (index, (back, front)) in pins.iter().zip(pins.iter().cycle().skip(1)).enumerate() {
        let x = (front - back).normalize();
        let pose = Pose {
            position: (back + front) / 2.0,
            rotation: Mat3::from_columns(&[x, Vec3::y(), x.cross(&Vec3::y())]),
        };
        world.add(Body::dynamic(&format!("{side}_shoe{index}"), &hull.compose(&pose), shoe.mass, inertia));
    }
    let spring = |stiffness: f64| Spring { stiffness, damping: stiffness * LINK_RELAXATION };
    world.add(Chain {
        bodies: first..first + pins.len(),
        pitch: shoe.pitch,
        stretch: spring(shoe.link_stiffness),
        twist: spring(inertia.x * TWIST_FREQUENCY * TWIST_FREQUENCY),
        bend: spring(inertia.z * BEND_FREQUENCY * BEND_FREQUENCY),
        friction: shoe.hinge_friction,
        links: vec![LinkLoad::default(); pins.len()],
    })
}
