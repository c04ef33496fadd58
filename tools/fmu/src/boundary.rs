//! What both versions of FMI need at the boundary with C: instances behind pointers, and errors and panics as statuses.

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use crate::model::{Model, Result, State};

/// The statuses, which have the same values in both versions.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Status {
    Ok = 0,
    Discard = 2,
    Error = 3,
}

/// Passes an error message to the importer.
pub type Logger = Box<dyn Fn(&CStr)>;

pub struct Instance {
    pub model: Model,
    logger: Logger,
    /// The last string that was got, which must stay valid until the next call.
    pub text: CString,
}

/// Runs `work`, and logs its error or its panic.
fn guarded<T>(logger: &Logger, work: impl FnOnce() -> Result<T>) -> Option<T> {
    let message = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let cause =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("grouser has an internal error: {}", cause.unwrap_or("a panic"))
        }
    };
    logger(&CString::new(message.replace('\0', " ")).unwrap_or_default());
    None
}

/// A C string, or nothing for a null pointer.
pub unsafe fn text<'a>(pointer: *const c_char) -> &'a CStr {
    if pointer.is_null() { c"" } else { unsafe { CStr::from_ptr(pointer) } }
}

/// A new instance, or null if it cannot be made.
pub fn instantiate(
    logger: Logger,
    token: &CStr,
    resources: impl FnOnce() -> Result<PathBuf>,
) -> *mut Instance {
    let model = guarded(&logger, || Model::new(&resources()?, &token.to_string_lossy()));
    model.map_or(std::ptr::null_mut(), |model| {
        Box::into_raw(Box::new(Instance { model, logger, text: CString::default() }))
    })
}

pub unsafe fn free(instance: *mut Instance) {
    if !instance.is_null() {
        catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(instance) }))).ok();
    }
}

/// Runs `work` on an instance's model.
pub unsafe fn call(instance: *mut Instance, work: impl FnOnce(&mut Model) -> Result<()>) -> Status {
    let outcome = unsafe { instance.as_mut() }
        .and_then(|instance| guarded(&instance.logger, || work(&mut instance.model)));
    outcome.map_or(Status::Error, |()| Status::Ok)
}

/// Calls `access` with each value reference, and a pointer to its value.
pub unsafe fn for_each<T>(
    instance: *mut Instance,
    references: *const u32,
    values: *mut T,
    [count, value_count]: [usize; 2],
    mut access: impl FnMut(&mut Model, u32, *mut T) -> Result<()>,
) -> Status {
    let work = |model: &mut Model| {
        if count != value_count || (count > 0 && (references.is_null() || values.is_null())) {
            return Err("each value reference needs one value".into());
        }
        (0..count).try_for_each(|index| unsafe { access(model, *references.add(index), values.add(index)) })
    };
    unsafe { call(instance, work) }
}

pub unsafe fn get_reals(
    instance: *mut Instance,
    references: *const u32,
    values: *mut f64,
    counts: [usize; 2],
) -> Status {
    unsafe {
        for_each(instance, references, values, counts, |model, reference, value| {
            model.get(reference).map(|it| value.write(it))
        })
    }
}

pub unsafe fn set_reals(
    instance: *mut Instance,
    references: *const u32,
    values: *const f64,
    counts: [usize; 2],
) -> Status {
    unsafe {
        for_each(instance, references, values.cast_mut(), counts, |model, reference, value| {
            model.set(reference, *value)
        })
    }
}

/// Saves the state in `slot`, in place of any that is there.
pub unsafe fn get_state(instance: *mut Instance, slot: *mut *mut State) -> Status {
    let work = |model: &mut Model| {
        match (model.save()?, unsafe { slot.as_mut() }.ok_or("the place for the state is null")?) {
            (state, slot) if slot.is_null() => *slot = Box::into_raw(Box::new(state)),
            (state, slot) => unsafe { **slot = state },
        }
        Ok(())
    };
    unsafe { call(instance, work) }
}

pub unsafe fn set_state(instance: *mut Instance, state: *const State) -> Status {
    unsafe { call(instance, |model| model.restore(state.as_ref().ok_or("the state is null")?)) }
}

pub unsafe fn free_state(instance: *mut Instance, slot: *mut *mut State) -> Status {
    let state = unsafe { slot.as_mut() }
        .map(|slot| std::mem::replace(slot, std::ptr::null_mut()))
        .filter(|state| !state.is_null());
    let work = |_: &mut Model| {
        drop(state.map(|state| unsafe { Box::from_raw(state) }));
        Ok(())
    };
    unsafe { call(instance, work) }
}

/// What a function for a type of which there is no variable does: nothing, if it is asked for nothing.
pub unsafe fn no_such_type(instance: *mut Instance, _references: *const c_void, count: usize) -> Status {
    unsafe { call(instance, |_| if count == 0 { Ok(()) } else { Err("no variable has this type".into()) }) }
}

/// Exports the functions that differ between the versions only in their names.
macro_rules! export_shared {
    (
        set_debug_logging: $set_debug_logging:ident,
        free_instance: $free_instance:ident,
        exit_initialisation: $exit_initialisation:ident,
        terminate: $terminate:ident,
        reset: $reset:ident,
        get_state: $get_state:ident,
        set_state: $set_state:ident,
        free_state: $free_state:ident,
    ) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $set_debug_logging(instance: *mut Instance) -> Status {
            unsafe { call(instance, |_| Ok(())) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $free_instance(instance: *mut Instance) {
            unsafe { boundary::free(instance) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $exit_initialisation(instance: *mut Instance) -> Status {
            unsafe { call(instance, Model::finish_initialising) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $terminate(instance: *mut Instance) -> Status {
            unsafe { call(instance, |_| Ok(())) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $reset(instance: *mut Instance) -> Status {
            unsafe { call(instance, Model::reset) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get_state(instance: *mut Instance, slot: *mut *mut State) -> Status {
            unsafe { boundary::get_state(instance, slot) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $set_state(instance: *mut Instance, state: *const State) -> Status {
            unsafe { boundary::set_state(instance, state) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $free_state(instance: *mut Instance, slot: *mut *mut State) -> Status {
            unsafe { boundary::free_state(instance, slot) }
        }
    };
}
pub(crate) use export_shared;

/// Exports functions that the standard demands of every library, for features that the model description does not claim.
/// They read only their leading arguments, which every C calling convention of the supported platforms allows.
macro_rules! export_unsupported {
    (types: $($typed:ident)*; features: $($feature:ident)*) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $typed(instance: *mut Instance, references: *const c_void, count: usize) -> Status {
                unsafe { $crate::boundary::no_such_type(instance, references, count) }
            }
        )*
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $feature(instance: *mut Instance) -> Status {
                unsafe { call(instance, |_| Err(concat!("this FMU does not support ", stringify!($feature)).into())) }
            }
        )*
    };
}
pub(crate) use export_unsupported;
