//! The report: one HTML file that holds its data, styles and scripts.

use echoguard::Policy;
use serde_json::json;

use super::charts::Charts;
use super::summary::Summary;
use crate::excerpt::harmless;
use crate::http::assets::asset;

pub fn page(title: &str, summary: &Summary, charts: &Charts, policy: &Policy) -> String {
    let styles = [
        asset!("vendor/uplot.css"),
        asset!("shared/theme.css"),
        asset!("shared/dashboard.css"),
    ]
    .map(|file| file.text)
    .concat();
    // One module made of three, so their imports of one another go.
    let modules = [
        asset!("shared/dom.js"),
        asset!("shared/dashboard.js"),
        asset!("report/main.js"),
    ];
    let script: Vec<_> = modules
        .iter()
        .flat_map(|file| file.text.lines())
        .filter(|line| !line.starts_with("import "))
        .collect();
    let data = json!({ "title": harmless(title), "summary": summary, "charts": charts, "policy": policy.to_toml() });
    let parts = format!(
        "<style>{styles}</style>\n<script>{}</script>\n<script type=\"application/json\" id=\"data\">{}</script>\n<script type=\"module\">{}</script>",
        asset!("vendor/uplot.js").text,
        // No text can end the element, or open a comment in it.
        data.to_string().replace('<', "\\u003c"),
        script.join("\n"),
    );
    asset!("report/index.html")
        .text
        .replace("<!-- styles, scripts and data -->", &parts)
}
