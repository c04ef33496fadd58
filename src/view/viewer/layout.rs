//! One pass of the interface: it shares the window out among the menu, the tuning panel and the driver's display.

use kiss3d::egui::{Rect, Ui, vec2};

use super::Viewer;
use crate::view::debug_draw;
use crate::view::hud::{self, Corners, help};
use crate::view::menu::{Command, MenuContext};
use crate::view::tuning::TuningPanel;
use crate::view::ui::{CARD, FormInput, GAP, cpu_time_of, cut_top};

/// The height that is kept for messages above the plots, so that those seldom move.
const MESSAGE_HEIGHT: f32 = 24.0;

impl Viewer {
    /// Lays the interface out with the events so far and `input`, and carries out what that asks for.
    pub(super) fn run_pass(&mut self, input: FormInput) {
        let (events, mut commands) = (std::mem::take(&mut self.input.events), Vec::new());
        let Self { canvas, drive, setup, menu, previews, notices, covered, .. } = self;
        // The frame is the one that the scene was last built from, so that the two agree.
        let (frame, units, stats) = (
            drive.frames.output_buffer(),
            setup.settings.units,
            self.shows_figures.then_some(self.pacing.stats),
        );
        let lay_out = |ui: &mut Ui| {
            let mut free = hud::whole_screen(ui);
            if menu.is_open() {
                notices.draw(ui.painter(), &mut free);
                let (settings, controls) = (&mut setup.settings, &mut setup.controls);
                let mut context = MenuContext {
                    input,
                    frame,
                    drive: &drive.info,
                    settings,
                    controls,
                    previews,
                    commands: Vec::new(),
                };
                menu.show(ui, free, &mut context);
                (commands, *covered) = (context.commands, [Rect::EVERYTHING; 3]);
                return;
            }
            debug_draw::draw(ui, frame, drive.scene.overlays, &drive.scene.camera);
            let panel = drive.panel.is_open().then(|| TuningPanel::place(&mut free));
            let beside = hud::draw_instruments(ui, &mut free, frame, units, &drive.scene.camera);
            let (timeline, message) = hud::draw_timeline(ui, &mut free, beside, frame, &setup.controls);
            commands.extend(message.map(Command::Send));
            if self.shows_help && panel.is_none() {
                draw_help(ui, &mut free, &help::entries(&setup.controls));
            } else {
                let corners = Corners { trial: drive.trial.as_ref(), overlays: drive.scene.overlays, stats };
                if panel.is_some() {
                    corners.draw_briefly(ui, &mut free, frame)
                } else {
                    corners.draw(ui, &mut free, frame)
                }
            }
            let top = free.top();
            notices.draw(ui.painter(), &mut free);
            if !self.shows_help {
                drive.prompts.draw(ui.painter(), &mut free);
            }
            let plots = panel.map(|rect| {
                let outcome = drive.panel.show(ui, rect, input, frame, units, &setup.controls);
                commands.extend(outcome.err().map(|cause| Command::Notify(Err(cause))));
                drive.panel.show_plots(
                    ui,
                    free.with_min_y(free.top().max(top + MESSAGE_HEIGHT)),
                    frame,
                    units,
                )
            });
            *covered = [Some(timeline), panel, plots].map(|rect| rect.unwrap_or(Rect::NOTHING));
        };
        let cost = cpu_time_of(|| canvas.run_interface(events, lay_out));
        self.pacing.add_interface_time(cost);
        commands.into_iter().for_each(|command| self.carry_out(command));
    }
}

/// Draws the list of controls at the top of `free`, and takes its space.
fn draw_help(ui: &Ui, free: &mut Rect, entries: &[(String, String)]) {
    let (size, _) = help::layout(entries.len(), free.width() - 2.0 * GAP);
    let card = Rect::from_center_size(free.center_top() + vec2(0.0, size.y / 2.0 + GAP), size);
    ui.painter().rect_filled(card.expand(GAP), GAP, CARD);
    help::draw(ui.painter(), card.with_max_x(card.right() + 1.0), entries);
    cut_top(free, size.y + 2.0 * GAP);
}
