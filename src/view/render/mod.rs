//! The renderer: draws a `DrawList` on kiss3d's canvas in two passes, a shadow map and then everything else.
//!
//! It replaces kiss3d's own lighting, whose shaders take a software renderer some 4 s to compile.

mod list;
mod pipelines;

use std::rc::Rc;

use kiss3d::context::Context;
use kiss3d::window::NumSamples;
use wgpu::{BindingResource, BufferUsages, FilterMode, LoadOp, StoreOp, TextureUsages};

use self::list::Pass;
pub use self::list::{DrawList, Drawable, Mesh, tinted_vertex, vertex};
use self::pipelines::{PipelineKind, Pipelines, bind};
use crate::math::{Pose, Vec3};

/// The period of the ground's grain texture, m.
const GRAIN_REPEAT: f64 = 4.0;
/// The distance of the near clipping plane, m. There is no far plane.
const NEAR_PLANE: f64 = 0.05;
/// The direction to the sun, in world axes. It is normalised before use.
const TOWARDS_SUN: Vec3 = Vec3::new(-0.42, 0.62, 0.66);
/// Half the shadow map's depth range, m. Objects farther from its centre along the light cast no shadow.
const SHADOW_DEPTH: f64 = 400.0;

/// The anti-aliasing and shadow settings.
#[derive(Clone, Copy, PartialEq)]
pub struct Quality {
    samples: NumSamples,
    /// The side of the square shadow map.
    shadow_texels: u32,
    /// The number of shadow map samples for each pixel: 1 or 4.
    shadow_taps: u32,
}

impl Quality {
    pub const FULL: Self = Self { samples: NumSamples::Four, shadow_texels: 4096, shadow_taps: 4 };
    pub const LOW: Self = Self { samples: NumSamples::One, shadow_texels: 1024, shadow_taps: 1 };
}

pub fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == wgpu::DeviceType::Cpu
}

/// The level of anisotropic filtering. It is nearly free on a GPU, but in software one pixel on the horizon
/// can take minutes.
fn anisotropy() -> u16 {
    if is_software(&Context::get().adapter) { 1 } else { 8 }
}

/// A mipmapped texture and its sampler, ready to bind.
pub struct Texture(wgpu::BindGroup);

impl Texture {
    /// Uploads an image of 8-bit RGBA pixels.
    pub fn new(pixels: &[u8], [width, height]: [u32; 2], address_mode: wgpu::AddressMode) -> Rc<Self> {
        let texture = kiss3d::resource::Texture::new(
            width,
            height,
            pixels,
            wgpu::TextureFormat::Rgba8Unorm,
            address_mode,
            FilterMode::Linear,
            true,
            anisotropy(),
        );
        let resources =
            [BindingResource::TextureView(&texture.view), BindingResource::Sampler(&texture.sampler)];
        Rc::new(Self(bind(&pipelines::texture_layout(), &resources)))
    }
}

/// The camera and the shadow region of one rendered frame.
pub struct ViewParams {
    /// The camera's pose. It looks along its x axis, with z up.
    pub eye: Pose,
    /// The tangent of half the vertical field of view.
    pub tan_half_fov: f64,
    /// The centre and the half width of the region that the shadow map covers, m.
    pub shadow_region: (Vec3, f64),
}

/// Creates a 2D texture that can be rendered to, and has any further `usage`.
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

/// The pipelines and textures that persist between rendered frames.
pub struct Renderer {
    pipelines: Pipelines,
    shadow_texels: f64,
    shadow_map: wgpu::TextureView,
    shadows: wgpu::BindGroup,
    pub quality: Quality,
    /// The depth buffer, and the colour buffer if it is multisampled. They are recreated when the target's size changes.
    /// kiss3d's own depth buffer can also be sampled, and wgpu cannot create such a multisampled texture in OpenGL.
    buffers: Option<(wgpu::Texture, Option<wgpu::Texture>)>,
    /// The texture bound for drawables that have none.
    white: Rc<Texture>,
    grain: Rc<Texture>,
}

/// A depth attachment cleared to 0, which is the farthest value because depth is reversed.
fn cleared_depth(view: &wgpu::TextureView) -> Option<wgpu::RenderPassDepthStencilAttachment<'_>> {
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
                &pipelines.shadow_layout,
                &[BindingResource::TextureView(&shadow_map), BindingResource::Sampler(&sampler)],
            ),
            pipelines,
            shadow_texels: quality.shadow_texels.into(),
            shadow_map,
            quality,
            buffers: None,
            white: Texture::new(&[255; 4], [1, 1], wgpu::AddressMode::Repeat),
            grain,
        }
    }

    /// Packs the uniform block, in the layout of `ViewParams` in `scene.wgsl`.
    fn uniform(
        &self,
        ViewParams { eye, tan_half_fov, shadow_region: (centre, half_width) }: &ViewParams,
        aspect: f64,
    ) -> [[f32; 4]; 8] {
        let (light, texel) =
            (Pose::facing(Vec3::zeros(), &TOWARDS_SUN.normalize()), 2.0 * half_width / self.shadow_texels);
        // Snap the shadow map to whole texels, so that shadow edges do not shimmer as the camera moves.
        let offset = light.local_point(&eye.position)
            - light.local_point(centre).map(|coordinate| (coordinate / texel).round() * texel);
        let row = |axis: usize, scale: f64| light.axis(axis).push(offset[axis]) / scale;
        let grain_offset = eye.position.map(|coordinate| coordinate.rem_euclid(GRAIN_REPEAT));
        [
            (-eye.axis(1) / (tan_half_fov * aspect)).push(0.0),
            (eye.axis(2) / *tan_half_fov).push(0.0),
            eye.axis(0).push(NEAR_PLANE),
            light.axis(2).push(0.0),
            row(0, *half_width),
            row(1, *half_width),
            row(2, 2.0 * SHADOW_DEPTH) + Vec3::zeros().push(0.5),
            [grain_offset.x, grain_offset.y, texel, 1.0 / self.shadow_texels].into(),
        ]
        .map(|row| row.cast().into())
    }

    /// Records the shadow pass and the main pass. The main pass draws opaque meshes, the sky, blended meshes and sprites,
    /// in that order.
    pub fn draw(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::Texture,
        view_params: &ViewParams,
        list: &DrawList,
    ) {
        let (context, [width, height], samples) =
            (Context::get(), [target.width(), target.height()], self.quality.samples);
        self.buffers.take_if(|(depth, _)| depth.size() != target.size());
        let (depth, multisampled) = self.buffers.get_or_insert_with(|| {
            let buffer = |format| render_target([width, height], format, TextureUsages::empty(), samples);
            (buffer(Context::depth_format()), (samples != NumSamples::One).then(|| buffer(target.format())))
        });
        let view_of = |texture: &wgpu::Texture| texture.create_view(&Default::default());
        let (target, depth, multisampled) =
            (view_of(target), view_of(depth), multisampled.as_ref().map(view_of));
        // wgpu does not accept an empty buffer.
        let buffer = |bytes: &[u8], usage| {
            context.create_buffer_init(None, if bytes.is_empty() { &[0; 4] } else { bytes }, usage)
        };
        let uniform = buffer(
            bytemuck::cast_slice(&self.uniform(view_params, f64::from(width) / f64::from(height))),
            BufferUsages::UNIFORM,
        );
        let view_group = bind(&self.pipelines.view_layout, &[uniform.as_entire_binding()]);
        let instances = buffer(bytemuck::cast_slice(&list.instances), BufferUsages::VERTEX);
        let draw_all = |pass: &mut wgpu::RenderPass, kind: PipelineKind| {
            let is_wanted = |drawable: &Drawable| match kind {
                PipelineKind::Lit(pass) => drawable.pass() == pass,
                _ => drawable.casts_shadow && matches!(drawable.pass(), Pass::Opaque | Pass::TwoSided),
            };
            for (count, (drawable, range)) in
                list.draws.iter().filter(|(drawable, _)| is_wanted(drawable)).enumerate()
            {
                if count == 0 {
                    pass.set_pipeline(self.pipelines.get(kind));
                    pass.set_vertex_buffer(1, instances.slice(..));
                }
                if matches!(kind, PipelineKind::Lit(_)) {
                    pass.set_bind_group(1, &drawable.texture.as_ref().unwrap_or(&self.white).0, &[]);
                }
                pass.set_vertex_buffer(0, drawable.mesh.vertices.slice(..));
                pass.set_index_buffer(drawable.mesh.indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..drawable.mesh.index_count, 0, range.clone());
            }
        };

        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: cleared_depth(&self.shadow_map),
            ..Default::default()
        });
        pass.set_bind_group(0, &view_group, &[]);
        draw_all(&mut pass, PipelineKind::Shadow);
        drop(pass);

        let colour = wgpu::RenderPassColorAttachment {
            view: multisampled.as_ref().unwrap_or(&target),
            resolve_target: multisampled.as_ref().map(|_| &target),
            ops: Default::default(),
            depth_slice: None,
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(colour)],
            depth_stencil_attachment: cleared_depth(&depth),
            ..Default::default()
        });
        for (index, group) in (0..).zip([&view_group, &self.white.0, &self.grain.0, &self.shadows]) {
            pass.set_bind_group(index, group, &[]);
        }
        draw_all(&mut pass, PipelineKind::Lit(Pass::Opaque));
        draw_all(&mut pass, PipelineKind::Lit(Pass::TwoSided));
        pass.set_pipeline(self.pipelines.get(PipelineKind::Sky));
        pass.draw(0..3, 0..1);
        draw_all(&mut pass, PipelineKind::Lit(Pass::Blended));
        draw_all(&mut pass, PipelineKind::Lit(Pass::Sprite));
    }
}
