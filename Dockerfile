FROM python:3.15-slim AS build
RUN python -m venv /opt/elicitlab
WORKDIR /source
COPY pyproject.toml requirements-dev.txt README.md LICENSE ./
COPY lib lib
COPY worker worker
COPY app app
# The libraries are pinned to the versions that the tests use.
RUN /opt/elicitlab/bin/pip install --no-cache-dir --constraint requirements-dev.txt .

FROM python:3.15-slim
RUN useradd --uid 10001 --create-home elicitlab \
    && install -d -m 700 -o elicitlab /data /var/cache/elicitlab
COPY --from=build /opt/elicitlab /opt/elicitlab
# The code is read-only to this user, so numba needs another place for the compiled kernels.
ENV PATH=/opt/elicitlab/bin:$PATH \
    ELICITLAB_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/var/cache/elicitlab
USER 10001
WORKDIR /home/elicitlab
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["elicitlab"]
CMD ["serve", "--host", "0.0.0.0"]
