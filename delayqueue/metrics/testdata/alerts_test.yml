rule_files: [../alerts.yml]
tests:
  - name: a queue that waits, with and without a consumer or a pause
    interval: 1m
    input_series:
      - {series: 'delayq_consumers{queue="alone"}', values: 0x10}
      - {series: 'delayq_oldest_ready_seconds{queue="alone"}', values: 1+60x10}
      - {series: 'delayq_paused{queue="alone"}', values: 0x10}
      - {series: 'delayq_consumers{queue="idle"}', values: 0x10}
      - {series: 'delayq_oldest_ready_seconds{queue="idle"}', values: 0x10}
      - {series: 'delayq_paused{queue="idle"}', values: 0x10}
      - {series: 'delayq_consumers{queue="slow"}', values: 1x10}
      - {series: 'delayq_oldest_ready_seconds{queue="slow"}', values: 1+60x10}
      - {series: 'delayq_paused{queue="slow"}', values: 0x10}
      - {series: 'delayq_consumers{queue="paused"}', values: 0x3 1x6}
      - {series: 'delayq_oldest_ready_seconds{queue="paused"}', values: 1+60x10}
      - {series: 'delayq_paused{queue="paused"}', values: 1x10}
    alert_rule_test:
      - {alertname: DelayqNoConsumer, eval_time: 1m}
      - alertname: DelayqNoConsumer
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, queue: alone}
            exp_annotations: {summary: Queue alone has tasks due and no consumer. Start one.}
      - {alertname: DelayqOverdue, eval_time: 5m}
      - alertname: DelayqOverdue
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: slow}
            exp_annotations: {summary: "Queue slow is behind. Raise its concurrency, or spread its work."}

  - name: dead tasks that two replicas report
    interval: 1m
    input_series:
      - {series: 'delayq_tasks{instance="a",queue="orders",state="dead"}', values: 0 3}
      - {series: 'delayq_tasks{instance="b",queue="orders",state="dead"}', values: 0 3}
      - {series: 'delayq_tasks{instance="a",queue="orders",state="done"}', values: 9 9}
    alert_rule_test:
      - {alertname: DelayqDeadTasks, eval_time: 0m}
      - alertname: DelayqDeadTasks
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, queue: orders}
            exp_annotations: {summary: Queue orders has 3 dead tasks. Retry or purge them.}

  - name: a schedule that is late, and one that missed a tick
    interval: 1m
    input_series:
      - {series: 'delayq_schedule_overdue_seconds{queue="q",schedule="late"}', values: 0+60x10 0x70}
      - {series: 'delayq_schedule_last_missed_timestamp_seconds{queue="q",schedule="late"}', values: 0x80}
      - {series: 'delayq_schedule_last_missed_timestamp_seconds{queue="q",schedule="missed"}', values: 0x14 840x65}
    alert_rule_test:
      - {alertname: DelayqScheduleMissed, eval_time: 5m}
      - alertname: DelayqScheduleMissed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, queue: q, schedule: late}
            exp_annotations: {summary: Schedule late of queue q is late or has missed a tick.}
      - alertname: DelayqScheduleMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, queue: q, schedule: missed}
            exp_annotations: {summary: Schedule missed of queue q is late or has missed a tick.}
      - {alertname: DelayqScheduleMissed, eval_time: 75m}

  - name: a store that fills, and one that is down
    interval: 1m
    input_series:
      - {series: 'delayq_store_used_bytes{instance="a"}', values: 60x4 75x10}
      - {series: 'delayq_store_quota_bytes{instance="a"}', values: 100x15}
      - {series: 'delayq_store_up{instance="a"}', values: 1x15}
      - {series: 'delayq_store_up{instance="b"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: DelayqStoreFilling, eval_time: 9m}
      - alertname: DelayqStoreFilling
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The store is 75% full. Run delayq doctor.}
      - {alertname: DelayqStoreDown, eval_time: 4m}
      - alertname: DelayqStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: b cannot read its store. Run delayq doctor.}

  - name: finished tasks that give way, and a scrape that keeps failing in part
    interval: 1m
    input_series:
      - {series: 'delayq_dropped_tasks_total{queue="q"}', values: 0x4 30x30}
      - {series: 'delayq_store_up{instance="a"}', values: 1x15}
      - {series: 'delayq_scrape_complete{instance="a"}', values: 0x15}
      - {series: 'delayq_store_up{instance="b"}', values: 0x15}
      - {series: 'delayq_scrape_complete{instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: DelayqDroppingTasks, eval_time: 4m}
      - alertname: DelayqDroppingTasks
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, queue: q}
            exp_annotations: {summary: "Queue q loses finished tasks early, for lack of space. Raise the store's quota."}
      - {alertname: DelayqDroppingTasks, eval_time: 25m}
      - {alertname: DelayqScrapeIncomplete, eval_time: 9m}
      - alertname: DelayqScrapeIncomplete
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a cannot read all queues, so some have no alerts. Run delayq doctor."}

  - name: an outbox that falls behind and has failed rows, and a relay that loses its database
    interval: 1m
    input_series:
      - {series: 'delayq_outbox_oldest_waiting_seconds{instance="a"}', values: 0 90 0 0 120x5 0x5}
      - {series: 'delayq_outbox_failed_rows{instance="a"}', values: 0x4 3x4 0x5}
      - {series: 'delayq_outbox_failed_rows{instance="b"}', values: 0x4 3x4 0x5}
      - {series: 'delayq_outbox_up{instance="a"}', values: 1x15}
      - {series: 'delayq_outbox_up{instance="c"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: DelayqOutboxBehind, eval_time: 8m}
      - alertname: DelayqOutboxBehind
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The oldest row in the outbox has waited for 2m 0s. Read the relays' logs."}
      - {alertname: DelayqOutboxBehind, eval_time: 10m}
      - {alertname: DelayqOutboxFailedRows, eval_time: 4m}
      - alertname: DelayqOutboxFailedRows
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The outbox has 3 failed rows. Run delayq outbox list, then retry or delete them."}
      - {alertname: DelayqOutboxFailedRows, eval_time: 10m}
      - {alertname: DelayqOutboxDatabaseDown, eval_time: 4m}
      - alertname: DelayqOutboxDatabaseDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: c}
            exp_annotations: {summary: c cannot read its outbox. Run delayq outbox stats.}

  - name: a store that is frozen, one that is frozen for writes, and one that froze for a moment
    interval: 1m
    input_series:
      - {series: 'up{job="api",instance="frozen"}', values: 1x30}
      - {series: 'delayq_store_up{job="api",instance="frozen"}', values: 1 0x29}
      - {series: 'delayq_store_errors_total{job="api",instance="frozen",cause="unavailable"}', values: 0+10x30}
      - {series: 'delayq_store_up{job="api",instance="writes"}', values: 1x30}
      - {series: 'delayq_store_errors_total{job="api",instance="writes",cause="outcome_unknown"}', values: 0+10x30}
      - {series: 'delayq_store_up{job="api",instance="moment"}', values: 1 0 1x28}
      - {series: 'delayq_store_errors_total{job="api",instance="moment",cause="unavailable"}', values: 0 9x29}
    alert_rule_test:
      - alertname: DelayqStoreDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: api, instance: frozen}
            exp_annotations: {summary: frozen cannot read its store. Run delayq doctor.}
      - {alertname: DelayqStoreStalling, eval_time: 10m}
      - alertname: DelayqStoreStalling
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: api, instance: writes}
            exp_annotations: {summary: "The store of writes answers only some calls. Check its disk, memory and network."}
      - {alertname: DelayqServiceDown, eval_time: 12m}

  - name: a service that is down, one whose target has vanished, and replicas that fail or are replaced
    interval: 1m
    input_series:
      - {series: 'up{job="down",instance="a"}', values: 1 1 0x10}
      - {series: 'delayq_store_up{job="down",instance="a"}', values: 1 1 stale}
      - {series: 'up{job="vanished",instance="b"}', values: 1 1 stale}
      - {series: 'delayq_outbox_up{job="vanished",instance="b"}', values: 1 1 stale}
      - {series: 'up{job="api",instance="replaced"}', values: 1 1 stale}
      - {series: 'delayq_store_up{job="api",instance="replaced"}', values: 1 1 stale}
      - {series: 'up{job="api",instance="failed"}', values: 1 1 0x10}
      - {series: 'delayq_store_up{job="api",instance="failed"}', values: 1 1 stale}
      - {series: 'up{job="api",instance="new"}', values: _ _ 1x10}
      - {series: 'delayq_store_up{job="api",instance="new"}', values: _ _ 1x10}
      - {series: 'up{job="api",instance="another program"}', values: 0x12}
    alert_rule_test:
      - {alertname: DelayqServiceDown, eval_time: 3m}
      - alertname: DelayqServiceDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: down}
            exp_annotations: {summary: "No delayq process of job down answers, so its other alerts cannot fire. Start one."}
          - exp_labels: {severity: critical, job: vanished}
            exp_annotations: {summary: "No delayq process of job vanished answers, so its other alerts cannot fire. Start one."}
      - {alertname: DelayqInstanceDown, eval_time: 6m}
      - alertname: DelayqInstanceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: api, instance: failed}
            exp_annotations: {summary: "failed does not answer, though others of its job do. Read its log."}
      - {alertname: DelayqNotScraped, eval_time: 12m}

  - name: a service that has never answered
    interval: 1m
    input_series:
      - {series: 'up{job="api",instance="a"}', values: 0x10}
    alert_rule_test:
      - {alertname: DelayqNotScraped, eval_time: 9m}
      - alertname: DelayqNotScraped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus has no recent metrics from delayq. Check that it runs, and the scrape's address and token."}
