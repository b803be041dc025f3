# From the project's root: docker build -f docker/Dockerfile -t fmindex .
FROM python:3.15-slim AS build
ARG EXTRAS=image,sound,document,parquet
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY fmindex fmindex
COPY migrations migrations
RUN python -m venv /opt/fmindex && /opt/fmindex/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.15-slim
RUN useradd --create-home --uid 10001 app
COPY --from=build /opt/fmindex /opt/fmindex
ENV PATH=/opt/fmindex/bin:$PATH
USER 10001
WORKDIR /home/app
ENTRYPOINT ["fmindex"]
CMD ["--help"]
