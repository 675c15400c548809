# From the top of the repository:
#   docker build -f examples/deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" \
#     --build-arg COMMIT="$(git rev-parse HEAD)" -t delayq .
FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY backend backend
COPY cmd cmd
COPY delayqueue delayqueue
ARG VERSION
ARG COMMIT
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=$VERSION -X main.commit=$COMMIT" -o /image/delayq ./cmd/delayq \
    && mkdir -p /image/data /image/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/delayq /usr/local/bin/
COPY --from=build --chown=65532:65532 /image/data /data
COPY --from=build --chown=65532:65532 /image/tmp /tmp
ENV PATH=/usr/local/bin XDG_DATA_HOME=/data
USER 65532:65532
VOLUME /data
EXPOSE 7420
ENTRYPOINT ["delayq"]
CMD ["--help"]
