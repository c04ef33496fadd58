//! Recognises the names that loggers give to columns.

use super::heading::{Heading, SOURCES, unit_factor};

/// Each signal with its usual names, the most trusted first. A name is in lower case, with only its letters and
/// digits. One that ends in `!` counts only if the column has a unit of the right kind.
const USUAL_NAMES: [(&str, &str); 18] = [
    (
        "time",
        "elapsedtime timeelapsed sessiontime timestamp devicetime seconds t unixtime utctime datetime timeofday clock",
    ),
    (
        "steering_wheel",
        "steeringwheelangle handwheelangle handwheel steeringangle steerangle steeredangle swa steering! steer!",
    ),
    ("road_wheel_angle", "roadwheelsteerangle frontwheelangle"),
    ("steering", "steer"),
    (
        "throttle",
        "acceleratorpos acceleratorposition accelposition acceleratorpedal acceleratorpedalposition \
         acceleratorpedalpositiond relativeacceleratorpedalposition accelerator throttlepedal pedalposition pedalpos \
         pps app driverthrottlepos throttlepos throttleposition relativethrottleposition throttlepositionmanifold \
         absolutethrottleposition tps",
    ),
    (
        "brake",
        "brakes brakepos brakeposition brakepedal brakepedalposition brk brakepressure brakepress brakepres",
    ),
    ("clutch", "clutchpos clutchposition clutchpedal"),
    ("gear", "gearposition gearpos currentgear"),
    (
        "vx",
        "longitudinalvelocity longitudinalspeed speed groundspeed corrspeed vehiclespeed velocity carspeed vss",
    ),
    ("vy", "lateralvelocity lateralspeed latvel"),
    ("side_slip", "sideslipangle slipangle bodyslipangle"),
    (
        "ax",
        "longitudinalacceleration longitudinalacc longitudinalaccel longitudinalg inlineacc longacc longaccel lonacc \
         accellon accellong acclong gforcelong glong glon longg linealg",
    ),
    (
        "ay",
        "lateralacceleration lateralacc lateralaccel lateralg latacc lataccel accellat acclat gforcelat glat latg",
    ),
    ("yaw_rate", "yawvelocity zrateofrotation gyroyawvelocity chassisyawrate roty gyro!"),
    ("roll", "rollangle"),
    ("pitch", "pitchangle"),
    ("engine_rpm", "rpm enginespeed motorrpm"),
    ("yaw", "yawangle"),
];
/// Parts of the usual names of an acceleration that show it to be in g.
const IN_G: [&str; 6] = ["alg", "gforce", "glon", "glat", "longg", "latg"];
/// The rank that is added for a name that also gives its source. `LateralAcc` thus wins over `GPS LateralAcc`.
const SOURCE_RANK: usize = 100;

/// How a heading names a signal.
pub struct Recognised {
    /// Of several columns for one signal, that with the lowest rank is taken. The signal's own name has rank 0.
    pub rank: usize,
    /// The column's unit, which may have been the last word of its name.
    pub unit: String,
}

/// A heading's name, reduced once to the forms in which it is looked up.
pub struct Name {
    /// The words joined.
    whole: String,
    /// The words joined but for the last, and the last, which may be a unit as in `speed_kmh`.
    with_unit: Option<(String, String)>,
    unit: String,
    has_source: bool,
}

impl Name {
    pub fn of(heading: &Heading) -> Self {
        let lower = heading.name.to_lowercase();
        let all: Vec<&str> = lower.split(|it: char| !it.is_alphanumeric() && !"/%°".contains(it)).collect();
        let words: Vec<&str> =
            all.iter().copied().filter(|word| !word.is_empty() && !SOURCES.contains(word)).collect();
        let with_unit = words.split_last().map(|(last, rest)| (rest.concat(), (*last).to_owned()));
        let has_source = all.iter().any(|word| SOURCES.contains(word));
        Self { whole: words.concat(), with_unit, unit: heading.unit.clone(), has_source }
    }

    /// Whether this is a name of `signal`, whose unit is `signal_unit`.
    pub fn as_signal(&self, signal: &str, signal_unit: &str) -> Option<Recognised> {
        let usual = USUAL_NAMES.iter().find(|(name, _)| *name == signal).map_or("", |(_, names)| names);
        let own = signal.replace('_', "");
        let find = |name: &str, unit: &str| {
            let has_right_unit = || !unit.is_empty() && unit_factor(unit, signal_unit).is_ok();
            let is_same =
                |known: &str| known == name || (known.strip_suffix('!') == Some(name) && has_right_unit());
            let position = std::iter::once(own.as_str()).chain(usual.split_whitespace()).position(is_same)?;
            // A name such as `Lateral G` or `G Force Lat` says its unit.
            let is_in_g =
                unit.is_empty() && signal_unit == "m/s²" && IN_G.iter().any(|part| name.contains(part));
            let rank = position + SOURCE_RANK * usize::from(self.has_source);
            Some(Recognised { rank, unit: if is_in_g { "g" } else { unit }.into() })
        };
        find(&self.whole, &self.unit).or_else(|| {
            let (name, last) = self.with_unit.as_ref()?;
            let unit = if self.unit.is_empty() { last } else { &self.unit };
            find(name, unit).filter(|_| last != "1" && unit_factor(last, signal_unit).is_ok())
        })
    }
}
