//! ALSA's default device, which on a desktop leads to PipeWire or PulseAudio.
//!
//! The library is loaded at run time. The audio crates all link it, and then the program would
//! neither build without its headers nor start without it.

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::voice::{Tone, Voice};

const RATE_HZ: u32 = 48_000;
const BLOCK: usize = 480;
const LATENCY_US: c_uint = 60_000;
/// Half a block. A device that takes samples at any rate must not have the thread spin.
const PAUSE: Duration = Duration::from_millis(5);
/// From `alsa/pcm.h`.
const STREAM_PLAYBACK: c_int = 0;
const FORMAT_S16_LE: c_int = 2;
const ACCESS_RW_INTERLEAVED: c_int = 3;

type Pcm = *mut c_void;
type Complaint = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);

/// ALSA would otherwise print a dozen lines about a device that is not there.
extern "C" fn ignore(
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: *mut c_void,
) {
}

/// Until `ended` closes or the device fails.
pub fn play(mut tones: triple_buffer::Output<Tone>, ended: &Receiver<()>) -> Option<()> {
    // SAFETY: the signatures are those of `alsa/pcm.h` and `alsa/error.h`, the library is never
    // unloaded, and the handle is used on this thread alone, between its opening and its closing.
    unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new("libasound.so.2").ok()?);
        let quieten =
            library.get::<unsafe extern "C" fn(Complaint) -> *mut c_void>(b"snd_lib_error_set_local").ok()?;
        let open = library
            .get::<unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int>(b"snd_pcm_open")
            .ok()?;
        let set_up = library
            .get::<unsafe extern "C" fn(Pcm, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int>(
                b"snd_pcm_set_params",
            )
            .ok()?;
        let write = library
            .get::<unsafe extern "C" fn(Pcm, *const c_void, c_ulong) -> c_long>(b"snd_pcm_writei")
            .ok()?;
        let recover =
            library.get::<unsafe extern "C" fn(Pcm, c_int, c_int) -> c_int>(b"snd_pcm_recover").ok()?;
        let close = library.get::<unsafe extern "C" fn(Pcm) -> c_int>(b"snd_pcm_close").ok()?;

        let (mut pcm, mut voice) = (std::ptr::null_mut(), Voice::new(RATE_HZ));
        quieten(ignore);
        (open(&mut pcm, c"default".as_ptr(), STREAM_PLAYBACK, 0) >= 0).then_some(())?;
        let mut is_valid = set_up(pcm, FORMAT_S16_LE, ACCESS_RW_INTERLEAVED, 2, RATE_HZ, 1, LATENCY_US) >= 0;
        while is_valid && ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
            let tone = tones.read();
            let block: [[i16; 2]; BLOCK] =
                std::array::from_fn(|_| [((voice.sample(tone) * 32767.0) as i16).to_le(); 2]);
            let written = write(pcm, block.as_ptr().cast(), BLOCK as c_ulong);
            is_valid = written >= 0 || recover(pcm, written as c_int, 1) >= 0;
        }
        close(pcm);
    }
    Some(())
}
