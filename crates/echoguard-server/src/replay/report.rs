//! The report: one HTML file that holds its data, styles and scripts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use echoguard::{Policy, Rule};
use serde::Serialize;

use super::charts::Charts;
use super::review::Review;
use super::summary::Summary;
use crate::excerpt::harmless;
use crate::http::assets::asset;

#[derive(Serialize)]
struct Data<'a> {
    title: String,
    summary: &'a Summary,
    charts: &'a Charts,
    review: &'a Review,
    policy: String,
    meanings: BTreeMap<Rule, &'static str>,
}

pub fn page(
    paths: &[PathBuf],
    summary: &Summary,
    charts: &Charts,
    review: &Review,
    policy: &Policy,
) -> String {
    let styles = [
        asset!("vendor/uplot.css"),
        asset!("shared/theme.css"),
        asset!("shared/dashboard.css"),
    ]
    .map(|file| file.text)
    .concat();
    // One module made of several, so their imports of one another go.
    let modules = [
        asset!("shared/dom.js"),
        asset!("shared/dashboard.js"),
        asset!("report/quotes.js"),
        asset!("report/floods.js"),
        asset!("report/main.js"),
    ];
    let script = modules.map(|file| without_imports(file.text));
    let data = Data {
        title: title(paths),
        summary,
        charts,
        review,
        policy: policy.to_toml(),
        meanings: Rule::ALL
            .into_iter()
            .map(|rule| (rule, rule.meaning()))
            .collect(),
    };
    let parts = format!(
        "<style>{styles}</style>\n<script>{}</script>\n\
         <script type=\"application/json\" id=\"data\">{}</script>\n\
         <script type=\"module\">{}</script>",
        asset!("vendor/uplot.js").text,
        // No text can end the element, or open a comment in it.
        serde_json::to_string(&data)
            .expect("its keys are strings")
            .replace('<', "\\u003c"),
        script.join("\n"),
    );
    asset!("report/index.html")
        .text
        .replace("<!-- styles, scripts and data -->", &parts)
}

fn without_imports(module: &str) -> String {
    let statements = module.split_inclusive(";\n");
    let is_import = |text: &&str| text.lines().any(|line| line.starts_with("import "));
    statements.filter(|text| !is_import(text)).collect()
}

fn title(paths: &[PathBuf]) -> String {
    match paths {
        [path] if path.as_os_str() == "-" => "standard input".into(),
        [path] => harmless(
            &path
                .file_name()
                .unwrap_or(path.as_os_str())
                .to_string_lossy(),
        ),
        _ => format!("{} files", paths.len()),
    }
}
