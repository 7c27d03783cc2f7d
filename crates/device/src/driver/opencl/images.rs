//! Makes images and samplers.

use super::{DriverError, Memory, OpenDevice, flags, host_size, refused};
use crate::driver::protocol::{
    Access, Extent, ImageKind, ImageLayout, MemoryId, QueueCommand, Sampler, Texel,
};
use opencl3::memory::{self, Image, cl_image_desc, cl_image_format};
use opencl3::types::cl_sampler;
use std::collections::hash_map::Entry;
use std::ptr;

/// OpenCL's numbers for image formats and sampler modes.
pub mod image_codes {
    pub use opencl3::memory::{
        CL_A, CL_ABGR, CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_MIRRORED_REPEAT,
        CL_ADDRESS_NONE, CL_ADDRESS_REPEAT, CL_ARGB, CL_BGRA, CL_DEPTH, CL_FILTER_LINEAR, CL_FILTER_NEAREST,
        CL_FLOAT, CL_HALF_FLOAT, CL_INTENSITY, CL_LUMINANCE, CL_R, CL_RA, CL_RG, CL_RGBA, CL_SIGNED_INT8,
        CL_SIGNED_INT16, CL_SIGNED_INT32, CL_SNORM_INT8, CL_SNORM_INT16, CL_UNORM_INT8, CL_UNORM_INT16,
        CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32, CL_sRGBA, CL_sRGBx,
    };

    #[allow(non_upper_case_globals, reason = "OpenCL's own name, which opencl3 leaves out")]
    pub const CL_sBGRA: u32 = 0x10c2;
}

impl ImageLayout {
    /// A read-only image of unsigned integers.
    pub fn of_words(texel: Texel, extent: Extent) -> Self {
        let (kind, size) = match extent {
            Extent::Row(texels) => (ImageKind::OverBuffer, [texels, 1, 1]),
            Extent::Square(side) => (ImageKind::Plane, [side, side, 1]),
        };
        let channel_order = match texel.channels {
            1 => memory::CL_R,
            2 => memory::CL_RG,
            _ => memory::CL_RGBA,
        };
        let channel_type = match texel.channel_bytes {
            1 => memory::CL_UNSIGNED_INT8,
            2 => memory::CL_UNSIGNED_INT16,
            _ => memory::CL_UNSIGNED_INT32,
        };
        Self { kind, size, channel_order, channel_type, access: Access::ReadOnly }
    }
}

impl OpenDevice {
    pub fn image(&mut self, buffer: MemoryId, layout: ImageLayout) -> Result<MemoryId, DriverError> {
        let [width, second, third] = layout.size;
        let (image_type, [height, depth, length]) = match layout.kind {
            ImageKind::Row => (memory::CL_MEM_OBJECT_IMAGE1D, [0, 0, 0]),
            ImageKind::OverBuffer => (memory::CL_MEM_OBJECT_IMAGE1D_BUFFER, [0, 0, 0]),
            ImageKind::Rows => (memory::CL_MEM_OBJECT_IMAGE1D_ARRAY, [0, 0, second]),
            ImageKind::Plane => (memory::CL_MEM_OBJECT_IMAGE2D, [second, 0, 0]),
            ImageKind::Planes => (memory::CL_MEM_OBJECT_IMAGE2D_ARRAY, [second, 0, third]),
            ImageKind::Volume => (memory::CL_MEM_OBJECT_IMAGE3D, [second, third, 0]),
        };
        let is_over_buffer = layout.kind == ImageKind::OverBuffer;
        let wanted = (layout.channel_order, layout.channel_type);
        // Only a few formats are required of a device.
        let formats = self.context.get_supported_image_formats(flags(layout.access), image_type);
        let parts = |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
        if formats.is_ok_and(|formats| formats.iter().all(|each| parts(each) != wanted)) {
            return Err(DriverError::Unsupported(
                "the device has no image format with these channels".into(),
            ));
        }
        let format = cl_image_format { image_channel_order: wanted.0, image_channel_data_type: wanted.1 };
        let description = cl_image_desc {
            image_type,
            image_width: host_size(width)?,
            image_height: host_size(height)?,
            image_depth: host_size(depth)?,
            image_array_size: host_size(length)?,
            buffer: if is_over_buffer { self.memory(buffer)? } else { ptr::null_mut() },
            // SAFETY: it is a C struct of integers and a pointer, and OpenCL wants zero in unused fields.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: both structures outlive the call, and no host pointer is given.
        let image = unsafe {
            Image::create(&self.context, flags(layout.access), &format, &description, ptr::null_mut())
        };
        let image = self.keep(Memory::Image(image.map_err(refused("clCreateImage"))?));
        if !is_over_buffer {
            self.finish(&[QueueCommand::CopyToImage { from: buffer, to: image, size: layout.size }])?;
        }
        Ok(image)
    }

    pub(super) fn sampler(&mut self, wanted: Sampler) -> Result<cl_sampler, DriverError> {
        Ok(match self.samplers.entry(wanted) {
            Entry::Occupied(known) => known.get().get(),
            Entry::Vacant(place) => {
                #[allow(deprecated, reason = "its replacement needs OpenCL 2.0")]
                let made = memory::Sampler::create(
                    &self.context,
                    wanted.is_normalized.into(),
                    wanted.addressing,
                    wanted.filter,
                );
                place.insert(made.map_err(refused("clCreateSampler"))?).get()
            }
        })
    }
}
