//! OpenCL's objects and the calls that we make on them, as safe code can use them.

use crate::api::*;
use opencl_sys::*;
use std::ptr::{null, null_mut};

/// A type of which any bytes are a value.
pub trait Plain: Copy + Default {}
impl Plain for u8 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl Plain for [u32; 2] {}

/// A `clGet...Info` call that lacks only the place for its answer, which is empty to ask for the size.
pub trait Query: Fn(Opaque, usize, &mut usize) -> i32 + Sized {
    fn value<T: Plain>(self) -> Option<T> {
        let mut value = T::default();
        (self((&raw mut value).cast(), size_of::<T>(), &mut 0) == CL_SUCCESS).then_some(value)
    }

    fn values<T: Plain>(self) -> Option<Vec<T>> {
        let mut bytes = 0;
        (self(null_mut(), 0, &mut bytes) == CL_SUCCESS).then_some(())?;
        let mut values = vec![T::default(); bytes.div_ceil(size_of::<T>())];
        (bytes == 0 || self(values.as_mut_ptr().cast(), bytes, &mut 0) == CL_SUCCESS).then_some(values)
    }

    fn text(self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.values()?).trim_end_matches('\0').into())
    }
}
impl<F: Fn(Opaque, usize, &mut usize) -> i32> Query for F {}

macro_rules! objects {
    ($($object:ident { $($query:ident($($index:ident: $type:ty)?) = $function:ident),* })*) => {$(
        #[derive(Clone, Copy)]
        pub struct $object {
            pub api: &'static Api,
            pub handle: Handle,
        }

        impl $object {
            /// # Safety
            /// The handle is null or an object of this kind, which lives for as long as the value is used.
            pub unsafe fn new(api: &'static Api, handle: Handle) -> Self {
                Self { api, handle }
            }

            $(pub fn $query(self, $($index: $type,)? name: u32) -> impl Query {
                // SAFETY: the object lives, and the methods of `Query` give a place with that much room.
                move |to, room, size: &mut usize| unsafe { self.api.$function(self.handle, $($index,)? name, room, to, size) }
            })*
        }
    )*};
}

objects! {
    Context {}
    Device { info() = clGetDeviceInfo }
    Queue { info() = clGetCommandQueueInfo }
    Memory { info() = clGetMemObjectInfo, image_info() = clGetImageInfo }
    Sampler { info() = clGetSamplerInfo }
    Program { info() = clGetProgramInfo, build_info(device: Handle) = clGetProgramBuildInfo }
    Kernel { info() = clGetKernelInfo, argument_info(index: u32) = clGetKernelArgInfo, group_info(device: Handle) = clGetKernelWorkGroupInfo }
    Event { info() = clGetEventInfo, profiling_info() = clGetEventProfilingInfo }
}

impl Memory {
    /// The object whose memory this one uses.
    pub fn parent(self) -> Option<Self> {
        let handle = self.info(CL_MEM_ASSOCIATED_MEMOBJECT).value().filter(|&handle| handle != 0)?;
        Some(Self { handle, ..self })
    }

    /// Gives the size of so many of an image's texels.
    pub fn bytes_of(self, texels: usize) -> Option<usize> {
        Some(texels * self.image_info(CL_IMAGE_ELEMENT_SIZE).value::<usize>()?)
    }
}

impl Program {
    pub fn source(self) -> Option<Vec<u8>> {
        let mut text: Vec<u8> = self.info(CL_PROGRAM_SOURCE).values()?;
        text.retain(|&byte| byte != 0);
        (!text.is_empty()).then_some(text)
    }

    pub fn devices(self) -> Vec<Device> {
        let handles = self.info(CL_PROGRAM_DEVICES).values().unwrap_or_default();
        handles.into_iter().map(|handle| Device { api: self.api, handle }).collect()
    }

    pub fn is_before_1_2(self) -> bool {
        let mut versions =
            self.devices().into_iter().filter_map(|device| device.info(CL_DEVICE_VERSION).text());
        versions.any(|version| version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
    }
}

/// An event of which we hold a reference.
pub struct OwnEvent(pub Event);

impl Clone for OwnEvent {
    fn clone(&self) -> Self {
        // SAFETY: our reference keeps the event alive.
        unsafe { self.0.api.clRetainEvent(self.0.handle) };
        Self(self.0)
    }
}

impl Drop for OwnEvent {
    fn drop(&mut self) {
        // SAFETY: this gives up the one reference that the value holds.
        unsafe { self.0.api.clReleaseEvent(self.0.handle) };
    }
}

/// Proof that a command has ended.
#[derive(Clone, Copy)]
pub struct Ended {
    event: Handle,
    status: i32,
}

impl Ended {
    pub fn is_of(self, event: &OwnEvent) -> bool {
        self.event == event.0.handle
    }

    pub fn result(self) -> Result<(), i32> {
        if self.status == CL_COMPLETE { Ok(()) } else { Err(self.status) }
    }
}

/// A callback with no data, so that nothing is lost if the driver never calls it, as PoCL does not after an error.
pub trait OnEnd {
    fn ended(ended: Ended);
}

impl OwnEvent {
    pub fn ended(&self) -> Option<Ended> {
        let status = self.0.info(CL_EVENT_COMMAND_EXECUTION_STATUS).value()?;
        match status {
            // Intel's driver says this of a command that an error kept from running, and only a wait shows the error.
            CL_COMPLETE => Some(self.wait()),
            ..CL_COMPLETE => Some(Ended { event: self.0.handle, status }),
            _ => None,
        }
    }

    /// It is false too if the driver does not answer.
    pub fn is_pending(&self) -> bool {
        self.0.info(CL_EVENT_COMMAND_EXECUTION_STATUS).value().is_some_and(|status: i32| status > CL_COMPLETE)
    }

    /// When it started and ended, by the device's clock.
    pub fn span(&self) -> Option<[u64; 2]> {
        let time = |name| self.0.profiling_info(name).value();
        Some([time(CL_PROFILING_COMMAND_START)?, time(CL_PROFILING_COMMAND_END)?])
    }

    pub fn wait(&self) -> Ended {
        let Event { api, handle } = self.0;
        // SAFETY: our reference keeps the event alive.
        Ended { event: handle, status: unsafe { api.clWaitForEvents(1, &handle) } }
    }

    pub fn call_when_ended<F: OnEnd>(&self) {
        extern "C" fn call<F: OnEnd>(_: Handle, status: i32, event: Opaque) {
            F::ended(Ended { event: event as Handle, status });
        }
        let Event { api, handle } = self.0;
        // SAFETY: our reference keeps the event alive, and the callback follows no pointer.
        unsafe { api.clSetEventCallback(handle, CL_COMPLETE, call::<F> as Opaque, handle as Opaque) };
    }
}

/// The commands that a command waits for. It may be a list that the driver refuses.
#[derive(Clone, Copy)]
pub struct Waits<'a> {
    pub count: u32,
    pub list: Option<&'a [Handle]>,
}

impl Waits<'_> {
    pub const NONE: Self = Self { count: 0, list: None };
}

/// A `clEnqueue...` call that lacks its last three arguments.
pub trait Enqueue: FnOnce(u32, *const Handle, *mut Handle) -> i32 {}
impl<F: FnOnce(u32, *const Handle, *mut Handle) -> i32> Enqueue for F {}

impl Queue {
    pub fn device(self) -> Option<Device> {
        // SAFETY: a queue keeps its device alive.
        Some(unsafe { Device::new(self.api, self.info(CL_QUEUE_DEVICE).value()?) })
    }

    /// Says whether the driver has this call of OpenCL 1.0, and took it.
    pub fn set_profiling(self, is_on: bool) -> bool {
        let flag = CL_QUEUE_PROFILING_ENABLE;
        // SAFETY: the queue lives.
        unsafe {
            self.api.clSetCommandQueueProperty(self.handle, flag, is_on.into(), null_mut()) == CL_SUCCESS
        }
    }

    pub fn flush(self) {
        // SAFETY: the queue lives.
        unsafe { self.api.clFlush(self.handle) };
    }

    pub fn command(self, waits: Waits, enqueue: impl Enqueue) -> Result<OwnEvent, i32> {
        let mut handle = 0;
        let code = enqueue(waits.count, waits.list.map_or(null(), <[_]>::as_ptr), &mut handle);
        if code == CL_SUCCESS { Ok(OwnEvent(Event { api: self.api, handle })) } else { Err(code) }
    }
}
