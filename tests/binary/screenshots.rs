//! Screenshots: users' glTF models, skid marks, force arrows, ground meshes and the OpenGL fallback.

use base64::Engine;

use crate::support::*;

/// Takes a screenshot as `a.png`, and counts the pixels whose RGB values satisfy `predicate`.
fn count_pixels(dir: &TestDir, arguments: &str, predicate: impl Fn([i32; 3]) -> bool) -> usize {
    dir.json(&format!("screenshot --terrain flat --no-overlay --output a.png {arguments}"));
    image::open(dir.path("a.png"))
        .unwrap()
        .into_rgb8()
        .pixels()
        .filter(|pixel| predicate(pixel.0.map(i32::from)))
        .count()
}

/// Writes `car.toml` and its glTF model, which has two upward-facing triangles: a textured green one at the
/// front, and a blue one at the rear whose node is named `Spare_Wheel`.
fn write_model(dir: &TestDir) {
    let points = [0.0_f32, 0.0, 2.0, 1.0, 0.0, 0.0, -1.0, 0.0, 0.0].map(f32::to_le_bytes).concat();
    image::RgbImage::from_pixel(2, 2, [0, 255, 0].into()).save(dir.path("green paint.png")).unwrap();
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
    dir.write("car.gltf", model.to_string());
    dir.write("car.toml", "extends = 'sedan'\nchassis.model = { file = 'car.gltf' }");
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_users_model_replaces_the_bodywork_faces_forwards_and_is_embedded_in_a_replay() {
    let dir = TestDir::new();
    write_model(&dir);
    let run = dir.json("run --vehicle car.toml --duration 0.1 --record a.mcap");
    assert_eq!(run["state_hash"], dir.json("run --vehicle sedan --duration 0.1")["state_hash"]);
    let is_blue = |[r, g, b]: [i32; 3]| b > 150 && r < 60 && g < 60;
    assert_eq!(
        count_pixels(
            &dir,
            "--vehicle car.toml --camera top --set vehicle.chassis.model.leave_out=['wheel']",
            is_blue
        ),
        0
    );

    ["car.toml", "car.gltf", "green paint.png"]
        .iter()
        .for_each(|name| std::fs::remove_file(dir.path(name)).unwrap());
    dir.json("screenshot a.mcap --camera top --no-overlay --output top.png");
    let picture = image::open(dir.path("top.png")).unwrap().into_rgb8();
    let ([r, g, b], behind) = (picture.get_pixel(640, 335).0, picture.get_pixel(640, 395).0.map(i32::from));
    assert!(g > 150 && r < 60 && b < 60 && is_blue(behind), "{r} {g} {b}, {behind:?}");
}

#[test]
fn a_bad_model_is_rejected_with_its_cause() {
    let dir = TestDir::new();
    write_model(&dir);
    dir.assert_exit(
        "run --vehicle car.toml --set vehicle.chassis.model.leave_out=['tyre']",
        2,
        &["no node", "tyre"],
    );
    dir.assert_exit("run --vehicle car.toml --set vehicle.chassis.model.scale=1000", 2, &["200 m"]);
    dir.write("green paint.png", "no picture");
    dir.assert_exit("check car.toml", 2, &["car.gltf", "image 0"]);
    dir.write("car.gltf", "{\n\"asset\": 3 }");
    dir.assert_exit("check car.toml", 2, &["car.gltf:2"]);
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn only_locked_wheels_leave_skid_marks_and_show_large_friction_arrows() {
    let dir = TestDir::new();
    // Each result is (pixels in the friction arrows' colour, pixel columns behind the car that skid marks
    // darken).
    let [rolling, locked] = [0.0, 1.0].map(|brake| {
        dir.write("in.csv", format!("time,throttle,brake\n0,0.4,0\n6,0.4,0\n6.01,0,{brake}"));
        let friction = count_pixels(&dir, "--inputs in.csv --at 6.8 --camera top --forces", |[r, g, b]| {
            r > 240 && g < 130 && b > 200
        });
        // By then the smoke, which hides the marks, has cleared.
        dir.json(
            "screenshot --terrain flat --no-overlay --output a.png --inputs in.csv --at 9.6 --camera top",
        );
        let picture = image::open(dir.path("a.png")).unwrap().into_rgb8();
        let behind: Vec<u8> = (560..720)
            .map(|x| (500..560).map(|y| u32::from(picture.get_pixel(x, y)[1])).sum::<u32>())
            .map(|sum| (sum / 60) as u8)
            .collect();
        (friction, behind.iter().filter(|&&grey| f64::from(grey) < 0.65 * f64::from(behind[80])).count())
    });
    assert!(rolling.1 < 3 && locked.1 >= 8 && locked.0 > 3 * rolling.0, "{rolling:?}, {locked:?}");
}

/// The mean RGB values in a rectangle of `a.png`, whose edges are given in pixels.
fn mean_colour(dir: &TestDir, [left, top, right, bottom]: [u32; 4]) -> [f64; 3] {
    let picture = image::open(dir.path("a.png")).unwrap().into_rgb8();
    let pixels = || {
        (left..right).flat_map(|x| (top..bottom).map(move |y| (x, y))).map(|(x, y)| picture.get_pixel(x, y))
    };
    [0, 1, 2]
        .map(|channel| pixels().map(|pixel| f64::from(pixel[channel])).sum::<f64>() / pixels().count() as f64)
}

/// The bottom strip of a screenshot, which shows only ground.
const FOREGROUND: [u32; 4] = [0, 640, 1280, 720];

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_ground_mesh_is_lit_like_the_plane_with_either_winding_order() {
    let dir = TestDir::new();
    let ground = |terrain: &str| {
        dir.json(&format!("screenshot --terrain {terrain} --no-overlay --output a.png"));
        mean_colour(&dir, FOREGROUND)[1]
    };
    let plane = ground("flat");
    for faces in ["f 1 2 3\nf 1 3 4", "f 3 2 1\nf 4 3 1"] {
        dir.write("square.obj", format!("v -100 -100 0\nv 100 -100 0\nv 100 100 0\nv -100 100 0\n{faces}"));
        let mesh = ground("square.obj");
        assert!((mesh / plane - 1.0).abs() < 0.1, "{mesh} against {plane}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Vulkan and OpenGL drivers; tools/test installs them and runs this"]
fn opengl_matches_vulkan_and_another_programs_image_is_not_overwritten() {
    let dir = TestDir::new();
    let [vulkan, opengl] = [None, Some("none.json")].map(|drivers| {
        let mut command = dir.command(BINARY, "screenshot --terrain flat --output a.png --json");
        json_result(&command.envs(drivers.map(|list| ("VK_ICD_FILENAMES", list))).output().unwrap());
        // Sample the sky, the car and the road.
        [[400, 0, 900, 100], [560, 330, 720, 400], [400, 640, 900, 720]]
            .map(|region| mean_colour(&dir, region))
            .concat()
    });
    assert!(
        vulkan[2] > 150.0 && vulkan.iter().zip(&opengl).all(|(a, b)| (a - b).abs() < 6.0),
        "{vulkan:?} {opengl:?}"
    );

    image::RgbImage::new(1280, 720).save(dir.path("a.png")).unwrap();
    dir.assert_exit("screenshot --output a.png", 2, &["--overwrite"]);
    let mut window = dir.command("xvfb-run", "-a env VK_ICD_FILENAMES=none.json");
    let output = window.args([BINARY, "drive", "--duration", "0.1"]).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(printed.contains("needs a Vulkan driver") && !printed.contains("no display"), "{printed}");
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_screenshot_has_the_size_that_is_asked_for() {
    let dir = TestDir::new();
    for [width, height] in [[1920, 1080], [333, 701]] {
        dir.json(&format!("screenshot --terrain flat --size {width}x{height} --output a.png"));
        let picture = image::open(dir.path("a.png")).unwrap().into_rgb8();
        let is_red = |&y: &u32| picture.get_pixel(width / 2, y)[0] / 2 > picture.get_pixel(width / 2, y)[1];
        assert_eq!(picture.dimensions(), (width, height));
        assert!((0..height).filter(is_red).count() as u32 > height / 10, "the red car is in the middle");
    }
    for size in ["1920", "0x100", "9000x100", "100x-5"] {
        dir.assert_exit(&format!("screenshot --size {size} --output b.png"), 2, &["from 64 to 8192"]);
    }
}
