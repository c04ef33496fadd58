//! The OutGauge and OutSim UDP packets, received on loopback and compared with the telemetry.

use std::net::UdpSocket;
use std::time::Duration;

use crate::support::*;

#[test]
fn packets_match_the_telemetry_of_a_left_turn() {
    let (dir, sockets) = (TestDir::new(), [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap()));
    dir.write("in.csv", "time,throttle,steering\n0,0.5,0.2\n");
    let [gauge, sim] = sockets.each_ref().map(|socket| socket.local_addr().unwrap());
    let arguments = format!(
        "drive --headless --inputs in.csv --duration 60 --telemetry out.csv --outgauge {gauge} --outsim {sim}"
    );
    let _drive = TestProcess::start(&mut dir.command(BINARY, &arguments));
    // Returns the first packet stamped at or after `milliseconds`, the packet read as 32-bit floats, and the
    // telemetry row for its time.
    let packet_after = |socket: &UdpSocket, milliseconds: u32| loop {
        let mut packet = [0; 128];
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        let length = socket.recv(&mut packet).unwrap();
        let time = u32::from_le_bytes(*packet.first_chunk().unwrap());
        if time >= milliseconds {
            let floats: Vec<f64> = packet[..length]
                .chunks(4)
                .map(|word| f32::from_le_bytes(word.try_into().unwrap()).into())
                .collect();
            dir.wait_for_row("the telemetry to reach the packet's time", |row| {
                row["time"] > f64::from(time) / 1e3
            });
            break (packet, floats, dir.telemetry("out.csv").swap_remove(time as usize / 10));
        }
    };
    let assert_near =
        |found: f64, expected: f64| assert!((found / expected - 1.0).abs() < 0.05, "{found} {expected}");
    let (packet, floats, row) = packet_after(&sockets[0], 1500);
    assert_eq!((floats.len() * 4, f64::from(packet[10]), floats[12]), (92, row["gear"] + 1.0, 0.5));
    assert_near(floats[3], row["vx"]);
    assert_near(floats[4], row["engine_rpm"]);
    let (packet, floats, row) = packet_after(&sockets[1], 2500);
    assert_eq!(floats.len() * 4, 64);
    assert_near(floats[3], row["yaw_rate"]);
    assert_near(floats[4], row["yaw"]);
    assert_near(floats[6], row["roll"]);
    assert_near(floats[7].hypot(floats[8]), row["ax"].hypot(row["ay"]));
    assert_near(f64::from(i32::from_le_bytes(*packet[52..].first_chunk().unwrap())) / 65536.0, -row["y"]);
}

#[test]
fn a_configured_id_is_appended_to_each_packet() {
    let (dir, sockets) = (TestDir::new(), [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap()));
    let [gauge, sim] = sockets.each_ref().map(|socket| socket.local_addr().unwrap());
    let arguments =
        format!("drive --headless --outgauge {gauge} --outgauge-id 7 --outsim {sim} --outsim-id -2");
    let _drive = TestProcess::start(&mut dir.command(BINARY, &arguments));
    for (socket, length, id) in [(&sockets[0], 96, 7_i32), (&sockets[1], 68, -2)] {
        let mut packet = [0; 128];
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        assert_eq!(socket.recv(&mut packet).unwrap(), length);
        assert_eq!(packet[length - 4..length], id.to_le_bytes());
    }
}
