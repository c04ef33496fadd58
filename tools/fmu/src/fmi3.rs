//! The C interface of FMI 3.0, as fmi3FunctionTypes.h declares it.

use std::ffi::{c_char, c_void};

use crate::boundary::{self, Instance, Status, call, export_shared, export_unsupported, text};
use crate::model::{Model, State};

type LogMessage = unsafe extern "C" fn(*mut c_void, Status, *const c_char, *const c_char);

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3InstantiateCoSimulation(
    _name: *const c_char,
    token: *const c_char,
    resources: *const c_char,
    _visible: bool,
    _logging_on: bool,
    _event_mode_used: bool,
    _early_return_allowed: bool,
    _intermediate_variables: *const u32,
    _intermediate_count: usize,
    environment: *mut c_void,
    log: Option<LogMessage>,
) -> *mut Instance {
    let logger = Box::new(move |message: &std::ffi::CStr| {
        log.into_iter().for_each(|log| unsafe {
            log(environment, Status::Error, c"logStatusError".as_ptr(), message.as_ptr())
        })
    });
    unsafe { boundary::instantiate(logger, text(token), || Ok(text(resources).to_str()?.into())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3InstantiateModelExchange() -> *mut Instance {
    std::ptr::null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3InstantiateScheduledExecution() -> *mut Instance {
    std::ptr::null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3EnterInitializationMode(
    instance: *mut Instance,
    _has_tolerance: bool,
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
unsafe extern "C" fn fmi3GetFloat64(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *mut f64,
    value_count: usize,
) -> Status {
    unsafe { boundary::get_reals(instance, references, values, [count, value_count]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3SetFloat64(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *const f64,
    value_count: usize,
) -> Status {
    unsafe { boundary::set_reals(instance, references, values, [count, value_count]) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3GetUInt64(
    instance: *mut Instance,
    references: *const u32,
    count: usize,
    values: *mut u64,
    value_count: usize,
) -> Status {
    unsafe {
        boundary::for_each(instance, references, values, [count, value_count], |model, reference, value| {
            model.state_hash(reference).map(|hash| value.write(hash))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3DoStep(
    instance: *mut Instance,
    from: f64,
    duration: f64,
    _keeps_no_earlier_state: bool,
    needs_event_handling: *mut bool,
    terminates: *mut bool,
    returns_early: *mut bool,
    reached: *mut f64,
) -> Status {
    let work = |model: &mut Model| {
        let outcome = model.step(from, duration);
        for flag in
            [needs_event_handling, terminates, returns_early].into_iter().filter(|flag| !flag.is_null())
        {
            unsafe { flag.write(false) };
        }
        if !reached.is_null() {
            unsafe { reached.write(model.time()) };
        }
        outcome
    };
    unsafe { call(instance, work) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fmi3GetVersion() -> *const c_char {
    c"3.0".as_ptr()
}

export_shared! {
    set_debug_logging: fmi3SetDebugLogging,
    free_instance: fmi3FreeInstance,
    exit_initialisation: fmi3ExitInitializationMode,
    terminate: fmi3Terminate,
    reset: fmi3Reset,
    get_state: fmi3GetFMUState,
    set_state: fmi3SetFMUState,
    free_state: fmi3FreeFMUState,
}

export_unsupported! {
    types:
        fmi3GetFloat32 fmi3GetInt8 fmi3GetUInt8 fmi3GetInt16 fmi3GetUInt16 fmi3GetInt32
        fmi3GetUInt32 fmi3GetInt64 fmi3GetBoolean fmi3GetString fmi3GetBinary fmi3GetClock
        fmi3SetFloat32 fmi3SetInt8 fmi3SetUInt8 fmi3SetInt16 fmi3SetUInt16 fmi3SetInt32
        fmi3SetUInt32 fmi3SetInt64 fmi3SetBoolean fmi3SetString fmi3SetBinary fmi3SetClock
        fmi3SetUInt64;
    features:
        fmi3EnterEventMode fmi3GetNumberOfVariableDependencies fmi3GetVariableDependencies
        fmi3SerializedFMUStateSize fmi3SerializeFMUState fmi3DeserializeFMUState
        fmi3GetDirectionalDerivative fmi3GetAdjointDerivative fmi3EnterConfigurationMode
        fmi3ExitConfigurationMode fmi3GetIntervalDecimal fmi3GetIntervalFraction fmi3GetShiftDecimal
        fmi3GetShiftFraction fmi3SetIntervalDecimal fmi3SetIntervalFraction fmi3SetShiftDecimal
        fmi3SetShiftFraction fmi3EvaluateDiscreteStates fmi3UpdateDiscreteStates
        fmi3EnterContinuousTimeMode fmi3CompletedIntegratorStep fmi3SetTime fmi3SetContinuousStates
        fmi3GetContinuousStateDerivatives fmi3GetEventIndicators fmi3GetContinuousStates
        fmi3GetNominalsOfContinuousStates fmi3GetNumberOfEventIndicators
        fmi3GetNumberOfContinuousStates fmi3EnterStepMode fmi3GetOutputDerivatives
        fmi3ActivateModelPartition
}
