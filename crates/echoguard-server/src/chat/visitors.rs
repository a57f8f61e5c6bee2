//! Nicknames and logins.
//!
//! A nickname's holder has its *seat*. The cookie names the seat and carries a token, of which the
//! store has only the hash. The guard knows a visitor as a *sender*, which is kept in the seat. It
//! moves with the browser to a new nickname, and waits in a vacant seat for whoever comes next.

use axum::http::{HeaderMap, StatusCode, header};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use echoguard::text::name_key;
use echoguard::{Message, Name};
use serde::Deserialize;

use super::client::Client;
use super::names::{Nickname, digest, random};
use super::store::{Login, Seat};
use super::upgrade::CODE_OF_FORMAT_1;
use super::{Chat, Failure};
use crate::http::Problem;
use crate::http::quota::network_of;

const COOKIE: &str = "echoguard";
/// A shorter `attempt` could be guessed, and the login with it.
const SHORTEST_ATTEMPT: usize = 24;

#[derive(Clone)]
pub struct Visitor {
    pub nick: String,
    pub sender: String,
}

impl From<Seat> for Visitor {
    fn from(seat: Seat) -> Self {
        Self::new(seat.nick, seat.sender)
    }
}

impl Visitor {
    /// In format 1 the sender was the nickname's key, and was not stored.
    pub fn new(nick: String, sender: Option<String>) -> Self {
        Self {
            sender: sender.unwrap_or_else(|| name_key(&nick)),
            nick,
        }
    }
}

#[derive(Deserialize)]
pub struct JoinForm {
    nick: Name,
    #[serde(default)]
    code: Name,
    /// A random secret that is the same on each try, so that a join whose reply is lost can be
    /// sent again.
    #[serde(default)]
    attempt: String,
}

pub fn login_in(headers: &HeaderMap) -> Option<Login> {
    let lists = headers.get_all(header::COOKIE).into_iter();
    let lists = lists.map(|list| String::from_utf8_lossy(list.as_bytes()).into_owned());
    let mut cookies = lists.flat_map(Cookie::split_parse).flatten();
    let cookie = cookies.find(|cookie| cookie.name() == COOKIE)?;
    let (seat, token) = cookie.value().split_once('.')?;
    let is_seat = seat.len() == 32 && seat.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_seat.then(|| Login {
        seat: seat.into(),
        token_hash: digest(&[token]),
    })
}

pub fn set_cookie(value: &str, client: &Client) -> [(header::HeaderName, String); 1] {
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(client.is_https)
        // As long as browsers allow: the store ends an idle login itself.
        .max_age(Duration::days(400));
    [(header::SET_COOKIE, cookie.to_string())]
}

pub fn seat_of(key: &str) -> String {
    digest(&[key])
}

fn refusal(status: StatusCode, code: &'static str, detail: &str) -> Failure {
    Problem::new(status, detail).code(code).into()
}

impl Chat {
    /// Returns the nickname as it is shown, and the cookie's value.
    pub(super) async fn join(
        &self,
        client: &Client,
        earlier: Option<Login>,
        form: JoinForm,
    ) -> Result<(String, String), Failure> {
        // Wrong codes count too, which is what keeps a short code from being guessed.
        let network = network_of(client.address).to_string();
        let verdict = self.joins.check(&Message::new(&network, "")).await?;
        if !verdict.is_allowed() {
            return Err(Failure::Refused(verdict));
        }
        if self
            .join_code
            .as_ref()
            .is_some_and(|expected| !expected.matches(&form.code.0))
        {
            let detail = "`code` is not this site's join code";
            return Err(refusal(StatusCode::FORBIDDEN, "wrong_code", detail));
        }
        let nick = Nickname::new(&form.nick.0)?;
        if self.joining_is_closed().await? {
            return Err(refusal(
                StatusCode::FORBIDDEN,
                "closed",
                "the host has closed joining",
            ));
        }

        let is_secret = form.attempt.len() >= SHORTEST_ATTEMPT;
        let token = if is_secret {
            digest(&[&form.attempt, &nick.key])
        } else {
            random()
        };
        let login = Login {
            seat: seat_of(&nick.key),
            token_hash: digest(&[&token]),
        };
        let seat = Seat {
            nick: nick.shown.clone(),
            token_hash: login.token_hash.clone(),
            sender: Some(self.sender_for(&login, earlier.as_ref()).await?),
            code: Some(self.code_digest()),
            is_vacant: false,
        };
        let own_token = earlier.as_ref().map(|earlier| earlier.token_hash.clone());
        if !self
            .store
            .take_seat(login.seat.clone(), seat, own_token.unwrap_or_default())
            .await?
        {
            let detail = "that nickname, or one that looks like it, is taken";
            return Err(refusal(StatusCode::CONFLICT, "taken", detail));
        }
        if let Some(earlier) = earlier.filter(|earlier| earlier.seat != login.seat) {
            // The new seat is taken, so its cookie must go out; the old one frees itself in time.
            let _ = self.store.remove_seat(earlier).await;
        }
        Ok((nick.shown, format!("{}.{token}", login.seat)))
    }

    /// Whom the guard will know a new login as. A visitor's first sender is their first token's
    /// hash, so even a cookie whose seat is gone leads back to it.
    async fn sender_for(&self, login: &Login, earlier: Option<&Login>) -> Result<String, Failure> {
        let wanted = self.store.seat(login.seat.clone()).await?;
        let is_retry = wanted
            .as_ref()
            .is_some_and(|seat| seat.token_hash == login.token_hash);
        if let Some(earlier) = earlier.filter(|_| !is_retry) {
            match self.store.seat(earlier.seat.clone()).await? {
                Some(seat) if seat.token_hash == earlier.token_hash => {
                    return Ok(Visitor::from(seat).sender);
                }
                // Someone has taken over the nickname, and the sender with it.
                Some(seat) if seat.sender.as_ref() == Some(&earlier.token_hash) => {}
                _ => return Ok(earlier.token_hash.clone()),
            }
        }
        Ok(wanted.map_or(login.token_hash.clone(), |seat| Visitor::from(seat).sender))
    }

    pub(super) async fn joining_is_closed(&self) -> anyhow::Result<bool> {
        Ok(self.store.flag("closed").await?.is_some())
    }

    pub(super) fn code_digest(&self) -> String {
        digest(&[
            "code",
            self.settings
                .join_code
                .as_deref()
                .unwrap_or_default()
                .trim(),
        ])
    }

    /// The login's seat, if it still holds one.
    pub(super) async fn seat_held(&self, login: Option<Login>) -> Result<Option<Seat>, Failure> {
        let Some(login) = login else { return Ok(None) };
        Ok(self.store.visit(login).await?)
    }

    /// Whether the seat was taken with the join code that is in force.
    pub(super) async fn has_given_code(&self, seat: &Seat) -> Result<bool, Failure> {
        if self.join_code.is_none() {
            return Ok(true);
        }
        let given = match &seat.code {
            Some(code) => Some(code.clone()),
            None => self.store.flag(CODE_OF_FORMAT_1).await?,
        };
        Ok(given == Some(self.code_digest()))
    }

    pub(super) async fn member(&self, login: Option<Login>) -> Result<Visitor, Failure> {
        let Some(seat) = self.seat_held(login).await? else {
            return Err(refusal(
                StatusCode::UNAUTHORIZED,
                "not_joined",
                "join with a nickname first",
            ));
        };
        if !self.has_given_code(&seat).await? {
            let detail = "join again, with the site's new join code";
            return Err(refusal(StatusCode::UNAUTHORIZED, "new_code", detail));
        }
        Ok(seat.into())
    }

    /// Behind a join code, only members read.
    pub(super) async fn admit_reader(&self, login: Option<Login>) -> Result<(), Failure> {
        if self.join_code.is_some() {
            self.member(login).await?;
        }
        Ok(())
    }
}
