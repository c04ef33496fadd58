//! The shoes of one track, drawn as instances of one mesh.

use super::Overlays;
use super::render::{Figure, List};
use crate::math::lerp;
use crate::runtime::Frame;
use crate::visual::{Colour, Visual};

/// From slack to full scale.
const TENSION_COLOURS: [Colour; 4] =
    [[0.1, 0.25, 0.9], [0.1, 0.8, 0.5], [0.95, 0.85, 0.1], [0.95, 0.15, 0.1]];

pub struct Shoes {
    pub figure: Figure,
    chain: usize,
    first_body: usize,
}

/// The tension that shows as red: the next of 1, 2, 5, 10 … above the greatest, so that it seldom changes, N.
pub fn full_scale(frame: &Frame) -> f64 {
    let greatest = frame.tensions.iter().flatten().fold(1.0_f64, |greatest, &tension| greatest.max(tension));
    let decade = 10.0_f64.powf(greatest.log10().floor());
    [2.0, 5.0].into_iter().find(|step| step * decade >= greatest).unwrap_or(10.0) * decade
}

impl Shoes {
    pub fn new(figure: Figure, chain: usize, visual: &Visual) -> Self {
        Self { figure, chain, first_body: visual.body.index() }
    }

    pub fn show(&self, frame: &Frame, blend: f64, overlays: Overlays, list: &mut List) {
        let (full_scale, mut figure) = (overlays.tension.then(|| full_scale(frame)), self.figure.clone());
        for (index, tension) in frame.tensions[self.chain].iter().enumerate() {
            let (position, orientation) = frame.body_pose(self.first_body + index, blend);
            figure.colour = full_scale.map_or(figure.colour, |full_scale| heat(tension / full_scale));
            list.put(&figure, &position, &orientation);
        }
    }
}

fn heat(fraction: f64) -> Colour {
    let place = fraction.clamp(0.0, 0.999) * (TENSION_COLOURS.len() - 1) as f64;
    let [from, to] = [0, 1].map(|next| TENSION_COLOURS[place as usize + next]);
    [0, 1, 2].map(|channel| lerp(from[channel], to[channel], place.fract()))
}
