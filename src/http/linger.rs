//! Most clients read no reply until they have sent their whole body. Closing on the unread rest
//! would show them a broken connection rather than the reason for a refusal, so it is read and
//! thrown away for a while.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::body::{Body, BodyDataStream};
use axum::extract::Request;
use axum::http::header::EXPECT;
use futures_util::{Stream, StreamExt};

use super::limits::STALL_TIMEOUT;

pub async fn drained_if_dropped(request: Request) -> Request {
    // Such a client waits to be asked for its body, and listens while it sends.
    if request.headers().contains_key(EXPECT) {
        return request;
    }
    request.map(|body| {
        let unread = Some(body.into_data_stream());
        Body::from_stream(DrainOnDrop { unread })
    })
}

struct DrainOnDrop {
    /// `None` once the body's end has been read.
    unread: Option<BodyDataStream>,
}

impl Stream for DrainOnDrop {
    type Item = <BodyDataStream as Stream>::Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(unread) = &mut self.unread else {
            return Poll::Ready(None);
        };
        let chunk = ready!(unread.poll_next_unpin(context));
        if chunk.is_none() {
            self.unread = None;
        }
        Poll::Ready(chunk)
    }
}

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        if let Some(unread) = self.unread.take() {
            tokio::spawn(tokio::time::timeout(STALL_TIMEOUT, drain(unread)));
        }
    }
}

async fn drain(mut chunks: BodyDataStream) {
    while let Some(Ok(_)) = chunks.next().await {}
}
