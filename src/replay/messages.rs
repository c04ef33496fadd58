//! The MCAP topics of a replay, and their Protocol Buffers messages. A released tag must never change its
//! meaning.

use prost::Message;
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet};

/// The kinds of message in a replay. Each has its own MCAP channel.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Setup,
    Inputs,
    Events,
    Snapshots,
    Poses,
    Telemetry,
}

impl Topic {
    pub const ALL: [Self; 6] =
        [Self::Setup, Self::Inputs, Self::Events, Self::Snapshots, Self::Poses, Self::Telemetry];

    pub fn name(self) -> &'static str {
        ["/setup", "/inputs", "/events", "/snapshots", "/poses", "/telemetry"][self as usize]
    }

    pub fn schema_name(self) -> String {
        format!("grouser.{}", ["Setup", "Inputs", "Event", "Snapshot", "Poses", "Telemetry"][self as usize])
    }
}

/// Defines the prost message structs, and `message_descriptors`, which describes them for the file's schema.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$field_doc:meta])* $tag:literal $field:ident: $rust:ty = $($kind:ident)+,)*
    })*) => {
        $($(#[$doc])*
        #[derive(Clone, PartialEq, Message)]
        pub struct $name {
            $($(#[$field_doc])* #[prost($($kind,)+ tag = $tag)] pub $field: $rust,)*
        })*

        fn message_descriptors() -> Vec<DescriptorProto> {
            vec![$(DescriptorProto {
                name: Some(stringify!($name).into()),
                field: vec![$(field($tag, stringify!($field), &[$(stringify!($kind)),+], stringify!($rust))),*],
                ..Default::default()
            }),*]
        }
    };
}

messages! {
    /// What the simulation is built from. The first setup starts the drive, and each later one is an edit.
    Setup {
        1 step: u64 = uint64,
        2 format: u32 = uint32,
        3 engine: u32 = uint32,
        4 version: String = string,
        5 rate_hz: f64 = double,
        /// Fields 6 to 10 are the command-line arguments. An empty one was not given.
        6 scenario: String = string,
        7 vehicle: String = string,
        8 terrain: String = string,
        9 inputs: String = string,
        10 overrides: Vec<String> = string repeated,
        /// The files that are new or have changed since the earlier setups.
        11 files: Vec<File> = message repeated,
        12 bodies: Vec<String> = string repeated,
        /// For each body, the index of the earlier body in whose frame its poses are stored, or -1 for the
        /// world frame.
        13 carriers: Vec<i32> = sint32 repeated,
        14 soft_bodies: Vec<String> = string repeated,
        15 shafts: Vec<String> = string repeated,
        16 channels: Vec<String> = string repeated,
    }
    File {
        1 path: String = string,
        2 is_builtin: bool = bool,
        3 contents: Vec<u8> = bytes,
    }
    /// The driver's inputs for a batch of `count` steps that follow `step`.
    Inputs {
        1 step: u64 = uint64,
        2 count: u32 = uint32,
        3 rate_hz: f64 = double,
        /// A control that is omitted is zero throughout the batch.
        4 controls: Vec<Control> = message repeated,
        /// The top 16 bits of the world's digest after each step.
        5 digests: Vec<u8> = bytes,
        /// The state hash after the last step of the batch, or 0 if it was not stored.
        6 state_hash: u64 = fixed64,
    }
    /// The values of one control at each step of a batch. A name that starts with `written:` is that of a
    /// signal which a program wrote, and its value is NaN in the steps in which it was not held.
    Control {
        1 name: String = string,
        /// Whether the values are in units of 0.00001. Otherwise they are the bit patterns of doubles.
        2 is_decimal: bool = bool,
        3 second_differences: Vec<i64> = sint64 repeated,
    }
    /// An event that happens after `step` and before the next step.
    Event {
        1 step: u64 = uint64,
        2 kind: String = string,
        3 values: Vec<f64> = double repeated,
    }
    /// The whole saved state, as little-endian 64-bit words. Only the same engine version can load it.
    Snapshot {
        1 step: u64 = uint64,
        2 words: Vec<u8> = bytes,
    }
    /// The quantised poses after `step`. Each `sint64` list is delta-encoded, and holds the first coordinate
    /// of every item, then the second, and so on.
    Poses {
        1 step: u64 = uint64,
        2 gear: i32 = sint32,
        3 positions: Vec<i64> = sint64 repeated,
        4 orientations: Vec<i64> = sint64 repeated,
        5 shaft_angles: Vec<i64> = sint64 repeated,
        6 particles: Vec<i64> = sint64 repeated,
        /// For each body: 0 awake, 1 asleep, 2 absent.
        7 activities: Vec<u8> = bytes,
        /// The top 8 bits of the digest of each rigid body, and then of each soft one.
        8 digests: Vec<u8> = bytes,
    }
}

/// The field that every top-level message starts with. Decoding a message as this skips its other fields.
#[derive(Message)]
pub struct Stamp {
    #[prost(uint64, tag = 1)]
    pub step: u64,
}

/// Builds a field's descriptor from the tokens given to `messages!`.
fn field(tag: i32, name: &str, kind: &[&str], rust_type: &str) -> FieldDescriptorProto {
    let item = rust_type.trim_start_matches("Vec").trim_matches(['<', '>', ' ']);
    FieldDescriptorProto {
        name: Some(name.into()),
        number: Some(tag),
        label: Some(if kind.contains(&"repeated") { Label::Repeated } else { Label::Optional }.into()),
        r#type: Type::from_str_name(&format!("TYPE_{}", kind[0].to_uppercase())).map(Into::into),
        type_name: (kind[0] == "message").then(|| format!(".grouser.{item}")),
        ..Default::default()
    }
}

/// The encoded `FileDescriptorSet` that is the schema of every topic except the telemetry, which is JSON.
pub fn descriptors() -> Vec<u8> {
    let file = FileDescriptorProto {
        name: Some("grouser.proto".into()),
        package: Some("grouser".into()),
        syntax: Some("proto3".into()),
        message_type: message_descriptors(),
        ..Default::default()
    };
    FileDescriptorSet { file: vec![file] }.encode_to_vec()
}

/// Delta encoding: each value minus the previous one, starting from 0, with wrapping arithmetic.
pub fn differences(values: impl IntoIterator<Item = i64>) -> impl Iterator<Item = i64> {
    values.into_iter().scan(0, |last, value| Some(value.wrapping_sub(std::mem::replace(last, value))))
}

/// The running sums, which invert `differences`.
pub fn prefix_sums(differences: impl IntoIterator<Item = i64>) -> impl Iterator<Item = i64> {
    differences.into_iter().scan(0_i64, |sum, difference| {
        *sum = sum.wrapping_add(difference);
        Some(*sum)
    })
}
