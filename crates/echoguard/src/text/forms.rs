//! One text in each form that a rule may ask for. A form is worked out when first needed.

use std::borrow::Cow;
use std::cell::OnceCell;

use arrayvec::ArrayVec;

use super::fold::Folded;
use super::outline::{self, ANCHORS, Outline};
use super::references::References;
use super::{colours, visible};
use crate::Match;

pub(crate) struct Forms<'a> {
    sent: &'a str,
    visible: Cow<'a, str>,
    /// The visible form without IRC's colour codes, if it has any.
    uncoloured: Option<String>,
    letters: OnceCell<Folded>,
    /// `None` when it is the same as `letters`. So is `abridged`.
    folded: OnceCell<Option<Folded>>,
    references: OnceCell<References>,
    abridged: OnceCell<Option<Folded>>,
    outline: OnceCell<Outline>,
    anchors: OnceCell<ArrayVec<u64, ANCHORS>>,
}

impl<'a> Forms<'a> {
    /// Inlined, like what wraps it, since the value is too large to move cheaply.
    #[inline(always)]
    pub fn new(sent: &'a str) -> Self {
        let shown = visible(sent);
        // A colour code starts with a byte that the visible form drops.
        let stripped = match shown {
            Cow::Borrowed(_) => None,
            Cow::Owned(_) => colours::strip(sent),
        };
        Self {
            sent,
            visible: shown,
            uncoloured: stripped.map(|text| visible(&text).into_owned()),
            letters: OnceCell::new(),
            folded: OnceCell::new(),
            references: OnceCell::new(),
            abridged: OnceCell::new(),
            outline: OnceCell::new(),
            anchors: OnceCell::new(),
        }
    }

    pub fn visible(&self) -> &str {
        &self.visible
    }

    pub fn compared(&self, level: Match) -> &str {
        match level {
            Match::Exact => self.sent,
            Match::Visible => &self.visible,
            Match::Folded => &self.folded().text,
        }
    }

    fn as_read(&self) -> &str {
        self.uncoloured.as_deref().unwrap_or(&self.visible)
    }

    fn letters(&self) -> &Folded {
        self.letters.get_or_init(|| Folded::letters(self.as_read()))
    }

    /// In characters, with any repetition still in.
    pub fn length(&self) -> usize {
        self.letters().length
    }

    /// How many more spaces it was sent with than it shows.
    pub fn extra_spaces(&self) -> usize {
        if self.sent == self.visible {
            return 0;
        }
        let spaces = |text: &str| text.bytes().filter(|&byte| byte == b' ').count();
        spaces(self.sent.trim()).saturating_sub(spaces(&self.visible))
    }

    pub fn folded(&self) -> &Folded {
        let collapsed = self.folded.get_or_init(|| self.letters().collapsed());
        collapsed.as_ref().unwrap_or_else(|| self.letters())
    }

    fn references(&self) -> &References {
        self.references
            .get_or_init(|| References::find(self.as_read()))
    }

    /// The fingerprints of its first few links.
    pub fn links(&self) -> &[u64] {
        &self.references().links
    }

    /// Its letters with a stand-in for each link and mention. Repetition stays in: a wall of one
    /// emote is long, and a tail changes little of it.
    fn abridged(&self) -> &Folded {
        let fold = || self.references().abridged.as_deref().map(Folded::letters);
        self.abridged
            .get_or_init(fold)
            .as_ref()
            .unwrap_or_else(|| self.letters())
    }

    /// Whether it has so many characters, with a link or a mention counted as one word.
    pub fn says_as_much_as(&self, characters: usize) -> bool {
        self.length() >= characters && self.abridged().length >= characters
    }

    pub fn outline(&self) -> &Outline {
        let outline = || Outline::new(&self.abridged().text, &self.references().around_links);
        self.outline.get_or_init(outline)
    }

    pub fn anchors(&self) -> &[u64] {
        self.anchors
            .get_or_init(|| outline::anchors(&self.abridged().text))
    }
}
