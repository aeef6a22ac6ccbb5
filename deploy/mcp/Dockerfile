# The image is sf and nothing else. Copy a Linux build of it into this folder first.
FROM scratch
COPY sf /sf
USER 65532:65532
ENTRYPOINT ["/sf"]
