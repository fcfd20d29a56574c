# The team server. This file has not been built by the project's checks; see docs/deployment.md.
FROM python:3.12-slim
COPY pyproject.toml README.md /source/
COPY abhi /source/abhi
COPY waggle_cli /source/waggle_cli
RUN pip install --no-cache-dir "/source[postgres]" && rm -r /source && useradd --create-home waggle
USER waggle
WORKDIR /home/waggle
ENV WAGGLE_HTTP_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://localhost:8080/health/ready')"]
ENTRYPOINT ["waggle"]
CMD ["serve", "--http"]
