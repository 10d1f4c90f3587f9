# From the repository's root: docker build -f docker/Dockerfile -t likeness .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY benches benches
COPY config config
COPY migrations migrations
COPY model model
COPY src src
RUN cargo install --locked --path . --root /usr/local
RUN likeness --models /models models pull

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 likeness \
    && install --directory --owner likeness /data
COPY --from=build /usr/local/bin/likeness /usr/local/bin/
COPY --from=build /models /models
USER 10001
# There is no PostgreSQL in the image, so DATABASE_URL must be set.
ENV LIKENESS_LISTEN=0.0.0.0:8080 LIKENESS_DATA_DIR=/data LIKENESS_MODELS=/models
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=60s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["likeness"]
