//! Opens something to draw on, or says why there is nothing.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;

use kiss3d::context::Context;
use kiss3d::event::WindowEvent;
use kiss3d::pollster::block_on;
use kiss3d::resource::RenderContext2dEncoder;
use kiss3d::window::{CanvasSetup, NumSamples};
use winit::dpi::LogicalSize;
use winit::window::WindowAttributes;

use super::pen::Pen;
use super::render::{self, List, Outlook, Quality, Renderer};
use super::textures;
use crate::math::{Pose, Quat, Vec3};
use crate::physics::geometry::Shape;

const SIZE: [u32; 2] = [1280, 720];

pub struct Canvas {
    surface: kiss3d::window::Canvas,
    events: mpsc::Receiver<WindowEvent>,
    renderer: Renderer,
    pub(super) pen: Pen,
    pub(super) is_frugal: bool,
    /// Last, so that it goes last.
    _device: Device,
}

/// kiss3d keeps the device in a thread-local, which wgpu cannot drop while the thread ends.
struct Device;

impl Drop for Device {
    fn drop(&mut self) {
        Context::reset();
    }
}

fn setup(quality: Quality) -> Option<CanvasSetup> {
    Some(CanvasSetup { samples: quality.samples, ..CanvasSetup::default() })
}

impl Canvas {
    pub fn window() -> Result<Self, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if cfg!(target_os = "linux")
            && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
        {
            return Err("no display (neither DISPLAY nor WAYLAND_DISPLAY is set)".into());
        }
        catch_failure(|| {
            let open = |attributes: WindowAttributes, quality| {
                let (sender, events) = mpsc::channel();
                (block_on(kiss3d::window::Canvas::open(attributes, setup(quality), sender)), events)
            };
            // A hidden window finds the device. Asking wgpu would connect to X and leave, at which a bare Xvfb resets.
            let _probe = open(
                WindowAttributes::default().with_visible(false).with_inner_size(LogicalSize::new(8, 8)),
                Quality::FRUGAL,
            );
            // Keys are read once a picture, so a software renderer must do less to stay drivable.
            let is_frugal = render::is_software(&Context::get().adapter);
            let (quality, [width, height]) = if is_frugal {
                (Quality::FRUGAL, SIZE.map(|pixels| pixels / 2))
            } else {
                (Quality::FULL, SIZE)
            };
            let attributes = WindowAttributes::default()
                .with_title("grouser")
                .with_inner_size(LogicalSize::new(width, height));
            let (surface, events) = open(attributes, quality);
            Self::on(surface, events, quality, is_frugal)
        })
    }

    pub(super) fn offscreen() -> Result<Self, String> {
        let ((sender, events), [width, height]) = (mpsc::channel(), SIZE);
        let open = kiss3d::window::Canvas::open_headless(width, height, setup(Quality::FULL), sender);
        catch_failure(|| Self::on(block_on(open), events, Quality::FULL, false))
    }

    fn on(
        surface: kiss3d::window::Canvas,
        events: mpsc::Receiver<WindowEvent>,
        quality: Quality,
        is_frugal: bool,
    ) -> Self {
        Self {
            renderer: Renderer::new(quality, textures::grain()),
            pen: Pen::new(surface.size()),
            surface,
            events,
            is_frugal,
            _device: Device,
        }
    }

    pub(super) fn events(&mut self) -> Vec<WindowEvent> {
        self.surface.poll_events();
        self.pen.resize(self.surface.size());
        self.events.try_iter().collect()
    }

    /// With what the pen has drawn on top. A hidden window shows nothing.
    pub(super) fn show(&mut self, outlook: &Outlook, list: &List) {
        if let Some(picture) = self.surface.get_current_texture() {
            self.draw(&picture.texture, outlook, list);
            self.surface.present(picture);
        }
        self.pen.clear();
    }

    /// The sky and a word. It has the driver compile the shaders, while the drive is still being made ready.
    pub fn show_loading(&mut self) -> Result<(), String> {
        catch_failure(|| {
            let (mut list, middle) = (List::seen_from(Vec3::zeros()), self.pen.size() / 2.0);
            let ground = render::Figure::new(super::meshes::of_shape(&Shape::Plane), [0.4; 3], 0.0);
            list.put(&ground, &(Vec3::z() * -2.0), &Quat::identity());
            self.pen.label("loading", middle.into(), super::pen::SMALL, super::pen::INK);
            self.show(&Outlook { eye: Pose::IDENTITY, spread: 0.5, shadows: (Vec3::zeros(), 1.0) }, &list);
        })
    }

    pub(super) fn photograph(&mut self, outlook: &Outlook, list: &List) -> image::RgbImage {
        let (target, mut pixels) = (
            render::render_target(
                SIZE,
                self.surface.surface_format(),
                wgpu::TextureUsages::COPY_SRC,
                NumSamples::One,
            ),
            Vec::new(),
        );
        self.draw(&target, outlook, list);
        self.surface.copy_texture_to_readback(&target);
        self.surface.read_pixels(&mut pixels, 0, 0, SIZE[0] as usize, SIZE[1] as usize);
        image::imageops::flip_vertical(
            &image::RgbImage::from_vec(SIZE[0], SIZE[1], pixels).expect("it has read them all"),
        )
    }

    fn draw(&mut self, target: &wgpu::Texture, outlook: &Outlook, list: &List) {
        let (context, view) = (Context::get(), target.create_view(&Default::default()));
        let mut encoder = context.create_command_encoder(None);
        self.renderer.draw(&mut encoder, &self.surface, &view, outlook, list, &self.pen.corners);
        self.pen.draw_text(&mut RenderContext2dEncoder {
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

/// kiss3d reports a missing display, library or graphics driver only by panicking.
pub(super) fn catch_failure<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let (usual_hook, this_thread) = (panic::take_hook(), std::thread::current().id());
    panic::set_hook(Box::new(move |info| {
        if std::thread::current().id() != this_thread {
            usual_hook(info);
        }
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    drop(panic::take_hook());
    outcome.map_err(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        match message.unwrap_or("the renderer has failed") {
            // kiss3d does not tell wgpu of the display, without which OpenGL cannot draw in a window.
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
