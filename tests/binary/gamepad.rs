//! Gamepad input through gilrs, from a device node that umockdev emulates.

use crate::support::*;

pub const NODE: &str = "/dev/input/event7";
/// `ABS_X` in linux/input.h.
const LEFT_STICK_X: u16 = 0;
/// `ABS_RZ` in linux/input.h.
const RIGHT_TRIGGER: u16 = 5;

/// `bytes`, padded with zeros to `length` bytes, in the hexadecimal form of umockdev's ioctl files.
pub fn hex(bytes: impl IntoIterator<Item = u8>, length: usize) -> String {
    bytes.into_iter().chain(std::iter::repeat(0)).take(length).map(|byte| format!("{byte:02X}")).collect()
}

/// A bit mask of `length` bytes in which `bits` are set, in hexadecimal.
pub fn bit_set(bits: &[usize], length: usize) -> String {
    hex(
        (0..length).map(|byte| bits.iter().filter(|&&bit| bit / 8 == byte).map(|bit| 1 << (bit % 8)).sum()),
        length,
    )
}

/// Writes umockdev's description of a wired Xbox 360 gamepad (`pad.umockdev`) and its replies to evdev's
/// queries (`pad.ioctl`).
pub fn write_gamepad_description(dir: &TestDir) {
    let properties = format!(
        "E: DEVNAME={NODE}\nE: SUBSYSTEM=input\nE: ID_INPUT=1\nE: ID_INPUT_JOYSTICK=1\nE: MAJOR=13\nE: MINOR=71"
    );
    dir.write(
        "pad.umockdev",
        format!("P: /devices/virtual/input/input7/event7\nN: input/event7\n{properties}\nA: dev=13:71\n"),
    );
    let buttons = [0x130, 0x131, 0x133, 0x134, 0x136, 0x137, 0x13a, 0x13b, 0x13c, 0x13d, 0x13e];
    let axes = [0, 1, 2, 3, 4, 5, 16, 17];
    let mut replies = vec![
        format!("@DEV {NODE}"),
        format!(
            "EVIOCGID 0 {}",
            hex([3_u16, 0x045e, 0x028e, 0x0114].into_iter().flat_map(u16::to_le_bytes), 8)
        ),
        format!("EVIOCGNAME(0) 9 {}", hex(*b"Test pad", 128)),
        format!("EVIOCGBIT(1) 96 {}", bit_set(&buttons, 96)),
        format!("EVIOCGBIT(3) 8 {}", bit_set(&axes, 8)),
    ];
    for axis in axes {
        let (min, max): (i32, i32) = match axis {
            2 | 5 => (0, 255),
            16 | 17 => (-1, 1),
            _ => (-32768, 32767),
        };
        let request = if axis == 0 { "EVIOCGABS".into() } else { format!("EVIOCGABS({axis})") };
        replies
            .push(format!("{request} 0 {}", hex([0, min, max].into_iter().flat_map(i32::to_le_bytes), 24)));
    }
    dir.write("pad.ioctl", replies.join("\n") + "\n");
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_gamepad_stick_steers_the_car_in_the_same_direction() {
    for (stick, yaw_sign) in [(-26000, 1.0), (26000, -1.0)] {
        let dir = TestDir::new();
        write_gamepad_description(&dir);
        let event = |seconds: f64, axis: u16, value: i32| {
            format!("E: {seconds:.6} 0003 {axis:04x} {value}\nE: {seconds:.6} 0000 0000 0\n")
        };
        dir.write(
            "pad.events",
            [event(0.1, 1, 0), event(1.5, RIGHT_TRIGGER, 150), event(1.6, LEFT_STICK_X, stick)].concat(),
        );
        let mut command = dir
            .command("umockdev-run", &format!("-d pad.umockdev -i {NODE}=pad.ioctl -e {NODE}=pad.events --"));
        let drive =
            TestProcess::start(command.arg(BINARY).args("drive --headless --telemetry out.csv".split(' ')));

        let turning = dir.wait_for_row("the car to turn", |row| row["yaw"].abs() > 0.3);
        assert!(
            turning["yaw_rate"] * yaw_sign > 0.0
                && turning["steering"] * yaw_sign > 0.1
                && turning["vx"] > 1.0,
            "{turning:?}"
        );
        assert!(
            (turning["throttle"] - quantise_live_input((150.0 / 255.0 - 0.06) / 0.94)).abs() < 1e-6,
            "the trigger is analogue: {turning:?}"
        );
        assert_eq!(
            dir.telemetry("out.csv")[0]["throttle"],
            0.0,
            "a trigger reads as released until its first event"
        );
        assert!(String::from_utf8_lossy(&drive.interrupt().stderr).contains("gamepad connected"));
    }
}
