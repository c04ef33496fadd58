//! The map of a terrain that has no route, with north up.

use std::sync::Arc;

use kiss3d::egui::{
    Color32, ColorImage, Id, Painter, Rect, Shape, Stroke, TextureHandle, TextureOptions, pos2, vec2,
};

use crate::math::{Pose, Vec2, Vec3};
use crate::physics::collision::cast_ray;
use crate::physics::geometry::{self, Aabb};
use crate::runtime::Frame;
use crate::view::ui::{ACCENT, CORNER_RADIUS, GLASS};
use crate::visual::scenery::SceneryKind;
use crate::visual::{Appearance, Colour, RenderScene};

const TEXELS: usize = 128;
/// The map shows at least this much ground, m.
const MIN_SIDE: f64 = 40.0;

/// The south-west corner and the side of the square that the map shows, m.
fn square(extent: &Aabb) -> (Vec2, f64) {
    let side = 1.04 * extent.size().xy().max().max(MIN_SIDE);
    (extent.centre().xy().add_scalar(-side / 2.0), side)
}

fn bake(scene: &RenderScene, extent: &Aabb) -> ColorImage {
    let (ground, (corner, side)) = (&scene.ground, square(extent));
    let (step, bounds) = (side / TEXELS as f64, ground.shape.bounds(&ground.pose));
    let to_pixel = |colour: Colour| {
        let [red, green, blue] = colour.map(|channel| (255.0 * channel) as u8);
        Color32::from_rgb(red, green, blue)
    };
    let pixel = |index: usize| {
        let point =
            corner + Vec2::new((index % TEXELS) as f64 + 0.5, (TEXELS - index / TEXELS) as f64 - 0.5) * step;
        let (height, normal) = match &ground.shape {
            geometry::Shape::Plane => (ground.land_point(&point, 0.0).z, Vec3::z()),
            shape => {
                let top = bounds.max.z + 1.0;
                let hit =
                    cast_ray(shape, &Pose::IDENTITY, &point.push(top), &-Vec3::z(), bounds.size().z + 2.0)?;
                (top - hit.distance, hit.normal)
            }
        };
        let colour = match (ground.water_level, &ground.shape) {
            (Some(level), _) if height < level => [0.3, 0.5, 0.7],
            (_, geometry::Shape::Roads(roads)) if roads.is_paved(&point) => {
                ground.colour_map.paving_colour_at(&point, step)
            }
            _ => ground.colour_map.colour_at(&point, step),
        };
        // The light comes from the north-west, as on any relief map.
        Some(to_pixel(colour.map(|channel| channel * (0.9 + 0.7 * (normal.y - normal.x)))))
    };
    let mut image = ColorImage::new(
        [TEXELS; 2],
        (0..TEXELS * TEXELS).map(|index| pixel(index).unwrap_or_default()).collect(),
    );
    let obstacles = scene
        .visuals
        .iter()
        .filter(|it| matches!(it.finish, Appearance::Ground))
        .map(|it| (it.shape.bounds(&it.offset), it.colour));
    let pieces = ground.scenery.iter().filter(|it| it.kind != SceneryKind::Bush).map(|piece| {
        let half_size = if piece.kind == SceneryKind::Building { piece.size / 2.0 } else { Vec3::zeros() };
        (Aabb::centred(Vec3::zeros(), half_size).transformed(&piece.pose), piece.colour)
    });
    for (bounds, colour) in obstacles.chain(pieces) {
        let [min, max] = [bounds.min, bounds.max]
            .map(|at| ((at.xy() - corner) / step).map(|it| (it as usize).min(TEXELS - 1)));
        (min.y..=max.y)
            .for_each(|y| image.pixels[(TEXELS - 1 - y) * TEXELS..][min.x..=max.x].fill(to_pixel(colour)));
    }
    image
}

/// Draws the ground from above, and the vehicle as an arrow.
pub fn draw(painter: &Painter, rect: Rect, frame: &Frame) {
    let (Some(extent), Some(chassis), context) =
        (frame.scene.ground.extent, frame.chassis_pose(), painter.ctx())
    else {
        return;
    };
    // The picture is kept with the ground's colour map, which stays the same through an edit of the vehicle.
    type Kept = (Arc<dyn crate::visual::ColourMap>, TextureHandle);
    let (id, colours) = (Id::new("map"), &frame.scene.ground.colour_map);
    let kept = context.data(|data| data.get_temp::<Kept>(id)).filter(|kept| Arc::ptr_eq(&kept.0, colours));
    let texture = kept.map(|kept| kept.1).unwrap_or_else(|| {
        let texture = context.load_texture("map", bake(&frame.scene, &extent), TextureOptions::LINEAR);
        context.data_mut(|data| _ = data.insert_temp::<Kept>(id, (colours.clone(), texture.clone())));
        texture
    });
    let (picture, (corner, side)) = (rect.shrink(4.0), square(&extent));
    painter.rect_filled(rect, CORNER_RADIUS, GLASS);
    painter.image(
        texture.id(),
        picture,
        Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
        Color32::from_white_alpha(230),
    );
    let (at, ahead) =
        (((chassis.position.xy() - corner) / side).cast::<f32>(), chassis.axis(0).xy().cast::<f32>());
    let (centre, ahead) = (
        picture.shrink(4.0).clamp(picture.lerp_inside(vec2(at.x, 1.0 - at.y))),
        vec2(ahead.x, -ahead.y).normalized(),
    );
    let arrow = vec![
        centre + ahead * 7.0,
        centre - ahead * 4.0 - ahead.rot90() * 4.5,
        centre - ahead * 4.0 + ahead.rot90() * 4.5,
    ];
    painter.add(Shape::convex_polygon(arrow, ACCENT, Stroke::new(1.0, Color32::BLACK)));
}
