//! Opens the render target, a window or an offscreen surface, and turns kiss3d's failures into error
//! messages.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;

use kiss3d::context::Context;
use kiss3d::event::WindowEvent;
use kiss3d::pollster::block_on;
use kiss3d::resource::RenderContext2dEncoder;
use kiss3d::window::{CanvasSetup, NumSamples};
use winit::dpi::LogicalSize;
use winit::window::WindowAttributes;

use super::painter::Painter;
use super::render::{self, DrawList, Quality, Renderer, ViewParams};
use super::textures;
use crate::math::{Pose, Quat, Vec3};
use crate::physics::geometry::Shape;

/// The size of a screenshot in pixels, and the window's initial size with a GPU.
const SIZE: [u32; 2] = [1280, 720];

/// A render target with its renderer, overlay painter and event queue.
pub struct Canvas {
    surface: kiss3d::window::Canvas,
    event_queue: mpsc::Receiver<WindowEvent>,
    renderer: Renderer,
    pub(super) painter: Painter,
    /// Whether this is a window on a software renderer, which gets lower quality and a lower frame rate.
    pub(super) is_software: bool,
    /// Declared last, so that it is dropped after every GPU resource.
    _device: DeviceGuard,
}

/// Releases the graphics device when dropped. kiss3d keeps the device in a thread-local, and wgpu cannot drop
/// it during thread exit.
struct DeviceGuard;

impl Drop for DeviceGuard {
    fn drop(&mut self) {
        Context::reset();
    }
}

fn setup(quality: Quality) -> Option<CanvasSetup> {
    Some(CanvasSetup { samples: quality.samples, ..CanvasSetup::default() })
}

impl Canvas {
    /// Opens the window. The error is a message for the user.
    pub fn window() -> Result<Self, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if cfg!(target_os = "linux")
            && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
        {
            return Err("no display (neither DISPLAY nor WAYLAND_DISPLAY is set)".into());
        }
        catch_panic(|| {
            let open = |attributes: WindowAttributes, quality| {
                let (sender, events) = mpsc::channel();
                (block_on(kiss3d::window::Canvas::open(attributes, setup(quality), sender)), events)
            };
            // Open a hidden window to find the adapter. Querying wgpu directly would connect to the X server
            // and disconnect again, which makes a bare Xvfb reset.
            let _probe = open(
                WindowAttributes::default().with_visible(false).with_inner_size(LogicalSize::new(8, 8)),
                Quality::LOW,
            );
            // Keys are polled once for each rendered frame, so a software renderer must do less to stay
            // drivable.
            let is_software = render::is_software(&Context::get().adapter);
            let (quality, [width, height]) = if is_software {
                (Quality::LOW, SIZE.map(|pixels| pixels / 2))
            } else {
                (Quality::FULL, SIZE)
            };
            let attributes = WindowAttributes::default()
                .with_title("grouser")
                .with_inner_size(LogicalSize::new(width, height));
            let (surface, events) = open(attributes, quality);
            Self::from_surface(surface, events, quality, is_software)
        })
    }

    /// Opens a render target with no window, for screenshots.
    pub(super) fn offscreen() -> Result<Self, String> {
        let ((sender, events), [width, height]) = (mpsc::channel(), SIZE);
        let open = kiss3d::window::Canvas::open_headless(width, height, setup(Quality::FULL), sender);
        catch_panic(|| Self::from_surface(block_on(open), events, Quality::FULL, false))
    }

    fn from_surface(
        surface: kiss3d::window::Canvas,
        events: mpsc::Receiver<WindowEvent>,
        quality: Quality,
        is_software: bool,
    ) -> Self {
        Self {
            renderer: Renderer::new(quality, textures::grain()),
            painter: Painter::new(surface.size()),
            surface,
            event_queue: events,
            is_software,
            _device: DeviceGuard,
        }
    }

    /// Returns the pending window events, and resizes the overlay to match the window.
    pub(super) fn poll_events(&mut self) -> Vec<WindowEvent> {
        self.surface.poll_events();
        self.painter.resize(self.surface.size());
        self.event_queue.try_iter().collect()
    }

    /// Draws the scene with the overlay on top, presents it, and clears the overlay. Nothing is drawn while
    /// the window is hidden.
    pub(super) fn present(&mut self, view_params: &ViewParams, list: &DrawList) {
        if let Some(surface_texture) = self.surface.get_current_texture() {
            self.draw(&surface_texture.texture, view_params, list);
            self.surface.present(surface_texture);
        }
        self.painter.clear();
    }

    /// Shows a loading screen. Drawing it makes the graphics driver compile the shaders while the drive
    /// loads.
    pub fn show_loading(&mut self) -> Result<(), String> {
        catch_panic(|| {
            let (mut list, centre) = (DrawList::new(Vec3::zeros()), self.painter.size() / 2.0);
            let ground = render::Drawable::new(super::meshes::from_shape(&Shape::Plane), [0.4; 3], 0.0);
            list.push(&ground, &(Vec3::z() * -2.0), &Quat::identity());
            self.painter.label(
                "loading",
                centre.into(),
                super::painter::LABEL_FONT_SIZE,
                super::painter::TEXT_COLOUR,
            );
            self.present(
                &ViewParams { eye: Pose::IDENTITY, tan_half_fov: 0.5, shadow_region: (Vec3::zeros(), 1.0) },
                &list,
            );
        })
    }

    /// Draws the scene and the overlay into a texture, and reads the image back.
    pub(super) fn render_to_image(&mut self, view_params: &ViewParams, list: &DrawList) -> image::RgbImage {
        let (target, mut pixels) = (
            render::render_target(
                SIZE,
                self.surface.surface_format(),
                wgpu::TextureUsages::COPY_SRC,
                NumSamples::One,
            ),
            Vec::new(),
        );
        self.draw(&target, view_params, list);
        self.surface.copy_texture_to_readback(&target);
        self.surface.read_pixels(&mut pixels, 0, 0, SIZE[0] as usize, SIZE[1] as usize);
        image::imageops::flip_vertical(
            &image::RgbImage::from_vec(SIZE[0], SIZE[1], pixels).expect("the buffer holds every pixel"),
        )
    }

    fn draw(&mut self, target: &wgpu::Texture, view_params: &ViewParams, list: &DrawList) {
        let (context, view) = (Context::get(), target.create_view(&Default::default()));
        let mut encoder = context.create_command_encoder(None);
        self.renderer.draw(&mut encoder, &self.surface, &view, view_params, list, &self.painter.vertices);
        self.painter.render_text(&mut RenderContext2dEncoder {
            encoder: &mut encoder,
            color_view: &view,
            surface_format: target.format(),
            sample_count: 1,
            viewport_width: target.width(),
            viewport_height: target.height(),
        });
        context.submit([encoder.finish()]);
    }
}

/// Runs `work`, and turns a panic on this thread into a message for the user, without printing it. kiss3d
/// reports a missing display, library or graphics driver only by panicking.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let (previous_hook, this_thread) = (std::sync::Arc::new(panic::take_hook()), std::thread::current().id());
    let hook_for_other_threads = previous_hook.clone();
    panic::set_hook(Box::new(move |info| {
        if std::thread::current().id() != this_thread {
            hook_for_other_threads(info);
        }
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(Box::new(move |info| previous_hook(info)));
    outcome.map_err(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        match message.unwrap_or("the renderer has failed") {
            // kiss3d does not pass the display handle to wgpu, and without it OpenGL cannot draw in a window.
            text if text.contains("surface") && text.contains("adapter") => {
                "no window (it needs a Vulkan driver; on Debian, install mesa-vulkan-drivers)".into()
            }
            text if text.contains("adapter") => {
                "found no Vulkan or OpenGL driver; on Debian, install mesa-vulkan-drivers".into()
            }
            text if text.contains("event loop") => {
                "no display (cannot reach the display server, or load its client libraries)".into()
            }
            text => text.into(),
        }
    })
}
