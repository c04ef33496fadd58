//! Roads from OpenCRG and OpenDRIVE files: probing them, driving them, and showing a drive in Foxglove.

use foxglove::Decode;
use foxglove::messages::{FrameTransforms, SceneUpdate};

use crate::support::*;

/// A loop of radius 60 m whose one lane, 4 m wide, is banked by 0.5 rad.
const BOWL: &str = r#"<OpenDRIVE><road id="1" junction="-1" length="376.991118">
    <planView><geometry s="0" x="0" y="0" hdg="0" length="376.991118"><arc curvature="0.016666667"/></geometry></planView>
    <lateralProfile><superelevation s="0" a="-0.5" b="0" c="0" d="0"/></lateralProfile>
    <lanes><laneSection s="0"><right><lane id="-1" type="driving"><width sOffset="0" a="4" b="0" c="0" d="0"/></lane></right>
    </laneSection></lanes><signals><signal id="7"/></signals></road></OpenDRIVE>"#;

#[test]
fn a_banked_road_is_probed_lapped_and_replayed_without_its_file() {
    let dir = TestDir::new();
    dir.write("bowl.xodr", BOWL);
    dir.write("points.csv", "x,y\n0,-1\n62,60\n");
    let checked = dir.json("check bowl.xodr --probe points.csv");
    assert_within(&checked["heights"][0], 0.5_f64.tan(), 0.001);
    assert_within(&checked["heights"][1], 2.0 * 0.5_f64.tan(), 0.001);
    assert_eq!(checked["ignored"][0], "signals (1)");
    let table = String::from_utf8(dir.grouser("check bowl.xodr --probe points.csv").stdout).unwrap();
    assert!(table.starts_with("x,y,z\n0,-1,0.546"), "{table}");

    let laps = dir.json("run --terrain bowl.xodr --laps 1 --record a.mcap")["laps"].clone();
    assert!(laps["completed"] == 1 && laps["off_track"] == 0.0, "{laps}");
    std::fs::remove_file(dir.path("bowl.xodr")).unwrap();
    assert_eq!(dir.json("replay verify a.mcap")["verified"], true);
}

#[test]
fn an_export_for_foxglove_has_a_frame_for_each_mesh_and_the_chassis_goes_where_the_telemetry_says() {
    let dir = TestDir::new();
    dir.json("run --terrain hill-circuit --inputs launch --duration 2 --record a.mcap --telemetry out.csv");
    dir.json("replay export a.mcap --foxglove b.mcap");
    let (bytes, mut meshes, mut frames) =
        (std::fs::read(dir.path("b.mcap")).unwrap(), Vec::new(), Vec::new());
    for message in mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap) {
        match message.channel.schema.as_ref().unwrap().name.as_str() {
            "foxglove.SceneUpdate" => meshes.extend(SceneUpdate::decode(&*message.data).unwrap().entities),
            "foxglove.FrameTransforms" => {
                frames.extend(FrameTransforms::decode(&*message.data).unwrap().transforms)
            }
            _ => assert_eq!(message.channel.topic, "/telemetry"),
        }
    }
    assert!(meshes.len() > 5 && meshes.iter().all(|mesh| !mesh.triangles.is_empty()));
    for mesh in meshes.iter().filter(|mesh| mesh.frame_id != "world") {
        assert!(frames.iter().any(|frame| frame.child_frame_id == mesh.frame_id), "{}", mesh.frame_id);
    }
    let chassis: Vec<_> = frames.iter().filter(|frame| frame.child_frame_id.contains("chassis")).collect();
    let rows = dir.telemetry("out.csv");
    let [first, last] = [0, chassis.len() - 1].map(|index| chassis[index].translation.unwrap());
    let driven = (rows[rows.len() - 1]["x"] - rows[0]["x"]).hypot(rows[rows.len() - 1]["y"] - rows[0]["y"]);
    assert!(driven > 3.0 && ((last.x - first.x).hypot(last.y - first.y) - driven).abs() < 0.4, "{driven}");
}

/// Runs only if `GROUSER_SAMPLES` names a folder that holds `roads/expected.tsv`.
#[test]
fn sample_roads_have_the_heights_that_other_readers_find_if_there_are_any() {
    let Some(samples) = std::env::var_os("GROUSER_SAMPLES").map(|folder| repo_path("").join(folder)) else {
        return;
    };
    let (dir, table) = (TestDir::new(), std::fs::read_to_string(samples.join("roads/expected.tsv")).unwrap());
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').collect()).collect();
    let [x, y, z] = ["x", "y", "z"].map(|name| rows[0].iter().position(|cell| *cell == name).unwrap());
    for rows in rows[1..].chunk_by(|a, b| a[0] == b[0]) {
        let name = rows[0][0];
        dir.write(name, std::fs::read(samples.join("roads").join(name)).unwrap());
        dir.write(
            "points.csv",
            rows.iter().map(|row| format!("{},{}\n", row[x], row[y])).collect::<String>(),
        );
        let heights = dir.json(&format!("check {name} --probe points.csv"))["heights"].clone();
        for (index, row) in rows.iter().enumerate() {
            assert!(
                (heights[index].as_f64().unwrap() - row[z].parse::<f64>().unwrap()).abs() < 0.001,
                "{row:?}"
            );
        }
    }
}
