//! Opens the render target, a window or an offscreen surface, and turns kiss3d's failures into error
//! messages.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::time::Instant;

use kiss3d::context::Context;
use kiss3d::egui::{self, Ui};
use kiss3d::event::WindowEvent;
use kiss3d::pollster::block_on;
use kiss3d::renderer::EguiRenderer;
use kiss3d::window::{CanvasSetup, NumSamples};
use wgpu::TextureUsages;
use winit::dpi::LogicalSize;
use winit::window::WindowAttributes;

use super::render::{self, DrawList, Quality, Renderer, ViewParams};
use super::{textures, ui};
use crate::user::{Graphics, Settings};

/// The window's initial size with a GPU. At this size one point of the interface is one pixel.
const SIZE: [u32; 2] = [1280, 720];
/// The interface shrinks with the window, but only to this fraction, which keeps its text legible.
const MIN_ZOOM: f32 = 0.75;
/// A window of any shape has at least this many points each way, for which every screen is laid out.
const MIN_POINTS: f32 = 480.0;

/// A render target with its renderers for the scene and the interface, and its event queue.
pub struct Canvas {
    surface: kiss3d::window::Canvas,
    event_queue: mpsc::Receiver<WindowEvent>,
    renderer: Renderer,
    interface: EguiRenderer,
    opened_at: Instant,
    /// Whether this is a window on a software renderer, which gets lower quality and a lower frame rate.
    pub(super) is_software: bool,
    is_full_screen: bool,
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

/// The `Renderer` has multisampled buffers of its own, so kiss3d's are not wanted.
fn setup() -> Option<CanvasSetup> {
    Some(CanvasSetup { samples: NumSamples::One, ..CanvasSetup::default() })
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
            let open = |attributes: WindowAttributes| {
                let (sender, events) = mpsc::channel();
                (block_on(kiss3d::window::Canvas::open(attributes, setup(), sender)), events)
            };
            // Open a hidden window to find the adapter. Querying wgpu directly would connect to the X server
            // and disconnect again, which makes a bare Xvfb reset.
            let _probe =
                open(WindowAttributes::default().with_visible(false).with_inner_size(LogicalSize::new(8, 8)));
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
            let (surface, events) = open(attributes);
            Self::from_surface(surface, events, quality, is_software)
        })
    }

    /// Opens a render target with no window, for screenshots.
    pub(super) fn offscreen([width, height]: [u32; 2]) -> Result<Self, String> {
        let (sender, events) = mpsc::channel();
        let open = kiss3d::window::Canvas::open_headless(width, height, setup(), sender);
        catch_panic(|| Self::from_surface(block_on(open), events, Quality::FULL, false))
    }

    fn from_surface(
        surface: kiss3d::window::Canvas,
        events: mpsc::Receiver<WindowEvent>,
        quality: Quality,
        is_software: bool,
    ) -> Self {
        let interface = EguiRenderer::new();
        ui::install_theme(interface.context());
        Self {
            renderer: Renderer::new(quality, textures::grain()),
            interface,
            opened_at: Instant::now(),
            surface,
            event_queue: events,
            is_software,
            is_full_screen: false,
            _device: DeviceGuard,
        }
    }

    pub fn is_low_quality(&self) -> bool {
        self.renderer.quality == Quality::LOW
    }

    /// Follows the settings' graphics quality and full screen.
    pub fn apply(&mut self, settings: &Settings) {
        let is_low = settings.graphics == Graphics::Low
            || (settings.graphics == Graphics::Automatic && self.is_software);
        let quality = if is_low { Quality::LOW } else { Quality::FULL };
        if quality != self.renderer.quality {
            self.renderer = Renderer::new(quality, textures::grain());
        }
        if std::mem::replace(&mut self.is_full_screen, settings.full_screen) != settings.full_screen {
            self.surface.set_fullscreen(settings.full_screen);
        }
    }

    /// Keeps the window responsive. Its events stay queued for `poll_events`.
    pub(super) fn pump_events(&mut self) {
        self.surface.poll_events();
    }

    pub(super) fn poll_events(&mut self) -> Vec<WindowEvent> {
        self.pump_events();
        self.event_queue.try_iter().collect()
    }

    pub(super) fn take_dropped_files(&self) -> Vec<std::path::PathBuf> {
        self.surface.take_dropped_files()
    }

    fn pixels(&self) -> egui::Vec2 {
        let (width, height) = self.surface.size();
        egui::vec2(width.max(1) as f32, height.max(1) as f32)
    }

    /// The number of pixels in a point, the interface's unit of length.
    pub(super) fn pixels_per_point(&self) -> f32 {
        let (pixels, smallest) = (self.pixels(), MIN_ZOOM * self.surface.scale_factor() as f32);
        let to_fit = (pixels / egui::vec2(SIZE[0] as f32, SIZE[1] as f32)).min_elem();
        to_fit.max(smallest).min(pixels.min_elem() / MIN_POINTS).max(0.1)
    }

    /// The window, in points.
    pub(super) fn rect(&self) -> egui::Rect {
        egui::Rect::from_min_size(egui::Pos2::ZERO, self.pixels() / self.pixels_per_point())
    }

    pub(super) fn context(&self) -> &egui::Context {
        self.interface.context()
    }

    /// Lays out the interface with `draw`, after giving it `events`. What the last such pass draws is shown.
    pub(super) fn run_interface(&mut self, events: Vec<egui::Event>, draw: impl FnOnce(&mut Ui)) {
        let (time, rect) = (Some(self.opened_at.elapsed().as_secs_f64()), self.rect());
        let mut input = egui::RawInput { screen_rect: Some(rect), time, events, ..Default::default() };
        input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point =
            Some(self.pixels_per_point());
        self.interface.begin_frame(input);
        let root = egui::UiBuilder::new().layer_id(egui::LayerId::background()).max_rect(rect);
        draw(&mut Ui::new(self.context().clone(), egui::Id::new("root"), root));
        self.interface.end_frame();
    }

    /// Draws the scene with the interface on top, and presents it. Nothing is drawn while the window is hidden.
    /// Returns the processor time that the interface took, s, where that is known.
    pub(super) fn present(&mut self, view_params: &ViewParams, list: &DrawList) -> f64 {
        let Some(surface_texture) = self.surface.get_current_texture() else { return 0.0 };
        self.draw_scene(&surface_texture.texture, view_params, list);
        let cost = ui::cpu_time_of(|| self.draw_interface(&surface_texture.texture));
        self.surface.present(surface_texture);
        cost
    }

    /// Draws the scene and the interface into a texture, and reads the image back.
    pub(super) fn render_to_image(&mut self, view_params: &ViewParams, list: &DrawList) -> image::RgbImage {
        let ((width, height), mut pixels) = (self.surface.size(), Vec::new());
        let target = render::render_target(
            [width, height],
            self.surface.surface_format(),
            TextureUsages::COPY_SRC,
            NumSamples::One,
        );
        self.draw_scene(&target, view_params, list);
        self.draw_interface(&target);
        self.surface.copy_texture_to_readback(&target);
        self.surface.read_pixels(&mut pixels, 0, 0, width as usize, height as usize);
        image::imageops::flip_vertical(
            &image::RgbImage::from_vec(width, height, pixels).expect("the buffer holds every pixel"),
        )
    }

    /// Draws a scene into a texture of `size` pixels that the interface can show, until `forget_picture`.
    pub(super) fn render_picture(
        &mut self,
        size: [u32; 2],
        view_params: &ViewParams,
        list: &DrawList,
    ) -> egui::TextureId {
        let target = render::render_target(
            size,
            self.surface.surface_format(),
            TextureUsages::TEXTURE_BINDING,
            NumSamples::One,
        );
        self.draw_scene(&target, view_params, list);
        self.interface
            .register_native_texture(&target.create_view(&Default::default()), wgpu::FilterMode::Linear)
    }

    pub(super) fn forget_picture(&mut self, picture: egui::TextureId) {
        self.interface.unregister_native_texture(picture);
    }

    fn draw_scene(&mut self, target: &wgpu::Texture, view_params: &ViewParams, list: &DrawList) {
        let mut encoder = Context::get().create_command_encoder(None);
        self.renderer.draw(&mut encoder, target, view_params, list);
        Context::get().submit([encoder.finish()]);
    }

    fn draw_interface(&mut self, target: &wgpu::Texture) {
        let (view, scale) = (target.create_view(&Default::default()), self.context().pixels_per_point());
        self.interface.render(&view, self.surface.depth_view(), target.width(), target.height(), scale);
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
