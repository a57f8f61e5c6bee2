//! The results, as Markdown: a row for each comparison and a column for each source of texts.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn start_column(&mut self, name: &str) {
        self.columns.push(name.into());
    }

    /// A ratio that misses its target is set in bold.
    pub fn add(
        &mut self,
        what: &str,
        target: Target,
        ratio: f64,
        [ours, theirs]: [f64; 2],
        unit: &str,
    ) {
        let (goal, is_met) = match target {
            Target::AtLeast(least) => (format!("≥ {least}"), ratio >= least),
            Target::AtMost(most) => (format!("≤ {most}"), ratio <= most),
        };
        let figure = |value: f64| {
            format!(
                "{value:.*}",
                if value < 1.0 {
                    2
                } else {
                    usize::from(value < 20.0)
                }
            )
        };
        let mark = if is_met { "" } else { "**" };
        let cell = format!(
            "{mark}{ratio:.2}{mark} ({} : {} {unit})",
            figure(ours),
            figure(theirs)
        );
        eprintln!("{what}: {cell}");
        match self.rows.iter_mut().find(|row| row[0] == what) {
            Some(row) => row.push(cell),
            None => self.rows.push(vec![what.into(), goal, cell]),
        }
    }

    /// For times: how many times faster ours is.
    pub fn faster(&mut self, what: &str, least: f64, times: [f64; 2], unit: &str) {
        self.add(
            what,
            Target::AtLeast(least),
            times[1] / times[0],
            times,
            unit,
        );
    }

    /// Ours as a multiple of theirs.
    pub fn share(&mut self, what: &str, target: Target, values: [f64; 2], unit: &str) {
        self.add(what, target, values[0] / values[1], values, unit);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "| Ratio (ours : theirs) | Target | {} |\n|---|---|{}",
            self.columns.join(" | "),
            "---|".repeat(self.columns.len())
        )?;
        self.rows
            .iter()
            .try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

/// Each figure's median over rounds in which the rivals take turns.
pub fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut results: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|figure| {
        results.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        results[rounds / 2][figure]
    })
}
