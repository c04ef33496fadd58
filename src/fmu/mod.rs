//! Packs a scenario as a co-simulation FMU. The library inside it is the package in tools/fmu, which reads the resources
//! that are written here.

mod description;
mod variables;

use std::io::{Cursor, Read, Seek, Write};

use serde_json::json;
use zip::write::SimpleFileOptions;

pub use self::variables::{Variable, parameter, signal_variables};
use crate::files::{InputError, data_folder};
use crate::replay::library::ENGINE_MARK;
use crate::sim::{Scenario, Simulation};

/// The name of the library in an FMU.
const MODEL_IDENTIFIER: &str = "grouser";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FmiVersion {
    #[value(name = "2", alias = "2.0")]
    Two,
    #[value(name = "3", alias = "3.0")]
    Three,
}

impl FmiVersion {
    /// The name that the standard gives to this computer's platform.
    fn platform(self) -> String {
        let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
        match self {
            Self::Two => format!("{}{}", system.trim_end_matches("dows"), usize::BITS),
            Self::Three => format!("{}-{system}", std::env::consts::ARCH),
        }
    }
}

/// The bytes of the FMU's library, which is beside the program, where `cargo build` leaves it, or else where tools/fmu/install does.
pub fn find_library() -> Result<Vec<u8>, InputError> {
    let name = format!("{}grouser_fmu{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    let beside = std::env::current_exe().ok().map(|program| program.with_file_name(&name));
    let paths = beside.into_iter().chain(data_folder().map(|folder| folder.join(&name)));
    let found = paths
        .filter_map(|path| std::fs::read(path).ok())
        .find(|bytes| memchr::memmem::find(bytes, &ENGINE_MARK).is_some());
    found.ok_or_else(|| {
        InputError::new(
            "the FMU's library is not installed, or is out of date; run `tools/fmu/install` in grouser's source folder",
        )
    })
}

pub struct Fmu<'a> {
    pub version: FmiVersion,
    pub scenario: &'a Scenario,
    /// In its initial state.
    pub simulation: &'a Simulation,
    /// Each one's value reference is its index.
    pub variables: Vec<Variable>,
}

impl Fmu<'_> {
    /// The bytes of the archive.
    pub fn pack(&self, library: Vec<u8>) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let (mut file, mut setup) = (tempfile::tempfile()?, Vec::new());
        crate::replay::library::write_setup(
            self.scenario,
            self.simulation,
            file.try_clone()?,
            "the FMU's files",
        )?;
        file.rewind()?;
        file.read_to_end(&mut setup)?;
        let mut model = json!({ "rate": self.simulation.rate_hz(), "state_hash": self.simulation.state_hash(), "variables": self.variables });
        let digests = [&setup[..], model.to_string().as_bytes()].map(crc32fast::hash);
        let token = format!("grouser-{:08x}{:08x}", digests[0], digests[1]);
        model["token"] = token.as_str().into();
        let entries = [
            ("modelDescription.xml".into(), description::write(self, &token)?),
            ("resources/model.json".into(), model.to_string().into_bytes()),
            ("resources/setup.mcap".into(), setup),
            (
                format!(
                    "binaries/{}/{MODEL_IDENTIFIER}{}",
                    self.version.platform(),
                    std::env::consts::DLL_SUFFIX
                ),
                library,
            ),
        ];
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in entries {
            archive.start_file::<String, _>(
                name,
                SimpleFileOptions::default().compression_level(Some(1)).large_file(bytes.len() >> 31 > 0),
            )?;
            archive.write_all(&bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    }
}
