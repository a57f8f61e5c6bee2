mod log;
mod presets;
fn main() {
    presets::run(&std::env::args_os().skip(1).map(Into::into).collect::<Vec<_>>())
}
