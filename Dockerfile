FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY constraints.txt ./
RUN python -m venv /opt/build && /opt/build/bin/pip install -c constraints.txt uv
COPY . ./
# Plugin packages, such as ./deploy/plugins/stook-glossary. With Stook in the same command, none can pull another.
ARG PLUGINS=
# Compiled now, because the root file system is read-only when it runs.
RUN python -m venv --without-pip /opt/stook \
    && /opt/build/bin/uv pip install --python /opt/stook/bin/python --compile-bytecode -c constraints.txt '.[all]' $PLUGINS

FROM python:3.11-slim-bookworm
COPY --from=build /opt/stook /opt/stook
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp stook \
    && install -d -o stook -g stook /project /state
ENV PATH=/opt/stook/bin:$PATH STOOK_STATE_DIR=/state PYTHONUNBUFFERED=1
# By number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
WORKDIR /project
EXPOSE 8000 50051
ENTRYPOINT ["stook"]
CMD ["--help"]
