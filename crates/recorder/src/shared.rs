//! What all the processes of the program share: the counters, and the folder for data.

use protocol::counters::*;
use protocol::plan::Plan;
use protocol::refusal::NotRecorded;
use protocol::transfer::{Direction, Habit};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{env, io, process};
use xxhash_rust::xxh3::xxh3_64;

pub type Row = [AtomicU64; ROW_WORDS];

/// How far from its place a key may lie.
const MOST_PROBES: usize = 64;
const MOST_RETRIES: u64 = 8;

pub struct Shared {
    rows: &'static [Row; ROWS],
    pub journal: PathBuf,
    data: PathBuf,
    pub binaries: PathBuf,
    pub kernels: Vec<String>,
    /// Only `apply` gives one.
    pub plan: Option<Plan>,
}

static SHARED: OnceLock<Shared> = OnceLock::new();

/// Reads the variables at once, since the program may change them.
pub fn open() -> Option<()> {
    let path = |name| env::var_os(name).map(PathBuf::from);
    let file = File::options().read(true).write(true).open(path(COUNTERS_VARIABLE)?).ok()?;
    let bytes = size_of::<[Row; ROWS]>();
    (file.metadata().ok()?.len() == bytes as u64).then_some(())?;
    // SAFETY: the file has the size of the rows, any bytes are valid for them, and they are never unmapped.
    let rows = unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0);
        (start != libc::MAP_FAILED).then(|| &*start.cast::<[Row; ROWS]>())?
    };
    rows[0][PROCESSES].fetch_add(1, Relaxed);
    let kernels = env::var(KERNELS_VARIABLE).ok()?.split_terminator(',').map(String::from).collect();
    let [journal, data, binaries] = [JOURNAL_VARIABLE, DATA_VARIABLE, BINARIES_VARIABLE].map(path);
    let plan = match path(PLAN_VARIABLE) {
        Some(file) => Some(serde_json::from_slice(&fs::read(file).ok()?).ok()?),
        None => None,
    };
    SHARED.set(Shared { rows, journal: journal?, data: data?, binaries: binaries?, kernels, plan }).ok()
}

pub fn get() -> &'static Shared {
    SHARED.get().expect("recording starts once it is open")
}

impl Shared {
    pub fn header(&self) -> &[AtomicU64] {
        self.rows[..HEADER_ROWS].as_flattened()
    }

    pub fn transfers(&self, direction: Direction, habit: Habit) -> &Row {
        &self.rows[transfer_row(direction, habit)]
    }

    fn probes(&self, key: u64) -> impl Iterator<Item = &'static Row> {
        let rows = self.rows;
        (0..MOST_PROBES)
            .map(move |step| &rows[FIXED_ROWS + (key as usize).wrapping_add(step) % (ROWS - FIXED_ROWS)])
    }

    /// A key is never zero, which marks a free row.
    pub fn find(&self, key: u64) -> Option<&'static Row> {
        self.probes(key)
            .take_while(|row| row[KEY].load(Relaxed) != 0)
            .find(|row| row[KEY].load(Relaxed) == key)
    }

    /// The key's row, and whether this is the one thread of all the processes that made it. `None` if there is no room.
    pub fn claim(&self, key: u64) -> Option<(&'static Row, bool)> {
        let take = |row: &'static Row| match row[KEY].compare_exchange(0, key, Relaxed, Relaxed) {
            Ok(_) => Some((row, true)),
            Err(owner) => (owner == key).then_some((row, false)),
        };
        self.find(key).map(|row| (row, false)).or_else(|| self.probes(key).find_map(take))
    }

    pub fn ask_for_retry(&self, key: u64) {
        if let Some(row) = self.find(key) {
            let ask = |count: u64| (count < 2 * MOST_RETRIES).then_some(count | 1);
            let _ = row[RETRIES].fetch_update(Relaxed, Relaxed, ask);
        }
    }

    /// Whether this many more bytes stay within a share of the disk limit.
    pub fn has_room(&self, bytes: u64, share: f64) -> bool {
        let [used, limit] = [USED_BYTES, LIMIT_BYTES].map(|word| self.header()[word].load(Relaxed));
        used.saturating_add(bytes) as f64 <= limit as f64 * share
    }

    /// Keeps the bytes in a file that is named after them, so that data which launches share is kept once.
    pub fn store(&self, bytes: &[u8]) -> Result<String, NotRecorded> {
        let name = name_of(bytes);
        self.store_as(&name, bytes).map(|()| name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.data.join(name).exists()
    }

    pub fn remove(&self, name: &str, bytes: u64) {
        if fs::remove_file(self.data.join(name)).is_ok() {
            self.header()[USED_BYTES].fetch_sub(bytes, Relaxed);
        }
    }

    pub fn store_as(&self, name: &str, bytes: &[u8]) -> Result<(), NotRecorded> {
        self.write(&self.data.join(name), bytes)
    }

    /// Makes a file whole or not at all, unless it is there already.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<(), NotRecorded> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        if path.exists() {
            return Ok(());
        }
        let [used, limit] = [USED_BYTES, LIMIT_BYTES].map(|word| &self.header()[word]);
        let size = bytes.len() as u64;
        let add_if_it_fits = |used| Some(used + size).filter(|&sum| sum <= limit.load(Relaxed));
        used.fetch_update(Relaxed, Relaxed, add_if_it_fits).map_err(|_| NotRecorded::OverLimit)?;
        let partial = self.data.join(format!("partial-{}-{}", process::id(), WRITES.fetch_add(1, Relaxed)));
        let written = check_file_size(size)
            .and_then(|()| {
                File::options().write(true).create_new(true).mode(0o600).open(&partial)?.write_all(bytes)
            })
            .and_then(|()| path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::rename(&partial, path));
        written.map_err(|error| {
            let _ = fs::remove_file(partial);
            // The program may need what is left of the disk, so nothing more is written.
            if error.kind() == io::ErrorKind::StorageFull {
                limit.store(0, Relaxed);
            }
            NotRecorded::NotWritten(error.to_string())
        })
    }
}

pub fn name_of(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}

/// Whether this is the one thread that is to try recording the row's launch again.
#[inline(always)]
pub fn takes_retry(row: &Row) -> bool {
    row[RETRIES].fetch_update(Relaxed, Relaxed, |count| (count % 2 == 1).then_some(count + 1)).is_ok()
}

/// A write past `ulimit -f` would end the program with a signal.
pub fn check_file_size(bytes: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the call only fills in the limit.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if bytes > limit.rlim_cur { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tempfile::tempdir;

    fn shared(data: &Path, limit: u64) -> Shared {
        let rows: Box<[Row]> = (0..ROWS).map(|_| Row::default()).collect();
        rows[0][LIMIT_BYTES].store(limit, Relaxed);
        let rows = Box::leak(rows).first_chunk().unwrap();
        Shared {
            rows,
            journal: "".into(),
            data: data.into(),
            binaries: "".into(),
            kernels: Vec::new(),
            plan: None,
        }
    }

    #[test]
    fn keys_with_one_place_get_a_row_each_until_there_is_no_room() {
        let shared = shared("".as_ref(), 0);
        let key = |rank: usize| (1 + rank * (ROWS - FIXED_ROWS)) as u64;
        for rank in 0..MOST_PROBES {
            assert!(shared.find(key(rank)).is_none());
            assert!(shared.claim(key(rank)).unwrap().1);
            assert!(!shared.claim(key(rank)).unwrap().1);
            assert_eq!(shared.find(key(rank)).unwrap()[KEY].load(Relaxed), key(rank));
        }
        assert!(shared.claim(key(MOST_PROBES)).is_none());
    }

    #[test]
    fn a_launch_is_tried_again_once_for_each_request_and_only_so_often() {
        let shared = shared("".as_ref(), 0);
        let (row, _) = shared.claim(1).unwrap();
        for attempt in 0..2 * MOST_RETRIES {
            assert!(!takes_retry(row));
            shared.ask_for_retry(1);
            assert_eq!(takes_retry(row), attempt < MOST_RETRIES);
        }
    }

    #[test]
    fn the_same_data_is_kept_once_and_the_limit_holds() {
        let folder = tempdir().unwrap();
        let shared = shared(folder.path(), 10);
        let name = shared.store(b"sixsix").unwrap();
        assert_eq!(shared.store(b"sixsix").unwrap(), name);
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), b"sixsix");
        assert!(shared.has_room(4, 1.0) && !shared.has_room(4, 0.5));
        assert_eq!(shared.store(b"five!"), Err(NotRecorded::OverLimit));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
