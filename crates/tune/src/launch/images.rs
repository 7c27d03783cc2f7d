//! Reads and writes `image:WxH[xD]:ORDER:TYPE[:CONTENT]` and `sampler:MODE...`.

use super::spec::{self, Spec};
use base::units::Bytes;
use base::{names, text};
use device::driver::image_codes::*;
use device::driver::{Access, ImageKind, ImageLayout, Sampler};
use itertools::Itertools;
use model::data_type::DataType;

/// Each order comes with its number of channels.
const ORDERS: [(&str, (u32, usize)); 14] = [
    ("r", (CL_R, 1)),
    ("a", (CL_A, 1)),
    ("rg", (CL_RG, 2)),
    ("ra", (CL_RA, 2)),
    ("rgba", (CL_RGBA, 4)),
    ("bgra", (CL_BGRA, 4)),
    ("argb", (CL_ARGB, 4)),
    ("abgr", (CL_ABGR, 4)),
    ("srgba", (CL_sRGBA, 4)),
    ("sbgra", (CL_sBGRA, 4)),
    ("srgbx", (CL_sRGBx, 4)),
    ("depth", (CL_DEPTH, 1)),
    ("intensity", (CL_INTENSITY, 1)),
    ("luminance", (CL_LUMINANCE, 1)),
];

/// OpenCL's name, a short one, and the type that a channel is stored as.
const TYPES: [(&str, &str, u32, &str); 12] = [
    ("float", "float32", CL_FLOAT, "float"),
    ("half_float", "half", CL_HALF_FLOAT, "half"),
    ("unorm_int8", "unorm8", CL_UNORM_INT8, "uchar"),
    ("unorm_int16", "unorm16", CL_UNORM_INT16, "ushort"),
    ("snorm_int8", "snorm8", CL_SNORM_INT8, "char"),
    ("snorm_int16", "snorm16", CL_SNORM_INT16, "short"),
    ("unsigned_int8", "uchar", CL_UNSIGNED_INT8, "uchar"),
    ("unsigned_int16", "ushort", CL_UNSIGNED_INT16, "ushort"),
    ("unsigned_int32", "uint", CL_UNSIGNED_INT32, "uint"),
    ("signed_int8", "char", CL_SIGNED_INT8, "char"),
    ("signed_int16", "short", CL_SIGNED_INT16, "short"),
    ("signed_int32", "int", CL_SIGNED_INT32, "int"),
];

const ADDRESSING: [(&str, u32); 5] = [
    ("none", CL_ADDRESS_NONE),
    ("clamp-to-edge", CL_ADDRESS_CLAMP_TO_EDGE),
    ("clamp", CL_ADDRESS_CLAMP),
    ("repeat", CL_ADDRESS_REPEAT),
    ("mirrored-repeat", CL_ADDRESS_MIRRORED_REPEAT),
];
const FILTERS: [(&str, u32); 2] = [("nearest", CL_FILTER_NEAREST), ("linear", CL_FILTER_LINEAR)];
const COORDINATES: [(&str, bool); 4] = [
    ("normalized", true),
    ("unnormalized", false),
    ("normalized-coords-true", true),
    ("normalized-coords-false", false),
];

/// A name as typed, without the start that OpenCL's constants have.
fn short(typed: &str) -> String {
    let starts = ["clk-", "cl-", "address-", "filter-"];
    starts.into_iter().fold(names::normal(typed), |name, start| name.trim_start_matches(start).into())
}

/// The image, the type of its texels, and what they hold.
pub fn image(typed: &str, kind: ImageKind, access: Access) -> Result<(ImageLayout, DataType, Spec), String> {
    let mut parts = typed.splitn(4, ':');
    let (size, order, channel) =
        parts.next_tuple().ok_or("give its size, channel order and type, as in image:640x480:rgba:float")?;
    let mut size = super::Extent::parse("the size", size, &Default::default())?.0;
    if size.len() != kind.dimensions() {
        return Err(format!("this type of image has {}", text::count(kind.dimensions(), "dimension")));
    }
    size.resize(3, 1);
    let (channel_order, channels) = names::find("channel order", &short(order), ORDERS)?;
    let types = TYPES
        .into_iter()
        .flat_map(|(name, brief, code, stored)| [(name, (code, stored)), (brief, (code, stored))]);
    let (channel_type, stored) = names::find("channel type", &short(channel), types)?;
    let texel = DataType::vector(DataType::built_in(stored)?.fields[0].scalar, channels);
    let bytes = Bytes(size.iter().product::<u64>() * texel.bytes as u64);
    let content = match parts.next().map(str::trim) {
        None if access == Access::WriteOnly => Spec::Out(bytes),
        None | Some("random") => Spec::Random(bytes, None),
        Some("out") => Spec::Out(bytes),
        Some("zero") => Spec::Zero(bytes),
        Some(file) if file.starts_with('@') => file.parse()?,
        Some(range) => Spec::Random(bytes, Some(spec::bounds(range.trim_start_matches("random:"))?)),
    };
    Ok((
        ImageLayout { kind, size: [size[0], size[1], size[2]], channel_order, channel_type, access },
        texel,
        content,
    ))
}

/// Modes in any order. Those not given are clamp-to-edge, nearest and unnormalized.
pub fn sampler(typed: &str) -> Result<Sampler, String> {
    let modes = (ADDRESSING.map(|(name, code)| (name, (Some(code), None, None))).into_iter())
        .chain(FILTERS.map(|(name, code)| (name, (None, Some(code), None))))
        .chain(COORDINATES.map(|(name, is_normalized)| (name, (None, None, Some(is_normalized)))));
    let mut sampler =
        Sampler { is_normalized: false, addressing: CL_ADDRESS_CLAMP_TO_EDGE, filter: CL_FILTER_NEAREST };
    for mode in typed.split([':', '|', ',']).filter(|mode| !mode.trim().is_empty()) {
        let (addressing, filter, is_normalized) = names::find("sampler mode", &short(mode), modes.clone())?;
        sampler = Sampler {
            addressing: addressing.unwrap_or(sampler.addressing),
            filter: filter.unwrap_or(sampler.filter),
            is_normalized: is_normalized.unwrap_or(sampler.is_normalized),
        };
    }
    match sampler.addressing {
        CL_ADDRESS_REPEAT | CL_ADDRESS_MIRRORED_REPEAT if !sampler.is_normalized => {
            Err("repeating needs normalized too".into())
        }
        _ => Ok(sampler),
    }
}

fn name_of<T: PartialEq>(
    wanted: T,
    names: impl IntoIterator<Item = (&'static str, T)>,
) -> Option<&'static str> {
    names.into_iter().find(|(_, code)| *code == wanted).map(|(name, _)| name)
}

/// An image's SPEC, up to its content.
pub fn image_spec(type_name: &str, size: [u64; 3], [order, channel]: [u32; 2]) -> Option<String> {
    let kind: ImageKind = type_name.split(' ').next_back()?.parse().ok()?;
    let order = name_of(order, ORDERS.map(|(name, (code, _))| (name, code)))?;
    let channel = name_of(channel, TYPES.map(|(name, _, code, _)| (name, code)))?;
    Some(format!("image:{}:{order}:{channel}:", size[..kind.dimensions()].iter().join("x")))
}

pub fn sampler_spec(Sampler { is_normalized, addressing, filter }: Sampler) -> Option<String> {
    let modes =
        [name_of(addressing, ADDRESSING)?, name_of(filter, FILTERS)?, name_of(is_normalized, COORDINATES)?];
    Some(format!("sampler:{}", modes.join(":")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_captured_depth_image_is_read_back_with_its_format() {
        let type_name = "image2d_array_depth_t";
        let spec = image_spec(type_name, [4, 2, 3], [CL_DEPTH, CL_UNORM_INT16]).unwrap();
        assert_eq!(spec, "image:4x2x3:depth:unorm_int16:");
        let typed = format!("{}zero", spec.trim_start_matches("image:"));
        let (layout, texel, _) = image(&typed, type_name.parse().unwrap(), Access::ReadOnly).unwrap();
        assert_eq!((layout.kind, layout.channel_order, texel.bytes), (ImageKind::Planes, CL_DEPTH, 2));
    }
}
