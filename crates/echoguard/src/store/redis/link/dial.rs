//! Opens a connection to one server, and logs in.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, RedisConnectionInfo, cmd};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use super::{Fault, tls};
use crate::store::redis::address::{Address, Login, Node};

/// Short enough that a frozen sentinel or seed node does not use up the five seconds of recovery.
const NODE_TIMEOUT: Duration = Duration::from_millis(1500);
const LONGEST_GREETING: usize = 2048;

pub(super) struct Dialer {
    pub address: Address,
    tls: Option<TlsConnector>,
    /// Told when a server closes a connection.
    alarm: Arc<Notify>,
}

impl Dialer {
    pub fn new(address: Address, alarm: Arc<Notify>) -> Result<Self, Fault> {
        if !address.tls && (address.ca.is_some() || address.client_certificate.is_some()) {
            return Err(Fault::permanent(
                "a certificate is given, but the address is not rediss://",
            ));
        }
        let tls = address.tls.then(|| tls::connector(&address)).transpose()?;
        Ok(Self {
            address,
            tls,
            alarm,
        })
    }

    /// A connection to a server that holds data.
    pub async fn server(&self, node: &Node) -> Result<MultiplexedConnection, Fault> {
        self.tcp(node, &self.address.login, self.address.db).await
    }

    pub async fn tcp(
        &self,
        node: &Node,
        login: &Login,
        db: i64,
    ) -> Result<MultiplexedConnection, Fault> {
        let (host, port) = node;
        let open = async {
            let stream = TcpStream::connect((host.as_str(), *port)).await?;
            stream.set_nodelay(true)?;
            let Some(tls) = &self.tls else {
                return self.start(stream, login, db).await;
            };
            let name = ServerName::try_from(host.clone());
            let name = name.map_err(|_| Fault::permanent("TLS cannot take this host name"))?;
            self.start(tls.connect(name, stream).await?, login, db)
                .await
        };
        let opened = within_time(open).await;
        opened.map_err(|fault| fault.at(format_args!("{host}:{port}")))
    }

    #[cfg(unix)]
    pub async fn unix(&self, path: &std::path::Path) -> Result<MultiplexedConnection, Fault> {
        let stream = tokio::net::UnixStream::connect(path).await?;
        within_time(self.start(stream, &self.address.login, self.address.db)).await
    }

    #[cfg(not(unix))]
    pub async fn unix(&self, _: &std::path::Path) -> Result<MultiplexedConnection, Fault> {
        Err(Fault::permanent("this system has no Unix sockets"))
    }

    async fn start<S>(
        &self,
        mut stream: S,
        login: &Login,
        db: i64,
    ) -> Result<MultiplexedConnection, Fault>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        match &login.password {
            Some(password) => {
                greet(&mut stream, cmd("AUTH").arg(&login.user).arg(password)).await?
            }
            None => greet(&mut stream, &cmd("PING")).await?,
        }
        if db != 0 {
            greet(&mut stream, cmd("SELECT").arg(db)).await?;
        }
        // Some proxies hang up on the command that names the client. The link sets each deadline.
        let settings = RedisConnectionInfo::default().set_skip_set_lib_name();
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (connection, driver) =
            MultiplexedConnection::new_with_config(&settings, stream, config).await?;
        let alarm = self.alarm.clone();
        tokio::spawn(async move {
            driver.await;
            alarm.notify_one();
        });
        Ok(connection)
    }
}

async fn within_time<T>(open: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let opened = timeout(NODE_TIMEOUT, open).await;
    opened.unwrap_or_else(|_| Err(Fault::away(format!("no reply within {NODE_TIMEOUT:?}"))))
}

/// Sends a command whose reply is one line. A server that turns a connection down says why and
/// hangs up at once, so its line is read even if the command could not be written.
async fn greet<S: AsyncRead + AsyncWrite + Unpin>(
    stream: &mut S,
    command: &Cmd,
) -> Result<(), Fault> {
    let _ = stream.write_all(&command.get_packed_command()).await;
    let _ = stream.flush().await;
    let mut line = Vec::new();
    while !line.ends_with(b"\r\n") && line.len() < LONGEST_GREETING {
        match stream.read_u8().await {
            Ok(byte) => line.push(byte),
            Err(error) if is_hang_up(&error) => {
                return Err(Fault::away("it hangs up; if it expects TLS, use rediss://"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    let line = String::from_utf8_lossy(&line);
    match line.trim_end().split_at_checked(1) {
        Some(("+", _)) => Ok(()),
        // Being denied a ping is still a sign of life.
        Some(("-", error)) if error.starts_with("NOPERM") && error.contains("'ping'") => Ok(()),
        // The first sentence says what is wrong, and the rest can run to a page.
        Some(("-", error)) => Err(Fault::from_reply(error.split(". ").take(1).collect())),
        _ => Err(Fault::permanent("it does not answer as Redis does")),
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset
    )
}
