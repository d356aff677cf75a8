# From the repository's root:
#   docker build -f deploy/Dockerfile -t streamscene .
ARG PYTHON=3.13

FROM python:${PYTHON}-slim AS build
# Extras of the package, such as "cluster", and folders of plugins/.
ARG EXTRAS=""
ARG PLUGINS="clips notify zones"
WORKDIR /source
COPY pyproject.toml README.md ./
COPY streamscene streamscene
COPY plugins plugins
RUN python -m venv /opt/streamscene \
    && /opt/streamscene/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}" \
        $(for name in $PLUGINS; do echo "./plugins/$name"; done)
RUN /opt/streamscene/bin/streamscene compile --install

FROM python:${PYTHON}-slim
ARG EXTRAS=""
# KubeRay calls `ray` from a login shell, which resets PATH.
RUN case "$EXTRAS" in *cluster*) ln -s /opt/streamscene/bin/ray /usr/local/bin/ray ;; esac
RUN groupadd --gid 10001 streamscene \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin streamscene \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/streamscene /var/cache/streamscene
COPY --from=build /opt/streamscene /opt/streamscene
# The state folder is then the default of every command.
ENV PATH=/opt/streamscene/bin:$PATH XDG_STATE_HOME=/var/lib XDG_CACHE_HOME=/var/cache/streamscene
USER 10001:10001
VOLUME /var/lib/streamscene
EXPOSE 8650
ENTRYPOINT ["streamscene"]
CMD ["run", "--config", "/etc/streamscene/site.toml"]
