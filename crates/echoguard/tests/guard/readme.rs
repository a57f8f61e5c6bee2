//! The README's program.

#[test]
fn it_runs() -> Result<(), echoguard::Error> {
    let guard = echoguard::Guard::default();
    let verdict = guard.check(&echoguard::Message::new("ann", "hello"))?;
    assert!(verdict.is_allowed());
    Ok(())
}

#[test]
fn it_is_the_one_above() {
    let readme = std::fs::read_to_string(env!("CARGO_PKG_README")).unwrap();
    let (_, rest) = readme.split_once("```rust\n").unwrap();
    let (program, _) = rest.split_once("```").unwrap();
    let indented: String = program
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    assert!(include_str!("readme.rs").contains(&indented), "{program}");
}
