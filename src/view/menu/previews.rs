//! What the garage shows of a vehicle, a terrain or a scenario. The file is loaded in the background, and its picture is
//! rendered from it, so a user's files get the same as the built-ins.

use std::collections::BTreeMap;
use std::time::Duration;

use kiss3d::egui::TextureId;

use crate::files::{Kind, Location};
use crate::runtime::Frame;
use crate::sim::{DEFAULT_RATE_HZ, Error, Scenario, Simulation};
use crate::user::Units;
use crate::vehicle::Figures;
use crate::view::ui::Lookup;
use crate::view::ui::units::Unit;
use crate::view::{Canvas, SceneRenderer};
use crate::visual::CameraMode;

pub const PICTURE_SIZE: [u32; 2] = [640, 320];
/// The time that a picture may spend on building ground tiles.
const TILE_BUDGET: Duration = Duration::from_millis(120);
/// The camera for a terrain, as `Camera::set_viewpoint` takes it.
const TERRAIN_VIEWPOINT: [f64; 3] = [15.0, 24.0, 70.0];

/// The key figures of a file.
enum Facts {
    Vehicle {
        figures: Box<Figures>,
        top_speed: f64,
    },
    /// Lengths are in m. The size is `None` for ground with no edge.
    Terrain {
        size: Option<[f64; 2]>,
        lap_length: Option<f64>,
    },
    Scenario(Vec<(&'static str, String)>),
}

pub struct Preview {
    pub description: String,
    facts: Facts,
    pub picture: Option<TextureId>,
}

impl Preview {
    /// Each key figure's name and value.
    pub fn figures(&self, units: Units) -> Vec<(&'static str, String)> {
        let distance = Unit::distance(units);
        match &self.facts {
            Facts::Vehicle { figures, top_speed } => vec![
                ("Mass", Unit::of("kg", units).show(figures.mass, 3)),
                (
                    "Power",
                    format!(
                        "{}, {}",
                        Unit::of("W", units).show(figures.peak_power, 3),
                        Unit::of("N·m", units).show(figures.peak_torque, 3)
                    ),
                ),
                ("Top speed", format!("up to {}", Unit::of("m/s", units).show(*top_speed, 2))),
                ("Gears", figures.gear_speeds.len().to_string()),
                (
                    "Size",
                    format!("{} by {}", distance.number(figures.length, 2), distance.show(figures.width, 2)),
                ),
            ],
            Facts::Terrain { size, lap_length } => {
                let size = size.map_or("no edge".into(), |[x, y]| {
                    format!("{} by {}", distance.number(x, 2), distance.show(y, 2))
                });
                let lap = lap_length.map(|length| ("Timed lap", Unit::like("km", units).show(length, 3)));
                [("Size", size)].into_iter().chain(lap).collect()
            }
            Facts::Scenario(facts) => facts.clone(),
        }
    }
}

fn load(kind: Kind, name: &str) -> Result<(Preview, Frame), Error> {
    let mut scenario = match kind {
        Kind::Scenario => Scenario::open(name),
        Kind::Terrain => Scenario::new(name),
        _ => Scenario::new("flat"),
    }?;
    if kind != Kind::Scenario {
        // On a terrain a car marks the start, and gives the scale.
        scenario.set_vehicle(if kind == Kind::Vehicle { name } else { "sedan" })?;
    }
    let frame = Frame::new(
        &Simulation::unsettled(&scenario, DEFAULT_RATE_HZ)?,
        Default::default(),
        Default::default(),
    );
    let (description, facts) = match (kind, &scenario.vehicle) {
        (Kind::Vehicle, Some(spec)) => (
            spec.description.clone(),
            Facts::Vehicle { figures: spec.figures().into(), top_speed: spec.top_speed_bound() },
        ),
        (Kind::Terrain, _) => {
            let size = scenario.terrain.bounds.map(|bounds| bounds.size().xy().into());
            (
                scenario.terrain.description.clone(),
                Facts::Terrain { size, lap_length: frame.scene.lap_length },
            )
        }
        _ => {
            let stem = |file: &Option<Location>| file.as_ref().map_or("none".into(), Location::stem);
            let mut facts =
                vec![("Vehicle", stem(&scenario.vehicle_file)), ("Terrain", stem(&scenario.terrain_file))];
            facts
                .extend(scenario.script.as_ref().map(|_| ("Driver", "a script, until you take over".into())));
            (scenario.description.clone(), Facts::Scenario(facts))
        }
    };
    Ok((Preview { description, facts, picture: None }, frame))
}

/// The previews that have been asked for since the menu opened.
#[derive(Default)]
pub struct Previews {
    loading: Lookup<(Preview, Frame)>,
    ready: BTreeMap<String, Result<Preview, String>>,
    /// The scenes that have yet to be rendered, each with the key of its preview.
    unrendered: Vec<(String, Kind, Frame)>,
}

impl Previews {
    /// The preview of a file, or the error that loading it gives. `None` until that is known.
    pub fn get(&mut self, kind: Kind, name: &str) -> Option<&Result<Preview, String>> {
        let (key, name) = (format!("{} {name}", kind.noun()), name.to_owned());
        if !self.ready.contains_key(&key) {
            self.loading.get(&key, move |_| load(kind, &name).map_err(|error| error.to_string()))?;
            let preview = self.loading.remove(&key)?.map(|(preview, frame)| {
                self.unrendered.push((key.clone(), kind, frame));
                preview
            });
            self.ready.insert(key.clone(), preview);
        }
        self.ready.get(&key)
    }

    /// Renders the pictures of the previews that have just loaded.
    pub fn render(&mut self, canvas: &mut Canvas) {
        for (key, kind, frame) in self.unrendered.drain(..) {
            let mut scene = SceneRenderer::new(&frame, None, CameraMode::Orbit, TILE_BUDGET);
            let distance = scene.camera.default_distance();
            scene.camera.set_viewpoint(match kind {
                Kind::Vehicle => [140.0, 12.0, 0.62 * distance],
                Kind::Terrain => TERRAIN_VIEWPOINT,
                _ => [25.0, 16.0, 1.3 * distance],
            });
            scene.camera.update(&frame, 1.0, f64::INFINITY);
            let list = scene.build_draw_list(&frame, 1.0);
            if let Some(Ok(preview)) = self.ready.get_mut(&key) {
                preview.picture =
                    Some(canvas.render_picture(PICTURE_SIZE, &scene.camera.view_params(), &list));
            }
        }
    }

    /// Forgets every preview, since the files may change before the menu opens again.
    pub fn clear(&mut self, canvas: &mut Canvas) {
        std::mem::take(self)
            .ready
            .into_values()
            .filter_map(|preview| preview.ok()?.picture)
            .for_each(|picture| canvas.forget_picture(picture));
    }
}
