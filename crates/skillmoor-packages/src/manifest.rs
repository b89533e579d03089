//! Reads the files in which projects and packages describe themselves.

use camino::Utf8Path;
use saphyr_parser::{Event, Parser};
use serde::de::DeserializeOwned;
use skillmoor_core::{Limits, decode_text};

use crate::PackageError;

/// Reads for the project at `root`. A file that isn't there is `None`. An error never quotes the
/// file, which a link may have chosen.
#[derive(Clone, Copy)]
pub(crate) struct Manifests<'a> {
    pub(crate) root: &'a Utf8Path,
}

impl Manifests<'_> {
    pub(crate) fn invalid(self, path: &Utf8Path, reason: impl ToString) -> PackageError {
        let path = skillmoor_os::relative(path, self.root);
        PackageError::Manifest { path, reason: reason.to_string() }
    }

    pub(crate) fn bytes(self, path: &Utf8Path) -> Result<Option<Vec<u8>>, PackageError> {
        skillmoor_os::read_if_present(path, Limits::DOCUMENT_SIZE)
            .map_err(|error| self.invalid(path, error))
    }

    /// A file of the project's own, which no link may lead out of it.
    pub(crate) fn text(self, path: &Utf8Path) -> Result<Option<String>, PackageError> {
        let Some(bytes) = self.bytes(path)? else { return Ok(None) };
        if skillmoor_os::resolve_inside(self.root, path).is_err() {
            return Err(self.invalid(path, "it is outside the project"));
        }
        self.decode(path, &bytes).map(Some)
    }

    fn decode(self, path: &Utf8Path, bytes: &[u8]) -> Result<String, PackageError> {
        let text = decode_text(bytes).ok_or_else(|| self.invalid(path, "it isn't UTF-8"))?;
        Ok(text.into_owned())
    }

    pub(crate) fn json<T: DeserializeOwned>(
        self,
        path: &Utf8Path,
    ) -> Result<Option<T>, PackageError> {
        let Some(bytes) = self.bytes(path)? else { return Ok(None) };
        serde_json::from_str(&self.decode(path, &bytes)?).map(Some).map_err(|error| {
            // A message about the shape quotes the file, which a link may have put there.
            self.invalid(
                path,
                match error.is_data() {
                    true => format!("it isn't a JSON object (line {})", error.line()),
                    false => format!("it isn't JSON: {error}"),
                },
            )
        })
    }

    pub(crate) fn toml(self, path: &Utf8Path) -> Result<Option<toml::Value>, PackageError> {
        let Some(text) = self.text(path)? else { return Ok(None) };
        match text.parse::<toml::Table>() {
            Ok(table) => Ok(Some(table.into())),
            Err(error) => {
                let offset = error.span().map_or(0, |span| span.start);
                let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
                Err(self.invalid(path, format!("it isn't TOML (line {line})")))
            }
        }
    }

    /// The items of the list under the top-level `key` of a YAML file, and of any lists in that.
    pub(crate) fn yaml_list(self, path: &Utf8Path, key: &str) -> Result<Vec<String>, PackageError> {
        let text = self.text(path)?.unwrap_or_default();
        let mut items = Vec::new();
        // For each collection that is open, whether it is a list.
        let mut open = Vec::new();
        let mut is_under_key = false;
        for event in Parser::new_from_str(&text) {
            let (event, _) = event.map_err(|error| {
                self.invalid(path, format!("it isn't YAML (line {})", error.marker().line()))
            })?;
            match event {
                Event::MappingStart(..) => open.push(false),
                Event::SequenceStart(..) => open.push(true),
                Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
                Event::Scalar(text, ..) if open.len() == 1 => is_under_key = text == key,
                Event::Scalar(text, ..) if is_under_key && open.last() == Some(&true) => {
                    items.push(text.into_owned());
                }
                _ => {}
            }
        }
        Ok(items)
    }
}
