# One server on one OpenSearch node, to try it out. docs/teams.md says what production needs more.
services:
  unspool:
    build: .
    environment:
      UNSPOOL_STORE: http://opensearch:9200
      # UNSPOOL_PRUNE_OLDER_THAN: 30d
    ports:
      - "127.0.0.1:7331:7331"
    depends_on:
      opensearch:
        condition: service_healthy
    # The server gives the requests in flight 10 seconds.
    stop_grace_period: 15s
    restart: unless-stopped

  # It has no login, so it publishes no port.
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ulimits:
      nofile: 65536
    volumes:
      - runs:/usr/share/opensearch/data
    healthcheck:
      test: ["CMD", "curl", "--fail", "--silent", "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=1s"]
      interval: 5s
      start_period: 3m
    restart: unless-stopped

volumes:
  runs:
