//! What a grid gateway needs: event files, a GRAM adapter, published queues, and DRMAA.

#[doc(hidden)]
pub mod drmaa;
mod feed;
mod gram;
mod site_info;

pub use feed::{EventFormat, Feed, FeedOptions};
pub use gram::{GramRequest, answer_gram};
pub use site_info::{SiteInfo, site_info_xml};
