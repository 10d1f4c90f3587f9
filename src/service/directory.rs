//! Subjects' names, packed to be searched for any part of them.

use memchr::memmem::Finder;

/// No name holds it.
const SEPARATOR: char = '\n';

/// The same for a text in any case. Going through the capitals makes `ß` and `ss` alike.
fn folded(text: &str) -> impl Iterator<Item = char> {
    let capitals = text.chars().flat_map(char::to_uppercase);
    capitals.flat_map(char::to_lowercase)
}

/// Some of a collection's subjects, in order of name.
pub struct DirectoryPage {
    names: String,
    folded_names: String,
    listings: Vec<Listing>,
}

/// A subject, and where its names start and end.
struct Listing {
    subject: i64,
    start: u32,
    end: u32,
    folded_end: u32,
}

impl DirectoryPage {
    pub fn of(mut subjects: Vec<(String, i64)>) -> Self {
        subjects.sort_unstable();
        let mut names = String::new();
        let mut folded_names = String::new();
        let mut listings = Vec::with_capacity(subjects.len());
        for (name, subject) in subjects {
            let start = names.len() as u32;
            names.push_str(&name);
            folded_names.extend(folded(&name).chain([SEPARATOR]));
            listings.push(Listing {
                subject,
                start,
                end: names.len() as u32,
                folded_end: folded_names.len() as u32,
            });
        }
        names.shrink_to_fit();
        folded_names.shrink_to_fit();
        Self {
            names,
            folded_names,
            listings,
        }
    }

    fn name(&self, listing: &Listing) -> &str {
        &self.names[listing.start as usize..listing.end as usize]
    }

    /// The next listing that holds the text, from `first` on.
    fn first_holding(&self, text: &Finder, first: usize) -> Option<usize> {
        let before = self.listings[..first].last();
        let from = before.map_or(0, |listing| listing.folded_end as usize);
        let found = from + text.find(&self.folded_names.as_bytes()[from..])?;
        let ends_before = |listing: &Listing| listing.folded_end as usize <= found;
        Some(self.listings.partition_point(ends_before))
    }
}

/// A search for the first names that hold a text in any case. It is given each page in turn.
pub struct NameSearch {
    text: Finder<'static>,
    after: String,
    limit: usize,
    /// In order of name.
    found: Vec<(String, i64)>,
}

impl NameSearch {
    /// The text is not empty.
    pub fn new(text: &str, after: &str, limit: usize) -> Self {
        Self {
            text: Finder::new(&String::from_iter(folded(text))).into_owned(),
            after: after.to_owned(),
            limit,
            found: Vec::new(),
        }
    }

    pub fn read(&mut self, page: &DirectoryPage) {
        let is_passed = |listing: &Listing| page.name(listing) <= &*self.after;
        let mut next = page.listings.partition_point(is_passed);
        while let Some(index) = page.first_holding(&self.text, next) {
            let listing = &page.listings[index];
            let name = page.name(listing);
            let rank = self.found.partition_point(|(known, _)| &**known < name);
            if rank >= self.limit {
                break;
            }
            self.found.insert(rank, (name.to_owned(), listing.subject));
            self.found.truncate(self.limit);
            next = index + 1;
        }
    }

    pub fn subjects(self) -> Vec<i64> {
        self.found.into_iter().map(|(_, subject)| subject).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::hash_set;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_search_finds_what_reading_every_name_would(
            names in hash_set("[aAbéÉ ]{1,5}", 0..60),
            text in "[aAbéÉ ]{1,2}",
            after in "[aAbé]{0,2}",
            limit in 1..12usize,
        ) {
            let mut subjects = Vec::from_iter(names.into_iter().zip(0..));
            let mut search = NameSearch::new(&text, &after, limit);
            for page in subjects.chunks(17) {
                search.read(&DirectoryPage::of(page.into()));
            }
            subjects.sort();
            let holds_text = |name: &str| name.to_lowercase().contains(&text.to_lowercase());
            subjects.retain(|(name, _)| *name > after && holds_text(name));
            let expected = subjects.into_iter().map(|(_, subject)| subject).take(limit);
            prop_assert_eq!(search.subjects(), Vec::from_iter(expected));
        }
    }
}
