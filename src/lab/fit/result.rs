//! The result of a fit, as `grouser fit` prints it.

use serde::Serialize;

use super::target::Target;
use crate::files::{Number, Override, units};
use crate::lab::compare::Comparison;
use crate::lab::measure::Figure;

/// A fit to a channel is poor if its normalised error exceeds this, and its r.m.s. error this many times its noise.
const POOR_FIT: f64 = 0.5;
const MAX_NOISE_RATIO: f64 = 3.0;

/// A varied key and its estimate. The numbers are in `unit`.
#[derive(Serialize)]
pub struct FittedKey {
    pub key: String,
    pub unit: String,
    /// The value before the fit.
    pub start: f64,
    pub bounds: [f64; 2],
    pub value: f64,
    pub standard_error: f64,
    /// Whether the data constrain the key, or hold it against a bound.
    pub determined: bool,
    /// Whether the estimate lies on one of its bounds.
    pub at_bound: bool,
}

/// A target figure's value before and after the fit, in SI units.
#[derive(Serialize)]
pub struct TargetResult {
    figure: &'static str,
    unit: &'static str,
    target: f64,
    before: f64,
    after: f64,
    #[serde(skip)]
    definition: &'static Figure,
}

/// A fitted channel's estimated noise, and its root-mean-square error before and after the fit.
#[derive(Serialize)]
pub struct ChannelResult {
    pub log: String,
    pub channel: String,
    pub noise: f64,
    pub before: f64,
    pub after: f64,
    /// `after` over the channel's standard deviation, or `None` if the channel is constant.
    pub normalised: Option<f64>,
}

#[derive(Serialize)]
pub struct Fit<'a> {
    pub keys: Vec<FittedKey>,
    /// The keys of the `[logger]` table that were estimated too.
    pub logger: Vec<FittedKey>,
    pub targets: Vec<TargetResult>,
    pub channels: Vec<ChannelResult>,
    /// The root-mean-square residual, in standard deviations.
    pub misfit: f64,
    pub iterations: usize,
    /// The time between restarts in the last stage of the fit, s, or `None` if that drove each log in one piece.
    pub window: Option<f64>,
    /// The fitted vehicle on each fitted log, and on each log that was kept out of the fit, in one piece.
    pub logs: Vec<Comparison<'a>>,
    pub validation: Vec<Comparison<'a>>,
    /// The settings that give the scaled curves their fitted values, and the other fitted values.
    #[serde(skip)]
    pub curves: Vec<Override>,
    #[serde(skip)]
    pub numbers: Vec<Number>,
}

impl Fit<'_> {
    /// A warning for each fitted channel that the vehicle still misses by much more than its noise.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.channels.iter().filter(|it| it.after > MAX_NOISE_RATIO * it.noise && it.normalised.is_none_or(|error| error > POOR_FIT)).map(
            |ChannelResult { log, channel, .. }| {
                format!("{log}: the fit to `{channel}` is poor, so do not trust its values; check the columns, the units and the terrain")
            },
        )
    }
}

impl TargetResult {
    pub fn new(target: &Target, before: f64, after: f64) -> Self {
        let definition = target.figure();
        Self {
            figure: definition.name,
            unit: definition.unit,
            target: target.value,
            before,
            after,
            definition,
        }
    }
}

impl std::fmt::Display for FittedKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { key, unit, start, value, standard_error, determined, at_bound, .. } = self;
        let verdict = match (determined, at_bound) {
            (true, false) => format!("± {}", units::rounded(*standard_error, 2)),
            (true, true) => format!("± {}, at its bound", units::rounded(*standard_error, 2)),
            (false, false) => "(the data cannot determine this)".into(),
            (false, true) => "(the data cannot determine this), at its bound".into(),
        };
        write!(
            out,
            "{key:34} {} {verdict}",
            format!("{} -> {value} {unit}", units::rounded(*start, 5)).trim_end()
        )
    }
}

impl std::fmt::Display for Fit<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_saved = |key: &&FittedKey| self.numbers.iter().any(|number| number.key == key.key);
        self.keys
            .iter()
            .chain(self.logger.iter().filter(is_saved))
            .try_for_each(|key| writeln!(out, "{key}"))?;
        for &TargetResult { figure, target, before, after, definition, .. } in &self.targets {
            let [wanted, from, to] =
                [target, before, after].map(|value| definition.format_value(Some(value)));
            let miss = 100.0 * (after / target - 1.0);
            writeln!(
                out,
                "{figure:34} {from} -> {to} {}, for {wanted} ({miss:+.1}%)",
                definition.display_unit
            )?;
        }
        for ChannelResult { log, channel, noise, before, after, normalised } in &self.channels {
            let [noise, before, after] = [noise, before, after].map(|&value| units::rounded(value, 3));
            let share = normalised.map_or(String::new(), |fraction| format!(" ({:.1}%)", 100.0 * fraction));
            writeln!(
                out,
                "{:34} r.m.s. error {before} -> {after}{share}, with noise of {noise}",
                format!("{channel} in {log}")
            )?;
        }
        for comparison in &self.validation {
            let scores = comparison.channels.iter().filter(|score| !score.followed);
            let scores: Vec<String> =
                scores.map(|score| format!("{} {}", score.name, score.percentage())).collect();
            writeln!(out, "{:34} {}", format!("not fitted: {}", comparison.source.name), scores.join(", "))?;
        }
        let windows =
            self.window.map_or(String::new(), |window| format!(", the last in windows of {window} s"));
        write!(
            out,
            "{} iterations{windows}; the r.m.s. residual is {:.2} standard deviations",
            self.iterations, self.misfit
        )
    }
}
