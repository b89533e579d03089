use std::{fs::Metadata, io};

use camino::Utf8Path;

/// Whether files here can carry the executable bit.
pub const HAS_EXECUTABLE_BIT: bool = cfg!(unix);

/// Whether a rename can move things between two existing paths.
pub fn same_filesystem(a: &Utf8Path, b: &Utf8Path) -> io::Result<bool> {
    Ok(imp::filesystem(a)? == imp::filesystem(b)?)
}

pub(crate) use imp::{is_executable, new_file, permissions_of_new_file};

#[cfg(unix)]
mod imp {
    use std::{
        fs::Permissions,
        os::unix::fs::{MetadataExt, PermissionsExt},
    };

    use fs_err::os::unix::fs::OpenOptionsExt;

    use super::{Metadata, Utf8Path, io};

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
    use super::{Metadata, Utf8Path, io};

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
