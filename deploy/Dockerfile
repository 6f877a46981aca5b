# From the root of a clone: docker build --file deploy/Dockerfile --tag denodo-purview-bridge .

FROM python:3.11-slim-bookworm AS build
WORKDIR /usr/src/bridge
COPY pyproject.toml README.md requirements.lock ./
COPY bridge bridge
COPY metamodel metamodel
RUN python3 -m venv /opt/denodo-purview-bridge \
    && /opt/denodo-purview-bridge/bin/pip install --no-cache-dir --constraint requirements.lock '.[java]'

FROM python:3.11-slim-bookworm
COPY --from=build /opt/denodo-purview-bridge /opt/denodo-purview-bridge
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin denodo-bridge \
    && mkdir -p /var/lib/denodo-purview-bridge \
    && chown 10001:10001 /var/lib/denodo-purview-bridge
ENV BRIDGE_STATE_DIR=/var/lib/denodo-purview-bridge
ENV CREDENTIALS_DIRECTORY=/run/bridge
ENV PYTHONUNBUFFERED=1
ENV SERVER_ADDRESS=0.0.0.0
USER 10001:10001
# Mount conf/ here, and lib/ for JDBC.
WORKDIR /etc/denodo-purview-bridge
VOLUME /var/lib/denodo-purview-bridge
EXPOSE 8442
ENTRYPOINT ["/opt/denodo-purview-bridge/bin/denodo-purview-bridge"]
CMD ["serve"]
