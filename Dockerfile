# See docs/how-to/deploy.md.
FROM python:3.13-slim AS build
RUN pip install --no-cache-dir 'uv>=0.14,<0.15'
WORKDIR /src
COPY . .
RUN uv venv /opt/floorkeeper \
    && uv pip install --python /opt/floorkeeper --no-cache --compile-bytecode '.[postgres]'
# With the default encoder in the image, a start downloads nothing.
RUN HF_HOME=/opt/encoder /opt/floorkeeper/bin/python -P -c \
    'from orchestrator.predict.encoder import Encoder; Encoder.load()'

FROM python:3.13-slim
# The base image has no bytecode for the standard library, and the hub's user could not write any.
RUN python -c 'import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path("stdlib"), quiet=2)' \
    && useradd --uid 10001 --user-group --home-dir /data --no-create-home floorkeeper \
    && install --directory --owner floorkeeper --group floorkeeper /data
COPY --from=build /opt/floorkeeper /opt/floorkeeper
COPY --from=build --chown=10001:10001 /opt/encoder /opt/encoder

# Inside the container both servers listen on every address. `docker run --publish` decides who reaches them.
ENV PATH=/opt/floorkeeper/bin:$PATH \
    HOME=/data \
    HF_HOME=/opt/encoder \
    FLOORKEEPER_WEB_HOST=0.0.0.0 \
    FLOORKEEPER_WEB_PORT=8350 \
    FLOORKEEPER_HTTP_HOST=0.0.0.0
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8350 3000
HEALTHCHECK --start-period=60s --timeout=10s CMD ["python", "-I", "-c", \
    "import http.client as h, os, sys; c = h.HTTPConnection('127.0.0.1', int(os.environ['FLOORKEEPER_WEB_PORT'] or 8350)); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
# With no shell between, SIGTERM reaches the hub. Give it time to finish its turns: --stop-timeout 200.
ENTRYPOINT ["floorkeeper"]
CMD ["run"]
