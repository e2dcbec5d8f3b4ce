# Two images, built from the repository's root:
#   docker build -f deploy/Dockerfile --target server -t kerneljudge-server .
#   docker build -f deploy/Dockerfile --target worker -t kerneljudge-worker .
# Nothing here needs BuildKit, which the Python SDK cannot use: the sandbox tests build the worker image with that.

# Its CUDA major version must be that of torch. For the cpu board alone, ubuntu:24.04 will do.
ARG WORKER_BASE=nvidia/cuda:13.0.2-devel-ubuntu24.04
# Any Debian or Ubuntu image with Python 3.11 or newer, and any with Node.js 18 or newer.
ARG SERVER_BASE=python:3.12-slim-bookworm
ARG NODE_BASE=node:22-bookworm-slim

# Node bundles the editor and the API explorer into the wheel.
FROM ${NODE_BASE} AS wheel
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv \
    && python3 -m venv /opt/build
COPY . /src
RUN KERNELJUDGE_BUNDLE=required /opt/build/bin/pip wheel --no-deps --wheel-dir /wheel /src \
    && python3 /src/deploy/requirements.py > /wheel/requirements.txt


FROM ${SERVER_BASE} AS server
RUN apt-get update \
    && apt-get install -y --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home kerneljudge \
    && install -d -o kerneljudge /run/kerneljudge
COPY --from=wheel /wheel/requirements.txt /wheel/
RUN pip install --no-cache-dir -r /wheel/requirements.txt
COPY --from=wheel /wheel /wheel
COPY deploy/make-secrets.sh /usr/local/bin/make-secrets.sh
RUN pip install --no-cache-dir --no-deps /wheel/*.whl \
    && chmod 755 /usr/local/bin/make-secrets.sh
USER 10001
EXPOSE 8000
ENTRYPOINT ["tini", "--"]
CMD ["kerneljudge", "serve", "--only-http", "--host", "0.0.0.0"]


# Builders and runners share this image: what one compiles, the other loads.
FROM ${WORKER_BASE} AS worker
ARG TORCH=torch==2.11.0
# For the cpu board alone: https://download.pytorch.org/whl/cpu
ARG TORCH_INDEX=https://pypi.org/simple
# Kernel languages, with commas: cutlass, cute-dsl, tilelang and helion, or languages for all. For the cpu board: none.
ARG EXTRAS=languages
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates g++ libseccomp2 python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home kerneljudge \
    && install -d -o kerneljudge /run/kerneljudge /var/cache/kerneljudge \
    && python3 -m venv /opt/kerneljudge
ENV PATH=/opt/kerneljudge/bin:$PATH
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" "$TORCH"
COPY --from=wheel /wheel/requirements.txt /wheel/
RUN pip install --no-cache-dir -r /wheel/requirements.txt
COPY --from=wheel /wheel /wheel
RUN extras=${EXTRAS#none} && pip install --no-cache-dir "$(echo /wheel/*.whl)${extras:+[$extras]}"
# The base image asks for every GPU of the host. Here a container sees only those that it is granted.
ENV NVIDIA_VISIBLE_DEVICES=void KERNELJUDGE_CACHE=/var/cache/kerneljudge
USER 10001
ENTRYPOINT ["tini", "--"]
CMD ["kerneljudge", "worker"]
