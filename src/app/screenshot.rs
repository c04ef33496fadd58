//! `grouser screenshot`: simulates up to a given time, and saves that frame as a PNG file.

use super::{Failure, ScreenshotArgs};
use crate::files::InputError;

/// Saves the screenshot, and returns the simulated time that it shows, s.
#[cfg(feature = "view")]
pub fn screenshot(args: &ScreenshotArgs) -> Result<f64, Failure> {
    use super::launch::{DEFAULT_VIEW_SCENARIO, Launch, open_replay};
    use super::{STOP, catch_interrupt, check_interrupt};
    use crate::files::{Outputs, Replaces};
    use crate::runtime::{Frame, Status, Summary};
    use crate::view::{Ghost, Overlays, ScreenshotOptions, Traces, is_screenshot};
    use crate::visual::CaptureOptions;

    /// Skid marks are collected for this long before the screenshot, s.
    const SKID_MARK_HISTORY: f64 = 15.0;
    /// The interval at which skid marks are sampled, s.
    const SKID_MARK_INTERVAL: f64 = 0.02;

    let output = args.output.display();
    if !args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err(
            InputError::new(format!("cannot write {output}: a screenshot's name must end in .png")).into()
        );
    }
    let mut launch = Launch::load(&args.scene, DEFAULT_VIEW_SCENARIO)?;
    let ghost = args.ghost.as_deref().map(open_replay).transpose()?;
    catch_interrupt()?;
    let mut file = Outputs::new(args.overwrite).claim(&args.output, Replaces::OwnKind(is_screenshot))?;
    let is_beyond_replay =
        matches!(&launch.origin, super::launch::Origin::Replay(replay, _) if args.at > replay.duration());
    let from = if is_beyond_replay { args.at } else { (args.at - SKID_MARK_HISTORY).max(0.0) };
    let mut session = launch.seekable_session(from, Some(args.at))?;
    let (mut frame, mut traces) =
        (Frame::new(&session.simulation, Status::default(), CaptureOptions::default()), Traces::default());
    let watch = |simulation: &crate::sim::Simulation| {
        if simulation.time() >= from.max(frame.time + SKID_MARK_INTERVAL) {
            frame.capture(simulation, Status::default(), CaptureOptions::default(), frame.captured_at);
            traces.update(&frame);
        }
    };
    launch.pool.install(|| session.run_with_observer(&STOP, watch))?;
    check_interrupt()?;
    let ghost = ghost.or(launch.original).map(Ghost::new).transpose()?;
    let input = session.simulation.last_input();
    let status = Status {
        input,
        driver: session.automatic_driver().unwrap_or_default(),
        playback: session.playback(),
        is_automatic: session.automatic_driver().is_some(),
        step_us: Summary::new(&session).step_us.mean,
        ..Status::default()
    };
    let overlays =
        Overlays { tension: args.tension, states: args.states, contacts: args.contacts, forces: args.forces };
    let shot = ScreenshotOptions {
        size: args.size,
        camera: args.camera,
        viewpoint: args.view,
        has_overlay: !args.no_overlay,
        overlays,
        ghost,
        traces,
    };
    let png = crate::view::render_png(&Frame::new(&session.simulation, status, overlays.capture()), shot);
    let png = png.map_err(|cause| Failure::Run(format!("cannot draw: {cause}")))?;
    file.write(png).map_err(Failure::from_write_error)?;
    Ok(session.simulation.time())
}

#[cfg(not(feature = "view"))]
pub fn screenshot(_: &ScreenshotArgs) -> Result<f64, Failure> {
    Err(InputError::new("this build lacks the `view` feature, so it cannot draw").into())
}
