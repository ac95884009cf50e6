# Example Prometheus rules for the service itself. Trouble with a tenant's work goes to its webhooks instead.
groups:
  - name: taskyard
    rules:
      # A dead process reports nothing, so no later rule can fire for it.
      - alert: TaskyardDown
        expr: absent(taskyard_requests_in_flight)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No replica can be scraped. The service is down, or its /metrics is closed.
      - alert: TaskyardReplicaDown
        # Of the targets that fail, those that were taskyard, whatever their job is called.
        expr: up == 0 and on (job, instance) count_over_time(taskyard_requests_in_flight[1d])
        for: 2m
        labels: {severity: warn}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: TaskyardTimersStopped
        expr: time() - taskyard_background_last_run_timestamp_seconds{work="timers"} > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has not looked for due work for two minutes."
      - alert: TaskyardBackgroundLate
        # A lag is that of the last run, so it counts only while that run is recent.
        expr: >-
          taskyard_background_lag_seconds > 60
          and time() - taskyard_background_last_run_timestamp_seconds < 300
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "{{ $labels.work }} on {{ $labels.instance }}: over a minute behind."
      - alert: TaskyardBackgroundFailing
        expr: increase(taskyard_background_failures_total[5m]) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.work }} on {{ $labels.instance }}: failing. The log has the cause."
      - alert: TaskyardCallsFailing
        expr: >-
          sum(rate(taskyard_calls_total{code=~"UNAVAILABLE|INTERNAL_ERROR"}[5m]))
          / sum(rate(taskyard_calls_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of calls fail through no fault of the caller.
      - alert: TaskyardDatabaseDamaged
        expr: increase(taskyard_database_damage_total[1h]) > 0
        labels: {severity: page}
        annotations:
          summary: A read met damaged data. Run taskyard check.
      - alert: TaskyardClockStepped
        expr: increase(taskyard_clock_steps_total[1h]) > 0
        labels: {severity: warn}
        annotations:
          summary: "The clock of {{ $labels.instance }} jumped {{ $labels.direction }}."
