//! Queries: a filter, an order and a window, planned and run against one collection.

mod bounds;
pub mod cursor;
pub mod plan;
pub mod projection;
pub mod search;
pub mod sort;

use crate::error::Result;
use crate::filter::Filter;
use crate::value::Value;
use crate::value::text::Fields;
use sort::Sort;

pub struct Query {
    pub filter: Filter,
    pub sort: Sort,
    pub skip: usize,
    pub limit: Option<usize>,
    /// All that the filter and the sort read of a document.
    fields: Fields,
    /// Each test can afford to look for its own field, and the first often settles the matter.
    has_few_tests: bool,
}

impl Query {
    pub fn new(filter: &Value, sort: Sort, skip: usize, limit: Option<usize>) -> Result<Query> {
        let filter = Filter::parse(filter)?;
        let mut fields = Fields::default();
        filter.add_fields(&mut fields);
        sort.add_fields(&mut fields);
        Ok(Query { has_few_tests: filter.count_tests() <= 4, filter, sort, skip, limit, fields })
    }

    pub fn unsorted(filter: &Value, limit: Option<usize>) -> Result<Query> {
        Query::new(filter, Sort::default(), 0, limit)
    }

    pub fn matches(&self, body: &str) -> Result<bool> {
        match self.has_few_tests {
            true => self.filter.matches_text(body),
            false => Ok(self.filter.matches(&self.fields.read(body)?)),
        }
    }

    /// How many matches, the skipped ones included, complete the answer.
    fn wanted(&self) -> Option<usize> {
        self.limit.map(|limit| limit.saturating_add(self.skip))
    }
}
