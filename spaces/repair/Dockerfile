# From the project's root: docker build -f spaces/repair/Dockerfile -t lure-hf-repair .
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /src/
COPY lure_hf /src/lure_hf
COPY metric /src/metric
RUN pip install --no-cache-dir "/src[serve]" && rm -r /src

# Spaces run as user 1000.
RUN useradd --create-home --uid 1000 user
USER user
WORKDIR /home/user

EXPOSE 7860
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7860/health')"]
CMD ["lure-hf", "serve", "--host", "0.0.0.0", "--port", "7860"]
