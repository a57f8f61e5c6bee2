//! Declares a table of a policy once, and gives it a typed form and a written one.

/// Each field is `name as "key": Type, HowItIsWritten = default;`. With `enabled` after the
/// table's name, a file can turn the table off.
macro_rules! table {
    (
        $(#[$doc:meta])* $name:ident $(, $switch:ident)? {
            $(
                $(#[$field_doc:meta])*
                $field:ident as $key:literal: $typed:ty, $written:ty = $default:expr;
            )*
        }
    ) => {
        use $crate::policy::value::{Written, checked};

        $(#[$doc])*
        ///
        /// Later releases may add keys, so end a literal with `..Default::default()`.
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $typed,)*
            #[doc(hidden)]
            pub _more: $crate::policy::More,
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* _more: Default::default() }
            }
        }

        /// The table as a file gives it: only the keys that it changes.
        #[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub(crate) struct Patch {
            $(#[serde(skip_serializing_if = "Option::is_none")] $switch: Option<bool>,)?
            $(
                #[serde(rename = $key, default, deserialize_with = "checked")]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<$written>,
            )*
        }

        impl Patch {
            pub(super) fn in_full(table: &$name) -> Self {
                Self { $($switch: None,)? $($field: Some(Written::write(&table.$field)),)* }
            }

            pub(super) fn apply(&self, table: &mut $name) {
                $(if let Some(value) = &self.$field {
                    table.$field = value.read();
                })*
            }

            pub(super) fn check(&self, table: &str) -> Result<(), String> {
                $(if let Some(Err(problem)) = self.$field.as_ref().map(Written::check) {
                    return Err(format!("{table}.{}: {problem}", $key));
                })*
                Ok(())
            }

            $(
                pub(super) fn in_full_or_off(table: Option<&$name>) -> Self {
                    let off = Self { $switch: Some(false), ..Self::default() };
                    table.map_or(off, Self::in_full)
                }

                pub(super) fn switch(&self, table: &mut Option<$name>) {
                    match self.$switch {
                        Some(false) => *table = None,
                        _ => self.apply(table.get_or_insert_default()),
                    }
                }
            )?
        }
    };
}
pub(crate) use table;
