//! The limits on size, memory and time that hold across routes.

use std::time::Duration;

/// For a body that holds faces.
pub const MAX_BODY: usize = 32 << 20;
/// For a body that holds only settings, names or ids.
pub const MAX_SMALL_BODY: usize = 256 << 10;
/// For all of a collection's bodies that are in memory at once.
pub const BODY_MEMORY: usize = 16 * MAX_BODY;
/// How long a client may keep the server waiting.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(20);
