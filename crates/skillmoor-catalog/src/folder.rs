//! Skills on disk. Of most files only the start is read.

use std::{collections::HashMap, io::Read};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use skillmoor_core::{Limits, SKILL_MD, strip_bom};
use skillmoor_skill::Document;

use crate::{DiagnosticKind, Layer, files::Files};

const HEAD_BYTES: usize = 4096;
const MAX_DEPTH: usize = 8;
/// Fewer skills than this aren't worth a thread.
const BATCH: usize = 64;

/// Plugins' names, by their folders, as marketplaces above have declared them.
type Declared = HashMap<Utf8PathBuf, String>;

impl Layer {
    /// A skill's folder, or the skills at any depth below one. A folder that doesn't exist is empty.
    pub fn folder(path: impl AsRef<Utf8Path>) -> Self {
        let mut layer = Self::default();
        match skillmoor_os::canonical(path.as_ref()) {
            Ok(folder) if !layer.read_skill(&folder) => layer.search(&folder, 0, &Declared::new()),
            Ok(_) => {}
            Err(error) => layer.note(DiagnosticKind::Unreadable, path.as_ref(), error),
        }
        layer
    }

    fn search(&mut self, folder: &Utf8Path, depth: usize, declared: &Declared) {
        let mut children = Vec::new();
        let (mut declared, mut plugin) =
            (std::borrow::Cow::Borrowed(declared), declared.get(folder).cloned());
        for child in folder.read_dir_utf8().into_iter().flatten().flatten() {
            match (child.file_name(), child.file_type()) {
                (".claude-plugin", _) => {
                    declared.to_mut().extend(marketplace(folder));
                    let own = manifest(folder, "plugin")["name"].as_str().map(str::to_owned);
                    plugin = own.or_else(|| declared.get(folder).cloned());
                }
                (name, Ok(kind)) if kind.is_dir() => {
                    children.push((!skillmoor_os::is_unsearched(name), child.into_path()))
                }
                // A linked folder counts only if it is itself a skill, so no search can loop.
                (_, Ok(kind)) if kind.is_symlink() => children.extend(
                    skillmoor_os::canonical(child.path()).ok().map(|target| (false, target)),
                ),
                (name, _) if name != SKILL_MD && name.eq_ignore_ascii_case(SKILL_MD) => {
                    self.note(
                        DiagnosticKind::Unreadable,
                        child.path(),
                        "a skill's file is named exactly SKILL.md",
                    );
                }
                _ => {}
            }
        }
        children.sort_unstable_by(|a, b| a.1.as_str().cmp(b.1.as_str()));
        let read_batch = |batch: &&[(bool, Utf8PathBuf)]| {
            let mut layer = Self::default();
            for (is_searched, child) in *batch {
                if !layer.read_skill(child) && *is_searched && depth < MAX_DEPTH {
                    layer.search(child, depth + 1, &declared);
                }
            }
            layer
        };
        let cores = if children.len() > BATCH {
            std::thread::available_parallelism().map_or(1, usize::from)
        } else {
            1
        };
        for layer in skillmoor_os::map_in_parallel(
            &children.chunks(BATCH).collect::<Vec<_>>(),
            cores,
            read_batch,
        ) {
            self.append(plugin.iter().fold(layer, |layer, plugin| layer.in_plugin(plugin)));
        }
    }

    /// Says whether `folder` is a skill, whether or not it could be read.
    fn read_skill(&mut self, folder: &Utf8Path) -> bool {
        let (file, name) = (folder.join(SKILL_MD), folder.file_name().unwrap_or_default());
        let (Ok(metadata), files) = (file.symlink_metadata(), Files::Folder(folder.to_owned()))
        else {
            return false;
        };
        let mut buffer = [0; HEAD_BYTES];
        let is_plain = metadata.is_file() && metadata.len() <= Limits::LOCAL_SKILL_SIZE.0;
        let length = is_plain
            .then(|| std::fs::File::open(&file)?.read(&mut buffer))
            .and_then(Result::ok)
            .unwrap_or(0);
        // Half a line could pass for a closing `---`.
        let head = &buffer
            [..buffer[..length].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)];
        let is_enough = |head: &Document| {
            [head.name(), head.description()]
                .iter()
                .all(|field| field.is_some_and(|text| !text.trim().is_empty()))
        };
        match Document::from_bytes(head).ok().filter(is_enough) {
            Some(head) => self.add_parsed(&head, name, files),
            None => match files.skill_md() {
                Ok(text) => self.add(text.as_bytes(), name, files),
                Err(error) => self.note(DiagnosticKind::Unreadable, folder, error),
            },
        }
        true
    }
}

fn manifest(folder: &Utf8Path, name: &str) -> Value {
    let bytes = skillmoor_os::read(
        &folder.join(format!(".claude-plugin/{name}.json")),
        Limits::DOCUMENT_SIZE,
    );
    serde_json::from_slice(strip_bom(&bytes.unwrap_or_default())).unwrap_or_default()
}

fn marketplace(folder: &Utf8Path) -> Declared {
    let place = |plugin: &Value| {
        Some((folder.join(plugin["source"].as_str()?), plugin["name"].as_str()?.to_owned()))
    };
    manifest(folder, "marketplace")["plugins"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(place)
        .collect()
}
