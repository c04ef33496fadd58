//! Draws a list of meshes on kiss3d's canvas: a shadow map, then one pass for all the rest.
//!
//! It takes the place of kiss3d's own lighting, which a software renderer needs some 4 s to compile.

mod list;
mod pipelines;

use std::rc::Rc;

use kiss3d::context::Context;
use kiss3d::window::NumSamples;
use wgpu::{BindingResource, BufferUsages, FilterMode, LoadOp, StoreOp, TextureUsages};

use self::list::Pass;
pub use self::list::{Figure, List, Mesh, Vertex, vertex};
use self::pipelines::{Job, Pipelines, bind};
use crate::math::{Pose, Vec3};

/// The ground's grain repeats at this distance, m.
const GRAIN_REPEAT: f64 = 4.0;
const NEAREST: f64 = 0.05;
const TOWARDS_SUN: Vec3 = Vec3::new(-0.42, 0.62, 0.66);
/// What is farther than this from the middle of the shadow map, along the light, casts no shadow, m.
const SHADOW_DEPTH: f64 = 400.0;

#[derive(Clone, Copy)]
pub struct Quality {
    pub samples: NumSamples,
    shadow_texels: u32,
    shadow_taps: u32,
}

impl Quality {
    pub const FULL: Self = Self { samples: NumSamples::Four, shadow_texels: 4096, shadow_taps: 4 };
    pub const FRUGAL: Self = Self { samples: NumSamples::One, shadow_texels: 1024, shadow_taps: 1 };
}

pub fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::Cpu
}

/// Anisotropic filtering is nearly free on a GPU. In software, a pixel on the horizon can take minutes.
fn anisotropy() -> u16 {
    if is_software(&Context::get().adapter) { 1 } else { 8 }
}

pub struct Texture(wgpu::BindGroup);

impl Texture {
    pub fn new(pixels: &[u8], [width, height]: [u32; 2], edges: wgpu::AddressMode) -> Rc<Self> {
        let texture = kiss3d::resource::Texture::new(
            width,
            height,
            pixels,
            wgpu::TextureFormat::Rgba8Unorm,
            edges,
            FilterMode::Linear,
            true,
            anisotropy(),
        );
        let resources =
            [BindingResource::TextureView(&texture.view), BindingResource::Sampler(&texture.sampler)];
        Rc::new(Self(bind(&pipelines::texture_layout(), &resources)))
    }
}

/// Where the picture is taken from.
pub struct Outlook {
    /// It looks along x, with z up.
    pub eye: Pose,
    /// The tangent of half the upright field of view.
    pub spread: f64,
    /// Shadows fall within this far of this point, m.
    pub shadows: (Vec3, f64),
}

/// A corner of one of the overlay's triangles: its place from -1 to 1, and its colour.
pub type Tinted = [f32; 6];

pub fn render_target(
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    usage: TextureUsages,
    samples: NumSamples,
) -> wgpu::Texture {
    Context::get().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: samples as u32,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | TextureUsages::RENDER_ATTACHMENT,
        view_formats: &[],
    })
}

pub struct Renderer {
    pipelines: Pipelines,
    shadow_texels: f64,
    shadow_map: wgpu::TextureView,
    shadows: wgpu::BindGroup,
    samples: NumSamples,
    /// kiss3d's own depth buffer can also be sampled, and wgpu cannot make such a multisampled texture in OpenGL.
    depth: Option<wgpu::Texture>,
    white: Rc<Texture>,
    grain: Rc<Texture>,
}

fn cleared(view: &wgpu::TextureView) -> Option<wgpu::RenderPassDepthStencilAttachment<'_>> {
    let depth_ops = Some(wgpu::Operations { load: LoadOp::Clear(0.0), store: StoreOp::Store });
    Some(wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None })
}

impl Renderer {
    pub fn new(quality: Quality, grain: Rc<Texture>) -> Self {
        let pipelines = Pipelines::new(quality);
        let shadow_map = render_target(
            [quality.shadow_texels; 2],
            Context::depth_format(),
            TextureUsages::TEXTURE_BINDING,
            NumSamples::One,
        )
        .create_view(&Default::default());
        let sampler = Context::get().create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: FilterMode::Linear,
            min_filter: FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::GreaterEqual),
            ..Default::default()
        });
        Self {
            shadows: bind(
                &pipelines.shadows,
                &[BindingResource::TextureView(&shadow_map), BindingResource::Sampler(&sampler)],
            ),
            pipelines,
            shadow_texels: quality.shadow_texels.into(),
            shadow_map,
            samples: quality.samples,
            depth: None,
            white: Texture::new(&[255; 4], [1, 1], wgpu::AddressMode::Repeat),
            grain,
        }
    }

    /// As the shader's `Outlook`.
    fn uniform(
        &self,
        Outlook { eye, spread, shadows: (middle, reach) }: &Outlook,
        aspect: f64,
    ) -> [[f32; 4]; 8] {
        let (light, texel) =
            (Pose::facing(Vec3::zeros(), &TOWARDS_SUN.normalize()), 2.0 * reach / self.shadow_texels);
        // The map moves by whole texels, so that the edges of shadows do not crawl.
        let offset = light.local_point(&eye.position)
            - light.local_point(middle).map(|along| (along / texel).round() * texel);
        let row = |axis: usize, scale: f64| light.axis(axis).push(offset[axis]) / scale;
        let in_grain = eye.position.map(|along| along.rem_euclid(GRAIN_REPEAT));
        [
            (-eye.axis(1) / (spread * aspect)).push(0.0),
            (eye.axis(2) / *spread).push(0.0),
            eye.axis(0).push(NEAREST),
            light.axis(2).push(0.0),
            row(0, *reach),
            row(1, *reach),
            row(2, 2.0 * SHADOW_DEPTH) + Vec3::zeros().push(0.5),
            [in_grain.x, in_grain.y, texel, 1.0 / self.shadow_texels].into(),
        ]
        .map(|row| row.cast().into())
    }

    pub fn draw(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        canvas: &kiss3d::window::Canvas,
        target: &wgpu::TextureView,
        outlook: &Outlook,
        list: &List,
        overlay: &[Tinted],
    ) {
        let (context, (width, height)) = (Context::get(), canvas.size());
        self.depth.take_if(|depth| (depth.width(), depth.height()) != (width, height));
        let new_depth =
            || render_target([width, height], Context::depth_format(), TextureUsages::empty(), self.samples);
        let depth = self.depth.get_or_insert_with(new_depth).create_view(&Default::default());
        // A buffer may not be empty.
        let buffer = |bytes: &[u8], usage| {
            context.create_buffer_init(None, if bytes.is_empty() { &[0; 4] } else { bytes }, usage)
        };
        let uniform = buffer(
            bytemuck::cast_slice(&self.uniform(outlook, f64::from(width) / f64::from(height))),
            BufferUsages::UNIFORM,
        );
        let outlook = bind(&self.pipelines.outlook, &[uniform.as_entire_binding()]);
        let instances = buffer(bytemuck::cast_slice(&list.instances), BufferUsages::VERTEX);
        let draw_all = |pass: &mut wgpu::RenderPass, job: Job| {
            let is_wanted = |figure: &Figure| match job {
                Job::Lit(pass) => figure.pass() == pass,
                _ => figure.casts_shadow && figure.pass() != Pass::Blended,
            };
            for (count, (figure, range)) in
                list.draws.iter().filter(|(figure, _)| is_wanted(figure)).enumerate()
            {
                if count == 0 {
                    pass.set_pipeline(self.pipelines.of(job));
                    pass.set_vertex_buffer(1, instances.slice(..));
                }
                if matches!(job, Job::Lit(_)) {
                    pass.set_bind_group(1, &figure.texture.as_ref().unwrap_or(&self.white).0, &[]);
                }
                pass.set_vertex_buffer(0, figure.mesh.vertices.slice(..));
                pass.set_index_buffer(figure.mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..figure.mesh.corners, 0, range.clone());
            }
        };

        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: cleared(&self.shadow_map),
            ..Default::default()
        });
        pass.set_bind_group(0, &outlook, &[]);
        draw_all(&mut pass, Job::Shadow);
        drop(pass);

        let colour = wgpu::RenderPassColorAttachment {
            view: canvas.msaa_view().unwrap_or(target),
            resolve_target: canvas.msaa_view().map(|_| target),
            ops: Default::default(),
            depth_slice: None,
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(colour)],
            depth_stencil_attachment: cleared(&depth),
            ..Default::default()
        });
        for (index, group) in (0..).zip([&outlook, &self.white.0, &self.grain.0, &self.shadows]) {
            pass.set_bind_group(index, group, &[]);
        }
        draw_all(&mut pass, Job::Lit(Pass::Solid));
        draw_all(&mut pass, Job::Lit(Pass::TwoSided));
        pass.set_pipeline(self.pipelines.of(Job::Sky));
        pass.draw(0..3, 0..1);
        draw_all(&mut pass, Job::Lit(Pass::Blended));
        if !overlay.is_empty() {
            pass.set_pipeline(self.pipelines.of(Job::Overlay));
            pass.set_vertex_buffer(0, buffer(bytemuck::cast_slice(overlay), BufferUsages::VERTEX).slice(..));
            pass.draw(0..overlay.len() as u32, 0..1);
        }
    }
}
