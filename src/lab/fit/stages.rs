//! Logs are fitted in stages. The first restarts the vehicle from the log every few seconds, so that a first guess that
//! spins or drifts still gives useful slopes, and runs at a low rate. The later ones weigh each channel by its
//! remaining error, drive each log in one piece if the vehicle now holds to it, and end at the full rate. The
//! last keeps only those of the logger's keys that the logs call for.

use nalgebra::DMatrix;

use super::least_squares::{Objective, Search};
use super::model::{Model, Outcome, Stage};
use super::uncertainty::eliminate;
use crate::sim::Error;

/// The default time between restarts, s.
const WINDOW: f64 = 4.0;
/// Logs are driven in one piece if that raises the cost by less than this factor, or leaves every channel's normalised
/// error below this. A vehicle that spins, or drifts far over a long log, does neither.
const MAX_COST_IN_ONE_PIECE: f64 = 3.0;
const MAX_ERROR_IN_ONE_PIECE: f64 = 0.2;
/// The rate of the early stages, Hz.
const COARSE_RATE_HZ: f64 = 250.0;
/// A stage ends once a step gains less than this much chi-squared. The last is well within the standard errors.
const MIN_GAINS: [f64; 3] = [2.0, 0.1, 0.1];
/// A logger's key is left as it was unless changing it gains this much chi-squared.
const MIN_LOGGER_GAIN: f64 = 9.0;

/// Runs the stages from `search`, whose outcome is that of the full rate with no restarts. Returns the search at its
/// end, with the last stage. `window` is the user's choice of the time between restarts.
pub fn search<'a>(
    model: &'a Model,
    mut search: Search<Outcome>,
    window: Option<f64>,
    progress: &(dyn Fn(String) + Sync),
) -> Result<(Search<Outcome>, Stage<'a>), Error> {
    let full_rate_hz = model.problem.rate_hz;
    let mut stage = Stage { model, rate_hz: full_rate_hz, window: None, weights: model.first_weights() };
    let minimise = |search: &mut Search<Outcome>, stage: &Stage, min_gain: f64, name: &str| {
        search.minimise(stage, min_gain, |search| {
            progress(format!(
                "iteration {}{name}: r.m.s. residual {:.3}",
                search.iterations,
                model.misfit(&search.outcome)
            ));
        });
    };
    if model.channels.is_empty() {
        minimise(&mut search, &stage, 0.0, "");
        return Ok((search, stage));
    }
    stage.rate_hz =
        COARSE_RATE_HZ.max(model.vehicle(&model.values_at(&search.point))?.min_rate_hz()).min(full_rate_hz);
    stage.window = Some(window.unwrap_or(WINDOW)).filter(|&window| window > 0.0);
    search.outcome = stage.simulate_at(&search.point)?;
    minimise(&mut search, &stage, MIN_GAINS[0], ", stage 1 of 3");

    stage.weights = model.weights_for(&search.outcome);
    if window.is_none() {
        let whole = Stage { window: None, weights: stage.weights.clone(), ..stage };
        let cost = |outcome: &Outcome| {
            stage.residuals(outcome).iter().map(|residual| residual * residual).sum::<f64>()
        };
        let limit = MAX_COST_IN_ONE_PIECE * cost(&search.outcome).max(1.0);
        if let Some(outcome) = whole
            .simulate(&search.point)
            .filter(|outcome| cost(outcome) < limit || model.worst_error(outcome) < MAX_ERROR_IN_ONE_PIECE)
        {
            (stage, search.outcome) = (whole, outcome);
        }
    }
    minimise(&mut search, &stage, MIN_GAINS[1], ", stage 2 of 3");

    if !model.logger_keys.is_empty() {
        stage.weights = model.weights_for(&search.outcome);
        let jacobian = search.linearise(&stage).1;
        prune_logger(model, &mut search, &jacobian);
    }
    stage.rate_hz = full_rate_hz;
    search.outcome = stage.simulate_at(&search.point)?;
    stage.weights = model.weights_for(&search.outcome);
    minimise(&mut search, &stage, MIN_GAINS[2], ", stage 3 of 3");
    stage.weights = model.weights_for(&search.outcome);
    Ok((search, stage))
}

/// Puts the logger's keys that the logs do not call for back to their starts, and holds them there. `jacobian` is that
/// at the search's point. The search's outcome is then out of date.
pub fn prune_logger(model: &Model, search: &mut Search<Outcome>, jacobian: &DMatrix<f64>) {
    let (unpruned, count) = (search.point.clone(), model.keys.len());
    let starts = model.start().into_iter().enumerate().skip(count).collect();
    search.held = eliminate(&mut search.point, jacobian, starts, MIN_LOGGER_GAIN);
    // The vehicle's keys have been adjusted too, perhaps to values that are not valid together.
    if model.vehicle(&model.values_at(&search.point)).is_err() {
        search.point[..count].copy_from_slice(&unpruned[..count]);
    }
}
