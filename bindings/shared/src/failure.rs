use echoguard::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why a call has no answer.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub kind: Kind,
    pub text: String,
}

/// Which of its language's errors a failure becomes.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Type,
    Value,
    Unavailable,
}

impl Failure {
    pub fn new(kind: Kind, field: &str, problem: impl std::fmt::Display) -> Self {
        let text = format!("`{field}`: {problem}");
        Self { kind, text }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Unavailable(_) | Error::Misconfigured(_) => Kind::Unavailable,
            Error::Busy(_) | Error::RuntimeEnded => Kind::Unavailable,
            _ => Kind::Value,
        };
        let text = error.to_string();
        Self { kind, text }
    }
}

/// Reads arguments that a package wrote as JSON. A failure names the field.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    // Keeping track of the field is slow, so only a failure is read that way.
    serde_json::from_str(json).or_else(|_| {
        let value = serde_json::from_str(json);
        from_value(value.map_err(|error| Failure::new(Kind::Type, "arguments", error))?)
    })
}

pub(crate) fn from_value<T: DeserializeOwned>(value: serde_json::Value) -> Result<T, Failure> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let problem = error.inner().to_string();
        let is_of_type = ["invalid type", "missing field", "unknown field"]
            .iter()
            .any(|start| problem.starts_with(start));
        let kind = if is_of_type { Kind::Type } else { Kind::Value };
        Failure::new(kind, &error.path().to_string(), problem)
    })
}
