# A team's server. docs/teams.md says how to run it.
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/unspool && /opt/unspool/bin/pip install --no-cache-dir '/source[team,otel]'

FROM python:3.13-slim
COPY --from=build /opt/unspool /opt/unspool
RUN useradd --create-home --uid 10001 unspool
USER 10001
WORKDIR /home/unspool
ENV PATH=/opt/unspool/bin:$PATH
EXPOSE 7331
HEALTHCHECK CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:7331/healthz')"]
ENTRYPOINT ["unspool"]
CMD ["serve", "--host", "0.0.0.0", "--no-open"]
