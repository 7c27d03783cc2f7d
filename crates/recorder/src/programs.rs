//! Keeps the recipe of each program, through builds, links and cached binaries.

use crate::api::*;
use crate::cl::{self, Query};
use crate::guard::guarded;
use crate::hashing::{binary_name, hash};
use crate::recipe::Recipe;
use crate::state::{self, Program};
use crate::{account, apply, journal, search_order, shared};
use opencl_sys::*;
use protocol::counters::PROGRAMS;
use protocol::journal::{Built, Line};
use protocol::refusal::Refusal;
use scan::unit::Unit;
use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The options of a link that change what kernels compute. A build takes them too.
const MATH_OPTIONS: [&str; 5] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// The program's call that builds or compiles.
pub struct Build<'a> {
    pub program: cl::Program,
    /// An empty list stands for all devices.
    pub devices: &'a [Handle],
    pub options: &'a CStr,
    pub headers: &'a [(&'a CStr, cl::Program)],
    /// Such a build may not have ended when its call returns, and its callback may have released the program.
    pub calls_back: bool,
}

impl Build<'_> {
    /// `call` makes it, exactly once and with the program's own options, since others would miss the driver's cache.
    pub fn watch(&self, call: impl FnOnce() -> i32) -> i32 {
        let handle = self.program.handle;
        // The build's callback may make kernels, so the program is noted first.
        let (earlier, built) = guarded(|| {
            let noted = account::interrupting(|| self.noted())?;
            let is_reported = apply::plan().is_none() && self.program.source().is_some();
            let built = noted.recipe.clone().ok().filter(|_| is_reported);
            Some((state::lock().programs.insert(handle, noted), built))
        })
        .unwrap_or_default();
        let (result, ns) = account::timed_build(call);
        guarded(|| self.report(&*built?, ns));
        // A call that the driver turns down, as it does while the program has kernels, leaves the last build in place.
        if let Some(earlier) =
            earlier.filter(|_| [CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_INVALID_DEVICE].contains(&result))
        {
            guarded(|| state::lock().programs.insert(handle, earlier));
        }
        result
    }

    /// Tells `capture` of a build from source.
    fn report(&self, recipe: &Recipe, ns: u64) -> Option<()> {
        let unit = recipe.0.first()?;
        let kernels = (!self.calls_back).then(|| self.program.info(CL_PROGRAM_KERNEL_NAMES).text()).flatten();
        journal::write(Line::Built(Built {
            source: hash(Vec::from_iter(unit.texts())),
            options: unit.options.clone(),
            kernels: kernels.unwrap_or_default().split_terminator(';').map(String::from).collect(),
            ns,
        }));
        Some(())
    }

    fn noted(&self) -> Option<Program> {
        let Self { program, devices, options, headers, .. } = *self;
        shared::get().header()[PROGRAMS].fetch_add(1, Relaxed);
        let earlier = state::recipe_of(program.handle);
        let Some(text) = program.source() else {
            let is_spir_v = program.info(CL_PROGRAM_IL).values::<u8>().is_some_and(|code| code.len() > 1);
            return Some(Program::new(if is_spir_v { Err(Refusal::SpirV) } else { earlier }));
        };
        if program.is_before_1_2() {
            return Some(Program::new(Err(Refusal::OldDriver)));
        }
        let header = |(name, header): &(&CStr, cl::Program)| {
            (OsStr::from_bytes(name.to_bytes()).into(), header.source().unwrap_or_default())
        };
        let unit = search_order::unit(
            program,
            &text,
            &options.to_string_lossy(),
            headers.iter().map(header).collect(),
        );
        let mut recipe = unit.map(|unit| Arc::new(Recipe::new(vec![unit])));
        let is_built =
            |device| program.build_info(device, CL_PROGRAM_BUILD_STATUS).value() == Some(CL_BUILD_SUCCESS);
        let mut others = program.devices().into_iter().filter(|device| !devices.contains(&device.handle));
        if !devices.is_empty()
            && others.any(|device| is_built(device.handle))
            && earlier.is_ok_and(|earlier| hash(Some(&earlier)) != hash(recipe.as_ref().ok()))
        {
            recipe = Err(Refusal::DiffersByDevice);
        }
        Some(Program::new(recipe))
    }
}

/// A link, whose program becomes known in its callback or from its result, whichever is first.
pub struct Link(Result<Arc<Recipe>, Refusal>);

impl Link {
    pub fn of(units: &[Handle], options: &CStr) -> Self {
        let options = options.to_string_lossy();
        let with_options = |mut unit: Unit| {
            for option in options.split_whitespace().filter(|option| MATH_OPTIONS.contains(option)) {
                unit.options = format!("{} {option}", unit.options).trim_start().into();
            }
            unit
        };
        let recipes: Result<Vec<_>, _> = units.iter().map(|&unit| state::recipe_of(unit)).collect();
        Self(recipes.map(|recipes| {
            let units = recipes.iter().flat_map(|recipe| recipe.0.clone());
            Arc::new(Recipe::new(units.map(with_options).collect()))
        }))
    }

    pub fn made(&self, program: Handle) -> Option<()> {
        let is_known = state::recipe_of(program)
            .is_ok_and(|known| self.0.as_ref().is_ok_and(|own| Arc::ptr_eq(own, &known)));
        if !is_known {
            state::lock().programs.insert(program, Program::new(self.0.clone()));
        }
        Some(())
    }
}

fn recipe_file(binary: &[u8]) -> PathBuf {
    shared::get().binaries.join(binary_name(binary))
}

/// A program that asks for its binaries is about to cache them, so their recipe is kept for when they come back.
pub fn binaries_taken<'a>(program: Handle, binaries: impl Iterator<Item = &'a [u8]>) -> Option<()> {
    let recipe = state::recipe_of(program).ok()?.to_bytes();
    let mut built = binaries.filter(|binary| !binary.is_empty());
    built.try_for_each(|binary| shared::get().write(&recipe_file(binary), &recipe).ok())
}

pub fn created_from_binary(program: Handle, binary: &[u8]) -> Option<()> {
    let recipe = fs::read(recipe_file(binary)).ok().and_then(|bytes| Recipe::from_bytes(&bytes));
    state::lock().programs.insert(program, Program::new(recipe.map(Arc::new).ok_or(Refusal::Binary)));
    Some(())
}

pub fn created_from_built_ins(program: Handle) -> Option<()> {
    state::lock().programs.insert(program, Program::new(Err(Refusal::BuiltIn)));
    Some(())
}
