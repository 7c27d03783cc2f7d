//! The range of a launch.

use crate::cl::{self, Query};
use opencl_sys::*;

#[derive(Clone, Copy)]
pub struct Sizes<'a> {
    /// Each is empty if the program gave none.
    pub global: &'a [usize],
    pub local: &'a [usize],
    pub offset: &'a [usize],
}

impl Sizes<'_> {
    pub fn is_empty(&self) -> bool {
        self.global.is_empty() || self.global.contains(&0)
    }

    /// Whether the launch asks for something that a driver may refuse.
    pub fn is_in_doubt(&self, kernel: cl::Kernel, device: cl::Device) -> Option<bool> {
        let required: Vec<usize> =
            kernel.group_info(device.handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE).values()?;
        let local_bytes: u64 = kernel.group_info(device.handle, CL_KERNEL_LOCAL_MEM_SIZE).value()?;
        let most = device.info(CL_DEVICE_MAX_WORK_GROUP_SIZE).value()?;
        let longest = device.info(CL_DEVICE_MAX_WORK_ITEM_SIZES).values()?;
        Some(
            !self.fits(&required, most, &longest)
                || local_bytes > device.info(CL_DEVICE_LOCAL_MEM_SIZE).value()?,
        )
    }

    /// `required` is zeros for a kernel that takes any work-group.
    fn fits(&self, required: &[usize], most: usize, longest: &[usize]) -> bool {
        let padded = self.local.iter().chain(&[1; 3]);
        let work_items = self.local.iter().fold(1, |product: usize, &side| product.saturating_mul(side));
        (1..=most).contains(&work_items)
            && self.local.iter().zip(longest).all(|(side, longest)| side <= longest)
            && self.global.iter().zip(self.local).all(|(count, side)| count % side == 0)
            && required.iter().zip(padded).all(|(required, side)| *required == 0 || required == side)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_fits_only_if_every_driver_has_to_take_it() {
        let fits = |local, required: [usize; 3]| {
            Sizes { global: &[64, 64], local, offset: &[] }.fits(&required, 256, &[256, 16, 1])
        };
        assert!(fits(&[], [0; 3]) && fits(&[16, 16], [0; 3]) && fits(&[8, 2], [8, 2, 1]));
        for local in [&[0, 1], &[32, 16], &[1, 32], &[3, 1]] {
            assert!(!fits(local, [0; 3]), "{local:?}");
        }
        assert!(!fits(&[], [8, 2, 1]) && !fits(&[8, 4], [8, 2, 1]));
    }
}
