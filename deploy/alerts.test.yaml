# For `promtool test rules`: each rule is quiet while all is well, and fires when it is not.
rule_files: [alerts.yaml]
tests:
  - name: One replica dies, and then the other
    interval: 1m
    input_series:
      - series: up{job="tasks",instance="a"}
        values: 1x4 0x30
      - series: taskyard_requests_in_flight{job="tasks",instance="a"}
        values: 0x4 stale
      - series: up{job="tasks",instance="b"}
        values: 1x14 0x20
      - series: taskyard_requests_in_flight{job="tasks",instance="b"}
        values: 0x14 stale
      - series: up{job="other",instance="c"}
        values: 0x35
    alert_rule_test:
      - {eval_time: 4m, alertname: TaskyardReplicaDown, exp_alerts: []}
      - eval_time: 8m
        alertname: TaskyardReplicaDown
        exp_alerts:
          - exp_labels: {severity: warn, job: tasks, instance: a}
            exp_annotations:
              summary: "a cannot be scraped."
      - {eval_time: 14m, alertname: TaskyardDown, exp_alerts: []}
      - eval_time: 18m
        alertname: TaskyardDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "No replica can be scraped. The service is down, or its /metrics is closed."

  - name: The timers stop after a late run
    interval: 1m
    input_series:
      - series: taskyard_background_last_run_timestamp_seconds{instance="a",work="timers"}
        values: 0+60x15 900x15
      - series: taskyard_background_lag_seconds{instance="a",work="timers"}
        values: 90x31
    alert_rule_test:
      - {eval_time: 9m, alertname: TaskyardBackgroundLate, exp_alerts: []}
      - eval_time: 12m
        alertname: TaskyardBackgroundLate
        exp_alerts:
          - exp_labels: {severity: warn, instance: a, work: timers}
            exp_annotations:
              summary: "timers on a: over a minute behind."
      - {eval_time: 25m, alertname: TaskyardBackgroundLate, exp_alerts: []}
      - {eval_time: 15m, alertname: TaskyardTimersStopped, exp_alerts: []}
      - eval_time: 20m
        alertname: TaskyardTimersStopped
        exp_alerts:
          - exp_labels: {severity: page, instance: a, work: timers}
            exp_annotations:
              summary: "a has not looked for due work for two minutes."

  - name: Background work fails once, and later keeps failing
    interval: 1m
    input_series:
      - series: taskyard_background_failures_total{instance="a",work="planner"}
        values: 0 1x19 2+1x20
    alert_rule_test:
      - {eval_time: 12m, alertname: TaskyardBackgroundFailing, exp_alerts: []}
      - eval_time: 35m
        alertname: TaskyardBackgroundFailing
        exp_alerts:
          - exp_labels: {severity: page, instance: a, work: planner}
            exp_annotations:
              summary: "planner on a: failing. The log has the cause."

  - name: Callers make mistakes, and later the service fails them
    interval: 1m
    input_series:
      - series: taskyard_calls_total{code="OK"}
        values: 0+100x30
      - series: taskyard_calls_total{code="INVALID_PARAM"}
        values: 0+50x30
      - series: taskyard_calls_total{code="UNAVAILABLE"}
        values: 0x14 10+10x15
    alert_rule_test:
      - {eval_time: 14m, alertname: TaskyardCallsFailing, exp_alerts: []}
      - eval_time: 25m
        alertname: TaskyardCallsFailing
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: "Over 1% of calls fail through no fault of the caller."

  - name: A read meets damage, and the clock jumps
    interval: 1m
    input_series:
      - series: taskyard_database_damage_total{instance="a"}
        values: 0x4 1x5
      - series: taskyard_clock_steps_total{instance="a",direction="back"}
        values: 0x4 1x5
    alert_rule_test:
      - {eval_time: 4m, alertname: TaskyardDatabaseDamaged, exp_alerts: []}
      - eval_time: 6m
        alertname: TaskyardDatabaseDamaged
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: "A read met damaged data. Run taskyard check."
      - {eval_time: 4m, alertname: TaskyardClockStepped, exp_alerts: []}
      - eval_time: 6m
        alertname: TaskyardClockStepped
        exp_alerts:
          - exp_labels: {severity: warn, instance: a, direction: back}
            exp_annotations:
              summary: "The clock of a jumped back."
