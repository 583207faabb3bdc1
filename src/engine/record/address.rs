//! Where in a run something happens: `group/step[2]`. Items count from 1 in the text.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address(String);

/// From the old path of a step to its new one, if it has one.
pub(crate) type Moves = BTreeMap<String, Option<String>>;

impl Address {
    pub const ROOT: Self = Self(String::new());
    /// Stands for each item of a loop, in a list of commands that lie ahead.
    pub(crate) const ANY_ITEM: usize = usize::MAX;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_in_a_loop(&self) -> bool {
        self.segments().any(|(_, item)| item.is_some())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    #[must_use]
    pub fn child(&self, path: &str) -> Self {
        Self(if self.is_root() { path.into() } else { [&self.0, "/", path].concat() })
    }

    #[must_use]
    pub fn item(&self, index: usize) -> Self {
        if index == Self::ANY_ITEM {
            return Self(format!("{}[*]", self.0));
        }
        Self(format!("{}[{}]", self.0, index + 1))
    }

    /// This address; then with any item for its innermost one, and so on outwards.
    pub(crate) fn generalised(&self) -> impl Iterator<Item = Self> {
        let items = self.segments().filter(|(_, item)| item.is_some()).count();
        (0..=items).rev().map(|mut exact| {
            self.segments().fold(Self::ROOT, |at, (name, item)| match item {
                None => at.child(name),
                Some(_) if exact == 0 => at.child(name).item(Self::ANY_ITEM),
                Some(index) => {
                    exact -= 1;
                    at.child(name).item(index)
                }
            })
        })
    }

    /// The group of a step, or the step of an item.
    #[must_use]
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.rfind(['/', '[']).unwrap_or(0)].into())
    }

    /// From the parent outwards, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.parent()), |at| Some(at.parent()))
            .take_while(|at| !at.is_root())
    }

    pub fn item_index(&self) -> Option<usize> {
        split_item(self.0.rsplit('/').next()?).1
    }

    /// Each step's name on the way down, with the index of its item.
    pub fn segments(&self) -> impl Iterator<Item = (&str, Option<usize>)> {
        self.0.split('/').map(split_item)
    }

    /// The address without item numbers.
    pub fn path(&self) -> String {
        self.segments().map(|(name, _)| name).collect::<Vec<_>>().join("/")
    }

    /// Where this address is after an edit, unless its step was removed. Items keep their numbers.
    pub(crate) fn after(&self, moves: &Moves) -> Option<Self> {
        let Some(path) = moves.get(&self.path()) else { return Some(self.clone()) };
        let mut items = self.segments().filter_map(|(name, item)| Some((name, item?))).peekable();
        let down = |at: Self, name| match items.next_if(|(step, _)| *step == name) {
            Some((_, index)) => at.child(name).item(index),
            None => at.child(name),
        };
        Some(path.as_ref()?.split('/').fold(Self::ROOT, down))
    }

    pub fn is_above(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| {
            rest.starts_with(['/', '[']) || (self.is_root() && !rest.is_empty())
        })
    }

    pub fn is_at_or_above(&self, other: &Self) -> bool {
        self == other || self.is_above(other)
    }
}

fn split_item(segment: &str) -> (&str, Option<usize>) {
    let Some((name, number)) = segment.split_once('[') else { return (segment, None) };
    if number == "*]" {
        return (name, Some(Address::ANY_ITEM));
    }
    let number = number.strip_suffix(']').and_then(|digits| digits.parse::<usize>().ok());
    (name, number.and_then(|number| number.checked_sub(1)))
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Borrow<str> for Address {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
