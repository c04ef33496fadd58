//! The render pipelines of `scene.wgsl`, and their vertex and bind group layouts.

use std::cell::OnceCell;

use kiss3d::context::Context;
use wgpu::{
    BindingType, CompareFunction, RenderPipeline, SamplerBindingType, TextureSampleType, VertexBufferLayout,
    VertexStepMode, vertex_attr_array,
};

use super::list::Pass;
use super::{GRAIN_REPEAT, Quality};

/// The vertex buffers of a mesh: one of `Vertex`, and one of the `DrawList`'s instances.
const MESH_BUFFERS: [Option<VertexBufferLayout>; 2] = [
    Some(VertexBufferLayout {
        array_stride: 48,
        step_mode: VertexStepMode::Vertex,
        attributes: &vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2, 7 => Float32x4],
    }),
    Some(VertexBufferLayout {
        array_stride: 64,
        step_mode: VertexStepMode::Instance,
        attributes: &vertex_attr_array![3 => Float32x4, 4 => Float32x4, 5 => Float32x4, 6 => Float32x4],
    }),
];

/// Selects one of the pipelines.
#[derive(Clone, Copy)]
pub enum PipelineKind {
    Shadow,
    Lit(Pass),
    Sky,
}

/// The pipelines, each compiled on first use, and the bind group layouts that they share.
pub struct Pipelines {
    shader: wgpu::ShaderModule,
    quality: Quality,
    cache: [OnceCell<RenderPipeline>; 6],
    pub view_layout: wgpu::BindGroupLayout,
    pub shadow_layout: wgpu::BindGroupLayout,
}

fn layout(kinds: &[BindingType]) -> wgpu::BindGroupLayout {
    let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::VERTEX_FRAGMENT,
        ty,
        count: None,
    };
    let entries: Vec<_> = (0..).zip(kinds).map(entry).collect();
    Context::get()
        .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

/// The layout of a 2D texture and its sampler.
fn sampled(sample_type: TextureSampleType, sampler: SamplerBindingType) -> wgpu::BindGroupLayout {
    let texture = BindingType::Texture {
        sample_type,
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled: false,
    };
    layout(&[texture, BindingType::Sampler(sampler)])
}

/// The layout of a colour texture. wgpu deduplicates identical layouts, so every call gives the same one.
pub fn texture_layout() -> wgpu::BindGroupLayout {
    sampled(TextureSampleType::Float { filterable: true }, SamplerBindingType::Filtering)
}

/// Creates a bind group with `resources` at consecutive bindings from 0.
pub fn bind(layout: &wgpu::BindGroupLayout, resources: &[wgpu::BindingResource]) -> wgpu::BindGroup {
    let entries: Vec<_> = (0..)
        .zip(resources.iter().cloned())
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
        .collect();
    Context::get().create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl Pipelines {
    pub fn new(quality: Quality) -> Self {
        Self {
            shader: Context::get().create_shader_module(None, include_str!("scene.wgsl")),
            quality,
            cache: Default::default(),
            view_layout: layout(&[BindingType::Buffer {
                ty: wgpu::BufferBindingType::Uniform,
                has_dynamic_offset: false,
                min_binding_size: None,
            }]),
            shadow_layout: sampled(TextureSampleType::Depth, SamplerBindingType::Comparison),
        }
    }

    pub fn get(&self, kind: PipelineKind) -> &RenderPipeline {
        let slot = match kind {
            PipelineKind::Shadow => 0,
            PipelineKind::Sky => 1,
            PipelineKind::Lit(pass) => 2 + pass as usize,
        };
        self.cache[slot].get_or_init(|| self.create(kind))
    }

    fn create(&self, kind: PipelineKind) -> RenderPipeline {
        let (context, texture, module) = (Context::get(), texture_layout(), &self.shader);
        let groups = [&self.view_layout, &texture, &texture, &self.shadow_layout].map(Some);
        let (vertex, fragment, buffers, groups): (_, _, &[_], _) = match kind {
            PipelineKind::Shadow => ("vs_shadow", None, &MESH_BUFFERS, &groups[..1]),
            PipelineKind::Lit(Pass::Sprite) => ("vs_lit", Some("fs_sprite"), &MESH_BUFFERS, &groups[..]),
            PipelineKind::Lit(_) => ("vs_lit", Some("fs_lit"), &MESH_BUFFERS, &groups[..]),
            PipelineKind::Sky => ("vs_sky", Some("fs_sky"), &[], &groups[..]),
        };
        let constants = [
            ("SHADOW_TAPS", self.quality.shadow_taps.into()),
            ("GRAIN_REPEAT", GRAIN_REPEAT),
            ("MIP_BIAS", if super::anisotropy() > 1 { 0.0 } else { -1.25 }),
        ];
        let options = wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() };
        let is_blended = matches!(kind, PipelineKind::Lit(Pass::Blended | Pass::Sprite));
        let targets = [Some(wgpu::ColorTargetState {
            blend: is_blended.then_some(wgpu::BlendState::ALPHA_BLENDING),
            ..context.surface_format.into()
        })];
        context.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(vertex),
            layout: Some(&context.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: groups,
                ..Default::default()
            })),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                buffers,
                compilation_options: options.clone(),
            },
            fragment: fragment.map(|name| wgpu::FragmentState {
                module,
                entry_point: Some(name),
                targets: &targets,
                compilation_options: options.clone(),
            }),
            primitive: wgpu::PrimitiveState {
                cull_mode: matches!(kind, PipelineKind::Lit(Pass::Opaque | Pass::Blended))
                    .then_some(wgpu::Face::Back),
                ..Default::default()
            },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: Context::depth_format(),
                depth_write_enabled: Some(!is_blended),
                // Depth is reversed, so nearer is greater, both from the camera and from the sun.
                depth_compare: Some(CompareFunction::GreaterEqual),
                stencil: Default::default(),
                bias: wgpu::DepthBiasState {
                    slope_scale: if fragment.is_none() { -1.5 } else { 0.0 },
                    ..Default::default()
                },
            }),
            multisample: kiss3d::resource::multisample_state(if fragment.is_some() {
                self.quality.samples as u32
            } else {
                1
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
