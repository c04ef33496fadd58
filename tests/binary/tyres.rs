//! Tyre files, on the rig of `grouser tyre` and on a car.

use crate::support::*;

/// In millimetres and lower case, with Windows line ends.
const TYRE: &str = "[units]\r\nlength = 'mm'\r\n[dimension]\r\nunloaded_radius = 317 $ free\r\nwidth = 200\r\n\
    [vertical]\r\nvertical_stiffness = 250\r\nfnomin = 4000\r\n[longitudinal_coefficients]\r\npcx1 = 1.6\r\n\
    pdx1 = 0.5\r\npkx1 = 20\r\n[lateral_coefficients]\r\npcy1 = 1.3\r\npdy1 = 0.5\r\npky1 = -15\r\npky2 = 1\r\n";

#[test]
fn the_curves_are_printed_and_plotted() {
    let desk = Desk::new();
    desk.write("t.tir", TYRE);
    assert_eq!(desk.json("check t.tir")["kind"], "tyre");
    let report = desk.json("tyre t.tir --load 4000 --plot t.svg");
    for point in report["loads"][0]["lateral"].as_array().unwrap() {
        let slip = point["slip_angle"].as_f64().unwrap().tan();
        let expected = -2000.0 * (1.3 * (15.0 / (1.3 * 0.5) * slip).atan()).sin();
        assert!((point["fy"].as_f64().unwrap() - expected).abs() < 1e-6, "{point}");
    }
    assert!(std::fs::read_to_string(desk.path("t.svg")).unwrap().contains("4000 N"));
    assert!(String::from_utf8_lossy(&desk.grouser("tyre t.tir").stdout).contains("peak friction 0.500"));

    desk.write("t.tir", TYRE.replace("-15", "stiff"));
    let refusal = desk.grouser("tyre t.tir");
    assert_eq!(refusal.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("t.tir:16"));
}

#[test]
fn a_car_on_that_tyre_brakes_at_its_peak_with_abs_and_slides_without() {
    let desk = Desk::new();
    desk.write("t.tir", TYRE);
    // Locked, the slip is 1.
    for (abs, friction) in [(1, (1.6 * (25.0_f64 * 0.12).atan()).sin()), (-1, (1.6 * 25.0_f64.atan()).sin())]
    {
        desk.write(
            "in.csv",
            format!("time,throttle,brake,abs\n0,0.3,0,{abs}\n7,0.3,0,{abs}\n7,0,1,{abs}\n8,0,1,{abs}\n"),
        );
        desk.json("run --inputs in.csv --telemetry out.csv --set vehicle.axle.*.tyre={file='t.tir'} --set vehicle.chassis.drag_area=0");
        let found = -desk.telemetry("out.csv").pop().unwrap()["ax"] / 9.80665;
        assert!((found / (0.5 * friction) - 1.0).abs() < 0.03, "{abs}: {found}");
    }
}
