// Positions are from the eye, in world axes. Stored colours are the square roots of linear ones.

struct Outlook {
    // The first two are scaled by the lens. `ahead.w` is the nearest distance.
    right: vec4f,
    up: vec4f,
    ahead: vec4f,
    sun: vec4f,
    // The rows that take a position into the shadow map.
    shadow_x: vec4f,
    shadow_y: vec4f,
    shadow_z: vec4f,
    // The eye within the grain's repeat, then a shadow texel in metres and in the map.
    grain_and_texel: vec4f,
}

@group(0) @binding(0) var<uniform> outlook: Outlook;
@group(1) @binding(0) var albedo: texture_2d<f32>;
@group(1) @binding(1) var albedo_sampler: sampler;
// Grit in red, and clouds in green.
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
const SKYLIGHT = vec3f(0.34, 0.41, 0.53);
const BOUNCE = vec3f(0.2, 0.19, 0.17);
// At this distance the haze hides nearly half, m.
const VISIBILITY = 750.0;

struct Placed {
    @location(0) point: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) position_and_gloss: vec4f,
    @location(4) turn: vec4f,
    @location(5) scale_and_grit: vec4f,
    @location(6) colour: vec4f,
}

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position_and_gloss: vec4f,
    @location(1) normal_and_grit: vec4f,
    @location(2) uv: vec2f,
    @location(3) @interpolate(flat) colour: vec4f,
}

fn turned(turn: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(turn.xyz, cross(turn.xyz, v) + turn.w * v);
}

fn position_of(placed: Placed) -> vec3f {
    return placed.position_and_gloss.xyz + turned(placed.turn, placed.point * placed.scale_and_grit.xyz);
}

fn in_shadow_map(position: vec3f) -> vec3f {
    let p = vec4f(position, 1.0);
    return vec3f(dot(outlook.shadow_x, p), dot(outlook.shadow_y, p), dot(outlook.shadow_z, p));
}

fn clear_sky(height: f32) -> vec3f {
    let low = 1.0 - saturate(height);
    return mix(ZENITH, HAZE, low * low * low * low * low);
}

@vertex
fn caster(placed: Placed) -> @builtin(position) vec4f {
    return vec4f(in_shadow_map(position_of(placed)), 1.0);
}

// Depth is the nearest distance over the true one, which keeps its precision out to the horizon.
@vertex
fn place(placed: Placed) -> Surface {
    let p = position_of(placed);
    let clip = vec4f(dot(p, outlook.right.xyz), dot(p, outlook.up.xyz), outlook.ahead.w, dot(p, outlook.ahead.xyz));
    let normal = vec4f(turned(placed.turn, placed.normal), placed.scale_and_grit.w);
    return Surface(clip, vec4f(p, placed.position_and_gloss.w), normal, placed.uv, placed.colour);
}

fn sunlit(position: vec3f, normal: vec3f) -> f32 {
    let at = in_shadow_map(position + normal * 1.5 * outlook.grain_and_texel.z);
    var lit = 0.0;
    for (var tap = 0; tap < SHADOW_TAPS; tap++) {
        let corner = (vec2f(f32(tap & 1), f32(tap >> 1u)) - 0.5) * f32(SHADOW_TAPS > 1);
        let uv = at.xy * vec2f(0.5, -0.5) + 0.5 + corner * outlook.grain_and_texel.w;
        lit += textureSampleCompareLevel(shadows, shadow_sampler, uv, saturate(at.z) + 1e-5);
    }
    return mix(lit / f32(SHADOW_TAPS), 1.0, saturate(10.0 * max(abs(at.x), abs(at.y)) - 9.0));
}

@fragment
fn light(surface: Surface, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let position = surface.position_and_gloss.xyz;
    let gloss = surface.position_and_gloss.w;
    // The back of a two-sided face is lit as the side that is seen.
    let normal = normalize(surface.normal_and_grit.xyz) * select(-1.0, 1.0, is_front);
    let distance = length(position);
    let sight = position / distance;

    let grit = textureSampleBias(grain, grain_sampler, (position.xy + outlook.grain_and_texel.xy) / GRAIN_REPEAT, MIP_BIAS).r;
    let texel = textureSampleBias(albedo, albedo_sampler, surface.uv, MIP_BIAS) * surface.colour;
    let paint = texel.rgb * (1.0 + (grit - 0.5) * surface.normal_and_grit.w * normal.z);

    let facing = saturate(dot(normal, outlook.sun.xyz));
    let sun = SUNLIGHT * sunlit(position, normal) * facing;
    let diffuse = paint * paint * (1.15 * sun + mix(BOUNCE, SKYLIGHT, 0.5 + 0.5 * normal.z));

    // A clear coat: Schlick's approximation, over the sky and a dark ground.
    let mirrored = reflect(sight, normal);
    let grazing = 1.0 - abs(dot(sight, normal));
    let coat = gloss * (0.04 + 0.45 * grazing * grazing * grazing * grazing);
    let around = mix(0.5 * BOUNCE, clear_sky(mirrored.z), saturate(6.0 * mirrored.z + 0.5));
    let glint = gloss * sun * 0.012 / (1.02 - dot(mirrored, outlook.sun.xyz));

    let far = distance / VISIBILITY;
    let haze = saturate(1.15 * far * (0.6 + far) / (2.6 + far * (0.6 + far)));
    return vec4f(sqrt(mix(mix(diffuse, around, coat) + glint, HAZE, haze)), texel.a);
}

struct Sight {
    @builtin(position) clip: vec4f,
    @location(0) way: vec3f,
}

// One triangle behind everything.
@vertex
fn backcloth(@builtin(vertex_index) corner: u32) -> Sight {
    let at = vec2f(f32(corner & 1u), f32(corner >> 1u)) * 4.0 - 1.0;
    let right = outlook.right.xyz;
    let up = outlook.up.xyz;
    return Sight(vec4f(at, 0.0, 1.0), outlook.ahead.xyz + right * at.x / dot(right, right) + up * at.y / dot(up, up));
}

@fragment
fn sky(sight: Sight) -> @location(0) vec4f {
    let way = normalize(sight.way);
    let density = textureSampleLevel(grain, grain_sampler, 0.13 * way.xy / (abs(way.z) + 0.14), 0.0).g;
    let cover = smoothstep(0.5, 0.68, density) * saturate(7.0 * way.z - 0.1);
    let cloud = mix(vec3f(1.0, 0.98, 0.95), vec3f(0.68, 0.72, 0.79), smoothstep(0.6, 0.85, density));
    let off_sun = 1.0 - dot(way, outlook.sun.xyz);
    let glow = (0.004 / (off_sun + 0.01) + smoothstep(3e-4, 2e-4, off_sun)) * saturate(5.0 * way.z);
    return vec4f(sqrt(mix(clear_sky(way.z), cloud, 0.9 * cover) + SUNLIGHT * glow), 1.0);
}

struct Tinted {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec4f,
}

@vertex
fn on_glass(@location(0) at: vec2f, @location(1) colour: vec4f) -> Tinted {
    return Tinted(vec4f(at, 1.0, 1.0), colour);
}

@fragment
fn tint(tinted: Tinted) -> @location(0) vec4f {
    return tinted.colour;
}
