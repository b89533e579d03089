use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use signal_hook::{consts::signal, flag};

use crate::failure::Failure;

#[cfg(unix)]
const STOP_SIGNALS: &[i32] = &[signal::SIGINT, signal::SIGTERM, signal::SIGHUP, signal::SIGQUIT];
#[cfg(not(unix))]
const STOP_SIGNALS: &[i32] = &[signal::SIGINT, signal::SIGTERM];

/// From now on a signal only sets this flag. Agents and scripts have their own process groups, so
/// we must live long enough to end them.
pub(crate) fn stop_flag() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in STOP_SIGNALS {
        flag::register(*signal, stop.clone()).map_err(Failure::io)?;
    }
    Ok(stop)
}

/// A prompt hides the cursor, so Ctrl-C takes effect only once it is shown again.
pub(crate) fn prompting<T>(prompt: impl FnOnce() -> dialoguer::Result<T>) -> dialoguer::Result<T> {
    static IS_IDLE: std::sync::LazyLock<Arc<AtomicBool>> = std::sync::LazyLock::new(|| {
        let is_idle = Arc::<AtomicBool>::default();
        let _ = flag::register_conditional_default(signal::SIGINT, is_idle.clone());
        is_idle
    });
    IS_IDLE.store(false, Ordering::SeqCst);
    let answer = prompt();
    IS_IDLE.store(true, Ordering::SeqCst);
    if let Err(dialoguer::Error::IO(error)) = &answer {
        let _ = dialoguer::console::Term::stderr().show_cursor();
        if error.kind() == std::io::ErrorKind::Interrupted {
            let _ = signal_hook::low_level::raise(signal::SIGINT);
        }
    }
    answer
}
