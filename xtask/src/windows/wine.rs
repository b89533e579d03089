//! A new Windows, under Wine, that lasts for one run.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use skillmoor_testkit::Scratch;

use crate::workspace;

/// Rust's standard library takes its random numbers from a library that Wine 8 doesn't have.
const RANDOM_LIBRARY: &str = "
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
    return SystemFunction036(buffer, (ULONG)length);
}
";

/// Goes before each of Wine's programs. With random addresses, Linux now and then puts a process's
/// heap on a page that Windows reserves, and Debian's Wine then fails to start it, with error 1359.
pub(super) const FIXED_ADDRESSES: [&str; 2] = ["setarch", "--addr-no-randomize"];

pub(super) struct Wine {
    scratch: Scratch,
}

impl Wine {
    pub(super) fn start() -> Result<Self> {
        let wine = Self { scratch: Scratch::default() };
        fs_err::create_dir(wine.prefix())?;
        // Wine's services would hold the output pipe of whichever command started them.
        let silently = |program, arg| {
            workspace::run(
                wine.command(program).arg(arg).stdout(Stdio::null()).stderr(Stdio::null()),
            )
        };
        silently("wineserver", "--persistent")
            .context("install Debian's wine and wine64, and check that `setarch -R true` works")?;
        silently("wineboot", "--init")?;

        let library = wine.drive_c().join("windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            let source = wine.scratch.join("random.c");
            fs_err::write(&source, RANDOM_LIBRARY)?;
            let mut compiler = Command::new("x86_64-w64-mingw32-gcc");
            workspace::run(compiler.args(["-shared", source.as_str(), "-o", library.as_str()]))?;
        }
        Ok(wine)
    }

    fn prefix(&self) -> Utf8PathBuf {
        self.scratch.join("prefix")
    }

    /// The Linux folder that is `C:\`.
    pub(super) fn drive_c(&self) -> Utf8PathBuf {
        self.prefix().join("drive_c")
    }

    /// Makes a Linux folder the root of another drive.
    pub(super) fn add_drive(&self, letter: char, folder: &Utf8Path) -> Result<()> {
        Ok(skillmoor_os::link(folder, &self.prefix().join(format!("dosdevices/{letter}:")))?)
    }

    pub(super) fn variables(&self) -> [(&'static str, String); 4] {
        [
            ("WINEPREFIX", self.prefix().into_string()),
            ("WINEDEBUG", "-all".to_owned()),
            // Wine would otherwise offer to download .NET and a browser, and write desktop menus.
            ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=".to_owned()),
            ("LC_ALL", "C.UTF-8".to_owned()),
        ]
    }

    /// One of Wine's programs, with a scratch home and none of the user's variables.
    pub(super) fn command(&self, program: &str) -> Command {
        let [setarch, flag] = FIXED_ADDRESSES;
        let mut command = Command::new(setarch);
        command.args([flag, program]);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &*self.scratch);
        command.envs(self.variables()).stdin(Stdio::null());
        command
    }
}

impl Drop for Wine {
    /// Ends this prefix's server and its programs, and no other.
    fn drop(&mut self) {
        let _ = self.command("wineserver").arg("--kill").status();
        let _ = self.command("wineserver").arg("--wait").status();
    }
}
