//! Tests of the terrain readers and generators. The input files are built here, from each format's own rules.

use std::io::Cursor;

use base64::Engine;
use serde_json::json;
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use super::*;
use crate::allocations::largest_allocation;
use crate::files::{Bundle, FileName};
use crate::math::testing::assert_near;

/// The location of an in-memory file.
fn location(name: &str, bytes: &[u8]) -> Location {
    let name = FileName { is_builtin: false, path: name.into() };
    Location::disk(&name.path).with_bundle(&Bundle::sealed([(name, Arc::new(bytes.to_vec()))].into()))
}

pub(super) fn open(name: &str, bytes: &[u8], settings: &[&str]) -> Result<Terrain, InputError> {
    Terrain::open(&location(name, bytes), settings.iter().map(|setting| setting.parse().unwrap()).collect())
}

/// A ramp of 4 by 2 m that rises by 1 m along x.
const RAMP: [[f32; 3]; 4] = [[-2.0, -1.0, 0.0], [2.0, -1.0, 1.0], [-2.0, 1.0, 0.0], [2.0, 1.0, 1.0]];
const FACES: [[usize; 3]; 2] = [[0, 1, 2], [2, 1, 3]];

fn floats(numbers: impl IntoIterator<Item = f32>) -> Vec<u8> {
    numbers.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// `RAMP` as a glTF file: y up, as a triangle strip with padded vertices, stored at half size and off centre,
/// with two nested nodes that undo both.
fn gltf(is_binary: bool) -> Vec<u8> {
    let data = floats(RAMP.iter().flat_map(|&[x, y, z]| [x / 2.0 - 5.0, z / 2.0, -y / 2.0, f32::NAN]));
    let uri = (!is_binary).then(|| {
        format!("data:application/octet-stream;base64,{}", base64::prelude::BASE64_STANDARD.encode(&data))
    });
    let mut text = json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }],
        "nodes": [{ "scale": [2, 2, 2], "children": [1] }, { "translation": [5, 0, 0], "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 5 }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 64, "byteStride": 16 }], "buffers": [{ "byteLength": 64, "uri": uri }],
    })
    .to_string();
    text += &" ".repeat(text.len().next_multiple_of(4) - text.len());
    let word = |number: usize| (number as u32).to_le_bytes();
    let binary = [
        b"glTF",
        &word(2)[..],
        &word(92 + text.len()),
        &word(text.len()),
        b"JSON",
        text.as_bytes(),
        &word(64),
        b"BIN\0",
        &data,
    ]
    .concat();
    if is_binary { binary } else { text.into() }
}

/// `RAMP` in each mesh format, as a file name and its contents.
fn meshes() -> Vec<(&'static str, Vec<u8>)> {
    let vertices = |word: &str, face: &[usize]| {
        face.iter()
            .map(|&corner| RAMP[corner])
            .map(|[x, y, z]| format!("{word}{x} {y} {z}\n"))
            .collect::<String>()
    };
    let facets: String = FACES
        .iter()
        .map(|face| {
            format!("facet normal 0 0 0\nouter loop\n{}endloop\nendfacet\n", vertices("vertex ", face))
        })
        .collect();
    let facet = |face: &[usize; 3]| {
        [floats([0.0; 3].into_iter().chain(face.iter().flat_map(|&corner| RAMP[corner]))), vec![0; 2]]
            .concat()
    };
    let header = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n";
    vec![
        ("a.obj", format!("{}f 1 2 4 3\n", vertices("v ", &[0, 1, 2, 3])).into()),
        ("a.ply", format!("{header}{}4 0 1 3 2\n", vertices("", &[0, 1, 2, 3])).into()),
        ("a.stl", format!("solid a ramp\n{facets}endsolid a ramp\n").into()),
        // Some exporters start a binary file with `solid`, as a text file starts.
        ("b.STL", [format!("{:80}\x02\0\0\0", "solid").into(), facet(&FACES[0]), facet(&FACES[1])].concat()),
        ("a.gltf", gltf(false)),
        ("a.glb", gltf(true)),
    ]
}

/// A 3 by 2 height map in fifths of the full height: the top row, which is at +y, and then the bottom row.
const FIFTHS: [u8; 6] = [5, 4, 3, 0, 1, 2];

/// `FIFTHS` in each raster format, as a file name and its contents.
fn maps() -> Vec<(&'static str, Vec<u8>)> {
    let grey = image::DynamicImage::from(
        image::GrayImage::from_vec(3, 2, FIFTHS.map(|fifths| 51 * fifths).into()).unwrap(),
    );
    let saved = |image: image::DynamicImage, format| {
        let mut file = Cursor::new(Vec::new());
        image.write_to(&mut file, format).map(|()| file.into_inner()).unwrap()
    };
    let [mut sixteen_bit, mut metres] = [(); 2].map(|()| Cursor::new(Vec::new()));
    TiffEncoder::new(&mut sixteen_bit)
        .unwrap()
        .write_image::<colortype::Gray16>(3, 2, &FIFTHS.map(|fifths| 13107 * u16::from(fifths)))
        .unwrap();
    let mut encoder = TiffEncoder::new(&mut metres).unwrap();
    let mut image = encoder.new_image::<colortype::Gray32Float>(3, 2).unwrap();
    image.encoder().write_tag(Tag::ModelPixelScaleTag, &[10.0, 10.0, 0.0][..]).unwrap();
    image.write_data(&FIFTHS.map(|fifths| 300.0 + f32::from(fifths))).unwrap();
    vec![
        ("a.png", saved(grey.clone(), image::ImageFormat::Png)),
        ("b.png", saved(grey.to_luma16().into(), image::ImageFormat::Png)),
        ("c.png", saved(grey.to_rgba8().into(), image::ImageFormat::Png)),
        ("a.bmp", saved(grey, image::ImageFormat::Bmp)),
        ("a.tif", sixteen_bit.into_inner()),
        ("metres.tif", metres.into_inner()),
        ("metres.asc", "NCOLS 3\nNROWS 2\nxllcorner 4e5\nyllcorner 5e6\ncellsize 10\nNODATA_value -1\n305 304 303\n300 301\n302\n".into()),
    ]
}

#[test]
fn each_mesh_format_gives_the_same_ramp_and_scales_to_a_size() {
    for (name, bytes) in meshes() {
        assert_near(
            crate::shapes::load_mesh(&location(name, &bytes)).unwrap().area(),
            2.0 * 17.0_f64.sqrt(),
            1e-6,
        );
        assert_near(open(name, &bytes, &[]).unwrap().height(&Vec2::new(1.0, 0.5)).unwrap(), 0.75, 1e-6);
        assert_near(
            open(name, &bytes, &["ground.size=[40, 20, 2]"]).unwrap().height(&Vec2::new(10.0, 5.0)).unwrap(),
            1.5,
            1e-6,
        );
        let truncated = &bytes[..bytes.len() - if name.ends_with("stl") { 17 } else { 5 }];
        assert!(open(name, truncated, &[]).is_err(), "{name}");
    }
}

#[test]
fn each_height_map_format_has_its_top_row_at_positive_y_and_white_at_full_height() {
    for (name, bytes) in maps() {
        let terrain =
            open(name, &bytes, if name.starts_with("metres") { &[] } else { &["ground.size=[20, 10, 5]"] })
                .unwrap();
        for (point, height) in [
            ([-10.0, 5.0], 5.0),
            ([10.0, 5.0], 3.0),
            ([-10.0, -5.0], 0.0),
            ([5.0, -5.0], 1.5),
            ([0.0, 0.0], 2.5),
        ] {
            assert_near(terrain.height(&point.into()).unwrap(), height, 1e-5);
        }
        assert!(terrain.height(&Vec2::new(10.1, 0.0)).is_none());
    }
}

#[test]
fn a_cell_with_no_data_takes_its_neighbours_height() {
    let grid = b"ncols 4\nnrows 2\ncellsize 1\n7 -9999 -9999 9\n7 nan -9999.0 9\n";
    assert_eq!(
        Raster::load(&location("a.asc", grid)).unwrap().values,
        [7.0, 7.0, 9.0, 9.0, 7.0, 7.0, 9.0, 9.0]
    );
}

#[test]
fn a_header_with_too_many_pixels_is_rejected_before_decoding() {
    let mut bitmap = maps().remove(3).1;
    bitmap[18..26].copy_from_slice(&[0, 0x40, 0, 0, 0, 0x40, 0, 0]);
    for (name, bytes) in [("a.bmp", &bitmap[..]), ("a.asc", b"ncols 90000\nnrows 90000\ncellsize 1\n1 2\n")] {
        assert!(
            Raster::load(&location(name, bytes)).unwrap_err().to_string().contains("more than the limit")
        );
    }
}

#[test]
fn corrupted_files_cause_no_panic_and_no_huge_allocation() {
    const HOSTILE_VALUES: [&[u8]; 8] =
        [b"-1", b"4294967295", b"1e308", b"nan", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\n", b"99999"];
    let mut random = fastrand::Rng::with_seed(9);
    let circuit =
        ("a.csv", b"# x_m,y_m,w_tr_right_m,w_tr_left_m\n0,0,4,5\n90,0,4,5\n90,50,4,5\n0,60,3,3\n".to_vec());
    let terrain = ("a.toml", b"[ground]\nhills = { points = 9, seed = 3 }\nsize = [9, 9, 1]\n[[material]]\nname = 'mud'\npatch = [{ position = [1, 2], radius = 3 }]\n".to_vec());
    for (name, original) in meshes().into_iter().chain(maps()).chain([circuit, terrain]) {
        for attempt in 0..600 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..4) {
                let (at, word) =
                    (random.usize(..bytes.len()), HOSTILE_VALUES[random.usize(..HOSTILE_VALUES.len())]);
                match random.u8(..4) {
                    0 => bytes[at] = random.u8(..),
                    1 => bytes[at] ^= 1 << random.u8(..8),
                    2 => bytes.truncate(at + 1),
                    _ => {
                        _ = bytes.splice(
                            at..(at + [1, word.len()][random.usize(..2)]).min(bytes.len()),
                            word.iter().copied(),
                        )
                    }
                }
            }
            let size: &[&str] = if name.ends_with("csv") { &[] } else { &["ground.size=[20, 10, 5]"] };
            let largest = largest_allocation(|| _ = open(name, &bytes, size));
            assert!(largest < 100 << 20, "{name}, attempt {attempt}: {largest} bytes");
        }
    }
}

/// ISO 8608 gives G(n) = G(0.1)·(0.1 / n)², so the octave from n to 2n has a variance of G(0.1)·0.01 / 2n.
#[test]
fn a_road_has_the_roughness_of_its_class_in_each_octave() {
    for (class, density) in [("A", 16e-6), ("D", 1024e-6)] {
        let road =
            open("a.toml", format!("ground.road = {{ class = '{class}', length = 900 }}").as_bytes(), &[])
                .unwrap();
        let window = |index: usize| 1.0 - (std::f64::consts::TAU * index as f64 / 8000.0).cos();
        let heights: Vec<f64> = (0..8000)
            .map(|index| window(index) * road.height(&Vec2::new(50.0 + 0.1 * index as f64, 0.8)).unwrap())
            .collect();
        let variance = |cycles: u32| {
            let turn =
                |index: usize| (std::f64::consts::TAU * f64::from(cycles) * index as f64 / 8000.0).sin_cos();
            let sum: Vec2 = heights
                .iter()
                .enumerate()
                .map(|(index, height)| Vec2::from(<[f64; 2]>::from(turn(index))) * *height)
                .sum();
            // The Hann window has a mean square of 1.5.
            2.0 * sum.norm_squared() / (8000.0 * 8000.0 * 1.5)
        };
        for cycles in [100, 400, 800] {
            assert_near(
                (cycles..2 * cycles).map(variance).sum::<f64>()
                    / (density * 0.01 / (2.0 * f64::from(cycles) / 800.0)),
                1.0,
                0.2,
            );
        }
    }
}

#[test]
fn a_circuit_through_points_of_a_circle_is_that_circle() {
    let rows: String = (0..12)
        .map(|step| (f64::from(step) * 30.0).to_radians().sin_cos())
        .map(|(y, x)| format!("{};{};3;5\n", 100.0 * x, 100.0 * y))
        .collect();
    let file = location("a.csv", format!("x;y;w_right;w_left\n{rows}").as_bytes());
    let circuit = super::roads::track::TrackSpec::default().load(&file, None).unwrap().route.unwrap();
    assert_near(circuit.length(), 628.3, 0.5);
    let projection = circuit.project(&Vec2::new(0.0, 98.0)).unwrap();
    for (found, expected) in
        [(projection.distance, 157.1), (projection.offset, 2.0), (projection.edge_distance, 3.0)]
    {
        assert_near(found, expected, 0.15);
    }
}

#[test]
fn no_typo_in_a_built_in_terrain_is_silently_misread() {
    crate::files::mutation::assert_no_mistake_is_misread::<TerrainSpec>(
        Kind::Terrain,
        Some(Terrain::schema()),
    );
}
