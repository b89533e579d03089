#![doc = include_str!("../README.md")]

mod digest;
mod fault;
mod filter;
mod hint;
mod limits;
mod links;
mod name;
mod path;
mod text;
mod tree;
mod verify;
mod warning;

pub use digest::{Digest, DigestError};
pub use fault::{Fault, FaultClass, plain_help};
pub use filter::Filter;
pub use hint::{Hint, HintPart, Invocation, show_path};
pub use limits::{ByteSize, ByteSizeError, Limits};
pub use links::follow_links;
pub use name::{NameError, NameProblem, SkillName};
pub use path::{PathError, RelPath, match_unicode_forms};
pub use text::{
    Escaped, decode_text, is_invisible_control, is_web_page, list_at_most, shell_word, strip_bom,
};
pub use tree::{
    File, PLUGIN_MANIFEST, SKILL_MD, Tree, TreeBuilder, TreeError, is_litter, is_local_litter,
};
pub use verify::{Verified, Verifier, VerifyError};
pub use warning::Warning;

/// Implements serde for a type that is validated by `FromStr` and written by `Display`.
#[doc(hidden)]
#[macro_export]
macro_rules! serde_as_text {
    ($type:ty) => {
        impl ::serde::Serialize for $type {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $type {
            fn deserialize<D: ::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = <String as ::serde::Deserialize>::deserialize(from)?;
                text.parse().map_err(::serde::de::Error::custom)
            }
        }
    };
}

/// Gives a validated `String` wrapper `as_str`, `Display`, lookup by `&str`, and serde.
#[doc(hidden)]
#[macro_export]
macro_rules! validated_text {
    ($type:ty) => {
        impl $type {
            /// The text, as it was validated.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl ::std::borrow::Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        $crate::serde_as_text!($type);
    };
}
