# Grades answers on a machine that cannot confine code itself. See docs/sandbox.md.
FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap libseccomp2 tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY lure_hf /source/lure_hf
COPY metric /source/metric
RUN pip install --no-cache-dir "/source[tasks]" && rm -rf /source
WORKDIR /data
ENTRYPOINT ["lure-hf"]
