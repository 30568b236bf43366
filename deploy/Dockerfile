# From the repository's root: docker build -f deploy/Dockerfile -t tailspan:local .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked --bin tailspan
RUN deploy/collect-rootfs target/dist/tailspan /rootfs

FROM scratch
COPY --from=build /rootfs /
# Saved state goes under /var/lib/tailspan, unless the configuration sets state_dir.
ENV PATH=/usr/bin XDG_STATE_HOME=/var/lib
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["tailspan"]
CMD ["run", "--config=/etc/tailspan/tailspan.yaml", "--stay-up=0.0.0.0:9464"]
