//! Audio output on Linux through ALSA's default device, which on a desktop routes to PipeWire or PulseAudio.
//!
//! libasound is loaded at run time. The audio crates all link it, and the program would then neither build
//! without its headers nor start without it.

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::voice::{Tone, Voice};

const RATE_HZ: u32 = 48_000;
/// The number of stereo frames in each write, which is 10 ms of sound.
const BLOCK_FRAMES: usize = 480;
const LATENCY_US: c_uint = 60_000;
/// The wait between writes: half a block. It keeps the thread from spinning on a device that never blocks.
const WRITE_INTERVAL: Duration = Duration::from_millis(5);
/// This and the next two constants are from `alsa/pcm.h`.
const STREAM_PLAYBACK: c_int = 0;
const FORMAT_S16_LE: c_int = 2;
const ACCESS_RW_INTERLEAVED: c_int = 3;

type Pcm = *mut c_void;
type ErrorHandler = extern "C" fn(*const c_char, c_int, *const c_char, c_int, *const c_char, *mut c_void);

/// An error handler that discards the message. ALSA would otherwise print a dozen lines about a missing
/// device.
extern "C" fn ignore_error(
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: c_int,
    _: *const c_char,
    _: *mut c_void,
) {
}

/// Plays the latest tone until `ended` disconnects or the device fails. Returns `None` if the library or the
/// device cannot be opened.
pub fn play(mut tones: triple_buffer::Output<Tone>, ended: &Receiver<()>) -> Option<()> {
    // SAFETY: the signatures are those of `alsa/pcm.h` and `alsa/error.h`, the library is never
    // unloaded, and the handle is used on this thread alone, between its opening and its closing.
    unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new("libasound.so.2").ok()?);
        let set_error_handler = library
            .get::<unsafe extern "C" fn(ErrorHandler) -> *mut c_void>(b"snd_lib_error_set_local")
            .ok()?;
        let open = library
            .get::<unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int>(b"snd_pcm_open")
            .ok()?;
        let set_params = library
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
        set_error_handler(ignore_error);
        (open(&mut pcm, c"default".as_ptr(), STREAM_PLAYBACK, 0) >= 0).then_some(())?;
        let mut is_ok = set_params(pcm, FORMAT_S16_LE, ACCESS_RW_INTERLEAVED, 2, RATE_HZ, 1, LATENCY_US) >= 0;
        while is_ok && ended.recv_timeout(WRITE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let tone = tones.read();
            let block: [[i16; 2]; BLOCK_FRAMES] =
                std::array::from_fn(|_| [((voice.sample(tone) * 32767.0) as i16).to_le(); 2]);
            let written = write(pcm, block.as_ptr().cast(), BLOCK_FRAMES as c_ulong);
            is_ok = written >= 0 || recover(pcm, written as c_int, 1) >= 0;
        }
        close(pcm);
    }
    Some(())
}
