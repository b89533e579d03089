use std::{
    collections::HashSet,
    io::{self, Cursor, Read},
};

use skillmoor_core::TreeError;

use crate::{
    ArchiveError,
    members::{Members, path_of},
};

const DIRECTORY_RECORD: &[u8] = b"PK\x01\x02";
/// A file can bring a record for its folder, and Finder adds one more for each of the two.
const RECORDS_PER_FILE: usize = 4;
const MAX_LINK_BYTES: u64 = 4096;

pub(crate) fn read(bytes: &[u8], members: &mut Members) -> Result<(), ArchiveError> {
    // The zip crate loads every record before it can be asked how many there are.
    let most_records = members.limits.files.saturating_mul(RECORDS_PER_FILE);
    if memchr::memmem::find_iter(bytes, DIRECTORY_RECORD).nth(most_records).is_some() {
        return Err(TreeError::TooManyFiles(members.limits.files).into());
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(ArchiveError::damaged)?;
    let directory = bytes.get(archive.central_directory_start() as usize..).unwrap_or_default();
    refuse_duplicates(directory)?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(ArchiveError::damaged)?;
        // PowerShell's Compress-Archive writes backslashes.
        let written = entry.name().map_err(ArchiveError::damaged)?.replace('\\', "/");
        let Some(path) = path_of(&written)?.filter(|_| !written.ends_with('/')) else { continue };
        if entry.is_symlink() {
            let target = io::read_to_string(entry.take(MAX_LINK_BYTES));
            members.link(path, target.map_err(ArchiveError::damaged)?)?;
        } else {
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            members.file(path, entry.size(), executable, entry)?;
        }
    }
    Ok(())
}

/// The zip crate shows only the last entry of a name, while other tools would show the first.
fn refuse_duplicates(mut directory: &[u8]) -> Result<(), TreeError> {
    let mut seen = HashSet::new();
    while let Some((header, rest)) = directory.split_first_chunk::<46>()
        && header.starts_with(DIRECTORY_RECORD)
    {
        let [name, extra, comment] =
            [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        directory = rest.get(name + extra + comment..).unwrap_or_default();
        let name = rest.get(..name).unwrap_or_default();
        if !name.ends_with(b"/") && !seen.insert(name) {
            return Err(TreeError::Duplicate(
                String::from_utf8_lossy(name).chars().take(200).collect(),
            ));
        }
    }
    Ok(())
}
