use skillmoor_core::Tree;

/// A gzip header with no time, no name and no system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 2, 0xff];
const BEST_COMPRESSION: u8 = 9;

/// A .tar.gz of `tree`, with SKILL.md at the root. It holds no time or owner, and only two modes.
pub fn pack(tree: &Tree) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, file) in tree.files() {
        let mut header = tar::Header::new_ustar();
        header.set_mode(if file.is_executable() { 0o755 } else { 0o644 });
        header.set_size(file.bytes().len() as u64);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        archive
            .append_data(&mut header, path.as_str(), file.bytes())
            .expect("a valid path, written to memory");
    }
    let plain = archive.into_inner().expect("written to memory");
    let mut checksum = flate2::Crc::new();
    checksum.update(&plain);
    // flate2's output depends on the backend that a build picks, and that backend's on the processor.
    let deflated = miniz_oxide::deflate::compress_to_vec(&plain, BEST_COMPRESSION);
    [&GZIP_HEADER[..], &deflated, &checksum.sum().to_le_bytes(), &checksum.amount().to_le_bytes()]
        .concat()
}
