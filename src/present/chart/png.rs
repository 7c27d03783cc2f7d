//! Renders a chart's SVG with the embedded font, so that it looks the same on every machine.

use anyhow::{Context, Result};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{Font, FontData, FontKey, FontResolver, Options, Resolvers, Tree};

/// Pixels for each unit of the SVG.
const ZOOM: f32 = 2.0;

struct EmbeddedFont;

impl FontResolver for EmbeddedFont {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, _: FontKey) -> Option<FontData> {
        Some(FontData::new(dejavu::sans::regular(), 0))
    }
}

pub fn to_png(svg: &str) -> Result<Vec<u8>> {
    let tree =
        Tree::from_str(svg, &Options::default(), &Resolvers { font: &EmbeddedFont, ..Resolvers::default() })?;
    let size = tree.size().to_int_size().scale_by(ZOOM);
    let mut image = size
        .and_then(|size| Pixmap::new(size.width(), size.height()))
        .context("a chart is too large for a PNG")?;
    resvg::render(&tree, Transform::from_scale(ZOOM, ZOOM), &mut image.as_mut());
    Ok(image.encode_png()?)
}
