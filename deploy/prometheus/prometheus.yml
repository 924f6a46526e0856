global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: bem
    static_configs:
      - targets: ["bem:9464"]
