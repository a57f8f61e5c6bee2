# Untested: this image has never been built.
#   docker build -f deploy/Dockerfile -t echoguard .
#   docker run -p 8080:8080 -p 127.0.0.1:8081:8081 -v echoguard:/data -e ECHOGUARD_API_TOKEN echoguard

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* && install -d -o nobody -m 0700 /data
COPY --from=build /src/target/release/echoguard /usr/local/bin/
USER nobody
ENV ECHOGUARD_LISTEN=0.0.0.0:8080 ECHOGUARD_API_LISTEN=0.0.0.0:8081 ECHOGUARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080 8081
ENTRYPOINT ["echoguard"]
CMD ["serve"]
