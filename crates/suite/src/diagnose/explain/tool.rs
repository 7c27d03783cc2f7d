//! Finds and runs the user's compilers and disassemblers.

use base::{platform, text};
use itertools::Itertools;
use process_control::{ChildExt, Control, ExitStatus, Output};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs, io};
use tempfile::TempDir;

const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub struct ToolFolders(pub Vec<PathBuf>);

impl ToolFolders {
    pub fn from_environment() -> Self {
        Self(env::var_os("PATH").map_or(Vec::new(), |path| env::split_paths(&path).collect()))
    }

    pub fn find(&self, name: impl AsRef<OsStr>) -> Option<Tool> {
        let program = which::which_in(name, env::join_paths(&self.0).ok(), env::current_dir().ok()?).ok()?;
        Some(Tool { name: text::one_line(&program.file_name()?.to_string_lossy()), program })
    }

    /// `name`, and then `name-19`, `name-15` and so on, newest first.
    pub fn find_versions(&self, name: &str) -> Vec<Tool> {
        let files = self.0.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let version = |file_name: &OsStr| {
            let stem = file_name.to_str()?.strip_suffix(env::consts::EXE_SUFFIX)?;
            stem.strip_prefix(name)?.strip_prefix('-')?.parse::<u32>().ok()
        };
        let versions = files.filter_map(|file| version(&file.file_name())).unique().sorted();
        let numbered = versions.rev().map(|version| format!("{name}-{version}"));
        [name.to_owned()].into_iter().chain(numbered).filter_map(|name| self.find(&name)).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Tool {
    /// The file name alone, so that a results file does not reveal the user's folders.
    pub name: String,
    program: PathBuf,
}

impl Tool {
    /// Where the libraries that go with this tool may be, best first.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let named = env::var_os(LIBRARY_PATH).map_or(Vec::new(), |path| env::split_paths(&path).collect());
        let own_prefix = self.program.ancestors().nth(2);
        let prefixes = own_prefix.into_iter().chain(["/usr/local", "/usr"].map(Path::new));
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let installed =
            prefixes.flat_map(|prefix| [&*multiarch, "lib64", "lib"].map(|folder| prefix.join(folder)));
        named.into_iter().chain(installed).filter_map(|folder| std::path::absolute(folder).ok()).collect()
    }
}

/// A temporary folder that tools run in. Files have short names there, so no message names a path.
pub struct Scratch {
    folder: TempDir,
    deadline: Instant,
    /// Whether tools look for libraries here too.
    has_libraries: bool,
}

impl Scratch {
    pub fn new(deadline: Instant) -> Result<Self, String> {
        let folder = TempDir::new()
            .map_err(|error| format!("no temporary folder could be made ({}); check TMPDIR", error.kind()))?;
        Ok(Self { folder, deadline, has_libraries: false })
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        fs::write(self.folder.path().join(name), contents)
            .map_err(|error| format!("a temporary file could not be written ({error}); check TMPDIR"))
    }

    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.path().join(name)).ok()
    }

    /// Lets the tools that run here load a library under another name.
    pub fn lend_library(&mut self, library: &Path, name: &str) -> Result<(), String> {
        self.has_libraries = true;
        platform::link(library, &self.folder.path().join(name))
            .map_err(|error| format!("a temporary link could not be made ({error}); check TMPDIR"))
    }

    /// Gives the tool's stdout and stderr, or fails with one line that names the tool.
    pub fn run(&self, tool: &Tool, arguments: &[impl AsRef<OsStr>]) -> Result<[String; 2], String> {
        let (status, [stdout, stderr]) = self.run_to_end(tool, arguments)?;
        if status.success() {
            return Ok([stdout, stderr]);
        }
        let lines = stderr.lines().chain(stdout.lines()).filter(|line| !line.trim().is_empty());
        let line = lines.find_or_first(|line| line.contains("error") || line.contains("fatal"));
        let cause = line.map_or(status.to_string(), |line| text::one_line(&text::without_folders(line)));
        Err(format!("{} failed: {}", tool.name, text::shorten(&cause, 300)))
    }

    /// Gives the tool's stdout, or fails with all that it said, for the author of the source to read.
    pub fn compile(&self, tool: &Tool, arguments: &[impl AsRef<OsStr>]) -> Result<String, String> {
        let (status, [stdout, stderr]) = self.run_to_end(tool, arguments)?;
        if status.success() {
            return Ok(stdout);
        }
        let log = if stderr.trim().is_empty() { stdout.trim() } else { stderr.trim() };
        Err(if log.is_empty() { format!("{} failed: {status}", tool.name) } else { log.into() })
    }

    /// Gives the tool's exit status, stdout and stderr.
    pub fn run_to_end(
        &self,
        tool: &Tool,
        arguments: &[impl AsRef<OsStr>],
    ) -> Result<(ExitStatus, [String; 2]), String> {
        let name = &tool.name;
        let Output { status, stdout, stderr } = self
            .wait_for(Command::new(&tool.program).args(arguments))
            .map_err(|error| format!("{name} could not be run: {error}"))?
            .ok_or_else(|| format!("{name} did not finish in time"))?;
        Ok((status, [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into())))
    }

    /// Runs the command. If the deadline comes first, it kills the command and gives `None`.
    fn wait_for(&self, command: &mut Command) -> io::Result<Option<Output>> {
        let Some(left) = self.deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
        if self.has_libraries {
            let others = env::var_os(LIBRARY_PATH).filter(|others| !others.is_empty());
            let folders = others.iter().flat_map(env::split_paths).chain([self.folder.path().into()]);
            command.env(LIBRARY_PATH, env::join_paths(folders).map_err(io::Error::other)?);
        }
        command.current_dir(&self.folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn()?.controlled_with_output().time_limit(left).terminate_for_timeout().wait()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn the_plain_name_comes_first_and_then_the_newest() {
        let folder = TempDir::new().unwrap();
        for name in ["clang-9", "clang-15", "clang", "clang-format", "clang-tidy-19", "clangd-20"] {
            fs::copy(
                env::current_exe().unwrap(),
                folder.path().join(format!("{name}{}", env::consts::EXE_SUFFIX)),
            )
            .unwrap();
        }
        let tools = ToolFolders(vec!["nowhere".into(), folder.path().into()]).find_versions("clang");
        let names: Vec<_> = tools.iter().map(|tool| tool.name.trim_end_matches(".exe")).collect();
        assert_eq!(names, ["clang", "clang-15", "clang-9"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_failure_and_a_hang_are_each_named() {
        let shell = ToolFolders::from_environment().find("sh").unwrap();
        let run = |limit_ms, script| {
            let scratch = Scratch::new(Instant::now() + Duration::from_millis(limit_ms)).unwrap();
            scratch.run(&shell, &["-c", script]).err().unwrap()
        };
        let complaint = "echo note; echo error: /home/ann/k.ptx is bad >&2; exit 3";
        assert_eq!(run(60_000, complaint), "sh failed: error: k.ptx is bad");
        assert_eq!(run(50, "exec sleep 600"), "sh did not finish in time");
    }
}
