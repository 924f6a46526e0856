apiVersion: 1
providers:
  - name: bem-stream
    type: file
    options:
      path: /etc/grafana/dashboards
