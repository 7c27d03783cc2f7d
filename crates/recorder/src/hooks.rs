//! The functions that the program calls in place of the loader's. They turn its pointers into safe types, and no more.

use crate::api::*;
use crate::cl::{self, Enqueue, OwnEvent, Query};
use crate::guard::{self, guarded};
use crate::launches::Launch;
use crate::pointers::{self, answer, give, slice, text, volume, waits};
use crate::programs::{self, Build, Link};
use crate::sizes::Sizes;
use crate::transfers::{self, Transfer};
use crate::{account, apply, extensions, kernels, loaders, pending, queues, stand_ins};
use opencl_sys::*;
use protocol::refusal::Refusal;
use protocol::transfer::Direction::{OnDevice, ToDevice, ToHost};
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::Arc;

/// In each body, `api` is the loader, and `forward()` makes the program's call as it is.
macro_rules! hooks {
    (|$api:ident, $forward:ident| $(fn $name:ident($($parameter:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        /// There is a copy of each for every loader that the program may use.
        mod by_loader {
            use super::*;

            $(/// # Safety
            /// The arguments are as OpenCL asks of this function.
            pub unsafe extern "C-unwind" fn $name<const LOADER: usize>($($parameter: $type),*) -> $result {
                let $api = loaders::get(LOADER);
                // SAFETY: a body uses each argument only as OpenCL lets the driver use it during this call, and
                // each result only once the driver has reported success.
                unsafe {
                    let $forward = || $api.$name($($parameter),*);
                    guard::enter(LOADER, $forward, || $body)
                }
            })*
        }

        $(/// # Safety
        /// The arguments are as OpenCL asks of this function, whose name and type this one has.
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: $type),*) -> $result {
            // SAFETY: that is the caller's promise.
            unsafe { by_loader::$name::<{ loaders::LINKED }>($($parameter),*) }
        })*

        /// Our copies of the function with this name, if we have any.
        pub fn named(name: &CStr) -> Option<[Opaque; loaders::LOADERS]> {
            $(if name.to_bytes() == stringify!($name).as_bytes() {
                use by_loader::$name as hook;
                return Some([hook::<0> as Opaque, hook::<1> as Opaque, hook::<2> as Opaque, hook::<3> as Opaque]);
            })*
            None
        }
    };
}

hooks! { |api, forward|
    fn clBuildProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, notify: Option<ObjectCallback>, data: Opaque) -> i32 {
        let build = Build { program: cl::Program::new(api, program), devices: slice(devices, count as usize), options: text(options), headers: &[], calls_back: notify.is_some() };
        let (notify, data) = marked::<false>(notify, data);
        build.watch(|| api.clBuildProgram(program, count, devices, options, notify, data))
    }

    fn clCompileProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, header_count: u32, headers: *const Handle, names: *const *const c_char, notify: Option<ObjectCallback>, data: Opaque) -> i32 {
        let pairs = slice(names, header_count as usize).iter().zip(slice(headers, header_count as usize));
        let embedded: Vec<_> = pairs.map(|(&name, &header)| (text(name), cl::Program::new(api, header))).collect();
        let build = Build { program: cl::Program::new(api, program), devices: slice(devices, count as usize), options: text(options), headers: &embedded, calls_back: notify.is_some() };
        let (notify, data) = marked::<false>(notify, data);
        build.watch(|| api.clCompileProgram(program, count, devices, options, header_count, headers, names, notify, data))
    }

    fn clLinkProgram(context: Handle, count: u32, devices: *const Handle, options: *const c_char, unit_count: u32, units: *const Handle, notify: Option<ObjectCallback>, data: Opaque, error: *mut i32) -> Handle {
        let link = guarded(|| Some(Arc::new(Link::of(slice(units, unit_count as usize), text(options)))));
        let program = account::building(|| match (&link, notify) {
            (Some(link), Some(notify)) => {
                let ours = Box::into_raw(Box::new(LinkCallback { link: link.clone(), notify, data }));
                api.clLinkProgram(context, count, devices, options, unit_count, units, Some(linked), ours.cast(), error)
            }
            _ => forward(),
        });
        made(program, |program| link?.made(program))
    }

    fn clCreateProgramWithBinary(context: Handle, count: u32, devices: *const Handle, lengths: *const usize, binaries: *const *const u8, status: Opaque, error: *mut i32) -> Handle {
        made(account::building(forward), |program| programs::created_from_binary(program, slice(*binaries, *lengths)))
    }

    fn clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: *const Handle, names: Opaque, error: *mut i32) -> Handle {
        made(forward(), programs::created_from_built_ins)
    }

    fn clGetProgramInfo(program: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 {
        // A driver may compile the rest of a program only when it is asked for the binaries.
        done(account::building(forward), || {
            (name == CL_PROGRAM_BINARIES).then_some(())?;
            let lengths = cl::Program::new(api, program).info(CL_PROGRAM_BINARY_SIZES).values()?;
            let starts = slice(value.cast::<*const u8>(), room / size_of::<usize>());
            programs::binaries_taken(program, starts.iter().zip(lengths).map(|(&start, length)| slice(start, length)))
        })
    }

    fn clCreateKernel(program: Handle, name: *const c_char, error: *mut i32) -> Handle {
        made(forward(), |kernel| kernels::created(cl::Program::new(api, program), cl::Kernel::new(api, kernel)))
    }

    fn clCreateKernelsInProgram(program: Handle, room: u32, all: *mut Handle, count: *mut u32) -> i32 {
        let mut own_count = 0;
        let count = if count.is_null() { &raw mut own_count } else { count };
        done(api.clCreateKernelsInProgram(program, room, all, count), || {
            let created = |&kernel| kernels::created(cl::Program::new(api, program), cl::Kernel::new(api, kernel));
            slice(all, *count as usize).iter().try_for_each(created)
        })
    }

    fn clCloneKernel(kernel: Handle, error: *mut i32) -> Handle {
        made(forward(), |twin| kernels::cloned(kernel, twin))
    }

    fn clRetainKernel(kernel: Handle) -> i32 {
        done(forward(), || kernels::retained(kernel))
    }

    fn clReleaseKernel(kernel: Handle) -> i32 {
        guarded(|| kernels::released(kernel));
        forward()
    }

    fn clSetKernelArg(kernel: Handle, index: u32, bytes: usize, value: *const u8) -> i32 {
        let memory = |handle| cl::Memory::new(api, handle);
        done(forward(), || kernels::argument_set(kernel, index as usize, bytes, slice(value, bytes), memory))
    }

    fn clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: Opaque) -> i32 {
        done(forward(), || kernels::pointer_set(kernel, index as usize, pointer.is_null(), Refusal::SharedVirtualMemory))
    }

    fn clSetKernelExecInfo(kernel: Handle, name: u32, bytes: usize, value: Opaque) -> i32 {
        done(forward(), || kernels::exec_info_set(kernel, name, slice(value.cast(), bytes)))
    }

    fn clGetExtensionFunctionAddress(name: *const c_char) -> Handle {
        extensions::hooked(text(name), forward() as Opaque) as Handle
    }

    fn clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> Handle {
        extensions::hooked(text(name), forward() as Opaque) as Handle
    }

    fn clCreateSampler(context: Handle, is_normalized: u32, addressing: u32, filter: u32, error: *mut i32) -> Handle {
        made(forward(), |sampler| kernels::sampler_created(cl::Sampler::new(api, sampler)))
    }

    fn clCreateSamplerWithProperties(context: Handle, properties: Opaque, error: *mut i32) -> Handle {
        made(forward(), |sampler| kernels::sampler_created(cl::Sampler::new(api, sampler)))
    }

    fn clReleaseMemObject(memory: Handle) -> i32 {
        guarded(|| kernels::memory_released(memory));
        account::releasing_buffer(forward)
    }

    fn clCreateCommandQueue(context: Handle, device: Handle, flags: u64, error: *mut i32) -> Handle {
        let queue = queues::create(flags, &[], |flags| api.clCreateCommandQueue(context, device, flags, error));
        made(queue, |queue| queues::spare(cl::Queue::new(api, queue)))
    }

    fn clCreateCommandQueueWithProperties(context: Handle, device: Handle, properties: *const u64, error: *mut i32) -> Handle {
        let create = |ours: &[u64]| api.clCreateCommandQueueWithProperties(context, device, ours.as_ptr(), error);
        let queue = queues::create_with_properties(pointers::properties(properties), create);
        made(queue, |queue| queues::spare(cl::Queue::new(api, queue)))
    }

    fn clSetCommandQueueProperty(queue: Handle, flags: u64, is_on: u32, old: *mut u64) -> i32 {
        done(forward(), || (flags & CL_QUEUE_PROFILING_ENABLE != 0).then(|| queues::taken_over(queue))?)
    }

    // On NVIDIA's driver, an event that we hold is of no use once its queue or its context has gone.
    fn clReleaseCommandQueue(queue: Handle) -> i32 {
        account::aside(pending::settle);
        forward()
    }

    fn clReleaseContext(context: Handle) -> i32 {
        account::aside(pending::settle);
        guarded(|| apply::contexts::released(context));
        forward()
    }

    fn clCreateContext(properties: Opaque, count: u32, devices: *const Handle, notify: Opaque, data: Opaque, error: *mut i32) -> Handle {
        made(forward(), apply::contexts::created)
    }

    fn clCreateContextFromType(properties: Opaque, kind: u64, notify: Opaque, data: Opaque, error: *mut i32) -> Handle {
        made(forward(), apply::contexts::created)
    }

    fn clRetainContext(context: Handle) -> i32 {
        done(forward(), || apply::contexts::retained(context))
    }

    fn clGetCommandQueueInfo(queue: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 {
        let own = cl::Queue::new(api, queue);
        match (name, queues::given_properties(queue)) {
            (CL_QUEUE_PROPERTIES_ARRAY, Some(given)) if own.info(name).values::<u64>().is_some() => answer(&given, room, value, size),
            (CL_QUEUE_PROPERTIES, Some(_)) if let Some(flags) = own.info(name).value::<u64>() => {
                answer(&[flags & !CL_QUEUE_PROFILING_ENABLE], room, value, size)
            }
            _ => forward(),
        }
    }

    fn clGetEventProfilingInfo(event: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 {
        let queue = cl::Event::new(api, event).info(CL_EVENT_COMMAND_QUEUE).value();
        if queue.and_then(queues::given_properties).is_some() {
            CL_PROFILING_INFO_NOT_AVAILABLE
        } else {
            match (forward(), guarded(|| stand_ins::launch_of(event))) {
                (CL_SUCCESS, Some(launch)) => api.clGetEventProfilingInfo(launch.0.handle, name, room, value, size),
                (result, _) => result,
            }
        }
    }

    fn clGetEventInfo(event: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 {
        match name {
            CL_EVENT_COMMAND_TYPE if let Some(launch) = guarded(|| stand_ins::launch_of(event)) => {
                api.clGetEventInfo(launch.0.handle, name, room, value, size)
            }
            CL_EVENT_COMMAND_EXECUTION_STATUS if let Some(status) = guarded(|| stand_ins::status(cl::Event::new(api, event))) => {
                answer(&[status], room, value, size)
            }
            _ => forward(),
        }
    }

    fn clRetainEvent(event: Handle) -> i32 {
        done(forward(), || stand_ins::retained(event))
    }

    fn clReleaseEvent(event: Handle) -> i32 {
        guarded(|| stand_ins::released(event));
        forward()
    }

    fn clCreateUserEvent(context: Handle, error: *mut i32) -> Handle {
        made(forward(), pending::user_event_made)
    }

    fn clSetUserEventStatus(event: Handle, status: i32) -> i32 {
        pending::set_user_event(status < CL_COMPLETE, forward)
    }

    fn clSetEventCallback(event: Handle, status: i32, notify: Opaque, data: Opaque) -> i32 {
        guarded(pending::callback_set);
        if notify.is_null() || guarded(apply::plan).is_none() {
            forward()
        } else {
            apply::callbacks::note_set();
            let ours = Box::into_raw(Box::new(EventCallback { notify: transmute::<Opaque, EventNotify>(notify), data }));
            api.clSetEventCallback(event, status, called_back as Opaque, ours.cast())
        }
    }

    fn clSetMemObjectDestructorCallback(memory: Handle, notify: Option<ObjectCallback>, data: Opaque) -> i32 {
        let (notify, data) = marked::<true>(notify, data);
        api.clSetMemObjectDestructorCallback(memory, notify, data)
    }

    // An event that we held for polling would keep the context alive.
    fn clSetContextDestructorCallback(context: Handle, notify: Option<ObjectCallback>, data: Opaque) -> i32 {
        let (notify, data) = marked::<true>(notify, data);
        done(api.clSetContextDestructorCallback(context, notify, data), pending::callback_set)
    }


    fn clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize, global: *const usize, local: *const usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        let extent = |start| slice(start, if dimensions <= 3 { dimensions as usize } else { 0 });
        let shift = Some(extent(offset)).filter(|offset| offset.iter().any(|&start| start != 0));
        let launch = Launch {
            queue: cl::Queue::new(api, queue),
            kernel: cl::Kernel::new(api, kernel),
            sizes: Sizes { global: extent(global), local: extent(local), offset: shift.unwrap_or_default() },
            waits: waits(count, list),
            wants_event: !event.is_null(),
            is_task: false,
        };
        let enqueue = |count, list, event| {
            api.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, list, event)
        };
        give(make(&launch, forward, enqueue), event)
    }

    fn clEnqueueTask(queue: Handle, kernel: Handle, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        let launch = Launch {
            queue: cl::Queue::new(api, queue),
            kernel: cl::Kernel::new(api, kernel),
            sizes: Sizes { global: &[1], local: &[1], offset: &[] },
            waits: waits(count, list),
            wants_event: !event.is_null(),
            is_task: true,
        };
        let enqueue = |count, list, event| api.clEnqueueTask(queue, kernel, count, list, event);
        // A driver may make this call by way of `clEnqueueNDRangeKernel`, and it is still one launch.
        give(guard::unwatched(|| make(&launch, forward, enqueue)), event)
    }

    fn clFinish(queue: Handle) -> i32 {
        queues::finishing(queue);
        account::finishing(|| waited(forward(), true))
    }

    fn clWaitForEvents(count: u32, list: *const Handle) -> i32 {
        account::waiting(|| waited(forward(), true))
    }

    fn clCreateBuffer(context: Handle, flags: u64, bytes: usize, host: Opaque, error: *mut i32) -> Handle {
        match flags & CL_MEM_COPY_HOST_PTR {
            0 => account::making_buffer(forward),
            _ => transfers::create_buffer(forward, || slice(host.cast(), bytes)),
        }
    }

    fn clEnqueueWriteBuffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, from: *const u8, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        transfers::write_buffer(cl::Memory::new(api, buffer), blocks != 0, offset, bytes, forward, || slice(from, bytes))
    }

    fn clEnqueueReadBuffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, to: *mut u8, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        transfers::read_buffer(buffer, blocks != 0, offset, bytes, || waited(forward(), blocks != 0), || slice(to, bytes))
    }

    fn clEnqueueWriteBufferRect(queue: Handle, buffer: Handle, blocks: u32, origin: Opaque, host_origin: Opaque, region: *const usize, row: usize, plane: usize, host_row: usize, host_plane: usize, from: Opaque, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::new(ToDevice, blocks).make(forward, || Some(volume(region)))
    }

    fn clEnqueueReadBufferRect(queue: Handle, buffer: Handle, blocks: u32, origin: Opaque, host_origin: Opaque, region: *const usize, row: usize, plane: usize, host_row: usize, host_plane: usize, to: Opaque, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::new(ToHost, blocks).make(|| waited(forward(), blocks != 0), || Some(volume(region)))
    }

    fn clEnqueueWriteImage(queue: Handle, image: Handle, blocks: u32, origin: Opaque, region: *const usize, row: usize, plane: usize, from: Opaque, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::new(ToDevice, blocks).make(forward, || cl::Memory::new(api, image).bytes_of(volume(region)))
    }

    fn clEnqueueReadImage(queue: Handle, image: Handle, blocks: u32, origin: Opaque, region: *const usize, row: usize, plane: usize, to: Opaque, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::new(ToHost, blocks).make(|| waited(forward(), blocks != 0), || cl::Memory::new(api, image).bytes_of(volume(region)))
    }

    fn clEnqueueMapBuffer(queue: Handle, buffer: Handle, blocks: u32, flags: u64, offset: usize, bytes: usize, count: u32, list: *const Handle, event: *mut Handle, error: *mut i32) -> Handle {
        Transfer::mapping(flags, blocks).make(|| waited(forward(), blocks != 0), || Some(bytes))
    }

    fn clEnqueueMapImage(queue: Handle, image: Handle, blocks: u32, flags: u64, origin: Opaque, region: *const usize, row: Opaque, plane: Opaque, count: u32, list: *const Handle, event: *mut Handle, error: *mut i32) -> Handle {
        Transfer::mapping(flags, blocks).make(|| waited(forward(), blocks != 0), || cl::Memory::new(api, image).bytes_of(volume(region)))
    }

    fn clEnqueueSVMMap(queue: Handle, blocks: u32, flags: u64, start: Opaque, bytes: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::mapping(flags, blocks).make(forward, || Some(bytes))
    }

    fn clEnqueueSVMMemcpy(queue: Handle, blocks: u32, to: Opaque, from: Opaque, bytes: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::new(OnDevice, blocks).make(forward, || Some(bytes))
    }

    fn clEnqueueCopyBuffer(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || Some(bytes))
    }

    fn clEnqueueCopyBufferRect(queue: Handle, from: Handle, to: Handle, from_origin: Opaque, to_origin: Opaque, region: *const usize, from_row: usize, from_plane: usize, to_row: usize, to_plane: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || Some(volume(region)))
    }

    fn clEnqueueCopyImage(queue: Handle, from: Handle, to: Handle, from_origin: *const usize, to_origin: *const usize, region: *const usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || cl::Memory::new(api, to).bytes_of(volume(region)))
    }

    fn clEnqueueCopyBufferToImage(queue: Handle, from: Handle, to: Handle, offset: usize, origin: *const usize, region: *const usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || cl::Memory::new(api, to).bytes_of(volume(region)))
    }

    fn clEnqueueCopyImageToBuffer(queue: Handle, from: Handle, to: Handle, origin: *const usize, region: *const usize, offset: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || cl::Memory::new(api, from).bytes_of(volume(region)))
    }

    fn clEnqueueFillBuffer(queue: Handle, buffer: Handle, pattern: Opaque, pattern_bytes: usize, offset: usize, bytes: usize, count: u32, list: *const Handle, event: *mut Handle) -> i32 {
        Transfer::ON_DEVICE.make(forward, || Some(bytes))
    }
}

type EventNotify = unsafe extern "C-unwind" fn(Handle, i32, Opaque);

struct EventCallback {
    notify: EventNotify,
    data: Opaque,
}

/// Runs the program's callback so that `apply` neither waits nor builds within it.
///
/// # Safety
/// `ours` is a box that nothing else owns, which holds since a driver calls back once.
unsafe extern "C-unwind" fn called_back(event: Handle, status: i32, ours: Opaque) {
    // SAFETY: that is the caller's promise, and the program's callback gets what the driver would give it.
    unsafe {
        let EventCallback { notify, data } = *Box::from_raw(ours.cast());
        apply::callbacks::run(|| notify(event, status, data));
    }
}

/// Under `apply`, gives a callback that runs the program's so that we neither wait nor build within it.
fn marked<const COMES_ONCE: bool>(
    notify: Option<ObjectCallback>,
    data: Opaque,
) -> (Option<ObjectCallback>, Opaque) {
    unsafe extern "C-unwind" fn call<const COMES_ONCE: bool>(object: Handle, pair: Opaque) {
        // SAFETY: the pair is freed only by its one use, and the program's callback gets what the driver would give it.
        unsafe {
            let (notify, data) = *pair.cast::<(ObjectCallback, usize)>();
            if COMES_ONCE {
                drop(Box::from_raw(pair.cast::<(ObjectCallback, usize)>()));
            }
            apply::callbacks::run(|| notify(object, data as Opaque));
        }
    }
    let Some(notify) = notify.filter(|_| guarded(apply::plan).is_some()) else { return (notify, data) };
    apply::callbacks::note_set();
    // A build's pair is never freed, since a driver may call back once for each device.
    (Some(call::<COMES_ONCE>), Box::into_raw(Box::new((notify, data as usize))).cast())
}

struct LinkCallback {
    link: Arc<Link>,
    notify: ObjectCallback,
    data: Opaque,
}

/// Notes a linked program before the program's callback makes kernels of it.
///
/// # Safety
/// `ours` is a box that nothing else owns, which holds since a driver calls back once.
unsafe extern "C-unwind" fn linked(program: Handle, ours: Opaque) {
    // SAFETY: that is the caller's promise, and the program's callback gets what the driver would give it.
    unsafe {
        let LinkCallback { link, notify, data } = *Box::from_raw(ours.cast());
        apply::callbacks::run(|| notify(made(program, |program| link.made(program)), data));
    }
}

/// Makes the program's launch, for `apply` or for `capture`.
#[inline(always)]
fn make(launch: &Launch, forward: impl FnOnce() -> i32, enqueue: impl Enqueue) -> (i32, Option<OwnEvent>) {
    queues::launching_on(launch.queue.handle);
    match guarded(apply::plan) {
        Some(_) => apply::launch(launch, forward, enqueue),
        None => account::launching(|| launch.watch(forward, enqueue)),
    }
}

/// Passes on the result of a call in which the program may have waited for the device.
#[inline(always)]
fn waited<T>(result: T, has_waited: bool) -> T {
    if has_waited {
        pending::settle();
    }
    result
}

/// Passes on a new object, after our work on it if there is one.
fn made(object: Handle, work: impl FnOnce(Handle) -> Option<()>) -> Handle {
    if object != 0 {
        guarded(|| work(object));
    }
    object
}

/// Passes on a call's result, after our work if the call succeeded.
#[inline(always)]
fn done(result: i32, work: impl FnOnce() -> Option<()>) -> i32 {
    if result == CL_SUCCESS {
        guarded(work);
    }
    result
}
