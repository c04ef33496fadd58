//! Writes an FMU's modelDescription.xml, by FMI 3.0 or 2.0.

use std::collections::BTreeMap;
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, Event};

use super::variables::{Role, Variable};
use super::{FmiVersion, Fmu, MODEL_IDENTIFIER};
use crate::files::units;

type Xml = Writer<Vec<u8>>;
type Content<'a> = &'a dyn Fn(&mut Xml) -> io::Result<()>;
type Attributes = Vec<(&'static str, String)>;

fn element(xml: &mut Xml, name: &str, attributes: &Attributes, inner: Option<Content>) -> io::Result<()> {
    let element = xml
        .create_element(name)
        .with_attributes(attributes.iter().map(|(key, value)| (*key, value.as_str())));
    if let Some(inner) = inner { element.write_inner_content(inner) } else { element.write_empty() }.map(drop)
}

/// A unit in the notation of Modelica, which FMI uses.
fn modelica(unit: &str) -> String {
    unit.replace('²', "2").replace('³', "3").replace('·', ".")
}

fn write_unit(xml: &mut Xml, name: &str, unit: &str) -> io::Result<()> {
    let base = units::in_base_units(unit).map(|(factor, powers)| {
        let powers = ["kg", "m", "s", "rad"]
            .into_iter()
            .zip(powers)
            .filter(|(_, power)| *power != 0)
            .map(|(base, power)| (base, power.to_string()));
        powers.chain([("factor", factor.to_string())]).collect::<Attributes>()
    });
    element(
        xml,
        "Unit",
        &vec![("name", name.into())],
        Some(&|xml| base.iter().try_for_each(|base| element(xml, "BaseUnit", base, None))),
    )
}

fn write_variable(
    xml: &mut Xml,
    version: FmiVersion,
    reference: usize,
    variable: &Variable,
) -> io::Result<()> {
    let (causality, variability) = match variable.role {
        Role::Time => ("independent", "continuous"),
        Role::StateHash => ("local", "discrete"),
        Role::Parameter => ("parameter", "fixed"),
        Role::Input => ("input", if variable.is_whole { "discrete" } else { "continuous" }),
        Role::Output => ("output", "continuous"),
    };
    let mut common = vec![
        ("name", variable.name.clone()),
        ("valueReference", reference.to_string()),
        ("description", variable.description.clone()),
        ("causality", causality.into()),
        ("variability", variability.into()),
    ];
    let mut typed =
        Attributes::from_iter((!variable.unit.is_empty()).then(|| ("unit", modelica(&variable.unit))));
    // A released input is NaN, which some tools would report as out of range.
    if let (Some([min, max]), Some(_)) = (variable.range, variable.start) {
        typed.extend([("min", min.to_string()), ("max", max.to_string())]);
    }
    if matches!(variable.role, Role::Parameter | Role::Input) {
        typed.push(("start", variable.start.unwrap_or(f64::NAN).to_string()));
    }
    match (version, variable.role == Role::StateHash) {
        (FmiVersion::Three, is_hash) => {
            common.append(&mut typed);
            element(xml, if is_hash { "UInt64" } else { "Float64" }, &common, None)
        }
        (FmiVersion::Two, is_hash) => element(
            xml,
            "ScalarVariable",
            &common,
            Some(&|xml| element(xml, if is_hash { "String" } else { "Real" }, &typed, None)),
        ),
    }
}

/// No output depends on an input at the same instant, so an importer finds no algebraic loop through the FMU.
fn write_structure(xml: &mut Xml, fmu: &Fmu) -> io::Result<()> {
    let with_role = |role: Role| {
        fmu.variables
            .iter()
            .enumerate()
            .filter(move |(_, it)| it.role == role)
            .map(|(reference, _)| reference)
    };
    let (key, first) = if fmu.version == FmiVersion::Three { ("valueReference", 0) } else { ("index", 1) };
    let parameters: Vec<String> = with_role(Role::Parameter).map(|it| (it + first).to_string()).collect();
    for ([name, list], dependencies) in [
        (["Output", "Outputs"], String::new()),
        (["InitialUnknown", "InitialUnknowns"], parameters.join(" ")),
    ] {
        let write = |xml: &mut Xml, name: &str| {
            with_role(Role::Output).try_for_each(|it| {
                element(
                    xml,
                    name,
                    &vec![(key, (it + first).to_string()), ("dependencies", dependencies.clone())],
                    None,
                )
            })
        };
        match fmu.version {
            FmiVersion::Three => write(xml, name)?,
            FmiVersion::Two if with_role(Role::Output).next().is_some() => {
                element(xml, list, &Vec::new(), Some(&|xml| write(xml, "Unknown")))?
            }
            FmiVersion::Two => {}
        }
    }
    Ok(())
}

/// `token` ties the description to the FMU's resources.
pub fn write(fmu: &Fmu, token: &str) -> io::Result<Vec<u8>> {
    let (is_three, mut xml, step) = (
        fmu.version == FmiVersion::Three,
        Xml::new_with_indent(Vec::new(), b' ', 2),
        1.0 / fmu.simulation.rate_hz(),
    );
    // XML cannot hold control characters at all, even escaped.
    let text = |text: &str| text.replace(char::is_control, " ");
    let vehicle = fmu.scenario.vehicle.as_ref();
    let root = vec![
        ("fmiVersion", if is_three { "3.0" } else { "2.0" }.into()),
        (
            "modelName",
            vehicle
                .and_then(|it| it.name.as_deref().map(text))
                .filter(|name| !name.is_empty())
                .unwrap_or(MODEL_IDENTIFIER.into()),
        ),
        (if is_three { "instantiationToken" } else { "guid" }, token.into()),
        ("description", text(vehicle.map_or(&fmu.scenario.description, |it| &it.description))),
        ("generationTool", concat!("grouser ", env!("CARGO_PKG_VERSION")).into()),
        ("variableNamingConvention", "flat".into()),
    ];
    let mut abilities = vec![
        ("modelIdentifier", MODEL_IDENTIFIER.into()),
        ("canHandleVariableCommunicationStepSize", "true".into()),
    ];
    abilities.extend(match fmu.version {
        FmiVersion::Three => {
            [("canGetAndSetFMUState", "true".into()), ("fixedInternalStepSize", step.to_string())]
        }
        FmiVersion::Two => {
            [("canGetAndSetFMUstate", "true".into()), ("canNotUseMemoryManagementFunctions", "true".into())]
        }
    });
    let duration =
        fmu.scenario.duration.or(fmu.scenario.script_end()).filter(|&time| time > 0.0).unwrap_or(10.0);
    let experiment = vec![
        ("startTime", "0".into()),
        ("stopTime", ((duration / step).round() / fmu.simulation.rate_hz()).to_string()),
        ("stepSize", step.to_string()),
    ];
    let all_units: BTreeMap<String, &str> = fmu
        .variables
        .iter()
        .filter(|it| !it.unit.is_empty())
        .map(|it| (modelica(&it.unit), &*it.unit))
        .collect();
    let body = |xml: &mut Xml| {
        let none = &Attributes::new();
        element(xml, "CoSimulation", &abilities, None)?;
        element(
            xml,
            "UnitDefinitions",
            none,
            Some(&|xml| all_units.iter().try_for_each(|(name, unit)| write_unit(xml, name, unit))),
        )?;
        element(xml, "DefaultExperiment", &experiment, None)?;
        let variables = |xml: &mut Xml| {
            fmu.variables
                .iter()
                .enumerate()
                .try_for_each(|(index, it)| write_variable(xml, fmu.version, index, it))
        };
        element(xml, "ModelVariables", none, Some(&variables))?;
        element(xml, "ModelStructure", none, Some(&|xml| write_structure(xml, fmu)))
    };
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "fmiModelDescription", &root, Some(&body))?;
    Ok(xml.into_inner())
}
