//! The C interface of FMI 2.0, as fmi2FunctionTypes.h declares it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;

use crate::boundary::{self, Instance, Status, call, export_shared, export_unsupported, text};
use crate::model::{Model, Result, State};

/// The value of `fmi2Type` for co-simulation.
const CO_SIMULATION: c_int = 1;
/// The value of `fmi2StatusKind` that asks for the time which has been reached.
const LAST_SUCCESSFUL_TIME: c_int = 2;

#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks {
    log: Option<unsafe extern "C" fn(*mut c_void, *const c_char, Status, *const c_char, *const c_char, ...)>,
    /// Those that allocate, free, and report the end of a step.
    unused: [*const c_void; 3],
    environment: *mut c_void,
}

/// The folder that a `file:` URI names. Importers write one, two or three slashes after the scheme.
fn folder(uri: &CStr) -> Result<PathBuf> {
    let path = uri.to_str()?.strip_prefix("file:").ok_or("the resources must be in a `file:` URI")?;
    let path = path.strip_prefix("//localhost").unwrap_or(path).trim_start_matches('/');
    let root = if cfg!(windows) { "" } else { "/" };
    Ok(format!("{root}{}", percent_encoding::percent_decode_str(path).decode_utf8()?).into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2Instantiate(
    name: *const c_char,
    kind: c_int,
    token: *const c_char,
    resources: *const c_char,
    callbacks: *const Callbacks,
) -> *mut Instance {
    let (name, callbacks) = unsafe { (text(name).to_owned(), callbacks.as_ref().copied()) };
    let logger = Box::new(move |message: &CStr| {
        let Some(Callbacks { log: Some(log), environment, .. }) = callbacks else { return };
        // The message is a format for printf, in which `#` also has a meaning.
        let format =
            CString::new(message.to_string_lossy().replace('%', "%%").replace('#', "##")).unwrap_or_default();
        unsafe { log(environment, name.as_ptr(), Status::Error, c"logStatusError".as_ptr(), format.as_ptr()) }
    });
    let resources = || match kind {
        CO_SIMULATION => folder(unsafe { text(resources) }),
        _ => Err("this FMU supports only co-simulation".into()),
    };
    boundary::instantiate(logger, unsafe { text(token) }, resources)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2GetTypesPlatform() -> *const c_char {
    c"default".as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2SetupExperiment(
    instance: *mut Instance,
    _has_tolerance: c_int,
    _tolerance: f64,
    start_time: f64,
) -> Status {
    unsafe {
        call(instance, |model| {
            model.set_start_time(start_time);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2EnterInitializationMode(instance: *mut Instance) -> Status {
    unsafe { call(instance, |_| Ok(())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2GetReal(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *mut f64,
) -> Status {
    unsafe { boundary::get_reals(instance, references, values, [count; 2]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2SetReal(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *const f64,
) -> Status {
    unsafe { boundary::set_reals(instance, references, values, [count; 2]) }
}

/// FMI 2.0 has no 64-bit integers, so the state hash is a string of hexadecimal digits.
#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2GetString(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *mut *const c_char,
) -> Status {
    let mut hash = None;
    let status = unsafe {
        boundary::for_each(instance, references, values, [count; 2], |model, reference, _| {
            model.state_hash(reference).map(|it| hash = Some(it))
        })
    };
    if let (Some(instance), Some(hash), Status::Ok) = (unsafe { instance.as_mut() }, hash, status) {
        instance.text = CString::new(format!("{hash:016x}")).unwrap_or_default();
        (0..count).for_each(|index| unsafe { values.add(index).write(instance.text.as_ptr()) });
    }
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2DoStep(instance: *mut Instance, from: f64, duration: f64) -> Status {
    unsafe { call(instance, |model| model.step(from, duration)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2GetRealStatus(instance: *mut Instance, kind: c_int, value: *mut f64) -> Status {
    match unsafe { (instance.as_ref(), value.as_mut()) } {
        (Some(instance), Some(value)) if kind == LAST_SUCCESSFUL_TIME => {
            *value = instance.model.time();
            Status::Ok
        }
        _ => Status::Discard,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi2GetVersion() -> *const c_char {
    c"2.0".as_ptr()
}

export_shared! {
    set_debug_logging: fmi2SetDebugLogging,
    free_instance: fmi2FreeInstance,
    exit_initialisation: fmi2ExitInitializationMode,
    terminate: fmi2Terminate,
    reset: fmi2Reset,
    get_state: fmi2GetFMUstate,
    set_state: fmi2SetFMUstate,
    free_state: fmi2FreeFMUstate,
}

export_unsupported! {
    types:
        fmi2GetInteger fmi2GetBoolean fmi2SetInteger fmi2SetBoolean fmi2SetString;
    features:
        fmi2SerializedFMUstateSize fmi2SerializeFMUstate fmi2DeSerializeFMUstate
        fmi2GetDirectionalDerivative fmi2SetRealInputDerivatives fmi2GetRealOutputDerivatives
        fmi2CancelStep fmi2GetStatus fmi2GetIntegerStatus fmi2GetBooleanStatus fmi2GetStringStatus
}
