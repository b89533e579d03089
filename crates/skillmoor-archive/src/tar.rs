use std::io::{self, Read};

use skillmoor_core::TreeError;
use tar::EntryType;

use crate::{
    ArchiveError,
    members::{Members, path_of},
};

/// Room for one file's headers, long name and padding.
const OVERHEAD_PER_FILE: u64 = 4096;

pub(crate) fn read(stream: impl Read, members: &mut Members) -> Result<(), ArchiveError> {
    let limits = members.limits;
    // Headers and skipped entries can be a bomb too, so the whole stream is capped.
    let overhead = OVERHEAD_PER_FILE.saturating_mul(limits.files as u64 + 4);
    let mut stream = stream.take(limits.unpacked_size.0.saturating_add(overhead));
    // gzip's own checksum comes after tar's last block.
    let result = read_entries(&mut stream, members)
        .and_then(|()| io::copy(&mut stream, &mut io::sink()).map_err(ArchiveError::damaged));
    match stream.limit() {
        0 => Err(TreeError::TooLarge(limits.unpacked_size).into()),
        _ => result.map(drop),
    }
}

fn read_entries(stream: impl Read, members: &mut Members) -> Result<(), ArchiveError> {
    let mut archive = tar::Archive::new(stream);
    for entry in archive.entries().map_err(ArchiveError::damaged)? {
        let entry = entry.map_err(ArchiveError::damaged)?;
        let kind = entry.header().entry_type();
        if kind.is_pax_global_extensions() {
            continue;
        }
        let text = |bytes: &[u8]| {
            str::from_utf8(bytes).map(str::to_owned).map_err(|_| ArchiveError::odd_entry(bytes))
        };
        let written = text(&entry.path_bytes())?;
        let Some(path) = path_of(&written)? else { continue };
        let target = || text(&entry.link_name_bytes().unwrap_or_default());
        match kind {
            EntryType::Directory => {}
            // The oldest tars mark a folder only by its closing slash.
            EntryType::Regular if written.ends_with('/') => {}
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = entry.header().mode().map_err(ArchiveError::damaged)?;
                members.file(path, entry.size(), mode & 0o100 != 0, entry)?;
            }
            EntryType::Symlink => members.link(path, target()?)?,
            EntryType::Link => members.hard_link(path, &target()?)?,
            _ => return Err(ArchiveError::odd_entry(written.as_bytes())),
        }
    }
    Ok(())
}
