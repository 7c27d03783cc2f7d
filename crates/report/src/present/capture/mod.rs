//! What a capture found, for a terminal, for scripts, and as a page.

mod account;
mod actions;
mod habits;
mod json;
pub(super) mod kernels;
mod notes;
mod page;
pub(super) mod refusals;
mod text;

pub use json::json;
pub use page::page;
pub use text::text;

use base::text::list;
use base::units::whole;
use model::captured::Ran;

/// What the commands that we suggest are made of. Each word is quoted for a shell.
pub struct Commands {
    pub folder: String,
    pub program: String,
    /// Whether the folder has tuned kernels for `apply`.
    pub can_apply: bool,
}

impl Commands {
    pub(super) fn apply(&self, reorders_sums: bool) -> String {
        let flag = if reorders_sums { "--reorder-sums " } else { "" };
        format!("clmembench apply {flag}{} -- {}", self.folder, self.program)
    }

    fn capture(&self, flags: &str) -> String {
        let out = if self.folder == "capture" { String::new() } else { format!(" --out {}", self.folder) };
        format!("clmembench capture {flags}{out} -- {}", self.program)
    }
}

pub(super) const SIDE_BY_SIDE: &str = "The program launches on several queues at once. A driver's times for kernels that run side \
                                       by side can be 3x off either way, so go by the program's own clock.";

fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole.max(1.0) {
        percent @ 1.0.. => format!("{percent:.0}%"),
        _ => "<1%".into(),
    }
}

pub(super) fn launches(count: u64) -> String {
    if count == 1 { "1 launch".into() } else { format!("{} launches", whole(count as f64)) }
}

/// A long list ends with how many more there are.
pub(super) fn kernel_names(mut names: Vec<String>) -> String {
    const MOST_NAMED: usize = 5;
    if names.len() > MOST_NAMED + 1 {
        let more = names.split_off(MOST_NAMED).len();
        names.push(format!("{more} more"));
    }
    list(&names)
}

/// `command` is ours, under which the program ran.
pub(super) fn why_nothing(ran: &Ran, command: &str) -> String {
    let cause = match ran {
        Ran { status, .. } if !status.success() => {
            format!("The program failed ({status}), so first see that it runs without `{command}`.")
        }
        Ran { processes: 0, .. } => {
            "The program did not load the recorder: it may be static, setuid, or for another architecture or C library.".into()
        }
        Ran { programs: 0, .. } => format!(
            "The program built no OpenCL kernel. It may have OpenCL turned off, or have found no device: OpenCV, for one, \
             takes a CPU only with OPENCV_OPENCL_DEVICE=:CPU:. Nor are calls seen if the loader is linked into the program, \
             or if it runs in a container or without LD_PRELOAD, as under sudo; put `clmembench {command}` inside that."
        ),
        _ => "The program built OpenCL kernels, but launched none. It may have failed or fallen back to the CPU first, or \
              it launches through command buffers."
            .into(),
    };
    format!("No kernel launch was seen. {cause}")
}
