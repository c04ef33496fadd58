//! The shoes of one track, drawn as instances of one mesh.

use super::Overlays;
use super::render::{DrawList, Drawable};
use crate::math::lerp;
use crate::runtime::Frame;
use crate::visual::{Colour, Visual};

/// The colour map of the tension overlay, from slack to full scale.
const TENSION_COLOURS: [Colour; 4] =
    [[0.1, 0.25, 0.9], [0.1, 0.8, 0.5], [0.95, 0.85, 0.1], [0.95, 0.15, 0.1]];

/// The drawable of one track. Its shoes are consecutive bodies, starting at `first_body`.
pub struct Shoes {
    pub drawable: Drawable,
    chain: usize,
    first_body: usize,
}

/// The tension that is drawn red, N. It is the largest tension rounded up to 2, 5 or 10 times a power of ten,
/// so that the scale seldom changes.
pub fn tension_scale(frame: &Frame) -> f64 {
    let max = frame.tensions.iter().flatten().fold(1.0_f64, |max, &tension| max.max(tension));
    let decade = 10.0_f64.powf(max.log10().floor());
    [2.0, 5.0].into_iter().find(|step| step * decade >= max).unwrap_or(10.0) * decade
}

impl Shoes {
    pub fn new(drawable: Drawable, chain: usize, visual: &Visual) -> Self {
        Self { drawable, chain, first_body: visual.body.index() }
    }

    pub fn draw(&self, frame: &Frame, blend: f64, overlays: Overlays, list: &mut DrawList) {
        let (full_scale, mut drawable) =
            (overlays.tension.then(|| tension_scale(frame)), self.drawable.clone());
        for (index, tension) in frame.tensions[self.chain].iter().enumerate() {
            let (position, orientation) = frame.body_pose(self.first_body + index, blend);
            drawable.colour =
                full_scale.map_or(drawable.colour, |full_scale| tension_colour(tension / full_scale));
            list.push(&drawable, &position, &orientation);
        }
    }
}

/// Interpolates `TENSION_COLOURS` at a fraction of full scale.
fn tension_colour(fraction: f64) -> Colour {
    let position = fraction.clamp(0.0, 0.999) * (TENSION_COLOURS.len() - 1) as f64;
    let [from, to] = [0, 1].map(|next| TENSION_COLOURS[position as usize + next]);
    [0, 1, 2].map(|channel| lerp(from[channel], to[channel], position.fract()))
}
