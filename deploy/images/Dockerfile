# The images of a farm on Kubernetes. Put a Linux build of sf, made with
# CGO_ENABLED=0, into this folder first, and choose one with --target.
# BASE must have Alpine's apk, or else a shell and OpenVPN 2.6.
ARG BASE=alpine:3.22.1@sha256:4bcff63911fcb4448bd4fdacec207030997caf25e9bea4045fa6c8c44de311d1

FROM ${BASE} AS program
COPY sf /sf
ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin:/

# Also the tool that copies volumes, and the agent that prepares nodes.
FROM program AS sidecar
RUN if command -v apk; then apk add --no-cache openvpn; fi && command -v openvpn
ENTRYPOINT ["/sf", "sidecar"]

FROM program AS daemon
RUN if command -v apk; then apk add --no-cache ffmpeg tzdata; fi
ENV HOME=/farm SUPERFARM_HOME=/farm/home
USER 65532:65532
ENTRYPOINT ["/sf"]
CMD ["serve", "--host", "0.0.0.0"]
