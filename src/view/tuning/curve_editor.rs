//! A curve of the vehicle as a plot whose points can be dragged, over its stock shape.

use egui_plot::{Line, LineStyle, PlotPoint, Points};
use kiss3d::egui::Ui;

use super::link::TunerLink;
use super::number_row::{tidy, unit_of};
use crate::runtime::tuner::Parameter;
use crate::user::Units;
use crate::view::ui::{ACCENT, DIM, TEXT, titled_plot};

/// A drag takes the nearest point if it starts within this distance of it.
const GRAB_DISTANCE: f32 = 22.0;

#[derive(Default)]
pub struct CurveEditor {
    /// The point that is being dragged, and the plot's bounds, which hold still meanwhile.
    dragged: Option<(usize, egui_plot::PlotBounds)>,
}

impl CurveEditor {
    /// Shows the curve whose `parameters` are the x and the y of each point in turn, and marks the point `chosen`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        parameters: &[Parameter],
        chosen: usize,
        units: Units,
        link: &mut TunerLink,
    ) {
        let (pairs, _) = parameters.as_chunks::<2>();
        let axes = pairs[0].each_ref().map(|parameter| unit_of(parameter, units));
        let curve = |value: &dyn Fn(&Parameter) -> Option<f64>| -> Vec<[f64; 2]> {
            pairs
                .iter()
                .filter_map(|[x, y]| Some([value(x)? * axes[0].scale, value(y)? * axes[1].scale]))
                .collect()
        };
        let (points, stock) =
            (curve(&|parameter| Some(link.value(&parameter.number))), curve(&|parameter| parameter.stock));
        let name = |axis: usize| if axes[axis].symbol.is_empty() { "factor" } else { axes[axis].symbol };
        let plot = titled_plot(ui, &format!("{} against {}: drag a point", name(1), name(0)))
            .include_y(0.0)
            .set_margin_fraction([0.05, 0.15].into());
        let shown = plot.show_crosshair(false).show_x(false).show_y(false).show(ui, |plot| {
            match self.dragged {
                Some((_, bounds)) => plot.set_plot_bounds(bounds),
                None => plot.set_auto_bounds(true),
            }
            plot.line(Line::new("", stock).color(DIM).style(LineStyle::dashed_dense()));
            plot.line(Line::new("", points.clone()).color(TEXT));
            plot.points(Points::new("", points.clone()).radius(4.0).color(TEXT));
            let marked = self.dragged.map_or(chosen, |dragged| dragged.0);
            plot.points(
                Points::new("", points.get(marked).copied().into_iter().collect::<Vec<_>>())
                    .radius(5.5)
                    .color(ACCENT),
            );
        });

        let (response, transform) = (shown.response, shown.transform);
        if let Some(origin) =
            ui.input(|input| input.pointer.press_origin()).filter(|_| response.drag_started())
        {
            let distance = |index: &usize| {
                transform.position_from_point(&PlotPoint::from(points[*index])).distance(origin)
            };
            let nearest = (0..points.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            self.dragged = nearest
                .filter(|index| distance(index) < GRAB_DISTANCE)
                .map(|index| (index, *transform.bounds()));
        }
        self.dragged.take_if(|(index, _)| !response.dragged() || *index >= points.len());
        if let Some(((index, _), pointer)) = self.dragged.zip(response.interact_pointer_pos()) {
            let to = transform.value_from_position(transform.frame().clamp(pointer));
            // A point stays between its neighbours, and the ends keep their x, which a file often fixes.
            let x = match (index.checked_sub(1), points.get(index + 1)) {
                (Some(before), Some(after)) => {
                    let margin = 0.05 * (after[0] - points[before][0]);
                    tidy(to.x.max(points[before][0] + margin).min(after[0] - margin), axes[0], 4)
                }
                _ => link.value(&pairs[index][0].number),
            };
            link.set(&[(&pairs[index][0].number, x), (&pairs[index][1].number, tidy(to.y, axes[1], 3))]);
        }
    }
}
