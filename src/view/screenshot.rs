//! Renders one frame offscreen, and encodes it as a PNG.

use image::RgbImage;

use super::{Canvas, Ghost, Overlays, SceneRenderer, Traces, canvas, debug_draw, hud};
use crate::runtime::Frame;
use crate::visual::CameraMode;

/// The keyword and text of the PNG text chunk that marks a file as a grouser screenshot.
const SOFTWARE: [&str; 2] = ["Software", "grouser"];

/// The camera and the contents of a screenshot.
pub struct ScreenshotOptions {
    /// The width and the height in pixels.
    pub size: [u32; 2],
    pub camera: CameraMode,
    /// An orbit position that overrides `camera`: azimuth from behind and elevation, degrees, and distance,
    /// m.
    pub viewpoint: Option<[f64; 3]>,
    /// Whether to draw the driver's display.
    pub has_overlay: bool,
    pub overlays: Overlays,
    pub ghost: Option<Ghost>,
    /// The marks and the dust that were collected before the frame.
    pub traces: Traces,
}

/// Renders `frame`, and returns the bytes of a PNG file. The error is a message for the user.
pub fn render_png(frame: &Frame, options: ScreenshotOptions) -> Result<Vec<u8>, String> {
    let mut canvas = Canvas::offscreen(options.size)?;
    canvas::catch_panic(|| {
        let mut scene =
            SceneRenderer::new(frame, options.ghost, options.camera, std::time::Duration::from_secs(3600));
        let default_viewpoint =
            (options.camera == CameraMode::Orbit).then(|| [35.0, 13.0, scene.camera.default_distance()]);
        if let Some(viewpoint) = options.viewpoint.or(default_viewpoint) {
            scene.camera.set_viewpoint(viewpoint);
            scene.camera.update(frame, 1.0, f64::INFINITY);
        }
        (scene.traces, scene.overlays) = (options.traces, options.overlays);
        canvas.run_interface(Vec::new(), |ui| {
            debug_draw::draw(ui, frame, options.overlays, &scene.camera);
            if options.has_overlay {
                hud::draw_for_screenshot(ui, frame, options.overlays, &scene.camera);
            }
        });
        let list = scene.build_draw_list(frame, 1.0);
        encode(&canvas.render_to_image(&scene.camera.view_params(), &list)).map_err(|error| error.to_string())
    })?
}

fn encode(image: &RgbImage) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width(), image.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.add_text_chunk(SOFTWARE[0].into(), SOFTWARE[1].into())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image)?;
    writer.finish().map(|()| bytes)
}

/// Whether `head`, the start of a file, has the text chunk that marks a grouser screenshot.
pub fn is_screenshot(head: &[u8]) -> bool {
    png::Decoder::new(std::io::Cursor::new(head)).read_info().is_ok_and(|reader| {
        reader.info().uncompressed_latin1_text.iter().any(|text| [&text.keyword, &text.text] == SOFTWARE)
    })
}
