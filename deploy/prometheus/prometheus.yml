# For compose.yaml. Add `alerting:` with your Alertmanager to be told.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamscene # The rules know it by this name.
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["streamscene:8650"]
