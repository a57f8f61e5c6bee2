//! Nicknames and logins.
//!
//! A nickname's holder has its seat. The cookie names the seat and carries a random token, of
//! which the store has only the hash.

use axum::http::{HeaderMap, StatusCode, header};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use echoguard::Message;

use super::client::Client;
use super::names::{Nickname, digest, random};
use super::store::Login;
use super::{Chat, Failure};
use crate::http::Problem;

const COOKIE: &str = "echoguard";

pub fn login_in(headers: &HeaderMap) -> Option<Login> {
    let lists = headers
        .get_all(header::COOKIE)
        .into_iter()
        .map(|list| String::from_utf8_lossy(list.as_bytes()).into_owned());
    let cookie = lists
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)?;
    let (seat, token) = cookie.value().split_once('.')?;
    let is_seat = seat.len() == 32 && seat.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_seat.then(|| Login {
        seat: seat.into(),
        token_hash: digest(&[token]),
    })
}

/// With an empty value, the header that takes the cookie away.
pub fn set_cookie(value: &str, client: &Client) -> [(header::HeaderName, String); 1] {
    // As long as browsers allow: the store ends an idle login itself.
    let lifetime = Duration::days(if value.is_empty() { 0 } else { 400 });
    let cookie = Cookie::build((COOKIE, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax);
    [(
        header::SET_COOKIE,
        cookie.secure(client.is_https).max_age(lifetime).to_string(),
    )]
}

pub fn seat_of(key: &str) -> String {
    digest(&[key])
}

impl Chat {
    /// Returns the nickname as it is shown, and the cookie's value.
    pub(super) async fn join(
        &self,
        client: &Client,
        earlier: Option<Login>,
        nick: &str,
        code: &str,
    ) -> Result<(String, String), Failure> {
        // Wrong codes count too, which is what keeps a short code from being guessed.
        let verdict = self
            .joins
            .check(&Message::new(&client.network.to_string(), ""))
            .await?;
        if !verdict.is_allowed() {
            return Err(Failure::Refused(verdict));
        }
        if self
            .join_code
            .as_ref()
            .is_some_and(|expected| !expected.matches(code))
        {
            return Err(
                Problem::new(StatusCode::FORBIDDEN, "`code` is not this site's join code")
                    .code("wrong_code")
                    .into(),
            );
        }
        let nick = Nickname::new(nick)?;
        if self.store.joining_is_closed().await? {
            return Err(
                Problem::new(StatusCode::FORBIDDEN, "the host has closed joining")
                    .code("closed")
                    .into(),
            );
        }
        let token = random();
        let login = Login {
            seat: seat_of(&nick.key),
            token_hash: digest(&[&token]),
        };
        let own_token = earlier
            .as_ref()
            .map(|earlier| earlier.token_hash.clone())
            .unwrap_or_default();
        if !self
            .store
            .take_seat(login.clone(), nick.shown.clone(), own_token)
            .await?
        {
            return Err(Problem::new(
                StatusCode::CONFLICT,
                "that nickname, or one that looks like it, is taken",
            )
            .code("taken")
            .into());
        }
        if let Some(earlier) = earlier {
            // The new seat is taken, so its cookie must go out; the old one frees itself in time.
            let _ = self
                .store
                .free_seat(earlier.seat, Some(earlier.token_hash))
                .await;
        }
        Ok((nick.shown, format!("{}.{token}", login.seat)))
    }

    pub(super) async fn visitor(&self, login: Option<Login>) -> Result<Option<String>, Failure> {
        let Some(login) = login else { return Ok(None) };
        Ok(self.store.visit(login).await?)
    }

    pub(super) async fn member(&self, login: Option<Login>) -> Result<String, Failure> {
        let stranger = || {
            Problem::new(StatusCode::UNAUTHORIZED, "join with a nickname first")
                .code("not_joined")
                .into()
        };
        self.visitor(login).await?.ok_or_else(stranger)
    }

    /// Behind a join code, only members read.
    pub(super) async fn admit_reader(&self, login: Option<Login>) -> Result<(), Failure> {
        if self.join_code.is_some() {
            self.member(login).await?;
        }
        Ok(())
    }
}
