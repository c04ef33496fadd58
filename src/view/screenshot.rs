//! One frame, drawn with no window and encoded as a PNG.

use image::RgbImage;

use super::{Canvas, Ghost, Overlays, Scenery, SkidMarks, canvas, dials, inspection, overlay};
use crate::runtime::Frame;
use crate::visual::CameraMode;

/// The PNG text chunk that marks a picture as ours.
const SOFTWARE: [&str; 2] = ["Software", "grouser"];

/// How a screenshot is taken.
pub struct Shot {
    pub camera: CameraMode,
    /// In its place: degrees round from behind, degrees up, and metres away.
    pub viewpoint: Option<[f64; 3]>,
    pub has_overlay: bool,
    pub overlays: Overlays,
    pub ghost: Option<Ghost>,
    pub marks: SkidMarks,
}

/// A PNG of the frame.
pub fn photograph(frame: &Frame, shot: Shot) -> Result<Vec<u8>, String> {
    let mut canvas = Canvas::offscreen()?;
    canvas::catch_failure(|| {
        let mut scenery = Scenery::new(frame, shot.ghost, shot.camera, std::time::Duration::from_secs(3600));
        let usual = (shot.camera == CameraMode::Orbit).then(|| [35.0, 13.0, scenery.camera.usual_distance()]);
        if let Some(viewpoint) = shot.viewpoint.or(usual) {
            scenery.camera.stand_at(viewpoint);
            scenery.camera.follow(frame, 1.0, f64::INFINITY);
        }
        (scenery.marks, scenery.overlays) = (shot.marks, shot.overlays);
        inspection::draw(&mut canvas.pen, frame, shot.overlays, &scenery.camera);
        if shot.has_overlay {
            overlay::draw_figures(&mut canvas.pen, frame, shot.overlays, None);
            dials::draw(&mut canvas.pen, frame);
        }
        let list = scenery.list(frame, 1.0);
        encode(&canvas.photograph(&scenery.camera.outlook(), &list)).map_err(|error| error.to_string())
    })?
}

fn encode(picture: &RgbImage) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.width(), picture.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(SOFTWARE[0].into(), SOFTWARE[1].into())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture)?;
    writer.finish().map(|()| bytes)
}

/// Recognises an earlier screenshot by the mark at the start of its file.
pub fn is_screenshot(head: &[u8]) -> bool {
    png::Decoder::new(std::io::Cursor::new(head)).read_info().is_ok_and(|reader| {
        reader.info().uncompressed_latin1_text.iter().any(|text| [&text.keyword, &text.text] == SOFTWARE)
    })
}
