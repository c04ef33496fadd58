//! Starts vehicles whose files the tests write themselves, and checks their energy balance.

use super::*;

/// Loads the test pad with a vehicle file that holds `text`. `settings` are overrides in the syntax of `--set`.
pub fn scenario_with(text: &str, settings: &[&str]) -> Result<Scenario, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vehicle.toml");
    std::fs::write(&path, text).unwrap();
    let overrides = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    let selection =
        Selection { vehicle: Some(path.to_str().unwrap().into()), overrides, ..Selection::default() };
    Scenario::load(&selection, "test-pad")
}

pub fn start_text(text: &str, settings: &[&str]) -> Drive {
    Drive(Simulation::new(&scenario_with(text, settings).unwrap(), 1000.0).unwrap())
}

#[track_caller]
pub fn assert_refused(text: &str, settings: &[&str], cause: &str) {
    let error = scenario_with(text, settings).err().expect(cause).to_string();
    assert!(error.contains(cause), "{error}");
}

/// Holds each input for its time in s. After each, the work of the engines and motors must equal the sum of the
/// other `energy_…` signals within 2% of the greatest work so far. No step may allocate.
#[track_caller]
pub fn assert_energy_balances(drive: &mut Drive, stages: &[(DriverInput, f64)]) {
    let spent = |drive: &Drive| -> f64 {
        let sinks = ["motion", "height", "drag", "brakes", "slip", "rolling", "driveline", "suspension"];
        sinks.iter().map(|name| drive.get(&format!("energy_{name}"))).sum()
    };
    let (at_start, mut peak_work) = (spent(drive), 0.0_f64);
    for &(input, seconds) in stages {
        assert_eq!(count_allocations(|| drive.hold(input, seconds)), 0);
        peak_work = peak_work.max(drive.get("energy_engine"));
        assert_near(spent(drive) - at_start, drive.get("energy_engine"), 0.02 * peak_work);
    }
}
