use std::{
    fs::Metadata,
    io,
    process::{Child, Command},
};

use camino::Utf8Path;

/// Whether files here can carry the executable bit.
pub const HAS_EXECUTABLE_BIT: bool = cfg!(unix);

/// Whether a rename can move things between two existing paths.
pub fn same_filesystem(a: &Utf8Path, b: &Utf8Path) -> io::Result<bool> {
    Ok(imp::filesystem(a)? == imp::filesystem(b)?)
}

/// Makes a symbolic link `at` to `target`. It is for scratch folders alone, since Windows often forbids it.
pub fn link(target: &Utf8Path, at: &Utf8Path) -> io::Result<()> {
    imp::link(target, at)
}

pub(crate) use imp::{
    in_own_group, is_executable, new_file, permissions_of_new_file, signal_group,
};

#[cfg(unix)]
mod imp {
    use std::{
        fs::Permissions,
        os::unix::fs::{MetadataExt, PermissionsExt},
    };

    use fs_err::os::unix::fs::OpenOptionsExt;
    use rustix::process::{Pid, Signal, kill_process_group};

    use super::{Child, Command, Metadata, Utf8Path, io};

    pub(super) fn link(target: &Utf8Path, at: &Utf8Path) -> io::Result<()> {
        fs_err::os::unix::fs::symlink(target, at)
    }

    pub(crate) fn in_own_group(command: &mut Command) -> &mut Command {
        std::os::unix::process::CommandExt::process_group(command, 0)
    }

    pub(crate) fn signal_group(leader: &Child, kill: bool) {
        let _ = kill_process_group(
            Pid::from_child(leader),
            if kill { Signal::KILL } else { Signal::TERM },
        );
    }

    pub(crate) fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & 0o100 != 0
    }

    /// Options that create a file with the mode that the user's umask allows.
    pub(crate) fn new_file(executable: bool) -> fs_err::OpenOptions {
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true).mode(if executable { 0o777 } else { 0o666 });
        options
    }

    pub(crate) fn permissions_of_new_file() -> Option<Permissions> {
        Some(Permissions::from_mode(0o666))
    }

    pub(super) fn filesystem(path: &Utf8Path) -> io::Result<u64> {
        Ok(fs_err::metadata(path)?.dev())
    }
}

#[cfg(not(unix))]
mod imp {
    use fs_err::os::windows::fs::{symlink_dir, symlink_file};

    use super::{Child, Command, Metadata, Utf8Path, io};

    pub(super) fn link(target: &Utf8Path, at: &Utf8Path) -> io::Result<()> {
        if at.with_file_name(target).is_dir() {
            symlink_dir(target, at)
        } else {
            symlink_file(target, at)
        }
    }

    pub(crate) fn in_own_group(command: &mut Command) -> &mut Command {
        command
    }

    /// A tree can be found only while its leader lives, so the first call does all the work.
    pub(crate) fn signal_group(leader: &Child, kill: bool) {
        if !kill {
            let _ = Command::new("taskkill")
                .args(["/T", "/F", "/PID", &leader.id().to_string()])
                .output();
        }
    }

    pub(crate) fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn new_file(_executable: bool) -> fs_err::OpenOptions {
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true);
        options
    }

    pub(crate) fn permissions_of_new_file() -> Option<std::fs::Permissions> {
        None
    }

    /// The drive or share.
    pub(super) fn filesystem(path: &Utf8Path) -> io::Result<Option<String>> {
        Ok(crate::canonical(path)?.components().next().map(|prefix| prefix.to_string()))
    }
}
