//! Magic Formula tyre files (`.tir`), on the test rig of `grouser tyre` and on a car.

use crate::support::*;

/// A minimal tyre file. To exercise the parser, it uses millimetres, lower-case keys and Windows line
/// endings.
const TYRE: &str = "[units]\r\nlength = 'mm'\r\n[dimension]\r\nunloaded_radius = 317 $ free\r\nwidth = 200\r\n\
    [vertical]\r\nvertical_stiffness = 250\r\nfnomin = 4000\r\n[longitudinal_coefficients]\r\npcx1 = 1.6\r\n\
    pdx1 = 0.5\r\npkx1 = 20\r\n[lateral_coefficients]\r\npcy1 = 1.3\r\npdy1 = 0.5\r\npky1 = -15\r\npky2 = 1\r\n";

#[test]
fn tyre_curves_are_printed_and_plotted() {
    let dir = TestDir::new();
    dir.write("t.tir", TYRE);
    assert_eq!(dir.json("check t.tir")["kind"], "tyre");
    let report = dir.json("tyre t.tir --load 4000 --plot t.svg");
    for point in report["loads"][0]["lateral"].as_array().unwrap() {
        let slip = point["slip_angle"].as_f64().unwrap().tan();
        let expected = -2000.0 * (1.3 * (15.0 / (1.3 * 0.5) * slip).atan()).sin();
        assert!((point["fy"].as_f64().unwrap() - expected).abs() < 1e-6, "{point}");
    }
    assert!(std::fs::read_to_string(dir.path("t.svg")).unwrap().contains("4000 N"));
    assert!(String::from_utf8_lossy(&dir.grouser("tyre t.tir").stdout).contains("peak friction 0.500"));

    dir.write("t.tir", TYRE.replace("-15", "stiff"));
    let failure = dir.grouser("tyre t.tir");
    assert_eq!(failure.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&failure.stderr).contains("t.tir:16"));
}

#[test]
fn a_car_brakes_near_peak_friction_with_abs_and_at_sliding_friction_without() {
    let dir = TestDir::new();
    dir.write("t.tir", TYRE);
    // The friction is sin(C·atan(B·κ)) times the peak, with C = 1.6 and B = 25. The slip ratio κ is 0.12
    // under ABS, and 1 for a locked wheel.
    for (abs, friction) in [(1, (1.6 * (25.0_f64 * 0.12).atan()).sin()), (-1, (1.6 * 25.0_f64.atan()).sin())]
    {
        dir.write(
            "in.csv",
            format!("time,throttle,brake,abs\n0,0.3,0,{abs}\n7,0.3,0,{abs}\n7,0,1,{abs}\n8,0,1,{abs}\n"),
        );
        dir.json("run --inputs in.csv --telemetry out.csv --set vehicle.axle.*.tyre={file='t.tir'} --set vehicle.chassis.drag_area=0");
        let found = -dir.telemetry("out.csv").pop().unwrap()["ax"] / 9.80665;
        assert!((found / (0.5 * friction) - 1.0).abs() < 0.03, "{abs}: {found}");
    }
}
