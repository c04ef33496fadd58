//! Parser for `.tir` tyre property files, as written by Adams, MF-Tool and similar programs.

use std::collections::BTreeMap;

use super::Coefficients;
use super::coefficients::SlipMode;
use super::unused_keys::unused_keys;
use crate::files::{InputError, Location, Source};

const SIZE_LIMIT_MIB: u64 = 8;
/// Numbers of greater magnitude are rejected.
const MAX_MAGNITUDE: f64 = 1e12;
/// Unit names in `[UNITS]` and their SI factors. Names are matched by prefix, in this order. A full stop
/// marks the end of the name, so `m.` matches only `m`.
const LENGTHS: &[(&str, f64)] = &[
    ("millimet", 1e-3),
    ("mm", 1e-3),
    ("centimet", 1e-2),
    ("cm", 1e-2),
    ("kilomet", 1e3),
    ("km", 1e3),
    ("met", 1.0),
    ("m.", 1.0),
    ("in", 0.0254),
    ("foot", 0.3048),
    ("feet", 0.3048),
    ("ft", 0.3048),
];
const FORCES: &[(&str, f64)] = &[
    ("newton", 1.0),
    ("n.", 1.0),
    ("knewton", 1e3),
    ("kilonewton", 1e3),
    ("kn.", 1e3),
    ("pound", 4.448_221_615),
    ("lbf", 4.448_221_615),
    ("kg_force", 9.80665),
    ("kilogram_force", 9.80665),
];
const TIMES: &[(&str, f64)] = &[("millisec", 1e-3), ("ms.", 1e-3), ("sec", 1.0), ("s.", 1.0)];
/// Adams' PAC2002 names for coefficients, each with MF-Tyre's name. Where a file sets both, MF-Tyre's counts.
const SYNONYMS: [(&str, &str); 11] = [
    ("lkyg", "lkyc"),
    ("qpz1", "ppz1"),
    ("qpz2", "ppz2"),
    ("qpx1", "ppmx1"),
    ("qpfz1", "pfz1"),
    ("qfz1", "q_fz1"),
    ("qfz2", "q_fz2"),
    ("qfz3", "q_fz3"),
    ("qre0", "q_re0"),
    ("qv1", "q_v1"),
    ("qv2", "q_v2"),
];

/// Maps each lower-case key to its value and line number. Keys in `[UNITS]` are prefixed with `units.`. A table
/// of numbers is entered under its section's name in brackets, with its first row as the value.
type Entries<'a> = BTreeMap<String, (&'a str, usize)>;

impl Coefficients {
    pub fn load(location: &Location) -> Result<Self, InputError> {
        parse(&location.read(SIZE_LIMIT_MIB)?)
    }
}

/// Splits the file into `KEY = value` entries. Giving a known coefficient two different values is an error.
fn entries(source: &Source) -> Result<Entries<'_>, InputError> {
    let (mut entries, mut section, mut known) = (Entries::new(), String::new(), Coefficients::default());
    for (index, line) in source.text.lines().enumerate() {
        let line = line.split(['$', '!', '#']).next().unwrap_or_default().trim();
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']').trim().to_lowercase();
        } else if let Some((key, value)) = line.split_once('=') {
            let key = match (section.as_str(), key.trim().to_lowercase()) {
                ("units", key) => format!("units.{key}"),
                (_, key) if key == "ip" => "inflpres".into(),
                (_, key) if key == "ip_nom" => "nompres".into(),
                (_, key) => key,
            };
            let (value, is_used) =
                (value.trim().trim_matches(['\'', '"']).trim(), known.field(&key).is_some());
            if let Some((previous, line)) = entries
                .insert(key, (value, index + 1))
                .filter(|(previous, _)| is_used && number(previous) != number(value))
            {
                return Err(source.error_on_line(
                    index + 1,
                    format!("this key is already set to `{previous:.40}` on line {line}"),
                ));
            }
        } else if let Some(key) =
            line.split([' ', '\t', ':']).next().filter(|word| known.field(&word.to_lowercase()).is_some())
        {
            return Err(source.error_on_line(index + 1, format!("expected `=` after {key}")));
        } else if line.split_whitespace().next().and_then(number).is_some() {
            entries.entry(format!("[{section}]")).or_insert((line, index + 1));
        }
    }
    for (synonym, name) in SYNONYMS {
        let default = known.field(name).copied();
        let is_set =
            entries.get(name).is_some_and(|(value, _)| !value.is_empty() && number(value) != default);
        if !is_set && let Some(entry) = entries.remove(synonym) {
            entries.insert(name.into(), entry);
        }
    }
    Ok(entries)
}

/// Parses a finite number. Accepts Fortran's `D` exponent and a decimal comma.
fn number(text: &str) -> Option<f64> {
    text.replace(['d', 'D'], "e")
        .replacen(',', ".", 1)
        .parse()
        .ok()
        .filter(|number: &f64| number.abs() <= MAX_MAGNITUDE)
}

/// Reads the coefficients, converts them to SI units, and checks those that the model cannot do without.
fn parse(source: &Source) -> Result<Coefficients, InputError> {
    let (entries, mut tyre) = (entries(source)?, Coefficients::default());
    let word = |key: &str| entries.get(key).map_or(String::new(), |(value, _)| value.to_lowercase());
    let error_at = |key: &str, cause: String| {
        entries.get(key).map_or_else(|| source.error(&cause), |&(_, line)| source.error_on_line(line, &cause))
    };
    // MF-Tool lists every key, and leaves blank those that it has no value for.
    for (key, (value, _)) in entries.iter().filter(|(_, (value, _))| !value.is_empty()) {
        if let Some(field) = tyre.field(key) {
            *field = number(value).ok_or_else(|| {
                error_at(key, format!("{} must be a finite number, but is `{value:.40}`", key.to_uppercase()))
            })?;
        }
    }
    tyre.is_61 = match (number(&word("fittyp")), word("property_file_format").as_str()) {
        (Some(61.0 | 62.0), _) => true,
        (None | Some(5.0 | 6.0 | 21.0 | 51.0 | 52.0), _) => false,
        (Some(other), _) => {
            return Err(error_at(
                "fittyp",
                format!("FITTYP {other} is not a Magic Formula that grouser reads: 5.2 and 6.1"),
            ));
        }
    };
    tyre.side = if word("tyreside") == "right" { -1.0 } else { 1.0 };
    // A negative USE_MODE mirrors the tyre.
    let use_mode = number(&word("use_mode")).unwrap_or(4.0);
    if use_mode < 0.0 {
        tyre.side = -tyre.side;
    }
    // The last digit selects the forces. The others select transient and contact models, which are grouser's own.
    tyre.combined_mode = match word("fe_method") == "yes" {
        true => SlipMode::FrictionEllipse,
        false if tyre.has_combined_slip() => SlipMode::Weighted,
        false => SlipMode::Similarity,
    };
    tyre.slip_mode = match use_mode.abs() as u64 % 10 {
        digit @ 0..=3 => SlipMode::Uncombined { longitudinal: digit % 2 == 1, lateral: digit >= 2 },
        _ => tyre.combined_mode,
    };
    let mut in_file_order: Vec<_> = entries.iter().collect();
    in_file_order.sort_by_key(|(_, (_, line))| *line);
    tyre.unused_keys = unused_keys(
        &tyre,
        in_file_order.into_iter().map(|(key, &(value, _))| (key.as_str(), value, number(value))),
    );

    let unit = |key: &str, units: &[(&str, f64)]| {
        let name = format!("{}.", word(key));
        let found = units.iter().find(|(start, _)| name.starts_with(start)).map(|unit| unit.1);
        found
            .or((name == ".").then_some(1.0))
            .ok_or_else(|| error_at(key, format!("unknown unit `{:.40}`", word(key))))
    };
    let (length, force, time) =
        (unit("units.length", LENGTHS)?, unit("units.force", FORCES)?, unit("units.time", TIMES)?);
    let speed = if entries.contains_key("longvl") { length / time } else { 1.0 };
    for (keys, scale) in [
        (&["unloaded_radius", "width"][..], length),
        (&["fnomin", "fzmax"], force),
        (&["vertical_stiffness", "longitudinal_stiffness", "lateral_stiffness"], force / length),
        (&["vertical_damping"], force * time / length),
        (&["longvl"], speed),
    ] {
        keys.iter().for_each(|key| tyre.field(key).into_iter().for_each(|field| *field *= scale));
    }

    for key in [
        "fnomin",
        "unloaded_radius",
        "pcx1",
        "pdx1",
        "pkx1",
        "pcy1",
        "pdy1",
        "pky1",
        "pky2",
        "pky4",
        "lfzo",
        "lcz",
        "lcx",
        "lcy",
        "lmux",
        "lmuy",
        "lkx",
        "lky",
        "longvl",
    ] {
        let (value, name) = (tyre.field(key).map_or(0.0, |field| *field), key.to_uppercase());
        let may_be_negative = key.starts_with('p') && !key.starts_with("pc");
        if value.abs() < 1e-9 || (value < 0.0 && !may_be_negative) {
            let requirement = if may_be_negative { "must not be 0" } else { "must be positive" };
            let cause = if entries.contains_key(key) {
                format!("{name} {requirement}")
            } else {
                format!("the file has no {name}, which a Magic Formula 5.2 or 6.1 tyre needs")
            };
            return Err(error_at(key, cause));
        }
    }
    if !(0.01..=10.0).contains(&tyre.unloaded_radius) {
        return Err(error_at(
            "unloaded_radius",
            format!(
                "UNLOADED_RADIUS converts to {} m, which is outside 0.01 to 10 m; check LENGTH under [UNITS]",
                tyre.unloaded_radius
            ),
        ));
    }
    if !(0.5..=1.5).contains(&tyre.q_re0) && tyre.q_re0 != 0.0 {
        return Err(error_at("q_re0", format!("Q_RE0 must be from 0.5 to 1.5, but is {}", tyre.q_re0)));
    }
    // Some programs write 0 for a key that they have no value for.
    if tyre.q_re0 == 0.0 {
        tyre.q_re0 = 1.0;
    }
    tyre.q_fz2 = tyre.q_fz2.max(0.0);
    if tyre.vertical_stiffness <= 0.0 && tyre.q_fz1 > 0.0 {
        tyre.vertical_stiffness =
            (tyre.q_fz1.powi(2) + 4.0 * tyre.q_fz2).sqrt() * tyre.fnomin / tyre.unloaded_radius;
    }
    Ok(tyre)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A minimal file whose pure-slip coefficients are round numbers, so that expected forces can be
    /// calculated by hand.
    pub const ROUND: &str = "[UNITS]\nLENGTH = 'meter'\nFORCE = 'newton'\n[DIMENSION]\nUNLOADED_RADIUS = 0.3 $ m\nWIDTH = 0.2\n\
        [SHAPE]\n{radial width}\n1.0 0.0\n[VERTICAL]\nVERTICAL_STIFFNESS = 2.e+005\nFNOMIN = 4000\n[LONGITUDINAL_COEFFICIENTS]\n\
        PCX1 = 1.6\nPDX1 = 1.2\nPDX2 = -0.1\nPKX1 = 20\n! a comment\n[LATERAL_COEFFICIENTS]\nPCY1 = 1.3\nPDY1 = 1.0\nPKY1 = -15\nPKY2 = 1\n";

    pub fn read(text: &str) -> Result<Coefficients, String> {
        parse(&Source::from_text("t.tir", text)).map_err(|error| error.to_string())
    }

    #[test]
    fn units_letter_case_and_blank_values_change_nothing() {
        let in_mm = ROUND
            .replace("'meter'", "'mm'")
            .replace("'newton'", "\"kN\"")
            .replace("0.3 $", "300 $")
            .replace("WIDTH = 0.2", "WIDTH = 200");
        let in_mm = in_mm.replace("2.e+005", "2,0D-1").replace("4000", "4");
        for text in [in_mm, ROUND.to_lowercase(), format!("{ROUND}PEY1 =\nPCX1=1.60\nMASS = 9")] {
            let (found, expected) = (read(&text).unwrap(), read(ROUND).unwrap());
            let numbers = |tyre: &Coefficients| {
                [
                    tyre.unloaded_radius,
                    tyre.width,
                    tyre.vertical_stiffness,
                    tyre.fnomin,
                    tyre.pcx1,
                    tyre.longvl,
                ]
            };
            assert!(
                numbers(&found).iter().zip(numbers(&expected)).all(|(a, b)| (a / b - 1.0).abs() < 1e-12),
                "{found:?}"
            );
        }
    }

    #[test]
    fn an_error_names_its_line_and_its_cause() {
        for (good, bad, cause) in [
            ("PKX1 = 20", "PKX1 = twenty", "finite number, but is `twenty`\n  --> t.tir:17"),
            ("PKX1 = 20", "PKX1 20", "expected `=` after PKX1\n  --> t.tir:17"),
            ("PKX1 = 20", "PKX1 = 20\nPKX1 = 21", "already set to `20` on line 17"),
            ("PKX1 = 20", "", "no PKX1"),
            ("'meter'", "'mile'", "unknown unit `mile`\n  --> t.tir:2"),
            ("0.3 $", "300 $", "check LENGTH"),
            ("WIDTH = 0.2", "QRE0 = 300", "Q_RE0 must be from 0.5 to 1.5, but is 300\n  --> t.tir:6"),
            ("WIDTH = 0.2", "FITTYP = 70", "FITTYP 70"),
        ] {
            let error = read(&ROUND.replace(good, bad)).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
