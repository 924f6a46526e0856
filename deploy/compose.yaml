# One machine: Kafka, the service, the live page, Prometheus and Grafana. See docs/deploying.md.
name: bem-stream

x-bem: &bem
  image: bem-stream:${TORCH:-cpu}
  pull_policy: never
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - ./bem.toml:/etc/bem/bem.toml:ro
    - cache:/home/bem/.cache

x-settings: &settings
  BEM_CONFIG: /etc/bem/bem.toml
  BEM_BOOTSTRAP: kafka:19092

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,STACK://0.0.0.0:19092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "4"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "4"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 1m

  bem:
    <<: *bem
    pull_policy: build
    build: {context: .., dockerfile: deploy/Dockerfile, args: {TORCH: "${TORCH:-cpu}"}}
    command: [run]
    environment:
      <<: *settings
      BEM_INSTANCE: compose
      BEM_METRICS_HOST: 0.0.0.0
      BEM_METRICS_PORT: "9464"
    shm_size: 2gb
    stop_grace_period: 1m
    depends_on: {kafka: {condition: service_healthy}}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 10s
      start_period: 10m

  publish:
    <<: *bem
    profiles: [cameras]
    command: [publish]
    environment: *settings
    env_file: [{path: cameras.env, required: false, format: raw}]
    depends_on: {kafka: {condition: service_healthy}}

  notify:
    <<: *bem
    profiles: [alerts]
    command: [notify]
    environment: *settings
    env_file: [{path: alerts.env, required: false, format: raw}]
    stop_grace_period: 20s
    depends_on: {bem: {condition: service_healthy}}

  watch:
    <<: *bem
    command: [watch, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *settings
      BEM_WATCH__TOKEN: ${WATCH_TOKEN:?put 16 or more random characters in deploy/.env}
    ports: ["127.0.0.1:8080:8080"]
    depends_on: {bem: {condition: service_healthy}}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put a password in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes: {cache: {}, grafana: {}, kafka: {}, prometheus: {}}
