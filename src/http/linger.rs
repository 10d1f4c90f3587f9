//! Most clients read no reply until they have sent their whole body. Closing on the unread rest would show
//! them a broken connection rather than the reason for a refusal, so it is read and thrown away for a while.

use std::task::Poll;

use axum::body::{Body, BodyDataStream};
use axum::extract::Request;
use axum::http::header::EXPECT;
use futures_util::{StreamExt, stream};

use super::body::STALL;

/// Holds the body until its end has been read.
struct Unread(Option<BodyDataStream>);

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(mut rest) = self.0.take() {
            tokio::spawn(tokio::time::timeout(STALL, async move {
                while let Some(Ok(_)) = rest.next().await {}
            }));
        }
    }
}

pub async fn drained_if_dropped(request: Request) -> Request {
    // Such a client waits to be asked for its body, and listens while it sends.
    if request.headers().contains_key(EXPECT) {
        return request;
    }
    request.map(|body| {
        let mut unread = Unread(Some(body.into_data_stream()));
        Body::from_stream(stream::poll_fn(move |context| {
            let body = &mut unread.0;
            let next = body
                .as_mut()
                .map_or(Poll::Ready(None), |body| body.poll_next_unpin(context));
            body.take_if(|_| matches!(next, Poll::Ready(None)));
            next
        }))
    })
}
