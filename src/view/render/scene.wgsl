// The shaders of the shadow map, lit meshes and the sky.
//
// Positions are relative to the camera, in world axes. Stored colours have a gamma of 2: they are the square
// roots of linear values.

// The uniform block that `Renderer::uniform` fills.
struct ViewParams {
    // The camera's axes. `right` and `up` include the projection's scale. `ahead.w` is the near plane's
    // distance.
    right: vec4f,
    up: vec4f,
    ahead: vec4f,
    // The unit vector towards the sun.
    sun: vec4f,
    // The rows of the matrix from a position to the shadow map's clip space.
    shadow_x: vec4f,
    shadow_y: vec4f,
    shadow_z: vec4f,
    // xy: the camera's position modulo `GRAIN_REPEAT`. z, w: a shadow texel's size in metres and in UV units.
    grain_and_texel: vec4f,
}

@group(0) @binding(0) var<uniform> params: ViewParams;
@group(1) @binding(0) var albedo: texture_2d<f32>;
@group(1) @binding(1) var albedo_sampler: sampler;
// Noise: the ground's fine grain in red, and cloud density in green.
@group(2) @binding(0) var grain: texture_2d<f32>;
@group(2) @binding(1) var grain_sampler: sampler;
@group(3) @binding(0) var shadows: texture_depth_2d;
@group(3) @binding(1) var shadow_sampler: sampler_comparison;

override SHADOW_TAPS: i32;
override GRAIN_REPEAT: f32;
// Sharpens textures where there is no anisotropic filtering.
override MIP_BIAS: f32;

const SUNLIGHT = vec3f(1.0, 0.93, 0.8);
const ZENITH = vec3f(0.11, 0.29, 0.72);
const HAZE = vec3f(0.62, 0.72, 0.83);
// The hemisphere ambient light: from the sky above, and bounced from the ground below.
const SKYLIGHT = vec3f(0.34, 0.41, 0.53);
const BOUNCE = vec3f(0.2, 0.19, 0.17);
// The distance at which haze makes up nearly half of a surface's colour, m.
const VISIBILITY = 750.0;

// A mesh vertex (locations 0 to 2, and 7) and its instance (3 to 6).
struct MeshInput {
    @location(0) point: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) position_and_gloss: vec4f,
    @location(4) rotation: vec4f,
    @location(5) scale_and_grain: vec4f,
    @location(6) colour: vec4f,
    // If w is 1, a factor on the instance's colour; if 0, a matt colour of the vertex's own.
    @location(7) tint: vec4f,
}

struct LitVertex {
    @builtin(position) clip: vec4f,
    @location(0) position_and_gloss: vec4f,
    @location(1) normal_and_grain: vec4f,
    @location(2) uv: vec2f,
    @location(3) colour: vec4f,
}

// Rotates a vector by a unit quaternion.
fn rotate(rotation: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v);
}

fn position_of(in: MeshInput) -> vec3f {
    return in.position_and_gloss.xyz + rotate(in.rotation, in.point * in.scale_and_grain.xyz);
}

fn to_shadow_space(position: vec3f) -> vec3f {
    let p = vec4f(position, 1.0);
    return vec3f(dot(params.shadow_x, p), dot(params.shadow_y, p), dot(params.shadow_z, p));
}

// The colour of the cloudless sky, given the z component of a unit direction.
fn clear_sky(height: f32) -> vec3f {
    let low = 1.0 - saturate(height);
    return mix(ZENITH, HAZE, low * low * low * low * low);
}

@vertex
fn vs_shadow(in: MeshInput) -> @builtin(position) vec4f {
    return vec4f(to_shadow_space(position_of(in)), 1.0);
}

// Depth is reversed with no far plane: the near distance over the true one. That keeps precision to the
// horizon.
@vertex
fn vs_lit(in: MeshInput) -> LitVertex {
    let p = position_of(in);
    let clip = vec4f(
        dot(p, params.right.xyz), dot(p, params.up.xyz), params.ahead.w, dot(p, params.ahead.xyz));
    let normal = vec4f(rotate(in.rotation, in.normal), in.scale_and_grain.w);
    // A translucent instance, such as a ghost, is all of one hue.
    let hue = mix(vec3f(1.0), in.colour.rgb, max(in.tint.w, f32(in.colour.a < 1.0)));
    let colour = vec4f(hue * in.tint.rgb, in.colour.a);
    return LitVertex(clip, vec4f(p, in.position_and_gloss.w * in.tint.w), normal, in.uv, colour);
}

// The fraction of sunlight that reaches a point, by percentage-closer filtering. An offset along the normal
// prevents shadow acne, and shadows fade out over the outer tenth of the map.
fn sun_visibility(position: vec3f, normal: vec3f) -> f32 {
    let coords = to_shadow_space(position + normal * 1.5 * params.grain_and_texel.z);
    var lit = 0.0;
    for (var tap = 0; tap < SHADOW_TAPS; tap++) {
        let corner = (vec2f(f32(tap & 1), f32(tap >> 1u)) - 0.5) * f32(SHADOW_TAPS > 1);
        let uv = coords.xy * vec2f(0.5, -0.5) + 0.5 + corner * params.grain_and_texel.w;
        lit += textureSampleCompareLevel(shadows, shadow_sampler, uv, saturate(coords.z) + 1e-5);
    }
    return mix(lit / f32(SHADOW_TAPS), 1.0, saturate(10.0 * max(abs(coords.x), abs(coords.y)) - 9.0));
}

@fragment
fn fs_lit(surface: LitVertex, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let position = surface.position_and_gloss.xyz;
    let gloss = max(surface.position_and_gloss.w, 0.0);
    let glow = gloss - surface.position_and_gloss.w;
    // Flip the normal on the back of a two-sided face, so that the visible side is the one that is lit.
    let normal = normalize(surface.normal_and_grain.xyz) * select(-1.0, 1.0, is_front);
    let distance = length(position);
    let view_ray = position / distance;

    let grain_value = textureSampleBias(
        grain, grain_sampler, (position.xy + params.grain_and_texel.xy) / GRAIN_REPEAT, MIP_BIAS).r;
    let texel = textureSampleBias(albedo, albedo_sampler, surface.uv, MIP_BIAS) * surface.colour;
    let base_colour = texel.rgb * (1.0 + (grain_value - 0.5) * surface.normal_and_grain.w * normal.z);

    let n_dot_l = saturate(dot(normal, params.sun.xyz));
    let sun = SUNLIGHT * sun_visibility(position, normal) * n_dot_l;
    let diffuse = base_colour * base_colour * (1.15 * sun + glow + mix(BOUNCE, SKYLIGHT, 0.5 + 0.5 * normal.z));

    // A clear coat reflects the sky and a dark ground, weighted by a Fresnel term after Schlick's
    // approximation.
    let reflected = reflect(view_ray, normal);
    let grazing = 1.0 - abs(dot(view_ray, normal));
    let coat = min(gloss * (0.04 + 0.45 * grazing * grazing * grazing * grazing), 0.7);
    let environment = mix(0.5 * BOUNCE, clear_sky(reflected.z), saturate(6.0 * reflected.z + 0.5));
    let specular = gloss * sun * 0.012 / (1.02 - dot(reflected, params.sun.xyz));

    let far = distance / VISIBILITY;
    let haze = saturate(1.15 * far * (0.6 + far) / (2.6 + far * (0.6 + far)));
    return vec4f(sqrt(mix(mix(diffuse, environment, coat) + specular, HAZE, haze)), texel.a);
}

@fragment
fn fs_sprite(surface: LitVertex) -> @location(0) vec4f {
    return textureSampleLevel(albedo, albedo_sampler, surface.uv, 0.0) * surface.colour;
}

struct SkyVertex {
    @builtin(position) clip: vec4f,
    @location(0) direction: vec3f,
}

// One triangle that covers the screen at the farthest depth.
@vertex
fn vs_sky(@builtin(vertex_index) corner: u32) -> SkyVertex {
    let coords = vec2f(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0;
    let right = params.right.xyz;
    let up = params.up.xyz;
    return SkyVertex(
        vec4f(coords, 0.0, 1.0),
        params.ahead.xyz + right * coords.x / dot(right, right) + up * coords.y / dot(up, up));
}

// `behind`, or the colour of hills whose ridge is at the height `ridge` if `height` is below that.
fn with_hills(behind: vec3f, height: f32, ridge: f32, colour: vec3f) -> vec3f {
    let hills = mix(HAZE, colour, saturate(0.25 + 40.0 * height));
    return mix(hills, behind, smoothstep(-0.0008, 0.0008, height - max(ridge, 0.003)));
}

@fragment
fn fs_sky(in: SkyVertex) -> @location(0) vec4f {
    let direction = normalize(in.direction);
    let density = textureSampleLevel(
        grain, grain_sampler, 0.13 * direction.xy / (abs(direction.z) + 0.14), 0.0).g;
    let cover = smoothstep(0.5, 0.68, density) * saturate(7.0 * direction.z - 0.1);
    let cloud = mix(vec3f(1.0, 0.98, 0.95), vec3f(0.68, 0.72, 0.79), smoothstep(0.6, 0.85, density));
    let off_sun = 1.0 - dot(direction, params.sun.xyz);
    let glow = (0.004 / (off_sun + 0.01) + smoothstep(3e-4, 2e-4, off_sun)) * saturate(5.0 * direction.z);
    var colour = mix(clear_sky(direction.z), cloud, 0.9 * cover) + SUNLIGHT * glow;
    // Two ranges of hills stand on the horizon, with their feet in the haze.
    if direction.z < 0.09 {
        let bearing = normalize(direction.xy);
        let far = textureSampleLevel(grain, grain_sampler, 0.42 * bearing, 0.0).g;
        let near = textureSampleLevel(grain, grain_sampler, 0.23 * bearing.yx + 0.4, 0.0).g;
        colour = with_hills(colour, direction.z, 0.15 * (far - 0.25), vec3f(0.4, 0.52, 0.68));
        colour = with_hills(colour, direction.z, 0.075 * (near - 0.25), vec3f(0.3, 0.42, 0.5));
    }
    return vec4f(sqrt(colour), 1.0);
}
