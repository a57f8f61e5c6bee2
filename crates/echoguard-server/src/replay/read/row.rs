//! One row of any format, by field.

use std::borrow::Cow;

use super::columns::{FIELDS, Field, Use};

#[derive(Default)]
pub struct Row<'a> {
    /// For each field, the best value offered: its rank, its column and itself.
    best: [Option<(u16, u16, Cow<'a, str>)>; FIELDS],
    pub attachments: Vec<Cow<'a, str>>,
    pub roles: Vec<Cow<'a, str>>,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn is_list(field: Field) -> bool {
        matches!(field, Field::Attachment | Field::Sticker | Field::Role)
    }

    #[inline(always)]
    pub fn offer(&mut self, (field, rank): Use, column: usize, mut value: Cow<'a, str>) {
        if Self::is_list(field) && !value.is_empty() {
            let list = if field == Field::Role {
                &mut self.roles
            } else {
                &mut self.attachments
            };
            list.push(std::mem::take(&mut value));
        }
        let rank = rank.min(u16::MAX.into()) as u16;
        let best = &mut self.best[field as usize];
        if best.as_ref().is_none_or(|(best, ..)| rank < *best) {
            *best = Some((rank, column as u16, value));
        }
    }

    #[inline]
    pub fn get(&self, field: Field) -> Option<&str> {
        self.best[field as usize]
            .as_ref()
            .map(|(.., value)| &**value)
    }

    #[inline]
    pub fn text(&self, field: Field) -> &str {
        self.get(field).unwrap_or_default()
    }

    /// Whether the field has a value that does not say no.
    #[inline]
    pub fn says(&self, field: Field) -> Option<bool> {
        let value = self.get(field).filter(|value| !value.is_empty())?;
        Some(
            !["false", "0", "no"]
                .iter()
                .any(|no| no.eq_ignore_ascii_case(value)),
        )
    }

    /// The place of the column that gave the field.
    pub fn column(&self, field: Field) -> Option<usize> {
        self.best[field as usize]
            .as_ref()
            .map(|&(_, column, _)| column.into())
    }

    /// Whether the field comes from the column that the native form has for it.
    #[inline]
    pub fn is_native(&self, field: Field) -> bool {
        matches!(self.best[field as usize], Some((0, ..)))
    }
}
