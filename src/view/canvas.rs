//! Opens something to draw on, or says why there is nothing.

use std::panic::{self, AssertUnwindSafe};

use kiss3d::resource::TextureManager;
use kiss3d::window::{CanvasSetup, NumSamples, Window};

const WIDTH: u32 = 1280;
const HEIGHT: u32 = 720;

pub struct Canvas(pub(super) Window);

impl Canvas {
    pub fn window() -> Result<Self, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if cfg!(target_os = "linux")
            && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
        {
            return Err("neither DISPLAY nor WAYLAND_DISPLAY is set".into());
        }
        catch_failure(|| {
            // Keys are read once a picture, so a software renderer must do less to stay drivable.
            let is_frugal = renders_in_software();
            let [width, height] = [WIDTH, HEIGHT].map(|pixels| if is_frugal { pixels / 2 } else { pixels });
            let mut window = pollster::block_on(Window::new_with_size("grouser", width, height));
            if is_frugal {
                window.set_samples(NumSamples::One);
                window.set_shadows_enabled(false);
                window.set_shadow_resolution(16);
            } else {
                sharpen_ground();
            }
            Self(window)
        })
    }

    pub(super) fn offscreen() -> Result<Self, String> {
        catch_failure(|| {
            let window =
                pollster::block_on(Window::new_headless_with_setup(WIDTH, HEIGHT, CanvasSetup::default()));
            if !renders_in_software() {
                sharpen_ground();
            }
            Self(window)
        })
    }
}

fn renders_in_software() -> bool {
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
    adapter.is_ok_and(|adapter| adapter.get_info().device_type == wgpu::DeviceType::Cpu)
}

/// Anisotropic filtering is nearly free on a GPU. In software, a pixel on the horizon can take minutes.
fn sharpen_ground() {
    TextureManager::get_global_manager(|textures| textures.set_anisotropy(8));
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
            text if text.contains("adapter") => {
                "found no Vulkan or OpenGL driver; on Debian, install mesa-vulkan-drivers".into()
            }
            text if text.contains("event loop") => {
                "cannot reach the display server, or load its client libraries".into()
            }
            text => text.into(),
        }
    })
}
