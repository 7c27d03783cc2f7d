//! Ways to take a worker down. Each is the value of a rule that is named for a place in the driver:
//! `load`, `enumeration`, `build`, `binary`, `launch` or `release`.
//!
//! - `crash`, `abort`, `exit`, `kill`, `hang`: after some output, and with a child process left running
//! - `print`: only writes on stdout

use crate::{rules, state};
use std::io::{self, Write};
use std::process::{self, Command};
use std::{ptr, thread};

pub fn reach(place: &str, subject: &str) {
    match rules::value(place, subject) {
        None => {}
        Some("print") => {
            // What looks like a worker's reply, then more than a pipe holds, and no line end.
            let mut stdout = io::stdout();
            stdout.write_all(b"\nclmembench-frame 0 {\"Ok\":null}\nsimulated chatter \xff").unwrap();
            stdout.write_all(&[b'.'; 100_000]).and_then(|()| stdout.flush()).unwrap();
        }
        Some(way) => break_down(way, place),
    }
}

pub fn break_down(way: &str, place: &str) -> ! {
    eprintln!(
        "simulated first words\n{}simulated {way} in /home/someone/{place}.cpp",
        "simulated chatter\n".repeat(500)
    );
    // Like a compiler that a driver starts, it inherits the worker's standard streams.
    #[expect(clippy::zombie_processes, reason = "ending it is the job of the program under test")]
    let child = Command::new("sleep").arg("300").spawn().unwrap();
    state::note_process(child.id());
    state::count("breakdowns");
    match way {
        "crash" => unsafe { ptr::without_provenance_mut::<u8>(8).write_volatile(0) },
        "abort" => process::abort(),
        "kill" => drop(Command::new("sh").args(["-c", "kill -9 $PPID"]).status()),
        "exit" => process::exit(0),
        "hang" => loop {
            thread::park();
        },
        _ => {}
    }
    panic!("there is no way {way:?} to break down")
}
