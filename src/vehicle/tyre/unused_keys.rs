//! Finds the keys of a `.tir` file that would change another program's forces, but have no effect in grouser.

use super::coefficients::{Coefficients, SlipMode};

/// Keys that the parser reads itself, or that only describe the file, the rim or the range of the measurements.
const NEVER_LISTED: &str = "fittyp use_mode [shape] file_version user_sub_id n_tire_states mfsafe1 mfsafe2 mfsafe3 \
    vxlow aspect_ratio rim_radius rim_width kpumin kpumax alpmin alpmax cammin cammax fzmin presmin presmax";
/// Keys whose word selects a model that grouser lacks, each with the word that selects none.
const MODEL_SWITCHES: [(&str, &str); 2] = [("belt_dynamics", "no"), ("contact_model", "default")];
/// The coefficients that only version 5.2 has, and those that only 6.1 has.
const ONLY_IN_VERSION: [&[&str]; 2] = [&["phy3", "lgay", "lgaz"], &["pky6", "pky7", "ppy5", "qsy7", "qsy8"]];

impl Coefficients {
    /// The coefficients for a vehicle, which ignores a `USE_MODE` that would leave it without a force.
    pub fn with_all_forces(mut self) -> Self {
        if matches!(self.slip_mode, SlipMode::Uncombined { longitudinal, lateral } if !(longitudinal && lateral))
        {
            self.slip_mode = self.combined_mode;
            let is_weighted = self.slip_mode == SlipMode::Weighted;
            self.unused_keys.retain(|key| !(is_weighted && is_weighting(&key.to_lowercase())));
            self.unused_keys.push("USE_MODE".into());
        }
        self
    }
}

/// Whether a lower-case key belongs to Pacejka's weighting functions for combined slip.
fn is_weighting(key: &str) -> bool {
    key.starts_with('r') || ["lxal", "lyka", "lvyka"].contains(&key)
}

/// Picks the unused keys of `tyre`'s file from its `entries`, each a lower-case key with its value as text and
/// as a number. A coefficient of 0 and a scale factor of 1 are trivial, and are left out.
pub fn unused_keys<'a>(
    tyre: &Coefficients,
    entries: impl Iterator<Item = (&'a str, &'a str, Option<f64>)>,
) -> Vec<String> {
    let mut known = Coefficients::default();
    let mut is_used = |key: &str, value: f64| {
        let is_ignored = ONLY_IN_VERSION[usize::from(!tyre.is_61)].contains(&key)
            || (is_weighting(key) && tyre.slip_mode != SlipMode::Weighted)
            || (key == "q_fz2" && value < 0.0)
            || (["q_re0", "q_v1"].contains(&key) && !tyre.has_rolling_radius());
        known.field(key).is_some_and(|default| !is_ignored || value == *default)
    };
    entries
        .filter(|(key, ..)| !key.starts_with("units.") && !NEVER_LISTED.split(' ').any(|other| other == *key))
        .filter(|&(key, text, number)| match number {
            _ if key.starts_with('[') => true,
            Some(value) => {
                // LMUV, the fall of friction with slip speed, is the one scale factor whose neutral value is 0.
                let is_scale_factor = key.starts_with('l') && key != "lmuv";
                value != f64::from(is_scale_factor) && !is_used(key, value)
            }
            None => MODEL_SWITCHES
                .iter()
                .any(|&(switch, off)| key == switch && !text.is_empty() && !text.eq_ignore_ascii_case(off)),
        })
        // A control character in a key must not reach the terminal.
        .map(|(key, ..)| format!("{:.40}", key.to_uppercase().replace(char::is_control, "?")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::tir::tests::{ROUND, read};

    #[test]
    fn only_keys_that_would_have_an_effect_are_listed() {
        let unused = |extra: &str| read(&format!("{ROUND}{extra}")).unwrap().unused_keys.join(" ");
        assert_eq!(
            unused("QTZ1 = 0\nLGYR = 1\nKPUMIN = -1\nLKYG = 2\nQFZ2 = 9\nBELT_DYNAMICS = 'NO'\nQSY7 = 1"),
            ""
        );
        assert_eq!(
            unused(
                "QTZ1 = 0.2\nLGYR = 0\nPKY6 = -1\nRBX1 = 9\nBELT_DYNAMICS = 'YES'\n[BOTTOMING_CURVE]\n0 0\n1 9"
            ),
            "QTZ1 LGYR PKY6 RBX1 BELT_DYNAMICS [BOTTOMING_CURVE]"
        );
        assert_eq!(unused("FITTYP = 61\nPKY6 = -1\nPHY3 = 0.1\nLKYC = 2\nLKYG = 3"), "PHY3 LKYG");
    }
}
