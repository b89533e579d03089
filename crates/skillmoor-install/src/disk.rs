//! Every change that a transaction makes to the disk, so that tests can fail each in turn.

use std::io;

use camino::Utf8Path;

pub(crate) fn create_folder(path: &Utf8Path) -> io::Result<()> {
    step()?;
    fs_err::create_dir_all(path)
}

pub(crate) fn write(path: &Utf8Path, bytes: &[u8], executable: bool) -> io::Result<std::fs::File> {
    step()?;
    skillmoor_os::write_new(path, bytes, executable)
}

pub(crate) fn rename(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    step()?;
    fs_err::rename(from, to)
}

/// Removes whatever is at `path`, if anything is. A link is unlinked.
pub(crate) fn remove(path: &Utf8Path) -> io::Result<()> {
    step()?;
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if metadata.is_dir() || metadata.is_symlink() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
    }
}

/// Whether anything is at `path`, a link to nothing too.
pub(crate) fn exists(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok()
}

#[cfg(not(test))]
fn step() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
thread_local! {
    /// How many steps were taken, and the numbers of those that fail.
    pub(crate) static FAULTS: std::cell::RefCell<(usize, std::ops::Range<usize>)> = const { std::cell::RefCell::new((0, 0..0)) };
}

#[cfg(test)]
fn step() -> io::Result<()> {
    FAULTS.with_borrow_mut(|(taken, failing)| {
        *taken += 1;
        if failing.contains(&(*taken - 1)) {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    })
}
