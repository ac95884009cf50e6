FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --profile dist --locked --bin taskyard \
    && cp target/dist/taskyard taskyard

FROM debian:bookworm-slim
# For HTTPS to an identity provider and TLS to PostgreSQL.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/taskyard /usr/local/bin/taskyard
RUN install -d -o 10001 -g 10001 -m 0700 /data
USER 10001:10001
# Unless `listen` is set, the service listens on every interface, at $PORT or else 8080.
ENV TASKYARD_IN_CONTAINER=1 \
    TASKYARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["taskyard", "healthcheck"]
ENTRYPOINT ["taskyard"]
CMD ["serve"]
