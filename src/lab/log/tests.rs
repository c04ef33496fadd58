//! Reads logs in the layouts of several loggers. The values are made up, and the layouts follow the makers' files.

use super::*;
use crate::math::testing::assert_near;
use crate::sim::{Scenario, Simulation};

fn read_as(text: impl AsRef<[u8]>, maps: &[&str], span: [f64; 2]) -> Result<Log, String> {
    static SEDAN: std::sync::LazyLock<(VehicleSpec, Vec<Signal>)> = std::sync::LazyLock::new(|| {
        let scenario = Scenario::open("test-pad").unwrap();
        (
            scenario.vehicle.clone().unwrap(),
            Simulation::unsettled(&scenario, 1000.0).unwrap().signals().to_vec(),
        )
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.csv");
    std::fs::write(&path, text).unwrap();
    let maps: Vec<Map> = maps.iter().map(|map| map.parse().unwrap()).collect();
    let request = Request {
        vehicle: &SEDAN.0,
        signals: &SEDAN.1,
        maps: &maps,
        channels: &[],
        follow_speed: false,
        span,
    };
    Log::load(&path, &request).map_err(|error| error.to_string())
}

fn read(text: impl AsRef<[u8]>, maps: &[&str]) -> Result<Log, String> {
    read_as(text, maps, [0.0, f64::INFINITY])
}

fn last(log: &Log, channel: &str) -> f64 {
    log.channel(channel).unwrap().samples.points.last().unwrap()[1]
}

/// Each log lasts 1 s, in which the throttle rises to a half and the speed from 10 to 20 m/s.
const LAYOUTS: [&str; 19] = [
    "time,throttle,vx\n0,0,10\n0.5,0.25,15\n1,0.5,20\n",
    // RaceChrono
    "This file is created using RaceChrono Pro v9.1.3 ( http://racechrono.com/ ).\r\nFormat,3\r\nCreated,31/12/2025,02:54\r\n\r\n\
     timestamp,lap_number,speed,speed,accelerator_pos,throttle_pos\r\nunix time,,m/s,m/s,%,%\r\n,,100: gps,200: obd,200: obd,200: obd\r\n\
     1767150797.44,,10,9,0,14\r\n1767150797.94,1,15,14,25,30\r\n1767150798.44,1,20,19,50,44\r\n",
    // AiM
    "\"Format\",\"AiM CSV File\"\n\"Time\",\"11:49 AM\"\n\"Sample Rate\",\"2\"\n\n\"Time\",\"GPS Speed\",\"Throttle-pct\",\"BRK\"\n\
     \"s\",\"km/h\",\"%\",\"bar\"\n\n\"0.000\",\"36\",\"0\",\"0\"\n\"0.500\",\"54\",\"25\",\"0\"\n\"1.000\",\"72\",\"50\",\"0\"\n",
    // MoTeC
    "\"Format\",\"MoTeC CSV File\",,,\"Workbook\",\"\"\n\"Log Time\",\"12:34:56\",,,\"Start Time\",\"60.000\",\"s\"\n\n\n\
     \"Time\",\"Distance\",\"Ground Speed\",\"Throttle Pos\"\n\"s\",\"m\",\"km/h\",\"%\"\n\n\n\
     \"60.0\",\"0\",\"36\",\"0\"\n\"60.5\",\"6\",\"54\",\"25\"\n\"61.0\",\"15\",\"72\",\"50\"\n",
    // VBOX, over midnight
    "File created on 31/07/2006 at 23:59:59\r\n\r\n[header]\r\nsatellites\r\ntime\r\nvelocity knots\r\nThrottle\r\nSpare\r\n\r\n\
     [channel units]\r\n%\r\n\r\n\r\n[comments]\r\nLog Rate (Hz) : 02.00\r\n\r\n[column names]\r\nsats time velocity Throttle Spare\r\n\r\n[data]\r\n\
     137 235959.50 019.43844 +0.000000E+00 1\r\n137 000000.00 029.15767 +2.500000E+01 1\r\n137 000000.50 038.87689 +5.000000E+01 1\r\n",
    // Torque, which repeats its header
    "GPS Time, Device Time, G(x),Speed (OBD)(km/h),Throttle Position(Manifold)(%)\n\
     Fri May 22 07:00:26 EDT 2015,22-May-2015 07:00:25.730,0,36,0\n-,22-May-2015 07:00:26.230,0,54,-\n\
     GPS Time, Device Time, G(x),Speed (OBD)(km/h),Throttle Position(Manifold)(%)\nFri May 22 07:00:27 EDT 2015,22-May-2015 07:00:26.730,0,72,50\n",
    // Car Scanner
    "\"SECONDS\";\"PID\";\"VALUE\";\"UNITS\";\n\"100.0\";\"Vehicle speed\";\"36\";\"km/h\";\n\"100.0\";\"Throttle position\";\"0\";\"%\";\n\
     \"100.2\";\"Fuel system\";\"Closed loop\";\"\";\n\"100.5\";\"Vehicle speed\";\"54\";\"km/h\";\n\
     \"101.0\";\"Throttle position\";\"50\";\"%\";\n\"101.0\";\"Vehicle speed\";\"72\";\"km/h\";\n",
    "TIME (MSEC);THROTTLE [%];SPEED [KM/H]\n0;0,0;36,000\n500;25,0;54,000\n1000;50,0;72,000\n",
    "Time\tThrottle\tSpeed (km/h)\r0,000\t0%\t36,000\r0,500\t25%\t54,000\r1,000\t50%\t72,000",
    "# time (s)   throttle   speed (mph)\n 0.0  0.00  22.36936\n 0.5  0.25  33.55404\n 1.0  0.50  44.73873\n",
    ",timestamp,throttle_pct,speed_kmh\n0,1700000000000,0,36\n1,1700000000500,25,54\n2,1700000001000,50,72\n",
    "Timestamp|TPS (%)|Velocity\n2026-01-02T12:59:59.5+01:00|0|10\n2026-01-02T13:00:00+01:00|25|15\n2026-01-02T13:00:00.5+01:00|50|20\n",
    "Time,Throttle,Speed\n1/2/2026 11:59:59.5 AM,0,10\n1/2/2026 12:00:00 PM,NaN,15\n1/2/2026 12:00:00.5 PM,0.5,20\n",
    "time,throttle_pct,Speed (km/h),Gyro (raw),Pitch (%),Brake Pressure\ns,,-,,,\n0,0%,36,1,1,0\n0.5,25%,54,1,1,9\n1,50%,72,1,1,40\n",
    "date,driver,track,tyres,time,throttle,vx\nMon,Al,Spa,wet,0,0,10\nMon,Al,Spa,wet,0.5,0.25,15\nMon,Al,Spa,wet,1,0.5,20\n",
    "UTC time,throttle,vx\n105959.5,0,10\n110000.0,0.25,15\n110000.5,0.5,20\n",
    "time,throttle,vx\n59:59.5,0,10\n00:00.0,0.25,15\n00:00.5,0.5,20\n",
    "time,Steering (%),throttle,vx\n0,5,0,10\n0.5,5,0.25,15\n1,5,0.5,20\n",
    // A logger that lost its power in the last row
    "time,throttle,vx,notes\n0,0,10,\n0,0,10,\n0.5,0.25,15,oil?\n1,0.5,20,\n1.5,0.7\0\0\0",
];

#[test]
fn every_loggers_layout_gives_the_same_drive() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", LAYOUTS[1]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [
        utf16,
        [b"\xef\xbb\xbf", LAYOUTS[0].as_bytes()].concat(),
        [b"Oil, 90 \xb0C\n", LAYOUTS[0].as_bytes()].concat(),
    ];
    for text in LAYOUTS.iter().map(|text| text.as_bytes().to_vec()).chain(others) {
        let log =
            read(&text, &[]).unwrap_or_else(|error| panic!("{error}\n{}", String::from_utf8_lossy(&text)));
        let speeds = &log.channel("vx").unwrap().samples.points;
        assert!(speeds.len() == 3 && log.duration == 1.0, "{log}");
        for (&[time, speed], index) in speeds.iter().zip([0.0, 1.0, 2.0]) {
            assert!(time == 0.5 * index && (speed - 10.0 - 5.0 * index).abs() < 1e-4, "{log}: {speeds:?}");
            assert_near(log.controls.at(time).throttle, 0.25 * index, 1e-12);
        }
    }
}

#[test]
fn a_map_gives_a_column_its_sign_scale_offset_and_unit() {
    let text = "t,V,V,R-1,BRK (bar),Pedal (%),<b>=1+1,Wheel (deg)\n0,1,36,0,0,15,0,0\n1,1,54,1,0,15,1,0\n2,1,72,2,30,55,2,90\n";
    let maps = [
        "vx=v#2 (km/h)",
        "yaw_rate=-R-1 (deg/s)",
        "brake=BRK/60",
        "throttle=Pedal*1.25-0.1875",
        "ay=<b>=1+1",
        "road_wheel_angle=-0.1*Wheel",
        "gear=3",
    ];
    let log = read(text, &maps).unwrap();
    let (input, (angle, angles)) = (log.controls.at(2.0), log.steering_angle.clone().unwrap());
    assert_near(last(&log, "vx"), 20.0, 1e-12);
    assert_near(last(&log, "yaw_rate"), -2.0_f64.to_radians(), 1e-12);
    assert_near(angles.at(2.0), -9.0_f64.to_radians(), 1e-12);
    assert_near(input.throttle, 0.5, 1e-12);
    assert_eq!(
        (input.brake, input.gear, last(&log, "ay"), angle),
        (0.5, Gear::Manual(3), 2.0, "road_wheel_angle")
    );
    assert_eq!(log.unused, ["V"]);
    assert!(read(LAYOUTS[0], &["throttle=none"]).unwrap().pedals == Pedals::FollowSpeed);
}

#[test]
fn a_bad_log_is_refused_with_its_line_and_the_remedy() {
    for (text, map, fragments) in [
        ("a,b\n1,2\n", "", ["--map time=COLUMN", ":1"]),
        ("time,vx\n", "", ["no row follows", ":1"]),
        ("time,vx\n0,1\n2,1\n1,1\n", "", ["must not decrease", ":4"]),
        ("time,vx\n0,1\n1,fast\n2,1\n", "", ["`fast` is not a number", ":3"]),
        ("time,vx\n0,1\n1,N\n2,1\n", "", ["not a number", ":3"]),
        ("time,vx\n0,1\nTotal,1\n", "", ["but is `Total`", ":3"]),
        ("time,vx\n0,1\n1\n2,1\n", "", ["2 columns", ":3"]),
        ("time,vx\n0,1\n1,1,5\n", "", ["2 columns", ":3"]),
        ("time,vx\n0,1\n20000,1\n", "", ["(ms)", ":3"]),
        ("time\tvx\n0\t1,500\n", "", ["thousands", ":2"]),
        ("time,vx (kg)\n0,1\n", "", ["cannot be converted", ":1"]),
        ("time,throttle,vx\n0,0,1\n1,80,1\n2,9,1\n", "", ["--map 'throttle=throttle (%)'", ":3"]),
        ("time,Steering Angle,vx\n0,0,1\n1,80,1\n2,9,1\n", "", ["(deg)", ":3"]),
        ("time,throtle,vx\n0,0,1\n1,1,2\n2,1,3\n", "", ["did you mean `throttle`", ":1"]),
        ("time,gear,vx\n0,7,1\n1,1,2\n2,1,3\n", "", ["--map gear=D", ":1"]),
        ("time,Gas,ax\n0,0,1\n1,1,2\n2,1,3\n", "", ["--map throttle=COLUMN", "are Gas"]),
        ("time,throttle,ay\n0,0,1\n1,1,2\n2,1,3\n", "", ["--map steering_wheel=COLUMN", ":1"]),
        ("time,vx\n0,1\n0,2\n0,3\n0,4\n", "", ["too coarse", ":1"]),
        ("time,vx\n105959.9,1\n110000.0,1\n", "", ["(hhmmss)", ":3"]),
        ("time,vx\n45000.50000,1\n45000.50001,1\n45000.50002,1\n", "", ["(days)", ":1"]),
        (LAYOUTS[0], "vx=-vxx*2", ["did you mean `vx`", ":1"]),
        (LAYOUTS[0], "yawrate=vx", ["did you mean `yaw_rate`", "--map yawrate=vx"]),
        (LAYOUTS[0], "brake=2", ["from 0 to 1", "--map brake=2"]),
    ] {
        let error = read(text, &Vec::from_iter(Some(map).filter(|map| !map.is_empty()))).err().expect(text);
        assert!(fragments.iter().all(|fragment| error.contains(fragment)), "{error}");
    }
}

/// A slalom at a changing speed, with each of the steering, the speed, `ax`, `ay` and the yaw rate times its factor.
fn slalom(factors: [f64; 5]) -> String {
    let row = |index: u32| {
        let time = 0.05 * f64::from(index);
        let (speed, steering) = (20.0 + 5.0 * (0.3 * time).sin(), 0.5 * time.sin());
        let yaw_rate = 0.015 * speed * steering;
        let values = [steering, speed, 1.5 * (0.3 * time).cos(), speed * yaw_rate, yaw_rate];
        let cells: Vec<String> =
            values.iter().zip(factors).map(|(value, factor)| (value * factor).to_string()).collect();
        format!("{time},{}\n", cells.join(","))
    };
    "time,steering_wheel,vx,ax,ay,yaw_rate\n".to_owned() + &(0..=600).map(row).collect::<String>()
}

#[test]
fn channels_that_contradict_each_other_by_a_sign_or_a_unit_are_reported() {
    assert!(read(slalom([1.0; 5]), &[]).unwrap().inconsistencies.is_empty());
    for (column, factor, remedy) in [
        (0, -1.0, "steering_wheel=-"),
        (0, 0.0625, "this vehicle's steering"),
        (1, 3.6, "vx=vx (km/h)"),
        (2, -1.0, "ax=-ax"),
        (3, -1.0, "ay=-ay"),
        (3, 0.102, "ay=ay (g)"),
        (4, 57.3, "yaw_rate=yaw_rate (deg/s)"),
    ] {
        let log = read(slalom(std::array::from_fn(|index| if index == column { factor } else { 1.0 })), &[])
            .unwrap();
        assert!(log.inconsistencies.iter().any(|message| message.contains(remedy)), "{log}");
    }
    assert!(
        read(slalom([-1.0, 1.0, 1.0, 1.0, 1.0]), &["steering_wheel=-steering_wheel"])
            .unwrap()
            .inconsistencies
            .is_empty()
    );
}

#[test]
fn an_input_that_drops_out_is_reported() {
    let row = |index: u32| {
        format!("{},{},10\n", 0.1 * f64::from(index), if (30..90).contains(&index) { "" } else { "0.2" })
    };
    let log = read("time,throttle,vx\n".to_owned() + &(0..150).map(row).collect::<String>(), &[]).unwrap();
    assert!(log.inconsistencies[0].contains("`throttle` has no values from 2.9 to 9.0 s"), "{log}");
}

#[test]
fn a_name_can_say_that_an_acceleration_is_in_g_and_a_speed_in_reverse_is_negative() {
    let log = read(
        "time,gear,speed,Lateral G,G Force Long,G(x)\n0,R,1,0,0,0\n1,R,2,0,0,0\n2,R,3,1,2,0\n",
        &["roll=G(x)"],
    )
    .unwrap();
    assert_eq!(["vx", "ay", "ax"].map(|name| last(&log, name)), [-3.0, 9.80665, 2.0 * 9.80665]);
}

#[test]
fn a_span_is_cut_out_and_a_gap_is_found() {
    let text = slalom([1.0; 5]);
    let kept: Vec<&str> = text
        .lines()
        .enumerate()
        .filter(|(index, _)| !(301..401).contains(index))
        .map(|(_, line)| line)
        .collect();
    let log = read_as(kept.join("\n"), &[], [10.0, 25.0]).unwrap();
    assert_eq!((log.start, log.duration, &log.resumptions[..]), (10.0, 15.0, &[10.0][..]));
    assert_near(log.steering_angle.unwrap().1.at(1.0), 0.5 * 11.0_f64.sin(), 1e-9);
}

#[test]
fn a_log_with_no_throttle_coasts_only_if_it_never_speeds_up() {
    for (speeds, pedals) in [
        ([30, 25, 21], Pedals::LoggedThrottle),
        ([30, 21, 25], Pedals::FollowSpeed),
        ([30, 30, 30], Pedals::FollowSpeed),
    ] {
        let [a, b, c] = speeds;
        assert_eq!(read(format!("time,speed\n0,{a}\n10,{b}\n20,{c}\n"), &[]).unwrap().pedals, pedals);
    }
}

#[test]
fn no_damage_to_a_log_causes_a_panic_or_a_value_that_is_not_finite() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(22), 0);
    for _ in 0..1500 {
        let mut bytes = LAYOUTS[rng.usize(..LAYOUTS.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            let inserts: [&[u8]; 12] =
                [b"", b"\n", b",", b";", b"\"", b":", b"(", b")", b"\xb0", b"1e308", b"inf", b"-"];
            bytes.splice(
                at..(at + rng.usize(..6)).min(bytes.len()),
                inserts[rng.usize(..inserts.len())].iter().copied(),
            );
        }
        let Ok(log) = read(&bytes, &[]) else { continue };
        let curves = log.channels.iter().map(|channel| &channel.samples).chain(&log.controls.curves);
        assert!(curves.flat_map(|curve| curve.points.as_flattened()).all(|number| number.is_finite()));
        accepted += 1;
    }
    assert!((100..1400).contains(&accepted), "{accepted}");
}
