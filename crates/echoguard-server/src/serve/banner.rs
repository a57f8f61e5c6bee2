//! What start-up tells the operator to try next.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::Options;

pub fn print(options: &Options, api: SocketAddr, chat: Option<SocketAddr>, store: &str) {
    let local = |address: SocketAddr| match address.ip().is_unspecified() {
        true => SocketAddr::new(Ipv4Addr::LOCALHOST.into(), address.port()),
        false => address,
    };
    let mut lines = vec![format!(
        "echoguard {} is running.\n",
        env!("CARGO_PKG_VERSION")
    )];
    lines.extend(chat.map(|chat| format!("  Chat room        http://{}/", local(chat))));
    lines.push(format!("  API and console  http://{}/", local(api)));
    lines.push(format!("  Store            {store}\n"));

    let token = if options.api_token.is_some() {
        r#" -H "Authorization: Bearer $ECHOGUARD_API_TOKEN""#
    } else {
        ""
    };
    lines.push("Send this twice, and the second is refused:\n".into());
    lines.push(format!(
        r#"  curl http://{}/v1/check{token} -d '{{"nick":"ann","message":"hello"}}'"#,
        local(api)
    ));

    if let Some(chat) = chat {
        let named = Some(chat.ip()).filter(|ip| !ip.is_loopback() && !ip.is_unspecified());
        let shared = named
            .or_else(network_address)
            .map_or("this machine's address".into(), |ip: IpAddr| {
                format!("http://{}/", SocketAddr::new(ip, chat.port()))
            });
        lines.push(match chat.ip().is_loopback() {
            true => format!(
                "\nOnly this machine can reach the room. To open it to your network, start with\n\
                --listen 0.0.0.0:{} and share {shared}",
                chat.port()
            ),
            false => format!("\nThe room is open to your network. Share {shared}"),
        });
    }
    // A closed standard output is no reason not to serve.
    let _ = writeln!(io::stdout(), "{}", lines.join("\n"));
}

/// The system lists a machine's own network cards before those of containers and tunnels.
fn network_address() -> Option<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().ok()?;
    let running = interfaces.iter().filter(|it| it.is_oper_up());
    let mut addresses = running.map(|it| it.ip());
    addresses.find(|ip| ip.is_ipv4() && !ip.is_loopback())
}
