//! Screenshots of what a user adds to the picture: a model, skid marks and forces.

use base64::Engine;

use crate::support::*;

fn count(desk: &Desk, arguments: &str, test: impl Fn([i32; 3]) -> bool) -> usize {
    desk.json(&format!("screenshot --terrain flat --no-overlay --output a.png {arguments}"));
    image::open(desk.path("a.png"))
        .unwrap()
        .into_rgb8()
        .pixels()
        .filter(|pixel| test(pixel.0.map(i32::from)))
        .count()
}

/// Two triangles that face up: a green one with a texture at the front, and a blue one behind, named as a wheel.
fn write_model(desk: &Desk) {
    let points = [0.0_f32, 0.0, 2.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0].map(f32::to_le_bytes).concat();
    image::RgbImage::from_pixel(2, 2, [0, 255, 0].into()).save(desk.path("green paint.png")).unwrap();
    let mesh = |material: u32| serde_json::json!({ "primitives": [{ "attributes": { "POSITION": 0 }, "material": material }] });
    let model = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }],
        "nodes": [{ "mesh": 0 }, { "mesh": 1, "name": "Spare_Wheel", "scale": [1, 1, -1] }],
        "meshes": [mesh(0), mesh(1)],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }, { "pbrMetallicRoughness": { "baseColorFactor": [0, 0, 1, 1] } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": "green%20paint.png" }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(points)) }],
    });
    desk.write("car.gltf", model.to_string());
    desk.write("car.toml", "extends = 'sedan'\nchassis.model = { file = 'car.gltf' }");
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_users_model_replaces_the_bodywork_front_first_and_travels_in_a_replay() {
    let desk = Desk::new();
    write_model(&desk);
    let run = desk.json("run --vehicle car.toml --duration 0.1 --record a.mcap");
    assert_eq!(run["state_hash"], desk.json("run --vehicle sedan --duration 0.1")["state_hash"]);
    let is_blue = |[r, g, b]: [i32; 3]| b > 150 && r < 60 && g < 60;
    assert_eq!(
        count(
            &desk,
            "--vehicle car.toml --camera top --set vehicle.chassis.model.leave_out=['wheel']",
            is_blue
        ),
        0
    );

    ["car.toml", "car.gltf", "green paint.png"]
        .iter()
        .for_each(|name| std::fs::remove_file(desk.path(name)).unwrap());
    desk.json("screenshot a.mcap --camera top --no-overlay --output top.png");
    let picture = image::open(desk.path("top.png")).unwrap().into_rgb8();
    let ([r, g, b], behind) = (picture.get_pixel(640, 335).0, picture.get_pixel(640, 395).0.map(i32::from));
    assert!(g > 150 && r < 60 && b < 60 && is_blue(behind), "{r} {g} {b}, {behind:?}");
}

#[test]
fn a_bad_model_is_refused_with_its_cause() {
    let desk = Desk::new();
    write_model(&desk);
    desk.fails(
        "run --vehicle car.toml --set vehicle.chassis.model.leave_out=['tyre']",
        2,
        &["no node", "tyre"],
    );
    desk.fails("run --vehicle car.toml --set vehicle.chassis.model.scale=1000", 2, &["200 m"]);
    desk.write("green paint.png", "no picture");
    desk.fails("check car.toml", 2, &["car.gltf", "image 0"]);
    desk.write("car.gltf", "{\n\"asset\": 3 }");
    desk.fails("check car.toml", 2, &["car.gltf:2"]);
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn locked_wheels_leave_marks_and_show_their_friction_and_rolling_ones_do_not() {
    let desk = Desk::new();
    let [rolling, locked] = [0.0, 1.0].map(|brake| {
        desk.write("in.csv", format!("time,throttle,brake\n0,0.4,0\n6,0.4,0\n6.01,0,{brake}"));
        let friction = count(&desk, "--inputs in.csv --at 6.8 --camera top --forces", |[r, g, b]| {
            r > 240 && g < 130 && b > 200
        });
        let picture = image::open(desk.path("a.png")).unwrap().into_rgb8();
        let behind: Vec<u8> = (560..720)
            .map(|x| (500..560).map(|y| u32::from(picture.get_pixel(x, y)[1])).sum::<u32>())
            .map(|sum| (sum / 60) as u8)
            .collect();
        (friction, behind.iter().filter(|&&grey| f64::from(grey) < 0.65 * f64::from(behind[80])).count())
    });
    assert!(rolling.1 < 3 && locked.1 >= 8 && locked.0 > 3 * rolling.0, "{rolling:?}, {locked:?}");
}

/// The mean colour of a part of the picture, given by its corners.
fn mean_colour(desk: &Desk, [left, top, right, bottom]: [u32; 4]) -> [f64; 3] {
    let picture = image::open(desk.path("a.png")).unwrap().into_rgb8();
    let pixels = || {
        (left..right).flat_map(|x| (top..bottom).map(move |y| (x, y))).map(|(x, y)| picture.get_pixel(x, y))
    };
    [0, 1, 2]
        .map(|channel| pixels().map(|pixel| f64::from(pixel[channel])).sum::<f64>() / pixels().count() as f64)
}

const FOREGROUND: [u32; 4] = [0, 640, 1280, 720];

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_mesh_for_the_ground_is_lit_like_the_plane_whichever_way_it_is_wound() {
    let desk = Desk::new();
    let ground = |terrain: &str| {
        desk.json(&format!("screenshot --terrain {terrain} --no-overlay --output a.png"));
        mean_colour(&desk, FOREGROUND)[1]
    };
    let plane = ground("flat");
    for faces in ["f 1 2 3\nf 1 3 4", "f 3 2 1\nf 4 3 1"] {
        desk.write("square.obj", format!("v -100 -100 0\nv 100 -100 0\nv 100 100 0\nv -100 100 0\n{faces}"));
        let mesh = ground("square.obj");
        assert!((mesh / plane - 1.0).abs() < 0.1, "{mesh} against {plane}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Vulkan and OpenGL drivers; tools/test installs them and runs this"]
fn opengl_draws_what_vulkan_does_and_a_picture_that_is_not_ours_is_kept() {
    let desk = Desk::new();
    let [vulkan, opengl] = [None, Some("none.json")].map(|drivers| {
        let mut command = desk.command(BINARY, "screenshot --terrain flat --output a.png --json");
        result_of(&command.envs(drivers.map(|list| ("VK_ICD_FILENAMES", list))).output().unwrap());
        // The sky, the car and the road.
        [[400, 0, 900, 100], [560, 330, 720, 400], [400, 640, 900, 720]]
            .map(|part| mean_colour(&desk, part))
            .concat()
    });
    assert!(
        vulkan[2] > 150.0 && vulkan.iter().zip(&opengl).all(|(a, b)| (a - b).abs() < 6.0),
        "{vulkan:?} {opengl:?}"
    );

    image::RgbImage::new(1280, 720).save(desk.path("a.png")).unwrap();
    desk.fails("screenshot --output a.png", 2, &["--overwrite"]);
    let mut window = desk.command("xvfb-run", "-a env VK_ICD_FILENAMES=none.json");
    let said = window.args([BINARY, "drive", "--duration", "0.1"]).output().unwrap();
    let said = String::from_utf8_lossy(&[said.stdout, said.stderr].concat()).into_owned();
    assert!(said.contains("needs a Vulkan driver") && !said.contains("no display"), "{said}");
}
