//! Tests of the road and circuit readers. The files are built here, and the expected values come from their geometry.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::allocations::largest_allocation;
use crate::files::InputError;
use crate::math::testing::assert_near;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::collision::cast_ray;
use crate::physics::geometry::{Aabb, Shape};
use crate::terrain::Terrain;
use crate::terrain::tests::open;

fn height(terrain: &Terrain, x: f64, y: f64) -> f64 {
    terrain.height(&Vec2::new(x, y)).unwrap()
}

fn refusal(name: &str, bytes: &[u8]) -> String {
    open(name, bytes, &[]).err().expect("the file must be refused").to_string()
}

/// An OpenCRG file with sections at v = -2, 0 and 2 m, a metre apart. `record` gives each row's values.
fn crg(
    format: &str,
    sections: &str,
    channels: &str,
    rows: usize,
    record: impl Fn(f64) -> Vec<f64>,
) -> Vec<u8> {
    let header = format!(
        "$CT\na test\n$\n$ROAD_CRG\nreference_line_end_u = {}\nreference_line_increment = 1.0 ! metres\nlong_section_v_right = -2\n\
         long_section_v_left = 2\n{sections}$\n$KD_DEFINITION\n#:{format}\n{channels}D:long section 1,m\nD:long section 2,m\n\
         D:long section 3,m\n$\n$$$$$$$$\n",
        rows - 1
    );
    let mut bytes = header.into_bytes();
    for values in (0..rows).map(|row| record(row as f64)) {
        let text = |width: usize| {
            let field = |value: &f64| {
                if value.is_nan() { format!("{:>width$}", "*missing*") } else { format!("{value:width$.6}") }
            };
            values
                .chunks(80 / width)
                .flat_map(|line| (line.iter().map(field).collect::<String>() + "\n").into_bytes())
                .collect()
        };
        bytes.extend::<Vec<u8>>(match format {
            "LRFI" => text(10),
            "LDFI" => text(20),
            "KRBI" => values.iter().flat_map(|&value| (value as f32).to_be_bytes()).collect(),
            _ => values.iter().flat_map(|value| value.to_be_bytes()).collect(),
        });
    }
    bytes
}

const LINE_CHANNELS: &str =
    "D:reference line phi,rad\nD:reference line slope,m/m\nD:reference line banking,m/m\n";

/// A left-hand helix of radius 50 m about (0, 50), with a grade of 5%, a bank of -10% and a crown of 4 cm.
fn helix(format: &str) -> Vec<u8> {
    crg(format, "$ROAD_CRG_MODS\n", LINE_CHANNELS, 100, |u| {
        vec![(u - 0.5) / 50.0, 0.05, -0.1, 0.0, 0.04, 0.0]
    })
}

/// A straight road of 20 m whose heights are u/100 on the right, u/50 in the middle, and missing on the left.
fn wedge(sections: &str) -> Terrain {
    open("wedge.crg", &crg("LRFI", sections, "", 21, |u| vec![u / 100.0, u / 50.0, f64::NAN]), &[]).unwrap()
}

#[test]
fn a_curved_sloped_and_banked_road_reads_alike_in_all_four_formats() {
    for format in ["LRFI", "LDFI", "KRBI", "KDBI"] {
        let road = open("helix.crg", &helix(format), &[]).unwrap();
        for (u, v) in [(10.0, 0.0), (33.0, 1.0), (70.0, -1.5), (90.0, 2.0)] {
            let (angle, radius) = (u / 50.0_f64, 50.0 - v);
            let expected = 0.05 * u - 0.1 * v + 0.04 * (1.0 - f64::abs(v) / 2.0);
            assert_near(height(&road, radius * angle.sin(), 50.0 - radius * angle.cos()), expected, 2e-4);
        }
        assert_near(road.circuit().unwrap().length(), 99.0, 0.05);
    }
}

#[test]
fn modifiers_scale_and_move_the_road() {
    let mods = |keys: &str| wedge(&format!("$ROAD_CRG_MODS\n{keys}\n"));
    assert_near(height(&mods(""), 10.0, 2.0), 0.2, 1e-6);
    assert_near(height(&mods("grid_nan_mode = 1\ngrid_nan_offset = -0.03"), 10.0, 2.0), -0.03, 1e-6);
    assert_near(
        height(&mods("scale_z_grid = 3\nscale_length = 2\nscale_width = 0.5"), 20.0, -1.0),
        0.3,
        1e-6,
    );
    let turned =
        mods(&format!("refline_offset_phi = {FRAC_PI_2}\nrefline_offset_x = 100\nrefline_offset_z = 7"));
    assert_near(height(&turned, 102.0, 10.0), 7.1, 1e-6);
    let placed =
        mods(&format!("refpoint_u_fraction = 0.5\nrefpoint_x = 5\nrefpoint_z = 1\nrefpoint_phi = {PI}"));
    assert_near(height(&placed, 0.0, 0.0), 1.0 + 5.0 / 50.0, 1e-6);
    // With no modifiers, the standard moves the road's start to the origin.
    assert_near(
        height(&wedge("reference_line_start_x = 300\nreference_line_start_z = 9\n"), 10.0, 0.0),
        0.2,
        1e-6,
    );
}

#[test]
fn border_modes_continue_the_road_and_smoothing_fades_it() {
    let options = |keys: &str| wedge(&format!("$ROAD_CRG_OPTS\n{keys}\n"));
    for (mode, beyond_end, beyond_side) in [(1, 0.01, 0.01), (2, 0.41, 0.11), (3, 0.1, 0.2), (4, 0.3, 0.15)] {
        let road = options(&format!("border_mode_u = {mode}\nborder_offset_u = 0.01"));
        assert_near(height(&road, 25.0, 0.0), beyond_end, 1e-6);
        let road = options(&format!("border_mode_v = {mode}\nborder_offset_v = 0.01"));
        assert_near(height(&road, 10.0, -3.0), beyond_side, 1e-6);
    }
    assert_near(height(&options("border_smooth_uend = 10"), 15.0, 0.0), 0.5 * 0.3, 1e-6);
}

#[test]
fn a_file_takes_the_data_of_the_one_that_it_refers_to() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("helix.crg", &helix("KRBI"));
    write("lifted.crg", b"$ROAD_CRG_FILE\n helix.crg\n$\n$ROAD_CRG_MODS\nrefline_offset_z = 2\n$\n");
    write("loop.crg", b"$ROAD_CRG_FILE\nloop.crg\n$\n");
    let load =
        |name: &str| Terrain::open(&crate::files::Location::disk(folder.path().join(name)), Vec::new());
    assert_near(height(&load("lifted.crg").unwrap(), 0.0, 0.0), 2.04, 1e-6);
    assert!(load("loop.crg").err().unwrap().place().unwrap().ends_with("loop.crg:2"));
}

#[test]
fn a_damaged_opencrg_file_is_refused_with_its_place() {
    let text = String::from_utf8(helix("LRFI")).unwrap();
    for (from, to, expected) in [
        ("increment = 1.0", "increment = 0", "a.crg:6"),
        ("line_increment", "line_incremnt", "did you mean `reference_line_increment`"),
        ("phi,rad", "phi,deg", "must be in rad"),
        ("  0.190000", "  0.19x000", "a.crg:31"),
        ("end_u = 99", "end_u = 1e7", "calls for 10000001 records, but the data hold 100"),
    ] {
        let error = refusal("a.crg", text.replacen(from, to, 1).as_bytes());
        assert!(error.contains(expected), "{error}");
    }
    assert!(refusal("a.crg", &helix("KRBI")[..2000]).contains("cut short"));
}

fn lane(id: i32, kind: &str, inside: &str) -> String {
    format!(r#"<lane id="{id}" type="{kind}"><width sOffset="0" a="3.5" b="0" c="0" d="0"/>{inside}</lane>"#)
}

/// A road with one driving lane each way, and a raised pavement on the right. `place` is its start, as attributes.
fn road(id: &str, place: &str, length: f64, curve: &str, profiles: &str) -> String {
    format!(
        r#"<road id="{id}" length="{length}" junction="-1">
<planView><geometry s="0" {place} length="{length}">{curve}</geometry></planView>{profiles}
<lanes><laneSection s="0"><left>{}</left><center><lane id="0"><roadMark sOffset="0" type="broken"/></lane></center>
<right>{}{}</right></laneSection></lanes></road>"#,
        lane(1, "driving", ""),
        lane(-1, "driving", r#"<roadMark sOffset="0" type="solid" color="yellow" width="0.2"/>"#),
        lane(-2, "sidewalk", r#"<height sOffset="0" inner="0.12" outer="0.12"/>"#),
    )
}

fn opendrive(roads: &str) -> Vec<u8> {
    format!("<?xml version=\"1.0\"?>\n<OpenDRIVE><header/>\n{roads}</OpenDRIVE>").into_bytes()
}

const ORIGIN: &str = r#"x="0" y="0" hdg="0""#;
const GRADE: &str = r#"<elevationProfile><elevation s="0" a="1" b="0.05" c="0" d="0"/></elevationProfile>"#;

#[test]
fn every_kind_of_reference_line_is_followed_by_its_arc_length() {
    // The Fresnel integrals C(1) and S(1) give the end of a clothoid that turns by a right angle.
    let clothoid = [100.0 * 0.779_893_400_376_822_8, 100.0 * 0.438_259_147_390_354_8];
    // The parabola y = x²/100 has this length up to x = 50, where its slope is 1.
    let parabola = 25.0 * (2.0_f64.sqrt() + 1.0_f64.asinh());
    for (curve, length, [x, y]) in [
        ("<line/>".to_owned(), 80.0, [80.0, 0.0]),
        (r#"<arc curvature="-0.02"/>"#.into(), 25.0 * PI, [50.0, -50.0]),
        (format!(r#"<spiral curvStart="0" curvEnd="{}"/>"#, PI / 100.0), 100.0, clothoid),
        (r#"<poly3 a="0" b="0" c="0.01" d="0"/>"#.into(), parabola, [50.0, 25.0]),
        (
            r#"<paramPoly3 aU="0" bU="50" cU="0" dU="0" aV="0" bV="0" cV="25" dV="0"/>"#.into(),
            parabola,
            [50.0, 25.0],
        ),
    ] {
        let terrain = open("a.xodr", &opendrive(&road("1", ORIGIN, length, &curve, GRADE)), &[]).unwrap();
        assert_near(height(&terrain, x, y), 1.0 + 0.05 * length, 3e-4);
        if length == parabola {
            assert_near(
                height(&terrain, 20.0, 4.0),
                1.0 + 0.05 * 25.0 * (0.4 * 1.16_f64.sqrt() + 0.4_f64.asinh()),
                3e-4,
            );
        }
    }
}

#[test]
fn superelevation_rolls_the_lanes_and_shape_and_height_add_to_them() {
    let profiles = r#"<lateralProfile><superelevation s="0" a="0.5" b="0" c="0" d="0"/></lateralProfile>"#;
    let terrain = open("a.xodr", &opendrive(&road("1", ORIGIN, 90.0, "<line/>", profiles)), &[]).unwrap();
    assert_near(height(&terrain, 40.0, 2.0), 2.0 * 0.5_f64.tan(), 1e-5);
    assert_near(height(&terrain, 40.0, -5.0), -5.0 * 0.5_f64.tan() + 0.12, 1e-5);
    assert!(
        height(&terrain, 40.0, 3.4) < 3.5 * 0.5_f64.sin(),
        "the lane's width is measured along its surface"
    );
    let markings = terrain.ground_visual().markings;
    let yellow = markings.iter().find(|it| it.colour[2] < 0.5).unwrap().edges[0];
    assert_near(yellow[0].y + yellow[1].y, -2.0 * 3.5 * 0.5_f64.cos(), 1e-5);
    assert_eq!(markings.len(), 1 + 90 / 9);

    let profiles = r#"<lateralProfile><shape s="0" t="-7" a="0" b="0" c="0.002" d="0"/></lateralProfile>"#;
    let terrain = open("a.xodr", &opendrive(&road("1", ORIGIN, 90.0, "<line/>", profiles)), &[]).unwrap();
    assert_near(height(&terrain, 40.0, 1.0), 0.002 * 64.0, 2e-4);
}

/// A road that forks at x = 50 into one that goes straight on and one that turns left, under a bridge at x = 20.
fn fork() -> Vec<u8> {
    let high = r#"<elevationProfile><elevation s="0" a="6" b="0" c="0" d="0"/></elevationProfile><signals><signal/></signals>"#;
    opendrive(
        &[
            road("in", ORIGIN, 50.0, "<line/>", ""),
            road("left", r#"x="50" y="0" hdg="0""#, 30.0, r#"<arc curvature="0.05"/>"#, ""),
            road("on", r#"x="50" y="0" hdg="0""#, 70.0, "<line/>", ""),
            road("bridge", r#"x="20" y="-60" hdg="1.5708""#, 120.0, "<line/>", high),
        ]
        .concat(),
    )
}

#[test]
fn the_route_goes_straight_on_unless_told_and_a_bridge_leaves_the_road_under_it_clear() {
    let end = |settings: &[&str]| {
        open("a.xodr", &fork(), settings).unwrap().circuit().unwrap().points.last().unwrap().position
    };
    assert!((end(&[]) - Vec2::new(114.0, -1.75)).norm() < 0.1);
    assert!(end(&["ground.route.via=['left']"]).y > 10.0);
    assert!((end(&["ground.route={road='on',lane=1}"]) - Vec2::new(6.0, 1.75)).norm() < 0.1);
    assert!(open("a.xodr", &fork(), &["ground.route.via=['bridge']"]).is_err());

    let terrain = open("a.xodr", &fork(), &[]).unwrap();
    assert_eq!(terrain.ignored(), ["signals (1)"]);
    assert_near(height(&terrain, 20.0, 0.0), 6.0, 1e-6);
    for x in (0..100).map(|step| f64::from(step) / 2.0) {
        assert_near(terrain.height_below(&Vec2::new(x, -1.75), 4.0).unwrap(), 0.0, 1e-6);
    }
}

#[test]
fn a_damaged_opendrive_file_is_refused_with_its_place() {
    let text = String::from_utf8(fork()).unwrap();
    for (from, to, expected) in [
        (r#"curvature="0.05""#, r#"curvature="0,05""#, "`curvature` must be a number"),
        ("<line/>", "", "a.xodr:4:11"),
        ("</planView>", "</plan>", "not valid XML"),
        (r#"a="3.5" b="0""#, r#"a="3.5" b="900""#, "road `in`: at s = 2.0 m"),
        ("<OpenDRIVE>", "<gpx>", "expected <OpenDRIVE>"),
    ] {
        let error = refusal("a.xodr", text.replacen(from, to, 1).as_bytes());
        assert!(error.contains(expected), "{error}");
    }
}

/// A ring of radius 100 m about the origin, 10 m wide, banked by 10° and with a hill of 3 m.
fn ring() -> String {
    let row = |angle: f64| {
        format!("{},{},{},10,-10\n", 100.0 * angle.cos(), 100.0 * angle.sin(), 3.0 * angle.sin())
    };
    "x,y,z,width,bank (deg)\n".to_owned()
        + &(0..90).map(|step| row(TAU * f64::from(step) / 90.0)).collect::<String>()
}

#[test]
fn a_circuit_has_its_heights_bank_kerbs_and_barriers_and_is_cut_into_the_hills() {
    let settings = [
        "ground.track={kerb_height=0.05,barriers=6}",
        "ground.hills={seed=1,points=129}",
        "ground.size=[600,600,40]",
    ];
    let terrain = open("ring.csv", ring().as_bytes(), &settings).unwrap();
    let bank = 10.0_f64.to_radians().tan();
    for (radius, expected) in [
        (100.0, 0.0),
        (96.0, -4.0 * bank),
        (105.85, 5.85 * bank + 0.05),
        (109.0, 6.1 * bank),
        (111.25, 6.1 * bank + 1.0),
    ] {
        assert_near(height(&terrain, 0.0, radius), 3.0 + expected, 3e-3);
    }
    let Shape::Roads(roads) = terrain.ground_visual().shape else { panic!("the circuit has no surface") };
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let (angle, radius) = (TAU * random.f64(), 95.0 + 10.0 * random.f64());
        let point = Vec2::new(angle.cos(), angle.sin()) * radius;
        assert!(
            roads.land.height_near(&point) < terrain.height(&point).unwrap() - 0.02 && roads.is_paved(&point)
        );
    }
    assert!(height(&terrain, 280.0, 280.0) > 5.0, "the hills stay as they are away from the track");
}

/// The corners of a rectangle of 0.004° by 0.002° at 45° N, 10° E, with a point every tenth of a side.
fn rectangle() -> Vec<[f64; 2]> {
    let corners =
        [[10.0, 45.0], [10.004, 45.0], [10.004, 45.002], [10.0, 45.002], [10.0, 45.0]].map(Vec2::from);
    let sides = corners
        .array_windows()
        .flat_map(|[from, to]| (0..10).map(move |step| from.lerp(to, f64::from(step) / 10.0).into()));
    sides.chain([[10.0, 45.0]]).collect()
}

fn gpx(points: &[[f64; 2]]) -> String {
    let points: String = points
        .iter()
        .map(|[lon, lat]| format!("<trkpt lat=\"{lat}\" lon=\"{lon}\"><ele>200</ele></trkpt>\n"))
        .collect();
    format!("<gpx version=\"1.1\"><trk><trkseg>\n{points}</trkseg></trk></gpx>")
}

fn geojson(points: &[[f64; 2]]) -> String {
    serde_json::json!({ "type": "Feature", "geometry": { "type": "LineString", "coordinates": points } })
        .to_string()
}

#[test]
fn lines_in_degrees_are_projected_and_are_closed_only_if_they_return() {
    // At 45°, a degree is 78,847 m of longitude and 111,132 m of latitude.
    let (points, size) = (rectangle(), Vec2::new(0.004 * 78_847.0, 0.002 * 111_132.0));
    let csv = "lat,lon\n".to_owned()
        + &points.iter().map(|[lon, lat]| format!("{lat},{lon}\n")).collect::<String>();
    for (name, text) in [
        ("a.gpx", gpx(&points)),
        ("a.geojson", geojson(&points)),
        ("a.csv", csv),
        ("b.gpx", gpx(&points.repeat(3))),
    ] {
        let terrain = open(name, text.as_bytes(), &[]).unwrap();
        let route = terrain.circuit().unwrap();
        assert!(
            route.is_closed && (route.length() / (2.0 * size.sum()) - 1.0).abs() < 0.01,
            "{name}: {}",
            route.length()
        );
        assert_near(route.project(&Vec2::new(size.x, size.y / 2.0)).unwrap().edge_distance, 5.0, 0.05);
    }
    assert!(!open("a.gpx", gpx(&points[..25]).as_bytes(), &[]).unwrap().circuit().unwrap().is_closed);
    assert!(refusal("a.gpx", gpx(&[[10.0, 45.0], [10.0, 95.0]]).as_bytes()).contains("a.gpx:3:1"));
    assert!(
        refusal("a.geojson", geojson(&[[10.0, 45.0], [5e5, 5e6]]).as_bytes())
            .contains("/geometry/coordinates/1")
    );
    assert!(open("a.csv", b"x,y\n0,0\n100,0\n50,80\n", &[]).unwrap().circuit().unwrap().is_closed);
}

/// A tile of 121 by 121 points whose elevation rises by 1 m for each to the east, and by 2 m for each to the north.
fn hgt() -> Vec<u8> {
    (0..121 * 121)
        .flat_map(|index: i16| (100 + index % 121 + 2 * (120 - index / 121)).to_be_bytes())
        .collect()
}

#[test]
fn an_srtm_tile_lies_where_its_name_says_and_a_gps_line_lies_on_it() {
    let terrain = open("N45E010.hgt", &hgt(), &[]).unwrap();
    assert_near(terrain.height_on_map(&Vec2::new(10.25, 45.75)).unwrap(), 100.0 + 30.0 + 2.0 * 90.0, 1e-3);
    assert!(refusal("N45E010.hgt", &hgt()[2..]).contains("29280 bytes"));

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tile.hgt"), hgt()).unwrap();
    let unnamed = Terrain::open(&crate::files::Location::disk(folder.path().join("tile.hgt")), Vec::new());
    assert!(unnamed.is_err_and(|error| error.to_string().contains("its name")));
    let moved: Vec<[f64; 2]> = rectangle().iter().map(|[lon, lat]| [lon + 0.25, lat + 0.75]).collect();
    std::fs::write(folder.path().join("N45E010.hgt"), hgt()).unwrap();
    std::fs::write(folder.path().join("a.gpx"), gpx(&moved)).unwrap();
    std::fs::write(folder.path().join("a.toml"), "ground = { circuit = 'a.gpx', heightmap = 'N45E010.hgt' }")
        .unwrap();
    let terrain =
        Terrain::open(&crate::files::Location::disk(folder.path().join("a.toml")), Vec::new()).unwrap();
    assert_near(terrain.height(&terrain.spawn).unwrap(), 30.0 + 2.0 * 90.0, 0.1);
}

#[test]
fn mutated_roads_and_lines_load_or_are_refused_with_a_place() {
    const WORDS: [&str; 8] = ["1e308", "-1e9", "nan", "0", "-1", "99999", "", "1e-300"];
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(24), [0; 2]);
    let samples = [
        ("a.crg", helix("LRFI")),
        ("a.crg", helix("KRBI")),
        ("a.xodr", fork()),
        ("a.csv", ring().into_bytes()),
        ("a.gpx", gpx(&rectangle()).into_bytes()),
        ("a.geojson", geojson(&rectangle()).into_bytes()),
        ("N45E010.hgt", hgt()),
    ];
    for (name, original) in samples.iter().flat_map(|sample| [sample; 30]) {
        let (mut bytes, at) = (original.clone(), random.usize(..original.len().min(2500)));
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes[at] = random.u8(..),
            _ => {
                let start = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(at);
                let length = bytes[start..].iter().take_while(|byte| b"0123456789.".contains(byte)).count();
                bytes.splice(start..start + length, WORDS[random.usize(..WORDS.len())].bytes());
            }
        }
        let mut outcome: Option<Result<Terrain, InputError>> = None;
        assert!(largest_allocation(|| outcome = Some(open(name, &bytes, &[]))) < 200 << 20, "{name}");
        match outcome.unwrap() {
            Ok(terrain) => {
                assert!(terrain.height(&terrain.spawn).unwrap().is_finite(), "{name}");
                outcomes[0] += 1;
            }
            Err(error) => {
                assert!(error.to_string().contains(name), "{error}");
                outcomes[1] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 30), "{outcomes:?}");
}

#[test]
fn binary_data_must_agree_with_the_header() {
    let replaced = |bytes: Vec<u8>, from: &str, to: &str| {
        let at = memchr::memmem::find(&bytes, from.as_bytes()).unwrap();
        [&bytes[..at], to.as_bytes(), &bytes[at + from.len()..]].concat()
    };
    let level = |rows: usize| crg("KRBI", "", "", rows, |_| vec![0.0; 3]);
    assert!(refusal("a.crg", &replaced(level(2), "end_u = 1", "end_u = 0")).contains("two records"));
    assert!(refusal("a.crg", &replaced(level(100), "D:long section 3,m\n", "")).contains("hold 300 values"));
    let padded =
        [replaced(level(21), "reference_line_end_u = 20\n", ""), [0xff, 0xc0, 0, 0].repeat(17)].concat();
    assert_near(open("a.crg", &padded, &[]).unwrap().circuit().unwrap().length(), 20.0, 1e-9);
}

#[test]
fn crossfall_counts_from_the_reference_line_and_a_gap_in_that_is_refused() {
    let profile =
        r#"<lateralProfile><crossfall side="both" s="0" a="0.03" b="0" c="0" d="0"/></lateralProfile>"#;
    let text = road("1", ORIGIN, 100.0, "<line/>", profile)
        .replace("<lanes>", r#"<lanes><laneOffset s="0" a="10" b="0" c="0" d="0"/>"#);
    let terrain = open("a.xodr", &opendrive(&text), &[]).unwrap();
    [8.0, 10.0, 12.0]
        .into_iter()
        .for_each(|y| assert_near(height(&terrain, 50.0, y), -y * 0.03_f64.tan(), 1e-4));

    let jump = r#"<geometry s="50" x="3000" y="0" hdg="0" length="50"><line/></geometry></planView>"#;
    assert!(
        refusal("a.xodr", &opendrive(&text.replace("</planView>", jump)))
            .contains("gap of 2950.0 m at s = 50.0")
    );
    assert!(
        refusal("a.xodr", &opendrive(&text.replacen(r#"length="100""#, r#"length="500""#, 1)))
            .contains("gap of 400.0 m")
    );
}

#[test]
fn the_ceiling_is_above_the_triangles_of_twisted_cells() {
    let twisted = crg("LRFI", "$ROAD_CRG_MODS\nscale_length = 8\nscale_width = 10\n", "", 20, |u| {
        [0.0, 1.0, 2.0].map(|v| 0.6 * ((u + v) % 2.0)).into()
    });
    let terrain = open("a.crg", &twisted, &[]).unwrap();
    let shape = terrain.ground_visual().shape;
    let Shape::Roads(roads) = &shape else { panic!("a road is expected") };
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let point = Vec3::new(16.0 + 120.0 * random.f64(), 36.0 * random.f64() - 18.0, 0.0);
        let region = Aabb::centred(point, Vec3::new(0.01, 0.01, 1.0));
        let ceiling = roads.ceiling(&region).unwrap().z_at(&point.xy());
        let down = cast_ray(&shape, &Pose::IDENTITY, &point.xy().push(1.0), &-Vec3::z(), 3.0);
        assert!(1.0 - down.unwrap().distance <= ceiling);
    }
}

#[test]
fn a_surveyed_road_lies_on_a_map_of_the_same_coordinates_and_one_off_the_map_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write(
        "a.asc",
        b"ncols 2\nnrows 2\nxllcenter 500000\nyllcenter 5000000\ncellsize 1000\n410 410\n400 400\n",
    );
    write("a.toml", b"ground = { opendrive = 'a.xodr', heightmap = 'a.asc' }");
    let load = |place: &str| {
        let profile = r#"<elevationProfile><elevation s="0" a="405" b="0" c="0" d="0"/></elevationProfile>"#;
        write("a.xodr", &opendrive(&road("1", place, 100.0, "<line/>", profile)));
        Terrain::open(&crate::files::Location::disk(folder.path().join("a.toml")), Vec::new())
    };
    let terrain = load(r#"x="500400" y="5000500" hdg="0""#).unwrap();
    assert_near(height(&terrain, 500_450.0, 5_000_800.0), 408.0, 0.01);
    assert!(
        load(r#"x="9000" y="0" hdg="0""#).is_err_and(|error| error.to_string().contains("lies off the land"))
    );
}

#[test]
fn a_trace_from_the_pits_gives_one_lap_and_a_figure_of_eight_stays_whole() {
    // A thousandth of a degree is 111 m at the equator.
    let length = |points: Vec<[f64; 2]>| {
        let terrain = open("a.gpx", gpx(&points).as_bytes(), &[]).unwrap();
        assert!(terrain.circuit().unwrap().is_closed);
        terrain.circuit().unwrap().length()
    };
    let angles = |laps: u32| (0..=100 * laps).map(|step| f64::from(step) * TAU / 100.0);
    let pits = (1..10).rev().map(|step| [0.001 + 0.0001 * f64::from(step), -0.0001 * f64::from(step)]);
    assert_near(
        length(pits.chain(angles(3).map(|at| [0.001 * at.cos(), 0.001 * at.sin()])).collect()),
        TAU * 111.0,
        20.0,
    );
    // The lemniscate of Gerono is 6.097 times its half width long.
    assert_near(
        length(angles(1).map(|at| [0.002 * at.sin(), 0.001 * (2.0 * at).sin()]).collect()),
        6.097 * 222.0,
        40.0,
    );
}

#[test]
fn a_hairpin_on_a_hillside_has_no_step_in_it() {
    let arm = |y: f64| (0..20).map(move |step| format!("{},{y},12\n", 5 * step - 100));
    let bend = (0..=6)
        .map(|step| (f64::from(step) * PI / 6.0).sin_cos())
        .map(|(x, y)| format!("{},{},12\n", 7.0 * x, -7.0 * y));
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "a.csv",
        &format!("x,y,width\n{}", arm(-7.0).chain(bend).chain(arm(7.0).rev()).collect::<String>()),
    );
    write("a.asc", "ncols 2\nnrows 2\ncellsize 400\n60 60\n0 0\n");
    write(
        "a.toml",
        "ground = { circuit = 'a.csv', heightmap = 'a.asc', track = { closed = false, height_smoothing = 0 } }",
    );
    let terrain =
        Terrain::open(&crate::files::Location::disk(folder.path().join("a.toml")), Vec::new()).unwrap();
    // On the land's grade of 15%, the two arms' inner edges would be 2.1 m apart in height.
    assert_near(height(&terrain, 0.0, 1.5), height(&terrain, 0.0, -1.5), 0.2);
}
